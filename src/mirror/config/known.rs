//! Recognising well-known mirrors in the addresses that people type.

use url::Url;

use super::entry::Mirror;
use super::file;
use super::tree::{Tree, channel_spelling};
use crate::base::address;

/// Other host names of the built-in mirrors.
const SPELLINGS: &[(&str, &str)] = &[
    ("mirrors.tuna.tsinghua.edu.cn", "tsinghua"),
    ("pypi.tuna.tsinghua.edu.cn", "tsinghua"),
    ("pypi.mirrors.ustc.edu.cn", "ustc"),
    ("mirrors.sjtug.sjtu.edu.cn", "sjtu"),
    ("mirrors.nju.edu.cn", "nju"),
];

/// Public copies of PyPI that are not built in. Many instructions name one, and some are gone.
const OTHER_PUBLIC: [&str; 9] = [
    "mirror.baidu.com",
    "mirrors.163.com",
    "mirrors.cloud.tencent.com",
    "mirrors.huaweicloud.com",
    "mirrors.tencent.com",
    "pypi.douban.com",
    "pypi.doubanio.com",
    "pypi.hustunique.com",
    "repo.huaweicloud.com",
];

pub(super) fn is_public(url: &Url) -> bool {
    url.host_str()
        .is_some_and(|host| OTHER_PUBLIC.contains(&host))
}

/// Whether an address belongs to a built-in mirror of a tree.
pub fn is_built_in(tree: &Tree, url: &Url) -> bool {
    built_in_at(tree, url).is_some()
}

/// Whether an address is a file in a built-in mirror's copy of PyPI.
pub fn is_pypi_file(url: &Url) -> bool {
    url.path().contains("packages/") && is_built_in(&Tree::Pypi, url)
}

/// The channel that an address on a built-in mirror stands for.
pub fn channel_at(url: &Url) -> Option<String> {
    let segments = address::segments(url);
    let name = segments
        .iter()
        .rfind(|segment| !segment.is_empty() && *segment != "noarch" && !segment.ends_with("64"))?;
    let has_copy = ["conda-forge", "main", "nvidia"]
        .iter()
        .any(|channel| is_built_in(&Tree::Conda((*channel).to_owned()), url));
    // An address with a token or a label in it is more than its last word.
    let is_plain = !segments
        .iter()
        .any(|segment| segment == "t" || segment == "label");
    (has_copy && is_plain).then(|| channel_spelling(name))
}

/// Matches by host alone: people type `http`, and each mirror has had several paths.
pub(super) fn built_in_at(tree: &Tree, url: &Url) -> Option<Mirror> {
    let host = url.host_str()?;
    let respelt = SPELLINGS
        .iter()
        .find(|(spelling, _)| *spelling == host)
        .map(|(_, name)| *name);
    file::built_in().ok()?.into_iter().find(|mirror| {
        let address = mirror.trees.get(tree);
        address.is_some_and(|other| {
            other.exposed().host_str() == Some(host) || respelt == Some(mirror.name.as_str())
        })
    })
}
