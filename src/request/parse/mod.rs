//! The readers of what people paste or pass to `-r`, one file a format.

pub mod command;
mod conda_list;
mod environment_yml;
mod freeze;
pub mod line;
pub mod manifest;
pub mod pip_arguments;
mod pylock;
mod pyproject;
pub mod requirements_txt;

use std::path::Path;
use std::sync::Arc;

use toml::Value as Toml;

use self::conda_list::is_export;
use self::requirements_txt::Includes;
use super::Format;
use super::place::Place;
use super::wants::{Force, Wants};
use crate::base::text::{parse_toml, read_user_file};
use crate::error::Result;

/// A file's text, for saying where in it something is.
pub struct Document {
    pub path: Arc<Path>,
    text: Arc<str>,
}

impl Document {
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
    let document = Document {
        path: path.into(),
        text: read_user_file(path)?.into(),
    };
    match extension.as_str() {
        "yml" | "yaml" => environment_yml::read(wants, &document, includes),
        "toml" => {
            let table: Toml = parse_toml(&document.text)
                .map_err(|error| error.in_file(path.display()).hint("Correct that line"))?;
            if table.get("lock-version").is_some() {
                pylock::read(wants, &document, &table)
            } else {
                pyproject::read(wants, &document, &table)
            }
        }
        _ if wants.spec.format == Format::Conda || is_export(&document.text) => {
            conda_list::read(wants, path, &document.text)
        }
        _ => requirements_txt::read_text(wants, path, &document.text, Force::Requirement, includes),
    }
}
