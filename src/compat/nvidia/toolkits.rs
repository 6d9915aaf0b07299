//! CUDA versions and the drivers that run them.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::compat::table;
use crate::compat::table::{Confidence, words};
use crate::target::{Driver, Gpu, MajorMinor, Platform, Target};

#[derive(Deserialize)]
pub struct Toolkit {
    pub cuda: MajorMinor,
    linux: Option<Driver>,
    windows: Option<Driver>,
    minor_linux: Option<Driver>,
    minor_windows: Option<Driver>,
    pub min_capability: Option<MajorMinor>,
    pub max_capability: Option<MajorMinor>,
    pub confidence: Confidence,
}

/// The last driver branch for cards below a capability.
#[derive(Deserialize)]
pub struct LastDriver {
    below_capability: MajorMinor,
    #[serde(deserialize_with = "words")]
    platforms: Vec<Platform>,
    notebook: Option<bool>,
    pub branch: u16,
    pub cuda: MajorMinor,
}

/// Oldest first.
pub static TOOLKITS: LazyLock<Vec<Toolkit>> =
    LazyLock::new(|| table::load(include_str!("../data/toolkits.csv")));
static LAST_DRIVERS: LazyLock<Vec<LastDriver>> =
    LazyLock::new(|| table::load(include_str!("../data/last-drivers.csv")));

/// How well a driver runs a CUDA version. Greater is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    None,
    /// Through minor-version compatibility, so it cannot compile that version's PTX.
    Minor,
    Full,
}

impl Toolkit {
    pub fn find(cuda: MajorMinor) -> Option<&'static Self> {
        TOOLKITS.iter().find(|toolkit| toolkit.cuda == cuda)
    }

    /// The oldest driver with full support.
    pub fn driver(&self, platform: Platform) -> Option<Driver> {
        if platform == Platform::Windows { self.windows } else { self.linux }
    }

    /// The oldest driver that runs it at all.
    pub fn oldest_driver(&self, platform: Platform) -> Option<Driver> {
        let minor =
            if platform == Platform::Windows { self.minor_windows } else { self.minor_linux };
        minor.into_iter().chain(self.driver(platform)).min()
    }
}

/// The newest CUDA that the target's driver fully supports. `None` if the driver is not known.
pub fn ceiling(target: &Target) -> Option<MajorMinor> {
    let by_version = |driver: Driver| {
        let newest = TOOLKITS.iter().rfind(|toolkit| {
            toolkit.driver(target.platform).is_some_and(|minimum| driver.reaches(minimum))
        });
        newest.map_or(MajorMinor(7, 5), |toolkit| toolkit.cuda)
    };
    target.hardware.driver_cuda.or(target.hardware.driver.map(by_version))
}

pub fn last_driver(gpu: &Gpu, platform: Platform) -> Option<&'static LastDriver> {
    let is_notebook = gpu.name.as_ref().is_some_and(|name| {
        name.split(' ').any(|word| {
            word.starts_with(|c: char| c.is_ascii_digit() || c == 'K') && word.contains('M')
        })
    });
    let fits = |row: &&LastDriver| {
        gpu.capability < row.below_capability
            && (row.platforms.is_empty() || row.platforms.contains(&platform))
            && (is_notebook || row.notebook.is_none())
    };
    LAST_DRIVERS.iter().find(fits)
}

/// The newest CUDA that any driver for the target's cards supports, if their drivers have ended.
pub fn highest_possible(target: &Target) -> Option<&'static LastDriver> {
    target
        .hardware
        .gpus
        .iter()
        .filter_map(|gpu| last_driver(gpu, target.platform))
        .min_by_key(|last| last.cuda)
}

/// With no driver stated, the newest that the cards can have is assumed.
pub fn support(target: &Target, cuda: MajorMinor) -> Support {
    let Some(ceiling) = ceiling(target).or_else(|| Some(highest_possible(target)?.cuda)) else {
        return Support::Full;
    };
    let floor = Toolkit::find(cuda).and_then(|toolkit| toolkit.oldest_driver(target.platform));
    let is_minor = match target.hardware.driver.zip(floor) {
        Some((driver, floor)) => driver.reaches(floor),
        // The first drivers of CUDA 11.0, and of 12.0 on Windows, are below their series' floor.
        None => {
            cuda.0 == ceiling.0
                && Toolkit::find(ceiling)
                    .and_then(|own| own.driver(target.platform))
                    .zip(floor)
                    .is_none_or(|(own, floor)| own >= floor)
        }
    };
    match cuda <= ceiling {
        true => Support::Full,
        false if cuda.0 >= 11 && is_minor => Support::Minor,
        false => Support::None,
    }
}

/// The newest toolkit that both the cards and the driver allow.
pub fn newest_usable(target: &Target) -> Option<MajorMinor> {
    usable(target).pop()
}

/// The toolkits that both the cards and the driver allow, oldest first.
pub fn usable(target: &Target) -> Vec<MajorMinor> {
    let suits = |toolkit: &&Toolkit| {
        let knows = |gpu: &Gpu| {
            toolkit.min_capability.is_some_and(|oldest| oldest <= gpu.capability)
                && toolkit.max_capability.is_some_and(|newest| gpu.capability.0 <= newest.0)
        };
        toolkit.confidence == Confidence::Confirmed
            && target.hardware.gpus.iter().all(knows)
            && support(target, toolkit.cuda) == Support::Full
    };
    TOOLKITS.iter().filter(suits).map(|toolkit| toolkit.cuda).collect()
}
