//! `torchferry mirrors`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use url::Url;

use super::console::Console;
use super::global::Global;
use super::report;
use crate::base::text::{join, size};
use crate::error::{Error, Result};
use crate::ferry::Context;
use crate::mirror::{Layout, Mirror, Mirrors, Tree, child};
use crate::resolve::Sample;
use crate::target::Variant;

/// List the mirrors, measure them, or print settings for other tools
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry mirrors
  torchferry mirrors test
  torchferry mirrors config pip --mirror tsinghua,aliyun --cuda 12.1")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Measure each mirror's latency and speed, with at most 2 MiB from each source
    #[command(after_help = "Example:\n  torchferry mirrors test --mirror tsinghua,ustc")]
    Test,
    /// Print the settings that point pip, uv or conda at the first mirrors listed
    #[command(after_help = "Example:\n  torchferry mirrors config conda --mirror tsinghua")]
    Config {
        /// The tool to configure
        tool: Tool,
        /// Include the torch index of this variant
        #[arg(long, visible_alias = "variant", value_name = "V")]
        cuda: Option<String>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Tool {
    Pip,
    Uv,
    Conda,
}

impl Args {
    pub async fn run(self, global: &Global, console: &Arc<Console>) -> Result<()> {
        let mirrors = global.mirrors()?;
        match self.action {
            None if global.json => console.json(&json!({"version": 1, "mirrors": mirrors.0.iter().map(describe).collect::<Vec<_>>()})),
            None => console.data(join(mirrors.0.iter().map(listing), "\n")),
            Some(Action::Test) => {
                let samples = Context::new(global.ferry(console)?).sample_mirrors().await?;
                if global.json { console.json(&json!({"version": 1, "mirrors": samples})) } else { console.data(measurements(&samples)) }?;
                if samples.iter().all(|sample| sample.error.is_some()) {
                    return Err(Error::network("No mirror works").hint("Check the connection, and any proxy settings"));
                }
                Ok(())
            }
            Some(Action::Config { tool, cuda }) => {
                let text = settings(&mirrors, tool, cuda.as_deref().map(str::parse).transpose()?)?;
                if global.json { console.json(&json!({"version": 1, "text": text})) } else { console.data(text) }
            }
        }
    }
}

fn describe(mirror: &Mirror) -> serde_json::Value {
    let sources: BTreeMap<_, _> =
        mirror.trees.iter().map(|(tree, url)| (tree.to_string(), url.public())).collect();
    json!({"name": mirror.name, "origin": mirror.origin, "polite": mirror.polite, "sources": sources})
}

fn listing(mirror: &Mirror) -> String {
    let traits = [(mirror.origin, " (origin)"), (mirror.polite, " (polite)")]
        .into_iter()
        .filter(|(has, _)| *has)
        .map(|(_, text)| text);
    let sources = mirror
        .trees
        .iter()
        .map(|(tree, url)| format!("\n  {:<18} {}", tree.to_string(), url.public()));
    format!("{}{}{}", mirror.name, join(traits, ""), join(sources, ""))
}

fn measurements(samples: &[Sample]) -> String {
    let row = |sample: &Sample| {
        let latency = sample.latency_ms.map_or("-".to_owned(), |latency| format!("{latency} ms"));
        let speed =
            sample.bytes_per_second.map_or("-".to_owned(), |speed| format!("{}/s", size(speed)));
        vec![
            sample.name.clone(),
            sample.source.clone(),
            latency,
            speed,
            sample.error.clone().unwrap_or_default(),
        ]
    };
    report::table(
        [["Mirror", "Source", "Latency", "Speed"].map(str::to_owned).to_vec()]
            .into_iter()
            .chain(samples.iter().map(row)),
        &[2, 3],
    )
}

fn settings(mirrors: &Mirrors, tool: Tool, variant: Option<Variant>) -> Result<String> {
    let first = |tree: &Tree| {
        mirrors.0.iter().find_map(|mirror| Some((mirror.trees.get(tree)?.public(), mirror.layout)))
    };
    let missing = |what: &str| {
        Error::usage(format!("No mirror in use has a {what} source"))
            .hint("`torchferry mirrors` lists what each has")
    };
    let quoted = |url: &Url| json!(url.as_str().trim_end_matches('/')).to_string();
    if tool == Tool::Conda {
        let channels: std::collections::BTreeSet<_> =
            mirrors.0.iter().flat_map(|mirror| mirror.trees.keys()).collect();
        let (mut defaults, mut custom) = (String::new(), String::new());
        for tree in channels {
            let (Tree::Conda(name), Some((url, _))) = (tree, first(tree)) else { continue };
            match url.join("..") {
                _ if ["main", "free", "msys2"].contains(&name.as_str()) => {
                    defaults += &format!("\n  - {}", quoted(&url))
                }
                // conda appends the channel's name.
                Ok(parent) if child(&parent, &format!("{name}/")) == url => {
                    custom += &format!("\n  {}: {}", json!(name), quoted(&parent))
                }
                _ => custom += &format!("\n  # Pass `-c {url}` for {}", json!(name)),
            }
        }
        let sections = [("default_channels:", defaults), ("custom_channels:", custom)];
        let text = join(
            sections
                .iter()
                .filter(|(_, body)| !body.is_empty())
                .map(|(key, body)| format!("{key}{body}")),
            "\n",
        );
        return if text.is_empty() {
            Err(missing("conda"))
        } else {
            Ok(format!("# ~/.condarc\n{text}"))
        };
    }
    let (pypi, _) = first(&Tree::Pypi).ok_or_else(|| missing("pypi"))?;
    let folder = |variant: Variant| {
        first(&Tree::Torch)
            .map(|(url, layout)| (child(&url, &format!("{variant}/")), layout))
            .ok_or_else(|| missing("torch"))
    };
    let torch = variant.map(folder).transpose()?;
    Ok(match (tool, torch) {
        (Tool::Pip, torch) => pip_settings(&pypi, torch),
        (_, torch) => {
            let format = |layout| if layout == Layout::Flat { "format = \"flat\"\n" } else { "" };
            let torch = torch.map(|(url, layout)| {
                format!("[[index]]\nurl = {}\n{}\n", json!(url), format(layout))
            });
            format!(
                "# uv.toml\n{}[[index]]\nurl = {}\ndefault = true",
                torch.unwrap_or_default(),
                quoted(&pypi)
            )
        }
    })
}

/// pip takes the newest version from all of its sources, so beside PyPI it would pass a variant over.
fn pip_settings(pypi: &Url, torch: Option<(Url, Layout)>) -> String {
    let mut lines = vec!["# pip.conf (pip.ini on Windows)".to_owned(), "[global]".to_owned()];
    match &torch {
        None => lines.push(format!("index-url = {pypi}")),
        Some((folder, layout)) => {
            lines.push(match layout {
                Layout::Index => format!("index-url = {folder}"),
                Layout::Flat => format!("no-index = true\nfind-links = {folder}"),
            });
            lines.push(
                "# With PyPI as well, pip would take its newer torch, which is another variant."
                    .to_owned(),
            );
            lines.push(
                "# Once torch is installed, use this in their place for other packages:".to_owned(),
            );
            lines.push(format!("# index-url = {pypi}"));
        }
    }
    let sources = torch.iter().map(|(folder, _)| folder).chain([pypi]);
    let mut plain: Vec<_> =
        sources.filter(|url| url.scheme() == "http").filter_map(Url::host_str).collect();
    plain.dedup();
    if !plain.is_empty() {
        lines.push(format!("trusted-host = {}", plain.join(" ")));
    }
    lines.join("\n")
}
