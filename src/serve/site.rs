//! Every address that is served, worked out once from the bundles' locks. Nothing else can be reached.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use html_escape::encode_double_quoted_attribute as escape;
use serde_json::json;

use super::front_page;
use super::package::Package;
use crate::base::digest::Sha256;
use crate::base::name::FileName;
use crate::bundle::{repodata, verify};
use crate::compat::family;
use crate::error::{Error, Result};
use crate::package::wheel_metadata;
use crate::plan::{Artifact, Kind, Plan, Source};
use crate::request::Channel;

pub enum Entry {
    File(Arc<Package>),
    Text(Bytes),
}

/// Paths have no leading slash. A folder's pages are `index.html` and `index.json` inside it.
#[derive(Default)]
pub struct Site {
    pub entries: BTreeMap<String, Entry>,
    /// The digest of what is at each file's path.
    digests: BTreeMap<String, Option<Sha256>>,
    /// By index folder, project and file name.
    indexes: BTreeMap<String, BTreeMap<String, BTreeMap<String, Listed>>>,
    /// By channel folder and subdir.
    channels: BTreeMap<String, BTreeMap<String, Vec<Artifact>>>,
}

#[derive(Clone)]
struct Listed {
    path: String,
    file: Artifact,
    metadata: Option<Sha256>,
    requires_python: Option<String>,
}

impl Site {
    /// Verifies each bundle first. `address` is shown until the browser knows better.
    pub fn new(folders: &[PathBuf], address: &str) -> Result<Self> {
        let bundles: Vec<(PathBuf, Plan)> = folders
            .iter()
            .map(|folder| Ok((folder.clone(), verify(folder)?)))
            .collect::<Result<_>>()?;
        let variants: BTreeSet<_> = bundles
            .iter()
            .filter(|(_, plan)| plan.torch().is_some())
            .map(|(_, plan)| plan.variant)
            .collect();
        let mut site = Self::default();
        site.indexes.entry("simple".to_owned()).or_default();
        for (folder, plan) in &bundles {
            plan.files
                .iter()
                .try_for_each(|file| site.add(folder, plan, file, variants.len() > 1))?;
        }
        let channels: Vec<_> = site
            .channels
            .keys()
            .filter_map(|folder| Some(folder.strip_prefix("conda/")?.to_owned()))
            .collect();
        site.write_indexes();
        site.write_channels();
        site.text("index.html".to_owned(), front_page::html(&bundles, &channels, address));
        Ok(site)
    }

    fn add(
        &mut self,
        folder: &Path,
        plan: &Plan,
        file: &Artifact,
        has_several_variants: bool,
    ) -> Result<()> {
        let local = file.path().under(folder);
        match &file.source {
            Source::Nvidia { path } => self.file(format!("nvidia/{path}"), file, &local),
            Source::NvidiaArchive { path } => {
                self.file(format!("nvidia-archive/{path}"), file, &local)
            }
            Source::Conda { channel, subdir } => {
                // One channel has everything, for conda. Each original one is kept too, for torchferry.
                let original =
                    matches!(channel, Channel::Named(name) if name.parse::<FileName>().is_ok())
                        .then(|| format!("conda/{channel}"));
                for root in ["channel".to_owned()].into_iter().chain(original) {
                    self.file(format!("{root}/{subdir}/{}", file.filename), file, &local)?;
                    let subdirs = self.channels.entry(root).or_default();
                    for always in ["noarch", plan.target.platform.conda_subdir()] {
                        subdirs.entry(always.to_owned()).or_default();
                    }
                    subdirs.entry(subdir.to_string()).or_default().push(file.clone());
                }
                Ok(())
            }
            _ if file.kind() == Kind::Installer => {
                self.file(format!("installers/{}", file.filename), file, &local)
            }
            source => {
                let own_index = torch_index(plan);
                let is_family = family::includes(file.name()) && own_index.is_some();
                let path = match (source, &own_index) {
                    (Source::Torch { path }, _) => format!("whl/{path}"),
                    (_, Some(index)) if is_family => format!("{index}/{}", file.filename),
                    _ => format!(
                        "packages/{}/{}",
                        file.sha256().unwrap_or_default().get(..16).unwrap_or_default(),
                        file.filename
                    ),
                };
                self.file(path.clone(), file, &local)?;
                let (content, requires_python) = wheel_metadata(&local, file).unzip();
                let listed = Listed {
                    metadata: content.as_ref().map(Sha256::of),
                    requires_python: requires_python.flatten(),
                    path: path.clone(),
                    file: file.clone(),
                };
                content
                    .into_iter()
                    .for_each(|content| self.text(format!("{path}.metadata"), content));
                // On one page, pip would pick among variants by the spelling of their labels.
                for index in own_index
                    .into_iter()
                    .chain((!is_family || !has_several_variants).then(|| "simple".to_owned()))
                {
                    let files = self
                        .indexes
                        .entry(index)
                        .or_default()
                        .entry(file.name().to_owned())
                        .or_default();
                    files.entry(file.filename().to_owned()).or_insert_with(|| listed.clone());
                }
                Ok(())
            }
        }
    }

