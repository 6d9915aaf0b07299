//! The Python projects that conda's packages install.

use std::collections::HashMap;

use crate::base::sync::blocking;
use crate::error::Result;
use crate::package::provided::{Provided, worth_opening};
use crate::plan::{Plan, job};
use crate::resolve::wheels::Reader;

/// The projects that wheels must leave to conda. What this downloads stays in the store.
pub async fn provided(reader: &Reader, plan: &Plan) -> Result<Provided> {
    let mut paths = HashMap::new();
    let mut missing = Vec::new();
    for file in worth_opening(plan) {
        match reader.in_bundle(file) {
            Some(path) if path.is_file() => {
                paths.insert(file.identity(), path);
            }
            _ => missing.push(file),
        }
    }
    let results = reader
        .download(missing.iter().map(|file| job(file)).collect())
        .await?;
    for (file, result) in missing.into_iter().zip(results) {
        // One that cannot be had is known by its name, and fails the fetch later.
        if let Ok(fetched) = result {
            paths.insert(file.identity(), reader.pages.store.file(fetched.sha256));
        }
    }
    let plan = plan.clone();
    blocking(move || {
        Ok(Provided::by(&plan, |file| {
            paths.get(&file.identity()).cloned()
        }))
    })
    .await
}
