//! A conda spec on each line, as `conda list -e` writes and `conda create --file` reads.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::requirements_txt::{Includes, logical_lines};
use crate::base::text::pattern;
use crate::error::{Error, Result};
use crate::request::Format;
use crate::request::place::Place;
use crate::request::wants::{Force, Wants};

/// `name=version=build`, which is nothing that pip reads.
static ROW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^[ \t]*(\w[\w.-]*)=([\w.!+-]+)=([\w.+]+)(?:\s|$)"));

pub fn is_export(text: &str) -> bool {
    ROW.is_match(text)
}

impl Wants {
    pub fn conda_list(&mut self, path: &Path, text: &str) -> Result<()> {
        static PLATFORM: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?im)^\s*#\s*platform:\s*(\S+)"));
        self.state_format(Format::Conda).map_err(|error| error.within(path.display()))?;
        if let Some(found) = PLATFORM.captures(text) {
            self.exported_from = found[1].parse().ok();
        }
        let path: Arc<Path> = path.into();
        for (number, line) in logical_lines(text) {
            self.at(Place::Line(Arc::clone(&path), number), |wants| wants.conda_row(&line))?;
        }
        Ok(())
    }

    fn conda_row(&mut self, line: &str) -> Result<()> {
        let Some(row) = ROW.captures(line) else { return self.add_conda(line) };
        let (name, version) = (&row[1], &row[2]);
        match row[3].to_ascii_lowercase().as_str() {
            "pypi_0" => {
                let pin = format!("{name}=={version}");
                self.requirement_line(&pin, Force::Requirement, Path::new(""), &mut Includes::default())
            }
            "dev_0" => Err(Error::input(format!("{name} was installed from a folder, in editable mode"))
                .hint("Delete the line; to carry the project, build it with `pip wheel --no-deps` and name the wheel after `--pip`")),
            _ => self.add_conda(line),
        }
    }
}
