//! What the user should know about a solution.

use uv_normalize::PackageName;

use super::problem::Problem;
use super::solve::Solution;
use crate::compat::limits::{cautions, limits, undeclared};
use crate::request::Shelf;
use crate::text::join;

pub fn about(solution: &Solution, problem: &Problem) -> Vec<String> {
    let Solution { chosen, catalog, .. } = solution;
    let (spec, platform) = (&catalog.scope.spec, catalog.scope.environment.target.platform);
    let version_of =
        |name: &str| Some(chosen.get(&name.parse::<PackageName>().ok()?)?.0.version.clone());
    let mut notes = solution.notes.clone();
    if let Some(variant) = catalog
        .scope
        .variant
        .filter(|_| catalog.torch_outage().is_some() && version_of("torch").is_some())
    {
        notes.push(format!("No torch source answered, so torch comes from PyPI, whose {platform} build is the {variant} one"));
    }
    if !spec.no_fixes {
        notes.extend(limits("pip", platform).iter().filter_map(|limit| limit.note(version_of)));
    }
    notes.extend(cautions(platform, catalog.scope.variant, version_of));
    if spec.shelf == Some(Shelf::Nightly) {
        notes.push("Nightly builds expire from the index after about 60 days; after that only the bundle or the cache has these files".to_owned());
    }
    for (name, (file, metadata)) in chosen {
        let package = format!("{name} {}", file.version);
        let added = undeclared(name).filter(|_| !spec.no_fixes);
        notes.extend(added.map(|needs| {
            format!("{package} imports {needs} without declaring it, so that is included")
        }));
        if let Some(reason) = &file.link.yanked {
            notes.push(format!(
                "{package} is yanked{}{reason}",
                if reason.is_empty() { "" } else { ": " }
            ));
        }
        if let Some(line) = &metadata.malformed {
            notes.push(format!("{package} has the malformed requirement `{line}`, for which pip 24.1 and later refuse it; use the install script, or an older pip"));
        }
        if let Some(build) = &metadata.build {
            let compiler =
                if build.needs_compiler { ", which probably needs a compiler" } else { "" };
            notes.push(format!(
                "{package} has no wheel for the target and will be built there{compiler}"
            ));
            if !build.is_proven {
                notes.push(format!("The dependencies of {package} could not be proven complete without running its setup.py; name any that are missing, or add them with `--build-requirement`"));
            }
        }
    }
    for line in &problem.requirements {
        let Some((file, metadata)) =
            chosen.get(&line.name).filter(|(_, metadata)| metadata.build.is_none())
        else {
            continue;
        };
        let is_used = |extra: &uv_normalize::ExtraName| {
            metadata
                .requires
                .iter()
                .any(|line| line.marker.top_level_extra_name().as_deref() == Some(extra))
        };
        let unknown =
            line.extras.iter().filter(|extra| !metadata.extras.contains(extra) && !is_used(extra));
        notes.extend(
            unknown.map(|extra| {
                format!("{} {} has no extra named `{extra}`", line.name, file.version)
            }),
        );
    }
    let undated: Vec<_> = chosen
        .iter()
        .filter(|(_, (file, _))| file.link.uploaded.is_none())
        .map(|(name, _)| name)
        .collect();
    if spec.exclude_newer.is_some() && !undated.is_empty() {
        notes.push(format!(
            "`--exclude-newer` could not be applied to {}, as the mirror gives no upload times",
            join(undated, ", ")
        ));
    }
    notes
}
