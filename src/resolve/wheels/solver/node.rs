//! The graph that PubGrub solves.

use std::collections::BTreeMap;
use std::fmt;

use pubgrub::Ranges;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::Version;

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Node {
    Root,
    Project(PackageName),
    Extra(PackageName, ExtraName),
    /// Whether a known limit is in force. A version that triggers it needs "on" and one that breaks
    /// it needs "off", so the limit binds a project without pulling it in.
    Limit(usize),
}

/// The one version of the root, and the two of a limit.
pub fn switch(on: bool) -> Version {
    Version::new([u64::from(on)])
}

impl Node {
    pub fn project(&self) -> Option<&PackageName> {
        match self {
            Self::Project(name) | Self::Extra(name, _) => Some(name),
            Self::Root | Self::Limit(_) => None,
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("the request"),
            Self::Project(name) => name.fmt(f),
            Self::Extra(name, extra) => write!(f, "{name}[{extra}]"),
            Self::Limit(index) => write!(f, "known limit {index}"),
        }
    }
}

/// What one version of a node needs of other nodes.
#[derive(Default)]
pub struct Edges(pub BTreeMap<Node, Ranges<Version>>);

impl Edges {
    /// Adds a need. Two needs of one node must both be met.
    pub fn require(&mut self, node: Node, range: &Ranges<Version>) {
        let known = self.0.entry(node).or_insert_with(Ranges::full);
        *known = known.intersection(range);
    }
}
