//! `pyproject.toml`: its dependencies, and the indexes that its tools' tables name.

use toml::Value as Toml;
use uv_normalize::PackageName;

use super::Document;
use crate::base::text::one_or_many;
use crate::error::{Error, Result};
use crate::request::parse::line::{self, marker_of, unbuilt};
use crate::request::sources;
use crate::request::wants::{Deferred, Force, Line, Wants};

/// Each tool's list of indexes, under `[tool]`.
const INDEX_LISTS: [(&str, &str); 3] = [("uv", "index"), ("poetry", "source"), ("pdm", "source")];

pub fn read(wants: &mut Wants, document: &Document, table: &Toml) -> Result<()> {
    let Some(lines) = table
        .get("project")
        .and_then(|project| project.get("dependencies")?.as_array())
    else {
        let error = Error::input("It has no `dependencies` list under `[project]`");
        return Err(error
            .in_file(document.path.display())
            .hint("Export the dependencies to a requirements.txt with the project's own tool"));
    };
    let tools = Tools(table.get("tool"));
    let sources = tools.sources();
    for line in lines {
        let Some(line) = line.as_str() else {
            let error = Error::input("A dependency is not a string").hint("Put it in quotes");
            return Err(error.in_file(document.place_of("dependencies")));
        };
        wants.at(document.place_of(line), |wants| {
            wants.add(line, Force::Requirement, &[], document.folder())
        })?;
        let Some(name) = name_in(line) else { continue };
        for (key, source) in sources.get(&name).into_iter().flatten() {
            // A key with a dot in it has quotes, and then the line of the dependency has to do.
            let needle = if key.contains('.') {
                (*key).to_owned()
            } else {
                format!("{key} =")
            };
            wants.at(document.place_of(&needle), |wants| {
                source_of(wants, &name, line, source, &tools, document)
            })?;
        }
    }
    read_indexes(wants, &tools, document)
}

fn name_in(line: &str) -> Option<PackageName> {
    let mut words = line
        .trim()
        .split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
    words.next()?.parse().ok()
}

fn read_indexes(wants: &mut Wants, tools: &Tools, document: &Document) -> Result<()> {
    for url in tools.open_indexes() {
        wants.at(document.place_of(url), |wants| {
            sources::extra_index(wants, url)
        })?;
    }
    if let Some(url) = tools.get("uv", "index-url").and_then(Toml::as_str) {
        wants.at(document.place_of(url), |wants| {
            sources::index_url(wants, url)
        })?;
    }
    for place in tools.strings("uv", "find-links") {
        wants.at(document.place_of(place), |wants| {
            sources::find_links(wants, place, document.folder())
        })?;
    }
    Ok(())
}

/// A tool keeps a dependency's real source apart from its name, and may give one for each system.
fn source_of(
    wants: &mut Wants,
    name: &PackageName,
    line: &str,
    source: &Toml,
    tools: &Tools,
    document: &Document,
) -> Result<()> {
    let text = |key: &str| source.get(key).and_then(Toml::as_str);
    // Such a source is for an extra or a group, and those are not read.
    if text("extra").or(text("group")).is_some() {
        return Ok(());
    }
    let mut marker = marker_of(line);
    if let Some(own) = text("marker").or(text("markers")) {
        marker = marker.and(line::parse(&format!("{name} ; {own}"))?.marker);
    }
    let effect = if let Some(index) = text("index").or(text("source")) {
        match tools.index_named(index) {
            Some(url) => Deferred::AssignedIndex(name.clone(), url.to_owned()),
            None if index.eq_ignore_ascii_case("pypi") => return Ok(()),
            None => Deferred::Refusal(
                Error::input(format!(
                    "{name} comes from the index `{index}`, which the file does not define"
                ))
                .hint("Give the index a `name` and a `url` in the tool's list of indexes"),
            ),
        }
    } else if let Some(file) = text("url").or(text("path")) {
        let line = Line {
            text: format!("{name} @ {file}"),
            force: Force::Requirement,
            hashes: Vec::new(),
            base: document.folder().to_owned(),
        };
        Deferred::Source(line)
    } else if ["git", "workspace"]
        .iter()
        .any(|key| source.get(key).is_some())
    {
        Deferred::Refusal(unbuilt(&format!("The source of {name} under `[tool]`")))
    } else {
        return Ok(());
    };
    wants.defer(marker, effect);
    Ok(())
}

/// The `[tool]` table.
struct Tools<'a>(Option<&'a Toml>);

type Sources<'a> = std::collections::HashMap<PackageName, Vec<(&'a str, &'a Toml)>>;

impl<'a> Tools<'a> {
    fn get(&self, tool: &str, key: &str) -> Option<&'a Toml> {
        self.0?.get(tool)?.get(key)
    }

    fn list(&self, tool: &str, key: &str) -> &'a [Toml] {
        self.get(tool, key)
            .and_then(Toml::as_array)
            .map_or(&[], Vec::as_slice)
    }

    fn strings(&self, tool: &str, key: &str) -> Vec<&'a str> {
        self.list(tool, key)
            .iter()
            .filter_map(Toml::as_str)
            .collect()
    }

    /// Each project's alternatives, with its name as it is spelt.
    fn sources(&self) -> Sources<'a> {
        let mut sources = Sources::new();
        for (tool, key) in [("uv", "sources"), ("poetry", "dependencies")] {
            let Some(table) = self.get(tool, key).and_then(Toml::as_table) else {
                continue;
            };
            for (spelling, value) in table {
                let Ok(name) = spelling.parse() else { continue };
                let known = sources.entry(name).or_default();
                for source in one_or_many(value) {
                    known.push((spelling, source));
                }
            }
        }
        sources
    }

    fn indexes(&self) -> impl Iterator<Item = &'a Toml> {
        INDEX_LISTS
            .into_iter()
            .flat_map(|(tool, key)| self.list(tool, key))
    }

    fn index_named(&self, name: &str) -> Option<&'a str> {
        let has_name = |index: &&Toml| {
            let own = index.get("name").and_then(Toml::as_str);
            own.is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        self.indexes().find(has_name)?.get("url")?.as_str()
    }

    /// The indexes that any dependency may come from, and not only one that names them.
    fn open_indexes(&self) -> Vec<&'a str> {
        let mut urls = self.strings("uv", "extra-index-url");
        for index in self.indexes() {
            let is_explicit = index.get("explicit").and_then(Toml::as_bool) == Some(true)
                || index.get("priority").and_then(Toml::as_str) == Some("explicit");
            if !is_explicit {
                urls.extend(index.get("url").and_then(Toml::as_str));
            }
        }
        urls
    }
}
