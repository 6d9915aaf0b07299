//! conda's `environment.yml`.

use serde::Deserialize;
use serde_yaml::Value as Yaml;

use super::Document;
use super::requirements_txt::Includes;
use crate::base::secrets::redact;
use crate::error::{Error, Result};
use crate::request::Format;
use crate::request::parse::requirements_txt;
use crate::request::wants::{Force, Wants};

#[derive(Deserialize)]
struct Environment {
    channels: Option<Vec<String>>,
    dependencies: Vec<Yaml>,
}

pub fn read(wants: &mut Wants, document: &Document, includes: &mut Includes) -> Result<()> {
    let malformed = |cause: String| {
        Error::input(redact(&cause))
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
    wants.state_format(Format::Conda)?;
    for channel in environment.channels.iter().flatten() {
        wants.at(document.place_of(channel), |wants| wants.add_channel(channel))?;
    }
    for entry in environment.dependencies.iter().filter(|entry| !entry.is_null()) {
        match (entry.as_str(), entry.get("pip")) {
            (Some(spec), _) => wants.at(document.place_of(spec), |wants| wants.add_conda(spec))?,
            (_, Some(Yaml::Null)) => {}
            (_, Some(Yaml::Sequence(lines))) if lines.iter().all(Yaml::is_string) => {
                for line in lines.iter().filter_map(Yaml::as_str) {
                    wants.at(document.place_of(line), |wants| {
                        requirements_txt::read_line(
                            wants,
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
                return Err(malformed(cause.to_owned()).in_file(document.place_of("dependencies")));
            }
        }
    }
    Ok(())
}
