//! Finds files that this machine holds outside the cache, by size and then by digest.
//!
//! They belong to other tools and are only read. What is found here is a lead, which the store
//! checks again while it copies the file.

mod listing;
mod unfinished;

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::UNIX_EPOCH;

pub use self::listing::is_pips;
pub use self::unfinished::Unfinished;
use super::{Category, Store};
use crate::base::checksum::Checksum;
use crate::base::digest::Sha256;
use crate::base::read::MIB;
use crate::base::sync::lock;

/// A smaller file is hashed sooner than its digest is saved.
const WORTH_REMEMBERING: u64 = MIB;

/// Where a file's bytes lie. pip before 23.3 keeps them in the middle of a file of its own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Region {
    pub path: PathBuf,
    pub start: u64,
    pub size: u64,
}

/// Some folders, which are read when the first file is looked for.
#[derive(Debug, Default)]
pub struct Elsewhere {
    folders: Vec<PathBuf>,
    index: OnceLock<Index>,
}

#[derive(Debug, Default)]
struct Index {
    files: Vec<Region>,
    by_size: HashMap<u64, SameSize>,
    by_name: HashMap<String, Vec<usize>>,
    unfinished: Vec<Unfinished>,
}

#[derive(Debug, Default)]
struct SameSize {
    files: Vec<usize>,
    /// For each kind of digest, so that no file is hashed twice however many are wanted.
    hashed: Mutex<HashMap<String, Hashed>>,
}

#[derive(Debug, Default)]
struct Hashed {
    count: usize,
    by_digest: HashMap<String, Vec<(Sha256, usize)>>,
}

impl Region {
    pub fn whole(path: PathBuf) -> Option<Self> {
        let details = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some(Self {
            path,
            start: 0,
            size: details.len(),
        })
    }

    pub fn open(&self) -> io::Result<io::Take<fs_err::File>> {
        let mut file = fs_err::File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.start))?;
        Ok(file.take(self.size))
    }

    /// Its digest of the kind that `like` is, as text, and its SHA-256.
    pub(super) fn digests(&self, like: &Checksum, store: &Store) -> Option<(String, Sha256)> {
        if let Some(stated) = like.sha256().and(digest_in_name(&self.path)) {
            return Some((Checksum::from(stated).to_string(), stated));
        }
        if self.size < WORTH_REMEMBERING {
            return self.hash(like);
        }
        let changed = self
            .path
            .metadata()
            .ok()?
            .modified()
            .ok()?
            .duration_since(UNIX_EPOCH)
            .ok();
        let key = format!("{self:?} {changed:?} {}", like.kind());
        let recalled = store.get(Category::Digests, &key);
        recalled
            .and_then(|entry| serde_json::from_slice(&entry).ok())
            .or_else(|| {
                let digests = self.hash(like)?;
                store.put(Category::Digests, &key, &serde_json::to_vec(&digests).ok()?);
                Some(digests)
            })
    }

    fn hash(&self, like: &Checksum) -> Option<(String, Sha256)> {
        if like.sha256().is_some() {
            let sha256 = Sha256::of_copy(self.open().ok()?, &mut io::sink()).ok()?;
            return Some((Checksum::from(sha256).to_string(), sha256));
        }
        let mut check = like.start();
        let sha256 = Sha256::of_copy(self.open().ok()?, &mut check).ok()?;
        Some((check.found().to_string(), sha256))
    }
}

/// The Hub's client names each large file so. Fine-tuned models often share every size, and
/// hashing them all would take longer than a download.
fn digest_in_name(path: &Path) -> Option<Sha256> {
    let name = path.file_name().filter(|_| {
        path.parent()
            .is_some_and(|folder| folder.ends_with("blobs"))
    })?;
    name.to_str()?.parse().ok()
}

impl Elsewhere {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self {
            folders,
            index: OnceLock::new(),
        }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index {
                files: listing::files_in(&self.folders),
                ..Index::default()
            };
            for (number, file) in index.files.iter().enumerate() {
                index
                    .by_size
                    .entry(file.size)
                    .or_default()
                    .files
                    .push(number);
                if !is_pips(&file.path) {
                    index
                        .by_name
                        .entry(listing::name_of(&file.path))
                        .or_default()
                        .push(number);
                }
            }
            index.unfinished = unfinished::among(&index.files);
            index
        })
    }

    /// With the name that each was downloaded under.
    pub fn files(&self) -> impl Iterator<Item = (String, &Region)> {
        self.index()
            .files
            .iter()
            .map(|file| (listing::name_of(&file.path), file))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Region> {
        let index = self.index();
        index
            .by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&number| &index.files[number])
    }

    /// The name stands in for a size that is not known.
    pub(super) fn find(
        &self,
        store: &Store,
        name: &str,
        size: Option<u64>,
        wanted: &Checksum,
    ) -> Option<(Sha256, Region)> {
        match size {
            Some(size) => self.of_size(store, size, wanted),
            None => self
                .named(name)
                .find_map(|file| self.of_size(store, file.size, wanted)),
        }
    }

    fn of_size(&self, store: &Store, size: u64, wanted: &Checksum) -> Option<(Sha256, Region)> {
        let (index, text) = (self.index(), wanted.to_string());
        let group = index.by_size.get(&size)?;
        let mut kinds = lock(&group.hashed);
        let hashed = kinds.entry(wanted.kind()).or_default();
        loop {
            let mut found = hashed.by_digest.get(&text).into_iter().flatten();
            if let Some(&(sha256, number)) =
                found.find(|(_, number)| !store.is_damaged(&index.files[*number]))
            {
                return Some((sha256, index.files[number].clone()));
            }
            let &number = group.files.get(hashed.count)?;
            hashed.count += 1;
            if let Some((text, sha256)) = index.files[number].digests(wanted, store) {
                hashed
                    .by_digest
                    .entry(text)
                    .or_default()
                    .push((sha256, number));
            }
        }
    }
}
