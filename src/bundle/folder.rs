//! The output folder: what in it is ours, and changing it so that any run can be killed.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;

use super::generated::{self, Generated, INSTALL_DATA, SUMS};
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::lockfile::Guard;
use crate::name::RelativePath;
use crate::plan::{Artifact, LOCK_NAME, Plan};
use crate::request::Spec;
use crate::store;
use crate::target::Target;

/// Marks a folder that is being written, and holds the files until they are all there.
const WORK: &str = ".torchferry";
/// Lists the paths that are ours while old and new files are mixed.
const JOURNAL: &str = "journal";

/// Where a bundle goes, and what may happen to one that is already there.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Destination {
    /// The bundle's folder. It is created if need be.
    pub folder: PathBuf,
    /// Move to newer versions instead of keeping the locked ones.
    pub upgrade: bool,
    /// Replace a bundle that is for another target.
    pub replace: bool,
    /// Fail unless the lock that is there matches the request.
    pub locked: bool,
}

impl Destination {
    /// A folder whose locked versions are kept.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), upgrade: false, replace: false, locked: false }
    }

    pub(crate) fn work_folder(&self) -> PathBuf {
        self.folder.join(WORK)
    }
}

pub struct Folder {
    destination: Destination,
    /// The lock that is there now.
    pub previous: Option<Plan>,
    ours: BTreeSet<RelativePath>,
    guard: Option<Guard>,
}

impl Folder {
    /// Looks at the folder without changing it.
    pub fn inspect(destination: &Destination) -> Result<Self> {
        let root = &destination.folder;
        if root.exists() && !root.is_dir() {
            return Err(Error::input(format!("`{}` is a file, not a folder", root.display()))
                .hint("Name a folder with `-o`"));
        }
        let lock = root.join(LOCK_NAME);
        let previous = lock.exists().then(|| Plan::from_lock(&lock)).transpose()?;
        let lines = |path: PathBuf| fs::read_to_string(path).unwrap_or_default();
        let mut ours: BTreeSet<RelativePath> = lines(destination.work_folder().join(JOURNAL))
            .lines()
            .filter_map(|line| line.parse().ok())
            .collect();
        let summed: Vec<_> = generated::parse_sums(&lines(root.join(SUMS)))
            .into_iter()
            .map(|(path, _)| path)
            .collect();
        // A lock alone may have been saved among the user's own files.
        let is_bundle = summed.iter().any(|path| path.as_str() == LOCK_NAME)
            || (previous.is_some() && root.join(INSTALL_DATA).exists());
        if let Some(plan) = &previous {
            ours.extend(plan.files.iter().map(Artifact::path).filter(|_| is_bundle));
            ours.extend(
                generated::paths(plan)
                    .into_iter()
                    .filter(|path| is_bundle || path.as_str() == LOCK_NAME),
            );
        } else if is_bundle {
            ours.extend(summed.into_iter().chain(SUMS.parse()));
        }
        Ok(Self { destination: destination.clone(), previous, ours, guard: None })
    }

