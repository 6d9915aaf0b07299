//! Fits the build to the GPU: picks the variant when none is stated, and refuses one that cannot
//! run.

use pubgrub::Ranges;
use tokio::time::timeout;
use uv_pep440::Version;

use super::suitability::{checked, is_unofficial};
use super::{Previous, Resolver, gpu_lists, nvidia};
use crate::base::text::join;
use crate::compat::advice::{Choice, Question};
use crate::compat::reasons;
use crate::compat::refusal::{objection, refusal};
use crate::compat::releases::RELEASES;
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::plan::Plan;
use crate::request::{Format, Request};
use crate::target::{Accelerator, Variant};

pub(super) async fn fit_to_gpu(
    resolver: &Resolver,
    request: &Request,
    previous: Previous<'_>,
) -> Result<Plan> {
    let mut request = request.clone();
    request.gpu_lists = gpu_lists::remembered(resolver.store());
    let request = &request;
    let spec = &request.spec;
    let mut question = request.question();
    if spec.wants_unreleased()
        && let Some(newest) = RELEASES.last()
    {
        // The tables know nothing of such builds, and the newest release is the best guess.
        question.torch = Ranges::singleton(newest.torch.clone());
    }
    let is_for_other_maker = spec
        .variant
        .is_some_and(|variant| question.maker_mismatch(variant).is_some());
    if is_for_other_maker && !spec.allow_incompatible {
        return Err(refusal(&question));
    }
    if !tables_have_a_say(request) {
        let plan = resolver.packages(request, previous).await?;
        return checked(plan, request, resolver).await;
    }
    let chooser = Chooser {
        resolver,
        request,
        previous,
        question,
    };
    let choices = chooser.question.choices();
    if choices.is_empty() {
        chooser.beyond_the_tables().await
    } else {
        chooser.best_of(choices).await
    }
}

/// They have none without a GPU to fit, or where the user insists on a variant.
fn tables_have_a_say(request: &Request) -> bool {
    let spec = &request.spec;
    let is_open = match spec.variant {
        None => true,
        Some(variant) => {
            variant != Variant::Cpu && !spec.allow_incompatible && !spec.wants_unreleased()
        }
    };
    is_open && request.target.hardware.is_known()
}

struct Chooser<'a> {
    resolver: &'a Resolver,
    request: &'a Request,
    previous: Previous<'a>,
    question: Question<'a>,
}

/// How many packages are not prebuilt, and then the place among the choices. Less is better.
type Score = (usize, usize);

/// How a search among the choices ended.
enum Outcome {
    /// With the plan's place among the choices.
    Found(usize, Plan),
    NeedsNoTorch(Plan),
}

