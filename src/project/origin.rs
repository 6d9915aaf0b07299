//! Where a project comes from, as the address in a requirement says it.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;
use uv_distribution_filename::DistFilename;
use uv_normalize::PackageName;

use super::files::{normalise, split};
use crate::base::address::{self, Address, decode};
use crate::base::digest::Sha256;
use crate::base::secrets::redact;
use crate::base::text::{join, pattern};
use crate::diagnostic::message;
use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    pub tree: SourceTree,
    /// The project's folder in the tree, which is empty for the top.
    pub subdirectory: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SourceTree {
    /// A lock holds no path, so a folder goes by its project's name.
    Folder(PackageName),
    Git {
        repository: Url,
        revision: Option<String>,
    },
    Archive {
        url: Url,
        sha256: Option<Sha256>,
    },
}

impl Origin {
    pub fn folder_url(name: &PackageName) -> Url {
        Url::parse(&format!("folder:{name}")).expect("a package's name is a valid path")
    }

    /// `None` if the address is a package file's, or nothing that can be carried.
    pub fn of(url: &Url) -> Option<Self> {
        let subdirectory = normalise(&fragment_value(url, "subdirectory").unwrap_or_default())?;
        let mut plain = url.clone();
        plain.set_fragment(None);
        let tree = if url.scheme() == "folder" {
            SourceTree::Folder(url.path().parse().ok()?)
        } else if address::is_web(url) {
            if subdirectory.is_empty() && is_package_file(url) {
                return None;
            }
            let sha256 = fragment_value(url, "sha256").and_then(|digest| digest.parse().ok());
            SourceTree::Archive { url: plain, sha256 }
        } else {
            git_tree(plain)?
        };
        Some(Self { tree, subdirectory })
    }

    /// The repository and the revision in an address that must be git's.
    pub fn of_git(url: &Url) -> Result<(Url, Option<String>)> {
        match Self::of(url).map(|origin| origin.tree) {
            Some(SourceTree::Git {
                repository,
                revision,
            }) => Ok((repository, revision)),
            _ => Err(Error::input(message!("not-a-project-address", url))),
        }
    }

    /// A name for a project whose own cannot be read.
    pub fn likely_name(&self) -> PackageName {
        let path = match &self.tree {
            SourceTree::Folder(name) => return name.clone(),
            _ if !self.subdirectory.is_empty() => &self.subdirectory,
            SourceTree::Git {
                repository: url, ..
            }
            | SourceTree::Archive { url, .. } => url.path(),
        };
        let path = path.split("/archive/").next().unwrap_or_default();
        name_like(
            split(path.trim_end_matches(['/', '-']))
                .1
                .trim_end_matches(".git"),
        )
    }
}

fn git_tree(mut url: Url) -> Option<SourceTree> {
    if !url.scheme().starts_with("git") {
        return None;
    }
    let mut revision = None;
    if let Some((path, after)) = url.path().to_owned().rsplit_once('@') {
        // Git would take these for an option, or for more than one name.
        let after = decode(after);
        if after.is_empty()
            || after.starts_with('-')
            || after.contains(|c| c <= ' ' || ":*".contains(c))
        {
            return None;
        }
        url.set_path(path);
        revision = Some(after);
    }
    let repository = repository_at(url.as_str().trim_start_matches("git+"))?;
    Some(SourceTree::Git {
        repository,
        revision,
    })
}

/// The package name that is nearest to a folder's.
pub fn name_like(text: &str) -> PackageName {
    let plain = text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let name = plain
        .trim_matches('-')
        .parse()
        .ok()
        .filter(|_| !plain.trim_matches('-').is_empty());
    name.unwrap_or_else(|| "project".parse().expect("the name is valid"))
}

/// A forge names its archives after a tag or a branch, which can look like an sdist's name.
fn is_package_file(url: &Url) -> bool {
    let filename = Address::from(url).filename();
    let is_forges = ["/archive/refs/", "/-/archive/"]
        .iter()
        .any(|part| url.path().contains(part));
    filename.ends_with(".whl")
        || (DistFilename::try_from_normalized_filename(&filename).is_some() && !is_forges)
}

