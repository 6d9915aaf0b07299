//! Made-up conda packages, in channels laid out like Tsinghua's.

use std::io::Write;

use serde_json::{Value, json};

use super::packages::sha256;
use super::server::Server;

pub const CHANNELS: [(&str, &str); 6] = [
    ("pytorch", "cloud/pytorch"),
    ("nvidia", "cloud/nvidia"),
    ("conda-forge", "cloud/conda-forge"),
    ("main", "pkgs/main"),
    ("free", "pkgs/free"),
    ("msys2", "pkgs/msys2"),
];

#[derive(Clone)]
pub struct Conda {
    pub filename: String,
    pub record: Value,
    pub bytes: Vec<u8>,
}

/// `name version build`, with its dependencies.
pub fn conda(identity: &str, depends: &[&str]) -> Conda {
    conda_holding(identity, depends, &[])
}

/// The same, with more files inside, each a path and its content.
pub fn conda_holding(identity: &str, depends: &[&str], files: &[(&str, &str)]) -> Conda {
    let [name, version, build] = identity.split(' ').collect::<Vec<_>>()[..] else {
        panic!("three words are needed")
    };
    let mut archive = tar::Builder::new(bzip2::write::BzEncoder::new(
        Vec::new(),
        bzip2::Compression::fast(),
    ));
    let (program, on_windows) = (format!("bin/{name}"), format!("Library/bin/{name}.exe"));
    for (path, content) in [(program.as_str(), identity), (&on_windows, identity)]
        .iter()
        .chain(files)
    {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive
            .append_data(&mut header, path, content.as_bytes())
            .unwrap();
    }
    let bytes = archive.into_inner().unwrap().finish().unwrap();
    let record = json!({"name": name, "version": version, "build": build, "build_number": 0, "depends": depends, "size": bytes.len(), "sha256": sha256(&bytes)});
    Conda {
        filename: format!("{name}-{version}-{build}.tar.bz2"),
        record,
        bytes,
    }
}

impl Conda {
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.record[key] = value.into();
        self
    }
}

impl Server {
    /// Adds packages to `folder`, such as `pkgs/main/win-64`, and writes its repodata in every
    /// form.
    pub fn channel(&self, folder: &str, packages: &[Conda]) -> &Self {
        let index = format!("/anaconda/{folder}/repodata.json");
        let mut repodata: Value = self
            .get(&index)
            .map_or(json!({"packages": {}, "packages.conda": {}}), |text| {
                serde_json::from_slice(&text).unwrap()
            });
        for package in packages {
            let section = if package.filename.ends_with(".conda") {
                "packages.conda"
            } else {
                "packages"
            };
            repodata[section][&package.filename] = package
                .clone()
                .with("subdir", folder.rsplit('/').next())
                .record;
            self.put(
                &format!("/anaconda/{folder}/{}", package.filename),
                package.bytes.clone(),
            );
        }
        let text = repodata.to_string();
        let mut bz2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        bz2.write_all(text.as_bytes()).unwrap();
        self.put(&format!("{index}.bz2"), bz2.finish().unwrap());
        self.put(
            &format!("{index}.zst"),
            zstd::encode_all(text.as_bytes(), 1).unwrap(),
        )
        .put(&index, text)
    }
}
