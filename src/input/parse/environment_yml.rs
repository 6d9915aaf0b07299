//! conda's `environment.yml`.

use serde::Deserialize;
use serde_yaml::Value as Yaml;

use super::Document;
use super::requirements_txt::Includes;
use crate::base::secrets::redact;
use crate::error::{Error, Result};
use crate::input::builder::{Force, Wants};
use crate::input::parse::requirements_txt;
use crate::request::Format;

#[derive(Deserialize)]
struct Environment {
    channels: Option<Vec<String>>,
    dependencies: Vec<Yaml>,
}

pub fn read(wants: &mut Wants, document: &Document, includes: &mut Includes) -> Result<()> {
    let environment =
        parse(&document.text).map_err(|error| error.in_file(document.path.display()))?;
    wants.state_format(Format::Conda)?;
    for channel in environment.channels.iter().flatten() {
        wants.at(document.place_of(channel), |wants| {
            wants.add_channel(channel)
        })?;
    }
    for entry in environment
        .dependencies
        .iter()
        .filter(|entry| !entry.is_null())
    {
        if let Some(spec) = entry.as_str() {
            wants.at(document.place_of(spec), |wants| wants.add_conda(spec))?;
            continue;
        }
        let Some(lines) = pip_lines(entry) else {
            let error = malformed("An entry is neither a spec nor a `pip:` list of requirements");
            return Err(error.in_file(document.place_of("dependencies")));
        };
        let base = document.folder();
        let outer = std::mem::replace(&mut wants.working_folder, base.to_owned());
        for line in lines {
            wants.at(document.place_of(line), |wants| {
                requirements_txt::read_line(wants, line, Force::Requirement, base, includes)
            })?;
        }
        wants.working_folder = outer;
    }
    Ok(())
}

fn parse(text: &str) -> Result<Environment> {
    // The YAML scanner takes time in the square of the depth of brackets.
    const MOST_BRACKETS: usize = 10_000;
    if text.matches(['[', '{']).count() >= MOST_BRACKETS {
        return Err(malformed("it nests too deeply"));
    }
    serde_yaml::from_str(text).map_err(|error| malformed(&error.to_string()))
}

fn pip_lines(entry: &Yaml) -> Option<Vec<&str>> {
    let lines = entry.get("pip")?;
    if lines.is_null() {
        return Some(Vec::new());
    }
    lines.as_sequence()?.iter().map(Yaml::as_str).collect()
}

fn malformed(cause: &str) -> Error {
    Error::input(redact(cause))
        .hint("It needs a `dependencies:` list, as `conda env export` writes")
}
