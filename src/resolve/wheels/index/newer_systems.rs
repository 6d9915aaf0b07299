//! Finds the versions that only the target's glibc keeps it from having as wheels.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use uv_pep440::Version;
use uv_platform_tags::PlatformTag;

use super::file::File;
use super::scope::Scope;
use crate::base::sync::lock;
use crate::target::{Environment, MajorMinor, Target};

/// The target as it would be with each later glibc that a wheel has asked for.
#[derive(Default)]
pub struct NewerSystems(Mutex<HashMap<MajorMinor, Option<Environment>>>);

impl NewerSystems {
    /// The oldest glibc that would do, for each version that has no wheel among the `usable`.
    pub fn needed_by(
        &self,
        scope: &Scope,
        files: &[Arc<File>],
        usable: &BTreeMap<Version, Vec<Arc<File>>>,
    ) -> BTreeMap<Version, MajorMinor> {
        let target = &scope.environment.target;
        let has_wheel = |version| {
            let mut suiting = usable.get(version).into_iter().flatten();
            suiting.any(|file| file.wheel.is_some())
        };
        let mut needed = BTreeMap::new();
        for file in files.iter().filter(|_| target.platform.is_linux()) {
            let Some(glibc) = oldest_glibc(file).filter(|version| *version > target.glibc()) else {
                continue;
            };
            if has_wheel(&file.version) || file.link.yanked.is_some() {
                continue;
            }
            let mut systems = lock(&self.0);
            let newer = systems.entry(glibc).or_insert_with(|| {
                Environment::new(&Target::new(target.platform, target.python, Some(glibc))).ok()
            });
            if newer
                .as_ref()
                .is_some_and(|environment| file.rank(environment, &scope.spec).is_ok())
            {
                let oldest = needed.entry(file.version.clone()).or_insert(glibc);
                *oldest = glibc.min(*oldest);
            }
        }
        needed
    }
}

fn oldest_glibc(file: &File) -> Option<MajorMinor> {
    let stated = |tag: &PlatformTag| {
        let PlatformTag::Manylinux {
            major: 2, minor, ..
        } = tag
        else {
            return None;
        };
        Some(MajorMinor(2, u8::try_from(*minor).ok()?))
    };
    let tags = file.wheel.as_ref()?.platform_tags().iter();
    tags.filter_map(stated).min()
}
