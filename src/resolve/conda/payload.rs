//! The files that a conda package installs.

use std::io::{self, BufReader, Read};
use std::path::Path;

/// Hands `read` the tar archive inside a package of either format.
pub fn read_payload<T>(
    package: &Path,
    filename: &str,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    let file = BufReader::new(fs_err::File::open(package)?);
    if filename.ends_with(".tar.bz2") {
        return read(&mut bzip2::bufread::MultiBzDecoder::new(file));
    }
    let mut archive = zip::ZipArchive::new(file)?;
    let index =
        archive.file_names().position(|name| name.is_ok_and(|name| name.starts_with("pkg-")));
    read(&mut zstd::Decoder::new(archive.by_index(index.unwrap_or(usize::MAX))?)?)
}
