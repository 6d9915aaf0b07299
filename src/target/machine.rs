//! A machine as `probe` records it, or as nvidia-smi's output shows it.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Driver, MajorMinor, Platform, Python};
use crate::base::text::{pattern, read_user_file};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    pub version: u32,
    pub platform: Option<Platform>,
    pub glibc: Option<MajorMinor>,
    pub macos: Option<MajorMinor>,
    pub python: Option<Python>,
    pub driver: Option<Driver>,
    pub driver_cuda: Option<MajorMinor>,
    pub gpus: Vec<Card>,
    /// What went wrong while this machine was being asked.
    #[serde(skip)]
    pub trouble: Option<String>,
}

/// A GPU as the driver reports it. The name may be cut short.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Card {
    pub name: String,
    pub capability: Option<MajorMinor>,
    /// Four hex digits.
    pub pci_id: Option<String>,
}

impl Machine {
    pub fn on(platform: Platform) -> Self {
        Self { version: FORMAT, platform: Some(platform), ..Self::default() }
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        Self::parse(&read_user_file(path)?).map_err(|error| error.in_file(path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        const HINT: &str =
            "On the target, save the output of `torchferry probe` or of `nvidia-smi`";
        if text.trim_start().starts_with('{') {
            let machine: Self =
                serde_json::from_str(text).map_err(|error| Error::input(error).hint(HINT))?;
            return match machine.version {
                FORMAT => Ok(machine),
                0 => Err(Error::input("It is JSON, but not from `torchferry probe`").hint(HINT)),
                newer => Err(Error::input(format!("It has format version {newer}"))
                    .hint("Upgrade torchferry")),
            };
        }
        let machine = Self::from_nvidia_smi(&console::strip_ansi_codes(text));
        if machine.driver.is_none() && machine.gpus.is_empty() {
            return Err(Error::input("It names no GPU and no driver")
                .hint(HINT)
                .hint("If nvidia-smi printed an error, mend the driver, or use `--gpu`"));
        }
        Ok(machine)
    }

    /// Reads the table of any era, the `-L` list, or the CSV form. Spacing varies, so only labels count.
    pub fn from_nvidia_smi(text: &str) -> Self {
        static DRIVER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)(?:Driver|KMD) Version\s*:\s*(\d[\d.]*)"));
        static CUDA: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)"));
        static ROW: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?i)^\s*\|\s*\d+\s+(\S.*?)\s+(On|Off|WDDM|TCC|MCDM|N/A)\s*\|")
        });
        static LISTED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\s*(?:GPU \d+: (.+?) \(UUID|Product Name\s*: (.+?)\s*$)"));
        // A process's row begins like a card's, and goes on with a number or `N/A` in place of a name.
        static PROCESSES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"(?i)^\s*\|\s*(?:(?:Compute )?Processes:|MIG devices:|\d+\s+(?:N/A|\d+)\s)")
        });
        static WINDOWS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\b(?:WDDM|TCC|MCDM|Driver-Model)\b|\b[A-Za-z]:\\|\.exe\b"));
        let is_on_windows = WINDOWS.is_match(text);
        let mut machine = Self {
            driver: DRIVER.captures(text).and_then(|found| found[1].parse().ok()),
            driver_cuda: CUDA.captures(text).and_then(|found| found[1].parse().ok()),
            ..Self::default()
        };
        for line in text.lines() {
            if PROCESSES.is_match(line) {
                continue;
            }
            if let Some(row) = ROW.captures(line) {
                // Only Linux has a persistence mode. Under WSL the prompt may still be Windows'.
                let is_windows = match row[2].to_uppercase().as_str() {
                    "ON" | "OFF" => false,
                    "N/A" => is_on_windows,
                    _ => true,
                };
                machine.platform =
                    Some(if is_windows { Platform::Windows } else { Platform::Linux });
                machine.gpus.push(Card { name: row[1].to_owned(), ..Card::default() });
            } else if let Some(name) =
                LISTED.captures(line).and_then(|found| found.get(1).or(found.get(2)))
            {
                machine.gpus.push(Card { name: name.as_str().to_owned(), ..Card::default() });
            }
        }
        if machine.gpus.is_empty() && machine.driver.is_none() {
            machine.read_csv(text);
        }
        machine.platform = machine.platform.or(is_on_windows.then_some(Platform::Windows));
        machine
    }

    /// The columns are whichever were asked for, so each cell is known by its shape.
    fn read_csv(&mut self, text: &str) {
        static PCI: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^0x([0-9a-f]{4})10de$"));
        static CAPABILITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[1-9]\d?\.\d$"));
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)^(?:NVIDIA |Orin|Thor|Jetson|GeForce|Tesla|Quadro|TITAN|GRID|[GR]TX|[A-Z]{1,2}\d{2,3}[\w -]*$)",
            )
        });
        for line in text.lines() {
            let mut card = Card::default();
            for cell in
                line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"').trim())
            {
                if let Some(found) = PCI.captures(cell) {
                    card.pci_id = Some(found[1].to_lowercase());
                } else if CAPABILITY.is_match(cell) {
                    card.capability = cell.parse().ok();
                } else if cell.contains('.') && cell.parse::<Driver>().is_ok() {
                    self.driver = self.driver.or(cell.parse().ok());
                } else if card.name.is_empty() && NAME.is_match(cell) {
                    card.name = cell.to_owned();
                }
            }
            self.gpus.extend((card != Card::default()).then_some(card));
        }
    }
}
