//! Checks against the GPU a build that the tables had no part in choosing.

use super::{Resolver, gpu_lists};
use crate::compat::advice::Question;
use crate::compat::refusal::{objection, refusal};
use crate::compat::{reasons, releases};
use crate::error::{Error, Reason, Result};
use crate::plan::{Artifact, Plan, Source};
use crate::request::{Format, Request};
use crate::target::Variant;

pub fn is_unofficial(plan: &Plan) -> bool {
    let is_unofficial_torch = |file: &Artifact| {
        let Source::Conda { channel, .. } = &file.source else {
            return false;
        };
        file.name() == "pytorch" && channel.has_own_torch_builds()
    };
    plan.spec.format == Format::Conda && plan.runtime().any(is_unofficial_torch)
}

/// A GPU that was only detected warns.
pub async fn checked(mut plan: Plan, request: &Request, resolver: &Resolver) -> Result<Plan> {
    let mut target = request.target.clone();
    let is_stated = target.hardware.is_known();
    if !is_stated {
        target.hardware = request.detected.clone();
    }
    let (Some(torch), Some(variant)) = (plan.torch(), plan.variant) else {
        return Ok(plan);
    };
    if variant == Variant::Cpu || !target.hardware.is_known() {
        return Ok(plan);
    }
    let torch = torch.without_local();
    let mut question = Question {
        target: &target,
        is_unofficial: is_unofficial(&plan),
        ..request.question()
    };
    let is_in_doubt = question.code(&torch.only_release(), variant).is_none()
        || question.card_without_code(&torch, variant).is_some();
    let mut own_list = None;
    if is_in_doubt && !request.target.hardware.gpus.is_empty() && !request.spec.allow_incompatible {
        own_list = gpu_lists::read(resolver, &plan).await;
    }
    if let Some(row) = &own_list {
        question.stated = std::slice::from_ref(row);
        plan.notes.push(reasons::by_its_own_list(row));
    }
    if let Some(problem) = objection(&question, &torch, variant) {
        if is_stated && !request.spec.allow_incompatible {
            return Err(Error::unsatisfiable(problem)
                .because(Reason::CannotRun)
                .with_hints(refusal(&question).hints()));
        }
        let whose = if is_stated {
            "the target's"
        } else {
            "this machine's"
        };
        plan.notes
            .push(format!("This build will not run on {whose} GPU: {problem}"));
    } else if let Some(release) = releases::find(&torch)
        && let Ok(choice) = question.judge(release, variant)
    {
        plan.notes.extend(reasons::caveats(&question, &choice));
    } else if question.code(&torch.only_release(), variant).is_none() {
        plan.notes.push(format!(
            "GPU support of torch {torch} {variant} is unknown, as the tables do not cover it"
        ));
    }
    Ok(plan)
}
