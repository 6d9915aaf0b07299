//! The content-addressed cache.
//!
//! Nothing here is trusted or synced: every package is hashed again when it is used, so an entry
//! that a crash or a person damaged only costs a download.

mod partial;
mod prune;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::SystemTime;

use fs_err as fs;

pub use self::partial::{Partial, ResumeState, Stretch};
pub use self::prune::{Policy, prune, usage};
use crate::base::digest::Sha256;
use crate::base::files::{
    WORTH_CLONING, clone, create, create_parent, remove, remove_folder, replace, temporary_in,
};
use crate::base::sync::lock;

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    /// Thrown away after the run, so its files may be moved out instead of copied.
    pub is_disposable: bool,
    fallback_cache: Option<Arc<FallbackCache>>,
    is_closed: Arc<RwLock<bool>>,
}

/// A cache that cannot be written to. It supplies what the store itself lacks.
#[derive(Debug)]
struct FallbackCache {
    store: Store,
    /// Entries that would have been removed.
    damaged: Mutex<HashSet<Sha256>>,
}

/// A kind of small entry, kept under a key.
#[derive(Debug, Clone, Copy)]
pub enum Category {
    /// What a package's compiled libraries say.
    Binaries,
    /// The SHA-256 of a file that has no published one.
    Digests,
    Metadata,
    Pages,
}

impl Store {
    pub fn lasting(root: PathBuf) -> Self {
        Self {
            root,
            is_disposable: false,
            fallback_cache: None,
            is_closed: Arc::default(),
        }
    }

    pub fn disposable(root: PathBuf) -> Self {
        Self {
            is_disposable: true,
            ..Self::lasting(root)
        }
    }

    /// Waits for entries that are being added, and takes no more. Work that was cancelled may still
    /// be running, and would bring back a folder that is about to be removed.
    pub fn close(&self) {
        *self
            .is_closed
            .write()
            .unwrap_or_else(PoisonError::into_inner) = true;
    }

    fn while_open<T>(&self, write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let is_closed = self
            .is_closed
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        if *is_closed {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            write()
        }
    }

    #[must_use]
    pub fn falling_back_on(self, store: Self) -> Self {
        Self {
            fallback_cache: Some(Arc::new(FallbackCache {
                store,
                damaged: Mutex::default(),
            })),
            ..self
        }
    }

