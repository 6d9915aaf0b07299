//! Completes a request once its target is known: torch, the variant, and one normal form.

use super::builder::Wants;
use super::{add, python_range, second_trip};
use crate::base::text::join;
use crate::compat::releases::RELEASES;
use crate::error::{Error, Result};
use crate::request::{
    CondaSpec, Format, Options, Pin, Request, Requirement, Shelf, Spec, split_variant,
};
use crate::target::{Hardware, Target, Variant};

/// Reads what waited for the target, and applies the defaults.
pub fn finish(
    mut wants: Wants,
    options: &Options,
    mut target: Target,
    mut detected: Hardware,
) -> Result<Request> {
    wants.settle_deferred(&target)?;
    add::finish(&mut wants);
    wants.selection.require_found()?;
    if let Some(python) = target.python {
        python_range::check(&wants, python)?;
    }
    add_torch(&mut wants, options)?;
    wants.amend();
    settle_conda_variant(&mut wants)?;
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

/// Takes the variant from the specs. `cpuonly` beside a toolkit still means the CPU build.
fn settle_conda_variant(wants: &mut Wants) -> Result<()> {
    let mut stated = std::mem::take(&mut wants.conda_variants);
    if wants.spec.takes_torch_as_wheel() && wants.spec.variant.is_some() {
        // The wheel has its own CUDA, and the toolkit beside it is for something else.
        stated.clear();
    }
    if stated.iter().any(|(variant, ..)| *variant == Variant::Cpu) {
        stated.retain(|(variant, ..)| *variant == Variant::Cpu);
    }
    // An export lists whatever was there, and one environment can hold several toolkits.
    let is_exported_toolkit = |spec: &CondaSpec| {
        ["cudatoolkit", "cuda-version"].contains(&spec.name.as_str()) && !spec.build().is_empty()
    };
    let is_decided = wants.spec.variant.is_some()
        || stated.iter().any(|(_, spec, _)| !is_exported_toolkit(spec));
    if is_decided {
        stated.retain(|(_, spec, _)| !is_exported_toolkit(spec));
    }
    for (variant, _, place) in stated {
        wants.place = place;
        wants.state_variant(variant)?;
    }
    match wants.spec.variant {
        Some(variant @ (Variant::Rocm(..) | Variant::Xpu))
            if wants.spec.format == Format::Conda =>
        {
            Err(
                Error::usage(format!("No conda channel has the {variant} build of torch"))
                    .hint("Use `--format pip`"),
            )
        }
        _ => Ok(()),
    }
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
