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
    /// Compiled for one variant, but PyPI's Windows wheel is a CPU build that works beside any.
    Adaptable,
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
    let is_it = |member: &&Member| {
        member
            .name
            .strip_suffix('*')
            .map_or(member.name == project, |start| project.starts_with(start))
    };
    FAMILY.iter().find(is_it).map(|member| member.tie)
}

/// Whether PyTorch's index keeps a few old copies of a project that belongs to PyPI.
pub fn is_copied_from_pypi(project: &str) -> bool {
    const COPIED: &str = "certifi charset-normalizer cmake colorama filelock fsspec idna importlib-metadata \
        intel-openmp jinja2 lightning-utilities lit markupsafe mkl mpmath mypy-extensions networkx numpy \
        packaging pillow pip portalocker pyre-extensions requests setuptools sympy tbb torchmetrics tqdm \
        typing-extensions typing-inspect urllib3 cuda-bindings cuda-pathfinder cuda-toolkit";
    project.starts_with("nvidia-") || COPIED.split(' ').any(|name| name == project)
}
