//! Solves a request again, without the files that the proof from the binaries has rejected.

use crate::error::{Error, ErrorKind, Result};
use crate::package::proof::{Misfit, refusal};
use crate::plan::{Artifact, Plan, Source};
use crate::request::{Request, url_of};
use crate::resolve::{Previous, Resolver};

/// Each rejected file was downloaded in vain, so a fetch gives up after this many.
const MOST_REJECTIONS: usize = 8;
/// torch is gigabytes, and counts as several.
const WEIGHT_OF_TORCH: usize = 4;

pub struct SecondThoughts {
    request: Request,
    /// The lock that the first plan was resolved over.
    lock: Option<Plan>,
    upgrade: bool,
    misfits: Vec<Misfit>,
    /// Why the first plan failed, which says more than any later failure.
    first_refusal: Option<Error>,
}

impl SecondThoughts {
    pub fn new(request: Request, lock: Option<Plan>, upgrade: bool) -> Self {
        Self {
            lock: lock
                .filter(|lock| lock.target.is_same_machine(&request.target))
                .and_then(|lock| lock.without_upgraded(&request).ok()),
            request,
            upgrade,
            misfits: Vec::new(),
            first_refusal: None,
        }
    }

    /// A plan without any misfit met so far, whose first notes say what was dropped.
    pub async fn without(&mut self, misfits: Vec<Misfit>, resolver: &Resolver) -> Result<Plan> {
        let first = self.first_refusal.get_or_insert_with(|| refusal(&misfits));
        let mut failure = first.clone();
        if !self.misfits.is_empty() {
            let tried = self.misfits.iter().chain(&misfits);
            let names: Vec<_> = tried.map(|own| own.file.filename()).collect();
            failure = failure.hint(format!("None of these fits: {}", names.join(", ")));
        }
        if !misfits.iter().all(|own| self.was_our_choice(&own.file)) {
            return Err(failure);
        }
        self.misfits.extend(misfits);
        if self.misfits.iter().map(weight).sum::<usize>() > MOST_REJECTIONS {
            return Err(failure);
        }

        let rejected: Vec<_> = self.misfits.iter().map(|own| own.file.clone()).collect();
        let previous = Previous {
            lock: self.lock.as_ref(),
            upgrade: self.upgrade,
            rejected: &rejected,
        };
        let mut plan = match resolver.resolve(&self.request, previous).await {
            Err(error) if error.kind() == ErrorKind::Unsatisfiable => return Err(failure),
            outcome => outcome?,
        };
        // conda's solver, for one, knows nothing of rejections.
        if plan.runtime().any(|file| previous.rejects(file)) {
            return Err(failure);
        }
        let notes: Vec<_> = self.misfits.iter().map(|own| note(own, &plan)).collect();
        plan.notes.splice(0..0, notes);
        Ok(plan)
    }

    /// A file that the user named by its address or its path has no stand-in.
    fn was_our_choice(&self, file: &Artifact) -> bool {
        let spec = &self.request.spec;
        let is_named_by_url = spec
            .all_lines()
            .any(|line| line.name.as_str() == file.name() && url_of(line).is_some());
        let is_named_by_path = file.source == Source::Local
            && spec.hashes.keys().any(|name| name.as_str() == file.name());
        !is_named_by_url && !is_named_by_path
    }
}

fn weight(misfit: &Misfit) -> usize {
    if misfit.file.name() == "torch" {
        WEIGHT_OF_TORCH
    } else {
        1
    }
}

fn note(Misfit { file, text, .. }: &Misfit, plan: &Plan) -> String {
    let mut note = format!("{text}. Solved again without that file");
    if let Some(other) = plan.runtime().find(|other| other.name == file.name) {
        note += &format!(", and took {}", other.filename);
    }
    note
}
