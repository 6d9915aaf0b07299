//! Mirrors that keep PyPI's files under PyPI's own paths.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::base::address::{self, Address};
use crate::mirror::{Endpoint, child};

/// Whether a link on a mirror's page shows that the mirror has PyPI's own paths.
pub fn shows_pypi_paths(mirror: &Endpoint, link: &Address) -> bool {
    is_pypi_path(link)
        && beside_index(&mirror.base, link)
            .is_some_and(|address| address.exposed() == link.exposed())
}

pub fn is_pypi_path(link: &Address) -> bool {
    static BY_DIGEST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("/packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/[^/]+$")
            .expect("the pattern is valid")
    });
    BY_DIGEST.is_match(link.exposed().path())
}

/// Mirrors of PyPI keep `packages/` beside `simple/`, with the same paths below it.
pub fn beside_index(index: &Url, link: &Address) -> Option<Address> {
    let (_, below) = link.exposed().path().split_once("/packages/")?;
    Some(child(&index.join("../packages").ok()?, &address::decode(below)).into())
}
