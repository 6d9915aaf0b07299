//! What the install script must know of conda's packages, which Python cannot open.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::conda::{explicit_list, packages, programs};
use super::{Draft, Generated, Written};
use crate::base::digest::Sha256;
use crate::base::name::RelativePath;
use crate::error::Result;
use crate::package::conda::contents;
use crate::plan::{Artifact, Plan};
use crate::project::lines::name_in;
use crate::target::{Platform, Target};

pub const FOLDER: &str = "tools/conda";
const PYTHON_LIST: &str = "tools/conda/python.txt";

pub fn files() -> [Generated; 3] {
    [
        Generated::text("tools/conda/files.json", file_lists),
        Generated::text(PYTHON_LIST, |draft| python_list(draft.plan)),
        Generated {
            path: RelativePath::fixed("tools/conda/python.sha256"),
            content: Box::new(python_sums),
        },
    ]
}

/// So that the script can move aside what a package would write over, and take the package out again.
fn file_lists(Draft { plan, path_of, .. }: &Draft) -> String {
    let mut lists = BTreeMap::<_, Value>::new();
    for file in packages(plan) {
        // conda cannot install one that cannot be read, and then writes nothing of it.
        let contents = contents(&path_of(file), file.filename()).unwrap_or_default();
        let sizes = contents.files.iter().filter_map(|file| file.size);
        let scripts = contents.entry_points.iter();
        let mut paths =
            Vec::from_iter(scripts.flat_map(|script| script_paths(&plan.target, script)));
        for file in &contents.files {
            paths.extend(installed_paths(&plan.target, &file.path));
        }
        paths.retain(|path| stays_inside(path));
        let size = sizes.fold(0, u64::saturating_add);
        lists.insert(file.path(), json!({"size": size, "paths": paths}));
    }
    format!("{}\n", json!(lists))
}

/// Where a package's file goes. The tools disagree about a free-threaded Python, so it has two.
fn installed_paths(target: &Target, path: &str) -> Vec<String> {
    let is_windows = target.platform == Platform::Windows;
    if let Some(name) = path.strip_prefix("python-scripts/") {
        let folder = if is_windows { "Scripts" } else { "bin" };
        return vec![format!("{folder}/{name}")];
    }
    match target.python.filter(|_| path.starts_with("site-packages/")) {
        None => vec![path.to_owned()],
        Some(_) if is_windows => vec![format!("Lib/{path}")],
        Some(python) => {
            let endings = ["", "t"].into_iter();
            (endings.take(1 + usize::from(python.free_threaded)))
                .map(|ending| format!("lib/python3.{}{ending}/{path}", python.minor))
                .collect()
        }
    }
}

fn script_paths(target: &Target, name: &str) -> Vec<String> {
    if target.platform == Platform::Windows {
        Vec::from([".exe", "-script.py"].map(|ending| format!("Scripts/{name}{ending}")))
    } else {
        vec![format!("bin/{name}")]
    }
}

/// The script moves these paths, and they are a package's own text.
fn stays_inside(path: &str) -> bool {
    let is_plain = |part: &str| !["", ".", ".."].contains(&part);
    path.split(['/', '\\']).all(is_plain) && path.get(1..2) != Some(":") && !path.contains('\0')
}

/// Python and what it needs, which is none at all if the machine is to have it already.
fn python_packages(plan: &Plan) -> Vec<&Artifact> {
    let mut waiting: BTreeMap<_, _> = packages(plan).map(|file| (file.name(), file)).collect();
    // conda lists pip among Python's needs, and it is none.
    waiting.remove("pip");
    let mut needed = Vec::from_iter(waiting.remove("python"));
    let mut next = 0;
    while let Some(file) = needed.get(next) {
        let lines = file.conda_record().map(|record| record.depends);
        needed.extend((lines.iter().flatten()).filter_map(|line| waiting.remove(name_in(line))));
        next += 1;
    }
    needed
}

/// On a machine with no Python, the shell script installs these to run the installer.
fn python_list(plan: &Plan) -> String {
    explicit_list(python_packages(plan).into_iter())
}

/// All that the shell script uses before Python can check the rest. Each path is a plain word.
fn python_sums(draft: &Draft, written: &[Written]) -> Result<Vec<u8>> {
    let mut text = format!("{}  {PYTHON_LIST}\n", Sha256::of(python_list(draft.plan)));
    let programs = programs(draft.plan);
    for (path, content) in written {
        if programs.iter().any(|program| program.path == *path) {
            text += &format!("{}  {path}\n", Sha256::of(content));
        }
    }
    for file in python_packages(draft.plan) {
        if let Some(digest) = file.sha256 {
            text += &format!("{digest}  {}\n", file.path());
        }
    }
    Ok(text.into_bytes())
}
