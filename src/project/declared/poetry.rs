//! Poetry's tables, in the standard syntax.

use std::sync::LazyLock;

use regex::Regex;
use toml::Value as Toml;
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::Declared;
use crate::base::read::one_or_many;
use crate::base::text::{join, pattern};
use crate::project::lines::{at, name_in, strings, text_at, under};
use crate::project::setup_py::Lines;

pub fn read(document: &Toml, declared: &mut Declared) {
    let Some(poetry) = at(document, "tool.poetry") else {
        return;
    };
    declared.name = text_at(poetry, "name").map(str::to_owned);
    declared.version = text_at(poetry, "version").map(str::to_owned);
    declared.requires_python = text_at(poetry, "dependencies.python").map(widest);

    let mut optional = Vec::new();
    for (line, is_optional) in dependencies(poetry.get("dependencies")) {
        if is_optional {
            optional.push((name_in(&line).parse::<PackageName>().ok(), line));
        } else {
            declared.requires.lines.push(line);
        }
    }
    for (extra, names) in poetry
        .get("extras")
        .and_then(Toml::as_table)
        .into_iter()
        .flatten()
    {
        let mut lines = Lines::default();
        for wanted in strings(Some(names)) {
            let wanted = name_in(&wanted).parse().ok();
            let matching = optional.iter().filter(|(name, _)| *name == wanted);
            lines.lines.extend(matching.map(|(_, line)| line.clone()));
        }
        declared.extras.insert(extra.clone(), lines);
    }
}

/// Each requirement in a table, and whether only an extra brings it.
pub fn dependencies(table: Option<&Toml>) -> Vec<(String, bool)> {
    let mut lines = Vec::new();
    for (name, choices) in table.and_then(Toml::as_table).into_iter().flatten() {
        if name.eq_ignore_ascii_case("python") {
            continue;
        }
        for choice in one_or_many(choices) {
            let is_optional = choice.get("optional").and_then(Toml::as_bool) == Some(true);
            lines.push((requirement(name, choice), is_optional));
        }
    }
    lines
}

fn requirement(name: &str, choice: &Toml) -> String {
    let mut line = name.to_owned();
    let extras = strings(choice.get("extras"));
    if !extras.is_empty() {
        line += &format!("[{}]", extras.join(","));
    }
    if let Some(address) = git_address(choice).or(text_at(choice, "url").map(str::to_owned)) {
        line += &format!(" @ {address}");
    } else if let Some(path) = text_at(choice, "path") {
        line += &format!(" @ file:{path}");
    } else if let Some(constraint) = choice.as_str().or(text_at(choice, "version")) {
        // The standard has no `or`, and the last choice is mostly the newest.
        line += &alternatives(constraint).pop().unwrap_or_default().join(",");
    }
    under(&line, &marker(choice))
}

/// Where one of a dependency's choices applies. It may be empty.
pub fn marker(choice: &Toml) -> String {
    let mut conditions = Vec::new();
    conditions.extend(
        text_at(choice, "markers")
            .or(text_at(choice, "marker"))
            .map(str::to_owned),
    );
    conditions.extend(text_at(choice, "platform").map(|name| format!("sys_platform == '{name}'")));
    conditions.extend(text_at(choice, "python").and_then(python_marker));
    join(
        conditions.iter().map(|condition| format!("({condition})")),
        " and ",
    )
}

/// A table's `git`, with its revision and folder, as pip writes them. uv uses the same keys.
pub fn git_address(source: &Toml) -> Option<String> {
    let repository = text_at(source, "git")?;
    let mut address = format!("git+{}", repository.trim_start_matches("git+"));
    if let Some(revision) = ["rev", "tag", "branch"]
        .iter()
        .find_map(|key| text_at(source, key))
    {
        address += &format!("@{revision}");
    }
    if let Some(folder) = text_at(source, "subdirectory") {
        address += &format!("#subdirectory={folder}");
    }
    Some(address)
}

pub fn python_marker(constraint: &str) -> Option<String> {
    let mut either = Vec::new();
    for specifiers in alternatives(constraint) {
        let mut all = Vec::new();
        for specifier in &specifiers {
            let (operator, version) = specifier.split_at(specifier.find(char::is_numeric)?);
            let has_patch = version.trim_end_matches(".*").matches('.').count() > 1;
            let field = if has_patch {
                "python_full_version"
            } else {
                "python_version"
            };
            all.push(format!("{field} {operator} '{version}'"));
        }
        if all.is_empty() {
            return None;
        }
        either.push(format!("({})", all.join(" and ")));
    }
    Some(either.join(" or "))
}

/// From the lowest bound of the first choice to the highest of the last.
fn widest(constraint: &str) -> String {
    let choices = alternatives(constraint);
    let [first, .., last] = &choices[..] else {
        return choices.concat().join(",");
    };
    let lower = first.iter().filter(|bound| bound.starts_with('>'));
    join(
        lower.chain(last.iter().filter(|bound| bound.starts_with('<'))),
        ",",
    )
}

/// The standard specifiers of each choice between `||`.
fn alternatives(constraint: &str) -> Vec<Vec<String>> {
    static TERM: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\^|~=|~|[<>!=]=?|)\s*([^\s,<>=!^~]+)"));
    let mut choices = Vec::new();
    for choice in constraint.split('|').filter(|choice| !choice.is_empty()) {
        let terms = TERM.captures_iter(choice);
        choices.push(
            terms
                .flat_map(|term| specifiers(&term[1], &term[2]))
                .collect(),
        );
    }
    choices
}

fn specifiers(operator: &str, version: &str) -> Vec<String> {
    let release = match (operator, version.parse::<Version>()) {
        _ if version == "*" => return Vec::new(),
        ("" | "=", _) => return vec![format!("=={version}")],
        ("^" | "~", Ok(version)) => version.release().to_vec(),
        _ => return vec![format!("{operator}{version}")],
    };
    // `^` keeps the first part that is not zero, and `~` the first two.
    let last_kept = match operator {
        "^" => release
            .iter()
            .position(|part| *part > 0)
            .unwrap_or(release.len() - 1),
        _ => release.len().min(2) - 1,
    };
    let mut end = release[..=last_kept].to_vec();
    end[last_kept] = end[last_kept].saturating_add(1);
    end.resize(release.len(), 0);
    vec![format!(">={version}"), format!("<{}", join(end, "."))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_a_dependency_as_pip_takes_it() {
        for (value, expected) in [
            ("'^1.2.3'", "a>=1.2.3,<2.0.0"),
            ("'^0.2'", "a>=0.2,<0.3"),
            ("'^0.0'", "a>=0.0,<0.1"),
            ("'~1.2.3'", "a>=1.2.3,<1.3.0"),
            ("'~1'", "a>=1,<2"),
            ("'*'", "a"),
            ("'1.4.*'", "a==1.4.*"),
            ("'>= 1, != 1.5 <2'", "a>=1,!=1.5,<2"),
            ("'^1 || ^2'", "a>=2,<3"),
            (
                "{ version = '2', extras = ['x'], platform = 'win32' }",
                "a[x]==2 ; (sys_platform == 'win32')",
            ),
            (
                "{ version = '*', python = '<3.8.1' }",
                "a ; ((python_full_version < '3.8.1'))",
            ),
            (
                "{ git = 'https://m/a', tag = 'v1', subdirectory = 'p' }",
                "a @ git+https://m/a@v1#subdirectory=p",
            ),
        ] {
            let table: Toml = toml::from_str(&format!("python = '^3.8'\na = {value}")).unwrap();
            assert_eq!(dependencies(Some(&table)), [(expected.to_owned(), false)]);
        }
    }
}
