//! Which of a wheel's libraries must load for it to work, and which are plug-ins.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::graph::{Graph, Lacks};
use super::scan::Package;
use crate::base::text::pattern;
use crate::compat::system;
use crate::package::binary::{Library, names};
use crate::target::Target;

/// Indices of a graph's nodes.
#[derive(Default)]
pub struct Roles {
    /// What Python or torch loads.
    pub entries: Vec<usize>,
    /// The entries, with all that they load.
    pub required: Vec<usize>,
    /// Each is a group of alternatives, such as one library for each CUDA. Most have one member.
    pub plug_ins: Vec<Vec<usize>>,
    /// All that Python would load needs an optional library, as all of torchcodec needs FFmpeg.
    pub is_all_optional: bool,
}

pub fn needs_optional_library(lacks: &Lacks) -> bool {
    let is_optional = |name: &&str| system::package_of(name).is_some_and(|row| row.optional);
    lacks.system.iter().any(is_optional)
}

impl Roles {
    /// `own` are the wheel's nodes. `is_optional` is true of each that needs an optional library.
    pub fn of(
        wheel: &Package,
        mut members: Vec<usize>,
        graph: &Graph,
        is_optional: &[bool],
        target: &Target,
    ) -> Self {
        let library = |node: usize| graph.nodes[node].library;
        members.retain(|node| !wheel.is_nvidias() && !is_never_loaded(library(*node), target));
        // A wheel with no module loads its libraries through ctypes. But one that is for every
        // platform must work without them, as debugpy does without its helper for each.
        let has_modules = members
            .iter()
            .any(|node| is_module_or_torchs(library(*node)));
        let uses_ctypes = !has_modules && !wheel.file.filename().ends_with("-any.whl");
        let is_entry = |library: &Library| {
            if wheel.is_torch() {
                return library.path.starts_with("torch/_C.")
                    || names::stem(&library.path) == "torch_global_deps";
            }
            (is_module_or_torchs(library) || uses_ctypes)
                && !system::is_listed_plug_in(wheel.file.name(), &library.path)
        };

        let mut modules = members
            .iter()
            .filter(|node| library(**node).is_module)
            .peekable();
        let is_all_optional = modules.peek().is_some() && modules.all(|node| is_optional[*node]);

        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for node in members {
            groups
                .entry(unnumbered(&library(node).path))
                .or_default()
                .push(node);
        }
        let mut roles = Self::default();
        for group in groups.into_values() {
            match group[..] {
                [node] if is_entry(library(node)) && !is_optional[node] => roles.entries.push(node),
                _ => roles.plug_ins.push(group),
            }
        }
        roles.is_all_optional = is_all_optional && roles.entries.is_empty();
        roles.required = graph.loaded_with(&roles.entries);
        let required: HashSet<_> = roles.required.iter().collect();
        roles
            .plug_ins
            .retain(|group| !group.iter().any(|node| required.contains(node)));
        roles
    }
}

fn is_module_or_torchs(library: &Library) -> bool {
    library.is_module || library.uses_torch()
}

/// Alternatives differ only in a number: `libtorchcodec_core6.so`, `libtorchcodec_core7.so`.
fn unnumbered(path: &str) -> String {
    path.replace(|c: char| c.is_ascii_digit(), "")
}

/// It is a test's, another Python's, or only there for other packages to load.
fn is_never_loaded(library: &Library, target: &Target) -> bool {
    static PYTHON_TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.(?:cpython-|cp)3(\d+)"));
    let is_for_other_python = PYTHON_TAG
        .captures(library.filename())
        .zip(target.python)
        .is_some_and(|(tag, python)| tag[1] != python.minor.to_string());
    let mut folders = library.path.split('/');
    is_for_other_python
        || library.path.contains(".data/data/")
        || folders.any(|folder| ["test", "tests", "_tests"].contains(&folder))
}
