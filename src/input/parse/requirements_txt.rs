//! `requirements.txt`, as pip reads it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::freeze;
use super::freeze::Remedy;
use crate::base::secrets::redact;
use crate::base::text::{pattern, read_user_file};
use crate::error::{Error, Result};
use crate::input::builder::{Force, Line, Wants};
use crate::input::parse::pip_arguments;
use crate::request::Place;

const DEEPEST_INCLUDE: usize = 32;

/// Files being read and already read, so that includes can neither loop nor multiply.
#[derive(Default)]
pub struct Includes {
    open: Vec<PathBuf>,
    done: HashSet<(PathBuf, Force)>,
}

impl Includes {
    /// False if the file has been read with that force before.
    fn enter(&mut self, path: &Path, force: Force) -> Result<bool> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if self.open.contains(&identity) {
            return Err(
                Error::input(format!("`{}` includes itself", path.display()))
                    .hint("Remove the `-r` or `-c` line that closes the loop"),
            );
        }
        if self.open.len() > DEEPEST_INCLUDE {
            let message = format!("Includes are nested more than {DEEPEST_INCLUDE} deep");
            return Err(Error::input(message).hint("Merge some of the files"));
        }
        let is_new = self.done.insert((identity.clone(), force));
        if is_new {
            self.open.push(identity);
        }
        Ok(is_new)
    }
}

pub fn read_file(
    wants: &mut Wants,
    path: &Path,
    force: Force,
    includes: &mut Includes,
) -> Result<()> {
    read_text(wants, path, &read_user_file(path)?, force, includes)
}

pub fn read_text(
    wants: &mut Wants,
    path: &Path,
    text: &str,
    force: Force,
    includes: &mut Includes,
) -> Result<()> {
    if !includes.enter(path, force)? {
        return Ok(());
    }
    let base = path.parent().unwrap_or(Path::new(""));
    let path: Arc<Path> = path.into();
    for (number, line) in logical_lines(text) {
        wants.at(Place::Line(Arc::clone(&path), number), |wants| {
            read_line(wants, &line, force, base, includes)
        })?;
    }
    includes.open.pop();
    Ok(())
}

/// One line: a requirement, options, or a requirement with options.
pub fn read_line(
    wants: &mut Wants,
    line: &str,
    force: Force,
    base: &Path,
    includes: &mut Includes,
) -> Result<()> {
    static FIRST_OPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|\s)-"));
    static TABLE_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^Package\s+Version\b"));
    if TABLE_HEADING.is_match(line) {
        return Err(Error::input(
            "This is the table that `pip list` prints, not a list of requirements",
        )
        .hint("Save the output of `pip list --format=freeze` instead"));
    }
    match freeze::recognise(line) {
        Some(Remedy::Skip(note)) => {
            wants.notes.push(note);
            return Ok(());
        }
        Some(Remedy::Replace(requirement)) => {
            wants.rebuilt.push(requirement.clone());
            return wants.add(&requirement, force, &[], base);
        }
        None => {}
    }
    static EDITABLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*(?:-e|--editable)[\s=]+([^;]+;.*)$"));
    let line = expand_variables(line);
    // uv writes a marker after an editable's path, with no quotes around the whole.
    if let Some(found) = EDITABLE
        .captures(&line)
        .filter(|found| !found[1].starts_with(['"', '\'']))
    {
        return wants.add_line(Line::editable(&found[1], force, base));
    }
    let (requirement, options) = line.split_at(
        FIRST_OPTION
            .find(&line)
            .map_or(line.len(), |found| found.start()),
    );
    // Backslashes are path separators here, not escapes.
    let words = shlex::split(&options.replace('\\', "/"))
        .ok_or_else(|| Error::input("A quote is not closed").hint("Add the missing quote"))?;
    let rest = pip_arguments::read(wants, &words, force, base, includes)?;
    if let Some(stray) = rest.words.first() {
        let message = format!("`{}` follows an option", redact(stray));
        return Err(Error::input(message).hint("Put each requirement at the start of its own line"));
    }
    if requirement.trim().is_empty() {
        return Ok(());
    }
    wants.add(requirement, force, &rest.hashes, base)
}

/// Lines with comments removed and continuations joined, each with the number of its first line.
pub fn logical_lines(text: &str) -> Vec<(usize, String)> {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|\s)#.*"));
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut continued = false;
    for (index, line) in text.lines().enumerate() {
        let line = COMMENT.replace(line, "");
        let line = line.trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line);
        if continued && let Some((_, open)) = lines.last_mut() {
            open.push_str(content);
        } else if !line.is_empty() {
            lines.push((index + 1, content.to_owned()));
        }
        continued = line.ends_with('\\');
    }
    lines
}

/// pip expands `${NAME}`, which is how files keep passwords out of version control.
fn expand_variables(line: &str) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([A-Z0-9_]+)\}"));
    let value = |found: &Captures| std::env::var(&found[1]).unwrap_or_else(|_| found[0].to_owned());
    VARIABLE.replace_all(line, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_continuations_and_drops_comments() {
        for (text, expected) in [
            ("\n# one\na # two\n", &[(3, "a")][..]),
            ("a \\\n  --hash=x\nb", &[(1, "a   --hash=x"), (3, "b")]),
            ("a \\\n\nb", &[(1, "a "), (3, "b")]),
            ("http://m/a.whl#sha256=0", &[(1, "http://m/a.whl#sha256=0")]),
        ] {
            let lines = logical_lines(text);
            let lines: Vec<_> = lines
                .iter()
                .map(|(number, line)| (*number, line.as_str()))
                .collect();
            assert_eq!(lines, expected, "{text:?}");
        }
    }
}
