//! One requirement: a name, the address of a file, or a path.

use std::path::Path;

use url::Url;
use uv_distribution_filename::DistFilename;
use uv_pep440::VersionSpecifier;
use uv_pep508::{MarkerTree, VersionOrUrl};

use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::base::secrets::redact;
use crate::compat::family;
use crate::error::{Error, Result};
use crate::mirror::known;
use crate::request::requirement::{Requirement, parse_leniently};
use crate::request::sources;
use crate::request::sources::Likeness;
use crate::request::wants::Wants;

const VERSION_CONTROL: [&str; 5] = ["git+", "hg+", "svn+", "bzr+", "git:"];

/// Relative paths start at `base`. A file becomes a pin of its version, or its public address.
pub fn read(wants: &mut Wants, text: &str, base: &Path) -> Result<Requirement> {
    let Parts {
        name,
        place,
        marker,
    } = Parts::of(text);
    // `git@host:path` splits like a name and a place.
    if VERSION_CONTROL
        .iter()
        .any(|scheme| place.starts_with(scheme))
        || name == Some("git")
    {
        return Err(unbuilt("A version-control requirement"));
    }
    let is_archive = [".whl", ".tar.gz", ".zip"]
        .iter()
        .any(|ending| place.ends_with(ending));
    let (file, version) = if place.starts_with("http://") || place.starts_with("https://") {
        remote_file(wants, &Address::parse(place)?)?
    } else if let Ok(url) = Url::parse(place)
        && url.scheme() == "file"
    {
        local_file(wants, &url.to_file_path().unwrap_or_else(|()| place.into()))?
    } else if is_archive || name.is_some() || place.starts_with(['.', '/']) {
        local_file(wants, &base.join(place))?
    } else {
        return parse(text);
    };

    let name = name.unwrap_or(file.name().as_str());
    let mut requirement = parse(&format!("{name}{marker}"))?;
    if requirement.name != *file.name() {
        let message = format!("`{file}` is not a file of `{}`", requirement.name);
        return Err(Error::usage(message).hint("Correct the name before `@`"));
    }
    requirement.version_or_url = Some(version);
    if requirement.marker.is_true()
        && let DistFilename::WheelFilename(wheel) = file
    {
        wants.named_wheels.push(wheel);
    }
    Ok(requirement)
}

/// A line taken apart as `NAME @ PLACE ; MARKER`. A plain requirement is all place.
#[derive(Debug, PartialEq)]
struct Parts<'a> {
    name: Option<&'a str>,
    place: &'a str,
    /// With its semicolon.
    marker: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let (head, marker) = text.split_at(text.find(';').unwrap_or(text.len()));
        match head.split_once('@') {
            // Otherwise the `@` is part of an address or a path.
            Some((name, place)) if !name.contains([':', '/', '\\']) => Self {
                name: Some(name.trim()),
                place: place.trim(),
                marker,
            },
            _ => Self {
                name: None,
                place: head.trim(),
                marker,
            },
        }
    }
}

fn remote_file(wants: &mut Wants, url: &Address) -> Result<(DistFilename, VersionOrUrl<Url>)> {
    let file = distribution(&url.filename())?;
    let is_family = family::member(file.name().as_str()).is_some();
    let is_in_torch_index = is_family
        && matches!(
            Likeness::of(url.exposed()),
            Likeness::Known | Likeness::Likely
        );
    if is_in_torch_index {
        sources::torch_address(wants, url)?;
    }
    // Such a file can come from any mirror, so only its version is kept.
    let names_a_source = is_in_torch_index || known::is_pypi_file(url.exposed());
    wants.access.typed.push(url.clone());
    let version = if names_a_source {
        pinned(&file)
    } else {
        VersionOrUrl::Url(url.public())
    };
    Ok((file, version))
}

fn local_file(wants: &mut Wants, path: &Path) -> Result<(DistFilename, VersionOrUrl<Url>)> {
    if path.is_dir() {
        return Err(unbuilt("A project folder"));
    }
    if !path.exists() {
        return Err(
            Error::input(format!("`{}` does not exist", path.display())).hint(
                "Check the path; if `pip freeze` wrote the line on another machine, \
             write `name==version` in its place, or delete it",
            ),
        );
    }
    let file = distribution(&path.file_name().unwrap_or_default().to_string_lossy())?;
    let digest =
        Sha256::of_file(path).map_err(|error| Error::input(error).hint("Check the path"))?;
    wants
        .spec
        .hashes
        .entry(file.name().clone())
        .or_default()
        .insert(digest);
    wants.access.local_files.push(path.to_owned());
    let version = pinned(&file);
    Ok((file, version))
}

/// A line's marker. One that cannot be read counts as true, so that its error is reported.
pub fn marker_of(line: &str) -> MarkerTree {
    let Some((_, marker)) = line.split_once(';') else {
        return MarkerTree::TRUE;
    };
    parse_leniently(&format!("any ;{marker}")).map_or(MarkerTree::TRUE, |line| line.marker)
}

pub fn parse(text: &str) -> Result<Requirement> {
    parse_leniently(text).map_err(|cause| {
        Error::usage(redact(&format!("`{text}` is not a requirement: {cause}")))
            .hint("Write it as `name`, `name==1.2` or `name[extra]>=1.2`")
    })
}

/// Refuses something that only running its code could turn into a package.
pub fn unbuilt(what: &str) -> Error {
    Error::usage(format!("{what} cannot go into a bundle"))
        .hint("Build it first with `pip wheel --no-deps SOURCE`, and name the wheel's path instead")
}

fn distribution(filename: &str) -> Result<DistFilename> {
    DistFilename::try_from_normalized_filename(filename).ok_or_else(|| {
        unbuilt(&format!(
            "`{filename}` is not named like a wheel or an sdist, and"
        ))
    })
}

fn pinned(file: &DistFilename) -> VersionOrUrl<Url> {
    VersionOrUrl::VersionSpecifier(VersionSpecifier::equals_version(file.version().clone()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_name_the_place_and_the_marker() {
        for (text, name, place, marker) in [
            ("a>=1 ; os_name == 'nt'", None, "a>=1", "; os_name == 'nt'"),
            (
                "a[x] @ http://me@m/a.whl",
                Some("a[x]"),
                "http://me@m/a.whl",
                "",
            ),
            ("http://me@m/a.whl", None, "http://me@m/a.whl", ""),
            (r"wheels\me@home\a.whl", None, r"wheels\me@home\a.whl", ""),
        ] {
            assert_eq!(
                Parts::of(text),
                Parts {
                    name,
                    place,
                    marker
                }
            );
        }
    }
}
