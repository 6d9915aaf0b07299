//! Locks between processes, which the system releases even after `kill -9`.

use std::fs::TryLockError;
use std::io;
use std::path::PathBuf;

/// Holds a lock file, and removes it when dropped.
pub struct Guard {
    path: PathBuf,
    _file: std::fs::File,
}

impl Guard {
    /// `None` while another process holds the lock.
    pub fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        let file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .read(true)
            .open(&path)?
            .into_file();
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            // Some network filesystems have no locks. Digests still catch a collision.
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::Unsupported => {}
            Err(TryLockError::Error(error)) => return Err(error),
        }
        // The last holder may have removed the file between our opening and locking it.
        let ours = same_file::Handle::from_file(file.try_clone()?)?;
        let is_current = same_file::Handle::from_path(&path).is_ok_and(|current| current == ours);
        Ok(is_current.then(|| Self { path, _file: file }))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
