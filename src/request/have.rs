//! What the machine has already. A bundle for it holds only the difference.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::{Channel, Requirement};
use crate::base::name::{FileName, PortablePath};
use crate::base::text::{pattern, serde_as_text};
use crate::compat::conda_names;
use crate::error::{Error, Result};
use crate::project::snapshot::UNKNOWN_VERSION;
use crate::target::Variant;

/// conda packages that hold no Python, though PyPI has a project of their name.
const NOT_PYTHON: &str = "blas cmake ffmpeg graphviz lz4 mkl ninja openssl python readline sqlite \
    tk tzdata xz zlib zstd";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Have {
    /// That of the torch which is there.
    pub variant: Option<Variant>,
    /// Where conda's packages came from, the most used first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<Channel>,
    /// Projects from a folder, a repository or a private index. PyPI's may be a stranger's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub private: BTreeSet<PackageName>,
    /// The packages that the request asks to have moved. Any other moves only if it must.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub moving: BTreeSet<FileName>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pip: BTreeMap<PackageName, Version>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub conda: BTreeMap<FileName, CondaBuild>,
}

/// The files of one commit of a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HaveFiles {
    pub commit: FileName,
    pub paths: BTreeSet<PortablePath>,
}

/// `VERSION=BUILD`, or the version alone where a listing leaves the builds out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CondaBuild {
    pub version: FileName,
    pub build: Option<FileName>,
}
serde_as_text!(CondaBuild);

impl FromStr for CondaBuild {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (version, build) = match text.split_once('=') {
            Some((version, build)) => (version, Some(build.parse()?)),
            None => (text, None),
        };
        let version = version.parse()?;
        Ok(Self { version, build })
    }
}

impl fmt::Display for CondaBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.build {
            Some(build) => write!(f, "{}={build}", self.version),
            None => self.version.fmt(f),
        }
    }
}

impl CondaBuild {
    /// The Python projects that a package installs, as far as its name and build tell.
    pub fn projects(&self, name: &FileName) -> Vec<PackageName> {
        static FOR_PYTHON: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[_\d])py([\dh_]|$)"));
        let is_for_python = match &self.build {
            Some(build) => FOR_PYTHON.is_match(build.as_str()),
            None => !NOT_PYTHON.split(' ').any(|other| other == name.as_str()),
        };
        if is_for_python {
            conda_names::on_pypi(name.as_str())
        } else {
            Vec::new()
        }
    }
}

impl Have {
    pub fn is_empty(&self) -> bool {
        self.pip.is_empty() && self.conda.is_empty()
    }

    /// It takes the place of any copy of its projects that pip installed.
    pub fn add_conda(&mut self, name: FileName, build: CondaBuild) {
        for project in build.projects(&name) {
            self.pip.remove(&project);
            self.private.remove(&project);
        }
        self.conda.insert(name, build);
    }

    /// The projects that conda's packages install, less those that pip has put over them.
    pub fn conda_projects(&self) -> BTreeMap<PackageName, Version> {
        let mut projects = BTreeMap::new();
        for (name, build) in &self.conda {
            if let Ok(version) = build.version.as_str().parse::<Version>() {
                let provided = build.projects(name).into_iter();
                projects.extend(provided.map(|project| (project, version.clone())));
            }
        }
        projects.retain(|name, _| !self.pip.contains_key(name));
        projects
    }

    /// Every Python project, whichever installed it.
    pub fn projects(&self) -> BTreeMap<PackageName, Version> {
        let mut projects = self.conda_projects();
        projects.extend(self.pip.clone());
        projects
    }

    pub fn torch(&self) -> Option<Version> {
        if let Some(version) = self.wheel_of_torch() {
            return (*version != *UNKNOWN_VERSION).then(|| version.clone());
        }
        self.conda_build("pytorch")?.version.as_str().parse().ok()
    }

    pub fn wheel_of_torch(&self) -> Option<&Version> {
        self.pip.get(&"torch".parse::<PackageName>().ok()?)
    }

    pub fn conda_build(&self, name: &str) -> Option<&CondaBuild> {
        self.conda.get(&name.parse::<FileName>().ok()?)
    }

    /// By its name in either world.
    pub fn moves(&self, name: &str) -> bool {
        self.moving.iter().any(|other| other.as_str() == name)
    }

    /// The torch that is there, unless the request asks for another.
    pub fn held_torch(&self) -> Option<Version> {
        self.torch().filter(|_| !self.moves("torch"))
    }

    pub fn torch_constraint(&self) -> Option<Requirement> {
        let version = self.held_torch()?.without_local();
        format!("torch=={version}").parse().ok()
    }
}

/// A listing, like a wheel's name, may leave out the label of a version such as `2.5.1+cpu`.
pub fn is_same_release(one: &Version, other: &Version) -> bool {
    if one.is_local() && other.is_local() {
        return one == other;
    }
    one.clone().without_local() == other.clone().without_local()
}
