//! Measures mirrors with a small, bounded sample.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, timeout, timeout_at};

use super::Resolver;
use crate::base::text::MIB;
use crate::mirror::{Endpoint, Fault, Location, Query, Reply, Span, Tree, child};

const MOST_BYTES: u64 = 2 * MIB;
const MOST_TIME: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize)]
pub struct Sample {
    pub name: String,
    pub source: String,
    pub latency_ms: Option<u64>,
    pub bytes_per_second: Option<u64>,
    pub error: Option<String>,
}

impl Resolver {
    /// One sample for each source of each mirror, taken in turn so that they do not share the line.
    pub async fn sample_mirrors(&self) -> Vec<Sample> {
        let network = &self.reader.pages.network;
        let find = |(tree, endpoint): (&Tree, &Arc<Endpoint>)| {
            let (tree, endpoint) = (tree.clone(), Arc::clone(endpoint));
            async move {
                let found = timeout(PATIENCE, self.find_sample(&tree, &endpoint)).await;
                (
                    tree,
                    endpoint,
                    found.unwrap_or_else(|_| {
                        Err(Fault::Unreachable(format!(
                            "no answer within {} s",
                            PATIENCE.as_secs()
                        )))
                    }),
                )
            }
        };
        let lookups: Vec<_> = network.trees().map(find).collect();
        let mut samples = Vec::new();
        for (tree, endpoint, found) in futures::future::join_all(lookups).await {
            let mut sample = Sample {
                name: endpoint.host.name.clone(),
                source: tree.to_string(),
                latency_ms: None,
                bytes_per_second: None,
                error: None,
            };
            let measured = async {
                let (latency, location) = found?;
                sample.latency_ms = Some(latency.as_millis() as u64);
                sample.bytes_per_second = match location {
                    Some(location) => Some(self.speed(&location).await?),
                    None => None,
                };
                Ok::<_, Fault>(())
            };
            sample.error = measured.await.err().map(|fault| fault.to_string());
            samples.push(sample);
        }
        samples
    }

    /// The time to the first answer, and a file to time if the source lists one.
    async fn find_sample(
        &self,
        tree: &Tree,
        endpoint: &Arc<Endpoint>,
    ) -> Result<(Duration, Option<Location>), Fault> {
        let pages = &self.reader.pages;
        let path = match tree {
            Tree::Conda(_) => "noarch/repodata.json",
            _ => "",
        };
        let started = Instant::now();
        let probe = child(&endpoint.base, path).into();
        let answer = pages
            .network
            .send(&endpoint.host, &probe, Query { head: true, ..Query::default() })
            .await
            .map(drop);
        // Any status shows the latency. The sample shows whether the mirror works.
        if let Err(fault @ (Fault::Unreachable(_) | Fault::Untrusted(_) | Fault::Offline)) = answer
        {
            return Err(fault);
        }
        let latency = started.elapsed();
        let location = match tree {
            Tree::Pypi | Tree::Torch => pages.sample_file(tree, endpoint).await?,
            Tree::Conda(_) => Some(Location::at(endpoint, vec![probe])),
            Tree::Nvidia | Tree::NvidiaArchive | Tree::Publisher(_) => None,
        };
        Ok((latency, location))
    }

    async fn speed(&self, location: &Location) -> Result<u64, Fault> {
        let network = &self.reader.pages.network;
        let mut reply = match location
            .open(network, Query { span: Some(Span::Between(0, MOST_BYTES)), ..Query::default() })
            .await
        {
            Err(Fault::NoRanges) => location.open(network, Query::default()).await?,
            other => other?,
        };
        let (started, mut bytes) = (Instant::now(), 0);
        while bytes < MOST_BYTES {
            let Ok(chunk) = timeout_at(started + MOST_TIME, reply.chunk()).await else { break };
            let Some(chunk) = chunk? else { break };
            if bytes == 0 && Reply::looks_like_html(&chunk) {
                return Err(Fault::web_page());
            }
            bytes += chunk.len() as u64;
        }
        Ok((bytes as f64 / started.elapsed().as_secs_f64().max(0.001)) as u64)
    }
}
