//! Resolves wheels and sdists for the target: the runtime set, what builds its sdists, and the tools.

mod builds;
mod head_start;
pub mod index;
mod prebuilt;
mod present;
pub mod read;
mod report;
mod solver;
mod tools;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::{try_join, try_join_all};
use url::Url;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifiers};

use self::index::direct;
use self::index::file::File;
pub use self::index::locate::locations;
pub use self::index::pages::Pages;
use self::index::published::Publishing;
use self::index::scope::Scope;
use self::index::torch_folder::TorchFolder;
use self::index::vouch::vouch;
use self::prebuilt::Fitted;
pub use self::read::reader::Reader;
use self::report::{building, cuda_fit, machine, notes};
use self::solver::problem::Problem;
use self::solver::solve::{Pick, Solution};
use self::tools::STOCK_SETUPTOOLS;
use super::Previous;
use super::projects::{Projects, Wanted};
use crate::compat::Format;
use crate::compat::cuda_packages::{FLOORS, SERIES};
use crate::compat::limits::limits;
use crate::download::HeadStart;
use crate::error::{Error, Result};
use crate::package::closure::wheels::{Set, gaps};
use crate::package::provided::Provided;
use crate::plan::{Artifact, Detail, Plan, Role, Source};
use crate::request::{Request, Requirement};
use crate::target::{Environment, Target, Variant};

pub struct Resolved {
    pub files: Vec<Artifact>,
    pub requires_python: Option<VersionSpecifiers>,
    pub notes: Vec<String>,
    pub doubts: Vec<String>,
    pub unbuilt: Vec<PackageName>,
}

pub struct Resolver<'a> {
    pub reader: &'a Arc<Reader>,
    pub projects: &'a Arc<Projects>,
    pub request: &'a Request,
    pub variant: Option<Variant>,
    pub previous: Previous<'a>,
    pub head_start: Option<&'a HeadStart>,
    /// Projects that conda installs.
    pub provided: Provided,
}

