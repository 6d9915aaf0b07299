//! Names from indexes and locks, checked so that they cannot leave their folder or become code.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::text::serde_as_text;
use crate::error::{Error, Result};

pub const LOCK_NAME: &str = "torchferry.lock";
/// The newest version of the lock's format.
pub const LOCK_FORMAT: i64 = 2;

/// One path component that is safe on every filesystem and means nothing to a shell.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileName(String);

/// File names joined by `/`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelativePath(String);
serde_as_text!(FileName, RelativePath);

impl FileName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for FileName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let stem = text
            .split('.')
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        // Windows takes these for devices, whatever the ending.
        let is_device = matches!(stem.as_str(), "con" | "prn" | "aux" | "nul")
            || (stem.len() == 4
                && matches!(
                    stem.trim_end_matches(|c: char| c.is_ascii_digit()),
                    "com" | "lpt"
                ));
        let is_safe = (1..=255).contains(&text.len())
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._-+!".contains(&byte))
            && !text.starts_with(['.', '-'])
            && !text.ends_with('.');
        if !is_safe || is_device {
            return Err(Error::input(format!("{text:?} is not a safe file name")));
        }
        Ok(Self(text.to_owned()))
    }
}

impl RelativePath {
    pub fn new(folders: &[&str], name: &FileName) -> Self {
        let mut parts = folders.to_vec();
        parts.push(name.as_str());
        Self(parts.join("/"))
    }

    /// A path that is written in the source.
    pub fn fixed(text: &str) -> Self {
        text.parse().expect("the path is safe")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        self.0
            .split('/')
            .fold(root.to_owned(), |path, part| path.join(part))
    }

    /// The folders between `root` and the file, innermost first.
    pub fn folders_under(&self, root: &Path) -> Vec<PathBuf> {
        let depth = self.0.matches('/').count();
        self.under(root)
            .ancestors()
            .skip(1)
            .take(depth)
            .map(Path::to_owned)
            .collect()
    }

    /// The path from `root` down to a file, if it is there and safely named.
    pub fn between(root: &Path, file: &Path) -> Option<Self> {
        let parts = file
            .strip_prefix(root)
            .ok()?
            .iter()
            .map(|part| part.to_string_lossy());
        super::text::join(parts, "/").parse().ok()
    }
}

impl FromStr for RelativePath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        for part in text.split('/') {
            part.parse::<FileName>()?;
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_names_that_escape_or_run() {
        for name in [
            "", "..", "../a", "a/b", "a\\b", "c:a", "-rf", "a$(b)", "a b", "a\n", "NUL.whl",
            "com1.whl", "a%b", "a.",
        ] {
            assert!(name.parse::<FileName>().is_err(), "{name:?}");
        }
        for name in [
            "torch-2.1.0+cu118-cp311-cp311-win_amd64.whl",
            "x264-1!164.3095-h166bdaf_2.tar.bz2",
            "comm-1.tar.gz",
        ] {
            assert!(name.parse::<FileName>().is_ok(), "{name:?}");
        }
    }
}
