//! Why a build cannot run, and what to take instead, in words.

use pubgrub::Ranges;
use uv_pep440::Version;

use super::accelerators;
use super::advice::{Choice, Objection, Question};
use super::nvidia::toolkits::{self, Support, Toolkit};
use super::reasons::driver_update;
use super::releases::{self, RELEASES, Release};
use crate::base::text::join;
use crate::error::{Error, Reason};
use crate::target::{MajorMinor, Maker, Target, Variant};

const FALSE_COMFORT: &str = "`torch.cuda.is_available()` says True all the same; the first kernel \
                             then fails with \"no kernel image is available\"";

/// Why one build cannot run. `None` if it can, or if that is not known.
pub fn objection(question: &Question, torch: &Version, variant: Variant) -> Option<String> {
    if let Some(text) = other_maker(question, variant) {
        return Some(text);
    }
    let Some(cuda) = variant.cuda() else {
        return accelerators::objection(question, torch, variant);
    };
    let objection = match releases::find(torch) {
        Some(release) => question.judge(release, variant).err()?,
        // Of a release that is newer than the tables, only the CUDA version is known, and what it
        // says itself.
        None if toolkits::support(question.target, cuda) == Support::None => Objection::OldDriver,
        None => Objection::NoCode(question.card_without_code(torch, variant)?.clone()),
    };
    let problem = match objection {
        Objection::NoCode(gpu) => {
            let (code, _) = question.code(&torch.only_release(), variant)?;
            format!(
                "has no code for {gpu}, only for {}. {FALSE_COMFORT}",
                join(code.capabilities(), ", ")
            )
        }
        Objection::OldDriver => needs_driver(question.target, cuda)?,
        Objection::Unknown | Objection::OtherMaker | Objection::NotFor(_) => return None,
    };
    Some(format!("torch {torch} {variant} {problem}"))
}

fn other_maker(question: &Question, variant: Variant) -> Option<String> {
    let (built_for, present) = question.maker_mismatch(variant)?;
    Some(format!(
        "The {variant} build is for {built_for}'s cards, and the target's is {present}'s"
    ))
}

fn needs_driver(target: &Target, cuda: MajorMinor) -> Option<String> {
    let needed =
        match Toolkit::find(cuda).and_then(|toolkit| toolkit.oldest_driver(target.platform)) {
            Some(driver) => format!("driver {driver} or later"),
            None => "a newer driver".to_owned(),
        };
    let ceiling = toolkits::assumed_ceiling(target)?;
    Some(format!(
        "needs {needed}, and the target's driver stops at CUDA {ceiling}"
    ))
}

/// The error for a question that has no choices.
pub fn refusal(question: &Question) -> Error {
    let others = Question {
        torch: Ranges::full(),
        variant: None,
        ..question.clone()
    }
    .choices();
    let is_mismatch =
        (question.variant).is_some_and(|variant| question.maker_mismatch(variant).is_some());
    if question.maker() != Maker::Nvidia && !is_mismatch {
        return accelerators::refusal(question, nearest(question, &others));
    }
    let way_out = match nearest(question, &others) {
        Some(nearest) => Some(nearest),
        None => driver_update(question, None),
    };
    let insist = if question.variant.is_some() {
        "`--allow-incompatible` fetches it anyway"
    } else {
        "`--cuda VERSION --allow-incompatible` fetches a CUDA build anyway"
    };
    Error::unsatisfiable(problem(question, !others.is_empty()))
        .because(Reason::CannotRun)
        .with_hints(way_out)
        .hint(format!("`--cuda cpu` takes the CPU build; {insist}"))
}

fn problem(question: &Question, do_others_run: bool) -> String {
    if let Some(text) = question
        .variant
        .and_then(|variant| other_maker(question, variant))
    {
        return text;
    }
    let newest_build =
        |release: &'static Release| Some((release, question.variants(release).pop()?.0));
    let Some((release, variant)) = question.releases().rev().find_map(newest_build) else {
        return format!(
            "The tables have no such build of torch for {}",
            question.target
        );
    };
    // Where nothing at all runs, the fault of one build that nobody named would be beside the
    // point.
    if (do_others_run || question.variant.is_some())
        && let Some(text) = objection(question, &release.torch, variant)
    {
        return text;
    }
    nothing_runs(question)
}

/// Of the builds that run, the one nearest to what was asked for.
fn nearest(question: &Question, others: &[Choice]) -> Option<String> {
    let place = |release: &Release| {
        RELEASES
            .iter()
            .position(|other| other.torch == release.torch)
            .unwrap_or_default()
    };
    let asked = match question.releases().next_back() {
        Some(release) if question.torch != Ranges::full() => place(release),
        _ => RELEASES.len(),
    };
    let near = others
        .iter()
        .min_by_key(|choice| place(choice.release).abs_diff(asked))?;
    let (torch, variant) = (&near.release.torch, near.variant);
    let or_later = if place(near.release) > asked {
        " or later"
    } else {
        ""
    };
    Some(format!(
        "The nearest that runs is torch {torch} with {variant}{or_later} (`--torch {torch} \
         --cuda {variant}`)"
    ))
}

/// Blames the card, the Python or the driver, by seeing what would run with the last two left open.
fn nothing_runs(question: &Question) -> String {
    let target = question.target;
    let old_driver =
        format!("The driver is too old for every CUDA build of torch that suits {target}");
    if target.hardware.gpus.is_empty() {
        return old_driver;
    }
    let cards = join(&target.hardware.gpus, " and ");
    let mut only_cards = target.with_any_driver();
    only_cards.python = None;
    let ever = Question {
        target: &only_cards,
        torch: Ranges::full(),
        ..question.clone()
    }
    .choices();
    let Some(Choice { release: last, .. }) = ever.first() else {
        let start = match toolkits::usable(target).last() {
            Some(cuda) => format!("The card and driver allow CUDA toolkits up to {cuda}, but no"),
            None => "No".to_owned(),
        };
        return format!("{start} torch in the table has code for {cards}. {FALSE_COMFORT}");
    };
    if question.releases().any(|release| {
        ever.iter()
            .any(|choice| choice.release.torch == release.torch)
    }) {
        return old_driver;
    }
    format!(
        "No torch for {target} has code for {cards}; torch {} does, with Python {} to {}",
        last.torch, last.python_min, last.python_max
    )
}
