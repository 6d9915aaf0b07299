//! Entries that are files outside the store: a read-only cache's, another tool's, or the user's.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::{Category, Region, Store, Unfinished};
use crate::base::checksum::Checksum;
use crate::base::digest::Sha256;
use crate::base::sync::lock;

/// What one run knows of them.
#[derive(Debug, Default)]
pub struct Borrowed {
    found: HashMap<Sha256, Region>,
    /// Those that would have been removed, were they ours.
    damaged: HashSet<PathBuf>,
    /// By the key of a download.
    unfinished: HashMap<Sha256, Option<Unfinished>>,
}

impl Store {
    pub(super) fn outside(&self, digest: Sha256) -> Option<Region> {
        let found = lock(&self.borrowed).found.get(&digest).cloned();
        let in_fallback = self
            .fallback_cache
            .iter()
            .map(|cache| cache.own_file(digest));
        let left_in_place = std::iter::once_with(|| self.get(Category::Pages, &place_key(digest)))
            .filter_map(|path| Some(PathBuf::from(String::from_utf8(path?).ok()?)));
        found
            .into_iter()
            .chain(in_fallback.chain(left_in_place).filter_map(Region::whole))
            .find(|region| !self.is_damaged(region))
    }

    pub(super) fn is_damaged(&self, region: &Region) -> bool {
        lock(&self.borrowed).damaged.contains(&region.path)
    }

    pub(super) fn distrust(&self, digest: Sha256) {
        let path = self.outside(digest).map(|region| region.path);
        lock(&self.borrowed).damaged.extend(path);
    }

    /// Makes another tool's copy of a file an entry, if there is one. It blocks.
    pub fn look_elsewhere(
        &self,
        name: &str,
        size: Option<u64>,
        wanted: &Checksum,
    ) -> Option<Sha256> {
        let (digest, region) = self.elsewhere.find(self, name, size, wanted)?;
        lock(&self.borrowed).found.insert(digest, region);
        Some(digest)
    }

    /// Makes another tool's file an entry where it lies. It is checked again when it is copied.
    pub fn borrow(&self, region: Region) -> Option<Sha256> {
        let (_, digest) = region.digests(&Sha256::of("").into(), self)?;
        lock(&self.borrowed).found.insert(digest, region);
        Some(digest)
    }

    /// Makes one of the user's files an entry, for this run and for a later one from its lock.
    pub fn add_file(&self, path: &Path) -> io::Result<Sha256> {
        let (path, size) = (std::path::absolute(path)?, fs_err::metadata(path)?.len());
        let region = Region {
            path: path.clone(),
            start: 0,
            size,
        };
        let digest = Sha256::of_copy(region.open()?, &mut io::sink())?;
        lock(&self.borrowed).found.insert(digest, region);
        match path.to_str().filter(|_| self.leaves_files_in_place) {
            Some(text) => self.put(Category::Pages, &place_key(digest), text.as_bytes()),
            None if self.is_borrowed(digest) => return self.add(fs_err::File::open(path)?),
            None => {}
        }
        Ok(digest)
    }

    /// What an earlier search found of a download, so that no mirror is asked about it twice.
    pub fn recall_unfinished(&self, key: Sha256) -> Option<Option<Unfinished>> {
        lock(&self.borrowed).unfinished.get(&key).cloned()
    }

    pub fn remember_unfinished(&self, key: Sha256, part: Option<Unfinished>) {
        lock(&self.borrowed).unfinished.insert(key, part);
    }
}

fn place_key(digest: Sha256) -> String {
    format!("place {digest}")
}
