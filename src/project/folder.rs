//! The files of a project's folder: those that git would not ignore, as they are now.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::git::{Git, LINK_MODE, PROGRAM_MODE, SUBMODULE_MODE};
use super::listing::{Content, File, Listing, Member};
use super::sizes::Sizes;
use crate::base::text::{MIB, read_limited};
use crate::error::{Error, Result};

/// Tools make these again, and their content changes from run to run.
const MADE_BY_TOOLS: [&str; 9] = [
    ".git",
    ".hg",
    ".svn",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".DS_Store",
];

/// A folder that holds one of these is an environment or a bundle.
const SIGNS: [&str; 4] = [
    "pyvenv.cfg",
    "conda-meta",
    ".torchferry",
    "tools/bundle.json",
];

/// What git's index says of a file.
struct Tracked {
    mode: String,
    /// It has `\n` in the repository, and a checkout has made that `\r\n`.
    was_converted: bool,
}

/// `ours` are the cache, the bundle and the lock, which may lie inside the folder.
pub fn list(folder: &Path, ours: &[PathBuf], scratch: &Path) -> Result<Listing> {
    let top = dunce::canonicalize(folder)?;
    let unreadable = |error: &dyn std::fmt::Display| {
        Error::input(format!(
            "Cannot read the project `{}`: {error}",
            folder.display()
        ))
        .hint("Check its permissions, or list that part in .gitignore")
    };
    let tracked = tracked_files(&top);
    let mut sizes = Sizes::default();
    let mut found = BTreeMap::new();
    for entry in walk(&top, ours, !tracked.is_empty()) {
        let entry = entry.map_err(|error| unreadable(&error))?;
        let details = entry.metadata().map_err(|error| unreadable(&error))?;
        if details.is_file() || details.is_symlink() {
            let path = inside(&top, entry.path());
            sizes.add(&path, details.len());
            found.insert(path, (entry.into_path(), details));
        }
        if sizes.has_too_many() {
            break;
        }
    }
    // A pattern in .gitignore does not hide a file that is committed.
    for path in tracked.keys() {
        if !found.contains_key(path)
            && let Some(file) = tracked_file(&top, path, ours)
        {
            sizes.add(path, file.1.len());
            found.insert(path.clone(), file);
        }
    }
    sizes.check(format!("`{}`", folder.display()))?;

    let mut listing = Listing::new(scratch);
    for (path, (real, details)) in found {
        add(&mut listing, &path, real, &details, tracked.get(&path))
            .map_err(|error| unreadable(&error))?;
    }
    listing.settle_links();
    Ok(listing)
}

/// The settings of a repository around the folder count only if the folder is a part of it.
fn walk(top: &Path, ours: &[PathBuf], is_in_repository: bool) -> ignore::Walk {
    let ours = ours.to_vec();
    WalkBuilder::new(top)
        .hidden(false)
        .ignore(false)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        .git_global(is_in_repository)
        .filter_entry(move |entry| entry.depth() == 0 || !stays_behind(entry, &ours))
        .build()
}

fn stays_behind(entry: &DirEntry, ours: &[PathBuf]) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    MADE_BY_TOOLS.contains(&&*name)
        || name.ends_with(".egg-info")
        || is_ours(entry.path(), ours)
        || (is_folder && SIGNS.iter().any(|sign| entry.path().join(sign).exists()))
}

/// A lock cannot hold the digest of a snapshot that holds the lock.
fn is_ours(path: &Path, ours: &[PathBuf]) -> bool {
    path.ends_with("torchferry.lock") || ours.iter().any(|own| path.starts_with(own))
}

fn inside(top: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(top).unwrap_or(path).iter();
    parts
        .map(|part| part.to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}

/// Nothing, if the folder is in no repository or there is no git.
fn tracked_files(top: &Path) -> HashMap<String, Tracked> {
    let mut tracked = HashMap::new();
    // `--recurse-submodules` would not give the line endings of a submodule's files.
    let mut prefixes = vec![String::new()];
    while let Some(prefix) = prefixes.pop() {
        let text = Git::local(&top.join(&prefix)).text(&["ls-files", "-z", "--stage", "--eol"]);
        for line in text.unwrap_or_default().split('\0') {
            let [staged, endings, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            let (path, mode) = (
                format!("{prefix}{path}"),
                staged.split(' ').next().unwrap_or_default(),
            );
            if mode != SUBMODULE_MODE {
                let has = |word| endings.split_whitespace().any(|own| own == word);
                let was_converted = has("i/lf") && has("w/crlf") && !has("eol=crlf");
                tracked.insert(
                    path,
                    Tracked {
                        mode: mode.to_owned(),
                        was_converted,
                    },
                );
            } else if is_direct(&top.join(&path)) && top.join(&path).join(".git").exists() {
                prefixes.push(path + "/");
            }
        }
    }
    tracked
}

/// Whether no link lies on the way to a folder.
fn is_direct(folder: &Path) -> bool {
    dunce::canonicalize(folder).is_ok_and(|real| real == folder)
}

/// A file of the index, if it is still there and no link lies on the way to it.
fn tracked_file(top: &Path, path: &str, ours: &[PathBuf]) -> Option<(PathBuf, Metadata)> {
    let real = top.join(path);
    let details = real
        .symlink_metadata()
        .ok()
        .filter(|own| own.is_file() || own.is_symlink())?;
    (is_direct(real.parent()?) && !is_ours(&real, ours)).then_some((real, details))
}

fn add(
    listing: &mut Listing,
    path: &str,
    real: PathBuf,
    details: &Metadata,
    tracked: Option<&Tracked>,
) -> io::Result<()> {
    /// Line endings are restored in memory.
    const LARGEST_TEXT: u64 = 64 * MIB;
    let has_mode = |mode| tracked.map(|own| own.mode == mode);
    let content = || read_limited(fs_err::File::open(&real)?, LARGEST_TEXT);
    if details.is_symlink() {
        let target = fs_err::read_link(&real)?
            .to_string_lossy()
            .replace('\\', "/");
        return listing.add(path, Member::Link(target));
    }
    // Where links cannot be made, git writes the target into a plain file.
    if has_mode(LINK_MODE) == Some(true) && details.len() < 256 {
        return listing.add(
            path,
            Member::Link(String::from_utf8_lossy(&content()?).into_owned()),
        );
    }
    // The index knows this on every system and filesystem.
    let is_executable = has_mode(PROGRAM_MODE).unwrap_or(is_program(details));
    if tracked.is_some_and(|own| own.was_converted) && details.len() <= LARGEST_TEXT {
        let mut text = content()?;
        // Git reports `crlf` only for a file in which every `\r` is a part of one.
        text.retain(|byte| *byte != b'\r');
        return listing.hold(path, is_executable, &text[..]);
    }
    let file = File {
        size: details.len(),
        is_executable,
        content: Content::Disk(real),
    };
    listing.add(path, Member::File(file))
}

#[cfg(unix)]
fn is_program(details: &Metadata) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&details.permissions()) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_program(_: &Metadata) -> bool {
    false
}
