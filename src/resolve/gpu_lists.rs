//! What builds of torch say of their own GPU code. It overrules the tables, and outlasts them.

use std::time::Duration;

use super::Resolver;
use super::wheels::read::remote_wheel;
use crate::base::sync::blocking;
use crate::compat::nvidia::architectures::Architectures;
use crate::mirror::Location;
use crate::mirror::{Wanted, ask};
use crate::package::binary::gpu_list;
use crate::plan::{Artifact, Kind, Plan, Source};
use crate::store::{Category, Store};
use crate::target::MajorMinor;

const KEY: &str = "GPU lists";

/// The library is about 10 MB. Without it, the proof after the download still has its say.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// The lists of the builds that have been fetched with this cache.
pub fn remembered(store: &Store) -> Vec<Architectures> {
    let entry = store.get(Category::Binaries, KEY).unwrap_or_default();
    serde_json::from_slice(&entry).unwrap_or_default()
}

/// `list` comes from the whole, verified file of the plan's torch.
pub fn remember(store: &Store, plan: &Plan, list: &[MajorMinor]) {
    // A build of the user's own, or a nightly one, says nothing of the release of that number.
    let is_release = torch_wheel(plan)
        .is_some_and(|file| matches!(file.source, Source::Torch { .. } | Source::Pypi))
        && !plan.spec.wants_unreleased();
    let Some(row) = row_of(plan, list).filter(|_| is_release) else {
        return;
    };
    let mut rows = remembered(store);
    rows.retain(|code| !code.covers(&row.torch_min, row.variant, row.platform, &row.package));
    rows.push(row);
    if let Ok(entry) = serde_json::to_vec(&rows) {
        store.put(Category::Binaries, KEY, &entry);
    }
}

/// Reads the list out of the plan's torch by Range. `None` if that cannot be done soon.
pub async fn read(resolver: &Resolver, plan: &Plan) -> Option<Architectures> {
    let torch = torch_wheel(plan)?;
    let ask = async |location: Location| {
        remote_wheel::packed_member(resolver.network(), &location, gpu_list::is_holder).await
    };
    let asking = ask::first(
        resolver.network(),
        &torch.found.locations,
        Wanted::Bytes,
        &ask,
    );
    let (member, packed) = tokio::time::timeout(PATIENCE, asking).await.ok()?.ok()??;
    let list = blocking(move || Ok(gpu_list::find(member.unpack(&packed[..])?)?)).await;
    row_of(plan, &list.ok()?)
}

fn torch_wheel(plan: &Plan) -> Option<&Artifact> {
    plan.runtime()
        .find(|file| file.name() == "torch" && file.kind() == Kind::Wheel)
}

fn row_of(plan: &Plan, list: &[MajorMinor]) -> Option<Architectures> {
    let (torch, variant) = (plan.torch()?.only_release(), plan.variant?);
    let platform = plan.target.platform;
    (!list.is_empty()).then(|| Architectures::stated_by(torch, variant, platform, list))
}
