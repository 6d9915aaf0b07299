//! Whether a project's files can have their names on the target.

use std::collections::HashMap;

use super::listing::ProjectFiles;
use super::remarks::some_of;
use crate::base::name::PortablePath;
use crate::error::{Error, Result};
use crate::target::Platform;

/// A name in another encoding has had its bytes replaced by now, and two may have become one.
pub fn require_unicode(listing: &ProjectFiles) -> Result<()> {
    let paths = listing.members.keys();
    let mangled = Vec::from_iter(paths.filter(|path| path.contains(char::REPLACEMENT_CHARACTER)));
    if mangled.is_empty() {
        return Ok(());
    }
    let message = format!("These names are not UTF-8: {}", some_of(&mangled));
    Err(Error::input(message).hint(
        "Rename them in a folder of your own; `convmv -f gbk -t utf-8 -r --notest .` converts \
         Chinese ones",
    ))
}

/// The first of a project's paths that Windows or macOS cannot hold, and why.
pub fn fault_on(platform: Platform, listing: &ProjectFiles) -> Option<String> {
    let is_windows = platform == Platform::Windows;
    let mut seen = HashMap::new();
    for path in listing.members.keys() {
        // Windows has no quarrel with a no-break space, which only a lock cannot hold.
        if is_windows && let Err(fault) = path.replace('\u{a0}', "_").parse::<PortablePath>() {
            return Some(fault.to_string());
        }
        // Folders that differ only in case become one, which harms nothing.
        if let Some(other) = seen.insert(path.to_lowercase(), path) {
            return Some(format!("{other:?} and {path:?} would be one file"));
        }
    }
    None
}
