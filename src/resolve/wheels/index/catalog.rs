//! Which source owns each project, and what it has.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::try_join_all;
use url::Url;
use uv_distribution_filename::DistFilename;
use uv_normalize::PackageName;
use uv_pep440::Version;

use super::file::File;
use super::listing::Link;
use super::pages::Pages;
use super::torch_folder::TorchFolder;
use crate::base::address::Address;
use crate::base::sync::{Memo, blocking};
use crate::compat::family;
use crate::compat::family::Tie;
use crate::error::Result;
use crate::mirror::ask::Wanted;
use crate::mirror::{Endpoint, Failures, Fault, Tree, ask};
use crate::plan::Source;
use crate::request::{Likeness, Shelf, Spec};
use crate::target::{Environment, Variant};

/// How long a mirror may take when every mirror is being asked.
const THOROUGH_PATIENCE: Duration = Duration::from_secs(5);

/// What one attempt at solving looks at.
#[derive(Clone)]
pub struct Scope {
    pub spec: Spec,
    pub environment: Environment,
    pub variant: Option<Variant>,
    pub local_files: Vec<PathBuf>,
    /// Projects that a URL requirement names.
    pub direct: BTreeMap<PackageName, Url>,
    /// Projects that one index alone may supply.
    pub owners: BTreeMap<PackageName, Url>,
    pub pypi_may_serve_torch: bool,
    /// Merge every mirror's page instead of taking the first.
    pub thorough: bool,
    /// torch is known to be in the set, so what was compiled against it must fit it.
    pub has_torch: bool,
    /// It is for the install script, which can do without.
    pub is_optional: bool,
}

impl Scope {
    /// Nightly and test builds are pre-releases, but asking for them opens no other project's.
    pub fn allows_pre(&self, name: &PackageName) -> bool {
        self.spec.pre
            || (matches!(self.spec.shelf, Some(Shelf::Nightly | Shelf::Test))
                && family::tie(name.as_str()).is_some())
    }
}

pub struct Catalog {
    pub pages: Arc<Pages>,
    pub scope: Scope,
    listings: Memo<PackageName, Arc<Listing>>,
    /// Set once PyPI stands in for the torch sources, with what they did.
    pub(super) torch_outage: OnceLock<Failures>,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Arc<File>>,
    /// The files that suit the target, best first.
    pub usable: BTreeMap<Version, Vec<Arc<File>>>,
    /// Mirrors that could not be asked, and so may have more.
    pub unasked: Failures,
}

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<File>,
    pub unasked: Failures,
}

impl Catalog {
    pub fn new(pages: Arc<Pages>, scope: Scope) -> Self {
        Self { pages, scope, listings: Memo::default(), torch_outage: OnceLock::new() }
    }

    pub fn torch_outage(&self) -> Option<&Failures> {
        self.torch_outage.get()
    }

    pub fn folder(&self) -> Option<TorchFolder> {
        Some(TorchFolder { shelf: self.scope.spec.shelf, variant: self.scope.variant? })
    }

    pub fn loaded(&self, name: &PackageName) -> Option<Arc<Listing>> {
        self.listings.peek(name)
    }

    pub async fn listing(&self, name: &PackageName) -> Result<Arc<Listing>> {
        let load = async {
            let Found { files, unasked } = self.find(name).await?;
            let files: Vec<_> = files.into_iter().map(Arc::new).collect();
            let rank = |file: &Arc<File>| {
                Some((file.rank(&self.scope.environment, &self.scope.spec).ok()?, Arc::clone(file)))
            };
            let mut ranked: Vec<_> = files.iter().filter_map(rank).collect();
            ranked.sort_by(|a, b| b.0.cmp(&a.0));
            let mut usable = BTreeMap::<_, Vec<_>>::new();
            ranked
                .into_iter()
                .for_each(|(_, file)| usable.entry(file.version.clone()).or_default().push(file));
            Ok(Arc::new(Listing { files, usable, unasked }))
        };
        self.listings.get(name.clone(), load).await
    }

    async fn find(&self, name: &PackageName) -> Result<Found> {
        if let Some(url) = self.scope.direct.get(name) {
            let endpoint = self.pages.network.endpoint_at(&Address::from(url));
            let file = Link::new(&url.into()).and_then(|link| {
                File::new(name, &link, Source::Url { url: url.clone() }, Some(&endpoint))
            });
            return Ok(Found { files: file.into_iter().collect(), ..Found::default() });
        }
        let mut loose = self.loose(name).await?;
        let pinned = self.scope.spec.hashes.get(name);
        let is_named = |file: &File| {
            file.source == Source::Local
                && pinned.zip(file.link.sha256).is_some_and(|(pinned, own)| pinned.contains(&own))
        };
        if loose.iter().any(is_named) {
            return Ok(Found { files: loose, ..Found::default() });
        }
        let owned = match (family::tie(name.as_str()), self.folder()) {
            (Some(tie), Some(folder)) => {
                // A loose build counts only if its label says that it is this variant.
                let label = folder.variant.to_string();
                loose.retain(|file| {
                    tie == Tie::Neutral
                        || file.is_pure()
                        || file.version.local().to_string() == label
                });
                if self.scope.spec.no_index && !loose.is_empty() {
                    return Ok(Found { files: loose, ..Found::default() });
                }
                self.family(name, tie, folder).await
            }
            (None | Some(Tie::Neutral), _) => self.ordinary(name).await,
            (Some(_), None) => return Err(Variant::needed_for(name)),
        };
        match owned {
            Ok(Found { files, unasked }) => Ok(Found { files: [loose, files].concat(), unasked }),
            Err(unasked) if !loose.is_empty() => Ok(Found { files: loose, unasked }),
            Err(failures) => {
                Err(failures.into_error(format!("Cannot list the versions of {name}")))
            }
        }
    }

