//! What an sdist needs, read from its files without running or unpacking any of them.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::sync::LazyLock;

use regex::Regex;
use uv_normalize::PackageName;

use super::metadata::{Build, Headers, METADATA_LIMIT, Metadata};
use crate::base::text::{MIB, over_limit, pattern, read_limited};
use crate::request::{Requirement, parse_leniently};

/// A compression bomb stops here.
const EXPANDED_LIMIT: u64 = 2048 * MIB;
const COMPILED_SOURCES: [&str; 9] =
    [".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90"];

/// The few members that matter, by file name.
#[derive(Default)]
struct Contents {
    files: BTreeMap<&'static str, String>,
    has_compiled_sources: bool,
}

pub fn read(
    archive: impl Read + Seek,
    filename: &str,
    project: &PackageName,
) -> Result<Metadata, String> {
    let contents = Contents::of(archive, filename, project)
        .map_err(|error| format!("its archive is unreadable: {error}"))?;
    let file = |name| contents.files.get(name).map_or("", String::as_str);
    let pyproject: toml::Table =
        file("pyproject.toml").parse().map_err(|_| "its pyproject.toml is malformed")?;
    let mut metadata = match file("PKG-INFO") {
        "" => Metadata::default(),
        text => Metadata::parse(text.as_bytes(), project)?,
    };
    let is_static = is_static(file("PKG-INFO"));
    let declared = if is_static { None } else { from_pyproject(&pyproject) };
    let is_proven = is_static
        || declared.is_some()
        || !(file("setup.py").contains("_require")
            || file("setup.py").contains("**")
            || file("setup.py").is_empty());
    if !is_static && (declared.is_some() || metadata.requires.is_empty()) {
        let guesses = [
            from_requires_txt(file("requires.txt")),
            setup_cfg_list(file("setup.cfg"), "install_requires"),
            setup_py_list(file("setup.py"), "install_requires"),
        ];
        metadata.requires.clear();
        let lines = declared.or_else(|| guesses.into_iter().find(|lines| !lines.is_empty()));
        lines.unwrap_or_default().iter().for_each(|line| metadata.require(line));
    }
    let system = pyproject.get("build-system");
    let backend =
        system.and_then(|system| system.get("build-backend")?.as_str()).unwrap_or("setuptools");
    let mut requires = strings(system.and_then(|system| system.get("requires")));
    if backend.starts_with("setuptools") {
        // Older setuptools asks for wheel, and for `setup_requires`, only once it is running.
        requires.extend(["setuptools".to_owned(), "wheel".to_owned()]);
        requires.extend(setup_cfg_list(file("setup.cfg"), "setup_requires"));
        requires.extend(setup_py_list(file("setup.py"), "setup_requires"));
    } else if backend.starts_with("mesonpy") || backend.starts_with("scikit_build_core") {
        // These backends ask for their tools when the machine lacks them.
        requires.push("ninja".to_owned());
        requires.push(
            if backend.starts_with("mesonpy") {
                "patchelf; sys_platform == 'linux'"
            } else {
                "cmake"
            }
            .to_owned(),
        );
    }
    metadata.build = Some(Build {
        requires: requires.iter().filter_map(|line| parse_leniently(line).ok()).collect(),
        needs_compiler: contents.has_compiled_sources,
        needs_rust: backend.starts_with("maturin")
            || requires.iter().any(|line| line.replace('_', "-").starts_with("setuptools-rust")),
        setuptools_limit: setuptools_limit(file("setup.py")),
        is_proven,
        is_stub: backend.starts_with("wheel_stub") || backend.starts_with("nvidia_stub"),
    });
    Ok(metadata)
}

