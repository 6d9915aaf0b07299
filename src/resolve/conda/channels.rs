//! Getting a channel's repodata from whichever mirror has a sound copy.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::repodata::{REPODATA_LIMIT, Repodata};
use crate::base::address::Address;
use crate::base::digest::Sha256;
use crate::base::sync::{blocking, lock};
use crate::download::{Job, Summary, download};
use crate::error::{Error, Result};
use crate::mirror::ask::Wanted;
use crate::mirror::{Endpoint, Failures, Fault, Location, Network, Query, ask, child};
use crate::request::Channel;
use crate::store::{Drawer, Store};

const FILES: [&str; 3] = ["repodata.json.zst", "repodata.json.bz2", "repodata.json"];
/// How long a copy of the same size counts as current when the server sends no validator.
const UNVALIDATED_FOR: Duration = Duration::from_secs(3600);
/// Every copy is held in memory while they are merged.
const MOST_COPIES: usize = 3;

#[derive(Clone)]
pub struct Channels {
    pub network: Arc<Network>,
    pub store: Store,
}

/// One mirror's repodata file, as its headers describe it.
#[derive(Clone)]
struct Offer {
    endpoint: Arc<Endpoint>,
    path: String,
    size: Option<u64>,
    validator: Option<String>,
}

/// The last sound copy of one address.
#[derive(Serialize, Deserialize)]
struct Saved {
    sha256: Sha256,
    size: Option<u64>,
    validator: Option<String>,
    time: Timestamp,
}

impl Offer {
    fn key(&self) -> String {
        format!("repodata {}", child(&self.endpoint.base, &self.path))
    }
}

impl Channels {
    /// One subdir's repodata, or none if the channel has no such subdir. When `thorough`, other
    /// mirrors' copies come too, in case the first is behind.
    pub async fn load(
        &self,
        channel: &Channel,
        subdir: &'static str,
        wanted: Wanted,
        thorough: bool,
    ) -> Result<Vec<Repodata>> {
        let mut mirrors = channel.mirrors(&self.network);
        let (mut copies, mut faults, mut sizes) = (Vec::new(), Vec::new(), HashSet::new());
        let tried = Mutex::new(HashSet::new());
        while !mirrors.is_empty() && copies.len() < MOST_COPIES {
            let wanted = if copies.is_empty() { wanted } else { Wanted::OptionalPage };
            let offer =
                match ask::first(&mirrors, wanted, |mirror| self.offer(mirror, subdir, &tried))
                    .await
                {
                    Ok(offer) => offer,
                    Err(failures) => {
                        faults.extend(failures.0);
                        break;
                    }
                };
            lock(&tried).insert(offer.key());
            let name = offer.endpoint.host.name.clone();
            if offer.size.is_none() || !sizes.contains(&offer.size) {
                match self.read(channel, subdir, &offer).await? {
                    Ok(repodata) => copies.push(repodata),
                    Err(fault) => {
                        self.network
                            .reporter
                            .note(format!("Passed over {channel}/{}: {name} {fault}", offer.path));
                        faults.push((name, fault));
                        continue;
                    }
                }
            }
            if !thorough || offer.endpoint.host.origin {
                break;
            }
            sizes.insert(offer.size);
            mirrors.retain(|mirror| !Arc::ptr_eq(mirror, &offer.endpoint));
            mirrors.sort_by_key(|mirror| !mirror.host.origin);
        }
        let mut named = HashSet::new();
        faults.retain(|(name, _)| named.insert(name.clone()));
        let failures = Failures(faults);
        if copies.is_empty() && !failures.prove_absence(&channel.mirrors(&self.network)) {
            return Err(
                failures.into_error(format!("Cannot read the {channel} channel for {subdir}"))
            );
        }
        Ok(copies)
    }

