//! Requirements as lines of text, before they are parsed.

use std::path::PathBuf;

use url::Url;

use crate::base::address::decode;
use crate::base::read::one_or_many;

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

/// A requirement that names a path on this machine.
pub struct Local<'a> {
    /// With its extras.
    pub name: &'a str,
    /// If it is relative, it starts at the project that has the requirement.
    pub path: String,
    /// With its semicolon.
    pub marker: &'a str,
}

impl<'a> Local<'a> {
    pub fn in_line(line: &'a str) -> Option<Self> {
        let (head, marker) = line.split_at(line.find(';').unwrap_or(line.len()));
        let (name, place) = head.split_once('@')?;
        let place = place.trim().replacen("file://localhost/", "file:///", 1);
        // Hatch, PDM and a setup.py each have a way to say "this project's folder".
        let own_folder = [
            "{root:uri}",
            "file:///${PROJECT_ROOT}",
            &format!("file://{TOP}"),
        ];
        let below = own_folder
            .iter()
            .find_map(|start| place.strip_prefix(&format!("{start}/")));
        let path = match below {
            Some(rest) => decode(rest),
            None => path_at(&place)?.to_string_lossy().into_owned(),
        };
        Some(Self {
            name: name.trim(),
            path,
            marker,
        })
    }
}

/// The path in a `file:` address. As in pip, one with no slash after the colon is relative.
pub fn path_at(address: &str) -> Option<PathBuf> {
    let rest = address.strip_prefix("file:")?.split('#').next()?;
    if !rest.starts_with('/') {
        return Some(decode(rest).into());
    }
    let by_url = Url::parse(address)
        .ok()
        .and_then(|url| url.to_file_path().ok());
    Some(by_url.unwrap_or_else(|| decode(rest.trim_start_matches("//")).into()))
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

/// The top of the tree has this path, as far as the script can tell.
pub const TOP: &str = "/project";
