//! Gathers what flags, files and pasted commands ask for into one place.

pub mod sources;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use uv_distribution_filename::WheelFilename;
use uv_normalize::{ExtraName, PackageName};
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::add::Locked;
use super::python_range::PythonRange;
use super::second_trip::Known;
use super::selection::Selection;
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::compat::family;
use crate::error::{Error, Result};
use crate::input::parse::line;
use crate::input::parse::line::marker_of;
use crate::project::lines::name_in;
use crate::request::Place;
use crate::request::{Access, CondaSpec, Format, Spec, names_url, split_variant};
use crate::target::{Environment, Platform, Target, Variant};

#[derive(Clone, Default)]
pub struct Wants {
    pub spec: Spec,
    pub access: Access,
    pub notes: Vec<String>,
    /// Notes that say that the request may lack something.
    pub doubts: Vec<String>,
    pub selection: Selection,
    pub python_ranges: Vec<PythonRange>,
    /// Folders whose own files have been read, each with its extras.
    pub followed: HashSet<(PackageName, Vec<ExtraName>)>,
    /// A project's own overrides give way to these.
    pub overridden_by_flag: Vec<PackageName>,
    /// These replace whatever digests the lines that they override allow.
    override_hashes: BTreeMap<PackageName, BTreeSet<Sha256>>,
    pub format_is_stated: bool,
    /// What `--have` or `--add` has said of the target.
    pub known: Known,
    /// Set under `--add`.
    pub locked: Option<Locked>,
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
    pub ignored: HashSet<&'static str>,
    /// Where pip would be running: the current folder, or that of an environment.yml.
    pub working_folder: PathBuf,
    /// What is being read at present.
    pub place: Place,
    variant_place: Place,
    deferred: Vec<(MarkerTree, Deferred, Place)>,
}

/// Something that counts only where its marker holds, and so waits until the target is known.
#[derive(Clone)]
pub enum Deferred {
    Line(Line),
    /// What a tool's table gives as the source of a requirement.
    Source(Line),
    /// The address of the one index that may supply a project.
    AssignedIndex(PackageName, String),
    Refusal(Error),
    /// Reads something whose very lines depend on the target.
    Reading(Arc<Reading>),
}

type Reading = dyn Fn(&mut Wants, &Environment) -> Result<()> + Send + Sync + RefUnwindSafe;

#[derive(Clone)]
pub struct Line {
    pub text: String,
    pub force: Force,
    pub hashes: Vec<Sha256>,
    /// Where relative paths start.
    pub base: PathBuf,
    pub is_editable: bool,
    /// A project or a lock asks for it, so `--extra` and `--group` are not meant for it.
    pub is_from_project: bool,
}

impl Line {
    fn new(text: &str, force: Force, base: &Path) -> Self {
        Self {
            text: text.to_owned(),
            force,
            hashes: Vec::new(),
            base: base.to_owned(),
            is_editable: false,
            is_from_project: false,
        }
    }

    pub fn editable(text: &str, force: Force, base: &Path) -> Self {
        Self {
            is_editable: true,
            ..Self::new(text, force, base)
        }
    }

    pub fn of_project(text: &str, force: Force, base: &Path) -> Self {
        Self {
            is_from_project: true,
            ..Self::new(text, force, base)
        }
    }
}

