//! `mirrors.toml`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use url::Url;

use crate::base::address;
use crate::base::address::Address;
use crate::base::text::{join, parse_toml, read_user_file};
use crate::error::{Error, Result};

/// A tree of files that mirrors copy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tree {
    Pypi,
    Torch,
    Nvidia,
    NvidiaArchive,
    Conda(String),
    /// Whatever is below an address, which ends with a slash.
    Publisher(Url),
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pypi => f.write_str("pypi"),
            Self::Torch => f.write_str("torch"),
            Self::Nvidia => f.write_str("nvidia"),
            Self::NvidiaArchive => f.write_str("nvidia-archive"),
            Self::Conda(channel) => write!(f, "conda.{channel}"),
            Self::Publisher(start) => write!(f, "urls.{}", address::authority(start)),
        }
    }
}

/// How a torch source lists its files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// A page for each project.
    #[default]
    Index,
    /// One page for each variant.
    Flat,
}

#[derive(Debug, Clone, Default)]
pub struct Mirror {
    pub name: String,
    /// Each address ends with a slash.
    pub trees: BTreeMap<Tree, Address>,
    pub layout: Layout,
    pub origin: bool,
    pub connections: Option<NonZeroU8>,
    pub polite: bool,
}

/// A list of mirrors, in the order they are asked.
#[derive(Debug, Clone)]
pub struct Mirrors(pub(crate) Vec<Mirror>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    mirror: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: String,
    pypi: Option<String>,
    torch: Option<String>,
    #[serde(default)]
    torch_layout: Layout,
    nvidia: Option<String>,
    nvidia_archive: Option<String>,
    #[serde(default)]
    origin: bool,
    connections: Option<NonZeroU8>,
    #[serde(default)]
    polite: bool,
    #[serde(default)]
    conda: BTreeMap<String, String>,
    #[serde(default)]
    urls: BTreeMap<String, String>,
}

impl Mirrors {
    /// The list that ships with torchferry.
    pub fn built_in() -> Result<Self> {
        Self::parse(include_str!("../../mirrors.toml"))
    }

    /// Reads a `mirrors.toml`.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&read_user_file(path)?).map_err(|error| error.in_file(path.display()))
    }

    /// Keeps only the named mirrors, in the order given.
    pub fn only(self, names: &[String]) -> Result<Self> {
        let pick = |name: &String| {
            let found = self.0.iter().find(|mirror| mirror.name.eq_ignore_ascii_case(name.trim()));
            found.cloned().ok_or_else(|| {
                let known = join(self.0.iter().map(|mirror| &mirror.name), ", ");
                Error::usage(format!("No mirror is named `{name}`"))
                    .hint(format!("The mirrors are: {known}"))
            })
        };
        let mut seen = HashSet::new();
        let distinct = names.iter().filter(|name| seen.insert(name.to_ascii_lowercase()));
        distinct.map(pick).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        const SHAPE: &str = "Each `[[mirror]]` has a `name` and sources such as `pypi = \"https://example.org/simple\"`";
        let file: File = parse_toml(text).map_err(|error| error.hint(SHAPE))?;
        let mirrors: Vec<_> =
            file.mirror.into_iter().map(Entry::validate).collect::<Result<_>>()?;
        let mut names = HashSet::new();
        if let Some(twin) = mirrors.iter().find(|mirror| !names.insert(mirror.name.to_lowercase()))
        {
            return Err(
                Error::input(format!("Two mirrors are named `{}`", twin.name)).hint("Rename one")
            );
        }
        if mirrors.is_empty() {
            return Err(Error::input("No mirror is listed").hint(SHAPE));
        }
        Ok(Self(mirrors))
    }
}

impl Entry {
    fn validate(self) -> Result<Mirror> {
        let name = self.name;
        let mut listed = Vec::new();
        for (tree, text) in [
            (Tree::Pypi, self.pypi),
            (Tree::Torch, self.torch),
            (Tree::Nvidia, self.nvidia),
            (Tree::NvidiaArchive, self.nvidia_archive),
        ] {
            if let Some(text) = text {
                listed.push((tree, text));
            }
        }
        for (channel, text) in self.conda {
            listed.push((Tree::Conda(Mirrors::channel_spelling(&channel)), text));
        }
        for (start, text) in self.urls {
            let start = Address::parse(&start)
                .map_err(|error| error.within(format!("`urls` of `{name}`")))?;
            listed.push((Tree::Publisher(start.into_folder().public()), text));
        }

        let mut trees = BTreeMap::new();
        for (tree, text) in listed {
            let address = match tree.default_address() {
                Some(default) if text.trim().eq_ignore_ascii_case("default") => default.into(),
                _ => Address::parse(&text)
                    .map_err(|error| error.within(format!("`{tree}` of `{name}`")))?,
            };
            trees.insert(tree, address.into_folder());
        }
        Ok(Mirror {
            name,
            trees,
            layout: self.torch_layout,
            origin: self.origin,
            connections: self.connections,
            polite: self.polite,
        })
    }
}

impl Tree {
    /// A mirrors file may spell a channel in another case than the request does.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Conda(own), Self::Conda(other)) => own.eq_ignore_ascii_case(other),
            _ => self == other,
        }
    }

    /// The ecosystem's own address, where it has one.
    pub fn default_address(&self) -> Option<Url> {
        match self {
            Self::Pypi => Some(Url::clone(&uv_distribution_types::PYPI_URL)),
            Self::Publisher(start) => Some(start.clone()),
            Self::Conda(channel) => {
                let config =
                    rattler_conda_types::ChannelConfig::default_with_root_dir(PathBuf::new());
                Some(super::location::child(&config.channel_alias, channel))
            }
            _ => None,
        }
    }
}
