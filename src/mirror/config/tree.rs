//! The trees of files that mirrors copy.

use std::fmt;
use std::path::PathBuf;

use url::Url;

use crate::base::address;

/// A tree of files that mirrors copy.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tree {
    Pypi,
    Torch,
    Nvidia,
    NvidiaArchive,
    Conda(String),
    /// Whatever speaks the Hugging Face Hub's protocol.
    HuggingFace,
    ModelScope,
    /// Whatever is below an address, which ends with a slash.
    Publisher(Url),
}

impl Tree {
    /// A mirrors file may spell a channel in another case than the request does.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Conda(channel), Self::Conda(other)) => channel.eq_ignore_ascii_case(other),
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
                Some(crate::base::address::child(&config.channel_alias, channel))
            }
            Self::Torch
            | Self::Nvidia
            | Self::NvidiaArchive
            | Self::HuggingFace
            | Self::ModelScope => None,
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pypi => f.write_str("pypi"),
            Self::Torch => f.write_str("torch"),
            Self::Nvidia => f.write_str("nvidia"),
            Self::NvidiaArchive => f.write_str("nvidia-archive"),
            Self::HuggingFace => f.write_str("huggingface"),
            Self::ModelScope => f.write_str("modelscope"),
            Self::Conda(channel) => write!(f, "conda.{channel}"),
            Self::Publisher(start) => write!(f, "urls.{}", address::authority(start)),
        }
    }
}

/// A channel's name is part of a path, so its case matters. These are known to be in lower case.
pub fn channel_spelling(name: &str) -> String {
    const LOWER_CASE: &str = "anaconda bioconda conda-forge defaults dglteam fastai free \
        huggingface intel main msys2 nodefaults nvidia pyg pytorch pytorch-lts pytorch-nightly \
        pytorch3d r rapidsai xformers";
    let lower = name.to_ascii_lowercase();
    if LOWER_CASE.split(' ').any(|known| known == lower) {
        lower
    } else {
        name.to_owned()
    }
}
