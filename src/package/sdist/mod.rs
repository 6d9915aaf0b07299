//! What an sdist needs, read from its files without running or unpacking any of them.

mod contents;
mod lists;

use std::io::{Read, Seek};
use std::sync::LazyLock;

use regex::Regex;
use uv_normalize::PackageName;
use uv_pep440::Version;

use self::contents::Contents;
use self::lists::{from_pyproject, from_requires_txt, from_setup_cfg, from_setup_py, strings};
use super::metadata::{Build, Headers, Metadata};
use crate::base::text::pattern;
use crate::request::{Requirement, parse_leniently};

pub fn read(
    archive: impl Read + Seek,
    filename: &str,
    project: &PackageName,
) -> Result<Metadata, String> {
    let contents = Contents::of(archive, filename, project)
        .map_err(|error| format!("its archive is unreadable: {error}"))?;
    let pyproject: toml::Table = contents
        .file("pyproject.toml")
        .parse()
        .map_err(|_| "its pyproject.toml is malformed")?;
    let pkg_info = contents.file("PKG-INFO");
    let mut metadata = if pkg_info.is_empty() {
        Metadata::default()
    } else {
        Metadata::parse(pkg_info.as_bytes(), project)?
    };

    let mut build = build_of(&contents, &pyproject);
    if is_static(pkg_info) {
        build.is_proven = true;
    } else if let Some(lines) = from_pyproject(&pyproject) {
        metadata.requires.clear();
        metadata.require_all(&lines);
        build.is_proven = true;
    } else if metadata.requires.is_empty() {
        metadata.require_all(&guess_requirements(&contents));
    }
    metadata.build = Some(build);
    Ok(metadata)
}

/// The first list that one of setuptools' files has.
fn guess_requirements(contents: &Contents) -> Vec<String> {
    let guesses = [
        from_requires_txt(contents.file("requires.txt")),
        from_setup_cfg(contents.file("setup.cfg"), "install_requires"),
        from_setup_py(contents.file("setup.py"), "install_requires"),
    ];
    guesses
        .into_iter()
        .find(|lines| !lines.is_empty())
        .unwrap_or_default()
}

fn build_of(contents: &Contents, pyproject: &toml::Table) -> Build {
    let setup_py = contents.file("setup.py");
    let system = pyproject.get("build-system");
    let backend = system
        .and_then(|system| system.get("build-backend")?.as_str())
        .unwrap_or("setuptools");
    let mut requires = strings(system.and_then(|system| system.get("requires")));
    // Backends ask for more once they are running, and then there is no network.
    if backend.starts_with("setuptools") {
        requires.extend(["setuptools", "wheel"].map(str::to_owned));
        requires.extend(from_setup_cfg(contents.file("setup.cfg"), "setup_requires"));
        requires.extend(from_setup_py(setup_py, "setup_requires"));
    } else if backend.starts_with("mesonpy") {
        requires.extend(["ninja", "patchelf; sys_platform == 'linux'"].map(str::to_owned));
    } else if backend.starts_with("scikit_build_core") {
        requires.extend(["ninja", "cmake"].map(str::to_owned));
    }
    let is_rust_plugin = |line: &String| line.replace('_', "-").starts_with("setuptools-rust");
    Build {
        requires: requires
            .iter()
            .filter_map(|line| parse_leniently(line).ok())
            .collect(),
        needs_compiler: contents.has_compiled_sources,
        needs_rust: backend.starts_with("maturin") || requires.iter().any(is_rust_plugin),
        setuptools_limit: setuptools_limit(setup_py),
        // A setup.py can add dependencies only by naming the argument or by unpacking a dictionary.
        is_proven: !setup_py.is_empty()
            && !setup_py.contains("_require")
            && !setup_py.contains("**"),
        is_stub: backend.starts_with("wheel_stub") || backend.starts_with("nvidia_stub"),
    }
}

fn setuptools_limit(setup_py: &str) -> Option<Requirement> {
    /// A module, and the limit that keeps it. The lowest limit is first.
    const REMOVED: [(&str, &str); 3] = [
        ("setuptools.extern", "setuptools<71"),
        ("distutils.msvc9compiler", "setuptools<74"),
        ("pkg_resources", "setuptools<81"),
    ];
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^[^#\n]*\b(?:import|__import__)\b[^#\n]*"));
    let imports = |module: &str| {
        IMPORT
            .find_iter(setup_py)
            .any(|line| line.as_str().contains(module))
    };
    let (_, limit) = REMOVED.into_iter().find(|(module, _)| imports(module))?;
    limit.parse().ok()
}

/// From metadata version 2.2, a field that is not marked dynamic is a promise.
fn is_static(pkg_info: &str) -> bool {
    let Ok(headers) = Headers::parse(pkg_info.as_bytes()) else {
        return false;
    };
    let is_recent = headers.parsed::<Version>("Metadata-Version") >= Some(Version::new([2, 2]));
    let is_dynamic = headers
        .all("Dynamic")
        .iter()
        .any(|field| field.eq_ignore_ascii_case("requires-dist"));
    is_recent && !is_dynamic
}
