//! What an attempt asks of the publishers of extensions.

use std::collections::BTreeMap;

use pubgrub::Ranges;
use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::compat::publishers::TorchBuild;

/// What one attempt at solving does about the projects that have a publisher.
#[derive(Clone)]
pub enum Publishing {
    /// They are like any other.
    Ignored,
    /// They are left out, as it is not yet known which torch they must fit.
    Postponed,
    For(TorchBuild, ExtensionRequirements),
}

pub type ExtensionRequirements = BTreeMap<PackageName, ExtensionRequirement>;

/// Which releases of a project are worth asking for.
#[derive(Debug, Clone)]
pub struct ExtensionRequirement {
    pub range: Ranges<Version>,
    /// Locked or pinned, and so asked for first, whatever the table expects.
    pub named: Vec<Version>,
}
