//! Listing torch and its family: from the variant's folder, and from PyPI only where that is the
//! same build.
//!
//! When no torch source answers, that is an *outage*, and PyPI stands in for the whole family at
//! once.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use uv_normalize::PackageName;

use super::catalog::Catalog;
use super::file::File;
use super::pages::Found;
use super::torch_folder::TorchFolder;
use crate::compat::family::Member;
use crate::compat::releases::{self, RELEASES, Release};
use crate::mirror::Wanted;
use crate::mirror::outage::despite_breaks;
use crate::mirror::{Failures, Fault, Tree};
use crate::target::{Platform, Variant};

/// How long silent torch sources are waited for when PyPI is answering and has the same build.
const TORCH_PATIENCE: Duration = Duration::from_millis(1500);

/// One project of the family, looked for in one variant.
pub struct Lookup<'a> {
    pub catalog: &'a Catalog,
    pub name: &'a PackageName,
    pub member: Member,
    pub folder: TorchFolder,
}

/// What PyPI could do for torch in an outage.
enum StandIn {
    Nothing,
    /// It has this variant only of older releases, so the torch sources are worth their full wait.
    OlderTorch,
    SameTorch,
}

impl Lookup<'_> {
    pub async fn list(&self) -> Result<Found, Failures> {
        let listed = if self.is_torch() {
            self.list_torch().await
        } else {
            self.list_other().await
        };
        if !self.is_pypi_worth_asking(&listed) {
            return listed;
        }
        let found = listed.unwrap_or_else(|unasked| Found {
            unasked,
            ..Found::default()
        });
        self.add_from_pypi(found).await
    }

    fn is_torch(&self) -> bool {
        self.name.as_str() == "torch"
    }

    fn platform(&self) -> Platform {
        self.catalog.scope.environment.target.platform
    }

    fn is_outage(&self) -> bool {
        self.catalog.torch_outage().is_some()
    }

    async fn in_folder(&self, wanted: Wanted) -> Result<Found, Failures> {
        self.catalog.in_folder(self.name, self.folder, wanted).await
    }

    async fn list_torch(&self) -> Result<Found, Failures> {
        let listing = self.in_folder(Wanted::Page);
        let network = &self.catalog.pages.network;
        let silence = || self.silence_while_pypi_answers();
        let listed = match self.stand_in() {
            StandIn::Nothing => return listing.await,
            StandIn::OlderTorch => listing.await,
            StandIn::SameTorch => tokio::select! {
                listed = listing => listed,
                failures = despite_breaks(network, silence, |_| true) => Err(failures),
            },
        };
        listed.map_err(|failures| self.catalog.declare_outage(failures))
    }

    async fn list_other(&self) -> Result<Found, Failures> {
        // Listing torch is what decides whether there is an outage. Its own failure is not ours.
        if let Ok(torch) = "torch".parse() {
            let _ = Box::pin(self.catalog.listing(&torch)).await;
        }
        if let Some(failures) = self.catalog.torch_outage() {
            return Err(failures.clone());
        }
        let wanted = if self.member == Member::Neutral {
            Wanted::OptionalPage
        } else {
            Wanted::Page
        };
        self.in_folder(wanted).await
    }

    fn stand_in(&self) -> StandIn {
        let scope = &self.catalog.scope;
        if !scope.pypi_may_serve_torch || self.folder.release_channel.is_some() {
            return StandIn::Nothing;
        }
        let (platform, variant) = (self.platform(), self.folder.variant);
        let wanted = scope.spec.torch_range();
        let mut fitting: Vec<&Release> = RELEASES.iter().collect();
        fitting.retain(|release| wanted.contains(&release.torch) && release.has(platform, variant));
        let is_on_pypi =
            |release: &Release| releases::pypi_has("torch", &release.torch, platform, variant);
        match fitting.last() {
            // For a release newer than the tables, only PyPI's CPU builds are certain.
            None if variant == Variant::Cpu && !platform.is_linux() => StandIn::SameTorch,
            Some(newest) if is_on_pypi(newest) => StandIn::SameTorch,
            _ if fitting.iter().copied().any(is_on_pypi) => StandIn::OlderTorch,
            _ => StandIn::Nothing,
        }
    }

    /// Ends only if PyPI has answered and no torch source has sent a byte in time.
    async fn silence_while_pypi_answers(&self) -> Failures {
        let started = Instant::now();
        // A healthy torch source answers within this, and then PyPI is never asked.
        sleep(TORCH_PATIENCE / 3).await;
        let pypi_answers = self.catalog.on_pypi(self.name).await.is_ok();
        sleep_until(started + TORCH_PATIENCE).await;

        let mirrors = self.catalog.pages.network.endpoints(&Tree::Torch);
        if !pypi_answers
            || mirrors
                .iter()
                .any(|mirror| mirror.health.last_heard().is_some())
        {
            return std::future::pending().await;
        }
        let mut failures = Failures::default();
        for mirror in mirrors {
            let fault = mirror
                .health
                .trouble()
                .unwrap_or(Fault::silent_for(TORCH_PATIENCE));
            failures.add(&mirror.host.name, fault);
        }
        failures
    }

    fn is_pypi_worth_asking(&self, listed: &Result<Found, Failures>) -> bool {
        if self.member == Member::Exclusive {
            return false;
        }
        if self.is_outage() {
            return true;
        }
        // The folder may hold only ancient versions of these, which would fit and be wrong.
        let is_patchy = ["torchtext", "torchdata"].contains(&self.name.as_str())
            || (self.member == Member::Adaptable && self.platform() == Platform::Windows);
        // The folder's companions may insist on a label that the machine's torch lacks.
        let have = &self.catalog.scope.spec.have;
        let is_beside_pypis = have.held_torch().is_some_and(|version| !version.is_local());
        match listed {
            _ if self.is_torch() => false,
            Ok(found) => {
                found.files.is_empty()
                    || is_patchy
                    || is_beside_pypis
                    || self.catalog.scope.all_mirrors
            }
            Err(_) => self.member == Member::Neutral,
        }
    }

    async fn add_from_pypi(&self, mut found: Found) -> Result<Found, Failures> {
        match self.catalog.on_pypi(self.name).await {
            Ok(mut pypi) => {
                let known: HashSet<_> =
                    found.files.iter().map(|file| &file.link.filename).collect();
                pypi.files.retain(|file| {
                    self.suits_variant(file) && !known.contains(&file.link.filename)
                });
                found.files.extend(pypi.files);
            }
            Err(failures) => {
                found.unasked.0.extend(failures.0);
                let was_last_hope =
                    self.is_outage() || (found.files.is_empty() && self.member == Member::Neutral);
                if was_last_hope {
                    return Err(found.unasked);
                }
            }
        }
        Ok(found)
    }

    /// Whether one of PyPI's files is known to work beside this variant.
    fn suits_variant(&self, file: &File) -> bool {
        if self.member == Member::Neutral {
            return true;
        }
        if file.is_pure() {
            // A torch with no compiled code is only a placeholder.
            return !self.is_torch();
        }
        if file.wheel.is_none() {
            return false;
        }
        let platform = self.platform();
        match self.member {
            Member::Core => {
                self.is_outage()
                    && !file.version.is_local()
                    && releases::pypi_has(
                        self.name.as_str(),
                        &file.version,
                        platform,
                        self.folder.variant,
                    )
            }
            Member::Adaptable => !platform.is_linux(),
            // macOS has only one variant.
            Member::Built | Member::Neutral | Member::Exclusive => platform.is_macos(),
        }
    }
}
