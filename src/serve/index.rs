//! A package index's pages, as PEP 503 and 691 have them. Links are relative, so that they work
//! under any prefix.

use std::collections::{BTreeMap, BTreeSet};

use html_escape::encode_double_quoted_attribute as escape;
use serde_json::{Value, json};

use crate::base::digest::Sha256;
use crate::plan::Artifact;

/// By project and file name.
#[derive(Default)]
pub struct Index(BTreeMap<String, BTreeMap<String, Listed>>);

#[derive(Clone)]
pub struct Listed {
    /// Where the site has the file.
    pub path: String,
    pub file: Artifact,
    /// The digest of its `.metadata` file.
    pub metadata: Option<Sha256>,
    pub requires_python: Option<String>,
}

impl Index {
    /// Of two files with one name, the first stays.
    pub fn add(&mut self, listed: Listed) {
        let files = self.0.entry(listed.file.name().to_owned()).or_default();
        files
            .entry(listed.file.filename().to_owned())
            .or_insert(listed);
    }

    /// Each page's path and text, for an index that is served from `folder`.
    pub fn pages(&self, folder: &str) -> Vec<(String, String)> {
        let meta = json!({"api-version": "1.1"});
        let names: Vec<_> = self.0.keys().map(|name| json!({"name": name})).collect();
        let links = self
            .0
            .keys()
            .map(|name| format!("<a href=\"{name}/\">{name}</a><br>\n"));
        let mut pages = vec![
            (
                format!("{folder}/index.json"),
                json!({"meta": meta, "projects": names}).to_string(),
            ),
            (format!("{folder}/index.html"), html_page(links)),
        ];
        let to_root = "../".repeat(folder.split('/').count() + 1);
        for (name, files) in &self.0 {
            let versions: BTreeSet<_> = files.values().map(|listed| &listed.file.version).collect();
            let entries: Vec<_> = files
                .values()
                .map(|listed| listed.entry(&to_root))
                .collect();
            let page = json!({"meta": meta, "name": name, "versions": versions, "files": entries});
            pages.push((format!("{folder}/{name}/index.json"), page.to_string()));
            let links = files.values().map(|listed| listed.anchor(&to_root));
            pages.push((format!("{folder}/{name}/index.html"), html_page(links)));
        }
        pages
    }
}

impl Listed {
    fn url(&self, to_root: &str) -> String {
        format!("{to_root}{}", self.path.replace('+', "%2B"))
    }

    fn entry(&self, to_root: &str) -> Value {
        json!({
            "filename": self.file.filename,
            "url": self.url(to_root),
            "hashes": {"sha256": self.file.sha256},
            "size": self.file.size,
            "requires-python": self.requires_python,
            "core-metadata": self.metadata.map_or(json!(false), |digest| json!({"sha256": digest})),
        })
    }

    fn anchor(&self, to_root: &str) -> String {
        let sha256 = self.file.sha256().unwrap_or_default();
        let mut attributes = format!("href=\"{}#sha256={sha256}\"", self.url(to_root));
        if let Some(required) = &self.requires_python {
            attributes += &format!(" data-requires-python=\"{}\"", escape(required));
        }
        if let Some(digest) = self.metadata {
            attributes += &format!(" data-core-metadata=\"sha256={digest}\"");
        }
        format!("<a {attributes}>{}</a><br>\n", self.file.filename)
    }
}

fn html_page(links: impl Iterator<Item = String>) -> String {
    format!(
        "<!DOCTYPE html>\n<html><body>\n{}</body></html>\n",
        links.collect::<String>()
    )
}