    /// The best-compressed file that a mirror has and that has not been tried.
    async fn offer(
        &self,
        endpoint: Arc<Endpoint>,
        subdir: &str,
        tried: &Mutex<HashSet<String>>,
    ) -> Result<Offer, Fault> {
        let mut last = Fault::Absent;
        for file in FILES {
            let offer = Offer {
                endpoint: Arc::clone(&endpoint),
                path: format!("{subdir}/{file}"),
                size: None,
                validator: None,
            };
            if lock(tried).contains(&offer.key()) {
                last = Fault::Unusable("no sound repodata".into());
                continue;
            }
            let url = child(&endpoint.base, &offer.path);
            match self.network.send(&endpoint.host, &Address::from(&url), Query::HEAD).await {
                Ok(reply) if reply.claims_html() => return Ok(offer),
                Ok(reply) => {
                    return Ok(Offer {
                        size: reply.length().filter(|size| *size > 0),
                        validator: reply.validator(),
                        ..offer
                    });
                }
                Err(Fault::Offline) if self.store.get(Drawer::Pages, &offer.key()).is_some() => {
                    return Ok(offer);
                }
                Err(Fault::Offline) if self.store.get(Drawer::Pages, url.as_str()).is_some() => {}
                Err(Fault::Absent) => self.store.put(Drawer::Pages, url.as_str(), b""),
                Err(fault @ (Fault::Offline | Fault::Refused(403))) => last = fault,
                // The server may only be unable to answer HEAD.
                Err(Fault::Unusable(_)) => return Ok(offer),
                Err(fault) => return Err(fault),
            }
        }
        Err(last)
    }

    async fn read(
        &self,
        channel: &Channel,
        subdir: &'static str,
        offer: &Offer,
    ) -> Result<Result<Repodata, Fault>> {
        let saved = self
            .store
            .get(Drawer::Pages, &offer.key())
            .and_then(|entry| serde_json::from_slice::<Saved>(&entry).ok());
        let is_current = |saved: &&Saved| {
            let is_recent = offer.size.is_some()
                && Timestamp::now().duration_since(saved.time).unsigned_abs() < UNVALIDATED_FOR;
            self.network.connection.offline
                || (saved.size == offer.size
                    && saved.validator == offer.validator
                    && (offer.validator.is_some() || is_recent))
        };
        let kept =
            match saved.as_ref().filter(is_current).map(|saved| (saved.sha256, self.store.clone()))
            {
                Some((sha256, store)) => {
                    blocking(move || Ok(store.check(sha256, None)?.then_some(sha256))).await?
                }
                None => None,
            };
        let sha256 = match kept {
            Some(sha256) => sha256,
            None => match self.fetch(channel, offer).await? {
                Ok(sha256) => sha256,
                Err(fault) => return Ok(Err(fault)),
            },
        };
        let (file, offered, channel) = (self.store.file(sha256), offer.clone(), channel.clone());
        let repodata = blocking(move || {
            let repodata = Repodata::read(
                &file,
                &offered.path,
                channel,
                subdir,
                offered.endpoint.host.name.clone(),
            );
            Ok(repodata
                .map(|repodata| repodata.found_at(&child(&offered.endpoint.base, &offered.path))))
        })
        .await?;
        let stale = if repodata.is_ok() {
            saved.map(|saved| saved.sha256).filter(|old| *old != sha256)
        } else {
            Some(sha256)
        };
        stale.map(|stale| self.store.discard(stale)).transpose()?;
        if repodata.is_ok() && kept.is_none() {
            let saved = Saved {
                sha256,
                size: offer.size,
                validator: offer.validator.clone(),
                time: Timestamp::now(),
            };
            self.store.put(
                Drawer::Pages,
                &offer.key(),
                &serde_json::to_vec(&saved).map_err(Error::integrity)?,
            );
        }
        Ok(repodata.map_err(Fault::Unusable))
    }

    /// Repodata can be tens of megabytes, so it gets the downloader's resuming and progress.
    async fn fetch(&self, channel: &Channel, offer: &Offer) -> Result<Result<Sha256, Fault>> {
        if offer.size.is_some_and(|size| size > REPODATA_LIMIT) {
            return Ok(Err(Fault::Unusable(crate::base::text::over_limit(REPODATA_LIMIT))));
        }
        let job = Job {
            name: format!("{channel}/{}", offer.path),
            identity: format!("{} {:?} {:?}", offer.key(), offer.validator, offer.size),
            size: offer.size,
            size_is_firm: false,
            largest: REPODATA_LIMIT,
            sha256: None,
            checksum: None,
            inspect: |_, _| Ok(()),
            locations: vec![Location::below(&offer.endpoint, &offer.path)],
            copy_to: None,
        };
        // Whether a saved copy is current has been decided above.
        self.store.forget(Drawer::Digests, &job.identity)?;
        let mut summary = Summary::default();
        let fetched =
            download(&self.network, &self.store, vec![job], &mut summary).await?.remove(0);
        let trouble = summary.mirrors.pop().and_then(|share| share.trouble);
        Ok(fetched
            .map(|fetched| fetched.sha256)
            .map_err(|_| trouble.map_or(Fault::Absent, Fault::Unusable)))
    }
}
