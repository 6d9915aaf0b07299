//! Gathers what flags, files and pasted commands ask for into one place.

use std::path::Path;

use url::Url;
use uv_distribution_filename::{DistFilename, WheelFilename};
use uv_pep440::VersionSpecifier;
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::requirement::{Requirement, parse_leniently};
use super::torch::{TorchAddress, split_variant};
use super::{Access, Format, Spec};
use crate::address;
use crate::compat::family;
use crate::digest::Sha256;
use crate::error::{Error, Result};
use crate::mirror::{Mirrors, Tree};
use crate::target::Variant;

#[derive(Default)]
pub struct Wants {
    pub spec: Spec,
    pub access: Access,
    pub notes: Vec<String>,
    pub format_is_stated: bool,
    /// Wheels that were named outright, whose tags say something about the target.
    pub named_wheels: Vec<WheelFilename>,
    /// Variants stated by lines that hold only where their marker does.
    pub marked_variants: Vec<(MarkerTree, Variant)>,
}

/// Whether a line adds a package or only limits one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Requirement,
    Constraint,
}

impl Wants {
    pub fn state_variant(&mut self, variant: Variant) -> Result<()> {
        match self.spec.variant.replace(variant) {
            Some(other) if other != variant => Err(Error::usage(format!(
                "The request names two variants, {other} and {variant}"
            ))
            .hint(
                "Keep one; `--cuda`, a torch index address and a `+cu121` version each state it",
            )),
            _ => Ok(()),
        }
    }

    pub fn state_format(&mut self, format: Format) -> Result<()> {
        if std::mem::replace(&mut self.format_is_stated, true) && self.spec.format != format {
            return Err(Error::usage(
                "The request holds conda packages, and `--format pip` was given",
            )
            .hint("Drop `--format pip`"));
        }
        self.spec.format = format;
        Ok(())
    }

    /// Adds a requirement, a URL or a local file. Relative paths start at `base`.
    pub fn add(&mut self, text: &str, force: Force, hashes: &[Sha256], base: &Path) -> Result<()> {
        let mut requirement = self.read(text.trim(), base)?;
        if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &mut requirement.version_or_url
            && family::tie(requirement.name.as_str()).is_some()
        {
            let variant;
            (*specifiers, variant) = split_variant(specifiers);
            // A line for another platform says nothing about this one, so it waits for the target.
            match variant {
                Some(variant) if requirement.marker.is_true() => self.state_variant(variant)?,
                Some(variant) => self.marked_variants.push((requirement.marker, variant)),
                None => {}
            }
        }
        if !hashes.is_empty() {
            self.spec.hashes.entry(requirement.name.clone()).or_default().extend(hashes);
        }
        match force {
            Force::Requirement => self.spec.requirements.push(requirement),
            Force::Constraint => self.spec.constraints.push(requirement),
        }
        Ok(())
    }

    fn read(&mut self, text: &str, base: &Path) -> Result<Requirement> {
        let (head, marker) =
            text.split_once(';').map_or((text, ""), |(head, _)| (head.trim(), &text[head.len()..]));
        let (name, place) = match head.split_once('@') {
            Some((name, place)) if !name.contains([':', '/', '\\']) => {
                (Some(name.trim()), place.trim())
            }
            _ => (None, head),
        };
        if ["git+", "hg+", "svn+", "bzr+", "git:"].iter().any(|scheme| place.starts_with(scheme))
            || name == Some("git")
        {
            return Err(unbuilt("A version-control requirement"));
        }
        let is_archive = [".whl", ".tar.gz", ".zip"].iter().any(|ending| place.ends_with(ending));
        let (project, version) = if place.starts_with("http://") || place.starts_with("https://") {
            self.remote_file(&address::parse(place)?)?
        } else if let Some(path) = Url::parse(place).ok().filter(|url| url.scheme() == "file") {
            self.local_file(&path.to_file_path().unwrap_or_else(|()| place.into()))?
        } else if is_archive || name.is_some() || place.starts_with(['.', '/']) {
            self.local_file(&base.join(place))?
        } else {
            return parse(text);
        };
        let mut requirement =
            parse(&format!("{}{marker}", name.unwrap_or(project.name().as_str())))?;
        if requirement.name != *project.name() {
            return Err(Error::usage(format!(
                "`{project}` is not a file of `{}`",
                requirement.name
            ))
            .hint("Correct the name before `@`"));
        }
        requirement.version_or_url = Some(version);
        if let (DistFilename::WheelFilename(wheel), true) = (project, requirement.marker.is_true())
        {
            self.named_wheels.push(wheel);
        }
        Ok(requirement)
    }

