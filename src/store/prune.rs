//! Measuring the cache and making it smaller.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Store;
use crate::base::digest::Sha256;
use crate::base::files::remove;
use crate::base::flock::Guard;

/// The parts of the cache, cheapest to lose first.
const PARTS: [&str; 6] = [
    "pages", "metadata", "binaries", "digests", "partial", "files",
];

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Usage {
    pub files: usize,
    pub bytes: u64,
}

/// What to remove. Files in `keep` always stay; with no age or size, everything else goes.
#[derive(Default)]
pub struct Policy {
    pub older_than: Option<Duration>,
    pub max_size: Option<u64>,
    pub keep: HashSet<Sha256>,
}

struct Entry {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Policy {
    /// `size` is what the cache holds at present.
    fn removes(&self, entry: &Entry, size: u64) -> bool {
        if self.older_than.is_none() && self.max_size.is_none() {
            return true;
        }
        let age = entry.used.elapsed().unwrap_or_default();
        self.older_than.is_some_and(|limit| age > limit)
            || self.max_size.is_some_and(|limit| size > limit)
    }
}

pub fn usage(store: &Store) -> io::Result<Vec<(&'static str, Usage)>> {
    let mut parts = Vec::new();
    for part in PARTS {
        let entries = entries(&store.folder(part))?;
        let bytes = entries.iter().map(|entry| entry.bytes).sum();
        parts.push((
            part,
            Usage {
                files: entries.len(),
                bytes,
            },
        ));
    }
    Ok(parts)
}

/// Removes the least recently used entries first, and returns what went.
pub fn prune(store: &Store, policy: &Policy) -> io::Result<Usage> {
    let mut all = Vec::new();
    for part in PARTS {
        all.extend(entries(&store.folder(part))?);
    }
    all.sort_by_key(|entry| entry.used);
    let kept: HashSet<_> = policy
        .keep
        .iter()
        .map(|digest| store.file(*digest))
        .collect();
    let size: u64 = all.iter().map(|entry| entry.bytes).sum();
    let mut removed = Usage::default();
    for entry in all.iter().filter(|entry| !kept.contains(&entry.path)) {
        if policy.removes(entry, size - removed.bytes) && remove_unless_in_use(store, &entry.path)?
        {
            removed.files += 1;
            removed.bytes += entry.bytes;
        }
    }
    remove_abandoned(store);
    Ok(removed)
}

/// A run that is killed leaves the repository that git was fetching into. None takes a day.
fn remove_abandoned(store: &Store) {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    for entry in store
        .folder("scratch")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        let changed = entry.metadata().and_then(|details| details.modified());
        if changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY)) {
            let _ = fs_err::remove_dir_all(entry.path());
        }
    }
}

fn remove_unless_in_use(store: &Store, path: &Path) -> io::Result<bool> {
    if path.starts_with(store.folder("partial")) {
        let Some(_guard) = Guard::try_take(path.with_extension("lock"))? else {
            return Ok(false);
        };
        return remove(path).map(|()| true);
    }
    remove(path).map(|()| true)
}

fn entries(folder: &Path) -> io::Result<Vec<Entry>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        // Another process may have just finished or removed it.
        let Ok(metadata) = entry.metadata() else {
            continue;
        };
        if metadata.is_file() {
            found.push(Entry {
                path: entry.path(),
                bytes: metadata.len(),
                used: metadata.modified()?,
            });
        }
    }
    Ok(found)
}
