//! Checks a bundle with no network.

use std::collections::BTreeSet;
use std::path::Path;

use super::generated;
use super::generated::SUMS;
use super::parts::script::INSTALL_DATA;
use super::parts::{self};
use super::steps::Steps;
use super::work::WorkFolder;
use crate::base::digest::Sha256;
use crate::base::name::RelativePath;
use crate::base::text::read_user_file;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Artifact, LOCK_NAME, Plan};

/// Checks that every file of a bundle is present and whole, and that the set is complete for its
/// target. Returns the bundle's plan.
pub fn verify(folder: impl AsRef<Path>) -> Result<Plan> {
    let root = folder.as_ref();
    if WorkFolder::of(root).journal().exists() {
        return Err(Error::integrity(format!(
            "`{}` is unfinished: a run was stopped while it was replacing the files",
            root.display()
        ))
        .hint("Run that `fetch` again, which finishes it with no network"));
    }
    if !root.join(LOCK_NAME).exists() {
        return Err(Error::input(format!(
            "`{}` is not a finished bundle: it has no {LOCK_NAME}",
            root.display()
        ))
        .hint("Name the folder that `fetch -o` wrote; if that run was stopped, run it again"));
    }
    let mut plan = Plan::from_lock(root.join(LOCK_NAME))?;
    let mut problems: Vec<String> =
        plan.files.iter().filter_map(|file| check_file(root, file).err()).collect();
    if problems.is_empty() {
        problems = parts::check(&plan, &|file| file.path().under(root))?;
    }
    let packages: BTreeSet<_> = plan.files.iter().map(Artifact::path).collect();
    // The scripts are checked against the sums, as the release that wrote them may have been another.
    let sums = generated::parse_sums(&read_user_file(&root.join(SUMS)).unwrap_or_default());
    problems.extend(
        sums.iter()
            .filter(|(path, _)| !packages.contains(path))
            .filter_map(|(path, digest)| check(root, path, *digest).err()),
    );
    let lists = |file: &Artifact| {
        sums.iter().any(|(path, digest)| Some(*digest) == file.sha256 && *path == file.path())
    };
    if !plan.files.iter().all(lists) || !sums.iter().any(|(path, _)| path.as_str() == LOCK_NAME) {
        problems.push(format!("{SUMS} is missing or does not match the lock"));
    }
    if !problems.is_empty() {
        return Err(Error::list(ErrorKind::Integrity, format!("`{}` will not install as it is", root.display()), problems)
            .hint(format!("On a connected machine, `torchferry fetch --lock DIR/{LOCK_NAME} -o DIR` repairs damaged files")));
    }
    let mut notes = Steps::of(&plan, &|file| file.path().under(root)).notes;
    let data = read_user_file(&root.join(INSTALL_DATA)).unwrap_or_default();
    if !notes.is_empty() && !data.contains("\"install_last\"") {
        notes.push(format!("This bundle's script is older and does none of that; `torchferry fetch --lock DIR/{LOCK_NAME} -o DIR` renews it with no network"));
    }
    plan.notes.extend(notes);
    plan.notes.extend(
        strangers(root, &packages)
            .into_iter()
            .map(|path| format!("{path} is not in the lock, and the install script ignores it")),
    );
    Ok(plan)
}

/// A locked file's size if it is whole, or else what is wrong with it.
pub fn check_file(root: &Path, file: &Artifact) -> Result<u64, String> {
    let path = file.path();
    let found = path.under(root).metadata().map(|found| found.len());
    match (&found, file.size, file.sha256) {
        // One server's word on the size counts for less than the digest.
        (Ok(found), Some(size), _) if *found != size && !file.found.size_is_unconfirmed => {
            Err(format!("{path} is damaged: it has {found} bytes, not {size}"))
        }
        (_, _, Some(digest)) => check(root, &path, digest).map(|()| found.unwrap_or_default()),
        (_, _, None) => Err(format!("{path} has no digest")),
    }
}

fn check(root: &Path, path: &RelativePath, expected: Sha256) -> Result<(), String> {
    match Sha256::of_file(&path.under(root)) {
        Ok(found) if found == expected => Ok(()),
        Ok(_) => Err(format!("{path} is damaged: its SHA-256 differs")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(format!("{path} is missing"))
        }
        Err(error) => Err(format!("{path} is unreadable: {error}")),
    }
}

/// Packages that someone has added. Whatever else a system scatters on a stick, such as `._*` and
/// `Thumbs.db`, is passed over.
fn strangers(root: &Path, locked: &BTreeSet<RelativePath>) -> Vec<RelativePath> {
    let entries = root.join("wheels").read_dir().into_iter().flatten().flatten();
    let paths = entries.filter_map(|entry| {
        format!("wheels/{}", entry.file_name().to_str()?).parse::<RelativePath>().ok()
    });
    paths
        .filter(|path| {
            !locked.contains(path)
                && [".whl", ".tar.gz"].iter().any(|ending| path.as_str().ends_with(ending))
        })
        .collect()
}
