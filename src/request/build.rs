//! From options to a request: reads the files, fills in the target and applies the defaults.

use std::sync::Arc;

use super::parse::requirements_txt::{self, Includes};
use super::parse::{self, command, line, pip_arguments, pyproject};
use super::place::Place;
use super::requirement::Requirement;
use super::torch::{Pin, Shelf, split_variant};
use super::wants::{Force, Line, Wants};
use super::{
    CondaSpec, Format, ModelId, Options, Request, Spec, conda, date, extension, python_range,
    second_trip, selection, sources, target,
};
use crate::base::address::Address;
use crate::base::text::join;
use crate::compat::nvidia::downloads;
use crate::compat::releases::RELEASES;
use crate::error::{Error, Result};
use crate::target::{Hardware, Python, Target, Variant};

/// A request that has been read, and the Pythons that it could be for, newest first.
pub struct OpenPython {
    pub candidates: Vec<Python>,
    wants: Wants,
    options: Options,
    target: Target,
    detected: Hardware,
}

impl OpenPython {
    pub fn request(&self, python: Python) -> Result<Request> {
        let mut target = self.target.clone();
        target.python = Some(python);
        finish(
            self.wants.clone(),
            &self.options,
            target,
            self.detected.clone(),
        )
    }
}

/// `base` is what the options add to.
pub fn request(base: Wants, options: &Options) -> Result<Request> {
    let mut wants = gather(base, options)?;
    let (target, detected) = target::work_out(&mut wants, options)?;
    if !target::leaves_python_open(&wants, options, &target)? {
        return finish(wants, options, target, detected);
    }
    let mut candidates = python_range::candidates(&wants)?;
    if wants.spec.specs.iter().any(CondaSpec::wants_free_threading) {
        for python in &mut candidates {
            python.free_threaded = python.minor >= 13;
        }
    }
    let open = OpenPython {
        candidates,
        wants,
        options: options.clone(),
        target,
        detected,
    };
    let mut request = open.request(open.candidates[0])?;
    request.open_python = Some(Arc::new(open));
    Ok(request)
}

/// Reads what waited for the target, and applies the defaults.
fn finish(
    mut wants: Wants,
    options: &Options,
    mut target: Target,
    mut detected: Hardware,
) -> Result<Request> {
    wants.settle_deferred(&target)?;
    extension::finish(&mut wants);
    wants.selection.require_found()?;
    if let Some(python) = target.python {
        python_range::check(&wants, python)?;
    }
    add_torch(&mut wants, options)?;
    wants.amend();
    conda::settle_variant(&mut wants)?;
    second_trip::settle(&mut wants, options, &target)?;
    // The torch that is there has settled the build, so this machine's GPU can only warn.
    if wants.spec.have.held_torch().is_some() && target.hardware.detected {
        detected = std::mem::take(&mut target.hardware);
    }
    settle_variant(&mut wants, &target)?;
    settle_shelf(&mut wants.spec)?;
    if !wants.rebuilt.is_empty() {
        wants.notes.push(format!(
            "These are taken by name, since their lines give a path on the machine that built \
             them: {}. `pip list --format=freeze` writes every version",
            join(&wants.rebuilt, ", ")
        ));
    }
    let Wants {
        mut spec,
        access,
        notes,
        doubts,
        ..
    } = wants;
    sort_lists(&mut spec);
    Ok(Request {
        access: access.with_channels_of(&spec),
        spec,
        target,
        detected,
        notes,
        doubts,
        open_python: None,
        gpu_lists: Vec::new(),
        torch_roots: Vec::new(),
    })
}

/// Reads everything that does not depend on the target.
pub fn gather(mut wants: Wants, options: &Options) -> Result<Wants> {
    wants.working_folder.clone_from(&options.base);
    if let Some(format) = &options.format {
        wants.state_format(format.parse()?)?;
    }
    if let Some(variant) = &options.cuda {
        wants.at(Place::Flag("--cuda"), |wants| {
            wants.state_variant(variant.parse()?)
        })?;
    }
    second_trip::read(&mut wants, options)?;
    for name in &options.upgrade_packages {
        let name = selection::name(&name.to_lowercase())?;
        wants.access.upgraded.push(name);
    }
    gather_sources(&mut wants, options)?;
    gather_selection(&mut wants, options)?;
    gather_packages(&mut wants, options)?;
    gather_groups(&mut wants, options)?;
    wants.access.is_strict = options.strict;
    gather_policy(&mut wants.spec, options)?;
    gather_additions(&mut wants, options)?;
    gather_models(&mut wants, options)?;
    Ok(wants)
}

fn gather_sources(wants: &mut Wants, options: &Options) -> Result<()> {
    for channel in &options.channels {
        wants.add_channel(channel)?;
    }
    if let Some(url) = &options.index_url {
        sources::index_url(wants, url)?;
    }
    for url in &options.indexes {
        sources::extra_index(wants, url)?;
    }
    for place in &options.find_links {
        sources::find_links(wants, place, &options.base)?;
    }
    Ok(())
}

