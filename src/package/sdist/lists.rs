//! Lists of requirements, in each of the forms that a source tree keeps them in.

use std::sync::LazyLock;

use regex::Regex;
use toml::{Table, Value};

use crate::base::text::pattern;

/// The dependencies and extras under `[project]`, unless the build supplies some of them.
pub fn from_pyproject(pyproject: &Table) -> Option<Vec<String>> {
    let project = pyproject.get("project")?;
    if strings(project.get("dynamic"))
        .iter()
        .any(|field| field.ends_with("dependencies"))
    {
        return None;
    }
    let mut lines = strings(project.get("dependencies"));
    if let Some(extras) = project
        .get("optional-dependencies")
        .and_then(Value::as_table)
    {
        for (extra, own) in extras {
            lines.extend(
                strings(Some(own))
                    .iter()
                    .map(|line| conditional(line, extra, "")),
            );
        }
    }
    Some(lines)
}

pub fn strings(array: Option<&Value>) -> Vec<String> {
    let Some(items) = array.and_then(Value::as_array) else {
        return Vec::new();
    };
    items
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

/// Sections are headed `[extra]`, `[:marker]` or `[extra:marker]`.
pub fn from_requires_txt(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let (mut extra, mut marker) = ("", "");
    for line in text.lines().map(str::trim) {
        if let Some(heading) = line
            .strip_prefix('[')
            .and_then(|line| line.strip_suffix(']'))
        {
            (extra, marker) = heading.split_once(':').unwrap_or((heading, ""));
        } else if !line.is_empty() && !line.starts_with('#') {
            lines.push(conditional(line, extra, marker));
        }
    }
    lines
}

/// The value of one option, with the indented lines that follow it.
pub fn from_setup_cfg(text: &str, key: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| !line.starts_with(key));
    let first = lines
        .next()
        .and_then(|line| line.split_once('='))
        .map(|(_, value)| value);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let mut values = Vec::new();
    for line in first.into_iter().chain(rest) {
        let value = line.split('#').next().unwrap_or_default().trim();
        if !value.is_empty() && !value.starts_with("file:") {
            values.push(value.to_owned());
        }
    }
    values
}

/// The strings of a keyword argument, where it is written as a plain list.
pub fn from_setup_py(text: &str, key: &str) -> Vec<String> {
    const STRING: &str = r#""[^"\n]*"|'[^'\n]*'"#;
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"(\w+_requires)\s*=\s*\[((?:{STRING}|#.*|[\s,])*)\]"#
        ))
    });
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{STRING}|#.*")));
    let Some(list) = LIST.captures_iter(text).find(|found| &found[1] == key) else {
        return Vec::new();
    };
    let items = ITEM
        .find_iter(&list[2])
        .map(|item| item.as_str())
        .filter(|item| !item.starts_with('#'));
    items
        .map(|item| item[1..item.len() - 1].to_owned())
        .collect()
}

/// A requirement that applies only with an extra and under a marker, either of which may be empty.
fn conditional(line: &str, extra: &str, marker: &str) -> String {
    let (requirement, own) = line.split_once(';').unwrap_or((line, ""));
    let extra = if extra.is_empty() {
        String::new()
    } else {
        format!("extra == '{extra}'")
    };
    let conditions: Vec<_> = [own, marker, &extra]
        .into_iter()
        .filter(|part| !part.trim().is_empty())
        .map(|part| format!("({part})"))
        .collect();
    if conditions.is_empty() {
        requirement.to_owned()
    } else {
        format!("{requirement} ; {}", conditions.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_gives_its_lines() {
        let key = "install_requires";
        let pyproject = |text: &str| from_pyproject(&text.parse().unwrap());
        for (lines, expected) in [
            (
                from_requires_txt("a\n# no\n\n[x]\nb\n[:os_name=='nt']\nc"),
                "a|b ; (extra == 'x')|c ; (os_name=='nt')",
            ),
            (
                from_setup_cfg(
                    "[options]\ninstall_requires = a\n  b>=1 # why\n\n\tc\nzip_safe = no",
                    key,
                ),
                "a|b>=1|c",
            ),
            (
                from_setup_cfg("install_requires = file: requirements.txt", key),
                "",
            ),
            (
                from_setup_py(
                    "setup_requires=['x'], install_requires=['a', # 'no'\n \"b\"]",
                    key,
                ),
                "a|b",
            ),
            (from_setup_py("install_requires=['a', computed]", key), ""),
            (
                pyproject("[project]\ndependencies = ['a']\noptional-dependencies.x = ['b']")
                    .unwrap(),
                "a|b ; (extra == 'x')",
            ),
        ] {
            assert_eq!(lines.join("|"), expected);
        }
        assert_eq!(pyproject("project.dynamic = ['dependencies']"), None);
    }
}
