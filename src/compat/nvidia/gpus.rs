//! From a GPU's name, as people type it or as nvidia-smi cuts it, to its compute capability.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::base::text::{join, pattern};
use crate::compat::table;
use crate::compat::table::{Confidence, words};
use crate::error::{Error, Result};
use crate::target::{Card, Gpu, MajorMinor};

#[derive(Deserialize)]
pub struct Row {
    pub name: String,
    pub capability: MajorMinor,
    #[serde(deserialize_with = "words")]
    pci_ids: Vec<String>,
    confidence: Confidence,
}

pub static GPUS: LazyLock<Vec<Row>> =
    LazyLock::new(|| table::load(include_str!("../data/gpus.csv")));
static TOKENS: LazyLock<Vec<Vec<String>>> =
    LazyLock::new(|| GPUS.iter().map(|row| tokens(&row.name)).collect());

/// Words that people leave out. Each tells cards apart, so they count whenever they are given.
const FAMILIES: [&str; 8] = ["geforce", "tesla", "quadro", "grid", "jetson", "gtx", "rtx", "gt"];
/// Words that name a form of a card, which the table may not list separately.
const FORMS: [&str; 9] =
    ["laptop", "max", "q", "design", "pcie", "sxm", "oem", "generation", "lhr"];
const SUGGESTIONS: usize = 5;
const LONGEST_NAME: usize = 100;

/// Runs of letters and runs of digits, so that `gtx1060` and `GTX 1060` agree.
fn tokens(name: &str) -> Vec<String> {
    static RUN: LazyLock<Regex> = LazyLock::new(|| pattern(r"geforce|[a-z]+|\d+"));
    let lower = name.to_lowercase().replace("nvidia", "");
    let runs =
        RUN.find_iter(&lower).map(|run| run.as_str()).filter(|run| !["gpu", "with"].contains(run));
    runs.map(|run| if ["mobile", "notebook"].contains(&run) { "laptop" } else { run }.to_owned())
        .collect()
}

/// Reads `--gpu`: a name, `sm_86` or `8.6`.
pub fn parse(text: &str) -> Result<Gpu> {
    static CAPABILITY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^(?:(?:sm|compute|cc)[_ -]?(\d{1,2})\.?(\d)[af]?|(\d{1,2})\.(\d))$")
    });
    let capability = CAPABILITY.captures(text.trim()).and_then(|found| {
        join(found.iter().skip(1).flatten().map(|part| part.as_str()), ".").parse().ok()
    });
    capability.map_or_else(|| by_name(text.trim()), |capability| Ok(Gpu { name: None, capability }))
}

/// Identifies a card by what the driver said, else by its PCI ID, else by its name.
pub fn identify(card: &Card) -> Result<Gpu> {
    let by_id = || {
        GPUS.iter()
            .find(|row| card.pci_id.as_ref().is_some_and(|id| row.pci_ids.contains(id)))
            .map(|row| row.capability)
    };
    let name = Some(card.name.chars().take(LONGEST_NAME).collect::<String>())
        .filter(|name| !name.is_empty());
    card.capability
        .or_else(by_id)
        .map_or_else(|| by_name(&card.name), |capability| Ok(Gpu { name, capability }))
}

/// Whether a name's capability was derived from its chip instead of read in NVIDIA's list.
pub fn is_inferred(gpu: &Gpu) -> bool {
    GPUS.iter()
        .any(|row| Some(&row.name) == gpu.name.as_ref() && row.confidence == Confidence::Inferred)
}

fn by_name(name: &str) -> Result<Gpu> {
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let (typed, is_cut) = (tokens(&name), name.ends_with("..."));
    let rows = || GPUS.iter().zip(TOKENS.iter());
    let ends_with = |typed: &[String]| {
        let fits = |own: &[String]| {
            own.strip_suffix(typed).is_some_and(|left_out| {
                left_out.iter().all(|word| FAMILIES.contains(&word.as_str()))
            })
        };
        rows()
            .filter(|(_, own)| !typed.is_empty() && fits(own))
            .map(|(row, _)| row)
            .collect::<Vec<_>>()
    };
    let is_exact =
        |own: &[String]| own == typed || own.strip_prefix(&["geforce".to_owned()]) == Some(&typed);
    let exact: Vec<_> = rows().filter(|(_, own)| is_exact(own)).map(|(row, _)| row).collect();
    let plain = without_forms(&typed);
    let candidates = if is_cut {
        rows()
            .filter(|(_, own)| own.concat().starts_with(&typed.concat()))
            .map(|(row, _)| row)
            .collect()
    } else {
        // With a family word left out, `TITAN X` may as well be the start of `TITAN X Pascal`.
        let starts = |own: &Vec<String>| {
            !plain.is_empty()
                && own
                    .iter()
                    .skip_while(|word| FAMILIES.contains(&word.as_str()) && !plain.contains(word))
                    .take(plain.len())
                    .eq(&plain)
        };
        let begun: Vec<_> = rows()
            .filter(|(_, own)| {
                starts(own) && plain.iter().any(|word| !FAMILIES.contains(&word.as_str()))
            })
            .map(|(row, _)| row)
            .collect();
        let unbranded: Vec<_> = plain.iter().skip_while(|word| *word == "tesla").cloned().collect();
        [exact, [ends_with(&typed), ends_with(&plain), begun].concat(), ends_with(&unbranded)]
            .into_iter()
            .find(|tier| !tier.is_empty())
            .unwrap_or_default()
    };
    let mut by_capability = BTreeMap::new();
    candidates.iter().for_each(|row| _ = by_capability.entry(row.capability).or_insert(*row));
    let (problem, near): (_, Vec<&Row>) = match by_capability.values().collect::<Vec<_>>()[..] {
        [only] => {
            let is_that_card = candidates.len() == 1 || !is_cut;
            return Ok(Gpu {
                name: Some(if is_that_card { only.name.clone() } else { name }),
                capability: only.capability,
            });
        }
        [] => {
            let mut all: Vec<_> = rows()
                .map(|(row, own)| (strsim::sorensen_dice(&typed.concat(), &own.concat()), row))
                .collect();
            all.sort_by(|a, b| b.0.total_cmp(&a.0));
            (
                "is not a GPU that this torchferry knows",
                all.into_iter()
                    .filter(|(likeness, _)| *likeness > 0.2)
                    .map(|(_, row)| row)
                    .collect(),
            )
        }
        _ => (
            "could be GPUs of different compute capability",
            by_capability.into_values().rev().collect(),
        ),
    };
    let near = join(
        near.iter().take(SUGGESTIONS).map(|row| format!("{} ({})", row.name, row.capability)),
        ", ",
    );
    Err(Error::usage(format!("`{name}` {problem}"))
        .with_hints((!near.is_empty()).then(|| format!("Near matches: {near}")))
        .hint("Give the compute capability, as in `--gpu 8.6`; `nvidia-smi --query-gpu=compute_cap --format=csv` prints it"))
}

/// Drops memory sizes and form words, as in `RTX 2060 6GB with Max-Q Design`.
fn without_forms(tokens: &[String]) -> Vec<String> {
    let is_unit = |word: Option<&String>| word.is_some_and(|word| word == "gb" || word == "g");
    let is_form = |index: usize| {
        FORMS.contains(&tokens[index].as_str())
            || is_unit(tokens.get(index))
            || (is_unit(tokens.get(index + 1)) && tokens[index].len() < 4)
            || (index > 0 && tokens[index - 1] == "sxm")
    };
    (0..tokens.len()).filter(|index| !is_form(*index)).map(|index| tokens[index].clone()).collect()
}