impl Contents {
    fn of(archive: impl Read + Seek, filename: &str, project: &PackageName) -> io::Result<Self> {
        let mut contents = Self::default();
        if filename.ends_with(".zip") {
            let mut archive = zip::ZipArchive::new(archive)?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index)?;
                let path = entry.name()?.into_owned();
                contents.take(&path, entry, project)?;
            }
            return Ok(contents);
        }
        let expanded: Box<dyn Read> = match filename.ends_with(".bz2") {
            true => Box::new(bzip2::read::MultiBzDecoder::new(archive)),
            false => Box::new(flate2::read::MultiGzDecoder::new(archive)),
        };
        let mut archive = tar::Archive::new(expanded.take(EXPANDED_LIMIT));
        // Raw entries, because the tar reader would hold an extended header of any size in memory.
        // The members that matter have short paths.
        let outcome = archive.entries()?.raw(true).try_for_each(|entry| {
            let entry = entry?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            if entry.header().entry_type().is_file() {
                contents.take(&path, entry, project)
            } else {
                Ok(())
            }
        });
        if archive.into_inner().limit() == 0 {
            return Err(io::Error::other(over_limit(EXPANDED_LIMIT)));
        }
        outcome.map(|()| contents)
    }

    fn take(&mut self, path: &str, content: impl Read, project: &PackageName) -> io::Result<()> {
        let parts: Vec<&str> = path.trim_start_matches("./").split('/').skip(1).collect();
        let is_aside = parts.iter().any(|part| {
            part.starts_with("test") || part.starts_with("example") || part.starts_with("doc")
        });
        self.has_compiled_sources |=
            !is_aside && COMPILED_SOURCES.iter().any(|ending| path.ends_with(ending));
        let is_own = |folder: &str| {
            folder.strip_suffix(".egg-info").and_then(|name| name.parse().ok()).as_ref()
                == Some(project)
        };
        let wanted = match parts[..] {
            [name] => ["PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py"]
                .into_iter()
                .find(|known| *known == name),
            [.., folder, "requires.txt"] if is_own(folder) => Some("requires.txt"),
            _ => None,
        };
        if let Some(name) = wanted {
            self.files.insert(
                name,
                encoding_rs::UTF_8.decode(&read_limited(content, METADATA_LIMIT)?).0.into_owned(),
            );
        }
        Ok(())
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
    let imports =
        |module: &str| IMPORT.find_iter(setup_py).any(|line| line.as_str().contains(module));
    REMOVED.into_iter().find(|(module, _)| imports(module))?.1.parse().ok()
}

/// From metadata version 2.2, a field that is not marked dynamic is a promise.
fn is_static(pkg_info: &str) -> bool {
    Headers::parse(pkg_info.as_bytes()).is_ok_and(|headers| {
        let version = headers
            .all("Metadata-Version")
            .first()
            .and_then(|version| version.parse::<uv_pep440::Version>().ok());
        version.is_some_and(|version| version >= uv_pep440::Version::new([2, 2]))
            && !headers
                .all("Dynamic")
                .iter()
                .any(|field| field.eq_ignore_ascii_case("requires-dist"))
    })
}

fn from_pyproject(pyproject: &toml::Table) -> Option<Vec<String>> {
    let project = pyproject.get("project")?;
    if strings(project.get("dynamic")).iter().any(|field| field.ends_with("dependencies")) {
        return None;
    }
    let extras =
        project.get("optional-dependencies").and_then(toml::Value::as_table).into_iter().flatten();
    let optional = extras.flat_map(|(extra, lines)| {
        strings(Some(lines)).into_iter().map(move |line| conditional(&line, extra, ""))
    });
    Some(strings(project.get("dependencies")).into_iter().chain(optional).collect())
}

fn strings(array: Option<&toml::Value>) -> Vec<String> {
    array
        .and_then(toml::Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(|item| Some(item.as_str()?.to_owned()))
        .collect()
}

/// Sections are headed `[extra]`, `[:marker]` or `[extra:marker]`.
fn from_requires_txt(text: &str) -> Vec<String> {
    let (mut section, mut lines) = (("", ""), Vec::new());
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(heading) => section = heading.split_once(':').unwrap_or((heading, "")),
            None => lines.push(conditional(line, section.0, section.1)),
        }
    }
    lines
}

fn conditional(line: &str, extra: &str, marker: &str) -> String {
    let (requirement, own) = line.split_once(';').unwrap_or((line, ""));
    let extra = if extra.is_empty() { String::new() } else { format!("extra == '{extra}'") };
    let conditions: Vec<_> = [own, marker, &extra]
        .into_iter()
        .filter(|part| !part.trim().is_empty())
        .map(|part| format!("({part})"))
        .collect();
    if conditions.is_empty() {
        requirement.to_owned()
    } else {
        format!("{requirement} ; {}", conditions.join(" and "))
    }
}

/// The indented lines of one option.
fn setup_cfg_list(text: &str, key: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| !line.starts_with(key));
    let first = lines.next().and_then(|line| line.split_once('=')).map(|(_, value)| value);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let values =
        first.into_iter().chain(rest).map(|line| line.split('#').next().unwrap_or_default().trim());
    values
        .filter(|line| !line.is_empty() && !line.starts_with("file:"))
        .map(str::to_owned)
        .collect()
}

/// The strings of a keyword argument, where it is written as a plain list.
fn setup_py_list(text: &str, key: &str) -> Vec<String> {
    const STRING: &str = r#""[^"\n]*"|'[^'\n]*'"#;
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r#"(\w+_requires)\s*=\s*\[((?:{STRING}|#.*|[\s,])*)\]"#))
    });
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{STRING}|#.*")));
    let Some(list) = LIST.captures_iter(text).find(|found| &found[1] == key) else {
        return Vec::new();
    };
    let items =
        ITEM.find_iter(&list[2]).map(|item| item.as_str()).filter(|item| !item.starts_with('#'));
    items.map(|item| item[1..item.len() - 1].to_owned()).collect()
}