    /// Whether a download could be kept. Asking creates nothing that stays.
    pub fn is_writable(&self) -> bool {
        ["partial", "files"].into_iter().all(|name| {
            let Ok(folder) = std::path::absolute(self.folder(name)) else {
                return false;
            };
            let nearest = folder.ancestors().find(|folder| folder.exists());
            nearest.is_some_and(|nearest| tempfile::tempfile_in(nearest).is_ok())
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.root.join("v1").join(name)
    }

    fn own_file(&self, digest: Sha256) -> PathBuf {
        self.folder("files").join(digest.to_string())
    }

    /// The read-only cache, if that is where an entry has to come from.
    fn fallback_for(&self, digest: Sha256) -> Option<&FallbackCache> {
        let fallback_cache = self.fallback_cache.as_deref()?;
        let lends = !self.own_file(digest).is_file()
            && fallback_cache.store.size(digest).is_some()
            && !lock(&fallback_cache.damaged).contains(&digest);
        lends.then_some(fallback_cache)
    }

    pub fn is_in_fallback(&self, digest: Sha256) -> bool {
        self.fallback_for(digest).is_some()
    }

    /// Where to read an entry.
    pub fn file(&self, digest: Sha256) -> PathBuf {
        match self.fallback_for(digest) {
            Some(fallback_cache) => fallback_cache.store.own_file(digest),
            None => self.own_file(digest),
        }
    }

    /// The size of an entry, which has not been checked.
    pub fn size(&self, digest: Sha256) -> Option<u64> {
        let metadata = std::fs::metadata(self.file(digest)).ok()?;
        metadata.is_file().then_some(metadata.len())
    }

    /// Checks an entry, copying it on the way. One that is damaged or cannot be read is discarded.
    pub fn check(&self, digest: Sha256, copy_to: Option<&Path>) -> io::Result<bool> {
        let Some(size) = self.size(digest) else {
            return Ok(false);
        };
        let path = self.file(digest);
        // Only `cache prune` reads the time, so a read-only cache loses nothing.
        let _ = std::fs::File::options()
            .append(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        let found = match (fs::File::open(&path), copy_to) {
            (Err(_), _) => None,
            (Ok(file), None) => Sha256::of_copy(file, &mut io::sink()).ok(),
            (Ok(_), Some(copy)) if size >= WORTH_CLONING && clone(&path, copy)? => {
                Sha256::of_file(copy).ok()
            }
            (Ok(file), Some(copy)) => match Sha256::of_copy(file, &mut create(copy)?) {
                // The entry can be read, so it was the copy that failed.
                Err(error) if Sha256::of_file(&path).is_ok() => return Err(error),
                outcome => outcome.ok(),
            },
        };
        if found != Some(digest) {
            self.discard(digest)?;
        }
        Ok(found == Some(digest))
    }

    pub fn discard(&self, digest: Sha256) -> io::Result<()> {
        let Some(fallback_cache) = self.fallback_for(digest) else {
            return remove(&self.own_file(digest));
        };
        lock(&fallback_cache.damaged).insert(digest);
        Ok(())
    }

    /// Where to put a new entry. A rename replaces anything that is there but a folder.
    fn make_room(&self, digest: Sha256) -> io::Result<PathBuf> {
        let path = self.own_file(digest);
        create_parent(&path)?;
        if path.is_dir() {
            remove_folder(&path)?;
        }
        Ok(path)
    }

    /// What an earlier run left of a download.
    pub fn resume_state(&self, key: Sha256) -> ResumeState {
        ResumeState::of(&self.partial_path(key)).unwrap_or_default()
    }

    /// Takes over a download. `None` while another process has it.
    pub fn claim(&self, key: Sha256) -> io::Result<Option<Partial>> {
        Partial::claim(self.partial_path(key))
    }

    fn partial_path(&self, key: Sha256) -> PathBuf {
        self.folder("partial").join(format!("{key}.part"))
    }

    /// A folder for temporary files that may be too large for the system's.
    pub fn scratch(&self) -> io::Result<PathBuf> {
        let folder = self.folder("scratch");
        self.while_open(|| fs::create_dir_all(&folder))?;
        Ok(folder)
    }

    /// Adds a file that is already at hand.
    pub fn add(&self, content: impl io::Read) -> io::Result<Sha256> {
        self.while_open(|| {
            fs::create_dir_all(self.folder("files"))?;
            let mut temporary = temporary_in(&self.folder("files"))?;
            let digest = Sha256::of_copy(content, &mut temporary)?;
            temporary.persist(self.make_room(digest)?)?;
            Ok(digest)
        })
    }

    fn entry_path(&self, category: Category, key: &str) -> PathBuf {
        let name = match category {
            Category::Binaries => "binaries",
            Category::Digests => "digests",
            Category::Metadata => "metadata",
            Category::Pages => "pages",
        };
        self.folder(name).join(Sha256::of(key).to_string())
    }

    /// Reads an entry. Each begins with the digest of the rest, so a damaged one reads as absent.
    pub fn get(&self, category: Category, key: &str) -> Option<Vec<u8>> {
        let Ok(mut entry) = std::fs::read(self.entry_path(category, key)) else {
            return self.fallback_cache.as_ref()?.store.get(category, key);
        };
        let (digest, content) = entry.split_first_chunk()?;
        if Sha256::of(content).0 != *digest {
            return None;
        }
        entry.drain(..size_of::<Sha256>());
        Some(entry)
    }

    /// Saves an entry if it can. Without it a later run only does more work.
    pub fn put(&self, category: Category, key: &str, content: &[u8]) {
        let _ = self.while_open(|| {
            replace(
                &self.entry_path(category, key),
                &[&Sha256::of(content).0, content],
            )
        });
    }

    pub fn forget(&self, category: Category, key: &str) -> io::Result<()> {
        let path = self.entry_path(category, key);
        // An empty file reads as absent, and hides the fallback cache's entry.
        if self.fallback_cache.is_some() {
            replace(&path, &[])
        } else {
            remove(&path)
        }
    }

    /// The digest that an earlier download found for a file with no published SHA-256.
    pub fn recall(&self, identity: &str) -> Option<Sha256> {
        Some(crate::base::digest::Digest(
            self.get(Category::Digests, identity)?.try_into().ok()?,
        ))
    }
}
