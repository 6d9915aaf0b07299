//! What nvidia-smi prints: the table of any era, the `-L` and `-q` lists, and the CSV form.
//! Spacing varies, so only labels and shapes count.

use std::sync::LazyLock;

use regex::Regex;

use super::{Card, Driver, Machine, Platform};
use crate::base::text::pattern;

pub fn parse(text: &str) -> Machine {
    static DRIVER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(?:Driver|KMD) Version\s*:\s*(\d[\d.]*)"));
    static CUDA: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)"));
    static WINDOWS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(?:WDDM|TCC|MCDM|Driver-Model)\b|\b[A-Za-z]:\\|\.exe\b"));
    let looks_like_windows = WINDOWS.is_match(text);
    let mut machine = Machine {
        platform: looks_like_windows.then_some(Platform::Windows),
        driver: DRIVER
            .captures(text)
            .and_then(|found| found[1].parse().ok()),
        driver_cuda: CUDA.captures(text).and_then(|found| found[1].parse().ok()),
        ..Machine::default()
    };
    for line in text.lines() {
        if let Some((name, mode)) = table_row(line) {
            // Only Linux has a persistence mode. Under WSL the prompt may still be Windows'.
            let is_windows = match mode.to_uppercase().as_str() {
                "ON" | "OFF" => false,
                "N/A" => looks_like_windows,
                _ => true,
            };
            machine.platform = Some(if is_windows {
                Platform::Windows
            } else {
                Platform::Linux
            });
            machine.gpus.push(Card {
                name: name.to_owned(),
                ..Card::default()
            });
        } else if let Some(name) = listed_name(line) {
            machine.gpus.push(Card {
                name: name.to_owned(),
                ..Card::default()
            });
        }
    }
    if machine.gpus.is_empty() && machine.driver.is_none() {
        for line in text.lines() {
            read_csv_row(line, &mut machine);
        }
    }
    machine
}

/// A card's name, and its persistence mode or driver model.
fn table_row(line: &str) -> Option<(&str, &str)> {
    static ROW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\s*\|\s*\d+\s+(\S.*?)\s+(On|Off|WDDM|TCC|MCDM|N/A)\s*\|"));
    // A process's row begins like a card's, and goes on with a number or `N/A` in place of a name.
    static PROCESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\s*\|\s*\d+\s+(?:N/A|\d+)\s"));
    if PROCESS.is_match(line) {
        return None;
    }
    let (_, [name, mode]) = ROW.captures(line)?.extract();
    Some((name, mode))
}

fn listed_name(line: &str) -> Option<&str> {
    static LISTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*(?:GPU \d+: (.+?) \(UUID|Product Name\s*: (.+?)\s*$)"));
    let (_, [name]) = LISTED.captures(line)?.extract();
    Some(name)
}

/// The columns are whichever were asked for, so each cell is known by its shape.
fn read_csv_row(line: &str, machine: &mut Machine) {
    static PCI: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^0x([0-9a-f]{4})10de$"));
    static CAPABILITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[1-9]\d?\.\d$"));
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)^(?:NVIDIA |Orin|Thor|Jetson|GeForce|Tesla|Quadro|TITAN|GRID|[GR]TX",
            r"|[A-Z]{1,2}\d{2,3}[\w -]*$)",
        ))
    });
    let mut card = Card::default();
    for cell in line.split([',', ';', '\t']) {
        let cell = cell.trim().trim_matches('"').trim();
        if let Some(found) = PCI.captures(cell) {
            card.pci_id = Some(found[1].to_lowercase());
        } else if CAPABILITY.is_match(cell) {
            card.capability = cell.parse().ok();
        } else if cell.contains('.')
            && let Ok(driver) = cell.parse::<Driver>()
        {
            machine.driver.get_or_insert(driver);
        } else if card.name.is_empty() && NAME.is_match(cell) {
            card.name = cell.to_owned();
        }
    }
    if card != Card::default() {
        machine.gpus.push(card);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;

    #[test]
    fn finds_the_cards_the_driver_and_the_system() {
        let (linux, windows) = (Some(Platform::Linux), Some(Platform::Windows));
        for (text, cards, driver, platform) in [
            (
                "Driver Version: 535.104.05\n|  0  Tesla T4  Off |",
                "Tesla T4",
                Some("535.104.05"),
                linux,
            ),
            (
                "| 0 GeForce GTX 106... WDDM |\n| 0 N/A N/A 1 C+G a.exe N/A |",
                "GeForce GTX 106...",
                None,
                windows,
            ),
            (
                "C:\\> wsl nvidia-smi\n| 0 NVIDIA RTX A4000 On |",
                "NVIDIA RTX A4000",
                None,
                linux,
            ),
            (
                "GPU 0: A10 (UUID: x)\nGPU 1: L4 (UUID: y)",
                "A10|L4",
                None,
                None,
            ),
            (
                "name, driver_version\n\"Tesla T4\", 560.94",
                "Tesla T4",
                Some("560.94"),
                None,
            ),
            ("No devices were found", "", None, None),
        ] {
            let machine = parse(text);
            assert_eq!(join(machine.gpus.iter().map(|card| &card.name), "|"), cards);
            assert_eq!(
                machine.driver,
                driver.map(|driver| driver.parse().unwrap()),
                "{text}"
            );
            assert_eq!(machine.platform, platform, "{text}");
        }
    }
}
