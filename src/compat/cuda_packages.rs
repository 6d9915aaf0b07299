//! Packages besides torch that must fit the CUDA version or the GPU.

use std::sync::LazyLock;

use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifiers};

use super::table;
use crate::target::{Gpu, MajorMinor};

/// The name under which a project is published for a CUDA version, and its later minors.
#[derive(Deserialize)]
struct Name {
    package: PackageName,
    cuda: MajorMinor,
    stand_in: PackageName,
}

/// The versions of a project that are built for one major version of CUDA.
#[derive(Deserialize)]
pub struct Series {
    pub package: PackageName,
    pub cuda_major: u8,
    pub versions: VersionSpecifiers,
}

/// The oldest GPU that some versions of a project run on.
#[derive(Deserialize)]
pub struct Floor {
    pub package: PackageName,
    versions: VersionSpecifiers,
    pub floor: MajorMinor,
    /// Versions that do the same job on an older GPU.
    pub instead: Option<VersionSpecifiers>,
}

/// Oldest first.
static NAMES: LazyLock<Vec<Name>> =
    LazyLock::new(|| table::load(include_str!("data/cuda-names.csv")));

pub static SERIES: LazyLock<Vec<Series>> =
    LazyLock::new(|| table::load(include_str!("data/cuda-versions.csv")));

pub static FLOORS: LazyLock<Vec<Floor>> =
    LazyLock::new(|| table::load(include_str!("data/gpu-floors.csv")));

/// Every name that a project has for some CUDA.
pub fn stand_ins(package: &PackageName) -> impl Iterator<Item = &PackageName> {
    let rows = NAMES.iter().filter(move |row| row.package == *package);
    rows.map(|row| &row.stand_in)
}

/// The names that may suit a CUDA version, best first.
pub fn stand_ins_for(package: &PackageName, cuda: MajorMinor) -> Vec<&'static PackageName> {
    let suits = |row: &&Name| row.package == *package && row.cuda.0 == cuda.0 && row.cuda <= cuda;
    let rows = NAMES.iter().rev().filter(suits);
    rows.map(|row| &row.stand_in).collect()
}

/// The project that a name stands in for, and the major version of CUDA that it is for.
pub fn behind(stand_in: &str) -> Option<(&'static PackageName, u8)> {
    let row = NAMES.iter().find(|row| row.stand_in.as_str() == stand_in)?;
    Some((&row.package, row.cuda.0))
}

impl Floor {
    pub fn of(package: &PackageName, version: &Version) -> Option<&'static Self> {
        let covers = |row: &&Self| row.package == *package && row.versions.contains(version);
        FLOORS.iter().find(covers)
    }

    pub fn too_old<'a>(&self, gpus: &'a [Gpu]) -> Option<&'a Gpu> {
        gpus.iter().find(|gpu| gpu.capability < self.floor)
    }
}
