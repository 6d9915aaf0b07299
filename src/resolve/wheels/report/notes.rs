//! What the user should know about a solution.

use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::base::text::join;
use crate::compat::family::Member;
use crate::compat::limits::{cautions, limits, undeclared};
use crate::compat::{family, pairs};
use crate::plan::Source;
use crate::request::Shelf;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::solver::problem::Problem;
use crate::resolve::wheels::solver::solve::Solution;
use crate::target::Platform;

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
        for needs in undeclared(name, &file.version).filter(|_| !spec.no_fixes) {
            let is_there = chosen.contains_key(needs) || problem.provided.contains_key(needs);
            let outcome = if is_there { "so that is included" } else { "and no mirror has that" };
            notes.push(format!("{package} imports {needs} without declaring it, {outcome}"));
        }
        notes.extend(about_fit(solution, problem, file, version_of("torch")));
        if let Some(reason) = &file.link.yanked {
            notes.push(format!(
                "{package} is yanked{}{reason}",
                if reason.is_empty() { "" } else { ": " }
            ));
        }
        if let Some(line) = &metadata.malformed {
            let way_out = if file.wheel.is_some() {
                "use the install script, or an older pip"
            } else {
                "its build may fail too"
            };
            notes.push(format!("{package} has the malformed requirement `{line}`, for which pip 24.1 and later refuse it; {way_out}"));
        }
        if let Some(build) = &metadata.build {
            let tools = match (build.needs_rust, build.needs_compiler) {
                (true, _) => ", which needs Rust, and crates that the bundle does not hold",
                (false, true) => ", which probably needs a compiler",
                (false, false) => "",
            };
            let way_out = newest_with_wheel(solution, problem, name).map(|version| {
                format!(
                    ". {name} {version} has one, \
                     and `--only-binary={name}` takes the newest such that fits"
                )
            });
            notes.push(format!(
                "{package} has no wheel for the target and will be built there{tools}{}",
                way_out.unwrap_or_default()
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

fn newest_with_wheel(
    solution: &Solution,
    problem: &Problem,
    name: &PackageName,
) -> Option<Version> {
    let (listing, allowed) = (solution.catalog.loaded(name)?, problem.user_range(name));
    let is_good_wheel = |file: &File| {
        file.wheel.is_some() && file.link.yanked.is_none() && !file.version.is_local()
    };
    let files = listing.usable.values().rev().flatten();
    let mut versions = files.filter(|file| is_good_wheel(file)).map(|file| &file.version);
    versions.find(|version| version.is_stable() && allowed.contains(*version)).cloned()
}

/// Where a package's fit with torch led to a choice that may surprise.
fn about_fit(
    solution: &Solution,
    problem: &Problem,
    file: &File,
    torch: Option<Version>,
) -> Vec<String> {
    let (File { name, version, .. }, scope) = (file, &solution.catalog.scope);
    let mut notes = Vec::new();
    let (Some(torch), Some(listing)) = (torch, solution.catalog.loaded(name)) else { return notes };
    let built_for = |version: &Version| {
        pairs::torch_by_label(version).or_else(|| pairs::torch_by_table(name, version))
    };
    if built_for(version).is_some_and(|range| !range.contains(&torch)) {
        notes.push(format!(
            "{name} {version} is kept as you asked, but was built for another torch than {torch}"
        ));
    }
    let allowed = problem.user_range(name);
    let passed_over = listing
        .usable
        .keys()
        .rev()
        .take_while(|other| *other > version)
        .find(|other| allowed.contains(*other) && built_for(other).is_some());
    if let Some(other) = passed_over.filter(|_| built_for(version).is_none()) {
        notes.push(format!("Took {name} {version}, since {other} was built for another torch or variant than {torch}"));
    }
    let is_cuda_on_windows = scope.environment.target.platform == Platform::Windows
        && scope.variant.is_some_and(|variant| variant.cuda().is_some());
    if family::member(name.as_str()) == Some(Member::Adaptable)
        && file.source == Source::Pypi
        && is_cuda_on_windows
    {
        notes.push(format!("{name} {version} is the CPU build, which works beside any torch"));
    }
    let is_elsewhere = file
        .listed_by
        .as_ref()
        .is_some_and(|lister| lister.base.origin() != file.link.address.origin());
    if name.as_str().starts_with("rocm")
        && is_elsewhere
        && matches!(file.source, Source::Torch { .. })
    {
        let publisher = file.link.address.origin().ascii_serialization();
        notes.push(format!("{name} is published at {publisher}; if the torch mirrors lack it, add `\"{publisher}\" = \"default\"` under `[mirror.urls]` in the mirrors file"));
    }
    notes
}
