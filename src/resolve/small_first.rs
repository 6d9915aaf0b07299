//! Reads a plan's prebuilt extensions before its torch is downloaded.
//!
//! Their names promise nothing about glibc. If one needs a newer one than the target's, torch may
//! have to move with it, and torch is a hundred times their size.

use std::collections::HashMap;

use super::Resolver;
use crate::base::sync::blocking;
use crate::error::Result;
use crate::package::proof::{Cause, IncompatibleFile, Proof};
use crate::plan::{Artifact, Plan, job};

impl Resolver {
    /// What this downloads stays in the store for the bundle.
    pub async fn check_extensions(&self, plan: &Plan) -> Result<Vec<IncompatibleFile>> {
        let mut part = plan.clone();
        part.files
            .retain(|file| file.found.is_prebuilt && self.reader.in_bundle(file).is_none());
        if part.files.is_empty() || !plan.target.platform.is_linux() {
            return Ok(Vec::new());
        }
        let results = self
            .reader
            .download(part.files.iter().map(job).collect())
            .await?;
        let mut paths = HashMap::new();
        for (file, result) in part.files.iter_mut().zip(results) {
            // One that cannot be had fails the fetch later, beside the others.
            if let Ok(fetched) = result {
                // The proof remembers a file by its digest.
                file.sha256 = Some(fetched.sha256);
                paths.insert(file.identity(), self.store().file(fetched.sha256));
            }
        }
        part.files
            .retain(|file| paths.contains_key(&file.identity()));
        let store = self.store().clone();
        blocking(move || {
            let path_of = |file: &Artifact| paths[&file.identity()].clone();
            let mut incompatible = Proof::of(&part, &path_of, Some(&store)).incompatible;
            // The rest of the proof needs the other files.
            incompatible.retain(|fault| fault.cause == Cause::Glibc);
            Ok(incompatible)
        })
        .await
    }
}
