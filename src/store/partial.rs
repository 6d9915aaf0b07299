//! Unfinished downloads: the bytes, a ledger of which are there, and a lock between processes.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::base::digest::Sha256;
use crate::base::files::{create_parent, remove, replace};
use crate::base::flock::Guard;

/// What an unfinished download holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    pub size: Option<u64>,
    /// Ascending and apart.
    pub done: Vec<Stretch>,
    /// For a file with no digest: the one mirror that supplied it, and that mirror's validator.
    pub mirror: Option<String>,
    pub validator: Option<String>,
}

/// The bytes from the first offset up to, but not including, the second.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch(pub u64, pub u64);

impl Ledger {
    pub fn bytes(&self) -> u64 {
        self.done.iter().map(|Stretch(start, end)| end - start).sum()
    }

    /// Reads a ledger, unless it cannot describe a file of `length` bytes.
    pub fn parse(text: &[u8], length: u64) -> Option<Self> {
        let ledger: Self = serde_json::from_slice(text).ok()?;
        let end = ledger.done.iter().try_fold(0, |previous, &Stretch(start, end)| {
            (previous <= start && start < end).then_some(end)
        })?;
        (end <= length && ledger.size.is_some_and(|size| end <= size)).then_some(ledger)
    }
}

/// An unfinished download that this process alone may write.
pub struct Partial {
    file: fs::File,
    path: PathBuf,
    _guard: Guard,
}

impl Store {
    fn partial_path(&self, key: Sha256) -> PathBuf {
        self.folder("partial").join(format!("{key}.part"))
    }

    /// What an earlier run left of a download.
    pub fn ledger(&self, key: Sha256) -> Ledger {
        let path = self.partial_path(key);
        let read = || {
            Ledger::parse(
                &std::fs::read(path.with_extension("ledger")).ok()?,
                path.metadata().ok()?.len(),
            )
        };
        read().unwrap_or_default()
    }

    /// Takes over a download. `None` while another process has it.
    pub fn claim(&self, key: Sha256) -> io::Result<Option<Partial>> {
        let path = self.partial_path(key);
        create_parent(&path)?;
        let Some(guard) = Guard::try_take(path.with_extension("lock"))? else { return Ok(None) };
        let file = fs::OpenOptions::new().create(true).truncate(false).write(true).open(&path)?;
        Ok(Some(Partial { file, path, _guard: guard }))
    }
}

impl Partial {
    pub fn path(&self) -> &PathBuf {
        &self.path
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }

    pub fn save(&self, ledger: &Ledger) -> io::Result<()> {
        replace(&self.path.with_extension("ledger"), &[&serde_json::to_vec(ledger)?])
    }

    /// Gives verified bytes their final name.
    pub fn publish(self, store: &Store, digest: Sha256) -> io::Result<()> {
        drop(self.file);
        fs::rename(&self.path, store.make_room(digest)?)?;
        remove(&self.path.with_extension("ledger"))
    }

    /// Leaves the bytes for a later run, or tidies up if there are none.
    pub fn shelve(self, ledger: &Ledger) -> io::Result<()> {
        if !ledger.done.is_empty() {
            return self.save(ledger);
        }
        drop(self.file);
        remove(&self.path.with_extension("ledger"))?;
        remove(&self.path)
    }
}
