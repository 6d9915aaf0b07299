//! `--with`: things besides packages that the offline machine lacks.

use std::fmt;
use std::str::FromStr;

use uv_pep440::Version;

use crate::base::text::serde_as_text;
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Thing {
    Python,
    CudaToolkit,
    Cudnn,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Addition {
    pub thing: Thing,
    /// The whole version, or its beginning.
    pub version: Option<Version>,
}
serde_as_text!(Addition);

impl Thing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::CudaToolkit => "cuda-toolkit",
            Self::Cudnn => "cudnn",
        }
    }
}

impl FromStr for Addition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, version) = text
            .split_once('=')
            .map_or((text, None), |(name, version)| (name, Some(version.trim_start_matches('='))));
        let thing = [Thing::Python, Thing::CudaToolkit, Thing::Cudnn]
            .into_iter()
            .find(|thing| thing.name().eq_ignore_ascii_case(name.trim()));
        let addition = thing
            .zip(version.map(str::parse).transpose().ok())
            .map(|(thing, version)| Self { thing, version });
        addition.ok_or_else(|| {
            Error::usage(format!("`--with {text}` is not understood"))
                .hint("Use `python`, `cuda-toolkit` or `cudnn`, with `=VERSION` if you like")
        })
    }
}

impl fmt::Display for Addition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.thing.name())?;
        self.version.iter().try_for_each(|version| write!(f, "={version}"))
    }
}
