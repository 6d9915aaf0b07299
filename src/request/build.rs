//! From options to a request: reads the files, fills in the target and applies the defaults.

use jiff::Timestamp;
use jiff::civil::Date;

use super::parse::requirements_txt::Includes;
use super::place::Place;
use super::requirement::{Requirement, range_of};
use super::torch::{Pin, Shelf, split_variant};
use super::wants::{Force, Wants};
use super::{Access, CondaSpec, Format, Options, Request, wants};
use crate::base::text::join;
use crate::compat::nvidia::downloads;
use crate::compat::releases::RELEASES;
use crate::error::{Error, Result};
use crate::target::{Platform, Variant};

impl Request {
    /// Validates options and reads the files that they name. With no platform among them, it
    /// asks this machine for whatever is not stated.
    pub fn new(options: &Options) -> Result<Self> {
        let request = Self::for_advice(options)?;
        if request.spec.has_packages() {
            request.target.require_python()?;
        } else if request.spec.with.is_empty() {
            return Err(Error::usage("The request names nothing to fetch")
                .hint("Name a package, or drop `--torch none`"));
        }
        Ok(request)
    }

    /// Advice can do without a Python.
    pub(crate) fn for_advice(options: &Options) -> Result<Self> {
        let mut wants = Wants::default();
        wants.gather(options)?;
        let (target, detected) = wants.target(options)?;
        wants.settle_deferred(&target)?;
        wants.add_torch(options)?;
        wants.settle_conda_variant()?;
        if !target.hardware.is_known() {
            wants.spec.variant = wants.spec.variant.or(wants.suggested_variant);
        }
        wants.settle_variant(target.platform)?;
        if !wants.rebuilt.is_empty() {
            wants.notes.push(format!(
                "These are taken by name, since their lines give a path on the machine that built \
                 them: {}. `pip list --format=freeze` writes every version",
                join(&wants.rebuilt, ", ")
            ));
        }
        let Wants { mut spec, access, notes, .. } = wants;
        for list in [&mut spec.requirements, &mut spec.constraints, &mut spec.build_requirements] {
            list.sort_by_cached_key(Requirement::to_string);
            list.dedup();
        }
        spec.specs.sort_by_cached_key(ToString::to_string);
        spec.specs.dedup();
        if spec.format == Format::Conda && spec.shelf == Some(Shelf::Nightly) {
            return Err(Error::usage("PyTorch publishes no nightly conda packages")
                .hint("Use `--format pip`"));
        }

        Ok(Self { access: access.with_channels_of(&spec), spec, target, detected, notes })
    }
}

impl Access {
    /// Takes only the options that say where files are, for a run that fetches a lock.
    pub fn for_lock(options: &Options) -> Result<Self> {
        let Options { index_url, indexes, find_links, .. } = options.clone();
        if *options != (Options { index_url, indexes, find_links, ..Options::default() }) {
            return Err(Error::usage(
                "`--lock` fetches exactly the locked files, so it takes no request",
            )
            .hint("Drop the request, or add `--locked` to check that the lock still matches it"));
        }
        let mut wants = Wants::default();
        wants.gather(options)?;
        Ok(wants.access)
    }
}

impl Wants {
    fn gather(&mut self, options: &Options) -> Result<()> {
        let (base, includes) = (&options.base, &mut Includes::default());
        options.format.iter().try_for_each(|format| self.state_format(format.parse()?))?;
        if let Some(variant) = &options.cuda {
            self.at(Place::Flag("--cuda"), |wants| wants.state_variant(variant.parse()?))?;
        }
        options.channels.iter().try_for_each(|channel| self.add_channel(channel))?;
        options.index_url.iter().try_for_each(|url| self.index_url(url))?;
        options.indexes.iter().try_for_each(|url| self.extra_index(url).map(drop))?;
        options.find_links.iter().try_for_each(|place| self.find_links(place, base))?;
        // A command or a file may settle the format, which decides how the rest is read.
        options.from_command.iter().try_for_each(|text| self.command(text, base))?;
        options
            .requirement_files
            .iter()
            .try_for_each(|path| self.file(&base.join(path), includes))?;
        if self.spec.format == Format::Pip && !options.channels.is_empty() {
            return Err(Error::usage("`-c` names a conda channel, and the format is pip").hint(
                "For a constraints file use `--constraint FILE`; for conda add `--format conda`",
            ));
        }
        options.requirements.iter().try_for_each(|text| match self.spec.format {
            Format::Pip => self.add(text, Force::Requirement, &[], base),
            Format::Conda => self.add_conda(text),
        })?;
        options.pip.iter().try_for_each(|text| self.add(text, Force::Requirement, &[], base))?;
        options.constraint_files.iter().try_for_each(|path| {
            self.requirements_file(&base.join(path), Force::Constraint, includes)
        })?;
        let spec = &mut self.spec;
        spec.build_requirements = options
            .build_requirements
            .iter()
            .map(|text| wants::parse(text))
            .collect::<Result<_>>()?;
        for list in &options.only_binary {
            super::parse::pip_arguments::limit_format(
                list,
                &mut spec.only_binary,
                &mut spec.no_binary,
            )?;
        }
        spec.exclude_newer =
            options.exclude_newer.as_deref().map(cutoff).transpose()?.or(spec.exclude_newer);
        spec.shelf = options.nightly.then_some(Shelf::Nightly).or(spec.shelf);
        spec.pre |= options.pre;
        (spec.no_fixes, spec.allow_incompatible) = (options.no_fixes, options.allow_incompatible);
        spec.with = options.with.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        if spec.with.iter().zip(spec.with.iter().skip(1)).any(|(a, b)| a.thing == b.thing) {
            return Err(
                Error::usage("`--with` names one thing twice").hint("Keep one version of each")
            );
        }
        self.access.nvidia_rows = options
            .nvidia_table
            .as_ref()
            .map(|path| downloads::read(&base.join(path)))
            .transpose()?
            .unwrap_or_default();
        self.access.typed.extend(self.access.nvidia_rows.iter().map(|row| row.url.clone()));
        Ok(())
    }

