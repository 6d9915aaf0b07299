//! Which torch a compiled package was built against, where its metadata does not say: from a table,
//! or from the label after the `+` in its version.

use std::sync::LazyLock;

use pubgrub::Ranges;
use regex::Regex;
use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifier, VersionSpecifiers};

use super::publishers::TorchBuild;
use super::releases::RELEASES;
use super::table;
use crate::base::text::pattern;
use crate::target::{MajorMinor, Platform, Variant};

#[derive(Deserialize)]
struct Pair {
    package: PackageName,
    versions: VersionSpecifiers,
    torch: VersionSpecifiers,
}

static PAIRS: LazyLock<Vec<Pair>> = LazyLock::new(|| table::load(include_str!("data/pairs.csv")));

pub fn is_listed(package: &PackageName) -> bool {
    PAIRS.iter().any(|pair| pair.package == *package)
}

pub fn torch_by_table(package: &PackageName, version: &Version) -> Option<Ranges<Version>> {
    if !version.is_stable() {
        return None;
    }
    let pair = PAIRS
        .iter()
        .find(|pair| pair.package == *package && pair.versions.contains(version))?;
    Some(pair.torch.clone().into())
}

/// Reads labels such as `pt25cu124`, `cu12torch2.5cxx11abifalse` and `torch240cu121`.
pub fn torch_by_label(version: &Version) -> Option<Ranges<Version>> {
    static TORCH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?-u)(?:^|[\d.]|cpu)(pt|pyt|torch)\.?(\d)(?:\.(\d{1,2})|(\d{1,3}))")
    });
    let label = version.local().to_string();
    let found = TORCH.captures(&label)?;
    let series = |minor: &str| {
        Some(Version::new([
            found[2].parse::<u64>().ok()?,
            minor.parse().ok()?,
        ]))
    };
    let as_written = series(found.get(3).or(found.get(4))?.as_str())?;
    // A series includes its pre-releases and nightly builds.
    let range_of = |series: Version| Ranges::from(VersionSpecifier::equals_star_version(series));
    let mut range = range_of(as_written.clone());

    // With no dots, `210` is 2.10 after `pt`, and may be that or 2.1.0 after `torch`.
    let is_certain = &found[1] == "pt" && was_released(&as_written);
    if !is_certain
        && let Some(digits) = found.get(4)
        && let Some(less_patch) = series(&digits.as_str()[..digits.len() - 1])
        && was_released(&less_patch)
    {
        range = range.union(&range_of(less_patch));
    }
    Some(range)
}

/// The torch releases that have the C++ ABI which a label names. It holds for PyTorch's own wheels.
pub fn torch_by_abi(
    version: &Version,
    variant: Variant,
    platform: Platform,
) -> Option<Ranges<Version>> {
    let label = version.local().to_string();
    let (_, abi) = label.split_once("cxx11abi")?;
    // With 2.6, only the builds that were new in it changed over.
    let is_late = platform == Platform::Linux
        && (variant == Variant::Cpu
            || variant
                .cuda()
                .is_some_and(|version| version < MajorMinor(12, 6)));
    let first = Version::new([2, if is_late { 7 } else { 6 }]);
    let old = Ranges::from(VersionSpecifier::less_than_version(first));
    Some(if abi.starts_with("true") {
        old.complement()
    } else {
        old
    })
}

/// Whether nothing in a version's label speaks against one build of torch.
pub fn label_fits(version: &Version, build: &TorchBuild, platform: Platform) -> bool {
    let ranges = [
        torch_by_label(version),
        torch_by_abi(version, build.variant, platform),
    ];
    ranges
        .iter()
        .flatten()
        .all(|range| range.contains(&build.torch))
        && other_variant(version, build.variant).is_none()
}

fn was_released(series: &Version) -> bool {
    RELEASES
        .iter()
        .any(|release| release.torch.release().starts_with(&series.release()))
}

/// The part of a label that names another variant than `variant`, if it has one.
pub fn other_variant(version: &Version, variant: Variant) -> Option<String> {
    static VARIANT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?-u)(?:^|[\d.])(cpu|xpu|rocm\d+(?:\.\d+)?|cu(?:da)?\.?(\d{2}\.\d\b|\d{2,3}))")
    });
    let label = version.local().to_string();
    let found = VARIANT.captures(&label)?;
    let fits = match found.get(2) {
        Some(digits) => variant
            .cuda()
            .is_some_and(|cuda| stands_for(digits.as_str(), cuda)),
        None => variant
            .to_string()
            .replace('.', "")
            .starts_with(&found[1].replace('.', "")),
    };
    (!fits).then(|| found[1].to_owned())
}

/// Whether the digits after `cu` in a label cover a CUDA version.
fn stands_for(digits: &str, cuda: MajorMinor) -> bool {
    if ["11", "12", "13"].contains(&digits) {
        return digits == cuda.0.to_string();
    }
    let Ok(built @ Variant::Cuda(built_cuda)) = digits.parse() else {
        return false;
    };
    // A CUDA that torch never had, such as flash-attn's 12.2, stands for its whole series.
    let torch_has_it = RELEASES
        .iter()
        .any(|release| release.has(Platform::Linux, built));
    built_cuda == cuda || (!torch_has_it && built_cuda.0 == cuda.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_name_a_torch_and_a_variant() {
        for (label, torch, variant, fits) in [
            ("pt25cu124", "2.5.1", "cu124", true),
            ("pt25cu121", "2.5.1", "cu124", false),
            ("pt25cpu", "2.5.1", "cu124", false),
            ("pt26cpu", "2.5.1", "cpu", false),
            ("pt113cu117", "1.13.1", "cu117", true),
            ("pt210cu128", "2.10.0", "cu128", true),
            ("pt210cu128", "2.1.0", "cu128", false),
            ("torch210cu121", "2.1.0", "cu121", true),
            ("torch2100cu128", "2.10.0", "cu128", true),
            ("cu12torch2.5cxx11abifalse", "2.5.1", "cu121", true),
            ("cu11torch2.5cxx11abifalse", "2.5.1", "cu121", false),
            ("cu122torch2.3cxx11abifalse", "2.3.0", "cu121", true),
            ("cu121.torch2.1.2", "2.2.0", "cu121", false),
            ("cu.12.8.torch.2.11", "2.11.0", "cu128", true),
            ("cu.12.8.torch.2.11", "2.11.0", "cu130", false),
            ("cu.12.8.torch.2.11", "2.10.0", "cu128", false),
            ("rocm6.2", "2.5.1", "rocm6.2.4", true),
            ("gabcdef.script3", "2.5.1", "cu121", true),
        ] {
            let version = format!("1+{label}").parse().unwrap();
            let has_torch = torch_by_label(&version)
                .is_none_or(|range| range.contains(&torch.parse::<Version>().unwrap()));
            let has_variant = other_variant(&version, variant.parse().unwrap()).is_none();
            assert_eq!(
                has_torch && has_variant,
                fits,
                "{label} beside {torch} {variant}"
            );
        }
    }
}
