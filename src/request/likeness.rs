//! Recognising copies of PyTorch's index among the addresses that people type.

use url::Url;

use super::torch::TorchAddress;
use crate::mirror::{Tree, known};

/// How surely an address is a copy of PyTorch's index. A folder named `cpu` proves nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// It is on a built-in mirror, so it holds nothing private.
    Known,
    /// It is named like one, and may hold private packages too.
    Likely,
    /// It only ends like a variant's folder.
    Possible,
    Unlike,
}

impl Likeness {
    pub fn of(url: &Url) -> Self {
        let path = url.path().trim_end_matches('/').to_ascii_lowercase();
        if TorchAddress::recognise(url).is_none() {
            Self::Unlike
        } else if known::is_built_in(&Tree::Torch, url) {
            Self::Known
        } else if path.contains("/whl/") || url.as_str().contains("torch") {
            Self::Likely
        } else if path.ends_with("/simple") {
            Self::Unlike
        } else {
            Self::Possible
        }
    }
}
