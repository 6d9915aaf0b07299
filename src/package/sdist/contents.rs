//! The few members of an sdist that say what it needs.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};

use uv_normalize::PackageName;

use crate::base::text::{MIB, over_limit, read_limited};
use crate::package::metadata::METADATA_LIMIT;

/// A compression bomb stops here.
const EXPANDED_LIMIT: u64 = 2048 * MIB;

const COMPILED_SOURCES: [&str; 9] = [
    ".c", ".cc", ".cpp", ".cxx", ".cu", ".pyx", ".rs", ".f", ".f90",
];

const TOP_LEVEL_FILES: [&str; 4] = ["PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py"];

#[derive(Default)]
pub struct Contents {
    files: BTreeMap<&'static str, String>,
    pub has_compiled_sources: bool,
}

impl Contents {
    pub fn of(
        archive: impl Read + Seek,
        filename: &str,
        project: &PackageName,
    ) -> io::Result<Self> {
        let mut contents = Self::default();
        if filename.ends_with(".zip") {
            contents.read_zip(archive, project)?;
        } else if filename.ends_with(".bz2") {
            contents.read_tar(bzip2::read::MultiBzDecoder::new(archive), project)?;
        } else {
            contents.read_tar(flate2::read::MultiGzDecoder::new(archive), project)?;
        }
        Ok(contents)
    }

    /// A top-level file or the egg-info's `requires.txt`. One that is missing is empty.
    pub fn file(&self, name: &str) -> &str {
        self.files.get(name).map_or("", String::as_str)
    }

    fn read_zip(&mut self, archive: impl Read + Seek, project: &PackageName) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(archive)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let path = entry.name()?.into_owned();
            self.take(&path, entry, project)?;
        }
        Ok(())
    }

    fn read_tar(&mut self, expanded: impl Read, project: &PackageName) -> io::Result<()> {
        let mut limited = expanded.take(EXPANDED_LIMIT);
        let outcome = self.take_entries(&mut limited, project);
        // An archive that was cut off at the limit only looks damaged.
        if limited.limit() == 0 {
            return Err(io::Error::other(over_limit(EXPANDED_LIMIT)));
        }
        outcome
    }

    fn take_entries(&mut self, tar: impl Read, project: &PackageName) -> io::Result<()> {
        // Raw entries, because the tar reader would hold an extended header of any size in memory.
        // The members that matter have short paths.
        for entry in tar::Archive::new(tar).entries()?.raw(true) {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.take(&path, entry, project)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, path: &str, content: impl Read, project: &PackageName) -> io::Result<()> {
        // Everything is inside one folder, which is named after the release.
        let parts: Vec<&str> = path.trim_start_matches("./").split('/').skip(1).collect();
        let is_aside = |part: &&str| {
            ["test", "example", "doc"]
                .iter()
                .any(|start| part.starts_with(start))
        };
        if COMPILED_SOURCES.iter().any(|ending| path.ends_with(ending))
            && !parts.iter().any(is_aside)
        {
            self.has_compiled_sources = true;
        }
        let wanted = match parts[..] {
            [name] => TOP_LEVEL_FILES.into_iter().find(|known| *known == name),
            [.., folder, "requires.txt"] if is_egg_info_of(folder, project) => Some("requires.txt"),
            _ => None,
        };
        if let Some(name) = wanted {
            let bytes = read_limited(content, METADATA_LIMIT)?;
            self.files
                .insert(name, encoding_rs::UTF_8.decode(&bytes).0.into_owned());
        }
        Ok(())
    }
}

fn is_egg_info_of(folder: &str, project: &PackageName) -> bool {
    let Some(name) = folder.strip_suffix(".egg-info") else {
        return false;
    };
    name.parse::<PackageName>()
        .is_ok_and(|name| name == *project)
}
