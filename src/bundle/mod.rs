//! The folder that installs with no network.

mod folder;
mod generated;
mod overlap;
mod ownership;
mod parts;
mod readme;
mod space;
mod steps;
mod swap;
mod verify;
mod work;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};

pub use self::folder::{Destination, Folder};
use self::parts::Draft;
pub use self::parts::check;
pub use self::parts::conda::repodata;
pub use self::verify::verify;
pub use self::work::{Scratch, WorkFolder};
use crate::base::digest::Sha256;
use crate::base::name::RelativePath;
use crate::base::sync::blocking;
use crate::base::text::MIB;
use crate::download::{Job, Summary, download};
use crate::error::{Error, ErrorKind, Result};
use crate::mirror::Network;
use crate::plan::{Artifact, Plan, Role, job};
use crate::request::Format;
use crate::store::Store;

const FILES_AT_ONCE: usize = 8;
/// Large files are flushed while they download, so that little is left to flush at the end.
const FLUSH_EVERY: Duration = Duration::from_millis(200);
const WORTH_FLUSHING_EARLY: u64 = 8 * MIB;

/// Fills a bundle, and records in the plan each digest and size that was unknown.
///
/// Files gather in a hidden folder until all are there and checked, so a failure leaves an older
/// bundle as it was.
pub async fn write(
    network: &Arc<Network>,
    store: &Store,
    destination: &Destination,
    plan: &mut Plan,
    summary: &mut Summary,
) -> Result<()> {
    let folder = Folder::claim(destination, &network.reporter).await?;
    folder.check_plan(plan)?;
    let wanted = keep_whole_files(&folder, plan, summary).await?;
    let staged_job = |file: &Artifact| {
        let job = job(file);
        let is_borrowed = job.cached(store).is_some_and(|entry| store.is_borrowed(entry.sha256));
        Job {
            copy_to: (!store.is_disposable || is_borrowed).then(|| folder.staged(&file.path())),
            ..job
        }
    };
    let jobs: Vec<_> = wanted.iter().map(|&index| staged_job(&plan.files[index])).collect();
    let (owned_store, root, owned_jobs) = (store.clone(), folder.root().to_owned(), jobs.clone());
    blocking(move || space::check(&owned_store, &root, &owned_jobs)).await?;
    if !jobs.is_empty() {
        // This tells other runs that the work folder now holds bytes worth keeping.
        fs_err::create_dir_all(destination.work_folder().staging())?;
    }
    let large = jobs.iter().filter(|job| job.size.is_none_or(|size| size > WORTH_FLUSHING_EARLY));
    let large: Vec<_> = large.filter_map(|job| job.copy_to.clone()).collect();
    let copies: Vec<_> = jobs.iter().map(|job| job.copy_to.clone()).collect();
    let results = tokio::select! {
        results = download(network, store, jobs, summary) => results?,
        error = keep_flushing(large) => return Err(error),
    };
    let (mut fresh, mut errors, mut lost) = (Vec::new(), Vec::new(), Vec::new());
    let may_lose_tools =
        !plan.is_locked && (plan.spec.format == Format::Conda || !plan.spec.uses_conda());
    for ((&index, copy), result) in wanted.iter().zip(copies).zip(results) {
        let file = &mut plan.files[index];
        match result {
            Ok(fetched) => {
                file.settle(fetched.sha256, fetched.size, &plan.spec)?;
                fresh.push(Arrival { path: file.path(), digest: fetched.sha256, copy });
            }
            Err(_) if file.role == Role::Tool && may_lose_tools => lost.push(file.filename.clone()),
            Err(error) => errors.push(error),
        }
    }
    if !errors.is_empty() {
        return Err(crate::download::failure(&errors));
    }
    plan.files.retain(|file| !lost.contains(&file.filename));
    for name in lost {
        let note = format!(
            "No mirror supplied {name}, so the install script will use the target's own tool"
        );
        network.reporter.note(&note);
        plan.notes.push(note);
    }
    let store = store.clone();
    let (folder, fresh) = blocking(move || {
        let places = places_of(&fresh, &store, &folder)?;
        Ok((folder, places))
    })
    .await?;
    each(fresh.values().cloned(), |path| Ok(flush(&path)?)).await?;
    let owned = plan.clone();
    for note in blocking(move || finish(folder, &owned, &fresh)).await? {
        network.reporter.note(&note);
        plan.notes.push(note);
    }
    Ok(())
}