/// What bears on how the packages are read.
fn gather_selection(wants: &mut Wants, options: &Options) -> Result<()> {
    wants.selection.ignores_sources = options.no_sources;
    for name in &options.extras {
        wants.selection.extras.ask(name)?;
    }
    for name in options.groups.iter().filter(|text| !text.contains(':')) {
        wants.selection.groups.ask(name)?;
    }
    for name in &options.excludes {
        wants.spec.excludes.insert(selection::name(name)?);
    }
    for text in &options.overrides {
        wants.at(Place::Flag("--override"), |wants| {
            wants.add(text, Force::Override, &[], &options.base)
        })?;
    }
    wants.overridden_by_flag = wants
        .spec
        .overrides
        .iter()
        .map(|line| line.name.clone())
        .collect();
    Ok(())
}

/// As in pip, a group with no project to belong to is the current folder's.
fn gather_groups(wants: &mut Wants, options: &Options) -> Result<()> {
    let has_project = wants.selection.has_project;
    if !has_project {
        wants.selection.groups.all();
    }
    for text in options
        .groups
        .iter()
        .filter(|text| text.contains(':') || !has_project)
    {
        pyproject::read_group(wants, text, &options.base)?;
    }
    Ok(())
}

fn gather_packages(wants: &mut Wants, options: &Options) -> Result<()> {
    let base = &options.base;
    let includes = &mut Includes::default();
    // A command or a file may settle the format, which decides how the rest is read.
    for text in &options.from_command {
        command::read(wants, text, base)?;
    }
    for path in &options.requirement_files {
        parse::read_file(wants, &base.join(path), includes)?;
    }
    if wants.spec.format == Format::Pip && !options.channels.is_empty() {
        return Err(
            Error::usage("`-c` names a conda channel, and the format is pip").hint(
                "For a constraints file use `--constraint FILE`; for conda add `--format conda`",
            ),
        );
    }
    for text in &options.requirements {
        if wants.spec.format == Format::Conda && !line::is_for_pip(text) {
            wants.add_conda(text)?;
        } else {
            wants.add(text, Force::Requirement, &[], base)?;
        }
    }
    for text in &options.editables {
        wants.add_line(Line::editable(text, Force::Requirement, base))?;
    }
    for text in &options.pip {
        wants.add(text, Force::Requirement, &[], base)?;
    }
    for path in &options.constraint_files {
        requirements_txt::read_file(wants, &base.join(path), Force::Constraint, includes)?;
    }
    for text in &options.build_requirements {
        wants.spec.build_requirements.push(line::parse(text)?);
    }
    Ok(())
}

/// The flags that say which versions count. They overrule what a file has said.
fn gather_policy(spec: &mut Spec, options: &Options) -> Result<()> {
    for list in &options.only_binary {
        pip_arguments::limit_format(list, &mut spec.only_binary, &mut spec.no_binary)?;
    }
    for list in &options.no_binary {
        pip_arguments::limit_format(list, &mut spec.no_binary, &mut spec.only_binary)?;
    }
    if let Some(text) = &options.exclude_newer {
        spec.exclude_newer = Some(date::end_of(text)?);
    }
    if options.nightly {
        spec.shelf = Some(Shelf::Nightly);
    }
    spec.pre |= options.pre;
    spec.no_fixes |= options.no_fixes;
    spec.allow_incompatible |= options.allow_incompatible;
    Ok(())
}

fn gather_additions(wants: &mut Wants, options: &Options) -> Result<()> {
    for text in &options.with {
        wants.spec.with.insert(text.parse()?);
    }
    let things: Vec<_> = wants
        .spec
        .with
        .iter()
        .map(|addition| addition.thing)
        .collect();
    if things.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(Error::usage("`--with` names one thing twice").hint("Keep one version of each"));
    }
    if let Some(path) = &options.nvidia_table {
        let rows = downloads::read(&options.base.join(path))?;
        wants
            .access
            .typed
            .extend(rows.iter().map(|row| row.url.clone()));
        wants.access.nvidia_rows = rows;
    }
    Ok(())
}

fn gather_models(wants: &mut Wants, options: &Options) -> Result<()> {
    const MOST_MODELS: usize = 1000;
    let models = &mut wants.spec.models;
    for text in &options.models {
        let id = text.parse()?;
        if let ModelId::Checkpoint(_) = id {
            wants.access.typed.push(Address::parse(text)?);
        }
        models.insert(id);
    }
    if models.len() > MOST_MODELS {
        let message = format!("The request names more than {MOST_MODELS} models");
        return Err(Error::usage(message).hint("Split it into several bundles"));
    }
    for text in &options.model_files {
        wants.spec.model_files.insert(text.parse()?);
    }
    if !options.model_files.is_empty() && models.iter().all(|id| id.repository().is_none()) {
        return Err(Error::usage(
            "`--model-files` chooses among a repository's files, and none is named",
        )
        .hint("Add `--model ORG/NAME`"));
    }
    Ok(())
}

