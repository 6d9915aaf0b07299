//! Under `--offline`, the wheels in other tools' folders stand in for a page that was never saved.

use std::io::BufReader;
use std::sync::Arc;

use url::Url;
use uv_distribution_filename::WheelFilename;
use uv_normalize::PackageName;

use super::catalog::Catalog;
use super::file::File;
use super::listing::Link;
use crate::base::sync::blocking;
use crate::compat::family::{self, Member};
use crate::compat::releases;
use crate::error::Result;
use crate::package::wheel;
use crate::plan::{Source, job};
use crate::store::{Category, Region, Store, is_pips};
use crate::target::MajorMinor;

/// Before this, several variants of torch went without a label in their versions.
const FIRST_ALWAYS_LABELLED: MajorMinor = MajorMinor(11, 7);

pub type HeldWheels = Vec<(WheelFilename, Region)>;

impl Catalog {
    pub(super) async fn held_wheels(&self, name: &PackageName) -> Result<Vec<File>> {
        // Nothing shows which index a wheel came from.
        if !self.scope.spec.indexes.is_empty() || self.scope.assigned_indexes.contains_key(name) {
            return Ok(Vec::new());
        }
        let pages = Arc::clone(&self.pages);
        blocking(move || Ok(pages.held.get_or_init(|| all_wheels(&pages.store)).len())).await?;
        let mut files = Vec::new();
        for (wheel, region) in self
            .pages
            .held
            .get()
            .into_iter()
            .flatten()
            .filter(|(wheel, _)| wheel.name == *name)
        {
            if let Some(file) = as_file(wheel, region).filter(|file| self.can_use(file)) {
                let (store, region) = (self.pages.store.clone(), region.clone());
                files.extend(
                    blocking(move || Ok(with_digest_if_sound(file, region, &store))).await?,
                );
            }
        }
        Ok(files)
    }

    fn can_use(&self, file: &File) -> bool {
        let is_of_variant = match (family::member(file.name.as_str()), self.folder()) {
            (Some(member), Some(folder)) if member != Member::Neutral && !file.is_pure() => {
                let (variant, platform) = (folder.variant, self.scope.environment.target.platform);
                let is_pypis = !file.version.is_local()
                    && variant
                        .cuda()
                        .is_none_or(|cuda| cuda >= FIRST_ALWAYS_LABELLED)
                    && releases::pypi_has(file.name.as_str(), &file.version, platform, variant);
                is_pypis || file.version.local().to_string() == variant.to_string()
            }
            _ => true,
        };
        is_of_variant && file.rank(&self.scope.environment, &self.scope.spec).is_ok()
    }
}

fn all_wheels(store: &Store) -> HeldWheels {
    let named = |(name, region): (String, &Region)| {
        let name = if is_pips(&region.path) {
            name_from_inside(region)?
        } else {
            name
        };
        Some((name.parse().ok()?, region.clone()))
    };
    store.elsewhere.files().filter_map(named).collect()
}

fn name_from_inside(region: &Region) -> Option<String> {
    let mut start = [0; 2];
    std::io::Read::read_exact(&mut region.open().ok()?, &mut start)
        .ok()
        .filter(|()| start == *b"PK")?;
    wheel::filename_from_inside(BufReader::new(region.open().ok()?))
}

fn as_file(wheel: &WheelFilename, region: &Region) -> Option<File> {
    let url = Url::from_file_path(region.path.with_file_name(wheel.to_string())).ok()?;
    let link = Link {
        size: Some(region.size),
        ..Link::new(&url.into())?
    };
    File::new(&wheel.name, &link, Source::Local, None)
}

/// No digest is known, so the archive's own checksums must show that it is whole.
fn with_digest_if_sound(mut file: File, region: Region, store: &Store) -> Option<File> {
    let digest = store.borrow(region.clone())?;
    let key = format!("sound {digest}");
    if store.get(Category::Digests, &key).is_none() {
        let job = job(&file.artifact()?);
        (job.inspect)(&region.path, &job.name).ok()?;
        store.put(Category::Digests, &key, &[]);
    }
    file.link.sha256 = Some(digest);
    Some(file)
}
