//! What is inside a wheel.

use std::io::{Read, Seek};

use uv_normalize::PackageName;
use zip::ZipArchive;

use super::metadata::METADATA_LIMIT;
use crate::base::text::{over_limit, read_limited};

/// The index of a wheel's own METADATA, as opposed to one that it vendors.
pub fn find_in_wheel(
    archive: &ZipArchive<impl Read + Seek>,
    project: &PackageName,
) -> Result<usize, String> {
    let prefix = format!("{project}-");
    let is_own = |path: &str| {
        let folder =
            path.strip_suffix(".dist-info/METADATA").filter(|folder| !folder.contains('/'));
        folder.is_some_and(|folder| {
            folder.to_ascii_lowercase().replace(['_', '.'], "-").starts_with(&prefix)
        })
    };
    archive
        .file_names()
        .position(|path| path.is_ok_and(|path| is_own(&path)))
        .ok_or_else(|| "it holds no METADATA".to_owned())
}

/// The bytes of a wheel's METADATA.
pub fn read_from_wheel(wheel: impl Read + Seek, project: &PackageName) -> Result<Vec<u8>, String> {
    let mut archive = ZipArchive::new(wheel)
        .map_err(|error| format!("it is not a valid zip archive: {error}"))?;
    let index = find_in_wheel(&archive, project)?;
    let entry =
        archive.by_index(index).map_err(|error| format!("its METADATA is damaged: {error}"))?;
    if entry.size() > METADATA_LIMIT {
        return Err(format!("its METADATA is {}", over_limit(METADATA_LIMIT)));
    }
    read_limited(entry, METADATA_LIMIT)
        .map_err(|error| format!("its METADATA is unreadable: {error}"))
}
