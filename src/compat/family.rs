//! The projects that come from a variant's folder instead of PyPI.

use std::sync::LazyLock;

use serde::Deserialize;

use super::table;

/// How closely a project is tied to PyTorch's index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tie {
    /// torch and its companions.
    Core,
    /// Compiled for one variant, so PyPI's binary wheels may be another variant's.
    Built,
    /// The same code for every variant, so PyPI's files serve when the folder lacks them.
    Neutral,
    /// Published only by PyTorch. A project of that name on PyPI may be an impostor.
    Exclusive,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    tie: Tie,
}

static FAMILY: LazyLock<Vec<Member>> =
    LazyLock::new(|| table::load(include_str!("data/family.csv")));

pub fn tie(project: &str) -> Option<Tie> {
    FAMILY.iter().find(|member| member.name == project).map(|member| member.tie)
}
