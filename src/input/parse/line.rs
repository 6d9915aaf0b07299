//! One requirement: a name, an address, or a path.

use std::path::{Path, PathBuf};

use url::Url;
use uv_distribution_filename::DistFilename;
use uv_pep440::VersionSpecifier;
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::project_line;
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::base::secrets::redact;
use crate::compat::family;
use crate::error::{Error, Result};
use crate::input::builder::sources;
use crate::input::builder::{Line, Wants};
use crate::mirror::known;
use crate::project::lines::path_at;
use crate::project::origin::fragment_value;
use crate::request::Likeness;
use crate::request::{Requirement, parse_leniently};

const OTHER_VERSION_CONTROL: [&str; 3] = ["hg+", "svn+", "bzr+"];

/// A file becomes a pin of its version, or its public address.
pub fn read(wants: &mut Wants, line: &Line) -> Result<Requirement> {
    let text = line.text.trim();
    let parts = Parts::of(text);
    if OTHER_VERSION_CONTROL
        .iter()
        .any(|scheme| parts.place.starts_with(scheme))
    {
        return Err(
            Error::usage("Of the version-control systems, only git can be carried")
                .hint("Check the project out, and name its folder"),
        );
    }
    if parts.is_git() {
        return project_line::repository(wants, line, &parts);
    }
    let mut path = parts.path(line, &line.base);
    // pip starts from where it runs, and so `requirements/dev.txt` can say `-e .`.
    if !line.is_from_project && !path.as_ref().is_some_and(|(path, _)| is_installable(path)) {
        let from_there = parts.path(line, &wants.working_folder);
        path = from_there.filter(|(path, _)| is_installable(path)).or(path);
    }
    if let Some((path, extras)) = &path
        && Path::new(".").join(path).is_dir()
    {
        return project_line::folder(wants, line, &parts, path, extras);
    }
    if let Some((path, _)) = &path {
        require_present(path)?;
    }
    if line.is_editable {
        let message = format!("`{}` cannot be editable", redact(text));
        return Err(
            Error::usage(message).hint("`-e` takes a project's folder, or a `git+` address")
        );
    }
    if let Some((path, extras)) = &path {
        let (file, version) = local_file(wants, path)?;
        return of_file(wants, &parts, extras, file, version);
    }
    if !parts.is_web() {
        return parse(text);
    }
    let address = Address::parse(parts.place)?;
    if let Some(project) = project_line::archive(wants, line, &parts, &address)? {
        return Ok(project);
    }
    let (file, version) = remote_file(wants, &address)?;
    of_file(wants, &parts, "", file, version)
}

/// Whether a word among conda's specs is one that only pip takes.
pub fn is_for_pip(text: &str) -> bool {
    let parts = Parts::of(text);
    let is_condas = text.contains("::") || text.ends_with(".conda") || text.ends_with(".tar.bz2");
    !is_condas && (parts.is_git() || parts.is_path())
}

pub fn is_package_file(place: &str) -> bool {
    [".whl", ".tar.gz", ".zip"]
        .iter()
        .any(|ending| place.ends_with(ending))
}

fn of_file(
    wants: &mut Wants,
    parts: &Parts,
    extras: &str,
    file: DistFilename,
    version: VersionOrUrl<Url>,
) -> Result<Requirement> {
    let Parts { name, marker, .. } = parts;
    let name = name.unwrap_or(file.name().as_str());
    let mut requirement = parse(&format!("{name}{extras}{marker}"))?;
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
pub struct Parts<'a> {
    pub name: Option<&'a str>,
    pub place: &'a str,
    /// With its semicolon.
    pub marker: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let (head, marker) = text.split_at(text.find(';').unwrap_or(text.len()));
        // `git@host:path` splits like a name and a place.
        let is_short_git = head.starts_with("git+") || head.starts_with("git@");
        match head.split_once('@').filter(|_| !is_short_git) {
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

    fn is_git(&self) -> bool {
        ["git+", "git@", "git://"]
            .iter()
            .any(|start| self.place.starts_with(start))
    }

    fn is_web(&self) -> bool {
        self.place.starts_with("http://") || self.place.starts_with("https://")
    }

    /// As in pip, a bare word is a package's name, even if there is such a folder.
    fn is_path(&self) -> bool {
        let place = self.place;
        self.name.is_some()
            || is_package_file(place)
            || place.starts_with('.')
            || place.starts_with("file:")
            || (place.contains(['/', '\\']) && !place.contains("://"))
    }

    /// The path, and the extras in brackets after it.
    fn path(&self, line: &Line, base: &Path) -> Option<(PathBuf, &'a str)> {
        if self.is_web() || !(self.is_path() || line.is_editable) {
            return None;
        }
        let place = self.place;
        let start = place
            .rfind('[')
            .filter(|_| place.ends_with(']') && !base.join(place).exists());
        let (place, extras) = place.split_at(start.unwrap_or(place.len()));
        let mut path = base.join(path_at(place).unwrap_or_else(|| place.trim().into()));
        if let Ok(url) = Url::parse(place) {
            path.extend(fragment_value(&url, "subdirectory"));
        }
        Some((path.components().collect(), extras))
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

fn is_installable(path: &Path) -> bool {
    path.is_file()
        || ["pyproject.toml", "setup.py"]
            .iter()
            .any(|name| path.join(name).is_file())
}

fn require_present(path: &Path) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    Err(Error::input(format!(
        "`{}` does not exist",
        redact(&path.to_string_lossy())
    ))
    .hint(
        "Check the path; if `pip freeze` wrote the line on another machine, write `name==version` \
         in its place, or delete it",
    ))
}

fn local_file(wants: &mut Wants, path: &Path) -> Result<(DistFilename, VersionOrUrl<Url>)> {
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

fn distribution(filename: &str) -> Result<DistFilename> {
    DistFilename::try_from_normalized_filename(filename).ok_or_else(|| {
        Error::usage(format!(
            "`{filename}` is not named like a wheel or an sdist"
        ))
        .hint("If it is a project's archive, unpack it and name the folder")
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