/// One of the `KEY=VALUE` pairs after the `#`.
pub fn fragment_value(url: &Url, key: &str) -> Option<String> {
    let mut pairs = url
        .fragment()?
        .split('&')
        .filter_map(|pair| pair.split_once('='));
    pairs
        .find(|(name, _)| *name == key)
        .map(|(_, value)| decode(value))
}

/// A repository's address, which may be in the form `user@host:path`.
pub fn repository_at(text: &str) -> Option<Url> {
    static SHORT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:ssh://)?([\w.-]+@[\w.-]+):([^/\d].*|\d+[^/\d].*)$"));
    let url = Url::parse(&SHORT.replace(text, "ssh://$1/$2")).ok()?;
    ["https", "http", "ssh", "git", "file"]
        .contains(&url.scheme())
        .then_some(url)
}

/// Reads `git+ADDRESS@REVISION#…`. Returns the repository as it was typed, and the whole in the
/// form to show and to lock.
pub fn parse_git(text: &str) -> Result<(Address, Url)> {
    let invalid = || Error::usage(message!("invalid-git-address", text = redact(text)));
    let typed = repository_at(text.strip_prefix("git+").unwrap_or(text)).ok_or_else(invalid)?;
    let mut public = Address::from(&typed).public_for_git();
    let folder =
        fragment_value(&typed, "subdirectory").map(|folder| format!("subdirectory={folder}"));
    public.set_fragment(folder.as_deref());
    let whole = Url::parse(&format!("git+{public}")).map_err(|_| invalid())?;
    Origin::of(&whole).ok_or_else(invalid)?;
    Ok((typed.into(), whole))
}

/// The form to show and to lock, of a project's address.
pub fn public(url: &Url) -> Url {
    match parse_git(url.as_str()) {
        Ok((_, public)) if url.scheme().starts_with("git") => public,
        _ if url.scheme() == "folder" => url.clone(),
        _ => {
            let mut public = Address::from(url).public();
            let kept = ["subdirectory", "sha256"]
                .iter()
                .filter_map(|key| Some(format!("{key}={}", fragment_value(url, key)?)));
            let fragment = join(kept, "&");
            public.set_fragment(Some(&*fragment).filter(|text| !text.is_empty()));
            public
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_address_loses_its_secrets_and_keeps_its_meaning() {
        for (typed, expected) in [
            (
                "git+https://me:pw@m/a.git@v1#egg=a&subdirectory=p",
                Some("git+https://m/a.git@v1#subdirectory=p"),
            ),
            (
                "git+ssh://git@m:22/a@fix/it",
                Some("git+ssh://git@m:22/a@fix/it"),
            ),
            ("git+git@m:team/a.git", Some("git+ssh://git@m/team/a.git")),
            (
                "git+ssh://git@m:team/a.git",
                Some("git+ssh://git@m/team/a.git"),
            ),
            ("git+file:///srv/a@main", Some("git+file:///srv/a@main")),
            ("git+https://m/a@--upload-pack=x", None),
            ("git+https://m/a#subdirectory=../b", None),
            ("git+ext::sh -c x", None),
        ] {
            let found = parse_git(typed).ok().map(|(_, public)| public.to_string());
            assert_eq!(found.as_deref(), expected, "{typed}");
        }
    }

    #[test]
    fn tells_a_forges_archive_from_a_package_file() {
        for (url, name) in [
            ("https://m/team/Tool/archive/main.zip", Some("tool")),
            (
                "https://m/team/tool/-/archive/v1/tool-v1.tar.gz",
                Some("tool"),
            ),
            (
                "https://m/files/tool-1.0.tar.gz#subdirectory=py/lib",
                Some("lib"),
            ),
            ("https://m/files/tool-1.0.tar.gz", None),
            ("file:///srv/tool", None),
        ] {
            let found =
                Origin::of(&url.parse().unwrap()).map(|origin| origin.likely_name().to_string());
            assert_eq!(found.as_deref(), name, "{url}");
        }
    }
}