/// A request with no packages or models, or with a flag that only makes sense for torch, is for torch.
fn add_torch(wants: &mut Wants, options: &Options) -> Result<()> {
    let spec = &wants.spec;
    let names_packages = !spec.requirements.is_empty()
        || !spec.specs.is_empty()
        || !options.requirement_files.is_empty()
        || !options.groups.is_empty()
        || !spec.have.is_empty()
        || wants.locked.is_some();
    let has_torch_flag = options.cuda.is_some()
        || options.states_hardware()
        || options.nightly
        || options.torchaudio.is_some();
    let is_wheel_on_conda = spec.format == Format::Conda
        && spec
            .requirements
            .iter()
            .any(|line| line.name.as_str() == "torch");
    let is_named = is_wheel_on_conda || spec.specs.iter().any(CondaSpec::is_torch);
    let is_there = spec.have.torch().is_some();
    let names_nothing = !names_packages && spec.models.is_empty();
    let is_implied = !is_named && !is_there && (has_torch_flag || names_nothing);
    let (had_torch, is_asked) = (spec.torch.is_some(), options.torch.is_some());

    // Under `--add` the pins are the lock's, and those of the companions go with its torch.
    let follow = |own: &Option<Pin>| {
        own.clone()
            .map(|own| if is_asked { Pin::latest() } else { own })
    };
    let (torchvision, torchaudio) = (follow(&spec.torchvision), follow(&spec.torchaudio));
    let torch = spec.torch.clone().or(is_implied.then(Pin::latest));
    wants.spec.torch = pin(wants, options.torch.as_deref(), torch)?;
    let brings_torchvision =
        wants.spec.torch.is_some() && !had_torch && !is_there && (is_asked || !names_packages);
    let torchvision = torchvision.or(brings_torchvision.then(Pin::latest));
    wants.spec.torchvision = pin(wants, options.torchvision.as_deref(), torchvision)?;
    wants.spec.torchaudio = pin(wants, options.torchaudio.as_deref(), torchaudio)?;
    let Spec {
        torch,
        torchvision,
        torchaudio,
        excludes,
        ..
    } = &mut wants.spec;
    for (name, pin) in [
        ("torch", torch),
        ("torchvision", torchvision),
        ("torchaudio", torchaudio),
    ] {
        pin.take_if(|_| excludes.iter().any(|own| own.as_str() == name));
    }
    Ok(())
}

fn pin(wants: &mut Wants, flag: Option<&str>, otherwise: Option<Pin>) -> Result<Option<Pin>> {
    let Some(text) = flag else {
        return Ok(otherwise);
    };
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let (specifiers, variant) = split_variant(&text.parse::<Pin>()?.0);
    if let Some(variant) = variant {
        wants.state_variant(variant)?;
    }
    Ok(Some(Pin(specifiers)))
}

fn settle_variant(wants: &mut Wants, target: &Target) -> Result<()> {
    let variant = &mut wants.spec.variant;
    if variant.is_none() && !target.hardware.is_known() {
        *variant = wants.suggested_variant;
    }
    if target.platform.is_macos() {
        let variant = *variant.get_or_insert(Variant::Cpu);
        if variant != Variant::Cpu {
            return Err(
                Error::usage(format!("There is no {variant} build of torch for macOS"))
                    .hint("Drop `--cuda`; the macOS build uses Apple's GPUs by itself"),
            );
        }
    }
    Ok(())
}

/// The long-term release is kept apart from the others, and needs no flag of its own.
fn settle_shelf(spec: &mut Spec) -> Result<()> {
    let wanted = spec.torch_range();
    let allowed: Vec<_> = RELEASES
        .iter()
        .filter(|release| wanted.contains(&release.torch))
        .collect();
    if !allowed.is_empty() && allowed.iter().all(|release| release.folder.is_some()) {
        spec.shelf.get_or_insert(Shelf::Lts);
    }
    if spec.format == Format::Conda && spec.shelf == Some(Shelf::Nightly) {
        return Err(
            Error::usage("PyTorch publishes no nightly conda packages").hint("Use `--format pip`")
        );
    }
    Ok(())
}

/// The order in which things were asked for must not show in the lock.
fn sort_lists(spec: &mut Spec) {
    for list in [
        &mut spec.requirements,
        &mut spec.constraints,
        &mut spec.overrides,
        &mut spec.build_requirements,
    ] {
        list.sort_by_cached_key(Requirement::to_string);
        list.dedup();
    }
    spec.specs.sort_by_cached_key(ToString::to_string);
    spec.specs.dedup();
}
