//! Gathers what flags, files and pasted commands ask for into one place.

use std::path::{Path, PathBuf};

use url::Url;
use uv_distribution_filename::{DistFilename, WheelFilename};
use uv_normalize::PackageName;
use uv_pep440::VersionSpecifier;
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::place::Place;
use super::requirement::{Requirement, parse_leniently};
use super::sources::Likeness;
use super::torch::split_variant;
use super::{Access, CondaSpec, Format, Spec};
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::base::secrets::redact;
use crate::compat::family;
use crate::error::{Error, Result};
use crate::mirror::known;
use crate::target::{Environment, Platform, Target, Variant};

#[derive(Default)]
pub struct Wants {
    pub spec: Spec,
    pub access: Access,
    pub notes: Vec<String>,
    pub format_is_stated: bool,
    /// Wheels that were named outright, whose tags say something about the target.
    pub named_wheels: Vec<WheelFilename>,
    /// The platform that an export of conda's was made on.
    pub exported_from: Option<Platform>,
    /// What an address hints at, for when nothing else decides the variant.
    pub suggested_variant: Option<Variant>,
    /// The variants that conda specs imply.
    pub conda_variants: Vec<(Variant, CondaSpec, Place)>,
    /// Requirements that were taken in place of a path on a packager's machine.
    pub rebuilt: Vec<String>,
    /// pip's options that have been noted as ignored.
    pub ignored: std::collections::HashSet<&'static str>,
    /// What is being read at present.
    pub place: Place,
    variant_place: Place,
    deferred: Vec<(MarkerTree, Deferred, Place)>,
}

/// Something that counts only where its marker holds, and so waits until the target is known.
pub enum Deferred {
    Line(Line),
    /// A file that a tool's table gives as the source of a requirement.
    Source(Line),
    /// The address of the one index that may supply a project.
    AssignedIndex(PackageName, String),
    Refusal(Error),
}

pub struct Line {
    pub text: String,
    pub force: Force,
    pub hashes: Vec<Sha256>,
    /// Where relative paths start.
    pub base: PathBuf,
}

/// Whether a line adds a package or only limits one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Requirement,
    Constraint,
}

