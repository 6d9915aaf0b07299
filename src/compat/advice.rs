//! Which builds run on a target's GPUs, driver, system and Python.

use std::cmp::Reverse;

use pubgrub::Ranges;
use uv_pep440::Version;

use super::limits::limits;
use super::nvidia::architectures::{ARCHITECTURES, Architectures};
use super::nvidia::toolkits;
use super::nvidia::toolkits::Support;
use super::releases;
use super::releases::{RELEASES, Release};
use super::table::Confidence;
use crate::target::{Gpu, Platform, Target, Variant};

#[derive(Clone)]
pub struct Question<'a> {
    pub target: &'a Target,
    /// `pip` or `conda`.
    pub format: &'static str,
    pub torch: Ranges<Version>,
    pub variant: Option<Variant>,
    /// The builds come from conda-forge or defaults, which the tables cover only in part.
    pub is_unofficial: bool,
    pub needs_torchvision: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Choice {
    pub release: &'static Release,
    pub variant: Variant,
    pub support: Support,
    /// It rests on a row that no source states outright.
    pub is_inferred: bool,
}

/// Why a build is not advised.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Objection {
    NoCode(Gpu),
    OldDriver,
    OtherMaker,
    Unknown,
}

impl Question<'_> {
    /// Every build that runs: the newest torch first, and within a release the best variant first.
    pub fn choices(&self) -> Vec<Choice> {
        let driver_is_known = toolkits::ceiling(self.target).is_some();
        let of_release = |release: &'static Release| {
            let judge = |(variant, exists)| {
                self.judge(release, variant).ok().map(|choice| (exists, choice))
            };
            let mut running: Vec<_> =
                self.variants(release).into_iter().filter_map(judge).collect();
            // With no driver stated, the oldest CUDA is the safest guess.
            running.sort_by_key(|(exists, choice)| {
                (
                    Reverse(choice.support),
                    *exists == Confidence::Inferred,
                    driver_is_known.then_some(Reverse(choice.variant)),
                    choice.variant,
                )
            });
            running.into_iter().map(|(exists, choice)| Choice {
                is_inferred: choice.is_inferred || exists == Confidence::Inferred,
                ..choice
            })
        };
        self.releases().rev().flat_map(of_release).collect()
    }

    /// The releases that the question allows and the target can install, oldest first.
    pub fn releases(&self) -> impl DoubleEndedIterator<Item = &'static Release> {
        let target = self.target;
        let is_only_one = |release: &Release| {
            RELEASES
                .iter()
                .all(|other| other.torch == release.torch || !self.torch.contains(&other.torch))
        };
        let is_faulty = move |release: &Release| {
            let own = limits(self.format, target.platform);
            release.folder.is_some()
                || own.iter().any(|limit| {
                    limit.package.as_str() == "torch" && !limit.allowed.contains(&release.torch)
                })
        };
        RELEASES.iter().filter(move |release| {
            self.torch.contains(&release.torch)
                && release.installs_on(target, self.needs_torchvision)
                && (!is_faulty(release) || is_only_one(release))
        })
    }

    /// A release's variants that the question is about.
    pub fn variants(&self, release: &Release) -> Vec<(Variant, Confidence)> {
        let mut variants = release.variants(self.target.platform);
        if self.format == "conda" && !release.conda_cuda.is_empty() && !self.is_unofficial {
            // The channel was surveyed on Linux. Windows had the builds that its wheels had.
            variants.retain(|(variant, _)| {
                variant.cuda().is_none_or(|cuda| release.conda_cuda.contains(&cuda))
            });
        }
        if self.target.platform == Platform::Windows && self.needs_torchvision {
            variants.retain(|(variant, _)| release.windows_torch_only != Some(*variant));
        }
        for row in self.forge_rows(&release.torch) {
            variants.retain(|(variant, _)| *variant != row.variant);
            variants.push((row.variant, row.confidence));
        }
        variants.retain(|(variant, _)| {
            self.variant.map_or(variant.cuda().is_some(), |asked| asked == *variant)
        });
        variants
    }

    /// What is known of conda-forge's builds of a release, if they are the ones in question.
    fn forge_rows(&self, torch: &Version) -> Vec<&'static Architectures> {
        let is_on_pytorch_channel =
            releases::find(torch).is_some_and(|release| !release.conda_cuda.is_empty());
        if self.format != "conda" || (is_on_pytorch_channel && !self.is_unofficial) {
            return Vec::new();
        }
        ARCHITECTURES
            .iter()
            .filter(|row| row.covers(torch, row.variant, self.target.platform, "conda-forge"))
            .collect()
    }

    /// Whether a variant is for AMD's or Intel's cards, and the target has NVIDIA's.
    pub fn is_for_other_maker(&self, variant: Variant) -> bool {
        matches!(variant, Variant::Rocm(..) | Variant::Xpu) && self.target.hardware.is_known()
    }

    /// A build's machine code, and whether it was taken from the wheel for want of its own row.
    pub fn code(
        &self,
        torch: &Version,
        variant: Variant,
    ) -> Option<(&'static Architectures, bool)> {
        let find = |package| Architectures::find(torch, variant, self.target.platform, package);
        let on_forge = self.forge_rows(torch).into_iter().find(|row| row.variant == variant);
        let own = on_forge.or(find(self.format).filter(|_| !self.is_unofficial));
        own.map(|row| (row, false)).or_else(|| Some((find("pip")?, true)))
    }

    pub fn judge(&self, release: &'static Release, variant: Variant) -> Result<Choice, Objection> {
        if self.is_for_other_maker(variant) {
            return Err(Objection::OtherMaker);
        }
        let Some(cuda) = variant.cuda() else {
            return Ok(Choice { release, variant, support: Support::Full, is_inferred: false });
        };
        let code = self.code(&release.torch, variant);
        if let Some(gpu) = self
            .target
            .hardware
            .gpus
            .iter()
            .find(|gpu| code.is_some_and(|(code, _)| !code.runs_on(gpu.capability)))
        {
            return Err(Objection::NoCode(gpu.clone()));
        }
        match (toolkits::support(self.target, cuda), code) {
            (Support::None, _) => Err(Objection::OldDriver),
            (_, None) => Err(Objection::Unknown),
            (support, Some((code, is_borrowed))) => Ok(Choice {
                release,
                variant,
                support,
                is_inferred: is_borrowed || code.confidence == Confidence::Inferred,
            }),
        }
    }
}
