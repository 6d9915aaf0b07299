//! The folder that installs with no network.

mod building;
mod commit;
mod folder;
mod generated;
mod overlap;
mod ownership;
mod parts;
mod readme;
mod space;
mod stage;
mod steps;
mod swap;
mod verify;
mod work;

use std::sync::Arc;

pub use self::folder::{Destination, Folder};
pub use self::generated::summed_files;
#[cfg(any(test, fuzzing))]
pub use self::parts::check;
pub use self::parts::conda::repodata;
pub use self::verify::{check_file, require_finished, verify, verify_with};
pub use self::work::{Scratch, WorkFolder};
use crate::base::sync::blocking;
use crate::download::{Session, Summary};
use crate::error::Result;
use crate::mirror::Network;
use crate::package::proof::Proof;
use crate::plan::Plan;
use crate::store::Store;

/// Fills a bundle, and records in the plan each digest and size that was unknown.
///
/// Files gather in a hidden folder until all are there and checked, so a failure leaves an older
/// bundle as it was. So does a proof that has incompatible files.
pub async fn write(
    network: &Arc<Network>,
    store: &Store,
    destination: &Destination,
    plan: &mut Plan,
    begun: Option<Session>,
    summary: &mut Summary,
) -> Result<Proof> {
    let folder = Folder::claim(destination, &network.reporter).await?;
    folder.check_plan(plan)?;
    let staged = stage::stage(network, store, &folder, plan, begun, summary).await?;
    let (plan, store) = (plan.clone(), store.clone());
    blocking(move || commit::commit(&folder, &plan, &staged, &store)).await
}
