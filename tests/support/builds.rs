//! A stand-in for every CUDA build of torch in the table, for PyG's pages, and for conda-forge's
//! Pythons.

use super::channel::conda;
use super::packages::{Package, wheel};
use super::server::Server;
use super::site::Style;

/// One wheel of torch for Linux.
pub struct Build {
    pub torch: String,
    pub torchvision: String,
    pub variant: String,
    /// Python's minor version.
    pub python: u8,
}

impl Build {
    /// Oldest first.
    pub fn all() -> Vec<Self> {
        let table = include_bytes!("../../src/compat/data/releases.csv");
        let mut reader = csv::Reader::from_reader(&table[..]);
        let mut builds = Vec::new();
        for row in reader.deserialize::<std::collections::HashMap<String, String>>() {
            let row = row.unwrap();
            let minor = |column: &str| row[column][2..].parse::<u8>().unwrap();
            let variants = row["linux"]
                .split(' ')
                .chain(row["linux_inferred"].split(' '));
            for variant in
                variants.filter(|name| name.starts_with("cu") && row["folder"].is_empty())
            {
                builds.extend(
                    (minor("python_min")..=minor("python_max")).map(|python| Self {
                        torch: row["torch"].clone(),
                        torchvision: row["torchvision"].clone(),
                        variant: variant.to_owned(),
                        python,
                    }),
                );
            }
        }
        builds
    }

    /// Such as `(2, 5)`.
    pub fn series(&self) -> (u8, u8) {
        let mut parts = self.torch.split('.').map(|part| part.parse().unwrap());
        (parts.next().unwrap(), parts.next().unwrap())
    }

    /// An extension's wheel for this build, labelled as PyG's are.
    pub fn extension(&self, release: &str) -> Package {
        let (major, minor) = self.series();
        compiled(
            &format!("{release}+pt{major}{minor}{}", self.variant),
            self.python,
        )
    }
}

/// A wheel for one Python on Linux.
pub fn compiled(release: &str, python: u8) -> Package {
    let pymalloc = if python < 8 { "m" } else { "" };
    wheel(&format!(
        "{release}-cp3{python}-cp3{python}{pymalloc}-linux_x86_64"
    ))
}

impl Server {
    /// torch and torchvision, every Python, and the tools.
    pub fn every_build(&self) -> &Self {
        for build in Build::all() {
            let Build {
                variant, python, ..
            } = &build;
            let torch = compiled(&format!("torch-{}+{variant}", build.torch), *python);
            let vision = compiled(
                &format!("torchvision-{}+{variant}", build.torchvision),
                *python,
            );
            self.torch_as(Style::SIDE_FILE, variant, &[torch.requires(&["filelock"])]);
            let path = format!("/whl/{variant}/{}", vision.filename);
            if self.get(&path).is_none() {
                self.torch_as(Style::SIDE_FILE, variant, &[vision.requires(&["torch"])]);
            }
        }
        let pythons = (5..=15).map(|minor| conda(&format!("python 3.{minor}.1 0_cpython"), &[]));
        let mut packages: Vec<_> = pythons.collect();
        packages.extend([
            conda("pip 24.0 0", &["python"]),
            conda("micromamba 2.0.0 0", &[]),
        ]);
        let plain = ["filelock-3", "pip-25", "setuptools-59", "wheel-1"].map(wheel);
        self.channel("cloud/conda-forge/linux-64", &packages)
            .channel("cloud/conda-forge/noarch", &[])
            .pypi_as(Style::SIDE_FILE, &plain)
    }

    /// Puts whatever `wheel_for` gives on each build's page.
    pub fn pyg(&self, wheel_for: impl Fn(&Build) -> Option<Package>) -> &Self {
        for build in Build::all() {
            if let Some(package) = wheel_for(&build) {
                let folder = format!("torch-{}+{}", build.torch, build.variant);
                let href = format!("{folder}/{}", package.filename);
                let (page, path) = (
                    format!("/pyg/whl/{folder}.html"),
                    format!("/pyg/whl/{href}"),
                );
                self.publish(
                    &page,
                    &path,
                    &href.replace('+', "%2B"),
                    &package,
                    Style::NO_DIGEST,
                );
            }
        }
        self
    }

    /// This server as the only mirror, of PyG too.
    pub fn entry_with_pyg(&self) -> String {
        format!(
            "{}urls.'https://data.pyg.org' = '{}/pyg'\n",
            self.entry("a"),
            self.url
        )
    }
}
