//! Locks between processes, which the system releases even after `kill -9`.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};

/// Holds a lock file, and removes it when dropped.
pub struct Guard {
    path: PathBuf,
    _file: std::fs::File,
}

impl Guard {
    /// `None` while another process holds the lock.
    pub fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        let file = open(&path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Some network filesystems have no locks. Digests still catch a collision.
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::Unsupported => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(is_current(&file, &path)?.then(|| Self { path, _file: file }))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// A lock that many may hold at once. While one does, no [`Guard`] can take the same file.
pub struct SharedGuard {
    _file: std::fs::File,
}

impl SharedGuard {
    /// Creates the file's folder if need be, and waits for any [`Guard`].
    pub fn take(path: &Path) -> io::Result<Self> {
        loop {
            super::files::create_parent(path)?;
            let file = match open(path) {
                // The last holder has just removed the folder.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                opened => opened?,
            };
            match file.lock_shared() {
                Err(error) if error.kind() != io::ErrorKind::Unsupported => return Err(error),
                _ if is_current(&file, path)? => return Ok(Self { _file: file }),
                _ => {}
            }
        }
    }
}

fn open(path: &Path) -> io::Result<std::fs::File> {
    Ok(fs_err::OpenOptions::new()
        .create(true)
        .append(true)
        .read(true)
        .open(path)?
        .into_file())
}

/// The last holder may have removed the file between our opening and locking it.
fn is_current(file: &std::fs::File, path: &Path) -> io::Result<bool> {
    let ours = same_file::Handle::from_file(file.try_clone()?)?;
    Ok(same_file::Handle::from_path(path).is_ok_and(|current| current == ours))
}
