//! Requirements as lines of text, before they are parsed.

use crate::base::text::one_or_many;

/// The requirements in a text as setuptools reads it: no comments, and continuations joined.
pub fn requirement_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut is_continued = false;
    for line in text.lines().map(str::trim) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let line = line.split(" #").next().unwrap_or_default().trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some(open) if is_continued => open.push_str(content),
            _ => lines.push(content.to_owned()),
        }
        is_continued = line.ends_with('\\');
    }
    lines
}

/// A requirement that applies only where a further marker holds. The marker may be empty.
pub fn under(line: &str, marker: &str) -> String {
    if marker.trim().is_empty() {
        return line.to_owned();
    }
    match line.split_once(';') {
        Some((requirement, own)) => {
            format!("{} ; ({}) and ({marker})", requirement.trim(), own.trim())
        }
        None => format!("{line} ; {marker}"),
    }
}

/// The name that a requirement begins with, as it is spelt.
pub fn name_in(line: &str) -> &str {
    let mut words = line
        .trim()
        .split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
    words.next().unwrap_or_default()
}

/// The texts in a TOML list.
pub fn strings(array: Option<&toml::Value>) -> Vec<String> {
    let items = array.map_or(&[][..], one_or_many);
    items
        .iter()
        .filter_map(toml::Value::as_str)
        .map(str::to_owned)
        .collect()
}

/// The value at a dotted path of a TOML document.
pub fn at<'a>(document: &'a toml::Value, path: &str) -> Option<&'a toml::Value> {
    path.split('.')
        .try_fold(document, |table, key| table.get(key))
}

pub fn text_at<'a>(document: &'a toml::Value, path: &str) -> Option<&'a str> {
    at(document, path)?.as_str()
}