impl Resolver<'_> {
    pub async fn resolve(&self) -> Result<Resolved> {
        let Request { spec, target, .. } = self.request;
        let scope = self.scope()?;
        let has_stock_setuptools = scope.environment.python.minor < 12 && !spec.no_fixes;
        let problem = Problem {
            present: Box::pin(present::survey(self, &scope)).await?,
            ..self.problem(has_stock_setuptools)
        };
        let runtime = async {
            let fitted = Box::pin(present::solve_beside(self, &scope, &problem)).await?;
            self.require_locked_sources(&fitted.solution, &problem)?;
            let cuda_notes = cuda_fit::about(&fitted.solution, &problem)?;
            let (files, notes) = self.artifacts(&fitted.solution, Role::Runtime).await?;
            Ok::<_, Error>((fitted, files, [notes, cuda_notes].concat()))
        };
        let tools = async { Ok(self.find_tools(&scope, has_stock_setuptools).await) };
        let both = try_join(Box::pin(runtime), Box::pin(tools));
        let ((fitted, mut files, mut notes), tools) = tokio::select! {
            resolved = both => resolved?,
            never = Box::pin(head_start::follow(self, &scope, &problem.decisions)) => match never {},
        };
        let Fitted { solution, unbuilt } = fitted;
        mark_misnamed(&mut files, &solution);
        mark_compiled(&mut files, &solution);
        let torch = self.torch_for_builds(&solution);
        notes.extend(machine::about(&solution, &problem));
        let mut doubts = Vec::new();
        for remarks in [
            notes::about(&solution, &problem),
            building::about(&solution, &problem, torch.as_ref()),
        ] {
            notes.extend(remarks.notes);
            doubts.extend(remarks.doubts);
        }
        self.add_build_files(&scope, &solution, torch.as_ref(), &mut files)
            .await?;
        notes.extend(Box::pin(self.add_tools(tools, &scope, &solution, &mut files)).await);
        Ok(Resolved {
            files,
            requires_python: allowed_patches(target, &problem, &solution),
            notes,
            doubts,
            unbuilt: unbuilt.into_keys().collect(),
        })
    }

    fn torch_for_builds(&self, solution: &Solution) -> Option<Version> {
        let from_conda = self
            .provided
            .versions
            .iter()
            .find(|(name, _)| name.as_str() == "torch");
        let carried = solution
            .version_of("torch")
            .or(from_conda.map(|(_, version)| version.clone()));
        self.request.spec.torch_for_builds(carried)
    }

    fn problem(&self, has_stock_setuptools: bool) -> Problem {
        let Request {
            spec,
            target,
            access,
            ..
        } = self.request;
        let held_torch = spec.have.torch_constraint();
        let upgraded = access.upgraded.iter().chain(&spec.have.moving);
        Problem {
            present: Default::default(),
            replaced_by_conda: spec.have.projects(),
            upgraded: upgraded
                .filter_map(|name| name.as_str().parse().ok())
                .collect(),
            requirements: spec.python_requirements(),
            constraints: [
                &spec.constraints[..],
                &spec.overrides,
                held_torch.as_slice(),
            ]
            .concat(),
            limits: if spec.no_fixes {
                Vec::new()
            } else {
                limits(Some(Format::Pip), target.platform)
            },
            preferred: self.preferred(Role::Runtime),
            provided: self.provided.versions.clone(),
            provided_metadata: self.provided.metadata.clone(),
            places: access.places.clone(),
            prefer_binary: spec.prefer_binary,
            is_build: false,
            decisions: Arc::default(),
            favourites: self.favourites(has_stock_setuptools),
        }
    }

    fn favourites(&self, has_stock_setuptools: bool) -> Vec<Requirement> {
        let mut lines = Vec::from_iter(has_stock_setuptools.then(|| STOCK_SETUPTOOLS.to_owned()));
        if let Some(cuda) = self.variant.and_then(Variant::cuda)
            && !self.request.spec.no_fixes
        {
            for row in SERIES.iter().filter(|row| row.cuda_major == cuda.0) {
                lines.push(format!("{}{}", row.package, row.versions));
            }
            for row in FLOORS.iter() {
                if let Some(instead) = &row.instead
                    && row.too_old(&self.request.target.hardware.gpus).is_some()
                {
                    lines.push(format!("{}{instead}", row.package));
                }
            }
        }
        lines.iter().filter_map(|line| line.parse().ok()).collect()
    }

    fn scope(&self) -> Result<Scope> {
        let Request {
            spec,
            target,
            access,
            ..
        } = self.request;
        let environment = Environment::new(target)?;
        let mut locked = self.previous.lock.into_iter().flat_map(|plan| &plan.files);
        Ok(Scope {
            direct: direct::addresses(spec, &environment)?,
            projects: Arc::clone(self.projects),
            wanted: Wanted::of(self.request, self.previous)?,
            pypi_may_serve_torch: !locked.any(|file| matches!(file.source, Source::Torch { .. })),
            spec: spec.clone(),
            variant: self.variant,
            assigned_indexes: self.assigned_indexes(),
            locked_on_pypi: self.locked_on_pypi(),
            local_files: access.local_files.clone(),
            rejected: self.previous.rejected.to_vec(),
            publishing: Publishing::Ignored,
            thorough: false,
            has_torch: false,
            is_optional: false,
            environment,
        })
    }

    /// A locked package stays with its index, whichever other has the name too.
    fn assigned_indexes(&self) -> BTreeMap<PackageName, Url> {
        let spec = &self.request.spec;
        let mut assigned = spec.assigned_indexes.clone();
        for file in self.previous.kept_files() {
            if let (Source::Index { url }, Ok(name)) = (&file.source, file.name().parse())
                && spec.indexes.contains(url)
            {
                assigned.entry(name).or_insert_with(|| url.clone());
            }
        }
        assigned
    }

    fn locked_on_pypi(&self) -> BTreeSet<PackageName> {
        let indexes = &self.request.spec.indexes;
        let had_them = |lock: &&Plan| indexes.iter().all(|url| lock.spec.indexes.contains(url));
        let files = self
            .previous
            .kept()
            .filter(had_them)
            .into_iter()
            .flat_map(|lock| &lock.files);
        let on_pypi = files.filter(|file| file.source == Source::Pypi);
        on_pypi
            .filter_map(|file| file.name().parse().ok())
            .collect()
    }

    /// A lock does not name the `-i` that a package came from. Without that flag, the name may lead
    /// to a stranger's package.
    fn require_locked_sources(&self, solution: &Solution, problem: &Problem) -> Result<()> {
        for (name, Pick { file, .. }) in &solution.chosen {
            if let Some((version, locked)) = problem.preferred.get(name)
                && (&locked.source, &file.source) == (&Source::Pypi, &Source::Pypi)
                && file.version > *version
                && !self.previous.rejects(locked)
                && let Some(listing) = solution.catalog.loaded(name)
                && listing.files.iter().all(|own| own.version != *version)
                && file
                    .listed_by
                    .as_ref()
                    .is_some_and(|own| !own.host.may_be_private)
            {
                let message = format!(
                    "The lock has {name} {version}, which {} does not list, so its {name} {} may \
                     be another package",
                    file.lister_name(),
                    file.version
                );
                return Err(Error::unsatisfiable(message).hint(format!(
                    "Give the `-i` that the lock was made with, or take it with \
                     `--upgrade-package {name}`"
                )));
            }
        }
        Ok(())
    }

    fn preferred(&self, role: Role) -> HashMap<PackageName, (Version, Artifact)> {
        preferences(
            self.previous
                .kept_files()
                .iter()
                .filter(|file| file.role == role),
        )
    }

    /// A solution's files with their digests and sizes, and notes on those.
    async fn artifacts(
        &self,
        solution: &Solution,
        role: Role,
    ) -> Result<(Vec<Artifact>, Vec<String>)> {
        let folder = solution.catalog.folder();
        let lookups = solution
            .chosen
            .values()
            .map(|pick| self.artifact(&pick.file, role, folder));
        let (files, notes): (_, Vec<_>) = try_join_all(lookups).await?.into_iter().unzip();
        Ok((files, notes.into_iter().flatten().collect()))
    }

    async fn artifact(
        &self,
        file: &File,
        role: Role,
        folder: Option<TorchFolder>,
    ) -> Result<(Artifact, Option<String>)> {
        let mut artifact = self.reader.artifact(file).map_err(Error::unsatisfiable)?;
        artifact.role = role;
        // What is on this machine can only be what it is now.
        if artifact.source != Source::Local
            && file.project.is_none()
            && let Some(locked) = self.previous.kept_entry(&artifact)
        {
            let mut kept = Artifact {
                role,
                ..locked.clone()
            };
            kept.found.locations = locations(&self.reader.pages, locked);
            return Ok((kept, None));
        }
        let note = vouch(&self.reader.pages, file, &mut artifact, folder).await;
        if artifact.size.is_none() && note.is_none() {
            artifact.size = self.reader.size(&artifact).await;
            artifact.found.size_is_unconfirmed = true;
        }
        Ok((artifact, note))
    }
}

