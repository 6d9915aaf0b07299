//! The folder that installs with no network.

mod channel;
mod folder;
mod generated;
mod pins;
mod readme;
mod space;
mod verify;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};

pub use self::channel::repodata;
pub use self::folder::{Destination, Folder};
pub use self::verify::verify;
use crate::digest::Sha256;
use crate::download::{Job, Summary, download};
use crate::error::{Error, ErrorKind, Result, blocking};
use crate::mirror::Network;
use crate::plan::{Artifact, Plan, Role};
use crate::request::Format;
use crate::resolve::{audit, job};
use crate::store::{self, Store};
use crate::text::MIB;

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
    Folder::inspect(destination)?.admit(plan)?;
    let folder = Folder::claim(destination, &network.reporter).await?;
    folder.admit(plan)?;
    let whole = each(
        plan.files.iter().map(|file| (file.clone(), folder.root().to_owned())),
        |(file, root)| Ok(verify::check_file(&root, &file).is_ok()),
    );
    let whole = whole.await?;
    let wanted: Vec<usize> = (0..plan.files.len()).filter(|&index| !whole[index]).collect();
    summary.reused += plan
        .files
        .iter()
        .zip(&whole)
        .filter(|(_, whole)| **whole)
        .filter_map(|(file, _)| file.size)
        .sum::<u64>();
    let staged = |file: &Artifact| folder.staged(&file.path());
    let jobs: Vec<_> = wanted
        .iter()
        .map(|&index| &plan.files[index])
        .map(|file| Job { copy_to: (!store.disposable).then(|| staged(file)), ..job(file) })
        .collect();
    space::check(store, folder.root(), &jobs)?;
    let large = jobs.iter().filter(|job| job.size.is_none_or(|size| size > WORTH_FLUSHING_EARLY));
    let large: Vec<_> = large.filter_map(|job| job.copy_to.clone()).collect();
    let results = tokio::select! {
        results = download(network, store, jobs, summary) => results?,
        never = keep_flushing(large) => match never {},
    };
    let (mut errors, mut lost) = (Vec::new(), Vec::new());
    for (&index, result) in wanted.iter().zip(results) {
        let file = &mut plan.files[index];
        match result {
            Ok(fetched) => file.settle(fetched.sha256, fetched.size, &plan.spec)?,
            Err(_)
                if file.role == Role::Tool
                    && !plan.is_locked
                    && (plan.spec.format == Format::Conda || !plan.spec.uses_conda()) =>
            {
                lost.push(file.filename.clone())
            }
            Err(error) => errors.push(error),
        }
    }
    crate::download::report(&errors)?;
    let mut fresh: Vec<Artifact> = wanted.iter().map(|&index| plan.files[index].clone()).collect();
    for files in [&mut fresh, &mut plan.files] {
        files.retain(|file| !lost.contains(&file.filename));
    }
    for name in lost {
        let note = format!(
            "No mirror supplied {name}, so the install script will use the target's own tool"
        );
        network.reporter.note(&note);
        plan.notes.push(note);
    }
    if store.disposable {
        move_out(store, fresh.iter().filter_map(|file| Some((file.sha256?, staged(file)))))?;
    }
    each(fresh.iter().map(staged), |path| Ok(flush(&path)?)).await?;
    let plan = plan.clone();
    blocking(move || finish(folder, &plan, &fresh)).await
}

fn finish(folder: Folder, plan: &Plan, fresh: &[Artifact]) -> Result<()> {
    let fresh: BTreeSet<_> = fresh.iter().map(Artifact::path).collect();
    let path_of = |file: &Artifact| match file.path() {
        path if fresh.contains(&path) => folder.staged(&path),
        path => path.under(folder.root()),
    };
    let problems = audit(plan, path_of)?;
    if !problems.is_empty() {
        return Err(Error::list(ErrorKind::Integrity, "The files would not install on the target", problems)
            .hint("Rule the faulty version out with a requirement such as `name!=1.2`, or resolve again with `--upgrade`"));
    }
    let generated = generated::files(plan, path_of)?;
    folder.commit(plan, &fresh, &generated)
}

/// Runs blocking work on several items at once, keeping their order.
async fn each<T: Send + 'static, R: Send + 'static>(
    items: impl Iterator<Item = T>,
    work: fn(T) -> Result<R>,
) -> Result<Vec<R>> {
    let tasks: Vec<_> = items.map(|item| blocking(move || work(item))).collect();
    futures::stream::iter(tasks).buffered(FILES_AT_ONCE).try_collect().await
}

/// Empties a disposable store into the bundle. One file may be wanted twice, as pip can be.
fn move_out(store: &Store, files: impl Iterator<Item = (Sha256, PathBuf)>) -> std::io::Result<()> {
    let mut moved = HashMap::new();
    for (digest, to) in files {
        store::create_parent(&to)?;
        match moved.insert(digest, to.clone()) {
            Some(twin) => _ = fs_err::copy(twin, to)?,
            None => fs_err::rename(store.file(digest), to)?,
        }
    }
    Ok(())
}

fn flush(path: &Path) -> std::io::Result<()> {
    fs_err::OpenOptions::new().append(true).open(path)?.sync_data()
}

async fn keep_flushing(paths: Vec<PathBuf>) -> std::convert::Infallible {
    loop {
        tokio::time::sleep(FLUSH_EVERY).await;
        // Most have not begun. The flush that counts comes after the download.
        let _ = each(paths.iter().cloned(), |path| Ok(flush(&path).is_ok())).await;
    }
}