impl Wants {
    /// Reads something that is at `place`, which errors and later messages then name.
    pub fn at<T>(&mut self, place: Place, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.place, place);
        let outcome = read(self);
        let place = std::mem::replace(&mut self.place, outer);
        outcome.map_err(|error| if place.is_in_file() { error.in_file(place) } else { error })
    }

    pub fn state_variant(&mut self, variant: Variant) -> Result<()> {
        match self.spec.variant {
            None => (self.spec.variant, self.variant_place) = (Some(variant), self.place.clone()),
            Some(other) if other != variant => {
                let message = format!(
                    "The request names two variants, {other} ({}) and {variant} ({})",
                    self.variant_place, self.place
                );
                return Err(Error::usage(message).hint(
                    "Keep one; `--cuda`, a torch index address and a `+cu121` version each state it",
                ));
            }
            Some(_) => {}
        }
        Ok(())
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
        let line =
            Line { text: text.to_owned(), force, hashes: hashes.to_vec(), base: base.to_owned() };
        let marker = marker_of(text);
        if marker.is_true() {
            return self.take(&line);
        }
        self.defer(marker, Deferred::Line(line));
        Ok(())
    }

    pub fn defer(&mut self, marker: MarkerTree, effect: Deferred) {
        self.deferred.push((marker, effect, self.place.clone()));
    }

    pub fn settle_deferred(&mut self, target: &Target) -> Result<()> {
        if self.deferred.is_empty() {
            return Ok(());
        }
        // Advice needs no Python, and any will do for what it reads.
        let mut target = target.clone();
        target.python = target.python.or(Some(crate::target::Python::series(12)));
        let environment = Environment::new(&target)?;
        for (marker, effect, place) in std::mem::take(&mut self.deferred) {
            match effect {
                effect if environment.applies(marker, &[]) => {
                    self.at(place, |wants| wants.apply(effect))?
                }
                Deferred::Line(line) => self.keep_dormant(&line),
                Deferred::Source(_) | Deferred::AssignedIndex(..) | Deferred::Refusal(_) => {}
            }
        }
        Ok(())
    }

    fn apply(&mut self, effect: Deferred) -> Result<()> {
        match effect {
            Deferred::Line(line) | Deferred::Source(line) => self.take(&line),
            Deferred::AssignedIndex(name, index) => {
                let private = self.extra_index(&index)?;
                self.access.assigned_indexes.extend(private.map(|url| (name, url)));
                Ok(())
            }
            Deferred::Refusal(error) => Err(error),
        }
    }

    /// A line for another machine stays in the locked request, and has no other effect. Like pip,
    /// this does not mind a file that is missing or a source that cannot be used.
    fn keep_dormant(&mut self, line: &Line) {
        let mut aside = Self::default();
        if aside.take(line).is_ok() {
            self.spec.requirements.extend(aside.spec.requirements);
            self.spec.constraints.extend(aside.spec.constraints);
            for (name, hashes) in aside.spec.hashes {
                self.access.unused_hashes.entry(name).or_default().extend(hashes);
            }
        }
    }

    fn take(&mut self, Line { text, force, hashes, base }: &Line) -> Result<()> {
        let mut requirement = self.read(text.trim(), base)?;
        if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &mut requirement.version_or_url
            && family::includes(requirement.name.as_str())
        {
            let variant;
            (*specifiers, variant) = split_variant(specifiers);
            variant.map(|variant| self.state_variant(variant)).transpose()?;
        }
        if !hashes.is_empty() {
            self.spec.hashes.entry(requirement.name.clone()).or_default().extend(hashes);
        }
        if *force == Force::Requirement && self.place.is_in_file() {
            self.access.places.insert(requirement.name.clone(), self.place.clone());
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
            self.remote_file(&Address::parse(place)?)?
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

    fn remote_file(&mut self, url: &Address) -> Result<(DistFilename, VersionOrUrl<Url>)> {
        let file = distribution(&url.filename())?;
        let is_family = family::member(file.name().as_str()).is_some();
        let is_in_torch_index =
            is_family && matches!(Likeness::of(url.exposed()), Likeness::Known | Likeness::Likely);
        if is_in_torch_index {
            self.torch_address(url)?;
        }
        let names_a_source = is_in_torch_index || known::is_pypi_file(url.exposed());
        self.access.typed.push(url.clone());
        let version = if names_a_source { pinned(&file) } else { VersionOrUrl::Url(url.public()) };
        Ok((file, version))
    }

    fn local_file(&mut self, path: &Path) -> Result<(DistFilename, VersionOrUrl<Url>)> {
        if path.is_dir() {
            return Err(unbuilt("A project folder"));
        }
        if !path.exists() {
            return Err(Error::input(format!("`{}` does not exist", path.display())).hint(
                "Check the path; if `pip freeze` wrote the line on another machine, \
                 write `name==version` in its place, or delete it",
            ));
        }
        let file = distribution(&path.file_name().unwrap_or_default().to_string_lossy())?;
        let digest =
            Sha256::of_file(path).map_err(|error| Error::input(error).hint("Check the path"))?;
        self.spec.hashes.entry(file.name().clone()).or_default().insert(digest);
        self.access.local_files.push(path.to_owned());
        let version = pinned(&file);
        Ok((file, version))
    }
}

/// A line's marker. One that cannot be read counts as true, so that its error is reported.
pub fn marker_of(line: &str) -> MarkerTree {
    let marker = line.split_once(';').map(|(_, marker)| parse_leniently(&format!("any ;{marker}")));
    marker.and_then(Result::ok).map_or(MarkerTree::TRUE, |requirement| requirement.marker)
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
    DistFilename::try_from_normalized_filename(filename)
        .ok_or_else(|| unbuilt(&format!("`{filename}` is not named like a wheel or an sdist, and")))
}

fn pinned(file: &DistFilename) -> VersionOrUrl<Url> {
    VersionOrUrl::VersionSpecifier(VersionSpecifier::equals_version(file.version().clone()).into())
}
