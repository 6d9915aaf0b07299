//! `poetry.lock`. It holds the versions, and the pyproject.toml beside it says what is needed.

use std::collections::BTreeMap;

use toml::Value as Toml;
use uv_normalize::ExtraName;

use super::line::marker_of;
use super::locked::{Locked, Origin, follows_variant, list, subdirectory};
use super::pyproject;
use super::tools::ProjectFile;
use crate::error::Result;
use crate::input::directive::{Directive, Force, Line};
use crate::input::document::Document;
use crate::input::selection::Selection;
use crate::project::declared::poetry;
use crate::project::lines::{at, strings, text_at};
use crate::project::origin::name_like;
use crate::target::Environment;

pub fn read(document: Document, table: Toml, selection: &mut Selection) -> Result<Vec<Directive>> {
    let project = ProjectFile::in_folder(document.folder())?;
    let is_alone = !project.document.path.is_file();
    let mut directives = Vec::new();
    if !is_alone {
        directives = pyproject::read(project, selection)?;
    }
    directives.push(Directive::for_target(move |selection, target| {
        let mut directives = Vec::new();
        for (name, packages) in by_name(&table, target, &selection.extras.asked()) {
            let place = document.place_of(&format!("name = \"{name}\""));
            if is_alone
                && packages
                    .iter()
                    .any(|package| is_always_needed(package, target))
            {
                let line = Line::of_project(&name, Force::Requirement, document.folder());
                directives.push(Directive::Requirement(line).placed(place.clone()));
            }
            let held = locked(&table, &name, &packages).hold(document.folder(), selection);
            directives.push(Directive::at(place, held));
        }
        Ok(directives)
    }));
    Ok(directives)
}

/// Each name's packages, less those that are for other machines or other variants of torch.
fn by_name<'a>(
    table: &'a Toml,
    target: &Environment,
    extras: &[ExtraName],
) -> BTreeMap<String, Vec<&'a Toml>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for package in list(table, "package") {
        let name = name_like(text_at(package, "name").unwrap_or_default());
        by_name.entry(name.to_string()).or_default().push(package);
    }
    for torch in by_name.get("torch").cloned().unwrap_or_default() {
        for (needed, _) in torch
            .get("dependencies")
            .and_then(Toml::as_table)
            .into_iter()
            .flatten()
        {
            let needed = name_like(needed);
            if follows_variant("torch", needed.as_str()) {
                by_name.remove(needed.as_str());
            }
        }
    }
    for packages in by_name.values_mut() {
        packages.retain(|package| is_for(package, target, extras));
    }
    by_name.retain(|_, packages| !packages.is_empty());
    by_name
}

/// A package has one marker, or one for each group that needs it. Older locks have none.
fn is_for(package: &Toml, target: &Environment, extras: &[ExtraName]) -> bool {
    let holds = |marker: &str| {
        marker.is_empty() || target.applies(marker_of(&format!("; {marker}")), extras)
    };
    let python = text_at(package, "python-versions").and_then(poetry::python_marker);
    let is_needed = match package.get("markers") {
        Some(Toml::String(marker)) => holds(marker),
        Some(by_group) => {
            let mut groups = strings(package.get("groups")).into_iter();
            groups.any(|group| {
                by_group
                    .get(&group)
                    .and_then(Toml::as_str)
                    .is_none_or(holds)
            })
        }
        None => true,
    };
    is_needed && python.as_deref().is_none_or(holds)
}

fn is_always_needed(package: &Toml, target: &Environment) -> bool {
    let groups = strings(package.get("groups").or(package.get("category")));
    let is_main = groups.is_empty() || groups.iter().any(|group| group == "main");
    is_main && package.get("optional") != Some(&Toml::Boolean(true)) && is_for(package, target, &[])
}

fn locked<'a>(table: &'a Toml, name: &'a str, packages: &[&'a Toml]) -> Locked<'a> {
    let mut files = Vec::new();
    for package in packages {
        files.extend(list(package, "files"));
        // Before version 2, the files were in a table of their own.
        let older = text_at(package, "name")
            .and_then(|name| at(table, "metadata.files")?.get(name)?.as_array());
        files.extend(older.into_iter().flatten());
    }
    Locked {
        name,
        versions: packages
            .iter()
            .filter_map(|package| text_at(package, "version"))
            .collect(),
        files,
        origin: packages
            .last()
            .map_or(Origin::Index(None), |package| origin(package)),
    }
}

fn origin(package: &Toml) -> Origin {
    let source = |key: &str| text_at(package, &format!("source.{key}"));
    let Some(url) = source("url") else {
        return Origin::Index(None);
    };
    let folder = package.get("source").map(subdirectory).unwrap_or_default();
    let place = match source("type") {
        Some("git") => {
            let commit = source("resolved_reference")
                .or(source("reference"))
                .unwrap_or("HEAD");
            format!("git+{url}@{commit}{folder}")
        }
        Some("directory" | "file" | "url") => format!("{url}{folder}"),
        _ => return Origin::Index(Some(url.to_owned())),
    };
    if package.get("develop") == Some(&Toml::Boolean(true)) {
        return Origin::Editable(place);
    }
    Origin::Place(place)
}
