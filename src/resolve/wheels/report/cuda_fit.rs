//! How the packages besides torch fit the variant's CUDA and the target's GPUs.

use uv_normalize::PackageName;

use crate::compat::cuda_packages::{self, Floor, SERIES};
use crate::error::{Error, Reason, Result};
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::scope::Scope;
use crate::resolve::wheels::solver::problem::Problem;
use crate::resolve::wheels::solver::solution::Solution;
use crate::target::{MajorMinor, Variant};

/// Notes, or the refusal of a package that has no code for a GPU.
pub fn about(solution: &Solution, problem: &Problem) -> Result<Vec<String>> {
    let scope = &solution.catalog.scope;
    let Some(cuda) = scope.variant.and_then(Variant::cuda) else {
        return Ok(Vec::new());
    };
    let lines = solution.lines(problem);
    let is_named = |name: &PackageName| lines.iter().any(|line| line.name == *name);
    let mut notes = Vec::new();
    for file in solution.chosen.values().map(|pick| &pick.file) {
        notes.extend(by_name(file, cuda, is_named(&file.name), problem));
        notes.extend(by_version(file, cuda));
        notes.extend(by_gpu(file, scope)?);
    }
    Ok(notes)
}

fn by_name(file: &File, cuda: MajorMinor, is_named: bool, problem: &Problem) -> Option<String> {
    let name = &file.name;
    let (project, major) = cuda_packages::behind(name.as_str())?;
    if major != cuda.0 {
        let who = match problem.asks_for(name.as_str()) {
            Some(_) => format!(". Ask for `{project}` to get the one that fits"),
            None => String::new(),
        };
        return Some(format!(
            "{name} is for CUDA {major}, and torch is for {cuda}{who}"
        ));
    }
    (!is_named).then(|| format!("Took {name}, which is {project} for CUDA {cuda}"))
}

fn by_version(File { name, version, .. }: &File, cuda: MajorMinor) -> Option<String> {
    let mut series = SERIES.iter();
    let row = series.find(|row| row.package == *name && row.versions.contains(version))?;
    Some(if row.cuda_major == cuda.0 {
        format!("Took {name} {version}, which is built for CUDA {}", cuda.0)
    } else {
        format!(
            "{name} {version} is built for CUDA {}, and torch for {cuda}, so it will not find its \
             libraries",
            row.cuda_major
        )
    })
}

fn by_gpu(File { name, version, .. }: &File, scope: &Scope) -> Result<Option<String>> {
    let Some(floor) = Floor::of(name, version) else {
        return Ok(None);
    };
    let Some(gpu) = floor.too_old(&scope.environment.target.hardware.gpus) else {
        return Ok(None);
    };
    let problem = format!(
        "{name} {version} does not run on {gpu}: it needs compute capability {} or later",
        floor.floor
    );
    if scope.spec.allow_incompatible {
        return Ok(Some(problem));
    }
    let older = floor.instead.as_ref();
    Err(Error::unsatisfiable(problem)
        .because(Reason::CannotRun)
        .with_hints(older.map(|versions| format!("`{name}{versions}` runs on older cards")))
        .hint(format!(
            "`--exclude {name}` leaves it out, and `--allow-incompatible` takes it anyway"
        )))
}
