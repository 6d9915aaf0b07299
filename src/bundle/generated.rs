//! The files of a bundle that are written from its lock.

use std::path::PathBuf;

use serde_json::json;

use super::steps::Steps;
use super::{channel, pins, readme};
use crate::base::digest::Sha256;
use crate::base::name::RelativePath;
use crate::base::text::crlf;
use crate::error::Result;
use crate::plan::{Artifact, LOCK_NAME, Plan};
use crate::request::Spec;
use crate::target::Platform;

pub const SUMS: &str = "SHA256SUMS";
/// What the scripts read, so that no name from an index is ever pasted into code.
pub const INSTALL_DATA: &str = "tools/bundle.json";

pub type Generated = (RelativePath, Vec<u8>);

/// What decides which files are generated.
#[derive(Clone, Copy)]
pub struct Contents {
    pub wheels: bool,
    pub conda: bool,
    pub script: bool,
}

impl Contents {
    pub fn of(spec: &Spec) -> Self {
        Self {
            wheels: !spec.python_requirements().is_empty(),
            conda: spec.uses_conda(),
            script: spec.has_packages(),
        }
    }
}

/// The generated paths that follow from a request alone, in the order they are written.
pub fn fixed_paths(contents: Contents, platform: Platform) -> Vec<RelativePath> {
    let own_index = format!("channel/{}/repodata.json", platform.conda_subdir());
    let script = if platform == Platform::Windows { "install.cmd" } else { "install.sh" };
    let groups: [(bool, &[&str]); 4] = [
        (contents.wheels, &["requirements.txt", "pylock.toml"]),
        (contents.conda, &["explicit.txt", &own_index, "channel/noarch/repodata.json"]),
        (contents.script, &[script, "check.py", "tools/install.py", INSTALL_DATA]),
        (true, &["README.txt", SUMS, LOCK_NAME]),
    ];
    let wanted = groups.into_iter().filter(|(is_wanted, _)| *is_wanted);
    wanted.flat_map(|(_, names)| names).filter_map(|name| name.parse().ok()).collect()
}

pub fn paths(plan: &Plan) -> Vec<RelativePath> {
    let tools = channel::tools(plan)
        .into_iter()
        .filter_map(|(name, _)| format!("tools/{name}").parse().ok());
    tools.chain(fixed_paths(Contents::of(&plan.spec), plan.target.platform)).collect()
}

/// Every generated file, the lock last. `path_of` says where a locked file is at present.
pub fn files(
    plan: &Plan,
    steps: &Steps,
    path_of: impl Fn(&Artifact) -> PathBuf,
) -> Result<Vec<Generated>> {
    let (mut files, lock) = (Vec::<Generated>::new(), crate::plan::lock::text(plan)?);
    for path in paths(plan) {
        let content = match path.as_str() {
            "README.txt" => readme::text(plan, steps, &path_of).into(),
            "requirements.txt" => pins::requirements(plan).into(),
            "pylock.toml" => pins::pylock(plan).into(),
            "explicit.txt" => channel::explicit(plan).into(),
            "install.sh" | "install.cmd" => script(plan).into(),
            "check.py" => include_bytes!("templates/check.py").into(),
            "tools/install.py" => include_bytes!("templates/install.py").into(),
            INSTALL_DATA => install_data(plan, steps).into(),
            SUMS => sums(plan, &files, &lock).into(),
            LOCK_NAME => lock.clone().into(),
            other => {
                let (folder, name) = other.rsplit_once('/').unwrap_or_default();
                match channel::tools(plan).into_iter().find(|(tool, _)| *tool == name) {
                    Some((_, package)) => {
                        channel::extract(&path_of(package), package.filename(), name)?
                    }
                    None => channel::repodata(
                        channel::packages(plan),
                        folder.trim_start_matches("channel/"),
                    )
                    .into(),
                }
            }
        };
        files.push((path, content));
    }
    Ok(files)
}

/// Only numbers and fixed words are put into a script.
fn script(plan: &Plan) -> String {
    let platform = plan.target.platform;
    let template = match (platform == Platform::Windows, plan.spec.uses_conda()) {
        (false, false) => include_str!("templates/install.sh").to_owned(),
        (false, true) => include_str!("templates/install-conda.sh").to_owned(),
        (true, false) => crlf(include_str!("templates/install.cmd")),
        (true, true) => crlf(include_str!("templates/install-conda.cmd")),
    };
    let machine = format!(
        "{} {}",
        if platform.is_macos() { "Darwin" } else { "Linux" },
        platform.python_names().1
    );
    template
        .replace(
            "@SERIES@",
            &plan.target.python.map(|python| format!("3.{}", python.minor)).unwrap_or_default(),
        )
        .replace("@MACHINE@", &machine)
        .replace("@FLOOR@", &channel::oldest_system(plan).to_string())
        .replace("@EXPLICIT_SHA256@", &Sha256::of(channel::explicit(plan)).to_string())
}

fn install_data(plan: &Plan, steps: &Steps) -> String {
    let (system, machine) = plan.target.platform.python_names();
    let python = plan.target.at_any_patch().python.map(|python| {
        let allows = |patch: &u8| plan.requires_python.as_ref().is_none_or(|allowed| allowed.contains(&python.with_patch(*patch)));
        let unfit: Vec<u8> = python.patches().0.into_iter().filter(|patch| !allows(patch)).collect();
        json!({"minor": python.minor, "free_threaded": python.free_threaded, "unfit_patches": unfit, "requires": plan.requires_python})
    });
    let files = plan.files.iter().map(|file| {
        json!({"name": file.name, "version": file.version, "path": file.path(), "kind": file.kind(), "role": file.role, "step": steps.by_file.get(&file.filename)})
    });
    let data = json!({
        "system": system,
        "machine": machine,
        "python": python,
        "variant": plan.variant,
        "needs_gpu": !plan.target.hardware.gpus.is_empty() && !plan.target.hardware.detected,
        "files": files.collect::<Vec<_>>(),
        "install_last": steps.last.iter().map(|file| file.path()).collect::<Vec<_>>(),
    });
    format!("{data:#}\n")
}

/// In the form that `sha256sum -c` reads.
fn sums(plan: &Plan, generated: &[Generated], lock: &str) -> String {
    let packages =
        plan.files.iter().filter_map(|file| Some((file.sha256?, file.path().to_string())));
    let generated = generated.iter().map(|(path, content)| (Sha256::of(content), path.to_string()));
    let all = packages.chain(generated).chain([(Sha256::of(lock), LOCK_NAME.to_owned())]);
    all.map(|(digest, path)| format!("{digest}  {path}\n")).collect()
}

pub fn parse_sums(text: &str) -> Vec<(RelativePath, Sha256)> {
    let entry = |line: &str| {
        let (digest, path) = line.split_once("  ")?;
        Some((path.parse().ok()?, digest.parse().ok()?))
    };
    text.lines().filter_map(entry).collect()
}
