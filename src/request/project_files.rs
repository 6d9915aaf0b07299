//! The other files that `-r` takes: `environment.yml`, `pyproject.toml` and `pylock.toml`.

use std::path::Path;

use serde::Deserialize;
use serde_yaml::Value as Yaml;
use toml::Value as Toml;

use super::Format;
use super::requirements_file::{Includes, logical_lines};
use super::wants::{Force, Wants, unbuilt};
use crate::address;
use crate::digest::Sha256;
use crate::error::{Error, Result};
use crate::text::{parse_toml, read_user_file};

/// A file's text, for saying where in it something is.
struct Document<'a> {
    path: &'a Path,
    text: String,
}

#[derive(Deserialize)]
struct Environment {
    channels: Option<Vec<String>>,
    dependencies: Vec<Yaml>,
}

impl Document<'_> {
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Blames the first line that holds `needle`.
    fn at<T>(&self, needle: &str, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            let line = self
                .text
                .lines()
                .position(|line| line.contains(needle))
                .map(|index| format!(":{}", index + 1));
            error.in_file(format!("{}{}", self.path.display(), line.unwrap_or_default()))
        })
    }
}

impl Wants {
    /// Reads a file given to `-r`, by its extension.
    pub fn file(&mut self, path: &Path, includes: &mut Includes) -> Result<()> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let read = || Ok::<_, Error>(Document { path, text: read_user_file(path)? });
        match extension.as_str() {
            "yml" | "yaml" => self.environment(&read()?, includes),
            "toml" => {
                let document = read()?;
                let table: Toml = parse_toml(&document.text)
                    .map_err(|error| error.in_file(path.display()).hint("Correct that line"))?;
                if table.get("lock-version").is_some() {
                    self.pylock(&document, &table)
                } else {
                    self.pyproject(&document, &table)
                }
            }
            _ if self.spec.format == Format::Conda => {
                logical_lines(&read()?.text).into_iter().try_for_each(|(number, line)| {
                    self.add_conda(&line)
                        .map_err(|error| error.in_file(format!("{}:{number}", path.display())))
                })
            }
            _ => self.requirements_file(path, Force::Requirement, includes),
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
        environment
            .channels
            .iter()
            .flatten()
            .try_for_each(|channel| document.at(channel, self.add_channel(channel)))?;
        for entry in environment.dependencies.iter().filter(|entry| !entry.is_null()) {
            match (entry.as_str(), entry.get("pip")) {
                (Some(spec), _) => document.at(spec, self.add_conda(spec))?,
                (_, Some(Yaml::Null)) => {}
                (_, Some(Yaml::Sequence(lines))) if lines.iter().all(Yaml::is_string) => {
                    for line in lines.iter().filter_map(Yaml::as_str) {
                        document.at(
                            line,
                            self.requirement_line(
                                line,
                                Force::Requirement,
                                document.folder(),
                                includes,
                            ),
                        )?;
                    }
                }
                _ => {
                    return document.at(
                        "dependencies",
                        Err(malformed(
                            "An entry is neither a spec nor a `pip:` list of requirements"
                                .to_owned(),
                        )),
                    );
                }
            }
        }
        Ok(())
    }

    fn pyproject(&mut self, document: &Document, table: &Toml) -> Result<()> {
        let Some(lines) =
            table.get("project").and_then(|project| project.get("dependencies")?.as_array())
        else {
            let error = Error::input("It has no `dependencies` list under `[project]`");
            return Err(error.in_file(document.path.display()).hint(
                "Export the dependencies to a requirements.txt with the project's own tool",
            ));
        };
        let uv = table.get("tool").and_then(|tool| tool.get("uv"));
        for line in lines {
            let line = document.at(
                "dependencies",
                line.as_str().ok_or_else(|| {
                    Error::input("A dependency is not a string").hint("Put it in quotes")
                }),
            )?;
            document.at(line, self.add(line, Force::Requirement, &[], document.folder()))?;
            // uv keeps a dependency's real source apart from its name.
            let name = self
                .spec
                .requirements
                .last()
                .map(|requirement| requirement.name.to_string())
                .unwrap_or_default();
            let Some(source) = uv.and_then(|uv| uv.get("sources")?.get(&name)) else { continue };
            let indexes = uv.and_then(|uv| uv.get("index")?.as_array()).into_iter().flatten();
            let mut named = indexes.filter(|index| {
                source.get("index").is_some() && index.get("name") == source.get("index")
            });
            match named.find_map(|index| index.get("url")?.as_str()) {
                Some(url) => document.at(url, self.extra_index(url))?,
                None if source.is_array() => self
                    .notes
                    .push(format!("Ignored the alternatives for {name} under `[tool.uv.sources]`")),
                None => document.at(
                    &format!("{name} ="),
                    Err(unbuilt(&format!("The source of {name} under `[tool.uv.sources]`"))),
                )?,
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
            return document.at(
                "lock-version",
                Err(Error::input("Only `lock-version` 1 can be read").hint("Upgrade torchferry")),
            );
        }
        for package in table.get("packages").and_then(Toml::as_array).into_iter().flatten() {
            let name = package.get("name").and_then(Toml::as_str).unwrap_or_default();
            document.at(
                &format!("\"{name}\""),
                self.locked_package(name, package, document.folder()),
            )?;
        }
        Ok(())
    }

    fn locked_package(&mut self, name: &str, package: &Toml, folder: &Path) -> Result<()> {
        fn text<'a>(table: &'a Toml, key: &str) -> Option<&'a str> {
            table.get(key)?.as_str()
        }
        if package.get("vcs").is_some() || package.get("directory").is_some() {
            return Err(unbuilt(&format!("{name} comes from a repository or a folder, and so")));
        }
        let wheels = package.get("wheels").and_then(Toml::as_array).into_iter().flatten();
        let files: Vec<_> =
            wheels.chain(package.get("sdist")).chain(package.get("archive")).collect();
        let hashes: Vec<Sha256> = files
            .iter()
            .filter_map(|file| text(file.get("hashes")?, "sha256"))
            .map(str::parse)
            .collect::<Result<_>>()?;
        self.access.local_files.extend(
            files
                .iter()
                .filter_map(|file| Some(folder.join(text(file, "path")?)))
                .filter(|path| path.is_file()),
        );
        let marker =
            text(package, "marker").map(|marker| format!(" ; {marker}")).unwrap_or_default();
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
