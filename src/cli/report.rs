//! Plans and summaries, as tables and as JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::console::Console;
use super::models;
use super::table::table;
use crate::base::text::{count, join, size};
use crate::download::Summary;
use crate::error::Error;
use crate::plan::{Artifact, Change, Plan, Role, Source};

pub fn plan_table(plan: &Plan) -> String {
    let heading = ["Package", "Version", "Size", "Source"]
        .map(str::to_owned)
        .to_vec();
    let rows = [heading].into_iter().chain(plan.packages().iter().map(row));
    between_target_and_total(plan, &table(rows, &[2]))
}

pub fn between_target_and_total(plan: &Plan, rows: &str) -> String {
    let at_least = if plan.files.iter().any(|file| file.size.is_none()) {
        "at least "
    } else {
        ""
    };
    let mut parts = Vec::new();
    if !plan.spec.has_only_models() {
        parts.push(format!(
            "Target: {}",
            plan.target.with_variant(plan.variant)
        ));
        parts.push(rows.to_owned());
    }
    parts.extend(models::table(plan));
    let files = count(plan.files.len(), "file");
    parts.push(format!("Total: {files}, {at_least}{}", size(plan.size())));
    parts.join("\n")
}

pub fn row(file: &Artifact) -> Vec<String> {
    let source = match &file.source {
        Source::Pypi => "pypi".to_owned(),
        Source::Torch { path } => {
            format!(
                "torch/{}",
                path.as_str().rsplit_once('/').unwrap_or_default().0
            )
        }
        Source::Conda { channel, .. } => channel.to_string(),
        Source::Nvidia { .. } | Source::NvidiaArchive { .. } => "nvidia".to_owned(),
        Source::Index { url } | Source::Links { url } | Source::Url { url } => {
            crate::base::address::authority(url)
        }
        Source::Local => "local file".to_owned(),
        Source::Folder => "folder".to_owned(),
        Source::Git { commit, .. } => format!("git {commit:.12}"),
        Source::Archive { .. } => "archive".to_owned(),
        Source::Repository { repository, .. } => repository.site.tree().to_string(),
    };
    let role = match file.role {
        Role::Runtime if file.is_editable() => " (editable)",
        Role::Runtime => "",
        Role::Build => " (to build)",
        Role::Tool => " (tool)",
    };
    vec![
        format!("{}{role}", file.name),
        file.version.to_string(),
        file.size.map_or("?".to_owned(), size),
        source,
    ]
}

/// What the plan changes in the bundle or lock that is there, and on the machine.
pub fn changes(console: &Console, plan: &Plan) {
    let lines =
        |changes: Vec<Change>| join(changes.iter().map(|change| format!("\n  {change}")), "");
    if let Some(changes) = plan.changes().filter(|changes| !changes.is_empty()) {
        console.status(format!("Changes to the lock:{}", lines(changes)));
    }
    if plan.spec.have.is_empty() {
        return;
    }
    let (replaced, assumed) = (plan.replacements(), plan.assumed());
    console.status(format!(
        "On the machine: {} added, {} replaced, {} kept{}",
        plan.runtime().count() - replaced.len(),
        replaced.len(),
        assumed.pip.len() + assumed.conda.len(),
        lines(replaced)
    ));
}

pub fn notes<'a>(console: &Console, notes: impl IntoIterator<Item = &'a String>) {
    for note in notes {
        console.note(note);
    }
}

pub fn plan_json(plan: &Plan) -> Value {
    let mut document = json!({
        "version": 1,
        "ok": true,
        "variant": plan.variant,
        "target": plan.target,
        "requires_python": plan.requires_python,
        "notes": plan.notes,
        "files": plan.files.iter().map(file_json).collect::<Vec<_>>(),
    });
    if !plan.spec.models.is_empty() {
        document["models"] = plan
            .models()
            .map(|carried| models::json(plan, carried))
            .collect();
    }
    if let Some(changes) = plan.changes() {
        document["changes"] = json!(changes);
    }
    if !plan.spec.have.is_empty() {
        document["replaces"] = json!(plan.replacements());
    }
    document
}

pub fn file_json(file: &Artifact) -> Value {
    let mut entry = json!({
        "name": file.name(),
        "version": file.version,
        "filename": file.filename(),
        "kind": file.kind(),
        "role": file.role,
        "size": file.size,
        "sha256": file.sha256,
        "urls": file.urls(),
        "path": file.path(),
        "digest_from": file.found.digest_source,
    });
    if file.project().is_some() {
        entry["editable"] = json!(file.is_editable());
        entry["origin"] = json!(file.source.project_url());
        entry["commit"] = json!(file.source.commit());
    }
    if let Some(model_file) = file.model() {
        entry["model"] = json!(model_file.model.id);
    }
    entry
}

pub fn failure_json(error: &Error) -> Value {
    json!({"version": 1, "ok": false, "error": error.to_string(), "hints": error.hints()})
}

pub fn summary(plan: &Plan, summary: &Summary) -> String {
    let mut rows = Vec::new();
    for share in &summary.mirrors {
        let elsewhere = share
            .served_by
            .as_ref()
            .map(|server| format!("served by {server}"));
        let remarks = join(elsewhere.iter().chain(&share.trouble), "; ");
        rows.push(vec![
            format!("  {}", share.name),
            size(share.bytes),
            remarks,
        ]);
    }
    if summary.reused > 0 {
        rows.push(vec!["  already here".to_owned(), size(summary.reused)]);
    }
    format!(
        "Bytes by mirror:\n{}\nCarried in all: {}\nDigests: {}",
        table(rows, &[1]),
        size(summary.carried),
        digests(plan)
    )
}

/// How many files' digests came from each source, with the unvouched last.
fn digests(plan: &Plan) -> String {
    let mut by_source = BTreeMap::<_, usize>::new();
    for file in &plan.files {
        *by_source
            .entry(file.found.digest_source.as_deref())
            .or_default() += 1;
    }
    let parts = by_source
        .into_iter()
        .rev()
        .map(|(source, files)| match source {
            Some(source) => format!("{files} from {source}"),
            None => format!("{files} unvouched"),
        });
    join(parts, ", ")
}
