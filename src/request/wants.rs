//! Gathers what flags, files and pasted commands ask for into one place.

use std::path::{Path, PathBuf};

use uv_distribution_filename::WheelFilename;
use uv_normalize::PackageName;
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::place::Place;
use super::torch::split_variant;
use super::{Access, CondaSpec, Format, Spec};
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::compat::family;
use crate::error::{Error, Result};
use crate::request::parse::line;
use crate::request::parse::line::marker_of;
use crate::request::sources;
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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
        outcome.map_err(|error| {
            if place.is_in_file() {
                error.in_file(place)
            } else {
                error
            }
        })
    }

    pub fn state_variant(&mut self, variant: Variant) -> Result<()> {
        match self.spec.variant {
            None => {
                self.spec.variant = Some(variant);
                self.variant_place = self.place.clone();
            }
            Some(other) if other != variant => {
                let message = format!(
                    "The request names two variants, {other} ({}) and {variant} ({})",
                    self.variant_place, self.place
                );
                return Err(Error::usage(message).hint(
                    "Keep one; `--cuda`, a torch index address and a `+cu121` version each state \
                     it",
                ));
            }
            Some(_) => {}
        }
        Ok(())
    }

    pub fn state_format(&mut self, format: Format) -> Result<()> {
        if self.format_is_stated && self.spec.format != format {
            return Err(Error::usage(
                "The request holds conda packages, and `--format pip` was given",
            )
            .hint("Drop `--format pip`"));
        }
        self.spec.format = format;
        self.format_is_stated = true;
        Ok(())
    }

    /// Adds a requirement, a URL or a local file. Relative paths start at `base`.
    pub fn add(&mut self, text: &str, force: Force, hashes: &[Sha256], base: &Path) -> Result<()> {
        let line = Line {
            text: text.to_owned(),
            force,
            hashes: hashes.to_vec(),
            base: base.to_owned(),
        };
        let marker = marker_of(text);
        if marker.is_true() {
            return self.take(&line);
        }
        self.defer(marker, Deferred::Line(line));
        Ok(())
    }

    pub fn add_conda(&mut self, text: &str) -> Result<()> {
        let spec: CondaSpec = text.parse()?;
        if let Some((channel, _)) = text.rsplit_once("::")
            && let Ok(address) = Address::parse(channel)
        {
            self.access.typed.push(address);
        }
        if let Some(variant) = spec.variant() {
            self.conda_variants
                .push((variant, spec.clone(), self.place.clone()));
        }
        self.spec.specs.push(spec);
        Ok(())
    }

    pub fn add_channel(&mut self, text: &str) -> Result<()> {
        let channel = text.parse()?;
        if let Ok(address) = Address::parse(text) {
            self.access.typed.push(address);
        }
        if !self.spec.channels.contains(&channel) {
            self.spec.channels.push(channel);
        }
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
            if environment.applies(marker, &[]) {
                self.at(place, |wants| wants.apply(effect))?;
            } else if let Deferred::Line(line) = effect {
                self.keep_unused(&line);
            }
        }
        Ok(())
    }

    fn apply(&mut self, effect: Deferred) -> Result<()> {
        match effect {
            Deferred::Line(line) | Deferred::Source(line) => self.take(&line),
            Deferred::AssignedIndex(name, index) => {
                if let Some(private) = sources::extra_index(self, &index)? {
                    self.access.assigned_indexes.insert(name, private);
                }
                Ok(())
            }
            Deferred::Refusal(error) => Err(error),
        }
    }

    /// A line for another machine stays in the locked request, and has no other effect. Like pip,
    /// this does not mind a file that is missing or a source that cannot be used.
    fn keep_unused(&mut self, line: &Line) {
        let mut aside = Self::default();
        if aside.take(line).is_ok() {
            self.spec.requirements.extend(aside.spec.requirements);
            self.spec.constraints.extend(aside.spec.constraints);
            for (name, hashes) in aside.spec.hashes {
                self.access
                    .unused_hashes
                    .entry(name)
                    .or_default()
                    .extend(hashes);
            }
        }
    }

    fn take(
        &mut self,
        Line {
            text,
            force,
            hashes,
            base,
        }: &Line,
    ) -> Result<()> {
        let mut requirement = line::read(self, text.trim(), base)?;
        if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &mut requirement.version_or_url
            && family::includes(requirement.name.as_str())
        {
            let (plain, variant) = split_variant(specifiers);
            *specifiers = plain;
            if let Some(variant) = variant {
                self.state_variant(variant)?;
            }
        }
        if !hashes.is_empty() {
            self.spec
                .hashes
                .entry(requirement.name.clone())
                .or_default()
                .extend(hashes);
        }
        if *force == Force::Requirement && self.place.is_in_file() {
            self.access
                .places
                .insert(requirement.name.clone(), self.place.clone());
        }
        match force {
            Force::Requirement => self.spec.requirements.push(requirement),
            Force::Constraint => self.spec.constraints.push(requirement),
        }
        Ok(())
    }
}
