//! Packages that write the same files, as onnxruntime and onnxruntime-gpu do. Neither pip nor uv
//! notices: whichever goes in last wins.

mod conda;

use std::collections::{BTreeMap, HashMap};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use crate::base::text::{count, read_limited};
use crate::plan::{Artifact, Kind, Plan};
use crate::target::{Environment, Platform};

/// Left at the top of many wheels by mistake, and imported by none.
const LITTER: [&str; 8] =
    ["test", "tests", "doc", "docs", "example", "examples", "benchmarks", "__pycache__"];
const LONGEST_NAMESPACE_STUB: u64 = 4096;

pub struct Overlap<'a> {
    pub winner: &'a Artifact,
    pub loser: &'a Artifact,
    /// Where they differ, below site-packages.
    pub paths: Vec<String>,
    reason: Reason,
}

/// Why the winner's files are the ones to keep.
enum Reason {
    AskedFor,
    /// The larger is usually the fuller build.
    Larger {
        both_asked_for: bool,
    },
    /// Wheels go on top of conda's packages.
    Wheel {
        both_asked_for: bool,
    },
    SameProject,
}

/// A file of a wheel that is imported once installed.
struct Member {
    index: usize,
    /// Below site-packages.
    path: String,
    checksum: u32,
}

/// The overlaps. Those among wheels are in the order in which their winners must be installed.
pub fn find<'a>(
    plan: &'a Plan,
    environment: &Environment,
    path_of: &impl Fn(&Artifact) -> PathBuf,
) -> Vec<Overlap<'a>> {
    let mut roots = plan.spec.python_requirements();
    roots.retain(|line| environment.applies(line.marker, &[]));
    let mut wheels = Vec::new();
    for wheel in plan.runtime().filter(|file| file.kind() == Kind::Wheel) {
        let is_asked_for = roots.iter().any(|line| line.name.as_str() == wheel.name());
        wheels.push((wheel, is_asked_for));
    }
    wheels.sort_by_key(|(wheel, is_asked_for)| (*is_asked_for, wheel.size));
    let mut overlaps = among_wheels(plan.target.platform, &wheels, path_of);
    overlaps.extend(conda::find(plan, &wheels, path_of));
    overlaps
}

/// Of two `wheels`, the later wins.
fn among_wheels<'a>(
    platform: Platform,
    wheels: &[(&'a Artifact, bool)],
    path_of: &impl Fn(&Artifact) -> PathBuf,
) -> Vec<Overlap<'a>> {
    let mut writers: HashMap<String, (usize, u32)> = HashMap::new();
    let mut clashes: BTreeMap<(usize, usize), Vec<String>> = BTreeMap::new();
    for (rank, (wheel, _)) in wheels.iter().enumerate() {
        // A wheel that cannot be read is the audit's to report.
        for Member { path, checksum, .. } in installed_files(&path_of(wheel)).unwrap_or_default() {
            if let Some((earlier, other)) =
                writers.insert(place_on(platform, &path), (rank, checksum))
                && earlier != rank
                && other != checksum
            {
                clashes.entry((rank, earlier)).or_default().push(path);
            }
        }
    }
    let mut overlaps = Vec::new();
    for ((winner, loser), mut paths) in clashes {
        let (winner, is_winner_asked_for) = wheels[winner];
        let (loser, is_loser_asked_for) = wheels[loser];
        if paths.iter().all(|path| path.ends_with("/__init__.py")) {
            paths.retain(|path| {
                ![winner, loser].iter().all(|wheel| is_namespace_stub(&path_of(wheel), path))
            });
        }
        let reason = match (is_winner_asked_for, is_loser_asked_for) {
            (true, false) => Reason::AskedFor,
            (both_asked_for, _) => Reason::Larger { both_asked_for },
        };
        if !paths.is_empty() {
            overlaps.push(Overlap { winner, loser, paths, reason });
        }
    }
    overlaps
}

impl Overlap<'_> {
    pub fn note(&self) -> String {
        let label = |file: &Artifact| {
            let maker = if file.kind() == Kind::Conda { "conda's " } else { "" };
            format!("{maker}{}", file.name())
        };
        let way_out = |both_asked_for: bool| {
            if both_asked_for {
                "ask for only one to choose"
            } else {
                "ask for the other by name to choose it"
            }
        };
        let why = match self.reason {
            Reason::AskedFor => "which you asked for".to_owned(),
            Reason::Larger { both_asked_for } => format!("the larger; {}", way_out(both_asked_for)),
            Reason::Wheel { both_asked_for } => format!("the wheel; {}", way_out(both_asked_for)),
            Reason::SameProject => "since pip replaces another copy of one project".to_owned(),
        };
        let (winner, loser) = (label(self.winner), label(self.loser));
        format!(
            "{winner} and {loser} both write {}, such as {:.100}. The install script keeps those of {winner}, {why}",
            count(self.paths.len(), "file"),
            self.paths[0]
        )
    }
}

/// A key that is the same for two paths if they are one file on the target.
fn place_on(platform: Platform, path: &str) -> String {
    if platform.is_linux() { path.to_owned() } else { path.to_lowercase() }
}

fn open(wheel: &Path) -> zip::result::ZipResult<ZipArchive<BufReader<fs_err::File>>> {
    ZipArchive::new(BufReader::new(fs_err::File::open(wheel)?))
}

fn installed_files(wheel: &Path) -> zip::result::ZipResult<Vec<Member>> {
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
            files.push(Member { index, path: path.to_owned(), checksum: entry.crc32() });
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
