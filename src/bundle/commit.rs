//! Checks the staged bundle as a whole, writes its generated files, and swaps it in.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use super::folder::Folder;
use super::generated;
use super::parts::{self, Draft, Written};
use super::stage::Staged;
use super::steps::Steps;
use super::swap::{Move, Swap};
use crate::base::files;
use crate::base::name::RelativePath;
use crate::diagnostic::message;
use crate::error::{Error, ErrorKind, Result};
use crate::package::proof::Proof;
use crate::plan::{Artifact, Plan};
use crate::store::Store;

pub fn prove(folder: &Folder, plan: &Plan, staged: &Staged, store: &Store) -> Result<Proof> {
    // The store's copy is still in memory, and the bundle's may be on a slow stick.
    let path_of = |file: &Artifact| match file.sha256.filter(|digest| store.has_arrived(*digest)) {
        Some(digest) => store.file(digest),
        None => staged.place_of(file, folder),
    };
    let problems = parts::check(plan, &path_of)?;
    if !problems.is_empty() {
        let heading = message!("incomplete-set");
        return Err(Error::list(ErrorKind::Integrity, heading, problems));
    }
    Ok(Proof::of(plan, &path_of, Some(store)))
}

pub fn commit(folder: &Folder, plan: &Plan, staged: &Staged, mut proof: Proof) -> Result<Proof> {
    let path_of = |file: &Artifact| staged.place_of(file, folder);
    plan.require_no_warnings(&proof.notes)?;
    let steps = Steps::of(plan, &path_of);
    let generated = generated::write(&Draft {
        plan,
        steps: &steps,
        needs: &proof.needs,
        warnings: plan
            .warnings()
            .chain(proof.notes.iter().filter(|note| note.is_warning()))
            .collect(),
        language: folder.language(),
        path_of: &path_of,
    })?;

    // A download can take hours, in which someone may have saved a file here.
    folder.check_plan(plan)?;
    let mut arrivals = staged.arrivals(plan);
    arrivals.extend(stage_changed(folder, &generated)?);
    let mut kept: BTreeSet<_> = plan.files.iter().map(Artifact::path).collect();
    kept.extend(generated.into_iter().map(|(path, _)| path));
    swap_in(folder, arrivals, &kept)?;
    proof.notes.splice(0..0, steps.notes);
    Ok(proof)
}

/// A generated file that is right already is left alone.
fn stage_changed(folder: &Folder, generated: &[Written]) -> Result<Vec<(RelativePath, PathBuf)>> {
    let mut staged = Vec::new();
    for (path, content) in generated {
        if fs_err::read(path.under(folder.root())).is_ok_and(|present| present == *content) {
            continue;
        }
        let place = folder.work().staged(path);
        let mut file = files::create(&place)?;
        file.write_all(content)?;
        file.sync_data()?;
        staged.push((path.clone(), place));
    }
    Ok(staged)
}

/// Moves the arrivals in, in order, and removes those of our files that are not to be `kept`.
fn swap_in(
    folder: &Folder,
    arrivals: Vec<(RelativePath, PathBuf)>,
    kept: &BTreeSet<RelativePath>,
) -> Result<()> {
    let work = folder.work();
    let is_there = |path: &RelativePath| path.under(folder.root()).symlink_metadata().is_ok();
    let mut swap = Swap::default();
    for (to, place) in arrivals {
        let Some(from) = RelativePath::between(work.path(), &place) else {
            return Err(Error::integrity(message!("not-staged", to)));
        };
        swap.moves.push(Move {
            from,
            replaces: is_there(&to),
            to,
        });
    }
    swap.removals = folder
        .ours
        .difference(kept)
        .filter(|path| is_there(path))
        .cloned()
        .collect();
    if swap.moves.is_empty() && swap.removals.is_empty() && !work.journal().exists() {
        return Ok(files::remove_folder(&work.staging())?);
    }
    swap.carry_out(&work)
}
