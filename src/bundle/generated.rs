//! The files of a bundle that are written from its lock.

use serde_json::json;

use super::{pins, readme};
use crate::digest::Sha256;
use crate::error::Result;
use crate::plan::{LOCK_NAME, Plan, RelativePath};
use crate::request::Spec;
use crate::target::{Platform, Target};

pub const SUMS: &str = "SHA256SUMS";
/// What the scripts read, so that no name from an index is ever pasted into code.
pub const INSTALL_DATA: &str = "tools/bundle.json";

pub type Generated = (RelativePath, Vec<u8>);

/// The generated paths that follow from a request alone, in the order they are written.
pub fn fixed_paths(spec: &Spec, target: &Target) -> Vec<RelativePath> {
    let mut names = vec!["README.txt"];
    if !spec.python_requirements().is_empty() {
        names.extend([
            "requirements.txt",
            "pylock.toml",
            script_name(target),
            "check.py",
            "tools/install.py",
            INSTALL_DATA,
        ]);
    }
    names.into_iter().chain([SUMS, LOCK_NAME]).filter_map(|name| name.parse().ok()).collect()
}

pub fn paths(plan: &Plan) -> Vec<RelativePath> {
    fixed_paths(&plan.spec, &plan.target)
}

pub fn script_name(target: &Target) -> &'static str {
    if target.platform == Platform::Windows { "install.cmd" } else { "install.sh" }
}

/// Every generated file, the lock last.
pub fn files(plan: &Plan) -> Result<Vec<Generated>> {
    let (mut files, lock) = (Vec::<Generated>::new(), plan.lock_text()?);
    let series = plan.target.python.map(|python| format!("3.{}", python.minor)).unwrap_or_default();
    for path in paths(plan) {
        let text = match path.as_str() {
            "README.txt" => readme::text(plan),
            "requirements.txt" => pins::requirements(plan),
            "pylock.toml" => pins::pylock(plan),
            "install.sh" => include_str!("templates/install.sh").replace("@SERIES@", &series),
            "install.cmd" => {
                crlf(&include_str!("templates/install.cmd").replace("@SERIES@", &series))
            }
            "check.py" => include_str!("templates/check.py").to_owned(),
            "tools/install.py" => include_str!("templates/install.py").to_owned(),
            INSTALL_DATA => install_data(plan),
            SUMS => sums(plan, &files, &lock),
            _ => lock.clone(),
        };
        files.push((path, text.into_bytes()));
    }
    Ok(files)
}

pub fn crlf(text: &str) -> String {
    text.lines().flat_map(|line| [line, "\r\n"]).collect()
}

fn install_data(plan: &Plan) -> String {
    let (system, machine) = plan.target.platform.python_names();
    let python = plan.target.at_any_patch().python.map(|python| {
        let allows = |patch: &u8| plan.requires_python.as_ref().is_none_or(|allowed| allowed.contains(&python.with_patch(*patch)));
        let unfit: Vec<u8> = python.patches().0.into_iter().filter(|patch| !allows(patch)).collect();
        json!({"minor": python.minor, "free_threaded": python.free_threaded, "unfit_patches": unfit, "requires": plan.requires_python})
    });
    let files = plan.files.iter().map(|file| {
        json!({"name": file.name, "version": file.version, "path": file.path(), "kind": file.kind, "role": file.role})
    });
    let data = json!({
        "system": system,
        "machine": machine,
        "python": python,
        "variant": plan.variant,
        "needs_gpu": false,
        "files": files.collect::<Vec<_>>(),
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
