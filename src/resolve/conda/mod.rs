//! Resolves conda packages for the target, and the micromamba that can install them.

mod channels;
mod eras;
mod explain;
mod recipe;
mod repodata;
mod solve;

use std::collections::BTreeMap;

use futures::future::join_all;

pub use self::channels::Channels;
use self::eras::recipes;
use self::recipe::{Builds, Recipe, variant_of};
use self::repodata::{Package, Repodata, reachable};
use self::solve::{find, limits_for};
use crate::base::digest::Digest;
use crate::base::sync::blocking;
use crate::base::text::count;
use crate::compat::limits::cautions;
use crate::error::{Error, ErrorKind, Result};
use crate::mirror::ask::Wanted;
use crate::plan::{Artifact, CondaDetail, Detail, Role, Source};
use crate::request::{Channel, CondaSpec, Format, Spec};
use crate::target::{Target, Variant};

pub struct Resolved {
    pub files: Vec<Artifact>,
    pub notes: Vec<String>,
    /// The variant of the torch that was chosen, if one was.
    pub variant: Option<Variant>,
}

impl Channels {
    /// `locked` holds files to keep where they still fit.
    pub async fn resolve(
        &self,
        spec: &Spec,
        target: &Target,
        locked: &[Artifact],
    ) -> Result<Resolved> {
        let has_defaults = !Channel::named("main").mirrors(&self.network).is_empty();
        let mut recipes = recipes(spec, target, has_defaults)?;
        let is_reachable = |recipe: &Recipe| {
            recipe.channels.first().is_some_and(|first| !first.mirrors(&self.network).is_empty())
        };
        if recipes.iter().any(is_reachable) {
            recipes.retain(is_reachable);
        }
        let mut first_failure = None;
        for recipe in &recipes {
            for thorough in [false, true] {
                match self.attempt(spec, recipe, locked, thorough).await {
                    Err(error) if error.kind() == ErrorKind::Unsatisfiable && thorough => {
                        first_failure = first_failure.or(Some(error))
                    }
                    Err(error) if error.kind() == ErrorKind::Unsatisfiable => {}
                    outcome => return outcome,
                }
            }
        }
        Err(first_failure.unwrap_or_else(|| Error::unsatisfiable("No channel is named")))
    }

    async fn attempt(
        &self,
        spec: &Spec,
        recipe: &Recipe,
        locked: &[Artifact],
        thorough: bool,
    ) -> Result<Resolved> {
        let subdir = recipe.target.platform.conda_subdir();
        let (loaded, tool) = tokio::join!(self.load_all(recipe, thorough), async {
            let forge = Channel::named("conda-forge");
            if recipe.channels.contains(&forge) {
                None
            } else {
                Some(micromamba(
                    &self.load(&forge, subdir, Wanted::OptionalPage, false).await.ok()?,
                    locked,
                ))
            }
        });
        let (all, mut notes) = loaded?;
        let tool = tool.unwrap_or_else(|| micromamba(&all, locked));
        let (owned_spec, recipe, reporter) =
            (spec.clone(), recipe.clone(), self.network.reporter.clone());
        let preferred: Vec<_> = locked.iter().map(|file| file.filename.to_string()).collect();
        let mut resolved = blocking(move || {
            let cutoff = owned_spec.exclude_newer.map(|cutoff| cutoff.as_millisecond());
            let is_old_enough = |package: &Package| {
                cutoff
                    .zip(package.record.package_record.timestamp)
                    .is_none_or(|(cutoff, time)| time.timestamp_millis() <= cutoff)
            };
            let roots =
                recipe.specs.iter().map(|spec| spec.name.clone()).chain(recipe.selectors.clone());
            let packages = reachable(&all, roots, |package| {
                is_old_enough(package)
                    && recipe.suits_threading(package)
                    && recipe.is_from_named_channel(package)
            });
            drop(all);
            match solve::solve(&recipe, &packages, !owned_spec.no_fixes, &preferred) {
                Ok(chosen) => finish(&owned_spec, &recipe, &chosen),
                Err(tree) => {
                    thorough.then(|| reporter.detail(&tree));
                    Err(explain::explain(&recipe, &packages, &tree))
                }
            }
        })
        .await?;
        match tool.as_ref().and_then(|tool| artifact(tool, Role::Tool)) {
            Some(tool) => resolved.files.push(tool),
            None if spec.format == Format::Pip => {
                return Err(Error::network("No mirror has conda-forge's micromamba, which `--with python` needs").hint("Add a fuller conda-forge mirror to the mirrors file"));
            }
            None => notes.push("No mirror supplied micromamba, so the target needs its own conda, mamba or micromamba".to_owned()),
        }
        for file in &mut resolved.files {
            // The lock binds, even if the channel now lists other bytes under that name.
            if let Some(known) = locked.iter().find(|known| known.is_same_file(file)) {
                *file = Artifact { role: file.role, ..known.clone() };
            }
        }
        resolved.notes.extend(notes);
        Ok(resolved)
    }

