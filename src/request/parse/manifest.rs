//! `torchferry.toml`: several named requests. Its keys are the request flags.

use std::collections::HashSet;
use std::path::Path;

use clap::{Args, Command, FromArgMatches};
use serde::Deserialize;
use toml::{Table, Value};

use crate::base::name::FileName;
use crate::base::secrets::redact;
use crate::base::text::{one_or_many, parse_toml, read_user_file};
use crate::error::{Error, Result};
use crate::request::Options;

const MOST_REQUESTS: usize = 1000;
/// Keys whose lists multiply the request, each with the prefix of its part of the folder's name.
const AXES: [(&[&str], &str); 3] =
    [(&["python"], "py"), (&["platform"], ""), (&["cuda", "variant", "cudatoolkit"], "")];
const SHAPE: &str = "Each `[[request]]` has a `name`, and keys named like the flags of `fetch`, such as `python = [\"3.11\", \"3.12\"]`";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    request: Vec<Table>,
}

/// Every combination that a manifest lists, with the name of its sub-folder.
pub fn read(path: &Path) -> Result<Vec<(String, Options)>> {
    parse(&read_user_file(path)?, path.parent().unwrap_or(Path::new("")))
        .map_err(|error| error.in_file(path.display()).hint(SHAPE))
}

pub fn parse(text: &str, folder: &Path) -> Result<Vec<(String, Options)>> {
    let (mut requests, mut names) = (Vec::new(), HashSet::new());
    for mut table in parse_toml::<Manifest>(text)?.request {
        let name = table
            .remove("name")
            .and_then(|name| name.as_str().map(str::to_owned))
            .ok_or_else(|| Error::input("A request has no `name`"))?;
        let mut combinations = vec![(name.clone(), Vec::new())];
        for (keys, prefix) in AXES {
            let Some((key, value)) = keys.iter().find_map(|key| Some((key, table.remove(*key)?)))
            else {
                continue;
            };
            let values = strings(key, &value)?;
            if values.is_empty()
                || requests.len() + combinations.len() * values.len() > MOST_REQUESTS
            {
                return Err(Error::input(format!(
                    "`{key}` of `{name}` is empty, or makes more than {MOST_REQUESTS} requests"
                )));
            }
            let extend = |(name, words): &(String, Vec<String>), value: &String| {
                let label = value
                    .parse::<crate::target::Variant>()
                    .ok()
                    .filter(|_| prefix.is_empty())
                    .map_or(value.clone(), |variant| variant.to_string());
                (
                    if values.len() > 1 { format!("{name}-{prefix}{label}") } else { name.clone() },
                    [&words[..], &[format!("--{key}={value}")]].concat(),
                )
            };
            combinations = combinations
                .iter()
                .flat_map(|so_far| values.iter().map(|value| extend(so_far, value)))
                .collect();
        }
        let shared = arguments(table)?;
        for (name, words) in combinations {
            if !names.insert(name.to_lowercase()) || requests.len() == MOST_REQUESTS {
                return Err(Error::input(format!(
                    "Two requests are named `{name}`, or there are more than {MOST_REQUESTS}"
                )));
            }
            let options = options(words.iter().chain(&shared))
                .map_err(|error| error.within(format!("request `{name}`")))?;
            requests.push((folder_name(name)?, Options { base: folder.to_owned(), ..options }));
        }
    }
    Ok(requests)
}

/// A safe file name, which may also have letters of any script.
fn folder_name(name: String) -> Result<String> {
    let in_ascii = name.replace(|c: char| !c.is_ascii() && c.is_alphanumeric(), "abc");
    in_ascii.parse::<FileName>().map_err(|_| {
        Error::input(format!(
            "{name:?} is not a safe file name; use letters, digits, `.`, `_` and `-`"
        ))
    })?;
    Ok(name)
}

fn arguments(mut table: Table) -> Result<Vec<String>> {
    let positional =
        table.remove("requirements").map(|value| strings("requirements", &value)).transpose()?;
    let mut words = Vec::new();
    for (key, value) in table {
        match value {
            Value::Boolean(is_on) => words.extend(is_on.then(|| format!("--{key}"))),
            value => {
                words.extend(strings(&key, &value)?.iter().map(|value| format!("--{key}={value}")))
            }
        }
    }
    Ok(words.into_iter().chain(["--".to_owned()]).chain(positional.into_iter().flatten()).collect())
}

fn strings(key: &str, value: &Value) -> Result<Vec<String>> {
    let items = one_or_many(value);
    let string = |item: &Value| {
        item.as_str().map(str::to_owned).ok_or_else(|| {
            Error::input(format!(
                "`{key}` needs quotes around each value; as a number, 3.10 would be 3.1"
            ))
        })
    };
    items.iter().map(string).collect()
}

/// Reads flags as the command line does.
pub fn options<'a>(words: impl Iterator<Item = &'a String>) -> Result<Options> {
    let command =
        Options::augment_args(Command::new("request").no_binary_name(true).disable_help_flag(true));
    command
        .try_get_matches_from(words)
        .and_then(|matches| Options::from_arg_matches(&matches))
        .map_err(|error| {
            let text = error.to_string().replace("argument '--", "key '");
            Error::input(redact(
                text.lines().next().unwrap_or_default().trim_start_matches("error: "),
            ))
        })
}
