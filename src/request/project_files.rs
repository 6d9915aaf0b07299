//! The files that `-r` takes besides requirements.txt, and the readers of `environment.yml` and `pylock.toml`.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_yaml::Value as Yaml;
use toml::Value as Toml;

use super::Format;
use super::conda_list::is_export;
use super::place::Place;
use super::requirements_file::Includes;
use super::wants::{Deferred, Force, Wants, marker_of, unbuilt};
use crate::base::address;
use crate::base::digest::Sha256;
use crate::base::text::{parse_toml, read_user_file};
use crate::error::{Error, Result};

/// A file's text, for saying where in it something is.
pub struct Document {
    pub path: Arc<Path>,
    text: Arc<str>,
}

#[derive(Deserialize)]
struct Environment {
    channels: Option<Vec<String>>,
    dependencies: Vec<Yaml>,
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

impl Wants {
    /// Reads a file given to `-r`, by its extension.
    pub fn file(&mut self, path: &Path, includes: &mut Includes) -> Result<()> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let document = Document { path: path.into(), text: read_user_file(path)?.into() };
        match extension.as_str() {
            "yml" | "yaml" => self.environment(&document, includes),
            "toml" => {
                let table: Toml = parse_toml(&document.text)
                    .map_err(|error| error.in_file(path.display()).hint("Correct that line"))?;
                if table.get("lock-version").is_some() {
                    self.pylock(&document, &table)
                } else {
                    self.pyproject(&document, &table)
                }
            }
            _ if self.spec.format == Format::Conda || is_export(&document.text) => {
                self.conda_list(path, &document.text)
            }
            _ => self.requirements_text(path, &document.text, Force::Requirement, includes),
        }
    }

    fn environment(&mut self, document: &Document, includes: &mut Includes) -> Result<()> {
        let malformed = |cause: String| {
            Error::input(address::redact(&cause))
                .hint("It needs a `dependencies:` list, as `conda env export` writes")
        };
        // The YAML scanner takes time in the square of the depth of brackets.
        let is_flat = document.text.matches(['[', '{']).count() < 10_000;
        let parsed = if is_flat {
            serde_yaml::from_str(&document.text).map_err(|error| error.to_string())
        } else {
            Err("it nests too deeply".to_owned())
        };
        let environment: Environment =
            parsed.map_err(|cause| malformed(cause).in_file(document.path.display()))?;
        self.state_format(Format::Conda)?;
        for channel in environment.channels.iter().flatten() {
            self.at(document.place_of(channel), |wants| wants.add_channel(channel))?;
        }
        for entry in environment.dependencies.iter().filter(|entry| !entry.is_null()) {
            match (entry.as_str(), entry.get("pip")) {
                (Some(spec), _) => {
                    self.at(document.place_of(spec), |wants| wants.add_conda(spec))?
                }
                (_, Some(Yaml::Null)) => {}
                (_, Some(Yaml::Sequence(lines))) if lines.iter().all(Yaml::is_string) => {
                    for line in lines.iter().filter_map(Yaml::as_str) {
                        self.at(document.place_of(line), |wants| {
                            wants.requirement_line(
                                line,
                                Force::Requirement,
                                document.folder(),
                                includes,
                            )
                        })?;
                    }
                }
                _ => {
                    let cause = "An entry is neither a spec nor a `pip:` list of requirements";
                    return Err(
                        malformed(cause.to_owned()).in_file(document.place_of("dependencies"))
                    );
                }
            }
        }
        Ok(())
    }

    fn pylock(&mut self, document: &Document, table: &Toml) -> Result<()> {
        if !table
            .get("lock-version")
            .and_then(Toml::as_str)
            .is_some_and(|version| version.starts_with("1."))
        {
            let error =
                Error::input("Only `lock-version` 1 can be read").hint("Upgrade torchferry");
            return Err(error.in_file(document.place_of("lock-version")));
        }
        for package in table.get("packages").and_then(Toml::as_array).into_iter().flatten() {
            let name = package.get("name").and_then(Toml::as_str).unwrap_or_default();
            self.at(document.place_of(&format!("\"{name}\"")), |wants| {
                wants.locked_package(name, package, document.folder())
            })?;
        }
        Ok(())
    }

    fn locked_package(&mut self, name: &str, package: &Toml, folder: &Path) -> Result<()> {
        fn text<'a>(table: &'a Toml, key: &str) -> Option<&'a str> {
            table.get(key)?.as_str()
        }
        let marker =
            text(package, "marker").map(|marker| format!(" ; {marker}")).unwrap_or_default();
        if package.get("vcs").is_some() || package.get("directory").is_some() {
            let refusal = unbuilt(&format!("{name} comes from a repository or a folder, and so"));
            self.defer(marker_of(&marker), Deferred::Refusal(refusal));
            return Ok(());
        }

        let wheels = package.get("wheels").and_then(Toml::as_array).into_iter().flatten();
        let files: Vec<_> =
            wheels.chain(package.get("sdist")).chain(package.get("archive")).collect();
        let hashes: Vec<Sha256> = files
            .iter()
            .filter_map(|file| text(file.get("hashes")?, "sha256"))
            .map(str::parse)
            .collect::<Result<_>>()?;
        if hashes.is_empty() && files.iter().any(|file| file.get("hashes").is_some()) {
            self.notes.push(format!(
                "Ignored the hashes of {name}, as none is a SHA-256; its index's digest is checked instead"
            ));
        }
        self.access.local_files.extend(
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
        self.add(&format!("{wanted}{marker}"), Force::Requirement, &hashes, folder)
    }
}
