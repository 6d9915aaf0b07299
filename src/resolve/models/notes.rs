//! What the user should know of the models in a plan.

use uv_pep440::Version;

use super::choice::is_weights;
use super::version_on_machine;
use crate::base::name::PortablePath;
use crate::plan::{Carried, Plan};

/// transformers refuses pickles from this release on, unless torch has mended `torch.load`.
const WARY_TRANSFORMERS: [u64; 2] = [4, 52];
const MENDED_TORCH: [u64; 2] = [2, 6];

pub fn add_to(plan: &mut Plan) {
    let (mut notes, mut warnings) = (Vec::new(), Vec::new());
    for carried in plan.models() {
        let id = &carried.model.id;
        if id.repository().is_none() {
            continue;
        }
        let paths = || carried.paths().map(PortablePath::as_str);
        if let Some(code) = paths().find(|path| path.ends_with(".py")) {
            notes.push(format!(
                "{id} holds Python code, such as {code}. It runs if a script says \
                 `trust_remote_code=True`, and the packages that it imports are not added"
            ));
        }
        let is_part = carried.model.code_only || plan.spec.have_model_files.contains_key(id);
        if !is_part && !paths().any(is_weights) {
            notes.push(format!("No weights of {id} are carried"));
        }
        let quantised = paths().filter(|path| path.ends_with(".gguf") && !path.contains("-of-"));
        if plan.spec.model_files.is_empty() && quantised.count() > 1 {
            notes.push(format!(
                "Every GGUF file of {id} is carried. `--model-files \"*Q4_K_M*\"` takes one"
            ));
        }
        match refusal_of_pickles(plan, carried) {
            Some(Refusal::Certain(text)) => warnings.push(text),
            Some(Refusal::Possible(text)) => notes.push(text),
            None => {}
        }
    }
    plan.notes.extend(notes);
    plan.warnings.extend(warnings);
}

enum Refusal {
    Certain(String),
    /// A version is unknown.
    Possible(String),
}

fn refusal_of_pickles(plan: &Plan, carried: Carried) -> Option<Refusal> {
    let has = |start: &str, end: &str| {
        let mut names = carried.paths().map(PortablePath::as_str);
        names.any(|name| name.starts_with(start) && name.ends_with(end))
    };
    if !has("pytorch_model", ".bin") || has("model", ".safetensors") {
        return None;
    }
    let (torch, transformers) = (plan.torch(), version_on_machine(plan, "transformers"));
    let is_old = |version: &Option<Version>, than: [u64; 2]| {
        (version.as_ref()).map(|other| other.only_release() < Version::new(than))
    };
    if is_old(&torch, MENDED_TORCH) == Some(false)
        || is_old(&transformers, WARY_TRANSFORMERS) == Some(true)
    {
        return None;
    }
    let start = format!("{} has only pickled weights", carried.model.id);
    Some(match (torch, transformers) {
        (Some(torch), Some(transformers)) => Refusal::Certain(format!(
            "{start}, which transformers {transformers} will refuse under torch {torch}. Ask for \
             torch 2.6 or later, or for `transformers<4.52`"
        )),
        _ => Refusal::Possible(format!(
            "{start}, which transformers 4.52 and later refuse under a torch before 2.6"
        )),
    })
}
