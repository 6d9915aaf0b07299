//! Which torch a compiled package was built against, where its metadata does not say: from a table,
//! or from the label after the `+` in its version.

use std::sync::LazyLock;

use pubgrub::Ranges;
use regex::Regex;
use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifier, VersionSpecifiers};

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
    let fits = |pair: &&Pair| pair.package == *package && pair.versions.contains(version);
    Some(PAIRS.iter().find(fits).filter(|_| version.is_stable())?.torch.clone().into())
}

/// Reads labels such as `pt25cu124`, `cu12torch2.5cxx11abifalse` and `torch240cu121`.
pub fn torch_by_label(version: &Version) -> Option<Ranges<Version>> {
    static TORCH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|[\d.]|cpu)(pt|pyt|torch)\.?(\d)(?:\.(\d{1,2})|(\d{1,3}))"));
    let label = version.local().to_string();
    let found = TORCH.captures(&label)?;
    let series =
        |minor: &str| Some(Version::new([found[2].parse::<u64>().ok()?, minor.parse().ok()?]));
    let mut readings = Vec::from_iter(series(found.get(3).or(found.get(4))?.as_str()));
    if let Some(digits) =
        found.get(4).map(|digits| digits.as_str()).filter(|digits| digits.len() > 1)
    {
        // With no dots, `210` is 2.10 after `pt`, and may be that or 2.1.0 after `torch`.
        let exists = |series: &Version| {
            RELEASES.iter().any(|release| release.torch.release().starts_with(&series.release()))
        };
        if &found[1] != "pt" || !readings.iter().any(exists) {
            readings.extend(series(&digits[..digits.len() - 1]).filter(exists));
        }
    }
    // A series includes its pre-releases and nightly builds.
    let ranges = readings
        .into_iter()
        .map(|series| Ranges::from(VersionSpecifier::equals_star_version(series)));
    ranges.reduce(|all, one| all.union(&one))
}

/// The part of a label that names another variant than `variant`, if it has one.
pub fn other_variant(version: &Version, variant: Variant) -> Option<String> {
    static VARIANT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?:^|[\d.])(cpu|xpu|rocm\d+(?:\.\d+)?|cu(?:da)?(\d{2}\.\d\b|\d{2,3}))")
    });
    let label = version.local().to_string();
    let found = VARIANT.captures(&label)?;
    let fits = match (found.get(2).map(|digits| digits.as_str()), variant) {
        (Some(major @ ("11" | "12" | "13")), Variant::Cuda(cuda)) => major == cuda.0.to_string(),
        (Some(digits), Variant::Cuda(cuda)) => digits.parse().is_ok_and(|built: Variant| {
            // A CUDA that torch never had, such as flash-attn's 12.2, stands for its whole series.
            let torch_has_it = RELEASES.iter().any(|release| release.has(Platform::Linux, built));
            built == variant
                || (!torch_has_it
                    && built.cuda().is_some_and(|MajorMinor(major, _)| major == cuda.0))
        }),
        (Some(_), _) => false,
        (None, _) => variant.to_string().replace('.', "").starts_with(&found[1].replace('.', "")),
    };
    (!fits).then(|| found[1].to_owned())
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
            ("rocm6.2", "2.5.1", "rocm6.2.4", true),
            ("gabcdef.script3", "2.5.1", "cu121", true),
        ] {
            let version = format!("1+{label}").parse().unwrap();
            let has_torch = torch_by_label(&version)
                .is_none_or(|range| range.contains(&torch.parse::<Version>().unwrap()));
            let has_variant = other_variant(&version, variant.parse().unwrap()).is_none();
            assert_eq!(has_torch && has_variant, fits, "{label} beside {torch} {variant}");
        }
    }
}
