//! torch's releases: their companions, Pythons and variants.

use std::sync::LazyLock;

use pubgrub::Ranges;
use serde::Deserialize;
use uv_pep440::{Version, VersionSpecifier};

use super::table;
use super::table::{Confidence, words};
use crate::target::{MajorMinor, Platform, Python, Target, Variant};

#[derive(Debug, Deserialize)]
pub struct Release {
    pub torch: Version,
    pub torchvision: Version,
    pub torchaudio: Option<Version>,
    pub python_min: MajorMinor,
    pub python_max: MajorMinor,
    glibc_min: Option<MajorMinor>,
    /// The variants that moved to glibc 2.28 a release before the others.
    #[serde(deserialize_with = "words")]
    glibc_2_28: Vec<Variant>,
    intel_mac: bool,
    #[serde(deserialize_with = "words")]
    linux: Vec<Variant>,
    #[serde(deserialize_with = "words")]
    windows: Vec<Variant>,
    #[serde(deserialize_with = "words")]
    linux_inferred: Vec<Variant>,
    #[serde(deserialize_with = "words")]
    windows_inferred: Vec<Variant>,
    /// A later Python for which Linux has torch, and no torchvision.
    linux_python_torch_only: Option<MajorMinor>,
    /// A variant for which Windows has torch, and no torchvision.
    pub windows_torch_only: Option<Variant>,
    /// The variant of the wheel that PyPI has for Linux x86-64.
    pypi_linux: Option<Variant>,
    /// The CUDA versions that the pytorch conda channel was built for.
    #[serde(deserialize_with = "words")]
    pub conda_cuda: Vec<MajorMinor>,
    /// Where the variants' folders are, if not at the top of the index.
    pub folder: Option<String>,
    pub confidence: Confidence,
}

/// Oldest first.
pub static RELEASES: LazyLock<Vec<Release>> =
    LazyLock::new(|| table::load(include_str!("data/releases.csv")));

pub const COMPANIONS: [&str; 2] = ["torchvision", "torchaudio"];

/// The row of a torch version, ignoring local and post-release parts.
pub fn find(torch: &Version) -> Option<&'static Release> {
    RELEASES
        .iter()
        .find(|release| release.torch == torch.only_release())
}

impl Release {
    /// This release's version of torch or of a companion.
    pub fn version_of(&self, project: &str) -> Option<&Version> {
        match project {
            "torch" => Some(&self.torch),
            "torchvision" => Some(&self.torchvision),
            "torchaudio" => self.torchaudio.as_ref(),
            _ => None,
        }
    }

    /// The wheel variants on a platform, each with how well its existence is established.
    pub fn variants(&self, platform: Platform) -> Vec<(Variant, Confidence)> {
        let (seen, planned): (&[Variant], &[Variant]) = match platform {
            Platform::Windows => (&self.windows, &self.windows_inferred),
            Platform::Linux | Platform::LinuxAarch64 => (&self.linux, &self.linux_inferred),
            Platform::Macos | Platform::MacosX86_64 => (&[Variant::Cpu], &[]),
        };
        let seen = seen.iter().map(|variant| (*variant, self.confidence));
        seen.chain(
            planned
                .iter()
                .map(|variant| (*variant, Confidence::Inferred)),
        )
        .collect()
    }

    pub fn supports(&self, python: Python) -> bool {
        (self.python_min..=self.python_max).contains(&MajorMinor(3, python.minor))
    }

    pub fn installs_on(&self, target: &Target, with_torchvision: bool) -> bool {
        let has_python = |python: Python| {
            let has_torch_only = target.platform == Platform::Linux
                && self.linux_python_torch_only == Some(MajorMinor(3, python.minor));
            self.supports(python) || (has_torch_only && !with_torchvision)
        };
        let has_system = match target.platform {
            Platform::Linux | Platform::LinuxAarch64 => self.glibc_min <= Some(target.glibc()),
            Platform::MacosX86_64 => self.intel_mac,
            Platform::Windows | Platform::Macos => true,
        };
        has_system && target.python.is_none_or(has_python)
    }

    /// Whether a variant's wheel needs a later glibc than the release as a whole, and than the target's.
    pub fn is_too_new(&self, variant: Variant, target: &Target) -> bool {
        target.platform.is_linux()
            && target.glibc() < MajorMinor(2, 28)
            && self.glibc_2_28.contains(&variant)
    }

    pub fn has(&self, platform: Platform, variant: Variant) -> bool {
        self.variants(platform)
            .iter()
            .any(|(built, _)| *built == variant)
    }
}

/// Whether PyPI's wheel of a core project is known to be this very variant.
pub fn pypi_has(project: &str, version: &Version, platform: Platform, variant: Variant) -> bool {
    // A companion that serves several releases was built with the newest of them.
    let row = RELEASES
        .iter()
        .rfind(|row| row.version_of(project) == Some(&version.only_release()));
    match platform {
        Platform::Linux => row.is_some_and(|row| row.pypi_linux == Some(variant)),
        Platform::LinuxAarch64 => false,
        Platform::Macos | Platform::MacosX86_64 => variant == Variant::Cpu,
        Platform::Windows => {
            let first = find(&Version::new([1, 9, 0])).and_then(|row| row.version_of(project));
            variant == Variant::Cpu && first.is_some_and(|first| version >= first)
        }
    }
}

/// The torch versions that suit a companion whose metadata leaves the question open.
pub fn torch_for(companion: &str, version: &Version) -> Ranges<Version> {
    let version = version.only_release();
    let mut paired = Ranges::empty();
    for release in RELEASES
        .iter()
        .filter(|release| release.version_of(companion) == Some(&version))
    {
        if is_current(companion, &version) {
            return Ranges::higher_than(release.torch.clone());
        }
        paired = paired.union(&starting_with(&release.torch));
    }
    if !paired.is_empty() {
        return paired;
    }
    // A version that the table lacks is no later than the torch of the next one that it has.
    match RELEASES
        .iter()
        .find(|release| release.version_of(companion) > Some(&version))
    {
        Some(next) => VersionSpecifier::less_than_equal_version(next.torch.clone()).into(),
        None => Ranges::full(),
    }
}

/// The series of a companion that goes with a torch version. Knowing it saves reading the
/// metadata of every other series.
pub fn companion_series(companion: &str, torch: &Version) -> Option<Ranges<Version>> {
    let partner = find(torch)?.version_of(companion)?;
    let series = partner.only_release_at_precision(2)?;
    Some(if is_current(companion, partner) {
        Ranges::higher_than(series)
    } else {
        starting_with(&series)
    })
}

/// The companions' newest series no longer follow torch, and work with later releases too.
fn is_current(companion: &str, version: &Version) -> bool {
    let newest = RELEASES.last().and_then(|row| row.version_of(companion));
    newest.is_some_and(|newest| {
        newest.only_release_at_precision(2) == version.only_release_at_precision(2)
    })
}

fn starting_with(prefix: &Version) -> Ranges<Version> {
    VersionSpecifier::equals_star_version(prefix.clone()).into()
}
