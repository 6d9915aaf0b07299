//! `pylock.toml` (PEP 751).

use std::path::Path;

use toml::Value as Toml;

use super::Document;
use crate::error::{Error, Result};
use crate::request::parse::line::{marker_of, unbuilt};
use crate::request::wants::{Deferred, Force, Wants};

pub fn read(wants: &mut Wants, document: &Document, table: &Toml) -> Result<()> {
    if !text(table, "lock-version").is_some_and(|version| version.starts_with("1.")) {
        let error = Error::input("Only `lock-version` 1 can be read").hint("Upgrade torchferry");
        return Err(error.in_file(document.place_of("lock-version")));
    }
    for package in list(table, "packages") {
        let name = text(package, "name").unwrap_or_default();
        wants.at(document.place_of(&format!("\"{name}\"")), |wants| {
            locked_package(wants, name, package, document.folder())
        })?;
    }
    Ok(())
}

fn locked_package(wants: &mut Wants, name: &str, package: &Toml, folder: &Path) -> Result<()> {
    let marker = text(package, "marker")
        .map(|marker| format!(" ; {marker}"))
        .unwrap_or_default();
    if package.get("vcs").is_some() || package.get("directory").is_some() {
        let refusal = unbuilt(&format!(
            "{name} comes from a repository or a folder, and so"
        ));
        wants.defer(marker_of(&marker), Deferred::Refusal(refusal));
        return Ok(());
    }

    let wheels = list(package, "wheels").iter();
    let files: Vec<_> = wheels
        .chain(package.get("sdist"))
        .chain(package.get("archive"))
        .collect();
    let mut hashes = Vec::new();
    for file in &files {
        if let Some(digest) = file.get("hashes").and_then(|hashes| text(hashes, "sha256")) {
            hashes.push(digest.parse()?);
        }
        if let Some(path) = text(file, "path")
            && folder.join(path).is_file()
        {
            wants.access.local_files.push(folder.join(path));
        }
    }
    if hashes.is_empty() && files.iter().any(|file| file.get("hashes").is_some()) {
        wants.notes.push(format!(
            "Ignored the hashes of {name}, as none is a SHA-256; its index's digest is checked \
             instead"
        ));
    }
    let archive = package.get("archive");
    let wanted = match archive.and_then(|file| text(file, "url").or(text(file, "path"))) {
        Some(place) => format!("{name} @ {place}"),
        None => format!("{name}=={}", text(package, "version").unwrap_or_default()),
    };
    wants.add(
        &format!("{wanted}{marker}"),
        Force::Requirement,
        &hashes,
        folder,
    )
}

fn text<'a>(table: &'a Toml, key: &str) -> Option<&'a str> {
    table.get(key)?.as_str()
}

fn list<'a>(table: &'a Toml, key: &str) -> &'a [Toml] {
    let items = table.get(key).and_then(Toml::as_array);
    items.map_or(&[], Vec::as_slice)
}
