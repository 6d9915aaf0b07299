//! What the user should know about the packages that are built on the target.

use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::package::metadata::{Build, Doubt};
use crate::project::remarks::Remarks;
use crate::request::Thing;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::solver::problem::Problem;
use crate::resolve::wheels::solver::solution::{Pick, Solution};
use crate::target::{Platform, Variant};

/// `torch` is what the sources are built against.
pub fn about(solution: &Solution, problem: &Problem, torch: Option<&Version>) -> Remarks {
    let mut remarks = Remarks::default();
    for Pick { file, metadata } in solution.chosen.values() {
        let Some(build) = &metadata.build else {
            continue;
        };
        let source = Source {
            solution,
            problem,
            file,
            build,
            torch: torch.filter(|_| build.uses(torch)),
        };
        let kind = if build.needs_rust {
            &mut remarks.warnings
        } else {
            &mut remarks.notes
        };
        kind.extend(source.how_it_is_built());
        remarks.warnings.extend(source.doubt());
        if let Some(project) = &file.project {
            let Remarks { notes, warnings } = &project.snapshot.remarks;
            let sentence = |rest: &String| format!("{} {rest}", file.name);
            remarks.notes.extend(notes.iter().map(sentence));
            remarks.warnings.extend(warnings.iter().map(sentence));
        }
    }
    remarks
}

struct Source<'a> {
    solution: &'a Solution,
    problem: &'a Problem,
    file: &'a File,
    build: &'a Build,
    /// Set if it is built against torch.
    torch: Option<&'a Version>,
}

impl Source<'_> {
    /// `None` for a project of plain Python, of which there is nothing to say.
    fn how_it_is_built(&self) -> Option<String> {
        let File { name, version, .. } = self.file;
        let mut note = match self.file.project {
            Some(_) if !self.build.needs_compiler && !self.build.needs_rust => return None,
            Some(_) => format!("{name} {version} will be built on the target"),
            None => format!("{name} {version} has no wheel for the target and will be built there"),
        };
        if self.torch.is_some() {
            note += ", against the installed torch";
        }
        if self.build.needs_rust {
            note += ", which needs Rust, and crates that the bundle does not hold";
        } else if self.build.needs_compiler {
            note += &match self.torch {
                Some(torch) => format!(". That needs {}{}", self.compiler_for(torch), self.nvcc()),
                None => ", which probably needs a compiler".to_owned(),
            };
        }
        if let Some(other) = self.newest_with_wheel(name) {
            note += &format!(
                ". {name} {other} has one, and `--only-binary={name}` takes the newest such \
                 that fits"
            );
        }
        Some(note)
    }

    /// By the standard that torch's headers use, and the oldest g++ that they accept.
    fn compiler_for(&self, torch: &Version) -> String {
        let (standard, gcc, studio) = match torch.release()[..] {
            [1, ..] => (14, 5, 2019),
            [2, 0 | 1, ..] => (17, 7, 2019),
            [2, ..=11, ..] => (17, 9, 2019),
            _ => (20, 11, 2022),
        };
        let scope = &self.solution.catalog.scope;
        let compiler = match scope.environment.target.platform {
            Platform::Windows => format!("Visual Studio {studio} or later, or its Build Tools"),
            Platform::Macos | Platform::MacosX86_64 => {
                "clang, from Xcode's command line tools".to_owned()
            }
            Platform::Linux | Platform::LinuxAarch64 if scope.spec.takes_python_from_conda() => {
                format!("g++ {gcc} or later")
            }
            Platform::Linux | Platform::LinuxAarch64 => {
                format!("g++ {gcc} or later, with Python's headers")
            }
        };
        format!("a C++{standard} compiler ({compiler})")
    }

    fn nvcc(&self) -> String {
        let scope = &self.solution.catalog.scope;
        let Some(cuda) = scope
            .variant
            .and_then(Variant::cuda)
            .filter(|_| self.build.has_cuda_sources)
        else {
            return String::new();
        };
        if scope
            .spec
            .with
            .iter()
            .any(|addition| addition.thing == Thing::CudaToolkit)
        {
            return format!(" and nvcc {cuda}, so run the bundle's CUDA Toolkit installer first");
        }
        format!(" and nvcc {cuda}, which `--with cuda-toolkit` brings")
    }

    fn doubt(&self) -> Option<String> {
        let File { name, version, .. } = self.file;
        let asked = self
            .solution
            .extras
            .iter()
            .filter(|(project, _)| project == name);
        let asked: Vec<_> = asked.map(|(_, extra)| Some(extra)).chain([None]).collect();
        let matters = |doubt: &&Doubt| asked.iter().any(|extra| doubt.part.covers(*extra));
        let Doubt { place, .. } = self.build.doubts.iter().find(matters)?;
        Some(format!(
            "The dependencies of {name} {version} could not be proven complete without running \
             its code: see {place}. Name any that are missing, or add them with \
             `--build-requirement`"
        ))
    }

    fn newest_with_wheel(&self, name: &PackageName) -> Option<Version> {
        let listing = self.solution.catalog.loaded(name)?;
        let allowed = self.problem.user_range(name);
        for file in listing.usable.values().rev().flatten() {
            let is_plain_release = file.version.is_stable() && !file.version.is_local();
            let is_good_wheel = file.wheel.is_some() && file.link.yanked.is_none();
            if is_plain_release && is_good_wheel && allowed.contains(&file.version) {
                return Some(file.version.clone());
            }
        }
        None
    }
}