    /// Marks the folder, waiting for any other run that is writing it.
    pub async fn claim(destination: &Destination, reporter: &Reporter) -> Result<Self> {
        let work = destination.work_folder();
        let mut announced = false;
        loop {
            fs::create_dir_all(&work)?;
            match Guard::try_take(work.join("lock")) {
                Ok(Some(guard)) => {
                    let mut folder = Self::inspect(destination)?;
                    folder.guard = Some(guard);
                    return Ok(folder);
                }
                // The other run may have just finished and removed the folder.
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(error.into());
                }
                _ if std::mem::replace(&mut announced, true) => {}
                _ => reporter.note(format!(
                    "Waiting for another torchferry that is writing `{}`",
                    destination.folder.display()
                )),
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn root(&self) -> &Path {
        &self.destination.folder
    }

    pub fn staged(&self, path: &RelativePath) -> PathBuf {
        path.under(&self.destination.work_folder().join("staged"))
    }

    /// Refuses a request that would displace another target's bundle or a stranger's file.
    pub fn admit_request(&self, spec: &Spec, target: &Target) -> Result<()> {
        if let Some(previous) = self.previous.as_ref().filter(|_| !self.destination.replace) {
            let changes_variant =
                previous.variant.zip(spec.variant).is_some_and(|(old, new)| old != new);
            if changes_variant
                || previous.spec.format != spec.format
                || !previous.target.is_same_machine(target)
            {
                let variant =
                    previous.variant.map(|variant| format!(", {variant}")).unwrap_or_default();
                return Err(Error::input(format!(
                    "`{}` holds a bundle for another target: {}{variant}",
                    self.root().display(),
                    previous.target
                ))
                .hint("Choose another folder, or add `--replace`"));
            }
        }
        self.refuse_strangers(generated::fixed_paths(spec, target))
    }

    pub fn admit(&self, plan: &Plan) -> Result<()> {
        self.admit_request(&Spec { variant: plan.variant, ..plan.spec.clone() }, &plan.target)?;
        self.refuse_strangers(
            generated::paths(plan).into_iter().chain(plan.files.iter().map(Artifact::path)),
        )
    }

    fn refuse_strangers(&self, paths: impl IntoIterator<Item = RelativePath>) -> Result<()> {
        for path in paths {
            let full = path.under(self.root());
            // A link among its folders would lead out of the bundle.
            let mut folders = folders_of(&full, &path);
            let blocker =
                folders.find(|folder| folder.symlink_metadata().is_ok_and(|found| !found.is_dir()));
            if let Some(stranger) = blocker.or(Some(full.as_path())
                .filter(|full| full.symlink_metadata().is_ok() && !self.ours.contains(&path)))
            {
                return Err(Error::input(format!(
                    "`{}` exists and was not written by torchferry",
                    stranger.display()
                ))
                .hint("Choose an empty folder with `-o`, or move that file away"));
            }
        }
        Ok(())
    }

    /// Moves the staged files in, writes the generated ones with the lock last, and removes what is no longer needed.
    pub fn commit(
        self,
        plan: &Plan,
        fresh: &BTreeSet<RelativePath>,
        generated: &[Generated],
    ) -> Result<()> {
        let (root, work) = (&self.root().to_owned(), self.destination.work_folder());
        let changed: Vec<_> = generated
            .iter()
            .filter(|(path, content)| fs::read(path.under(root)).ok().as_ref() != Some(content))
            .collect();
        for (path, content) in &changed {
            let mut file = store::create(&self.staged(path))?;
            file.write_all(content)?;
            file.sync_data()?;
        }
        let kept: BTreeSet<_> = plan
            .files
            .iter()
            .map(Artifact::path)
            .chain(generated.iter().map(|(path, _)| path.clone()))
            .collect();
        store::replace(
            &work.join(JOURNAL),
            &[crate::text::join(self.ours.union(&kept), "\n").as_bytes()],
        )?;
        let mut folders = BTreeSet::from([root.to_owned()]);
        // Removal comes first, since an old name may differ from a new one only in case.
        for path in self.ours.difference(&kept) {
            let full = path.under(root);
            if folders_of(&full, path).all(|folder| !folder.is_symlink()) {
                store::remove(&full)?;
                folders_of(&full, path).for_each(|folder| drop(fs::remove_dir(folder)));
            }
        }
        for path in fresh.iter().chain(changed.iter().map(|(path, _)| path)) {
            let full = path.under(root);
            store::create_parent(&full)?;
            fs::rename(self.staged(path), &full)?;
            folders.extend(full.parent().map(Path::to_owned));
        }
        store::remove(&work.join(JOURNAL))?;
        for leftover in
            ["staged", "cache"].map(|name| work.join(name)).iter().filter(|path| path.exists())
        {
            fs::remove_dir_all(leftover)?;
        }
        drop(self);
        // Windows cannot open a folder, and writes names through by itself.
        folders
            .iter()
            .filter_map(|folder| std::fs::File::open(folder).ok())
            .for_each(|folder| drop(folder.sync_all()));
        Ok(())
    }
}

/// The folders between the bundle's root and one of its files, innermost first.
fn folders_of<'a>(full: &'a Path, path: &RelativePath) -> impl Iterator<Item = &'a Path> + use<'a> {
    full.ancestors().skip(1).take(path.as_str().matches('/').count())
}

impl Drop for Folder {
    /// The mark goes unless it holds staged files, or a waiting run has claimed it.
    fn drop(&mut self) {
        if self.guard.take().is_some() {
            let _ = fs::remove_dir(self.destination.work_folder());
        }
    }
}
