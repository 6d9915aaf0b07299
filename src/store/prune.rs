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
const PARTS: [&str; 5] = ["pages", "metadata", "digests", "partial", "files"];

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

impl Store {
    pub fn usage(&self) -> io::Result<Vec<(&'static str, Usage)>> {
        let measure = |part| {
            let entries = entries(&self.folder(part))?;
            Ok((
                part,
                Usage {
                    files: entries.len(),
                    bytes: entries.iter().map(|entry| entry.bytes).sum(),
                },
            ))
        };
        PARTS.into_iter().map(measure).collect()
    }

    /// Removes the least recently used entries first, and returns what went.
    pub fn prune(&self, policy: &Policy) -> io::Result<Usage> {
        let mut all = Vec::new();
        for part in PARTS {
            all.extend(entries(&self.folder(part))?);
        }
        all.sort_by_key(|entry| entry.used);
        let kept: HashSet<_> = policy.keep.iter().map(|digest| self.file(*digest)).collect();
        let mut size: u64 = all.iter().map(|entry| entry.bytes).sum();
        let mut removed = Usage::default();
        for entry in all.iter().filter(|entry| !kept.contains(&entry.path)) {
            let too_old =
                policy.older_than.map(|limit| entry.used.elapsed().is_ok_and(|age| age > limit));
            let too_large = policy.max_size.map(|limit| size > limit);
            let goes = too_old == Some(true)
                || too_large == Some(true)
                || (too_old.is_none() && too_large.is_none());
            if goes && self.remove_unless_in_use(&entry.path)? {
                size -= entry.bytes;
                removed = Usage { files: removed.files + 1, bytes: removed.bytes + entry.bytes };
            }
        }
        Ok(removed)
    }

    fn remove_unless_in_use(&self, path: &Path) -> io::Result<bool> {
        let is_partial = path.starts_with(self.folder("partial"));
        let guard = is_partial.then(|| Guard::try_take(path.with_extension("lock"))).transpose()?;
        if matches!(guard, Some(None)) {
            return Ok(false);
        }
        remove(path).map(|()| true)
    }
}

fn entries(folder: &Path) -> io::Result<Vec<Entry>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        // Another process may have just finished or removed it.
        let Ok(metadata) = entry.metadata() else { continue };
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
