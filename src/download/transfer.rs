//! Carries out one lease: sends the request, checks the reply and passes the bytes on.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::mpsc::Sender;

use super::hasher::Hashed;
use super::scheduler::{FileId, LeaseId};
use super::throttle::Throttle;
use crate::base::text::{MIB, over_limit};
use crate::mirror::{Fault, Location, Network, Query, Reply, Span};

/// No error page is longer.
const LONGEST_WEB_PAGE: usize = MIB as usize;

/// What the driver hears.
pub enum Message {
    Connected { lease: LeaseId, size: Option<u64>, validator: Option<String>, server: String },
    Data(LeaseId, Bytes),
    Ended(LeaseId),
    Failed(LeaseId, Fault),
    Hashed(FileId, Hashed),
    Tick,
}

pub struct Transfer {
    pub network: Arc<Network>,
    pub throttle: Arc<Throttle>,
    pub driver: Sender<Message>,
    pub location: Location,
    pub lease: LeaseId,
    pub span: Option<Span>,
    /// The file's size, if known.
    pub size: Option<u64>,
    pub largest: u64,
    pub largest_sizeless: u64,
    pub has_digest: bool,
}

impl Transfer {
    pub async fn run(self) {
        let message = match self.stream().await {
            Ok(()) => Message::Ended(self.lease),
            Err(fault) => Message::Failed(self.lease, fault),
        };
        self.tell(message).await;
    }

    async fn tell(&self, message: Message) {
        // The driver aborts its transfers when it stops listening.
        let _ = self.driver.send(message).await;
    }

    async fn stream(&self) -> Result<(), Fault> {
        let mut reply = self
            .location
            .open_at_once(&self.network, Query { span: self.span, ..Query::WHOLE })
            .await?;
        let (size, at_start) = match (self.span, reply.content_range()) {
            (Some(Span::Between(start, end)), Some((from, to, total)))
                if from == start && to <= end =>
            {
                (Some(total), start == 0)
            }
            (None, None) if !reply.is_partial() => (reply.length(), true),
            (None, _) => return Err(Fault::Unusable("a partial reply to a plain request".into())),
            _ if reply.claims_html() && reply.length() != self.size => {
                return Err(Fault::web_page());
            }
            _ => return Err(Fault::NoRanges),
        };
        // Some servers label every unknown file as HTML, so the bytes decide. They are read before
        // the size is reported, which would be the page's.
        let mut next = None;
        if reply.claims_html() && at_start {
            next = self.first_bytes(&mut reply, size).await?;
        }
        let is_start_unread = at_start && !reply.claims_html();
        if self.size.is_none() && size.is_some_and(|size| size > self.largest) {
            return Err(Fault::Unusable(over_limit(self.largest)));
        }
        let (validator, server) = (reply.validator(), reply.address().authority());
        self.tell(Message::Connected { lease: self.lease, size, validator, server }).await;
        if is_start_unread {
            next = self.first_bytes(&mut reply, size).await?;
        }
        let stated = match self.span {
            Some(Span::Between(start, end)) => Some(end - start),
            _ => size.or(self.size),
        };
        let mut room = stated.unwrap_or(self.largest_sizeless);
        while let Some(mut chunk) = if next.is_some() { next.take() } else { reply.chunk().await? }
        {
            room = room.checked_sub(chunk.len() as u64).ok_or_else(|| {
                Fault::Unusable(stated.map_or_else(
                    || over_limit(self.largest_sizeless),
                    |_| "a body longer than its stated size".into(),
                ))
            })?;
            while !chunk.is_empty() {
                let step = chunk.split_to(chunk.len().min(self.throttle.step()));
                self.throttle.pass(step.len()).await;
                self.tell(Message::Data(self.lease, step)).await;
            }
        }
        Ok(())
    }

    /// The start of the body, unless it is a web page in place of the file. A file can begin like
    /// one, so where there is a digest only another size gives a page away.
    async fn first_bytes(
        &self,
        reply: &mut Reply,
        stated: Option<u64>,
    ) -> Result<Option<Bytes>, Fault> {
        let Some(chunk) = reply.chunk().await? else { return Ok(None) };
        if !Reply::looks_like_html(&chunk) {
            return Ok(Some(chunk));
        }
        if !self.has_digest {
            return Err(Fault::web_page());
        }
        let (mut start, mut size) = (chunk.to_vec(), stated);
        while size.is_none() && start.len() <= LONGEST_WEB_PAGE {
            match reply.chunk().await? {
                Some(more) => start.extend_from_slice(&more),
                None => size = Some(start.len() as u64),
            }
        }
        if size.zip(self.size).is_some_and(|(found, expected)| found != expected) {
            return Err(Fault::web_page());
        }
        Ok(Some(start.into()))
    }
}