    fn remote_file(&mut self, url: &Url) -> Result<(DistFilename, VersionOrUrl<Url>)> {
        let file = distribution(&address::segments(url).pop().unwrap_or_default())?;
        let is_family = family::tie(file.name().as_str()).is_some();
        let names_a_source = (is_family && self.torch_address(url)?) || Mirrors::is_pypi_file(url);
        self.access.typed.push(url.clone());
        let version =
            if names_a_source { pinned(&file) } else { VersionOrUrl::Url(address::public(url)) };
        Ok((file, version))
    }

    fn local_file(&mut self, path: &Path) -> Result<(DistFilename, VersionOrUrl<Url>)> {
        if path.is_dir() {
            return Err(unbuilt("A project folder"));
        }
        let file = distribution(&path.file_name().unwrap_or_default().to_string_lossy())?;
        let digest =
            Sha256::of_file(path).map_err(|error| Error::input(error).hint("Check the path"))?;
        self.spec.hashes.entry(file.name().clone()).or_default().insert(digest);
        self.access.local_files.push(path.to_owned());
        let version = pinned(&file);
        Ok((file, version))
    }

    /// Takes what an address in a torch index states. False for any other address.
    fn torch_address(&mut self, url: &Url) -> Result<bool> {
        let Some(TorchAddress { root, shelf, variant }) = TorchAddress::recognise(url) else {
            return Ok(false);
        };
        variant.map(|variant| self.state_variant(variant)).transpose()?;
        self.spec.shelf = shelf.or(self.spec.shelf);
        self.access.first_choices.push((Tree::Torch, root));
        Ok(true)
    }

    pub fn index_url(&mut self, text: &str) -> Result<()> {
        let url = address::parse(text)?;
        if !self.torch_address(&url)? {
            self.access.first_choices.push((Tree::Pypi, address::as_folder(url)));
        }
        Ok(())
    }

    pub fn extra_index(&mut self, text: &str) -> Result<()> {
        let url = address::as_folder(address::parse(text)?);
        if Mirrors::is_known(&Tree::Pypi, &url) {
            self.access.first_choices.push((Tree::Pypi, url));
        } else if !self.torch_address(&url)? {
            self.spec.indexes.push(address::public(&url));
            self.access.typed.push(url);
        }
        Ok(())
    }

    pub fn find_links(&mut self, text: &str, base: &Path) -> Result<()> {
        let local = Url::parse(text)
            .ok()
            .and_then(|url| url.to_file_path().ok().filter(|_| url.scheme() == "file"));
        if local.is_some() || !text.contains("://") {
            let folder = local.unwrap_or_else(|| base.join(text));
            let entries = fs_err::read_dir(folder).map_err(|error| {
                Error::input(error).hint("`--find-links` takes a folder or a URL")
            })?;
            let mut files: Vec<_> =
                entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
            files.sort();
            self.access.local_files.extend(files);
            return Ok(());
        }
        let url = address::parse(text)?;
        if !self.torch_address(&url)? {
            self.spec.find_links.push(address::public(&url));
            self.access.typed.push(url);
        }
        Ok(())
    }
}

pub fn parse(text: &str) -> Result<Requirement> {
    parse_leniently(text).map_err(|cause| {
        Error::usage(address::redact(&format!("`{text}` is not a requirement: {cause}")))
            .hint("Write it as `name`, `name==1.2` or `name[extra]>=1.2`")
    })
}

/// Refuses something that only running its code could turn into a package.
pub fn unbuilt(what: &str) -> Error {
    Error::usage(format!("{what} cannot go into a bundle"))
        .hint("Build it first with `pip wheel --no-deps SOURCE`, and name the wheel's path instead")
}

fn distribution(filename: &str) -> Result<DistFilename> {
    DistFilename::try_from_normalized_filename(filename)
        .ok_or_else(|| unbuilt(&format!("`{filename}` is not named like a wheel or an sdist, and")))
}

fn pinned(file: &DistFilename) -> VersionOrUrl<Url> {
    VersionOrUrl::VersionSpecifier(VersionSpecifier::equals_version(file.version().clone()).into())
}
