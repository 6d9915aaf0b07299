//! `.torchferry`, the hidden folder in which a bundle's files gather. Several runs may be using it.

use std::io;
use std::path::{Path, PathBuf};

use crate::base::files;
use crate::base::flock::{Guard, SharedGuard};
use crate::base::name::RelativePath;

#[derive(Clone)]
pub struct WorkFolder {
    bundle: PathBuf,
    path: PathBuf,
}

impl WorkFolder {
    pub fn of(bundle: &Path) -> Self {
        Self {
            bundle: bundle.to_owned(),
            path: bundle.join(".torchferry"),
        }
    }

    pub fn bundle(&self) -> &Path {
        &self.bundle
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Held by the one run that may change the bundle.
    pub fn lock(&self) -> PathBuf {
        self.path.join("lock")
    }

    /// Exists while old and new files are mixed. The install scripts look for it by this name.
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    pub fn staging(&self) -> PathBuf {
        self.path.join("staged")
    }

    pub fn staged(&self, path: &RelativePath) -> PathBuf {
        path.under(&self.staging())
    }

    pub fn removed(&self) -> PathBuf {
        self.path.join("removed")
    }

    fn cache(&self) -> PathBuf {
        self.path.join("cache")
    }

    /// Held, shared, by every run that is using the scratch cache.
    fn users(&self) -> PathBuf {
        self.path.join("users")
    }

    /// Removes the scratch cache and the folder, unless some other run still needs them.
    pub fn tidy(&self) -> io::Result<()> {
        match Guard::try_take(self.users()) {
            Ok(Some(_alone)) if !self.journal().exists() => files::remove_folder(&self.cache())?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        // This fails while anything is left in it.
        let _ = std::fs::remove_dir(&self.path);
        Ok(())
    }
}

/// One run's use of the work folder in place of a cache.
pub struct Scratch {
    work: WorkFolder,
    guard: SharedGuard,
    made_work_folder: bool,
    made_bundle_folder: bool,
}

impl Scratch {
    pub fn join(work: WorkFolder) -> io::Result<Self> {
        let made_work_folder = !work.path.exists();
        let made_bundle_folder = !work.bundle.exists();
        let guard = SharedGuard::take(&work.users())?;
        Ok(Self {
            work,
            guard,
            made_work_folder,
            made_bundle_folder,
        })
    }

    pub fn cache(&self) -> PathBuf {
        self.work.cache()
    }

    /// Leaves no trace of a run that failed before downloading, unless another has downloaded
    /// since.
    pub fn abandon(self) {
        drop(self.guard);
        if self.made_work_folder && !self.work.staging().exists() {
            // The run's own error is the one to report.
            let _ = self.work.tidy();
            if self.made_bundle_folder {
                let _ = std::fs::remove_dir(&self.work.bundle);
            }
        }
    }
}
