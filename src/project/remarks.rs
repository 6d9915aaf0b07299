//! What a person should know of a snapshot before it leaves their machine.

use serde::{Deserialize, Serialize};

use super::files::{Entry, Files, split};
use super::listing::ProjectFiles;
use super::sensitive;
use super::sizes::Sizes;
use crate::base::read::MIB;
use crate::base::text::join;

const DATA_ENDINGS: &str = "7z arrow bin ckpt csv flac gz h5 hdf5 jpeg jpg jsonl lmdb mat mdb mp3 \
    mp4 npy npz onnx parquet pickle pkl png pt pth safetensors tar tfrecord tif tiff tsv wav zip";

/// So much data in one part of a project is worth a word.
const MUCH_DATA: u64 = 16 * MIB;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Remarks {
    pub notes: Vec<String>,
    /// Signs that something is missing.
    pub warnings: Vec<String>,
}

/// Each remark completes a sentence that begins with the project's name.
pub fn about(listing: &ProjectFiles) -> Remarks {
    let is_in = |words: &str, word: &str| words.split(' ').any(|listed| listed == word);
    let (mut secrets, mut pointers) = (Vec::new(), Vec::new());
    let mut data = Sizes::default();
    for (path, file) in listing.files() {
        let name = split(path).1.to_lowercase();
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        if sensitive::is_by_name(path, file.size) {
            secrets.push(path);
        }
        if is_in(DATA_ENDINGS, ending) || file.size >= MUCH_DATA {
            data.add(path, file.size);
        }
        if (100..200).contains(&file.size) && is_pointer(listing, path) {
            pointers.push(path);
        }
    }

    let mut remarks = Remarks::default();
    if !secrets.is_empty() {
        remarks.notes.push(format!(
            "carries what looks like a secret: {}",
            some_of(&secrets)
        ));
    }
    if !listing.withheld.is_empty() {
        remarks.notes.push(format!(
            "leaves behind what looks like a secret: {}. It travels if you `git add` it",
            some_of(&listing.withheld)
        ));
    }
    if !listing.ignored.is_empty() {
        remarks.notes.push(format!(
            "leaves behind what is ignored or is an environment: {}",
            some_of(&listing.ignored)
        ));
    }
    let data = data.largest(MUCH_DATA);
    if !data.is_empty() {
        remarks.notes.push(format!(
            "carries what looks like a data set or weights: {}",
            join(data, ", ")
        ));
    }
    if !listing.broken_links.is_empty() {
        remarks.warnings.push(format!(
            "travels without these links, whose targets are outside it, ignored or missing: {}",
            some_of(&listing.broken_links)
        ));
    }
    if !listing.unsafe_names.is_empty() {
        remarks.warnings.push(format!(
            "travels without these files, whose names are not safe to unpack: {}",
            some_of(&listing.unsafe_names)
        ));
    }
    if !listing.partly_ignored.is_empty() {
        remarks.warnings.push(format!(
            "travels with only the source code of these packages, which .gitignore names: {}. To \
             carry their other files, delete that pattern",
            some_of(&listing.partly_ignored)
        ));
    }
    let lacking = lacking_submodules(listing);
    if !lacking.is_empty() {
        remarks.warnings.push(format!(
            "travels without these submodules: {}. To carry them, name its repository or a clone \
             made with `--recursive`",
            some_of(&lacking)
        ));
    }
    if !pointers.is_empty() {
        remarks.warnings.push(format!(
            "has Git LFS pointers in place of these files: {}. To carry them, run `git lfs pull` \
             in a clone and name that folder",
            some_of(&pointers)
        ));
    }
    remarks
}

/// A forge's archive has none of them.
fn lacking_submodules(listing: &ProjectFiles) -> Vec<String> {
    let Entry::Text(text) = listing.entry(".gitmodules") else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for section in text.split("[submodule") {
        let settings = || section.lines().filter_map(|line| line.split_once('='));
        let value = |key| {
            settings()
                .find(|setting| setting.0.trim() == key)
                .map(|setting| setting.1.trim())
        };
        if value("update") != Some("none") {
            paths.extend(value("path").map(|path| path.trim_matches(['"', '/']).to_owned()));
        }
    }
    paths.retain(|path| !listing.is_folder(path) && !listing.members.contains_key(path));
    paths
}

fn is_pointer(listing: &ProjectFiles, path: &str) -> bool {
    let Entry::Text(text) = listing.entry(path) else {
        return false;
    };
    text.starts_with("version https://") && text.contains("\noid sha256:")
}

pub fn some_of(paths: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let first = join(paths.iter().take(SHOWN).map(AsRef::as_ref), ", ");
    match paths.len().saturating_sub(SHOWN) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