impl Chooser<'_> {
    /// No known build runs. That is final, unless the request is for one that the tables lack.
    async fn beyond_the_tables(&self) -> Result<Plan> {
        let (spec, question) = (&self.request.spec, &self.question);
        let is_ruled_out = question.releases().any(|release| {
            let has_objection = |variant| objection(question, &release.torch, variant).is_some();
            !question.variants(release).is_empty() && spec.variant.is_none_or(has_objection)
        });
        if is_ruled_out && spec.names_torch() {
            return self.second_opinion().await.ok_or_else(|| refusal(question));
        }
        match self.resolve_and_check(self.request).await {
            Err(error) if error.reason() == Some(Reason::NeedsVariant) => {
                self.with_likely_variants().await
            }
            outcome => outcome,
        }
    }

    async fn resolve_and_check(&self, request: &Request) -> Result<Plan> {
        let plan = Box::pin(self.resolver.packages(request, self.previous)).await?;
        checked(plan, request, self.resolver).await
    }

    /// Where the table finds no code in the one build that is asked for, it may know better.
    async fn second_opinion(&self) -> Option<Plan> {
        let (question, variant) = (&self.question, self.request.spec.variant?);
        let [release] = question.releases().collect::<Vec<_>>()[..] else {
            return None;
        };
        question.card_without_code(&release.torch, variant)?;
        // Only Linux wheels are known to hold the list.
        if question.format != Format::Pip || !question.target.platform.is_linux() {
            return None;
        }
        let asking = self.resolve_and_check(self.request);
        timeout(gpu_lists::PATIENCE, asking).await.ok()?.ok()
    }

    /// A torch that is newer than the tables probably has the variants of their newest.
    async fn with_likely_variants(&self) -> Result<Plan> {
        let mut failure = refusal(&self.question);
        for variant in self.question.likely_variants_beyond_the_tables() {
            let mut request = self.request.clone();
            request.spec.variant = Some(variant);
            match self.resolve_and_check(&request).await {
                Ok(plan) => {
                    let spec = self.request.spec.clone();
                    return Ok(Plan { spec, ..plan });
                }
                Err(error) if error.reason() == Some(Reason::CannotRun) => failure = error,
                Err(error) if error.kind() == ErrorKind::Unsatisfiable => {}
                Err(error) => return Err(error),
            }
        }
        Err(failure)
    }

    async fn best_of(&self, mut choices: Vec<Choice>) -> Result<Plan> {
        let spec = self.request.spec.clone();
        let passed_over = keep_those_with_installers(&mut choices, self.request);
        if let Some(lock) = self.previous.kept() {
            choices.sort_by_key(|choice| !has_build(lock, choice));
        }
        match self.search(&choices).await? {
            Outcome::NeedsNoTorch(plan) => Ok(Plan {
                variant: spec.variant,
                spec,
                ..plan
            }),
            Outcome::Found(rank, plan) => {
                let mut notes = reasons::describe_machine(self.question.target);
                notes.extend(self.reasons_for(choices[rank], &plan));
                notes.extend(passed_over);
                notes.extend(missing_device_code(&plan));
                notes.extend(plan.notes);
                Ok(Plan {
                    spec,
                    notes,
                    ..plan
                })
            }
        }
    }

    /// One solve covers all of a variant's releases, and may settle on an old one. So the next
    /// variant is tried for as long as its best release would beat what has been found, or
    /// something would have to be compiled.
    async fn search(&self, choices: &[Choice]) -> Result<Outcome> {
        let mut best: Option<(Score, Plan)> = None;
        let mut passed_over = None;
        let mut tried = Vec::new();
        let mut conflicts = Vec::new();
        for (rank, &Choice { variant, .. }) in choices.iter().enumerate() {
            if best.as_ref().is_some_and(|(score, _)| *score <= (0, rank)) {
                break;
            }
            if tried.contains(&variant) {
                continue;
            }
            tried.push(variant);
            let request = narrowed(self.request, variant, choices)?;
            match self.resolver.packages(&request, self.previous).await {
                Ok(plan) if plan.torch().is_none() => return Ok(Outcome::NeedsNoTorch(plan)),
                Ok(plan) => {
                    let is_taken =
                        |choice: &Choice| choice.variant == variant && has_release(&plan, choice);
                    let rank = choices.iter().position(is_taken).unwrap_or(rank);
                    let score = (self.count_unbuilt(&plan), rank);
                    if score.0 > 0 && passed_over.is_none() {
                        passed_over = Some((rank, note_on_passing_over(&plan)));
                    }
                    if best.as_ref().is_none_or(|(best, _)| score < *best) {
                        best = Some((score, plan));
                    }
                }
                Err(error) if error.kind() == ErrorKind::Unsatisfiable => conflicts.push(error),
                Err(error) if best.is_none() => return Err(error),
                Err(error) => self
                    .resolver
                    .network()
                    .reporter
                    .note(format!("Passed over {variant}: {error}")),
            }
        }
        let Some(((_, rank), mut plan)) = best else {
            return Err(self.failure(conflicts, &tried));
        };
        if let Some((_, note)) = passed_over.filter(|(own, _)| *own < rank) {
            plan.notes.insert(0, note);
        }
        Ok(Outcome::Found(rank, plan))
    }

    /// The build in a lock stays, whatever has to be compiled for it.
    fn count_unbuilt(&self, plan: &Plan) -> usize {
        match self.previous.kept().and_then(Plan::torch) {
            Some(_) => 0,
            None => plan.unbuilt.len(),
        }
    }

    fn failure(&self, conflicts: Vec<Error>, tried: &[Variant]) -> Error {
        // That a mirror lacks a variant says less than a conflict does.
        let most_telling = conflicts
            .into_iter()
            .min_by_key(|error| error.reason() == Some(Reason::TorchNotListed));
        most_telling
            .unwrap_or_else(|| refusal(&self.question))
            .hint(format!(
                "Only builds that run on the GPU and driver were tried ({}); `torchferry advise` \
                 lists them",
                join(tried, ", ")
            ))
    }

    fn reasons_for(&self, mut choice: Choice, plan: &Plan) -> Vec<String> {
        let spec = &self.request.spec;
        if spec.wants_unreleased() {
            return vec![format!(
                "GPU support of unreleased builds is unknown; {} suits the newest release",
                choice.variant
            )];
        }
        // Only now is it known which channel the build came from.
        let question = Question {
            is_unofficial: is_unofficial(plan),
            ..self.question.clone()
        };
        if let Ok(judged) = question.judge(choice.release, choice.variant) {
            choice = Choice {
                is_inferred: judged.is_inferred || choice.is_inferred,
                ..judged
            };
        }
        let is_users_choice = spec.variant.is_some() && question.torch != Ranges::full();
        if is_users_choice {
            reasons::caveats(&question, &choice)
        } else {
            reasons::explain(&question, &choice)
        }
    }
}

