//! Fits the build to the GPU: picks the variant when none is stated, and refuses one that cannot run.

use uv_pep440::Version;

use super::Resolver;
use crate::base::text::join;
use crate::compat::advice::{Choice, Question};
use crate::compat::releases;
use crate::compat::releases::RELEASES;
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::plan::{Plan, Source};
use crate::request::{Format, Request, Shelf};
use crate::target::Variant;

impl Resolver {
    pub(super) async fn fitted(
        &self,
        request: &Request,
        previous: Option<&Plan>,
        upgrade: bool,
    ) -> Result<Plan> {
        let (spec, mut question) = (&request.spec, request.question());
        let is_unreleased = matches!(spec.shelf, Some(Shelf::Nightly | Shelf::Test));
        if let Some(newest) = RELEASES.last().filter(|_| is_unreleased) {
            question.torch = pubgrub::Ranges::singleton(newest.torch.clone());
        }
        if spec.variant.is_some_and(|variant| question.is_for_other_maker(variant))
            && !spec.allow_incompatible
        {
            return Err(question.refusal());
        }
        let asks_for_torch =
            spec.core().next().is_some() || spec.specs.iter().any(|spec| spec.is_torch());
        let may_choose = question.target.hardware.is_known()
            && spec.variant.is_none_or(|variant| variant.cuda().is_some());
        let mut choices = if may_choose { question.choices() } else { Vec::new() };
        let passed_over = keep_completable(&mut choices, request);
        let is_free =
            !may_choose || (spec.variant.is_some() && (spec.allow_incompatible || is_unreleased));
        if is_free || choices.is_empty() {
            let is_in_tables = question.releases().any(|release| {
                !question.variants(release).is_empty()
                    && spec
                        .variant
                        .is_none_or(|variant| question.objection(&release.torch, variant).is_some())
            });
            if !is_free && asks_for_torch && is_in_tables {
                return Err(question.refusal());
            }
            return match self.packages(request, previous, upgrade).await {
                Ok(plan) => judged(plan, request),
                // The variant turned out to be needed, and the tables cannot supply it.
                Err(error) if error.reason() == Some(Reason::NeedsVariant) && !is_free => {
                    Err(question.refusal())
                }
                Err(error) => Err(error),
            };
        }
        let locked = previous
            .filter(|_| !upgrade)
            .and_then(|lock| Some((lock.variant?, lock.torch()?.only_release())));
        choices.sort_by_key(|choice| {
            locked.as_ref() != Some(&(choice.variant, choice.release.torch.clone()))
        });
        let (mut tried, mut best, mut failures) = (Vec::new(), None::<(usize, Plan)>, Vec::new());
        // One solve covers all of a variant's releases, and a later variant is tried only if it could do better.
        for (rank, choice) in choices.iter().enumerate() {
            if best.as_ref().is_some_and(|(best, _)| *best <= rank)
                || tried.contains(&choice.variant)
            {
                continue;
            }
            tried.push(choice.variant);
            match self
                .packages(
                    &narrowed(request, choice.variant, &choices, is_unreleased)?,
                    previous,
                    upgrade,
                )
                .await
                .map(|plan| (plan.torch(), plan))
            {
                Ok((None, plan)) => {
                    return Ok(Plan { spec: spec.clone(), variant: spec.variant, ..plan });
                }
                Ok((Some(torch), plan)) => {
                    let rank = choices
                        .iter()
                        .position(|other| {
                            other.variant == choice.variant
                                && other.release.torch == torch.only_release()
                        })
                        .unwrap_or(rank);
                    best = best.into_iter().chain([(rank, plan)]).min_by_key(|(rank, _)| *rank);
                }
                Err(error) if error.kind() == ErrorKind::Unsatisfiable => failures.push(error),
                Err(error) if best.is_none() => return Err(error),
                Err(error) => self
                    .reader
                    .pages
                    .network
                    .reporter
                    .note(format!("Passed over {}: {error}", choice.variant)),
            }
        }
        let Some((rank, plan)) = best else {
            let error = failures
                .into_iter()
                .min_by_key(|error| error.reason() == Some(Reason::TorchNotListed))
                .unwrap_or_else(|| question.refusal());
            return Err(error.hint(format!("Only builds that run on the GPU and driver were tried ({}); `torchferry advise` lists them", join(tried, ", "))));
        };
        let mut plan = Plan { spec: spec.clone(), ..plan };
        question.is_unofficial = is_unofficial(&plan);
        let choice = question.judge(choices[rank].release, choices[rank].variant).map_or(
            choices[rank],
            |judged| Choice {
                is_inferred: judged.is_inferred || choices[rank].is_inferred,
                ..judged
            },
        );
        let reasons = match is_unreleased {
            true => vec![format!(
                "GPU support of unreleased builds is unknown; {} suits the newest release",
                choice.variant
            )],
            false if spec.variant.is_some() && question.torch != pubgrub::Ranges::full() => {
                question.caveats(&choice)
            }
            false => question.explain(&choice),
        };
        plan.notes = [question.describe_machine(), reasons, passed_over, plan.notes].concat();
        Ok(plan)
    }
}

