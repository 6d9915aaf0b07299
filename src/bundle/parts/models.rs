//! What makes the weights' folders into caches that their libraries accept.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::section::Section;
use super::{Draft, Generated, Part, Written};
use crate::base::name::{PortablePath, RelativePath};
use crate::base::text::join;
use crate::diagnostic::{Message, message};
use crate::plan::{Artifact, Carried, Plan};
use crate::request::Spec;
use crate::target::Platform;

/// Without it, an old transformers tries to migrate the cache.
const CACHE_VERSION: &str = "models/hub/version.txt";

pub struct Models;

impl Part for Models {
    fn is_asked_for(&self, spec: &Spec) -> bool {
        !spec.models.is_empty()
    }

    fn programs(&self, plan: &Plan) -> Vec<Generated> {
        let records = plan
            .models()
            .flat_map(|carried| cache_records(plan, carried));
        let mut files = Vec::new();
        for (path, text) in BTreeMap::from_iter(records) {
            let content = Box::new(move |_: &Draft, _: &[Written]| Ok(text.clone().into_bytes()));
            files.push(Generated { path, content });
        }
        files
    }

    fn readme(&self, Draft { plan, .. }: &Draft) -> Vec<Section> {
        if plan.models().next().is_none() {
            return Vec::new();
        }
        let mut listing = Section::new(message!("readme-models"));
        for Carried { model, .. } in plan.models() {
            let license = model
                .license
                .as_ref()
                .map_or_else(|| message!("licence-not-stated"), Message::text);
            listing = listing.line(message!("with-aside", text = model.id, aside = license));
        }
        let mut in_place = Section::new(message!("readme-models-in-place"));
        let is_windows = plan.target.platform == Platform::Windows;
        for (name, value) in variables(plan) {
            let here = if value == "1" { "" } else { "$PWD/" };
            if !is_windows || plan.spec.has_only_files() {
                in_place = in_place.command(format!("export {name}=\"{here}{value}\""));
            }
        }
        for (name, value) in variables(plan) {
            let here = if value == "1" { "" } else { "%CD%/" };
            if is_windows || plan.spec.has_only_files() {
                let line = format!("set \"{name}={here}{value}\"");
                in_place = in_place.command(line.replace('/', "\\"));
            }
        }
        vec![listing, in_place]
    }
}

/// Each is `1` or a folder of the bundle.
fn variables(plan: &Plan) -> Vec<(&'static str, &'static str)> {
    let has = |repository| (plan.models()).any(|carried| carried.model.url.is_none() == repository);
    let mut variables = Vec::new();
    if has(true) {
        variables.extend([
            ("HF_HUB_CACHE", "models/hub"),
            ("HUGGINGFACE_HUB_CACHE", "models/hub"),
            ("HF_HUB_OFFLINE", "1"),
            ("TRANSFORMERS_OFFLINE", "1"),
        ]);
    }
    if has(false) {
        variables.push(("TORCH_HOME", "models/torch"));
    }
    variables
}

/// The files that huggingface_hub keeps beside a snapshot, with their texts.
fn cache_records(plan: &Plan, carried: Carried) -> Vec<(RelativePath, String)> {
    let model = carried.model;
    let Some(folder) = model.cache_folder() else {
        return Vec::new();
    };
    let commit = &model.version;
    let mut records = vec![
        (RelativePath::fixed(CACHE_VERSION), "1".to_owned()),
        (
            RelativePath::fixed(&format!("{folder}/trees/{commit}.json")),
            tree(carried),
        ),
    ];
    if !model.left_out_paths.is_empty() {
        let path = RelativePath::fixed(&format!("{folder}/left-out/{commit}"));
        records.push((path, join(&model.left_out_paths, "\n")));
    }
    for (_, path) in plan.refs_of(model) {
        records.push((path, commit.to_string()));
    }
    records
}

/// It lists only what is carried, or the snapshot would count as incomplete. The client takes
/// `blob_id` as a mere name.
fn tree(carried: Carried) -> String {
    let entry = |file: &Artifact| {
        let (size, digest) = (file.size, file.sha256);
        json!({"size": size, "blob_id": digest, "lfs_sha256": digest, "lfs_size": size})
    };
    let entries = carried.files.iter().map(entry);
    let files: BTreeMap<&PortablePath, _> = carried.paths().zip(entries).collect();
    json!({"format_version": 1, "files": files}).to_string()
}

/// For the install script and check.py.
pub fn data(plan: &Plan) -> Vec<Value> {
    let mut entries = Vec::new();
    for carried in plan.models() {
        let model = carried.model;
        // The files come first, so that no record is ever there without them.
        let records = cache_records(plan, carried).into_iter();
        let files = carried.files.iter().map(Artifact::path);
        let paths: Vec<_> = files.chain(records.map(|(path, _)| path)).collect();
        let repository = model.id.repository();
        entries.push(json!({
            "id": model.id,
            "version": model.short_version(),
            "repository": repository.map(|other| other.name()),
            "revision": repository.map(|other| &other.revision),
            "kind": repository.map(|other| other.kind()),
            "url": model.url,
            "code_only": model.code_only,
            "folder": model.folder(),
            "paths": paths,
        }));
    }
    entries
}
