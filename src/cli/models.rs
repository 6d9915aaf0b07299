//! A plan's models, as a table and as JSON.

use serde_json::{Value, json};

use crate::base::text::{count, join, size};
use crate::plan::{Carried, LeftOut, Model, Plan};
use crate::request::ModelId;

const MOST_LEFT_OUT: usize = 3;

/// A line for each model, or `None` if there is none.
pub fn table(plan: &Plan) -> Option<String> {
    plan.models().next()?;
    let mut heading = vec!["Model", "Version", "Size", "Licence"];
    if plan.models().any(|carried| carried.model.left_out.size > 0) {
        heading.push("Left out");
    }
    let mut rows = vec![heading.into_iter().map(str::to_owned).collect()];
    for carried in plan.models() {
        let model = carried.model;
        let is_sized = carried.files.iter().all(|file| file.size.is_some());
        rows.push(vec![
            title(model),
            model.short_version(),
            if is_sized {
                size(carried.size())
            } else {
                "?".to_owned()
            },
            format!("{:.40}", licence(model)),
            left_out(&model.left_out),
        ]);
    }
    Some(super::table::table(rows, &[2]))
}

fn title(model: &Model) -> String {
    match &model.id {
        ModelId::Checkpoint(_) => model.name().to_owned(),
        ModelId::Torchvision { name, .. } => format!("torchvision:{name}"),
        id @ ModelId::Repository(_) if model.code_only => format!("{id} (code)"),
        id @ ModelId::Repository(_) => id.to_string(),
    }
}

fn licence(model: &Model) -> &str {
    model.license.as_deref().unwrap_or("not stated")
}

fn left_out(LeftOut { names, size: bytes }: &LeftOut) -> String {
    if *bytes == 0 {
        return String::new();
    }
    let mut shown: Vec<_> = names.iter().map(|name| format!("{name:.40}")).collect();
    if shown.len() > MOST_LEFT_OUT + 1 {
        let more = format!("{} more", shown.len() - MOST_LEFT_OUT);
        shown.splice(MOST_LEFT_OUT.., [more]);
    }
    format!("{} ({})", shown.join(", "), size(*bytes))
}

/// For `show NAME`.
pub fn account(plan: &Plan, carried: Carried) -> String {
    let model = carried.model;
    let mut lines = vec![
        format!("{} {}", model.id, model.version),
        format!("Folder: {}", model.folder()),
        format!("Licence: {}", licence(model)),
        format!("Needed by: {}", join(needers(plan, model), ", ")),
        format!(
            "{}, {}:",
            count(carried.files.len(), "file"),
            size(carried.size())
        ),
    ];
    for (path, file) in carried.paths().zip(carried.files) {
        lines.push(format!("  {:>10}  {path}", size(file.size.unwrap_or(0))));
    }
    lines.join("\n")
}

fn needers(plan: &Plan, model: &Model) -> Vec<String> {
    let mut needers = Vec::from_iter(plan.asks_for(model).then(|| "the request".to_owned()));
    let others = plan.models().filter(|other| other.model.needs(model));
    needers.extend(others.map(|other| other.model.id.to_string()));
    needers
}

pub fn json(plan: &Plan, carried: Carried) -> Value {
    let model = carried.model;
    json!({
        "id": model.id,
        "name": model.name(),
        "version": model.version,
        "license": model.license,
        "size": carried.size(),
        "path": model.folder(),
        "left_out": model.left_out,
        "asked": plan.asks_for(model),
        "base": model.base,
        "code_from": model.code_from,
    })
}
