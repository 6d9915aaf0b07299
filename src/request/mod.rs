//! What was asked for, validated and in one normal form.

mod addition;
mod build;
mod conda;
mod options;
mod parse;
mod place;
mod requirement;
mod sources;
mod target;
mod torch;
mod wants;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use url::Url;
use uv_normalize::PackageName;

pub use self::addition::{Addition, Thing};
pub use self::conda::{Channel, CondaSpec, Format, is_free_threaded_build, variant_in_build};
pub use self::options::Options;
pub use self::parse::manifest;
pub use self::place::Place;
pub use self::requirement::{
    Requirement, allows, names_url, parse_leniently, range_of, specifiers,
};
pub use self::sources::Likeness;
pub use self::torch::{Pin, Shelf};
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::compat::advice::Question;
use crate::compat::nvidia::downloads::Download;
use crate::mirror::Tree;
use crate::target::{Hardware, Target, Variant};

/// A validated request, made by [`Request::new`].
#[derive(Clone)]
pub struct Request {
    pub(crate) spec: Spec,
    pub(crate) target: Target,
    /// The GPUs of this machine when the variant is pinned. They can only cause a warning.
    pub(crate) detected: Hardware,
    pub(crate) access: Access,
    pub(crate) notes: Vec<String>,
}

/// The part of a request that decides the result. The lock stores it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Spec {
    pub format: Format,
    pub torch: Option<Pin>,
    pub torchvision: Option<Pin>,
    pub torchaudio: Option<Pin>,
    pub variant: Option<Variant>,
    pub shelf: Option<Shelf>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub specs: Vec<CondaSpec>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<Channel>,
    /// In a conda bundle, the wheels on top.
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        deserialize_with = "requirement::deserialize_all"
    )]
    pub requirements: Vec<Requirement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Requirement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub build_requirements: Vec<Requirement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Url>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub find_links: Vec<Url>,
    pub exclude_newer: Option<Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pre: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_fixes: bool,
    /// Only `--find-links` and local files may supply ordinary packages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_index: bool,
    /// An older wheel beats a newer sdist.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub prefer_binary: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_incompatible: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub with: BTreeSet<Addition>,
    /// Project names, or `:all:`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub only_binary: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub no_binary: BTreeSet<String>,
    /// The only files that a project may be, from `--hash` or from a local file.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hashes: BTreeMap<PackageName, BTreeSet<Sha256>>,
}

/// The part of a request that belongs to this machine, and so stays out of the lock.
#[derive(Clone, Default)]
pub struct Access {
    pub first_choices: Vec<(Tree, Address)>,
    /// Every address as it was typed, for its credentials.
    pub typed: Vec<Address>,
    pub local_files: Vec<PathBuf>,
    pub nvidia_rows: Vec<Download>,
    /// Channels that were named, which the mirrors file may not list.
    pub channels: Vec<String>,
    /// Projects that one of the private indexes alone may supply.
    pub assigned_indexes: BTreeMap<PackageName, Url>,
    /// The line that asks for each project, where that is in a file.
    pub places: BTreeMap<PackageName, Place>,
    /// The hashes of lines for other machines, which the first release put into its locks.
    pub unused_hashes: BTreeMap<PackageName, BTreeSet<Sha256>>,
}

impl Request {
    pub(crate) fn question(&self) -> Question<'_> {
        let Self { spec, target, .. } = self;
        let is_unofficial = spec.channels.iter().any(|channel| channel.is("conda-forge"))
            && !spec.channels.iter().any(|channel| channel.is("pytorch"));
        Question {
            target,
            format: spec.format.name(),
            torch: spec.torch_range(),
            variant: spec.variant,
            is_unofficial,
            needs_torchvision: spec.torchvision.is_some()
                || spec.requirements.iter().any(|line| line.name.as_str() == "torchvision"),
        }
    }
}

/// Leaves out `access`, which holds the text of the user's files.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("spec", &self.spec)
            .field("target", &self.target)
            .field("notes", &self.notes)
            .finish_non_exhaustive()
    }
}

impl Access {
    pub fn with_channels_of(mut self, spec: &Spec) -> Self {
        let named =
            spec.channels.iter().chain(spec.specs.iter().filter_map(|spec| spec.channel.as_ref()));
        let unlisted = named.filter(|channel| {
            matches!(channel, Channel::Named(_))
                && !channel.is_anacondas()
                && !channel.is("defaults")
        });
        self.channels = unlisted
            .map(Channel::to_string)
            .chain((spec.shelf == Some(Shelf::Lts)).then(|| "pytorch-lts".to_owned()))
            .collect();
        self
    }
}

impl Spec {
    /// torch and its companions, as far as they are asked for.
    pub fn core(&self) -> impl Iterator<Item = (&'static str, &Pin)> {
        let all = [
            ("torch", &self.torch),
            ("torchvision", &self.torchvision),
            ("torchaudio", &self.torchaudio),
        ];
        all.into_iter().filter_map(|(name, pin)| Some((name, pin.as_ref()?)))
    }

    /// Whether a project may be the file with this digest. Without `--hash` lines it may be any.
    pub fn allows_digest(&self, project: &str, digest: Sha256) -> bool {
        let listed = self.hashes.iter().find(|(name, _)| name.as_str() == project);
        listed.is_none_or(|(_, allowed)| allowed.contains(&digest))
    }

    /// Whether torch is asked for by a flag or a conda spec.
    pub fn names_torch(&self) -> bool {
        self.core().next().is_some() || self.specs.iter().any(CondaSpec::is_torch)
    }

    /// Whether torch is to be a nightly build or a release candidate.
    pub fn wants_unreleased(&self) -> bool {
        matches!(self.shelf, Some(Shelf::Nightly | Shelf::Test))
    }

    /// Whether conda packages make the environment.
    pub fn uses_conda(&self) -> bool {
        let names_packages =
            self.core().next().is_some() || !self.specs.is_empty() || !self.requirements.is_empty();
        (self.format == Format::Conda && names_packages) || self.python_addition().is_some()
    }

    /// Whether torch is a wheel on top of conda packages.
    pub fn takes_torch_as_wheel(&self) -> bool {
        let brings_torch = |spec: &CondaSpec| {
            spec.is_torch() || ["torchvision", "torchaudio"].contains(&spec.name.as_str())
        };
        self.format == Format::Conda
            && self.core().next().is_none()
            && !self.specs.iter().any(brings_torch)
            && self.requirements.iter().any(|line| line.name.as_str() == "torch")
    }

    pub fn takes_python_from_conda(&self) -> bool {
        self.format == Format::Conda || self.python_addition().is_some()
    }

    pub fn python_addition(&self) -> Option<&Addition> {
        self.with.iter().find(|addition| addition.thing == Thing::Python)
    }

    /// Whether there is anything for an install script to do.
    pub fn has_packages(&self) -> bool {
        self.uses_conda() || !self.python_requirements().is_empty()
    }

    /// Everything that must be installed from wheels or sdists.
    pub fn python_requirements(&self) -> Vec<Requirement> {
        let core = self
            .core()
            .filter(|_| self.format == Format::Pip)
            .filter_map(|(name, pin)| pin.requirement(name));
        core.chain(self.requirements.iter().cloned()).collect()
    }
}
