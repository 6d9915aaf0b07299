//! The readers of what people paste or pass to `-r`, one file a format.

pub mod command;
mod conda_list;
mod environment_yml;
mod freeze;
mod groups;
pub mod line;
pub mod listing;
mod locked;
pub mod manifest;
pub mod pip_arguments;
mod poetry_lock;
mod project_line;
mod pylock;
pub mod pyproject;
pub mod requirements_txt;
mod tools;
mod uv_lock;

use std::path::Path;
use std::sync::Arc;

use toml::Value as Toml;

use self::conda_list::is_export;
use self::requirements_txt::Includes;
use self::tools::ProjectFile;
use super::builder::{Force, Wants};
use crate::base::text::{parse_toml, read_user_file};
use crate::error::Result;
use crate::request::Format;
use crate::request::Place;

/// A file's text, for saying where in it something is.
#[derive(Clone)]
pub struct Document {
    pub path: Arc<Path>,
    text: Arc<str>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            text: read_user_file(path)?.into(),
        })
    }

    pub fn empty(path: &Path) -> Self {
        Self {
            path: path.into(),
            text: "".into(),
        }
    }

    pub fn toml(&self) -> Result<Toml> {
        parse_toml(&self.text)
            .map_err(|error| error.in_file(self.path.display()).hint("Correct that line"))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn place_of(&self, needle: &str) -> Place {
        Place::Entry {
            path: Arc::clone(&self.path),
            text: Arc::clone(&self.text),
            needle: needle.to_owned(),
        }
    }
}

/// Reads a file given to `-r`, by its extension.
pub fn read_file(wants: &mut Wants, path: &Path, includes: &mut Includes) -> Result<()> {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let document = Document::read(path)?;
    let is_setuptools = path
        .file_stem()
        .is_some_and(|stem| stem.eq_ignore_ascii_case("setup"));
    match extension.as_str() {
        "yml" | "yaml" => environment_yml::read(wants, &document, includes),
        "toml" => read_toml(wants, document),
        // Rye and PDM give that ending to a plain list.
        "lock" if document.text.contains("[[package]]") => read_toml(wants, document),
        "py" | "cfg" if is_setuptools => {
            pyproject::read(wants, ProjectFile::in_folder(document.folder())?)
        }
        _ if wants.spec.format == Format::Conda || is_export(&document.text) => {
            conda_list::read(wants, path, &document.text)
        }
        _ => requirements_txt::read_text(wants, path, &document.text, Force::Requirement, includes),
    }
}

fn read_toml(wants: &mut Wants, document: Document) -> Result<()> {
    let table = document.toml()?;
    if table.get("lock-version").is_some() {
        pylock::read(wants, &document, &table)
    } else if table.get("package").is_none() {
        pyproject::read(wants, ProjectFile { document, table })
    } else if table.get("version").is_some() {
        uv_lock::read(wants, document, table)
    } else {
        poetry_lock::read(wants, document, table)
    }
}
