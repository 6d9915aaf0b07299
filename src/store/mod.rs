//! The content-addressed cache.
//!
//! Nothing here is trusted or synced: every package is hashed again when it is used, so an entry
//! that a crash or a person damaged only costs a download.

mod partial;
mod prune;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;

pub use self::partial::{Ledger, Partial, Stretch};
pub use self::prune::Policy;
use crate::digest::Sha256;

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    /// Thrown away after the run, so its files may be moved out instead of copied.
    pub disposable: bool,
}

/// A kind of small entry, kept under a key.
#[derive(Debug, Clone, Copy)]
pub enum Drawer {
    /// The SHA-256 of a file that has no published one.
    Digests,
    Metadata,
    Pages,
}

impl Store {
    pub fn new(root: PathBuf, disposable: bool) -> Self {
        Self { root, disposable }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.root.join("v1").join(name)
    }

    pub fn file(&self, digest: Sha256) -> PathBuf {
        self.folder("files").join(digest.to_string())
    }

    /// The size of an entry, which has not been checked.
    pub fn size(&self, digest: Sha256) -> Option<u64> {
        std::fs::metadata(self.file(digest)).ok().map(|metadata| metadata.len())
    }

    /// Checks an entry, copying it on the way. A damaged one is removed.
    pub fn check(&self, digest: Sha256, copy_to: Option<&Path>) -> io::Result<bool> {
        let path = self.file(digest);
        let Ok(file) = fs::File::open(&path) else { return Ok(false) };
        // Only `cache prune` reads the time, so a read-only cache loses nothing.
        let _ = std::fs::File::options()
            .append(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        let found = match copy_to {
            Some(copy) => Sha256::of_copy(file, &mut create(copy)?)?,
            None => Sha256::of_copy(file, &mut io::sink())?,
        };
        if found != digest {
            remove(&path)?;
        }
        Ok(found == digest)
    }

    /// Adds a file that is already at hand.
    pub fn add(&self, content: impl io::Read) -> io::Result<Sha256> {
        fs::create_dir_all(self.folder("files"))?;
        let mut temporary = temporary_in(&self.folder("files"))?;
        let digest = Sha256::of_copy(content, &mut temporary)?;
        temporary.persist(self.file(digest))?;
        Ok(digest)
    }

    pub fn entry_path(&self, drawer: Drawer, key: &str) -> PathBuf {
        let name = match drawer {
            Drawer::Digests => "digests",
            Drawer::Metadata => "metadata",
            Drawer::Pages => "pages",
        };
        self.folder(name).join(Sha256::of(key).to_string())
    }

    /// Reads an entry. Each begins with the digest of the rest, so a damaged one reads as absent.
    pub fn get(&self, drawer: Drawer, key: &str) -> Option<Vec<u8>> {
        let mut entry = std::fs::read(self.entry_path(drawer, key)).ok()?;
        let (digest, content) = entry.split_first_chunk()?;
        (Sha256::of(content).0 == *digest).then_some(())?;
        entry.drain(..size_of::<Sha256>());
        Some(entry)
    }

    /// Saves an entry if it can. Without it a later run only does more work.
    pub fn put(&self, drawer: Drawer, key: &str, content: &[u8]) {
        let _ = replace(&self.entry_path(drawer, key), &[&Sha256::of(content).0, content]);
    }

    /// The digest that an earlier download found for a file with no published SHA-256.
    pub fn recall(&self, identity: &str) -> Option<Sha256> {
        Some(crate::digest::Digest(self.get(Drawer::Digests, identity)?.try_into().ok()?))
    }
}

/// Creates a file, and its folder if need be.
pub fn create(path: &Path) -> io::Result<fs::File> {
    create_parent(path)?;
    fs::File::create(path)
}

pub fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Removes a file that may already be gone.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Removes a folder that may already be gone, with all that is in it.
pub fn remove_folder(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    create_parent(path)?;
    let mut temporary = temporary_in(path.parent().unwrap_or(Path::new("")))?;
    parts.iter().try_for_each(|part| temporary.write_all(part))?;
    temporary.persist(path)?;
    Ok(())
}

/// A temporary file with the usual permissions, since other users may share the cache.
fn temporary_in(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))
}