/// Returns the indices of the files that the folder lacks. The others take their size from the disk.
async fn keep_whole_files(
    folder: &Folder,
    plan: &mut Plan,
    summary: &mut Summary,
) -> Result<Vec<usize>> {
    let checks = plan.files.iter().map(|file| (file.clone(), folder.root().to_owned()));
    let sizes = each(checks, |(file, root)| Ok(verify::check_file(&root, &file).ok())).await?;
    let mut wanted = Vec::new();
    for (index, size) in sizes.into_iter().enumerate() {
        let file = &mut plan.files[index];
        match file.sha256.zip(size) {
            Some((sha256, size)) => {
                file.settle(sha256, size, &plan.spec)?;
                summary.reused += size;
            }
            None => wanted.push(index),
        }
    }
    Ok(wanted)
}

/// A file that the folder lacked, and that is now in the store.
struct Arrival {
    path: RelativePath,
    digest: Sha256,
    /// The copy that was made on the way, if one was.
    copy: Option<PathBuf>,
}

/// Where each downloaded file waits for the swap. Those in a disposable store stay there until
/// then, so that a killed run still finds them.
fn places_of(
    fresh: &[Arrival],
    store: &Store,
    folder: &Folder,
) -> Result<BTreeMap<RelativePath, PathBuf>> {
    let (mut places, mut taken) = (BTreeMap::new(), HashSet::new());
    for Arrival { path, digest, copy } in fresh {
        let mut place = folder.staged(path);
        // One file may be wanted twice, as pip can be.
        if copy.is_none() && !store.is_borrowed(*digest) && taken.insert(digest) {
            place = store.file(*digest);
        } else if copy.is_none() && !store.check(*digest, Some(&place))? {
            return Err(Error::integrity(format!(
                "{path} changed on the disk after it was verified"
            ))
            .hint("Run the command again"));
        }
        places.insert(path.clone(), place);
    }
    Ok(places)
}

/// Returns notes on what only the files themselves could show.
fn finish(
    folder: Folder,
    plan: &Plan,
    fresh: &BTreeMap<RelativePath, PathBuf>,
) -> Result<Vec<String>> {
    let path_of = |file: &Artifact| match fresh.get(&file.path()) {
        Some(place) => place.clone(),
        None => file.path().under(folder.root()),
    };
    let problems = check(plan, &path_of)?;
    if !problems.is_empty() {
        return Err(Error::list(ErrorKind::Integrity, "The files would not install on the target", problems)
            .hint("Rule the faulty version out with a requirement such as `name!=1.2`, or resolve again with `--upgrade`"));
    }
    let steps = steps::Steps::of(plan, &path_of);
    let generated = generated::write(&Draft { plan, steps: &steps, path_of: &path_of })?;
    folder.commit(plan, fresh, &generated)?;
    Ok(steps.notes)
}

/// Runs blocking work on several items at once, keeping their order.
async fn each<T: Send + 'static, R: Send + 'static>(
    items: impl Iterator<Item = T>,
    work: fn(T) -> Result<R>,
) -> Result<Vec<R>> {
    let tasks: Vec<_> = items.map(|item| blocking(move || work(item))).collect();
    futures::stream::iter(tasks).buffered(FILES_AT_ONCE).try_collect().await
}

fn flush(path: &Path) -> io::Result<()> {
    fs_err::OpenOptions::new().append(true).open(path)?.sync_data()
}

/// Ends only if the disk fails. The system reports a failed write once, so a later flush would pass.
async fn keep_flushing(paths: Vec<PathBuf>) -> Error {
    let flush_if_begun = |path: PathBuf| match flush(&path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    };
    loop {
        tokio::time::sleep(FLUSH_EVERY).await;
        if let Err(error) = each(paths.iter().cloned(), flush_if_begun).await {
            return error;
        }
    }
}
