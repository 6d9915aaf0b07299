//! The names on PyPI of conda packages that go by others.

use std::sync::LazyLock;

use serde::Deserialize;
use uv_normalize::PackageName;

use super::table;

#[derive(Deserialize)]
struct Row {
    conda: String,
    pypi: PackageName,
}

static ROWS: LazyLock<Vec<Row>> =
    LazyLock::new(|| table::load(include_str!("data/conda-names.csv")));

/// A package that is not in the table has the same name on both.
pub fn on_pypi(conda: &str) -> Vec<PackageName> {
    let listed: Vec<_> = ROWS
        .iter()
        .filter(|row| row.conda == conda)
        .map(|row| row.pypi.clone())
        .collect();
    if listed.is_empty() {
        conda.parse().into_iter().collect()
    } else {
        listed
    }
}
