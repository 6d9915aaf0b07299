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
        if platform == Platform::Windows {
            self.windows
        } else {
            self.linux
        }
    }

    /// The oldest driver that runs it at all.
    pub fn oldest_driver(&self, platform: Platform) -> Option<Driver> {
        let minor = if platform == Platform::Windows {
            self.minor_windows
        } else {
            self.minor_linux
        };
        minor.into_iter().chain(self.driver(platform)).min()
    }
}

/// The newest CUDA that the target's driver fully supports. `None` if the driver is not known.
pub fn ceiling(target: &Target) -> Option<MajorMinor> {
    const BEFORE_THE_TABLE: MajorMinor = MajorMinor(7, 5);
    if let Some(stated) = target.hardware.driver_cuda {
        return Some(stated);
    }
    let driver = target.hardware.driver?;
    let is_supported = |toolkit: &&Toolkit| {
        toolkit
            .driver(target.platform)
            .is_some_and(|minimum| driver.reaches(minimum))
    };
    Some(
        TOOLKITS
            .iter()
            .rfind(is_supported)
            .map_or(BEFORE_THE_TABLE, |toolkit| toolkit.cuda),
    )
}

/// With no driver stated, the newest that the cards can have is assumed.
pub fn assumed_ceiling(target: &Target) -> Option<MajorMinor> {
    ceiling(target).or(highest_possible(target).map(|last| last.cuda))
}

pub fn last_driver(gpu: &Gpu, platform: Platform) -> Option<&'static LastDriver> {
    // Such as `GTX 770M` and `Quadro K2100M`.
    let is_mobile_model = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit() || c == 'K') && word.contains('M')
    };
    let is_notebook = gpu
        .name
        .as_deref()
        .unwrap_or_default()
        .split(' ')
        .any(is_mobile_model);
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

/// With nothing known of the driver, it is taken to be new enough.
pub fn support(target: &Target, cuda: MajorMinor) -> Support {
    match assumed_ceiling(target) {
        Some(ceiling) if cuda > ceiling => {
            if is_minor_compatible(target, cuda, ceiling) {
                Support::Minor
            } else {
                Support::None
            }
        }
        _ => Support::Full,
    }
}

/// From CUDA 11, a driver runs the later minors of its series too, down to a floor.
fn is_minor_compatible(target: &Target, cuda: MajorMinor, ceiling: MajorMinor) -> bool {
    if cuda.0 < 11 {
        return false;
    }
    let floor = Toolkit::find(cuda).and_then(|toolkit| toolkit.oldest_driver(target.platform));
    if let (Some(driver), Some(floor)) = (target.hardware.driver, floor) {
        return driver.reaches(floor);
    }
    // The first drivers of CUDA 11.0, and of 12.0 on Windows, are below their series' floor.
    let at_least = Toolkit::find(ceiling).and_then(|toolkit| toolkit.driver(target.platform));
    let may_be_below = matches!((at_least, floor), (Some(driver), Some(floor)) if driver < floor);
    cuda.0 == ceiling.0 && !may_be_below
}

/// The toolkits that both the cards and the driver allow, oldest first.
pub fn usable(target: &Target) -> Vec<MajorMinor> {
    let suits = |toolkit: &&Toolkit| {
        let knows = |gpu: &Gpu| {
            toolkit
                .min_capability
                .is_some_and(|oldest| oldest <= gpu.capability)
                && toolkit
                    .max_capability
                    .is_some_and(|newest| gpu.capability.0 <= newest.0)
        };
        toolkit.confidence == Confidence::Confirmed
            && target.hardware.gpus.iter().all(knows)
            && support(target, toolkit.cuda) == Support::Full
    };
    TOOLKITS
        .iter()
        .filter(suits)
        .map(|toolkit| toolkit.cuda)
        .collect()
}
