//! `pylock.toml` (PEP 751).

use std::path::Path;

use toml::Value as Toml;

use super::Document;
use crate::base::digest::Sha256;
use crate::error::{Error, Result};
use crate::request::parse::line::{marker_of, unbuilt};
use crate::request::wants::{Deferred, Force, Wants};

pub fn read(wants: &mut Wants, document: &Document, table: &Toml) -> Result<()> {
    if !table
        .get("lock-version")
        .and_then(Toml::as_str)
        .is_some_and(|version| version.starts_with("1."))
    {
        let error = Error::input("Only `lock-version` 1 can be read").hint("Upgrade torchferry");
        return Err(error.in_file(document.place_of("lock-version")));
    }
    for package in table.get("packages").and_then(Toml::as_array).into_iter().flatten() {
        let name = package.get("name").and_then(Toml::as_str).unwrap_or_default();
        wants.at(document.place_of(&format!("\"{name}\"")), |wants| {
            locked_package(wants, name, package, document.folder())
        })?;
    }
    Ok(())
}

fn locked_package(wants: &mut Wants, name: &str, package: &Toml, folder: &Path) -> Result<()> {
    fn text<'a>(table: &'a Toml, key: &str) -> Option<&'a str> {
        table.get(key)?.as_str()
    }
    let marker = text(package, "marker").map(|marker| format!(" ; {marker}")).unwrap_or_default();
    if package.get("vcs").is_some() || package.get("directory").is_some() {
        let refusal = unbuilt(&format!("{name} comes from a repository or a folder, and so"));
        wants.defer(marker_of(&marker), Deferred::Refusal(refusal));
        return Ok(());
    }

    let wheels = package.get("wheels").and_then(Toml::as_array).into_iter().flatten();
    let files: Vec<_> = wheels.chain(package.get("sdist")).chain(package.get("archive")).collect();
    let hashes: Vec<Sha256> = files
        .iter()
        .filter_map(|file| text(file.get("hashes")?, "sha256"))
        .map(str::parse)
        .collect::<Result<_>>()?;
    if hashes.is_empty() && files.iter().any(|file| file.get("hashes").is_some()) {
        wants.notes.push(format!(
            "Ignored the hashes of {name}, as none is a SHA-256; its index's digest is checked instead"
        ));
    }
    wants.access.local_files.extend(
        files
            .iter()
            .filter_map(|file| Some(folder.join(text(file, "path")?)))
            .filter(|path| path.is_file()),
    );
    let wanted = match package
        .get("archive")
        .and_then(|archive| text(archive, "url").or(text(archive, "path")))
    {
        Some(place) => format!("{name} @ {place}"),
        None => format!("{name}=={}", text(package, "version").unwrap_or_default()),
    };
    wants.add(&format!("{wanted}{marker}"), Force::Requirement, &hashes, folder)
}
