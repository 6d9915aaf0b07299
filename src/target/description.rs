//! What a machine's own programs and files say of it: the README's lines, rocminfo, /etc/os-release.
//! Each fact is known by the shape of its line, so they may come in any order.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Card, Gfx, Machine, Maker, Platform, nvidia_smi};
use crate::base::text::pattern;

type Reader = fn(&mut Description, &[&str]);

#[derive(Default)]
struct Description {
    machine: Machine,
    /// Something that only Linux has was seen.
    is_linux: bool,
    /// From `nvidia-smi --query-gpu`, whose names are whole.
    queried: Vec<Card>,
    /// NVIDIA's, from Windows' list of adapters.
    adapters: Vec<Card>,
    /// rocminfo's last agent is a GPU, whose name is yet to come.
    awaits_name: bool,
    release: HashMap<String, String>,
    /// `uname` has named a machine that PyTorch is not built for.
    foreign: Option<String>,
}

static SHAPES: LazyLock<Vec<(Regex, Reader)>> = LazyLock::new(|| {
    let shapes: [(&str, Reader); 13] = [
        (
            r"^(Linux|Darwin) (?:.* )?(x86_64|aarch64|arm64|i\d86|armv\w+|ppc\w*|loongarch64|mips\w*|riscv64|s390x|sw_64)\b",
            Description::uname,
        ),
        (r"^Microsoft Windows\b", |described, _| {
            described.machine.platform = Some(Platform::Windows)
        }),
        (r"^(?:glibc|ldd \(.*\)) (2\.\d+)", |described, found| {
            (described.machine.glibc, described.is_linux) = (found[0].parse().ok(), true);
        }),
        (r"^ProductVersion:\s*([\d.]+)", |described, found| {
            described.machine.macos = found[0].parse().ok()
        }),
        (r"^Python (3\.\d+\.\d+)(.*)", Description::python),
        (r"gfx_target_version (\d+)$", |described, found| {
            described.add_amd(found[0].parse().ok().and_then(Gfx::of_kernel));
        }),
        (r"^(?:Name:\s*)?(gfx\w+)$", |described, found| {
            described.awaits_name = described.add_amd(found[0].parse().ok())
        }),
        (r"^Marketing Name:\s*(.*)", Description::marketing_name),
        (r"PCI_ID=8086:([0-9A-Fa-f]{4})$", Description::intel_id),
        (r"^([A-Z_]+)=(.*)", |described, found| {
            let value = found[1].trim_matches(['"', '\'']);
            described
                .release
                .insert(found[0].to_owned(), value.to_owned());
        }),
        (r"^(AMD|Radeon|Intel)\b[^,:]*$", Description::adapter),
        (r"^(NVIDIA) [^,:;\t]*$", Description::adapter),
        (r"^([A-Za-z][^,]*), (\d{1,2}\.\d)$", |described, found| {
            described.queried.push(Card {
                name: found[0].to_owned(),
                capability: found[1].parse().ok(),
                ..Card::default()
            });
        }),
    ];
    shapes.map(|(shape, read)| (pattern(shape), read)).into()
});

/// The error is the name of a system and processor that PyTorch is not built for.
pub fn parse(text: &str) -> Result<Machine, String> {
    let mut description = Description::default();
    let mut rest = String::new();
    for line in text.lines().map(str::trim) {
        let mut shapes = SHAPES.iter();
        match shapes.find_map(|(shape, read)| Some((shape.captures(line)?, read))) {
            Some((groups, read)) => {
                let groups = groups.iter().skip(1).flatten().map(|found| found.as_str());
                // The whole line follows the groups.
                read(&mut description, &Vec::from_iter(groups.chain([line])));
            }
            None => rest += &format!("{line}\n"),
        }
    }
    description.finish(nvidia_smi::parse(&rest))
}

impl Description {
    fn uname(&mut self, found: &[&str]) {
        let name = format!("{}-{}", found[0], found[1]);
        self.machine.platform = name.parse().ok();
        self.foreign = self.machine.platform.is_none().then_some(name);
    }

    /// The first is the one that `python` runs.
    fn python(&mut self, found: &[&str]) {
        let mark = if found[1].contains("free-threading") {
            "t"
        } else {
            ""
        };
        let python = format!("{}{mark}", found[0]).parse().ok();
        self.machine.python = self.machine.python.or(python);
    }

    /// Returns whether there was one to add.
    fn add_amd(&mut self, gfx: Option<Gfx>) -> bool {
        self.is_linux = true;
        let is_gpu = gfx.is_some();
        self.machine.gpus.extend(gfx.map(|gfx| Card {
            maker: Some(Maker::Amd),
            gfx: Some(gfx),
            ..Card::default()
        }));
        is_gpu
    }

    fn marketing_name(&mut self, found: &[&str]) {
        if std::mem::take(&mut self.awaits_name)
            && let Some(card) = self.machine.gpus.last_mut()
        {
            found[0].clone_into(&mut card.name);
        }
    }

    fn intel_id(&mut self, found: &[&str]) {
        self.is_linux = true;
        self.machine.gpus.push(Card {
            maker: Some(Maker::Intel),
            pci_id: Some(found[0].to_lowercase()),
            ..Card::default()
        });
    }

    fn adapter(&mut self, found: &[&str]) {
        let card = |maker| Card {
            name: found[1].to_owned(),
            maker,
            ..Card::default()
        };
        match found[0] {
            "NVIDIA" => self.adapters.push(card(None)),
            "Intel" => self.machine.gpus.push(card(Some(Maker::Intel))),
            _ => self.machine.gpus.push(card(Some(Maker::Amd))),
        }
    }

    /// What /etc/os-release calls the system, the most exact first.
    fn system_names(&self) -> Vec<String> {
        let value = |key: &str| self.release.get(key).map_or("", String::as_str);
        if value("ID").is_empty() && value("NAME").is_empty() && value("PRETTY_NAME").is_empty() {
            return Vec::new();
        }
        // Kylin's desktop is built on Debian's tools, and has the server's name and version.
        let is_desktop = value("ID") == "kylin" && value("ID_LIKE").contains("debian");
        let edition = if is_desktop { " desktop" } else { "" };
        let names = [
            format!("{}{edition}", value("PRETTY_NAME")),
            format!("{} {}", value("NAME"), value("VERSION_ID")),
            format!("{} {}", value("ID"), value("VERSION_ID")),
            value("UBUNTU_CODENAME").to_owned(),
        ];
        names
            .into_iter()
            .filter(|line| !line.trim().is_empty())
            .collect()
    }

    fn finish(mut self, nvidia: Machine) -> Result<Machine, String> {
        if let Some(name) = self.foreign {
            return Err(name);
        }
        self.machine.system_names = self.system_names();
        let is_linux = self.is_linux || !self.machine.system_names.is_empty();
        let implied = nvidia.platform.or(is_linux.then_some(Platform::Linux));
        let lists = [self.queried, nvidia.gpus, self.adapters];
        let mut gpus = lists
            .into_iter()
            .find(|list| !list.is_empty())
            .unwrap_or_default();
        gpus.append(&mut self.machine.gpus);
        Ok(Machine {
            platform: self.machine.platform.or(implied),
            driver: nvidia.driver,
            driver_cuda: nvidia.driver_cuda,
            gpus,
            ..self.machine
        })
    }
}
