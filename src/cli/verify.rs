//! `torchferry verify`.

use std::path::PathBuf;

use super::console::Console;
use super::global::Global;
use super::report;
use crate::base::text::{count, size};
use crate::bundle::verify_with;
use crate::error::Result;

/// Check, offline, that a bundle is whole and complete for its target, and its libraries fit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  torchferry verify usb/torch")]
pub struct Args {
    /// The bundle's folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global, console: &Console) -> Result<()> {
        let plan = verify_with(&self.folder, global.store().as_ref())?;
        if global.json {
            console.json(&report::plan_json(&plan))?;
        }
        console.status(format!(
            "OK: {} ({}), whole and complete for {}",
            count(plan.files.len(), "file"),
            size(plan.size()),
            plan.target
        ));
        report::notes(console, &plan.notes);
        Ok(())
    }
}