    fn add_torch(&mut self, options: &Options) -> Result<()> {
        let names_packages = !self.spec.requirements.is_empty()
            || !self.spec.specs.is_empty()
            || !options.requirement_files.is_empty();
        let implied = !names_packages
            || options.cuda.is_some()
            || options.states_hardware()
            || options.nightly
            || options.torchaudio.is_some();
        let as_wheel = self.spec.format == Format::Conda
            && self.spec.requirements.iter().any(|line| line.name.as_str() == "torch");
        let is_named = as_wheel || self.spec.specs.iter().any(CondaSpec::is_torch);
        self.spec.torch = self.pin(options.torch.as_deref(), implied && !is_named)?;
        let brings_partner =
            self.spec.torch.is_some() && (options.torch.is_some() || !names_packages);
        self.spec.torchvision = self.pin(options.torchvision.as_deref(), brings_partner)?;
        self.spec.torchaudio = self.pin(options.torchaudio.as_deref(), false)?;
        Ok(())
    }

    fn pin(&mut self, flag: Option<&str>, implied: bool) -> Result<Option<Pin>> {
        match flag {
            None => Ok(implied.then(Pin::latest)),
            Some(text) if text.trim().eq_ignore_ascii_case("none") => Ok(None),
            Some(text) => {
                let (specifiers, variant) = split_variant(&text.parse::<Pin>()?.0);
                variant.map(|variant| self.state_variant(variant)).transpose()?;
                Ok(Some(Pin(specifiers)))
            }
        }
    }

    fn settle_variant(&mut self, platform: Platform) -> Result<()> {
        let spec = &mut self.spec;
        let wanted = spec.torch_range();
        let mut releases =
            RELEASES.iter().filter(|release| wanted.contains(&release.torch)).peekable();
        if releases.peek().is_some() && releases.all(|release| release.folder.is_some()) {
            spec.shelf = spec.shelf.or(Some(Shelf::Lts));
        }
        match spec.variant {
            None if platform.is_macos() => spec.variant = Some(Variant::Cpu),
            Some(variant) if platform.is_macos() && variant != Variant::Cpu => {
                return Err(Error::usage(format!(
                    "There is no {variant} build of torch for macOS"
                ))
                .hint("Drop `--cuda`; the macOS build uses Apple's GPUs by itself"));
            }
            _ => {}
        }
        Ok(())
    }
}

impl super::Spec {
    /// The torch versions that the request allows, by flag, requirement or constraint.
    pub fn torch_range(&self) -> pubgrub::Ranges<uv_pep440::Version> {
        let lines = self.requirements.iter().chain(&self.constraints);
        let about_torch =
            lines.filter(|line| line.name.as_str() == "torch" && line.marker.is_true());
        let pinned = self.torch.as_ref().map_or_else(pubgrub::Ranges::full, Pin::range);
        let by_conda = self
            .specs
            .iter()
            .filter(|spec| spec.is_torch())
            .filter_map(|spec| Some(spec.pin()?.range()));
        about_torch
            .map(range_of)
            .chain(by_conda)
            .fold(pinned, |range, other| range.intersection(&other))
    }
}

/// A date means the end of that day in UTC, so that the lock is the same in every time zone.
pub(super) fn cutoff(text: &str) -> Result<Timestamp> {
    let end_of_day =
        || text.parse::<Date>().ok()?.at(23, 59, 59, 0).to_zoned(jiff::tz::TimeZone::UTC).ok();
    text.parse().ok().or_else(|| Some(end_of_day()?.timestamp())).ok_or_else(|| {
        Error::usage(format!("`{text}` is not a date"))
            .hint("Write it as `2025-01-31` or `2025-01-31T12:00:00Z`")
    })
}
