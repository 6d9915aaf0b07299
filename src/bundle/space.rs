//! Checks, before downloading, that the disks can take the files.

use std::path::{Path, PathBuf};

use sysinfo::{DiskRefreshKind, Disks};

use crate::base::text::{MIB, size};
use crate::download::Job;
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::store::Store;

/// Room for the generated files and the filesystem's own records.
const MARGIN: u64 = MIB;

const LARGEST_ON_FAT32: u64 = u32::MAX as u64;

pub fn check(store: &Store, bundle: &Path, jobs: &[Job]) -> Result<()> {
    if let Some(job) = jobs.iter().find(|job| job.size > Some(LARGEST_ON_FAT32)) {
        let disks = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing());
        if let Some(path) =
            [bundle, store.root()].into_iter().find(|path| is_on_fat32(&disks, path))
        {
            let message = format!(
                "`{}` is on a FAT32 disk, which cannot hold a file of 4 GiB, and {} has {}",
                path.display(),
                job.name,
                size(job.size.unwrap_or(0))
            );
            return Err(Error::new(ErrorKind::Disk, message).hint("Format the disk as exFAT, which Windows, macOS and Linux all read, or choose another"));
        }
    }
    let on_disk = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
    let (mut for_cache, mut for_bundle) = (0_u64, 0_u64);
    for job in jobs {
        let bytes = job.size.unwrap_or(0);
        if job.cached(store).is_none() {
            for_cache =
                for_cache.saturating_add(bytes.saturating_sub(store.ledger(job.key()).bytes()));
        }
        for_bundle = for_bundle.saturating_add(
            job.copy_to.as_deref().map_or(0, |copy| bytes.saturating_sub(on_disk(copy))),
        );
    }
    let measure =
        |path: &Path| fs4::statvfs(nearest_real(path)?).ok().filter(|disk| disk.total_space() > 0);
    let (cache_disk, bundle_disk) = (measure(store.root()), measure(bundle));
    let is_one_disk = device(store.root()).is_some_and(|own| Some(own) == device(bundle));
    let needs = [
        (
            bundle,
            bundle_disk,
            for_bundle.saturating_add(if is_one_disk { for_cache } else { 0 }),
            "choose another disk with `-o`",
        ),
        (store.root(), cache_disk, for_cache, "choose another disk with `--cache-dir`"),
    ];
    for (path, disk, needed, advice) in needs {
        if let Some(free) = disk
            .map(|disk| disk.available_space())
            .filter(|free| needed > 0 && *free < needed.saturating_add(MARGIN))
        {
            let message = format!(
                "Not enough space on the disk of `{}`: {} is needed and {} is free",
                path.display(),
                size(needed.saturating_add(MARGIN)),
                size(free)
            );
            let halve = (for_cache > 0 && !store.is_disposable)
                .then_some("`--no-cache` keeps no second copy of the files");
            return Err(Error::new(ErrorKind::Disk, message)
                .because(Reason::DiskFull)
                .hint(format!("Free some space, or {advice}"))
                .with_hints(halve));
        }
    }
    Ok(())
}

/// The path, or the nearest folder above it that exists, with links resolved.
fn nearest_real(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()?.ancestors().find_map(|folder| dunce::canonicalize(folder).ok())
}

#[cfg(unix)]
fn device(path: &Path) -> Option<u64> {
    Some(std::os::unix::fs::MetadataExt::dev(&nearest_real(path)?.metadata().ok()?))
}

/// The drive or the network share.
#[cfg(not(unix))]
fn device(path: &Path) -> Option<std::ffi::OsString> {
    Some(nearest_real(path)?.components().next()?.as_os_str().to_ascii_lowercase())
}

fn is_on_fat32(disks: &Disks, path: &Path) -> bool {
    let path = nearest_real(path).unwrap_or_default();
    let disk = disks
        .iter()
        .filter(|disk| path.starts_with(disk.mount_point()))
        .max_by_key(|disk| disk.mount_point().as_os_str().len());
    // Systems call it vfat, msdos, FAT32 and fuse.fusefat.
    let kind =
        disk.map(|disk| disk.file_system().to_string_lossy().to_lowercase()).unwrap_or_default();
    (kind.contains("fat") && !kind.contains("exfat")) || kind.contains("msdos")
}
