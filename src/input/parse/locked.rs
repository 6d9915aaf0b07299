//! A package in another tool's lock, which holds its version here too.

use std::path::Path;

use toml::Value as Toml;
use url::Url;
use uv_pep440::Version;

use crate::base::digest::Sha256;
use crate::compat::family;
use crate::error::Result;
use crate::input::directive::{Directive, Force, Line};
use crate::input::selection::{self, Selection};
use crate::mirror::{Tree, known};
use crate::project::lines::{at, text_at};
use crate::request::Likeness;

pub struct Locked<'a> {
    pub name: &'a str,
    /// Several, if the lock does not say which is for the target.
    pub versions: Vec<&'a str>,
    /// Tables with a `hash`.
    pub files: Vec<&'a Toml>,
    pub origin: Origin,
}

pub enum Origin {
    Index(Option<String>),
    /// An address or a path, as pip takes it.
    Place(String),
    Editable(String),
}

impl Locked<'_> {
    /// Relative paths start at `base`.
    pub fn hold(&self, base: &Path, selection: &Selection) -> Result<Vec<Directive>> {
        let mut directives = Vec::new();
        let name = self.name;
        let limit = |text: String| Line::of_project(&text, Force::Constraint, base);
        let line = match &self.origin {
            Origin::Place(place) => limit(format!("{name} @ {place}")),
            Origin::Editable(path) => Line {
                is_editable: true,
                ..limit(format!("{name} @ {path}"))
            },
            Origin::Index(index) => {
                if let Some(index) = index.as_ref().filter(|_| !selection.ignores_sources) {
                    directives.extend(self.index(index, base)?);
                }
                let specifiers = self.specifiers(selection.ignores_sources);
                Line {
                    hashes: self.hashes(),
                    ..limit(format!("{name}{specifiers}"))
                }
            }
        };
        directives.push(Directive::Requirement(line));
        Ok(directives)
    }

    /// A lock names PyPI, or its author's mirror of it, for each package. The user's mirrors serve.
    fn index(&self, index: &str, base: &Path) -> Result<Option<Directive>> {
        if !index.contains("://") || index.starts_with("file:") {
            return Ok(Some(Directive::FindLinks(
                index.to_owned(),
                base.to_owned(),
            )));
        }
        let is_pypi = Url::parse(index).is_ok_and(|url| {
            known::is_built_in(&Tree::Pypi, &url) && Likeness::of(&url) == Likeness::Unlike
        });
        if is_pypi {
            return Ok(None);
        }
        let name = selection::name(self.name)?;
        Ok(Some(Directive::AssignedIndex(name, index.to_owned())))
    }

    fn specifiers(&self, is_for_any_variant: bool) -> String {
        let mut versions: Vec<Version> = self
            .versions
            .iter()
            .filter_map(|text| text.parse().ok())
            .collect();
        if versions.len() > 1 || (is_for_any_variant && family::includes(self.name)) {
            versions = versions.into_iter().map(Version::without_local).collect();
        }
        match (versions.iter().min(), versions.iter().max()) {
            (Some(oldest), Some(newest)) if oldest < newest => format!(">={oldest},<={newest}"),
            (Some(only), _) => format!("=={only}"),
            (None, _) => String::new(),
        }
    }

    /// The torch family's files are the variant's, which the request may choose anew.
    fn hashes(&self) -> Vec<Sha256> {
        let digest = |file: &&Toml| text_at(file, "hash")?.strip_prefix("sha256:")?.parse().ok();
        let all: Option<Vec<_>> = self.files.iter().map(digest).collect();
        all.filter(|_| !family::includes(self.name))
            .unwrap_or_default()
    }
}

/// Whether a dependency is one that torch pins itself, differently in each variant.
pub fn follows_variant(needer: &str, needed: &str) -> bool {
    let is_library = ["nvidia-", "cuda-"]
        .iter()
        .any(|start| needed.starts_with(start));
    needer == "torch" && (is_library || family::includes(needed))
}

pub fn list<'a>(table: &'a Toml, path: &str) -> &'a [Toml] {
    at(table, path)
        .and_then(Toml::as_array)
        .map_or(&[], Vec::as_slice)
}

/// A table's `subdirectory`, as the end of an address. It is empty if there is none.
pub fn subdirectory(source: &Toml) -> String {
    text_at(source, "subdirectory")
        .map(|folder| format!("#subdirectory={folder}"))
        .unwrap_or_default()
}