/// Drops the variants whose toolkit or cuDNN is asked for and cannot be had, unless that is all of
/// them. Returns a note if the best choice was among them.
fn keep_completable(choices: &mut Vec<Choice>, request: &Request) -> Vec<String> {
    let rows_for =
        |choice: &Choice| super::nvidia::choose_rows(request, choice.variant.cuda(), &[]);
    let Some(first) = choices.iter().position(|choice| rows_for(choice).is_ok()) else {
        return Vec::new();
    };
    let mut notes = Vec::new();
    if let Some(error) = rows_for(&choices[0]).err().filter(|_| first > 0) {
        notes.push(format!("Passed over {}: {error}", choices[0].variant));
    }
    choices.retain(|choice| rows_for(choice).is_ok());
    notes
}

/// The request for one variant, limited to the releases of it that run.
fn narrowed(
    request: &Request,
    variant: Variant,
    choices: &[Choice],
    is_unreleased: bool,
) -> Result<Request> {
    let mut request = request.clone();
    request.spec.variant = Some(variant);
    let runs: Vec<&Version> = choices
        .iter()
        .filter(|choice| choice.variant == variant)
        .map(|choice| &choice.release.torch)
        .collect();
    let (Some(oldest), Some(newest), false) = (runs.iter().min(), runs.iter().max(), is_unreleased)
    else {
        return Ok(request);
    };
    let between = RELEASES
        .iter()
        .map(|release| &release.torch)
        .filter(|torch| (oldest..newest).contains(&torch) && !runs.contains(torch));
    let range =
        format!(">={oldest},<={newest}{}", join(between.map(|torch| format!(",!={torch}")), ""));
    request.spec.constraints.push(format!("torch{range}").parse().map_err(Error::usage)?);
    Ok(request)
}

fn is_unofficial(plan: &Plan) -> bool {
    let from_elsewhere = |source: &Source| matches!(source, Source::Conda { channel, .. } if channel.is("conda-forge") || channel.is_anacondas());
    plan.spec.format == Format::Conda
        && plan.runtime().any(|file| file.name() == "pytorch" && from_elsewhere(&file.source))
}

/// Checks a build that the tables had no part in choosing.
fn judged(mut plan: Plan, request: &Request) -> Result<Plan> {
    let mut target = request.target.clone();
    let is_stated = target.hardware.is_known();
    if !is_stated {
        target.hardware = request.detected.clone();
    }
    let question =
        Question { target: &target, is_unofficial: is_unofficial(&plan), ..request.question() };
    let Some((torch, variant)) = plan
        .torch()
        .zip(plan.variant.filter(|variant| *variant != Variant::Cpu && target.hardware.is_known()))
    else {
        return Ok(plan);
    };
    let torch = torch.without_local();
    match question.objection(&torch, variant) {
        Some(reason) if is_stated && !request.spec.allow_incompatible => {
            return Err(Error::unsatisfiable(reason)
                .because(Reason::CannotRun)
                .with_hints(question.refusal().hints()));
        }
        Some(reason) => plan.notes.push(format!(
            "This build will not run on {} GPU: {reason}",
            if is_stated { "the target's" } else { "this machine's" }
        )),
        None => match releases::find(&torch)
            .and_then(|release| question.judge(release, variant).ok())
        {
            Some(choice) => plan.notes.extend(question.caveats(&choice)),
            None => plan.notes.push(format!(
                "GPU support of torch {torch} {variant} is unknown, as the tables do not cover it"
            )),
        },
    }
    Ok(plan)
}
