//! An earlier bundle or lock, as far as a new request builds on it.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use uv_normalize::PackageName;

use crate::base::name::{FileName, LOCK_FORMAT, LOCK_NAME, PortablePath};
use crate::base::text::{parse_toml, read_user_file};
use crate::error::{Error, Reason, Result};
use crate::project::origin::name_like;
use crate::project::snapshot::UNKNOWN_VERSION;
use crate::request::Packed;
use crate::request::{Access, Channel, CondaBuild, Have, HaveFiles, ModelId, Spec};
use crate::target::{Target, Variant};

#[derive(Deserialize)]
pub struct Earlier {
    pub request: Spec,
    pub target: Target,
    variant: Option<Variant>,
    #[serde(default, rename = "file")]
    files: Vec<File>,
    #[serde(default, rename = "model")]
    models: Vec<Model>,
    /// Where its files are, if it is a bundle's lock.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Deserialize)]
struct File {
    name: FileName,
    version: FileName,
    filename: FileName,
    kind: String,
    role: String,
    source: String,
    channel: Option<Channel>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Model {
    id: ModelId,
    #[serde(default)]
    also: Vec<ModelId>,
    #[serde(default)]
    code_only: bool,
    version: FileName,
    #[serde(rename = "file")]
    files: Vec<ModelFile>,
}

#[derive(Deserialize)]
struct ModelFile {
    path: PortablePath,
}

#[derive(Deserialize)]
struct Header {
    version: i64,
}

/// The lock of a bundle's folder, or the file itself.
pub fn lock_in(path: &Path) -> PathBuf {
    if path.is_dir() {
        path.join(LOCK_NAME)
    } else {
        path.to_owned()
    }
}

pub fn is_lock(text: &str) -> bool {
    text.lines().any(|line| line.trim() == "[request]")
}

impl Earlier {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&read_user_file(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let blame = |error: Error| {
            let error = error.in_file(path.display());
            error.hint("Name a lock as torchferry wrote it")
        };
        let Header { version } = parse_toml(text).map_err(blame)?;
        if version > LOCK_FORMAT {
            let error = Error::input(format!("The lock has the newer format version {version}"));
            let error = error.because(Reason::NewerLock).hint("Upgrade torchferry");
            return Err(error.in_file(path.display()));
        }
        let mut earlier: Self = parse_toml(text).map_err(blame)?;
        earlier.folder = path.parent().unwrap_or(path).to_owned();
        Ok(earlier)
    }

    /// What its machine has once it is installed.
    pub fn have(&self) -> Have {
        let mut have = self.request.have.clone();
        have.moving.clear();
        have.variant = self.variant.or(have.variant);
        let runtime = || self.files.iter().filter(|file| file.role == "runtime");
        for file in runtime().filter(|file| file.kind == "conda") {
            have.add_conda(file.name.clone(), file.conda_build());
            if let Some(channel) = file.channel.clone()
                && !have.channels.contains(&channel)
            {
                have.channels.push(channel);
            }
        }
        for file in runtime().filter(|file| !["conda", "installer"].contains(&&*file.kind)) {
            let Ok(name) = file.name.as_str().parse::<PackageName>() else {
                continue;
            };
            if ["pypi", "torch"].contains(&&*file.source) {
                have.private.remove(&name);
            } else {
                have.private.insert(name.clone());
            }
            // The install script removes a conda package that was there before the wheel.
            have.conda.retain(|own, build| {
                !build.projects(own).contains(&name) || runtime().any(|file| file.name == *own)
            });
            let version = file.version.as_str().parse();
            (have.pip).insert(name, version.unwrap_or_else(|_| UNKNOWN_VERSION.clone()));
        }
        have
    }

    /// Adds the models that its machine then has. Patterns may have chosen any part of a repository.
    pub fn add_models(&self, spec: &mut Spec) {
        spec.have_models.extend(self.request.have_models.clone());
        (spec.have_model_files).extend(self.request.have_model_files.clone());
        for model in &self.models {
            let is_whole = self.request.model_files.is_empty() && !model.code_only;
            for id in std::iter::once(&model.id).chain(&model.also) {
                if is_whole || id.repository().is_none() {
                    spec.have_models.insert(id.clone());
                }
                if id.repository().is_some() {
                    let earlier = spec.have_model_files.remove(id);
                    let earlier = earlier.filter(|own| own.commit == model.version);
                    let mut paths = earlier.map(|own| own.paths).unwrap_or_default();
                    paths.extend(model.files.iter().map(|file| file.path.clone()));
                    let commit = model.version.clone();
                    (spec.have_model_files).insert(id.clone(), HaveFiles { commit, paths });
                }
            }
        }
    }

    /// Lets the bundle supply the local files and folders that its request does not locate.
    pub fn lend_files(&self, access: &mut Access) {
        for file in &self.files {
            let path = |part: &str| self.folder.join(part).join(file.filename.as_str());
            if file.source == "local" {
                let paths = [path("wheels"), path("build")].into_iter();
                access.local_files.extend(paths.filter(|own| own.is_file()));
            } else if file.source == "folder"
                && path("projects").is_file()
                && let Ok(version) = file.version.as_str().parse()
            {
                let path = path("projects");
                let name = name_like(file.name.as_str());
                access.packed.insert(name, Packed { path, version });
            }
        }
    }
}

impl File {
    fn conda_build(&self) -> CondaBuild {
        let name = self.filename.as_str();
        let stem = name.trim_end_matches(".conda").trim_end_matches(".tar.bz2");
        CondaBuild {
            version: self.version.clone(),
            build: stem.rsplit('-').next().and_then(|own| own.parse().ok()),
        }
    }
}