/// Whether a line adds a package, limits one, or replaces what others ask of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Force {
    Requirement,
    Constraint,
    Override,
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
        self.add_line(Line {
            hashes: hashes.to_vec(),
            ..Line::new(text, force, base)
        })
    }

    pub fn add_line(&mut self, line: Line) -> Result<()> {
        let marker = marker_of(&line.text);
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

    pub fn defer_reading(
        &mut self,
        read: impl Fn(&mut Self, &Environment) -> Result<()> + Send + Sync + RefUnwindSafe + 'static,
    ) {
        self.defer(MarkerTree::TRUE, Deferred::Reading(Arc::new(read)));
    }

    pub fn settle_deferred(&mut self, target: &Target) -> Result<()> {
        if self.deferred.is_empty() {
            return Ok(());
        }
        // Advice needs no Python, and any will do for what it reads.
        let mut target = target.clone();
        target.python = target.python.or(Some(crate::target::Python::series(12)));
        let environment = Environment::new(&target)?;
        // One project's files may lead to another's.
        while !self.deferred.is_empty() {
            for (marker, effect, place) in std::mem::take(&mut self.deferred) {
                match effect {
                    Deferred::Reading(read) => self.at(place, |wants| read(wants, &environment))?,
                    _ if environment.applies(marker, &[]) => {
                        self.at(place, |wants| wants.apply(effect))?
                    }
                    Deferred::Line(line) => self.keep_unused(&line),
                    Deferred::Source(_) | Deferred::AssignedIndex(..) | Deferred::Refusal(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Puts the overrides in place of the request's own lines, and drops what is excluded.
    pub fn amend(&mut self) {
        let before = self.spec.clone();
        let amendments = before.amendments();
        let spec = &mut self.spec;
        spec.requirements = amendments.apply(&before.requirements);
        spec.constraints
            .retain(|line| !amendments.touches(&line.name));
        spec.specs
            .retain(|own| !before.excludes.iter().any(|name| name.as_str() == own.name));
        spec.hashes.retain(|name, _| !amendments.touches(name));
        spec.hashes.append(&mut self.override_hashes);
    }

    pub fn apply(&mut self, effect: Deferred) -> Result<()> {
        match effect {
            Deferred::Line(line) | Deferred::Source(line) => self.take(&line),
            Deferred::AssignedIndex(name, index) => {
                if let Some(private) = sources::private_index(self, &index)? {
                    self.spec.assigned_indexes.insert(name, private);
                }
                Ok(())
            }
            Deferred::Refusal(error) => Err(error),
            reading @ Deferred::Reading(_) => {
                self.defer(MarkerTree::TRUE, reading);
                Ok(())
            }
        }
    }

    /// A line for another machine stays in the locked request, and has no other effect. Like pip,
    /// this does not mind a file that is missing or a source that cannot be used.
    fn keep_unused(&mut self, line: &Line) {
        let mut aside = Self::default();
        if aside.take(line).is_ok() {
            self.spec.requirements.extend(aside.spec.requirements);
            self.spec.constraints.extend(aside.spec.constraints);
            self.spec.overrides.extend(aside.spec.overrides);
            for (name, hashes) in aside.spec.hashes {
                self.access
                    .unused_hashes
                    .entry(name)
                    .or_default()
                    .extend(hashes);
            }
        }
    }

    fn take(&mut self, line: &Line) -> Result<()> {
        if line.force != Force::Override {
            return self.record(line);
        }
        if name_in(&line.text)
            .parse()
            .is_ok_and(|name| line.is_from_project && self.overridden_by_flag.contains(&name))
        {
            return Ok(());
        }
        std::mem::swap(&mut self.spec.hashes, &mut self.override_hashes);
        let outcome = self.record(line);
        std::mem::swap(&mut self.spec.hashes, &mut self.override_hashes);
        outcome
    }

    fn record(&mut self, line: &Line) -> Result<()> {
        let Line { force, hashes, .. } = line;
        let mut requirement = line::read(self, line)?;
        let is_replaced =
            *force != Force::Override && self.spec.amendments().touches(&requirement.name);
        if let Some(VersionOrUrl::VersionSpecifier(specifiers)) = &mut requirement.version_or_url
            && family::includes(requirement.name.as_str())
        {
            let (plain, variant) = split_variant(specifiers);
            *specifiers = plain;
            if let Some(variant) = variant.filter(|_| !is_replaced) {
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
        if (*force == Force::Requirement || names_url(&requirement)) && self.place.is_in_file() {
            self.access
                .places
                .insert(requirement.name.clone(), self.place.clone());
        }
        match force {
            Force::Requirement => self.spec.requirements.push(requirement),
            Force::Constraint => self.spec.constraints.push(requirement),
            Force::Override => self.spec.overrides.push(requirement),
        }
        Ok(())
    }
}
