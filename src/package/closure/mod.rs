//! Whether a set of packages holds everything that its members need.

pub mod conda;
pub mod wheels;

use std::path::PathBuf;

use super::provided::Provided;
use crate::error::Result;
use crate::plan::{Artifact, Plan};

/// What keeps a plan's files, as they are on disk, from being a complete set for its target.
pub fn audit(plan: &Plan, path_of: impl Fn(&Artifact) -> PathBuf) -> Result<Vec<String>> {
    let provided = Provided::by(plan, |file| Some(path_of(file))).and_by_name(plan);
    Ok([conda::audit(plan), wheels::audit(plan, &provided.versions, path_of)?].concat())
}
