//! A requirement that names a project by its folder, its repository or its archive.

use std::path::Path;

use url::Url;
use uv_normalize::PackageName;
use uv_pep508::VersionOrUrl;

use super::line::{Parts, parse};
use super::pyproject;
use crate::base::address::Address;
use crate::error::{Error, Result};
use crate::input::builder::{Line, Wants};
use crate::project::files::{OnDisk, Root};
use crate::project::origin::{self, Origin, fragment_value, parse_git};
use crate::project::snapshot::read_project;
use crate::request::Requirement;
use crate::target::Host;

/// `extras` are in their brackets, or empty.
pub fn folder(
    wants: &mut Wants,
    line: &Line,
    parts: &Parts,
    path: &Path,
    extras: &str,
) -> Result<Requirement> {
    let files = OnDisk::new(path);
    let root = Root {
        files: &files,
        folder: "",
    };
    let declared = read_project(root, Host::ANY).map_err(|error| error.within(path.display()))?;
    let own_name = declared.name_in(path);
    let name = parts.name.unwrap_or(own_name.as_str());
    let mut requirement = parse(&format!("{name}{extras}{}", parts.marker))?;
    if requirement.name != own_name && declared.name.is_some() {
        let message = format!(
            "`{}` holds {own_name}, not {}",
            path.display(),
            requirement.name
        );
        return Err(Error::usage(message).hint("Correct the name before `@`"));
    }
    remember_folder(wants, &requirement.name, path)?;
    pyproject::follow_folder(wants, line, path, &declared, &mut requirement)?;
    Ok(at_url(wants, line, requirement, Origin::folder_url))
}

fn remember_folder(wants: &mut Wants, name: &PackageName, path: &Path) -> Result<()> {
    let path = if path.as_os_str().is_empty() {
        Path::new(".")
    } else {
        path
    };
    let known = wants
        .access
        .folders
        .entry(name.clone())
        .or_insert_with(|| path.to_owned());
    if known.canonicalize().ok() == path.canonicalize().ok() {
        return Ok(());
    }
    let message = format!(
        "Both `{}` and `{}` hold {name}",
        known.display(),
        path.display()
    );
    Err(Error::usage(message).hint("Keep one"))
}

pub fn repository(wants: &mut Wants, line: &Line, parts: &Parts) -> Result<Requirement> {
    let (typed, url) = parse_git(parts.place)?;
    remote(wants, line, parts, typed, url)
}

/// `None` if the address is a package file's.
pub fn archive(
    wants: &mut Wants,
    line: &Line,
    parts: &Parts,
    typed: &Address,
) -> Result<Option<Requirement>> {
    let mut url = origin::public(typed.exposed());
    if let Some(digest) = line
        .hashes
        .first()
        .filter(|_| fragment_value(&url, "sha256").is_none())
    {
        let earlier = url
            .fragment()
            .map(|own| format!("{own}&"))
            .unwrap_or_default();
        url.set_fragment(Some(&format!("{earlier}sha256={digest}")));
    }
    if Origin::of(&url).is_none() {
        return Ok(None);
    }
    remote(wants, line, parts, typed.clone(), url).map(Some)
}

/// Without a name before `@`, the line goes by a likely one until the project has been fetched.
fn remote(
    wants: &mut Wants,
    line: &Line,
    parts: &Parts,
    typed: Address,
    url: Url,
) -> Result<Requirement> {
    let mut name = parts.name.map(str::to_owned);
    if name.is_none() {
        wants.spec.unnamed.insert(url.clone());
        // Old files put a version after the name, which pip has never heeded.
        let egg = fragment_value(typed.exposed(), "egg");
        name = egg.and_then(|egg| Some(egg.split(['=', '<', '>']).next()?.to_owned()));
    }
    let likely = || Origin::of(&url).map(|origin| origin.likely_name().to_string());
    let name = name
        .filter(|name| !name.is_empty())
        .or_else(likely)
        .unwrap_or_default();
    let requirement = parse(&format!("{name}{}", parts.marker))?;
    wants.access.typed.push(typed);
    Ok(at_url(wants, line, requirement, |_| url))
}

fn at_url(
    wants: &mut Wants,
    line: &Line,
    mut requirement: Requirement,
    url: impl FnOnce(&PackageName) -> Url,
) -> Requirement {
    let url = url(&requirement.name);
    if line.is_editable {
        wants.spec.editable.insert(url.clone());
    }
    requirement.version_or_url = Some(VersionOrUrl::Url(url));
    requirement
}
