//! Says why a project has no usable version, and what nearby request would have one.

use std::collections::BTreeSet;
use std::sync::Arc;

use pubgrub::Ranges;
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::explain::describe;
use crate::base::text::join;
use crate::compat::family;
use crate::compat::releases::RELEASES;
use crate::resolve::wheels::index::catalog::{Catalog, Listing};
use crate::resolve::wheels::index::file::{File, Obstacle};
use crate::target::{Environment, MajorMinor, Platform, Python, Target};

const PYTHON_MINORS: std::ops::RangeInclusive<u8> = 5..=20;

pub struct Finding {
    pub text: String,
    pub hints: Vec<String>,
}

/// `None` when there is nothing to add to the failures of the versions that were `examined`.
pub fn diagnose(
    catalog: &Catalog,
    name: &PackageName,
    range: &Ranges<Version>,
    examined: bool,
) -> Option<Finding> {
    let listing = catalog.loaded(name)?;
    let in_range = || {
        listing.files.iter().map(|file| &file.version).filter(|version| range.contains(*version))
    };
    let newest = in_range()
        .filter(|version| version.is_stable())
        .max()
        .or_else(|| in_range().max().filter(|_| !examined));
    let folder = catalog.folder().filter(|_| family::includes(name.as_str()));
    let mut finding = match newest {
        // Only its builds for other systems are left, and they are not why it failed.
        Some(version)
            if examined
                && version.is_local()
                && listing.usable.contains_key(&version.clone().without_local()) =>
        {
            return None;
        }
        Some(version)
            if examined
                && !version.is_local()
                && listing.usable.keys().any(|usable| {
                    usable.is_local() && usable.clone().without_local() == *version
                }) =>
        {
            return None;
        }
        Some(version) => unusable(catalog, &listing, name, version),
        None if examined => return None,
        None if catalog.scope.spec.no_index && folder.is_none() => Finding {
            text: format!("no {name}{} is among the `--find-links` files", describe(range)),
            hints: vec!["Remove `--no-index` to look on the mirrors as well".to_owned()],
        },
        None if folder.is_none() && catalog.scope.assigned_indexes.contains_key(name) => Finding {
            text: format!(
                "no {name}{} is listed on {}, which is named as its source",
                describe(range),
                catalog.scope.assigned_indexes[name]
            ),
            hints: vec!["Check the index's address, and that your login may read it".to_owned()],
        },
        None => {
            let place = folder.map_or_else(
                || "on any mirror".to_owned(),
                |folder| format!("in the {folder} folder"),
            );
            let hint = (listing.files.is_empty() && folder.is_none()).then(|| {
                format!("Check the spelling of {name}; a private package needs `--index URL`")
            });
            Finding {
                text: format!("no {name}{} is listed {place}", describe(range)),
                hints: hint.into_iter().collect(),
            }
        }
    };
    if !examined {
        finding.hints.extend(nearest_versions(&listing, name, range));
    }
    if folder.is_some() && name.as_str() == "torch" {
        finding.hints.extend(other_variants(catalog, range));
    }
    for (mirror, fault) in &listing.unasked.0 {
        finding.text += &format!("\n  {mirror} may have it, but {fault}");
    }
    Some(finding)
}

