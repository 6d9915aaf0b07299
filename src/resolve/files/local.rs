//! Files and plain folders of this machine, and the clones that stand for such folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::{Taken, is_there};
use crate::base::digest::Sha256;
use crate::base::sync::blocking;
use crate::diagnostic::{Message, message, some_of};
use crate::error::{Error, Result};
use crate::plan::{Artifact, Group, Placed, Plan, Source};
use crate::project::loose;
use crate::project::origin::Origin;
use crate::project::snapshot::Snapshot;
use crate::request::{Access, PathGlob, Placement, Request, Spec};
use crate::resolve::Resolver;
use crate::resolve::locked_projects::{is_in, likely_folders};
use crate::resolve::projects::Task;
use crate::store::Store;
use crate::target::BuildHost;

impl Resolver {
    pub(super) async fn take_local(
        &self,
        place: &Placement,
        path: &Path,
        spec: &Spec,
    ) -> Result<Taken> {
        let (task, store, ours) = (
            self.plain_task(place, spec),
            self.store().clone(),
            self.projects.ours.clone(),
        );
        let (own_place, path) = (place.clone(), path.to_owned());
        let take = move || match &own_place {
            Placement::Folder(_) => Ok(of_snapshot(
                &own_place,
                task.of_folder(&path)?,
                Source::Local,
            )),
            Placement::Work(_) | Placement::Address(_) => {
                of_path(&own_place, &path, &store, &ours, &task.left_out)
            }
        };
        self.local_files
            .get(place.clone(), async { blocking(take).await })
            .await
    }

    pub(super) async fn take_clone(
        &self,
        place: &Placement,
        url: &Url,
        commit: Option<&str>,
        spec: &Spec,
    ) -> Result<Taken> {
        let take = async {
            let snapshot = self.clone_of(url, commit, spec).await?;
            let commit = snapshot.commit.clone().unwrap_or_default();
            Ok(of_snapshot(
                place,
                snapshot,
                Source::Git {
                    url: url.clone(),
                    commit,
                },
            ))
        };
        self.local_files.get(place.clone(), take).await
    }

    /// `commit` overrules the revision in `url`.
    pub(in crate::resolve) async fn clone_of(
        &self,
        url: &Url,
        commit: Option<&str>,
        spec: &Spec,
    ) -> Result<Snapshot> {
        let (repository, revision) = Origin::of_git(url)?;
        let mut task = self.projects.task(BuildHost::ANY, "", None);
        (task.is_plain, task.left_out) = (true, Vec::from_iter(spec.left_out.clone()));
        let revision = commit.map(str::to_owned).or(revision);
        blocking(move || task.of_repository(&repository, revision.as_deref())).await
    }

    /// The work folder travels without what `--file` puts there, so that nothing travels twice.
    fn plain_task(&self, place: &Placement, spec: &Spec) -> Task {
        let mut task = self.projects.task(BuildHost::ANY, "", None);
        (task.is_plain, task.left_out) = (true, Vec::from_iter(spec.left_out.clone()));
        if spec.work_folder.clone().map(Placement::Folder).as_ref() == Some(place) {
            for other in spec.files.keys() {
                if let Placement::Work(path) = other {
                    task.left_out.extend(PathGlob::of_path(path));
                }
            }
        }
        task
    }

    /// The first of a request's local files that no longer is what the lock has.
    pub(in crate::resolve) async fn changed_file(
        &self,
        lock: &Plan,
        request: &Request,
    ) -> Result<Option<PathBuf>> {
        for (asked, path) in &request.access.files {
            let mut files = self.take_local(asked, path, &request.spec).await?.files;
            files.retain(|file| !is_there(file, &request.spec));
            let locked = lock.groups().find(|group| group.asked == asked);
            let locked = locked.unwrap_or(Group { asked, files: &[] });
            if !(Group {
                asked,
                files: &files,
            })
            .is_same_as(locked)
            {
                return Ok(Some(path.clone()));
            }
        }
        Ok(None)
    }

