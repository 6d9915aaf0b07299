//! Pasted `pip install` and `conda install` lines. They are read, and never run.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::requirements_txt::Includes;
use crate::base::secrets::redact;
use crate::base::text::pattern;
use crate::error::{Error, Result};
use crate::request::parse::pip_arguments;
use crate::request::wants::{Force, Wants};
use crate::request::{Format, parse};

const CONDA_FLAGS: &[&str] = &[
    "-y",
    "--yes",
    "-q",
    "--quiet",
    "-v",
    "--verbose",
    "--strict-channel-priority",
    "--force-reinstall",
    "--offline",
];
const CONDA_WITH_VALUE: &[&str] = &["-n", "--name", "-p", "--prefix", "--solver"];

/// Relative paths start at `base`.
pub fn read(wants: &mut Wants, text: &str, base: &Path) -> Result<()> {
    static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\\^`][ \t]*\r?\n"));
    static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"&&|[\r\n]"));
    static LONG_DASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\s)[–—−]-?(\w)([\w-]?)"));
    // Whatever comes before the program is a prompt, a path, `sudo` or `python -m`.
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:^|[^\w-])(pip[\d.]*|conda|mamba|micromamba)(?:\.exe)?\s+(?:install|create|download)(?:\s|$)",
        )
    });
    let plain = text
        .replace(['“', '”', '„'], "\"")
        .replace(['‘', '’'], "'")
        .replace(['\u{a0}', '\u{3000}'], " ")
        .replace(['\u{200b}', '\u{feff}'], "");
    // Blogs turn both `-` and `--` into a long dash.
    let plain = LONG_DASH.replace_all(&plain, |found: &regex::Captures| {
        format!(
            "{}{}{}{}",
            &found[1],
            if found[3].is_empty() { "-" } else { "--" },
            &found[2],
            &found[3]
        )
    });
    let mut any = false;
    for line in SEPARATOR.split(&CONTINUATION.replace_all(&plain, " ")).map(str::trim) {
        let Some(start) = START.captures(line) else {
            if !(line.is_empty() || line.starts_with('#') || line.contains("activate")) {
                return Err(not_a_command(line));
            }
            continue;
        };
        any = true;
        let words = shlex::split(&line[start.get_match().end()..].replace('\\', "/"));
        let words = words.ok_or_else(|| {
            Error::usage("A quote in the command is not closed").hint("Paste the whole command")
        })?;
        if words.iter().any(|word| ["|", "||", ";", ">", "<", "&"].contains(&word.as_str())) {
            return Err(not_a_command(line));
        }
        if start[1].to_lowercase().starts_with("pip") {
            let rest = pip_arguments::read(
                wants,
                &words,
                Force::Requirement,
                base,
                &mut Includes::default(),
            )?;
            rest.words
                .iter()
                .try_for_each(|word| wants.add(word, Force::Requirement, &[], base))?;
        } else {
            conda_arguments(wants, &words, base)?;
        }
    }
    if any { Ok(()) } else { Err(not_a_command(text)) }
}

fn conda_arguments(wants: &mut Wants, words: &[String], base: &Path) -> Result<()> {
    wants.state_format(Format::Conda)?;
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (option, attached) = word
            .split_once('=')
            .map_or((word.as_str(), None), |(option, value)| (option, Some(value)));
        let mut value = || {
            attached.or_else(|| words.next().map(String::as_str)).ok_or_else(|| {
                Error::usage(format!("`{option}` has no value")).hint("Paste the whole command")
            })
        };
        match option {
            _ if !word.starts_with('-') => wants.add_conda(word)?,
            "-c" | "--channel" => wants.add_channel(value()?)?,
            "--override-channels" => wants.add_channel("nodefaults")?,
            "-f" | "--file" => {
                parse::read_file(wants, &base.join(value()?), &mut Includes::default())?
            }
            _ if CONDA_FLAGS.contains(&option) => {}
            _ if CONDA_WITH_VALUE.contains(&option) => _ = value()?,
            _ => {
                return Err(Error::usage(format!(
                    "conda's option `{}` is not supported",
                    redact(option)
                ))
                .hint("Remove it"));
            }
        }
    }
    Ok(())
}

fn not_a_command(text: &str) -> Error {
    Error::usage(format!(
        "`{}` is not a plain `pip install` or `conda install` command",
        redact(text.trim())
    ))
    .hint("Paste only the install command, inside quotes")
}
