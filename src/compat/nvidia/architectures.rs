//! The GPUs that each build has machine code for.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use uv_pep440::Version;

use crate::compat::table;
use crate::compat::table::{Confidence, words};
use crate::target::{MajorMinor, Platform, Variant};

/// Jetson modules, on which torch accepts only code for that very capability.
const JETSON: [MajorMinor; 5] = [
    MajorMinor(3, 2),
    MajorMinor(5, 3),
    MajorMinor(6, 2),
    MajorMinor(7, 2),
    MajorMinor(8, 7),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Architectures {
    pub torch_min: Version,
    pub torch_max: Version,
    pub variant: Variant,
    pub platform: Platform,
    /// `pip`, `conda` for the pytorch channel, or `conda-forge`.
    pub package: String,
    /// Capabilities, some followed by `+PTX`.
    #[serde(deserialize_with = "words", serialize_with = "table::as_words")]
    code: Vec<String>,
    pub confidence: Confidence,
}

pub static ARCHITECTURES: LazyLock<Vec<Architectures>> =
    LazyLock::new(|| table::load(include_str!("../data/architectures.csv")));

impl Architectures {
    /// The row for a wheel that has told its own list.
    pub fn stated_by(
        torch: Version,
        variant: Variant,
        platform: Platform,
        list: &[MajorMinor],
    ) -> Self {
        Self {
            torch_min: torch.clone(),
            torch_max: torch,
            variant,
            platform,
            package: "pip".to_owned(),
            code: list.iter().map(ToString::to_string).collect(),
            confidence: Confidence::Confirmed,
        }
    }

    pub fn covers(
        &self,
        torch: &Version,
        variant: Variant,
        platform: Platform,
        package: &str,
    ) -> bool {
        (self.variant, self.platform, self.package.as_str()) == (variant, platform, package)
            && (&self.torch_min..=&self.torch_max).contains(&torch)
    }

    pub fn find(
        torch: &Version,
        variant: Variant,
        platform: Platform,
        package: &str,
    ) -> Option<&'static Self> {
        ARCHITECTURES
            .iter()
            .find(|row| row.covers(torch, variant, platform, package))
    }

    pub fn capabilities(&self) -> impl Iterator<Item = MajorMinor> {
        self.code
            .iter()
            .filter_map(|entry| entry.trim_end_matches("+PTX").parse().ok())
    }

    pub fn runs_on(&self, gpu: MajorMinor) -> bool {
        let code: Vec<_> = self.capabilities().collect();
        runs_on(&code, gpu, self.platform, self.variant)
    }
}

/// Machine code runs on later minors of its major. PTX does not count: it starts slowly, and the
/// bundled cuDNN and cuBLAS still lack the card.
pub fn runs_on(code: &[MajorMinor], gpu: MajorMinor, platform: Platform, variant: Variant) -> bool {
    let orin_takes_server_code = gpu == MajorMinor(8, 7)
        && platform == Platform::LinuxAarch64
        && variant.cuda() >= Some(MajorMinor(13, 2));
    let needs_exact = JETSON.contains(&gpu) && !orin_takes_server_code;
    code.iter()
        .any(|version| *version == gpu || (!needs_exact && version.0 == gpu.0 && version.1 < gpu.1))
}