fn unusable(
    catalog: &Catalog,
    listing: &Listing,
    name: &PackageName,
    version: &Version,
) -> Finding {
    let (environment, spec) = (&catalog.scope.environment, &catalog.scope.spec);
    let release = version.clone().without_local();
    let mut files: Vec<&Arc<File>> = listing
        .files
        .iter()
        .filter(|file| file.version.clone().without_local() == release)
        .collect();
    if files.iter().any(|file| file.rank(environment, spec).is_ok()) {
        // A build with another label fits, so it says nothing about this one.
        files.retain(|file| file.version == *version);
    }
    if let Some(file) = listing.usable.get(version).and_then(|files| files.first()) {
        return match &file.link.yanked {
            Some(_) => Finding {
                text: format!("{name} {version} is yanked"),
                hints: vec![format!("Ask for `{name}=={release}` to take it anyway")],
            },
            None => Finding {
                text: format!("{name} {version} is a pre-release"),
                hints: vec!["Add `--pre` to allow it".to_owned()],
            },
        };
    }
    let obstacles: Vec<_> =
        files.iter().filter_map(|file| file.rank(environment, spec).err()).collect();
    let target = &environment.target;
    let fits = |platform, python, floor| {
        let other = Environment::new(&Target::new(platform, Some(python), floor));
        other.is_ok_and(|other| {
            files
                .iter()
                .any(|file| matches!(file.rank(&other, spec), Ok(_) | Err(Obstacle::Option(_))))
        })
    };
    let pythons: Vec<_> = PYTHON_MINORS
        .map(Python::series)
        .filter(|python| fits(target.platform, *python, target.floor()))
        .collect();
    let (floor_flag, floors): (_, Vec<_>) = match target.platform {
        Platform::Windows => ("", Vec::new()),
        Platform::Linux | Platform::LinuxAarch64 => {
            ("glibc", (target.glibc().1..50).map(|minor| MajorMinor(2, minor)).collect())
        }
        Platform::Macos | Platform::MacosX86_64 => {
            let old = (10..=15).map(|minor| MajorMinor(10, minor));
            ("macos", old.chain((11..30).map(|major| MajorMinor(major, 0))).collect())
        }
    };
    let option = obstacles.iter().find_map(|obstacle| {
        if let Obstacle::Option(option) = obstacle { Some(option) } else { None }
    });
    let required = obstacles.iter().find_map(|obstacle| {
        if let Obstacle::RequiresPython(required) = obstacle { Some(required) } else { None }
    });
    let (problem, hint) = if let Some(option) = option {
        (format!("is ruled out by {option}"), None)
    } else if let Some(floor) = floors.into_iter().find(|floor| {
        Some(*floor) > target.floor() && fits(target.platform, environment.python, Some(*floor))
    }) {
        (
            format!("needs {floor_flag} {floor} or later"),
            Some(format!("If the target has that, add `--{floor_flag} {floor}`")),
        )
    } else if let Some(nearest) =
        pythons.iter().min_by_key(|python| python.minor.abs_diff(environment.python.minor))
    {
        let problem = match required {
            Some(required) => format!("needs Python {required}"),
            None => format!(
                "has no wheel for Python {} on {}, only for Python {}",
                environment.python,
                target.platform,
                join(&pythons, ", ")
            ),
        };
        (
            problem,
            Some(format!(
                "`--python {nearest}` is the nearest Python that {name} {release} supports"
            )),
        )
    } else {
        let has_any = |platform: &Platform| {
            PYTHON_MINORS.into_iter().any(|minor| fits(*platform, Python::series(minor), None))
        };
        let platforms = join(Platform::ALL.into_iter().filter(has_any), ", ");
        let others =
            if platforms.is_empty() { platforms } else { format!(", only for {platforms}") };
        (format!("has no wheel for the platform {}{others}", target.platform), None)
    };
    Finding { text: format!("{name} {version} {problem}"), hints: hint.into_iter().collect() }
}

/// The usable versions just below and just above a range.
fn nearest_versions(
    listing: &Listing,
    name: &PackageName,
    range: &Ranges<Version>,
) -> Option<String> {
    let usable =
        listing.usable.keys().filter(|version| version.is_stable() && !range.contains(*version));
    let is_below = |version: &&Version| range.is_disjoint(&Ranges::lower_than((*version).clone()));
    let (below, above): (Vec<_>, Vec<_>) = usable.partition(is_below);
    let nearest: Vec<_> = below
        .last()
        .into_iter()
        .chain(above.first())
        .map(|version| (*version).clone().without_local())
        .collect();
    (!nearest.is_empty())
        .then(|| format!("The nearest {name} for this target: {}", join(nearest, " or ")))
}

/// The variants that the tables know for the torch versions asked for.
fn other_variants(catalog: &Catalog, range: &Ranges<Version>) -> Option<String> {
    let Environment { target, python, .. } = &catalog.scope.environment;
    let suits = |release: &&crate::compat::releases::Release| {
        range.contains(&release.torch) && release.supports(*python)
    };
    let release = RELEASES
        .iter()
        .rfind(suits)
        .or_else(|| RELEASES.iter().rfind(|release| range.contains(&release.torch)))?;
    let variants: BTreeSet<_> =
        release.variants(target.platform).into_iter().map(|(variant, _)| variant).collect();
    let is_news = !variants.is_empty()
        && catalog.scope.variant.is_none_or(|asked| !variants.contains(&asked));
    is_news.then(|| {
        format!(
            "For `--cuda`, torch {} on {} has: {}",
            release.torch,
            target.platform,
            join(variants, ", ")
        )
    })
}
