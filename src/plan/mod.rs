//! The files that meet a request: the one currency between resolving, downloading and bundling.

mod artifact;
mod job;
mod lock;
mod source;
mod wire;

use uv_pep440::{Version, VersionSpecifiers};

pub use self::artifact::{Artifact, CondaDetail, Detail, Kind, Role};
pub use self::job::job;
pub use self::lock::LOCK_NAME;
pub use self::source::Source;
use crate::request::{Request, Spec};
use crate::target::{Target, Variant};

/// A server that states any other size is mistaken.
pub const PLAUSIBLE_SIZES: std::ops::Range<u64> = 1..1 << 50;

/// Every file that a request needs.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) spec: Spec,
    pub(crate) target: Target,
    pub(crate) variant: Option<Variant>,
    /// The Python patches that the set allows.
    pub(crate) requires_python: Option<VersionSpecifiers>,
    pub(crate) files: Vec<Artifact>,
    pub(crate) notes: Vec<String>,
    /// It was read from a lock, so nothing in it may change.
    pub(crate) is_locked: bool,
}

impl Plan {
    pub(crate) fn empty(request: &Request) -> Self {
        let (spec, target) = (request.spec.clone(), request.target.clone());
        Self {
            variant: spec.variant,
            spec,
            target,
            requires_python: None,
            files: Vec::new(),
            notes: Vec::new(),
            is_locked: false,
        }
    }

    /// The files, sorted by role and name.
    pub fn files(&self) -> &[Artifact] {
        &self.files
    }

    /// What the user should know about the choices made.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The torch variant, such as `cu121`, if there is one.
    pub fn variant(&self) -> Option<String> {
        self.variant.map(|variant| variant.to_string())
    }

    /// The size of all files, as far as it is known.
    pub fn size(&self) -> u64 {
        self.files.iter().filter_map(Artifact::size).fold(0, u64::saturating_add)
    }

    pub(crate) fn runtime(&self) -> impl Iterator<Item = &Artifact> + Clone {
        self.files.iter().filter(|file| file.role == Role::Runtime)
    }

    /// The version of torch, if the plan has it.
    pub(crate) fn torch(&self) -> Option<Version> {
        self.runtime()
            .find(|file| ["torch", "pytorch", "pytorch-cpu"].contains(&file.name()))?
            .version()
            .parse()
            .ok()
    }

    pub(crate) fn sort(&mut self) {
        self.files
            .sort_by(|a, b| (a.role, &a.name, &a.filename).cmp(&(b.role, &b.name, &b.filename)));
    }
}