    /// Files from `--find-links`, and local files.
    async fn loose(&self, name: &PackageName) -> Result<Vec<File>> {
        let is_family = family::tie(name.as_str()).is_some();
        // A copy of PyTorch's index is asked for the family as a torch source.
        let pages = self
            .scope
            .spec
            .find_links
            .iter()
            .filter(|url| !is_family || Likeness::of(url) != Likeness::Likely);
        let on_page =
            |url: &Url| self.only_at(url.clone(), Source::Links { url: url.clone() }, name);
        let pages = try_join_all(pages.filter(|url| may_own(url, name)).map(on_page)).await;
        let mut files = pages
            .map_err(|failures| failures.into_error("Cannot read a `--find-links` page"))?
            .concat();
        for path in &self.scope.local_files {
            let filename = path.file_name().unwrap_or_default().to_string_lossy();
            if DistFilename::try_from_filename(&filename, name)
                .is_none_or(|parsed| parsed.name() != name)
            {
                continue;
            }
            let Some(mut link) = Url::from_file_path(std::path::absolute(path)?)
                .ok()
                .and_then(|url| Link::new(&url.into()))
            else {
                continue;
            };
            let (store, content) = (self.pages.store.clone(), fs_err::File::open(path)?);
            link.size = Some(content.metadata()?.len());
            link.sha256 = Some(blocking(move || Ok(store.add(content)?)).await?);
            files.extend(File::new(name, &link, Source::Local, None));
        }
        Ok(files)
    }

    /// A project's files on a source that has no mirrors.
    async fn only_at(
        &self,
        url: Url,
        source: Source,
        name: &PackageName,
    ) -> Result<Vec<File>, Failures> {
        let (endpoints, source) = ([self.pages.network.endpoint_at(&Address::from(&url))], &source);
        let found = self.gather(&endpoints, Wanted::Page, |endpoint| async move {
            self.pages.project(&endpoint, source, name).await
        });
        Ok(found.await?.files)
    }

    /// The first private index that has a name owns it. An outage never falls through to PyPI.
    async fn ordinary(&self, name: &PackageName) -> Result<Found, Failures> {
        if let Some(url) = self.scope.owners.get(name) {
            let files = self.only_at(url.clone(), Source::Index { url: url.clone() }, name).await?;
            return Ok(Found { files, ..Found::default() });
        }
        let Spec { indexes, no_index, .. } = &self.scope.spec;
        for url in indexes.iter().filter(|url| !no_index && may_own(url, name)) {
            let files = self.only_at(url.clone(), Source::Index { url: url.clone() }, name).await?;
            if !files.is_empty() {
                return Ok(Found { files, ..Found::default() });
            }
        }
        let mut found = self.pypi(name).await?;
        self.add_from_folder(name, &mut found).await;
        Ok(found)
    }

    pub(super) async fn pypi(&self, name: &PackageName) -> Result<Found, Failures> {
        if self.scope.spec.no_index {
            return Ok(Found::default());
        }
        let wanted = if self.scope.is_optional { Wanted::OptionalPage } else { Wanted::Page };
        let endpoints = self.pages.network.endpoints(&Tree::Pypi);
        self.gather(endpoints, wanted, |endpoint| async move {
            self.pages.project(&endpoint, &Source::Pypi, name).await
        })
        .await
    }

    /// One mirror's files, or all mirrors' when thorough. No files means that the project is absent,
    /// which only an origin, or every mirror, can establish.
    pub(super) async fn gather<F: Future<Output = Result<Vec<File>, Fault>>>(
        &self,
        endpoints: &[Arc<Endpoint>],
        wanted: Wanted,
        list: impl Fn(Arc<Endpoint>) -> F,
    ) -> Result<Found, Failures> {
        let mut found = Found::default();
        match ask::first(endpoints, wanted, &list).await {
            Ok(files) if !self.scope.thorough => found.files = files,
            Ok(files) => {
                let mut seen = HashSet::new();
                for (endpoint, answer) in
                    endpoints.iter().zip(ask::each(endpoints, THOROUGH_PATIENCE, &list).await)
                {
                    match answer {
                        Ok(more) => found.files.extend(more),
                        Err(Fault::Absent) => {}
                        Err(fault) => found.unasked.0.push((endpoint.host.name.clone(), fault)),
                    }
                }
                found.files.extend(files);
                found
                    .files
                    .retain(|file| seen.insert((file.source.clone(), file.link.filename.clone())));
            }
            Err(mut failures) => {
                if !failures.prove_absence(endpoints) {
                    return Err(failures);
                }
                failures.0.retain(|(_, fault)| *fault != Fault::Absent);
                found.unasked = failures;
            }
        }
        Ok(found)
    }
}

fn may_own(source: &Url, name: &PackageName) -> bool {
    Likeness::of(source) != Likeness::Likely || !family::is_copied_from_pypi(name.as_str())
}
