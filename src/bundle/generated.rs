//! The files of a bundle that are written from its lock: those of its parts, and three of its own.

use std::path::Path;

use super::parts::{self, Draft, Generated, Part, Written};
use super::readme;
use crate::base::digest::Sha256;
use crate::base::name::RelativePath;
use crate::error::Result;
use crate::plan::{LOCK_NAME, Plan, lock};
use crate::target::Platform;

pub const README: &str = "README.txt";
pub const SUMS: &str = "SHA256SUMS";

/// The generated paths that are known before resolving.
pub fn fixed_paths(parts: &[&dyn Part], platform: Platform) -> Vec<RelativePath> {
    paths_of(files_of(parts, platform))
}

pub fn paths(plan: &Plan) -> Vec<RelativePath> {
    paths_of(files_and_programs_of(plan))
}

/// Every generated file. The lock comes last, since its arrival is what finishes a bundle.
pub fn write(draft: &Draft) -> Result<Vec<Written>> {
    let lock = (
        RelativePath::fixed(LOCK_NAME),
        lock::text(draft.plan)?.into_bytes(),
    );
    let mut files = Vec::new();
    for Generated { path, content } in files_and_programs_of(draft.plan) {
        let content = content(draft, &files)?;
        files.push((path, content));
    }
    files.push((
        RelativePath::fixed(README),
        readme::text(draft).into_bytes(),
    ));
    let sums = sums(draft.plan, files.iter().chain([&lock]));
    files.push((RelativePath::fixed(SUMS), sums.into_bytes()));
    files.push(lock);
    Ok(files)
}

fn paths_of(files: Vec<Generated>) -> Vec<RelativePath> {
    let fixed = [README, SUMS, LOCK_NAME].map(RelativePath::fixed);
    files
        .into_iter()
        .map(|file| file.path)
        .chain(fixed)
        .collect()
}

fn files_and_programs_of(plan: &Plan) -> Vec<Generated> {
    let parts = parts::asked_for(&plan.spec);
    let mut files: Vec<_> = parts.iter().flat_map(|part| part.programs(plan)).collect();
    files.extend(files_of(&parts, plan.target.platform));
    files
}

/// The last part comes first. SHA256SUMS has this order, and a rerun must not change its bytes.
fn files_of(parts: &[&dyn Part], platform: Platform) -> Vec<Generated> {
    parts
        .iter()
        .rev()
        .flat_map(|part| part.files(platform))
        .collect()
}

/// In the form that `sha256sum -c` reads.
fn sums<'a>(plan: &Plan, generated: impl Iterator<Item = &'a Written>) -> String {
    let mut text = String::new();
    for file in &plan.files {
        if let Some(digest) = file.sha256 {
            text += &format!("{digest}  {}\n", file.path());
        }
    }
    for (path, content) in generated {
        text += &format!("{}  {path}\n", Sha256::of(content));
    }
    text
}

/// Every file of a bundle, with its digest.
pub fn summed_files(root: &Path) -> Result<Vec<(RelativePath, Sha256)>> {
    let content = fs_err::read(root.join(SUMS))?;
    let mut files = parse_sums(&String::from_utf8_lossy(&content));
    files.push((RelativePath::fixed(SUMS), Sha256::of(content)));
    Ok(files)
}

pub fn parse_sums(text: &str) -> Vec<(RelativePath, Sha256)> {
    let entry = |line: &str| {
        let (digest, path) = line.split_once("  ")?;
        Some((path.parse().ok()?, digest.parse().ok()?))
    };
    text.lines().filter_map(entry).collect()
}
