//! One mirror.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU8;

use serde::Deserialize;

use super::tree::Tree;
use crate::base::address::Address;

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

#[derive(Clone, Default)]
pub struct Mirror {
    pub name: String,
    /// Each address ends with a slash.
    pub trees: BTreeMap<Tree, Address>,
    pub layout: Layout,
    pub origin: bool,
    /// Its `huggingface` source is sent the user's token for the Hub.
    pub gets_token: bool,
    pub connections: Option<NonZeroU8>,
    pub polite: bool,
    /// It was typed, and is no known public mirror, so it may hold a company's own packages.
    pub may_be_private: bool,
}

impl fmt::Debug for Mirror {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mirror")
            .field("name", &self.name)
            .field("trees", &self.trees)
            .finish_non_exhaustive()
    }
}