/// From ROCm 7.14, each card's code is a package of its own.
fn missing_device_code(plan: &Plan) -> Option<String> {
    let has = |part: &str| plan.runtime().any(|file| file.name().contains(part));
    let cards = plan.target.hardware.accelerators.iter();
    let gfx = cards
        .filter_map(Accelerator::gfx)
        .find(|own| !has(own.as_str()))?;
    has("rocm-sdk-").then(|| {
        format!(
            "This ROCm keeps each card's code in a package of its own, and none here is named for \
             {gfx}. If torch has the extra, add \"torch[device-{gfx}]\""
        )
    })
}

fn note_on_passing_over(plan: &Plan) -> String {
    format!(
        "Passed over {}, for which there is no prebuilt wheel of {}",
        join(plan.variant, ""),
        join(&plan.unbuilt, ", ")
    )
}

fn has_release(plan: &Plan, choice: &Choice) -> bool {
    plan.torch()
        .is_some_and(|torch| torch.only_release() == choice.release.torch)
}

fn has_build(plan: &Plan, choice: &Choice) -> bool {
    plan.variant == Some(choice.variant) && has_release(plan, choice)
}

/// Drops the variants whose toolkit or cuDNN is asked for and cannot be had, unless that is all of
/// them. Returns a note if the best choice was among them.
fn keep_those_with_installers(choices: &mut Vec<Choice>, request: &Request) -> Option<String> {
    let obstacle = |choice: &Choice| nvidia::choose_rows(request, choice.variant.cuda(), &[]).err();
    if choices.iter().all(|choice| obstacle(choice).is_some()) {
        return None;
    }
    let best = choices[0];
    choices.retain(|choice| obstacle(choice).is_none());
    Some(format!(
        "Passed over {}: {}",
        best.variant,
        obstacle(&best)?
    ))
}

/// The request for one variant, limited to the releases of it that run.
fn narrowed(request: &Request, variant: Variant, choices: &[Choice]) -> Result<Request> {
    let mut request = request.clone();
    request.spec.variant = Some(variant);
    let of_variant = choices.iter().filter(|choice| choice.variant == variant);
    let running: Vec<_> = of_variant.map(|choice| &choice.release.torch).collect();
    if !request.spec.wants_unreleased()
        && let Some(constraint) = constraint_to(&running)
    {
        request
            .spec
            .constraints
            .push(constraint.parse().map_err(Error::usage)?);
    }
    Ok(request)
}

/// A span with holes, so that a patch release which the tables lack is still allowed.
fn constraint_to(releases: &[&Version]) -> Option<String> {
    let oldest = *releases.iter().min()?;
    let newest = *releases.iter().max()?;
    let mut constraint = format!("torch>={oldest},<={newest}");
    for torch in RELEASES.iter().map(|release| &release.torch) {
        if oldest < torch && torch < newest && !releases.contains(&torch) {
            constraint += &format!(",!={torch}");
        }
    }
    Some(constraint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_leaves_out_the_known_releases_that_do_not_run() {
        for (running, expected) in [
            ("", None),
            ("2.5.1", Some("torch>=2.5.1,<=2.5.1")),
            ("2.5.1 2.5.0 2.4.1", Some("torch>=2.4.1,<=2.5.1")),
            ("2.5.1 2.4.0", Some("torch>=2.4.0,<=2.5.1,!=2.4.1,!=2.5.0")),
        ] {
            let versions: Vec<Version> = running
                .split_whitespace()
                .map(|text| text.parse().unwrap())
                .collect();
            let versions: Vec<_> = versions.iter().collect();
            assert_eq!(constraint_to(&versions).as_deref(), expected);
        }
    }
}
