//! Wheels that write the same files, as onnxruntime and onnxruntime-gpu do. No installer notices:
//! whichever goes in last wins.

use std::collections::{BTreeMap, HashMap};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use crate::plan::{Artifact, Kind, Plan};
use crate::target::Environment;
use crate::text::{count, read_limited};

/// Left at the top of many wheels by mistake, and imported by none.
const LITTER: [&str; 8] =
    ["test", "tests", "doc", "docs", "example", "examples", "benchmarks", "__pycache__"];
const LONGEST_NAMESPACE_STUB: u64 = 4096;

pub struct Overlap<'a> {
    pub winner: &'a Artifact,
    loser: &'a Artifact,
    /// Where they differ.
    paths: Vec<String>,
    is_asked_for: (bool, bool),
}

/// The overlaps, in the order in which their winners must be installed.
pub fn find<'a>(
    plan: &'a Plan,
    environment: &Environment,
    path_of: &impl Fn(&Artifact) -> PathBuf,
) -> Vec<Overlap<'a>> {
    let mut roots = plan.spec.python_requirements();
    roots.retain(|line| environment.applies(line.marker, &[]));
    let is_asked_for = |file: &Artifact| roots.iter().any(|line| line.name.as_str() == file.name());
    // The one that was asked for wins. Otherwise the larger does, being usually the fuller build.
    let mut wheels: Vec<_> = plan.runtime().filter(|file| file.kind == Kind::Wheel).collect();
    wheels.sort_by_cached_key(|file| (is_asked_for(file), file.size));

    let mut writers: HashMap<String, (usize, u32)> = HashMap::new();
    let mut clashes: BTreeMap<(usize, usize), Vec<String>> = BTreeMap::new();
    for (rank, wheel) in wheels.iter().enumerate() {
        // A wheel that cannot be read is the audit's to report.
        for (path, checksum) in installed_files(&path_of(wheel)).unwrap_or_default() {
            let key =
                if plan.target.platform.is_linux() { path.clone() } else { path.to_lowercase() };
            if let Some((earlier, other)) = writers.insert(key, (rank, checksum))
                && earlier != rank
                && other != checksum
            {
                clashes.entry((rank, earlier)).or_default().push(path);
            }
        }
    }
    let mut overlaps = Vec::new();
    for ((winner, loser), mut paths) in clashes {
        let (winner, loser) = (wheels[winner], wheels[loser]);
        if paths.iter().all(|path| path.ends_with("/__init__.py")) {
            paths.retain(|path| {
                ![winner, loser].iter().all(|wheel| is_namespace_stub(&path_of(wheel), path))
            });
        }
        if !paths.is_empty() {
            overlaps.push(Overlap {
                winner,
                loser,
                paths,
                is_asked_for: (is_asked_for(winner), is_asked_for(loser)),
            });
        }
    }
    overlaps
}

impl Overlap<'_> {
    pub fn note(&self) -> String {
        let (winner, loser) = (self.winner.name(), self.loser.name());
        let why = match self.is_asked_for {
            (true, false) => "which you asked for",
            (true, true) => "the larger; ask for only one to choose",
            (false, _) => "the larger; ask for the other by name to choose it",
        };
        format!(
            "{winner} and {loser} both write {}, such as {:.100}. The install script keeps those of {winner}, {why}",
            count(self.paths.len(), "file"),
            self.paths[0]
        )
    }
}

fn open(wheel: &Path) -> zip::result::ZipResult<ZipArchive<BufReader<fs_err::File>>> {
    ZipArchive::new(BufReader::new(fs_err::File::open(wheel)?))
}

/// Each file's path below site-packages, with its checksum.
fn installed_files(wheel: &Path) -> zip::result::ZipResult<Vec<(String, u32)>> {
    let mut archive = open(wheel)?;
    let mut files = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        let name = entry.name()?;
        let moved = name.split_once(".data/purelib/").or(name.split_once(".data/platlib/"));
        let path = moved.map_or(&*name, |(_, path)| path);
        let is_code = match path.split_once('/') {
            Some((top, _)) => !LITTER.contains(&top) && !path.ends_with('/'),
            None => {
                [".py", ".so", ".pyd", ".dll"].iter().any(|ending| path.ends_with(ending))
                    && path != "__init__.py"
            }
        };
        if is_code {
            files.push((path.to_owned(), entry.crc32()));
        }
    }
    Ok(files)
}

/// Packages that share a folder, such as `nvidia/`, each bring an `__init__.py` that does nothing else.
fn is_namespace_stub(wheel: &Path, path: &str) -> bool {
    let read = || read_limited(open(wheel).ok()?.by_name(path).ok()?, LONGEST_NAMESPACE_STUB).ok();
    read().is_some_and(|content| {
        let text = String::from_utf8_lossy(&content);
        let is_blank =
            text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'));
        is_blank || text.contains("extend_path") || text.contains("declare_namespace")
    })
}