    /// Looks for the local files of a lock that came with no request, where a project is looked for.
    pub(in crate::resolve) fn find_files(
        &self,
        plan: &Plan,
        access: &Access,
        bundle: &Path,
    ) -> Result<()> {
        let (store, mut folders) = (self.store(), likely_folders(access));
        // `--find-links DIR` has been read into its entries.
        folders.extend(
            access
                .local_files
                .iter()
                .filter_map(|entry| entry.parent())
                .map(Path::to_owned),
        );
        folders.dedup();
        for file in plan
            .placed()
            .iter()
            .filter(|file| file.source == Source::Local)
        {
            let Some(Placed { place, .. }) = file.placed().filter(|_| !is_in(store, file, bundle))
            else {
                continue;
            };
            let digest_in = |folder: &PathBuf| match place {
                Placement::Folder(name) => {
                    let real = dunce::canonicalize(folder)
                        .ok()
                        .filter(|real| real.ends_with(name.as_str()))?;
                    Some(
                        self.plain_task(place, &plan.spec)
                            .of_folder(&real)
                            .ok()?
                            .sha256,
                    )
                }
                Placement::Work(_) | Placement::Address(_) => {
                    let names = [place.to_string(), file.filename.to_string()];
                    let mut paths = names.iter().map(|name| folder.join(name));
                    let path = paths.find(|path| Sha256::of_file(path).ok() == file.sha256)?;
                    store.add(fs_err::File::open(path).ok()?).ok()
                }
            };
            if !folders
                .iter()
                .any(|folder| digest_in(folder) == file.sha256)
            {
                return Err(Error::input(message!(
                    "local-file-missing",
                    filename = file.title()
                )));
            }
        }
        Ok(())
    }
}

fn of_snapshot(place: &Placement, snapshot: Snapshot, source: Source) -> Taken {
    let name = format!("{}.tar.gz", place.shown().trim_end_matches('/'));
    let file = Placed::at(place.clone(), place).into_file(&name, source);
    Taken {
        files: vec![known(file, snapshot.sha256, snapshot.size)],
        notes: Vec::new(),
        snapshot: Some(Arc::new(snapshot)),
    }
}

fn of_path(
    place: &Placement,
    path: &Path,
    store: &Store,
    ours: &[PathBuf],
    left_out: &[PathGlob],
) -> Result<Taken> {
    let mut taken = Taken::default();
    if !path.is_dir() {
        taken
            .files
            .push(stored(Placed::at(place.clone(), place), path, store)?);
        return Ok(taken);
    }
    let is_left_out = |inside: &str| {
        let whole = format!("{place}/{inside}");
        // One that matches the folder itself is for the project that the folder lies in.
        let mut globs = left_out
            .iter()
            .filter(|glob| !glob.matches(&place.to_string()));
        globs.any(|glob| glob.covers(inside) || glob.covers(&whole))
    };
    let loose = loose::list(path, ours, &is_left_out)?;
    if loose.files.is_empty() {
        return Err(Error::input(message!(
            "nothing-in-folder",
            path = path.display()
        )));
    }
    for (inside, real) in &loose.files {
        let own = place
            .join(inside)
            .map_err(|error| error.hint(message!("hint-leave-path-out")))?;
        taken
            .files
            .push(stored(Placed::at(own, place), real, store)?);
    }
    if !loose.withheld.is_empty() {
        let note = message!(
            "secret-left-behind",
            paths = some_of(5, loose.withheld.iter().map(Message::text))
        );
        taken.notes.push(note.info().within(Message::text(place)));
    }
    Ok(taken)
}

fn stored(placed: Placed, path: &Path, store: &Store) -> Result<Artifact> {
    // A pipe or a device would never end.
    if !path.is_file() {
        return Err(Error::input(message!(
            "no-file-to-carry",
            path = path.display()
        )));
    }
    let digest = store.add_file(path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let size = store.size(digest).unwrap_or_default();
    Ok(known(placed.into_file(&name, Source::Local), digest, size))
}

fn known(mut file: Artifact, sha256: Sha256, size: u64) -> Artifact {
    (file.sha256, file.size) = (Some(sha256), Some(size));
    file.found.digest_source = Some(message!("digest-from-local-file"));
    file
}
