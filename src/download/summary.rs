//! Who supplied what.

use serde::Serialize;

/// Where a run's bytes came from.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Every mirror that supplied bytes or gave trouble.
    pub mirrors: Vec<Share>,
    /// Bytes that were already in the cache or the bundle.
    pub reused: u64,
}

/// One mirror's part in a run.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The mirror's name.
    pub name: String,
    /// The bytes that it sent.
    pub bytes: u64,
    /// The server that really answered, if the mirror linked or redirected elsewhere.
    pub served_by: Option<String>,
    /// What it did wrong.
    pub trouble: Option<String>,
}

impl Summary {
    pub(crate) fn merge(&mut self, other: Self) {
        self.reused += other.reused;
        for share in other.mirrors {
            self.add(share);
        }
    }

    pub(crate) fn add(&mut self, share: Share) {
        match self
            .mirrors
            .iter_mut()
            .find(|known| known.name == share.name)
        {
            Some(known) => {
                known.bytes += share.bytes;
                known.served_by = known.served_by.take().or(share.served_by);
                known.trouble = known.trouble.take().or(share.trouble);
            }
            None if share.bytes > 0 || share.trouble.is_some() => self.mirrors.push(share),
            None => {}
        }
    }
}
