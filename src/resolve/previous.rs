//! What came before a request: the lock that it is resolved over, and the files found wanting.

use crate::package::proof::IncompatibleFile;
use crate::plan::{Artifact, Plan};

#[derive(Clone, Copy, Default)]
pub struct Previous<'a> {
    pub lock: Option<&'a Plan>,
    /// Look for newer versions instead of keeping the lock's.
    pub upgrade: bool,
    /// Files whose libraries have proved not to fit.
    pub rejected: &'a [IncompatibleFile],
}

impl<'a> Previous<'a> {
    /// The lock, if its versions are to be kept where they still fit.
    pub fn kept(self) -> Option<&'a Plan> {
        if self.upgrade { None } else { self.lock }
    }

    pub fn kept_files(self) -> &'a [Artifact] {
        self.kept().map_or(&[], |lock| &lock.files)
    }

    pub fn rejects(self, file: &Artifact) -> bool {
        self.rejected
            .iter()
            .any(|fault| fault.file.is_same_file(file))
    }

    /// The entry to keep for a file. It binds, even if the source now lists other bytes by that
    /// name.
    pub fn kept_entry(self, file: &Artifact) -> Option<&'a Artifact> {
        self.kept_files()
            .iter()
            .find(|locked| locked.is_same_file(file))
    }
}
