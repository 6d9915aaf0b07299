//! The ways that people name a torch build: by version, by local label and by address.

use std::fmt;
use std::str::FromStr;

use pubgrub::Ranges;
use url::Url;
use uv_pep440::{Operator, Version, VersionSpecifier, VersionSpecifiers};

use super::requirement::Requirement;
use crate::base::address;
use crate::base::address::Address;
use crate::base::text::serde_as_text;
use crate::error::{Error, Result};
use crate::target::Variant;

/// The acceptable versions of torch or of a companion. No specifiers means the latest that fits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pin(pub VersionSpecifiers);
serde_as_text!(Pin, Shelf);

impl Pin {
    pub fn latest() -> Self {
        Self(VersionSpecifiers::empty())
    }

    pub fn range(&self) -> Ranges<Version> {
        self.0.clone().into()
    }

    pub fn requirement(&self, name: &str) -> Option<Requirement> {
        format!("{name}{}", self.0).parse().ok()
    }
}

impl FromStr for Pin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let specifiers = match text.parse::<Version>() {
            _ if matches!(text.as_str(), "latest" | "auto") => String::new(),
            Ok(prefix) if prefix.release().len() < 3 && prefix == prefix.only_release() => {
                format!("=={prefix}.*")
            }
            _ if text.starts_with(|first: char| first.is_ascii_digit() || first == 'v') => {
                format!("=={text}")
            }
            _ => text.clone(),
        };
        specifiers.parse().map(Self).map_err(|_| {
            Error::usage(format!("`{text}` is not a version"))
                .hint("Write it as `2.5.1`, `2.5`, `\">=2.1,<2.4\"`, `latest` or `none`")
        })
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("latest") } else { self.0.fmt(f) }
    }
}

/// Takes the variant out of specifiers such as `==1.8.1+cu111`. The folder decides the variant,
/// and many builds carry no label, so the label itself must not be matched.
pub fn split_variant(specifiers: &VersionSpecifiers) -> (VersionSpecifiers, Option<Variant>) {
    let mut variant = None;
    let plain = specifiers.iter().map(|specifier| {
        let label = Variant::from_label(&specifier.version().local().to_string());
        let is_pin = matches!(specifier.operator(), Operator::Equal | Operator::ExactEqual);
        if !is_pin || (label.is_none() && specifier.version().is_local()) {
            return specifier.clone();
        }
        variant = variant.or(label);
        VersionSpecifier::equals_version(specifier.version().clone().without_local())
    });
    (plain.collect(), variant)
}

/// A part of PyTorch's index that has variant folders of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shelf {
    Nightly,
    Test,
    Lts,
}

impl Shelf {
    const ALL: [Self; 3] = [Self::Nightly, Self::Test, Self::Lts];

    pub fn folder(self) -> &'static str {
        match self {
            Self::Nightly => "nightly",
            Self::Test => "test",
            Self::Lts => "lts/1.8",
        }
    }
}

impl FromStr for Shelf {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|shelf| shelf.folder() == text);
        found.ok_or_else(|| Error::input(format!("`{text}` is no part of PyTorch's index")))
    }
}

impl fmt::Display for Shelf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.folder())
    }
}

/// An address inside a copy of PyTorch's index.
pub struct TorchAddress {
    /// What stands for `/whl`.
    pub root: Address,
    pub shelf: Option<Shelf>,
    pub variant: Option<Variant>,
}

impl TorchAddress {
    pub fn recognise(url: &Url) -> Option<Self> {
        let mut path = url.path().trim_end_matches('/');
        let last = path.rsplit('/').next()?;
        let is_legacy_page = last.starts_with("torch_") && last.ends_with(".html");
        if last.ends_with(".whl") || last.ends_with(".html") || last == "simple" || last == "torch"
        {
            path = path.rsplit_once('/')?.0;
        }
        let (parent, last) = path.rsplit_once('/').unwrap_or_default();
        let variant = Variant::from_label(&address::decode(last));
        if variant.is_some() {
            path = parent;
        }
        let shelved = |shelf: Shelf| {
            Some((Some(shelf), path.strip_suffix(shelf.folder())?.strip_suffix('/')?))
        };
        let (shelf, path) = Shelf::ALL.into_iter().find_map(shelved).unwrap_or((None, path));
        let is_root = path.ends_with("/pytorch-wheels")
            || (path.ends_with("/whl") && url.as_str().contains("pytorch"));
        let mut root = url.clone();
        root.set_path(&format!("{path}/"));
        root.set_fragment(None);
        (variant.is_some() || is_legacy_page || is_root).then_some(Self {
            root: root.into(),
            shelf,
            variant,
        })
    }
}
