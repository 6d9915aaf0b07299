//! A fetch that has been planned, so that the caller can look before anything large is downloaded.

use std::fmt;

use crate::base::sync::blocking;
use crate::bundle::{self, Destination, Scratch};
use crate::download::Summary;
use crate::error::Result;
use crate::package::proof::refusal;
use crate::plan::Plan;
use crate::resolve::Resolver;

/// A plan and its destination, ready to be downloaded.
pub struct Fetch {
    resolver: Resolver,
    plan: Plan,
    destination: Destination,
    scratch: Option<Scratch>,
}

impl Fetch {
    /// If planning failed, the scratch cache that was made for it is removed.
    pub(super) fn new(
        planned: Result<(Resolver, Plan)>,
        destination: &Destination,
        scratch: Option<Scratch>,
    ) -> Result<Self> {
        match planned {
            Ok((resolver, plan)) => Ok(Self {
                resolver,
                plan,
                destination: destination.clone(),
                scratch,
            }),
            Err(error) => {
                if let Some(scratch) = scratch {
                    scratch.abandon();
                }
                Err(error)
            }
        }
    }

    /// What [`run`](Self::run) will fetch.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Downloads and verifies the files and writes the bundle. Returns the plan with every digest
    /// known. If the future is dropped, the bytes that have arrived are kept for the next run.
    pub async fn run(self) -> Result<(Plan, Summary)> {
        let Self {
            resolver,
            mut plan,
            destination,
            scratch,
        } = self;
        resolver
            .restore_projects(&plan, &destination.folder)
            .await?;
        let mut summary = resolver.take_summary();
        let while_resolving: u64 = summary.mirrors.iter().map(|share| share.bytes).sum();
        let proof = bundle::write(
            resolver.network(),
            resolver.store(),
            &destination,
            &mut plan,
            &mut summary,
        )
        .await?;
        if !proof.misfits.is_empty() {
            return Err(refusal(&proof.misfits));
        }
        for note in proof.notes {
            if !plan.notes.contains(&note) {
                resolver.network().reporter.note(&note);
                plan.notes.push(note);
            }
        }
        drop((resolver, scratch));
        blocking(move || Ok(destination.work_folder().tidy()?)).await?;
        // Wheels that came whole while resolving were found in the cache afterwards.
        summary.reused = summary.reused.saturating_sub(while_resolving);
        Ok((plan, summary))
    }
}

impl fmt::Debug for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetch")
            .field("plan", &self.plan)
            .field("destination", &self.destination)
            .finish_non_exhaustive()
    }
}
