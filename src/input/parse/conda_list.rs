//! A conda spec on each line, as `conda list -e` writes and `conda create --file` reads.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::requirements_txt::{Includes, logical_lines};
use crate::base::text::pattern;
use crate::error::{Error, Result};
use crate::input::builder::{Force, Wants};
use crate::input::parse::requirements_txt;
use crate::request::Format;
use crate::request::Place;

/// `name=version=build`, which is nothing that pip reads.
static ROW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^[ \t]*(\w[\w.-]*)=([\w.!+-]+)=([\w.+]+)(?:\s|$)"));

pub fn is_export(text: &str) -> bool {
    ROW.is_match(text)
}

pub fn read(wants: &mut Wants, path: &Path, text: &str) -> Result<()> {
    static PLATFORM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?im)^\s*#\s*platform:\s*(\S+)"));
    wants
        .state_format(Format::Conda)
        .map_err(|error| error.within(path.display()))?;
    if let Some(found) = PLATFORM.captures(text) {
        wants.exported_from = found[1].parse().ok();
    }
    let path: Arc<Path> = path.into();
    for (number, line) in logical_lines(text) {
        wants.at(Place::Line(Arc::clone(&path), number), |wants| {
            conda_row(wants, &line)
        })?;
    }
    Ok(())
}

fn conda_row(wants: &mut Wants, line: &str) -> Result<()> {
    let Some(row) = ROW.captures(line) else {
        return wants.add_conda(line);
    };
    let (name, version) = (&row[1], &row[2]);
    match row[3].to_ascii_lowercase().as_str() {
        "pypi_0" => {
            let pin = format!("{name}=={version}");
            requirements_txt::read_line(
                wants,
                &pin,
                Force::Requirement,
                Path::new(""),
                &mut Includes::default(),
            )
        }
        "dev_0" => Err(Error::input(format!(
            "{name} was installed from a folder, in editable mode"
        ))
        .hint(
            "Delete the line; to carry the project, build it with `pip wheel --no-deps` and name \
             the wheel after `--pip`",
        )),
        _ => wants.add_conda(line),
    }
}
