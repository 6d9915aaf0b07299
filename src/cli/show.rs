//! `torchferry show`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::console::Console;
use super::global::Global;
use super::{models, report};
use crate::base::text::{join, size};
use crate::error::{Error, Result};
use crate::plan::{Artifact, Model, Role};
use crate::show::{Inventory, sbom};

const MOST_NEEDERS: usize = 3;

/// Show, offline, what is in a bundle: sizes, licences, and who needs what
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry show usb/torch
  torchferry show usb/torch sympy
  torchferry show usb/torch --sbom")]
pub struct Args {
    /// The bundle's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A package or a model, to learn why it is there
    #[arg(value_name = "NAME")]
    name: Option<String>,
    /// Check every digest, and print a CycloneDX SBOM
    #[arg(long, conflicts_with = "name")]
    sbom: bool,
}

impl Args {
    pub fn run(self, global: &Global, console: &Console) -> Result<()> {
        let inventory = &Inventory::of(&self.folder, self.sbom)?;
        if self.sbom {
            return console.json(&sbom::document(inventory));
        }
        let plan = &inventory.plan;
        if let Some(name) = &self.name
            && let Some(model) = plan.models().find(|carried| is_named(carried.model, name))
        {
            let mut document = report::plan_json(plan);
            document["files"] = model.files.iter().map(report::file_json).collect();
            return console.json_or(global.json, &document, models::account(plan, model));
        }
        let files = plan.packages();
        let mut shown = match &self.name {
            Some(name) => named(inventory, name)?,
            None => (0..files.len()).collect(),
        };
        shown.sort_by_key(|index| Reverse(files[*index].size));

        let mut document = report::plan_json(plan);
        let mut entries: Vec<_> = shown
            .iter()
            .map(|shown_index| file_json(inventory, *shown_index))
            .collect();
        if self.name.is_none() {
            entries.extend(
                plan.models()
                    .flat_map(|carried| carried.files)
                    .map(report::file_json),
            );
        }
        document["files"] = entries.into();
        let text = match self.name {
            Some(_) => join(
                shown
                    .iter()
                    .map(|shown_index| account(inventory, *shown_index)),
                "\n\n",
            ),
            None => table(inventory, &shown),
        };
        console.json_or(global.json, &document, text)
    }
}

fn is_named(model: &Model, name: &str) -> bool {
    let id = name.parse().ok();
    model.name().eq_ignore_ascii_case(name) || model.ids().any(|other| Some(other) == id.as_ref())
}

fn named(inventory: &Inventory, name: &str) -> Result<Vec<usize>> {
    let plan = &inventory.plan;
    let project = name.parse().ok();
    let is_it = |file: &Artifact| {
        file.name().eq_ignore_ascii_case(name)
            || (project.as_ref()).is_some_and(|name| file.projects().contains(name))
    };
    let found: Vec<_> = (0..plan.packages().len())
        .filter(|place| is_it(&plan.files[*place]))
        .collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let have = plan.assumed();
    let is_assumed = have.conda_build(name).is_some()
        || project.is_some_and(|name| have.projects().contains_key(&name));
    let hint = if is_assumed {
        "The machine has it already"
    } else {
        "Without a name, `show` lists what is there"
    };
    Err(Error::input(format!("The bundle has no {name}")).hint(hint))
}

fn licence(inventory: &Inventory, index: usize) -> String {
    let stated = inventory.items[index].licence.as_ref();
    stated.map_or("not stated".to_owned(), ToString::to_string)
}

/// For a file that neither the request nor another file names.
fn other_reason(inventory: &Inventory, file: &Artifact) -> &'static str {
    if file.role == Role::Tool {
        "the install script"
    } else if file.kind().manager().is_none() || inventory.plan.spec.have.is_empty() {
        "the request"
    } else {
        "what is on the machine"
    }
}

fn table(inventory: &Inventory, shown: &[usize]) -> String {
    let plan = &inventory.plan;
    let heading = ["Package", "Version", "Size", "Licence", "Needed by"];
    let mut rows = vec![heading.map(str::to_owned).to_vec()];
    for &index in shown {
        let (file, item) = (&plan.files[index], &inventory.items[index]);
        let names = item.needed_by.iter().map(|need| plan.files[need.by].name());
        let mut needers = Vec::from_iter(item.asked_as.as_ref().map(|_| "the request".to_owned()));
        needers.extend(BTreeSet::from_iter(names).into_iter().map(str::to_owned));
        if needers.is_empty() {
            needers.push(other_reason(inventory, file).to_owned());
        } else if needers.len() > MOST_NEEDERS + 1 {
            let more = format!("{} more", needers.len() - MOST_NEEDERS);
            needers.splice(MOST_NEEDERS.., [more]);
        }
        let mut row = report::row(file);
        row.pop();
        row.push(format!("{:.40}", licence(inventory, index)));
        row.push(needers.join(", "));
        rows.push(row);
    }
    report::between_target_and_total(plan, &super::table::table(rows, &[2]))
}

fn account(inventory: &Inventory, index: usize) -> String {
    let files = &inventory.plan.files;
    let (file, item) = (&files[index], &inventory.items[index]);
    let mut lines = vec![
        format!("{} {}", file.name, file.version),
        format!("File: {} ({})", file.path(), size(file.size.unwrap_or(0))),
        format!("Licence: {}", licence(inventory, index)),
        "Needed by:".to_owned(),
    ];
    lines.extend(
        item.asked_as
            .iter()
            .map(|line| format!("  the request: {line}")),
    );
    for need in &item.needed_by {
        let by = &files[need.by];
        lines.push(format!("  {} {}: {}", by.name, by.version, need.line));
    }
    let chain = inventory.chain_above(index);
    let top = chain[chain.len() - 1];
    let reason = match inventory.items[top].asked_as {
        Some(_) => "the request",
        None => other_reason(inventory, &files[top]),
    };
    if chain.len() > 1 {
        let names = chain.iter().rev().map(|step| files[*step].name());
        lines.push(format!("Path: {reason} -> {}", join(names, " -> ")));
    } else if item.asked_as.is_none() {
        lines.push(format!("  {reason}"));
    }
    lines.join("\n")
}

fn file_json(inventory: &Inventory, index: usize) -> Value {
    let (files, item) = (&inventory.plan.files, &inventory.items[index]);
    let mut entry = report::file_json(&files[index]);
    entry["license"] = json!(item.licence.as_ref().map(ToString::to_string));
    entry["asked"] = json!(item.asked_as.is_some());
    let needs = item.needed_by.iter();
    entry["needed_by"] = needs
        .map(|need| json!({"name": files[need.by].name, "requirement": need.line}))
        .collect();
    entry
}
