//! Writes a site as static files.

use std::path::Path;

use fs_err as fs;

use super::site::{Entry, Site};
use crate::base::files;
use crate::base::name::RelativePath;
use crate::base::text::join;
use crate::error::{Error, Result};

/// Lists the files of the last export, which are the only ones that may be replaced.
const LIST: &str = ".torchferry-export";

pub fn export(site: &Site, folder: &Path) -> Result<()> {
    let listed = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let old: std::collections::BTreeSet<RelativePath> =
        listed.lines().filter_map(|line| line.parse().ok()).collect();
    let new: Vec<(RelativePath, &Entry)> = site
        .entries
        .iter()
        .map(|(path, entry)| Ok((path.parse()?, entry)))
        .collect::<Result<_>>()?;
    if let Some((path, _)) = new
        .iter()
        .find(|(path, _)| !old.contains(path) && path.under(folder).symlink_metadata().is_ok())
    {
        return Err(Error::input(format!(
            "`{}` exists and was not written by torchferry",
            path.under(folder).display()
        ))
        .hint("Export to an empty folder"));
    }
    let write_list = |paths: String| files::replace(&folder.join(LIST), &[paths.as_bytes()]);
    write_list(join(old.iter().chain(new.iter().map(|(path, _)| path)), "\n"))?;
    old.iter().try_for_each(|path| files::remove(&path.under(folder)))?;
    for (path, entry) in &new {
        let path = path.under(folder);
        files::create_parent(&path)?;
        match entry {
            Entry::File(source) => _ = reflink_copy::reflink_or_copy(&source.path, path)?,
            Entry::Text(content) => fs::write(path, content)?,
        }
    }
    Ok(write_list(join(new.iter().map(|(path, _)| path), "\n"))?)
}
