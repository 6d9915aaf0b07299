//! Why a build was chosen, in words.

use std::collections::{BTreeMap, BTreeSet};

use uv_pep440::Version;

use super::accelerators;
use super::advice::{Choice, Objection, Question};
use super::nvidia::architectures::Architectures;
use super::nvidia::gpus;
use super::nvidia::toolkits::{self, Support, Toolkit};
use super::releases::RELEASES;
use crate::base::text::join;
use crate::target::{MajorMinor, Target, Variant};

pub const INFERRED: &str = "This rests on a table row that is inferred, not confirmed; check.py \
                            tests a real kernel on the target";

/// The cards, and the newest CUDA that the driver fully supports.
pub fn describe_machine(target: &Target) -> Vec<String> {
    let mut lines = Vec::new();
    for gpu in &target.hardware.gpus {
        let doubt = if gpus::is_inferred(gpu) {
            ", inferred from its chip"
        } else {
            ""
        };
        lines.push(format!("GPU: {gpu}{doubt}"));
    }
    let others = target.hardware.accelerators.iter();
    lines.extend(others.map(|card| format!("GPU: {card}")));
    if let Some(ceiling) = toolkits::ceiling(target) {
        let version = target
            .hardware
            .driver
            .map(|driver| format!("{driver}, with "))
            .unwrap_or_default();
        lines.push(format!(
            "Driver: {version}full support for CUDA up to {ceiling}"
        ));
    }
    lines
}

/// The choice, what it rests on, why anything newer is out, and what a newer driver would gain.
pub fn explain(question: &Question, choice: &Choice) -> Vec<String> {
    let Choice {
        release, variant, ..
    } = *choice;
    let mut lines = vec![format!(
        "Choice: torch {}, torchvision {}, {variant}",
        release.torch, release.torchvision
    )];
    lines.extend(caveats(question, choice));
    if question.target.python.is_none() {
        lines.push(format!(
            "No Python was stated; this torch is for Python {} to {}",
            release.python_min, release.python_max
        ));
    }
    for (reason, variants) in newer_builds(question, choice) {
        lines.push(format!(
            "Newer builds ({}) are out: {reason}",
            join(variants, ", ")
        ));
    }
    lines.extend(first_not_built(question, &release.torch));
    lines.extend(driver_update(question, Some(choice)));
    lines
}

pub fn by_its_own_list(row: &Architectures) -> String {
    format!(
        "torch {} {} says that it has code for {}",
        row.torch_min,
        row.variant,
        join(row.capabilities(), ", ")
    )
}

/// What the user should know about running one build.
pub fn caveats(question: &Question, choice: &Choice) -> Vec<String> {
    let target = question.target;
    let torch = &choice.release.torch;
    let Some(cuda) = choice.variant.cuda() else {
        return accelerators::caveats(question, choice);
    };
    let Some((code, is_borrowed)) = question.code(torch, choice.variant) else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    if toolkits::ceiling(target).is_none()
        && let Some(assumed) = assumed_driver(target, cuda)
    {
        lines.push(format!(
            "No driver was stated, so it is assumed to be {assumed}; check with `--driver`"
        ));
    }
    if target.hardware.gpus.is_empty() {
        lines.push(format!(
            "No GPU was stated, so it is assumed to be one that this build has code for ({}); \
             check with `--gpu`",
            join(code.capabilities(), ", ")
        ));
    }
    if choice.support == Support::Minor {
        lines.push(format!(
            "The driver runs CUDA {cuda} only through minor-version compatibility: built-in \
             kernels work, but code compiled at run time may not"
        ));
    }
    let has_ada = target
        .hardware
        .gpus
        .iter()
        .any(|gpu| gpu.capability == MajorMinor(8, 9));
    if has_ada && *torch < Version::new([1, 13]) {
        lines.push(
            "Before torch 1.13, operations that are compiled at run time, such as `prod`, fail \
             on compute capability 8.9"
                .to_owned(),
        );
    }
    if is_borrowed {
        lines.push(
            "This conda build is not in the tables; its GPU support is inferred from the wheel \
             of the same CUDA version"
                .to_owned(),
        );
    } else if choice.is_inferred {
        lines.push(INFERRED.to_owned());
    }
    lines
}

fn assumed_driver(target: &Target, cuda: MajorMinor) -> Option<String> {
    if let Some(last) = toolkits::highest_possible(target)
        && last.cuda < cuda
    {
        return Some(format!("the card's last branch, {}", last.branch));
    }
    Some(format!(
        "{} or later",
        Toolkit::find(cuda)?.driver(target.platform)?
    ))
}

/// The variants of later releases, and the later variants of this one, by why they were not chosen.
fn newer_builds(question: &Question, choice: &Choice) -> BTreeMap<String, BTreeSet<Variant>> {
    let chosen = &choice.release.torch;
    let later = question
        .releases()
        .filter(|release| release.torch > *chosen);
    let mut by_reason = BTreeMap::<_, BTreeSet<_>>::new();
    for release in later.chain([choice.release]) {
        let is_later = release.torch > *chosen;
        for (variant, _) in question.variants(release) {
            if !is_later && variant <= choice.variant {
                continue;
            }
            let reason = match question.judge(release, variant) {
                Ok(_) if is_later => {
                    "the other requirements or the mirrors rule them out".to_owned()
                }
                Ok(_) | Err(Objection::Unknown | Objection::OtherMaker) => continue,
                Err(Objection::NoCode(gpu)) => {
                    format!(
                        "they have no code for compute capability {}",
                        gpu.capability
                    )
                }
                Err(Objection::NotFor(card)) => format!("they have no code for {card}"),
                Err(Objection::OldDriver) => "they need a newer driver".to_owned(),
            };
            by_reason.entry(reason).or_default().insert(variant);
        }
    }
    by_reason
}

/// Where the releases after `chosen` stop being built for the target.
fn first_not_built(question: &Question, chosen: &Version) -> Option<String> {
    let target = question.target;
    let mut later = RELEASES
        .iter()
        .filter(|release| release.torch > *chosen && question.torch.contains(&release.torch));
    let release = later.find(|release| !release.installs_on(target, question.needs_torchvision))?;
    let what = match target.python {
        Some(python) if !release.supports(python) => format!("Python {python}"),
        _ => target.to_string(),
    };
    Some(format!(
        "torch {} and later are not built for {what}",
        release.torch
    ))
}

/// What the newest driver would gain over the `present` choice, if the driver is known and matters.
pub(super) fn driver_update(question: &Question, present: Option<&Choice>) -> Option<String> {
    let target = question.target;
    let uses_cuda = question
        .variant
        .is_none_or(|variant| variant.cuda().is_some());
    if !uses_cuda || toolkits::ceiling(target).is_none() {
        return None;
    }
    let updated = Question {
        target: &target.with_any_driver(),
        ..question.clone()
    };
    let merit = |choice: &Choice| (&choice.release.torch, choice.support);
    let best = updated.choices().into_iter().next();
    let Some(best) = best.filter(|best| present.is_none_or(|now| merit(best) > merit(now))) else {
        let mut line = "A driver update would gain no newer torch".to_owned();
        if let Some(last) = toolkits::highest_possible(target) {
            line += &format!("; the card's drivers end with branch {}", last.branch);
        }
        return Some(line);
    };
    let toolkit = Toolkit::find(best.variant.cuda()?)?;
    let driver = if best.support == Support::Full {
        toolkit.driver(target.platform)?
    } else {
        toolkit.oldest_driver(target.platform)?
    };
    Some(format!(
        "Updating the driver to {driver} or later would allow torch {} with {}",
        best.release.torch, best.variant
    ))
}
