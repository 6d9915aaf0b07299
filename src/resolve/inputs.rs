//! Fetches what has to be read before a request is known: a requirements file, or a repository.

use std::path::Path;
use std::sync::Arc;

use url::Url;

use super::Resolver;
use crate::base::address::Address;
use crate::base::read::USER_FILE_LIMIT;
use crate::diagnostic::message;
use crate::error::Result;
use crate::mirror::{Endpoint, Fault, Query, Reply, Wanted, ask};
use crate::project::origin::Origin;
use crate::store::Category;
use crate::target::BuildHost;

impl Resolver {
    /// Through `[mirror.urls]` if a line covers it. It is saved for `--offline`.
    pub async fn read_input(&self, address: &Address) -> Result<Vec<u8>> {
        let (network, key) = (self.network(), format!("input {address}"));
        if network.connection.offline
            && let Some(saved) = self.store().get(Category::Pages, &key)
        {
            return Ok(saved);
        }
        let mut copies = network.copies(address);
        if copies.is_empty() {
            copies.push((network.endpoint_at(address), address.public()));
        }
        let read = async |mirror: Arc<Endpoint>| {
            let copy = copies.iter().find(|(other, _)| Arc::ptr_eq(other, &mirror));
            let url = copy.map(|(_, url)| url.into()).ok_or(Fault::Absent)?;
            let mut reply = network.send(&mirror.host, &url, Query::WHOLE).await?;
            let body = reply.bytes(USER_FILE_LIMIT, &mirror.health).await?;
            if Reply::looks_like_html(&body) {
                return Err(Fault::web_page());
            }
            Ok(body)
        };
        let mirrors: Vec<_> = copies
            .iter()
            .map(|(mirror, _)| Arc::clone(mirror))
            .collect();
        let body = ask::first(network, &mirrors, Wanted::Page, &read).await;
        let body =
            body.map_err(|failures| failures.into_error(message!("cannot-read-input", address)))?;
        self.store().put(Category::Pages, &key, &body);
        Ok(body)
    }

    /// Writes a repository's files into a folder. It blocks.
    pub fn check_out(&self, url: &Url, into: &Path) -> Result<()> {
        let (repository, revision) = Origin::of_git(url)?;
        let task = self.projects.task(BuildHost::ANY, "", None);
        task.check_out(&repository, revision.as_deref(), into)
    }
}