/// Marks the files whose metadata states another version than their name does.
fn mark_misnamed(files: &mut [Artifact], solution: &Solution) {
    for Pick { file, metadata } in solution.chosen.values() {
        if metadata
            .version
            .as_ref()
            .is_some_and(|stated| *stated != file.version)
            && let Some(artifact) = files
                .iter_mut()
                .find(|own| own.filename == file.link.filename)
            && let Detail::Wheel { install_by_path } | Detail::Sdist { install_by_path } =
                &mut artifact.detail
        {
            *install_by_path = true;
        }
    }
}

/// Marks the sdists that stand in for wheels which other targets have.
fn mark_compiled(files: &mut [Artifact], solution: &Solution) {
    for Pick { file, metadata } in solution.chosen.values() {
        let is_wheel_of_it =
            |other: &Arc<File>| other.version == file.version && other.wheel.is_some();
        if metadata
            .build
            .as_ref()
            .is_some_and(|build| build.needs_compiler)
            && let Some(listing) = solution.catalog.loaded(&file.name)
            && let Some(artifact) = files
                .iter_mut()
                .find(|own| own.filename == file.link.filename)
        {
            artifact.found.has_other_wheels = listing.files.iter().any(is_wheel_of_it);
        }
    }
}

fn preferences<'a>(
    files: impl Iterator<Item = &'a Artifact>,
) -> HashMap<PackageName, (Version, Artifact)> {
    let mut preferences = HashMap::new();
    for file in files.filter(|file| file.is_python_package()) {
        if let (Ok(name), Ok(version)) = (file.name().parse(), file.version().parse()) {
            preferences.insert(name, (version, file.clone()));
        }
    }
    preferences
}

/// The Python patches on which the set is complete, which may be more than the one asked for.
fn allowed_patches(
    target: &Target,
    problem: &Problem,
    solution: &Solution,
) -> Option<VersionSpecifiers> {
    let environment = &Environment::new(&target.at_any_patch()).ok()?;
    let mut set = Set::new();
    for (name, version) in &problem.provided {
        set.insert(name.clone(), (version.clone(), Arc::default()));
    }
    for (name, own) in &solution.staying {
        set.insert(name.clone(), (own.version.clone(), Arc::default()));
    }
    for (name, Pick { file, metadata }) in &solution.chosen {
        set.insert(name.clone(), (file.version.clone(), Arc::clone(metadata)));
    }
    let gaps = gaps(environment, &problem.requirements, &set);
    let mut patches = environment.patches();
    patches
        .0
        .retain(|patch| gaps.iter().all(|gap| !gap.patches.0.contains(patch)));
    patches.specifier(environment.python)?.parse().ok()
}
