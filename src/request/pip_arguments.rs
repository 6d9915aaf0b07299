//! pip's options, as they appear in requirement files and pasted commands.

use std::path::Path;

use super::requirements_file::Includes;
use super::wants::{Force, Wants, unbuilt};
use crate::address;
use crate::digest::Sha256;
use crate::error::{Error, Result};

/// Options that change how pip runs, not what it installs.
const IGNORED_FLAGS: &[&str] = &[
    "-U",
    "--upgrade",
    "--user",
    "--no-cache-dir",
    "--no-cache",
    "--force-reinstall",
    "-I",
    "--ignore-installed",
    "-q",
    "-qq",
    "--quiet",
    "-v",
    "-vv",
    "--verbose",
    "--require-hashes",
    "--prefer-binary",
    "--no-index",
    "--no-build-isolation",
    "--break-system-packages",
    "--disable-pip-version-check",
    "--system",
    "--no-warn-script-location",
    "--use-pep517",
    "--no-input",
];
const IGNORED_WITH_VALUE: &[&str] = &[
    "--trusted-host",
    "--timeout",
    "--default-timeout",
    "--retries",
    "--use-feature",
    "--use-deprecated",
    "-t",
    "--target",
    "--prefix",
    "--cache-dir",
    "--progress-bar",
    "--upgrade-strategy",
    "--config-settings",
    "-C",
    "--global-option",
    "--install-option",
    "-d",
    "--dest",
];

/// What is left after the options have been applied.
#[derive(Default)]
pub struct Rest {
    pub words: Vec<String>,
    pub hashes: Vec<Sha256>,
}

impl Wants {
    pub fn pip_arguments(
        &mut self,
        words: &[String],
        force: Force,
        base: &Path,
        includes: &mut Includes,
    ) -> Result<Rest> {
        let mut rest = Rest::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                rest.words.push(word.clone());
                continue;
            }
            let (option, attached) = match word.split_at_checked(2) {
                Some((short @ ("-r" | "-c" | "-i" | "-f" | "-e"), value)) if !value.is_empty() => {
                    (short, Some(value))
                }
                _ => word
                    .split_once('=')
                    .map_or((word.as_str(), None), |(option, value)| (option, Some(value))),
            };
            let mut value = || {
                let value = attached.or_else(|| words.next().map(String::as_str));
                value.ok_or_else(|| {
                    Error::usage(format!("`{option}` has no value")).hint("Add one after it")
                })
            };
            match option {
                "-r" | "--requirement" => {
                    self.requirements_file(&base.join(value()?), force, includes)?
                }
                "-c" | "--constraint" => {
                    self.requirements_file(&base.join(value()?), Force::Constraint, includes)?
                }
                "-i" | "--index-url" | "--default-index" => self.index_url(value()?)?,
                "--extra-index-url" | "--index" => self.extra_index(value()?)?,
                "-f" | "--find-links" => self.find_links(value()?, base)?,
                "-e" | "--editable" => return Err(unbuilt("An editable requirement")),
                "--pre" => self.spec.pre = true,
                "--only-binary" => self.spec.only_binary.extend(project_names(value()?)?),
                "--no-binary" => self.spec.no_binary.extend(project_names(value()?)?),
                "--hash" => rest.hashes.push(sha256(value()?)?),
                "--no-deps" => self
                    .notes
                    .push("Ignored `--no-deps`: a bundle always holds every dependency".into()),
                _ if IGNORED_FLAGS.contains(&option) => {}
                _ if IGNORED_WITH_VALUE.contains(&option) => drop(value()?),
                _ => {
                    let message =
                        format!("pip's option `{}` is not supported", address::redact(option));
                    return Err(Error::usage(message).hint("Remove it; `torchferry fetch --help` lists the flags that describe a target"));
                }
            }
        }
        Ok(rest)
    }
}

/// The normalised names in a list such as `numpy,scipy` or `:all:`.
pub fn project_names(list: &str) -> Result<Vec<String>> {
    let normalise = |name: &str| match name {
        ":all:" => Ok(name.to_owned()),
        _ => super::wants::parse(name).map(|requirement| requirement.name.to_string()),
    };
    list.split(',').map(str::trim).filter(|name| *name != ":none:").map(normalise).collect()
}

fn sha256(value: &str) -> Result<Sha256> {
    match value.split_once(':') {
        Some((algorithm, digest)) if algorithm.eq_ignore_ascii_case("sha256") => digest.parse(),
        _ => Err(Error::usage(format!("`--hash={value}` is not a SHA-256"))
            .hint("Write it as `--hash=sha256:DIGEST`")),
    }
}
