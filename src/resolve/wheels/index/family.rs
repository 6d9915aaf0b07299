//! Listing torch and its family: from the variant's folder, and from PyPI only where that is the same build.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use uv_normalize::PackageName;

use super::catalog::{Catalog, Found, Scope};
use super::file::File;
use super::torch_folder::TorchFolder;
use crate::compat::family::Tie;
use crate::compat::releases;
use crate::compat::releases::RELEASES;
use crate::mirror::ask::Wanted;
use crate::mirror::{Failures, Fault, Tree};
use crate::target::{Platform, Variant};

/// How long silent torch sources are waited for when PyPI is answering and has the same build.
const TORCH_PATIENCE: Duration = Duration::from_millis(1500);

impl Catalog {
    pub(super) async fn family(
        &self,
        name: &PackageName,
        tie: Tie,
        folder: TorchFolder,
    ) -> Result<Found, Failures> {
        let platform = self.scope.environment.target.platform;
        let listed = match name.as_str() {
            "torch" => self.torch_itself(name, folder).await,
            _ => {
                // Whether PyPI stands in is decided once, for the whole family.
                if let Ok(torch) = "torch".parse() {
                    let _ = Box::pin(self.listing(&torch)).await;
                }
                match self.torch_outage() {
                    Some(failures) => Err(failures.clone()),
                    None => {
                        self.in_folder(
                            name,
                            folder,
                            if tie == Tie::Neutral { Wanted::OptionalPage } else { Wanted::Page },
                        )
                        .await
                    }
                }
            }
        };
        let stands_in = self.torch_outage().is_some();
        let lacks_it = listed.as_ref().map_or(tie == Tie::Neutral, |found| found.files.is_empty());
        // The folder may hold only ancient versions of these, which would fit and be wrong.
        let is_patchy = ["torchtext", "torchdata"].contains(&name.as_str())
            || (tie == Tie::Adaptable && platform == Platform::Windows);
        let wants_more =
            name.as_str() != "torch" && listed.is_ok() && (self.scope.thorough || is_patchy);
        if tie == Tie::Exclusive
            || !(stands_in || wants_more || (lacks_it && name.as_str() != "torch"))
        {
            return listed;
        }
        let mut found = listed.unwrap_or_else(|unasked| Found { unasked, ..Found::default() });
        let is_same_build = |file: &File| match tie {
            Tie::Neutral => true,
            _ if file.is_pure() => name.as_str() != "torch",
            Tie::Core => {
                stands_in
                    && file.wheel.is_some()
                    && !file.version.is_local()
                    && releases::pypi_has(name.as_str(), &file.version, platform, folder.variant)
            }
            Tie::Adaptable => file.wheel.is_some() && !platform.is_linux(),
            _ => file.wheel.is_some() && platform.is_macos(),
        };
        let own: HashSet<_> = found.files.iter().map(|file| file.link.filename.clone()).collect();
        match self.pypi(name).await {
            Ok(pypi) => found.files.extend(
                pypi.files
                    .into_iter()
                    .filter(|file| is_same_build(file) && !own.contains(&file.link.filename)),
            ),
            Err(failures) if stands_in || (found.files.is_empty() && tie == Tie::Neutral) => {
                return Err(Failures([found.unasked.0, failures.0].concat()));
            }
            Err(failures) => found.unasked.0.extend(failures.0),
        }
        Ok(found)
    }

    /// Adds the versions of an ordinary project that only the variant's folder has.
    pub(super) async fn add_from_folder(&self, name: &PackageName, found: &mut Found) {
        let is_worth_asking = (found.files.is_empty() || self.scope.thorough)
            && !self.scope.spec.no_index
            && !self.scope.is_optional;
        let Some(folder) =
            self.folder().filter(|_| is_worth_asking && self.torch_outage().is_none())
        else {
            return;
        };
        if let Ok(more) = self.in_folder(name, folder, Wanted::OptionalPage).await {
            let known: HashSet<_> = found.files.iter().map(|file| file.version.clone()).collect();
            found
                .files
                .extend(more.files.into_iter().filter(|file| !known.contains(&file.version)));
        }
    }

    /// Lists torch, and declares an outage if no source answers and PyPI has the same build.
    async fn torch_itself(
        &self,
        name: &PackageName,
        folder: TorchFolder,
    ) -> Result<Found, Failures> {
        let Scope { spec, environment, .. } = &self.scope;
        let (platform, wanted) = (environment.target.platform, spec.torch_range());
        let on_pypi = |release: &releases::Release| {
            releases::pypi_has("torch", &release.torch, platform, folder.variant)
        };
        let mut fitting = RELEASES.iter().filter(|release| {
            wanted.contains(&release.torch) && release.has(platform, folder.variant)
        });
        let is_future = fitting.clone().next().is_none()
            && folder.variant == Variant::Cpu
            && !platform.is_linux();
        if !self.scope.pypi_may_serve_torch
            || folder.shelf.is_some()
            || !(is_future || fitting.clone().any(on_pypi))
        {
            return self.in_folder(name, folder, Wanted::Page).await;
        }
        let is_as_good = fitting.next_back().is_none_or(on_pypi);
        let endpoints = self.pages.network.endpoints(&Tree::Torch);
        let silence = async {
            let started = Instant::now();
            sleep(TORCH_PATIENCE / 3).await;
            let pypi_answers = is_as_good && self.pypi(name).await.is_ok();
            sleep_until(started + TORCH_PATIENCE).await;
            if !pypi_answers
                || endpoints.iter().any(|endpoint| endpoint.health.last_heard().is_some())
            {
                std::future::pending::<()>().await;
            }
            let late = || {
                Fault::Unreachable(format!("no answer within {} s", TORCH_PATIENCE.as_secs_f32()))
            };
            Failures(
                endpoints
                    .iter()
                    .map(|endpoint| {
                        (endpoint.host.name.clone(), endpoint.health.trouble().unwrap_or_else(late))
                    })
                    .collect(),
            )
        };
        let failures = tokio::select! {
            listed = self.in_folder(name, folder, Wanted::Page) => match listed {
                Ok(found) => return Ok(found),
                Err(failures) => failures,
            },
            failures = silence => failures,
        };
        Err(self.torch_outage.get_or_init(|| failures).clone())
    }

    async fn in_folder(
        &self,
        name: &PackageName,
        folder: TorchFolder,
        wanted: Wanted,
    ) -> Result<Found, Failures> {
        let endpoints = self.pages.network.endpoints(&Tree::Torch);
        self.gather(endpoints, wanted, |endpoint| async move {
            self.pages.torch(&endpoint, &folder, name).await
        })
        .await
    }
}