    fn file(&mut self, path: String, file: &Artifact, local: &Path) -> Result<()> {
        if *self.digests.entry(path.clone()).or_insert(file.sha256) != file.sha256 {
            return Err(Error::input(format!(
                "Two of the bundles hold different files named {}",
                file.filename
            ))
            .hint("Serve them separately"));
        }
        self.entries
            .entry(path)
            .or_insert_with(|| Entry::File(Package::new(local.to_owned(), file.sha256)));
        Ok(())
    }

    fn text(&mut self, path: String, content: impl Into<Bytes>) {
        self.entries.insert(path, Entry::Text(content.into()));
    }

    /// PEP 503 and 691 pages, with relative links so that they work under any prefix.
    fn write_indexes(&mut self) {
        let page =
            |links: String| format!("<!DOCTYPE html>\n<html><body>\n{links}</body></html>\n");
        for (index, projects) in std::mem::take(&mut self.indexes) {
            let meta = json!({"api-version": "1.1"});
            let names: Vec<_> = projects.keys().map(|name| json!({"name": name})).collect();
            self.text(
                format!("{index}/index.json"),
                json!({"meta": meta, "projects": names}).to_string(),
            );
            self.text(
                format!("{index}/index.html"),
                page(
                    projects
                        .keys()
                        .map(|name| format!("<a href=\"{name}/\">{name}</a><br>\n"))
                        .collect(),
                ),
            );
            let root = "../".repeat(index.split('/').count() + 1);
            for (name, files) in projects {
                let url = |listed: &Listed| format!("{root}{}", listed.path.replace('+', "%2B"));
                let entry = |listed: &Listed| {
                    let metadata =
                        listed.metadata.map_or(json!(false), |digest| json!({"sha256": digest}));
                    let Listed { file, requires_python, .. } = listed;
                    json!({"filename": file.filename, "url": url(listed), "hashes": {"sha256": file.sha256}, "size": file.size, "requires-python": requires_python, "core-metadata": metadata})
                };
                let anchor = |listed: &Listed| {
                    let python = listed
                        .requires_python
                        .as_ref()
                        .map(|text| format!(" data-requires-python=\"{}\"", escape(text)))
                        .unwrap_or_default();
                    let metadata = listed
                        .metadata
                        .map(|digest| format!(" data-core-metadata=\"sha256={digest}\""))
                        .unwrap_or_default();
                    format!(
                        "<a href=\"{}#sha256={}\"{python}{metadata}>{}</a><br>\n",
                        url(listed),
                        listed.file.sha256().unwrap_or_default(),
                        listed.file.filename
                    )
                };
                let versions: BTreeSet<_> =
                    files.values().map(|listed| &listed.file.version).collect();
                let document = json!({"meta": meta, "name": name, "versions": versions, "files": files.values().map(entry).collect::<Vec<_>>()});
                self.text(format!("{index}/{name}/index.json"), document.to_string());
                self.text(
                    format!("{index}/{name}/index.html"),
                    page(files.values().map(anchor).collect()),
                );
            }
        }
    }

    fn write_channels(&mut self) {
        for (root, subdirs) in std::mem::take(&mut self.channels) {
            for (subdir, files) in subdirs {
                self.text(
                    format!("{root}/{subdir}/repodata.json"),
                    repodata(files.iter(), &subdir),
                );
            }
        }
    }
}

/// The folder of the index that has a bundle's torch, and with it all the rest of the bundle.
pub fn torch_index(plan: &Plan) -> Option<String> {
    let shelf = plan.spec.shelf.map(|shelf| format!("{shelf}/")).unwrap_or_default();
    let has_family =
        plan.runtime().any(|file| file.is_python_package() && family::includes(file.name()));
    Some(format!("whl/{shelf}{}", plan.variant.filter(|_| has_family)?))
}