    /// Every channel's repodata, with notes on the lesser channels that could not be read.
    async fn load_all(
        &self,
        recipe: &Recipe,
        thorough: bool,
    ) -> Result<(Vec<Repodata>, Vec<String>)> {
        let is_part_of_defaults = recipe.channels.iter().any(|channel| channel.is("main"));
        let is_lesser =
            |channel: &Channel| is_part_of_defaults && (channel.is("free") || channel.is("msys2"));
        // `free` is old and loosely pinned, so as in conda it counts only when nothing else will do.
        let wanted = recipe.channels.iter().filter(|channel| {
            !is_lesser(channel)
                || (!channel.mirrors(&self.network).is_empty() && (thorough || !channel.is("free")))
        });
        let load = |channel: &Channel| {
            let channel = channel.clone();
            async move {
                let wanted = if is_lesser(&channel) { Wanted::OptionalPage } else { Wanted::Page };
                let both = tokio::try_join!(
                    self.load(&channel, recipe.target.platform.conda_subdir(), wanted, thorough),
                    self.load(&channel, "noarch", wanted, thorough)
                );
                (
                    both.map(|(own, shared)| own.into_iter().chain(shared).collect::<Vec<_>>()),
                    channel,
                )
            }
        };
        let (mut all, mut notes) = (Vec::new(), Vec::new());
        for (copies, channel) in join_all(wanted.map(load).collect::<Vec<_>>()).await {
            match copies {
                Err(error) if is_lesser(&channel) && error.kind() == ErrorKind::Network => {
                    notes.push(format!("The {channel} channel could not be read, and was left out"))
                }
                Ok(copies) if copies.is_empty() && !is_lesser(&channel) => {
                    return Err(Error::network(format!("No mirror has a channel named {channel}")).hint("Check its spelling; `torchferry mirrors` lists the channels of each mirror"));
                }
                copies => all.extend(copies?),
            }
        }
        Ok((all, notes))
    }
}

/// The locked micromamba if it is still there, else the newest. It is one static program.
fn micromamba(all: &[Repodata], locked: &[Artifact]) -> Option<Package> {
    let forge = all.iter().filter(|repodata| repodata.channel.is("conda-forge"));
    let stable = forge
        .flat_map(|repodata| repodata.packages("micromamba"))
        .filter(|package| package.version().is_some_and(|version| version.is_stable()));
    stable.max_by_key(|package| {
        (
            locked.iter().any(|file| file.filename == package.filename),
            package.version(),
            package.record.package_record.build_number,
        )
    })
}

fn finish(spec: &Spec, recipe: &Recipe, chosen: &[&Package]) -> Result<Resolved> {
    if let Some(wrong) = chosen.iter().find(|package| !recipe.allows(package)) {
        return Err(Error::integrity(format!(
            "The solver chose {}, which is another variant",
            wrong.filename
        ))
        .hint("Please report this"));
    }
    let version_of = |name: &str| find(chosen, name)?.version();
    let toolkit =
        CondaSpec::TOOLKITS.iter().find_map(|name| version_of(name)?.to_string().parse().ok());
    let variant = match (recipe.builds, find(chosen, "torch")) {
        (_, None) => None,
        (Builds::Only(variant), _) => Some(variant),
        (Builds::AnyCuda, Some(torch)) => toolkit.or_else(|| variant_of(torch)),
        (Builds::Any, _) => return Err(Variant::needed_for("pytorch")),
    };
    let mut notes = cautions(recipe.target.platform, None, version_of);
    notes.extend(
        limits_for(recipe, chosen)
            .iter()
            .filter(|_| !spec.no_fixes)
            .filter_map(|limit| limit.note(version_of)),
    );
    let licensed = chosen.iter().filter(|package| package.channel.is_anacondas()).count();
    if licensed > 0 {
        notes.push(format!("{} from the defaults channel fall under Anaconda's terms of service, which ask larger organisations to pay; `-c conda-forge` avoids them", count(licensed, "package")));
    }
    let as_artifact = |package: &&Package| {
        artifact(package, Role::Runtime).ok_or_else(|| {
            Error::unsatisfiable(format!(
                "{} has a name or version that is not safe to save",
                package.filename
            ))
            .hint("Rule it out with a spec")
        })
    };
    Ok(Resolved { files: chosen.iter().map(as_artifact).collect::<Result<_>>()?, notes, variant })
}

/// `None` if its name or version would not be safe in a path or a script.
fn artifact(package: &Package, role: Role) -> Option<Artifact> {
    let record = &package.record.package_record;
    // Mirrors differ in spacing and key order, and the lock must not.
    let sorted: BTreeMap<String, serde_json::Value> = serde_json::from_str(&package.json).ok()?;
    let detail = CondaDetail {
        record: serde_json::to_string(&sorted).ok(),
        base_url: package.base_url.clone(),
    };
    let mut file = Artifact::new(
        package.name().parse().ok()?,
        record.version.to_string().parse().ok()?,
        package.filename.clone(),
        Detail::Conda(detail),
        Source::Conda { channel: package.channel.clone(), subdir: package.subdir.parse().ok()? },
    );
    file.role = role;
    file.size = record.size;
    file.sha256 = record.sha256.map(|digest| Digest(digest.into()));
    if file.sha256.is_none() {
        file.md5 = record.md5.map(|digest| Digest(digest.into()));
    }
    if file.has_digest() {
        file.found.vouched_by = Some(package.listed_by.clone());
    }
    Some(file)
}

/// Takes repodata through all that a run does with it, and says whether `demo` could be solved.
#[cfg(any(test, fuzzing))]
pub fn solve_for_fuzzing(text: String) -> Option<bool> {
    let target =
        Target::new(crate::target::Platform::Linux, Some(crate::target::Python::series(11)), None);
    let spec = Spec { format: Format::Conda, specs: vec!["demo".parse().ok()?], ..Spec::default() };
    let recipe = recipes(&spec, &target, false).ok()?.pop()?;
    let all =
        [Repodata::parse(text, Channel::named("conda-forge"), "linux-64", "mirror".into()).ok()?];
    let packages = reachable(&all, recipe.specs.iter().map(|spec| spec.name.clone()), |_| true);
    Some(match solve::solve(&recipe, &packages, true, &[]) {
        Ok(chosen) => finish(&spec, &recipe, &chosen).is_ok(),
        Err(tree) => explain::explain(&recipe, &packages, &tree).hints().is_empty(),
    })
}
