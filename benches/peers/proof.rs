//! What the proof from the binaries costs, on real torch with its NVIDIA wheels. No peer has one.

use std::path::PathBuf;
use std::process::Command;

use regex::Regex;

use crate::TARGET;
use crate::large::Nginx;
use crate::measure::{Run, median, run};
use crate::support::Sandbox;

const TORCH: &str = "2.8.0";

/// Gets the wheels with pip, once.
fn real_wheels() -> Vec<PathBuf> {
    let data = PathBuf::from(std::env::var("TORCHFERRY_TEST_DATA").expect("use benches/run"));
    let folder = data.join(format!("torch-{TORCH}"));
    let flags = "download -q --python-version 3.11 --only-binary :all: --platform \
                 manylinux_2_28_x86_64 --platform manylinux_2_27_x86_64 --platform \
                 manylinux2014_x86_64 -d";
    let mut pip = Command::new("pip");
    pip.args(flags.split(' '))
        .arg(&folder)
        .arg(format!("torch=={TORCH}"));
    assert!(pip.status().unwrap().success());
    let entries = folder.read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn publish(site: &Sandbox) {
    for wheel in real_wheels() {
        let filename = wheel.file_name().unwrap().to_str().unwrap();
        let project = filename
            .split('-')
            .next()
            .unwrap()
            .replace('_', "-")
            .to_lowercase();
        let index = if project == "torch" {
            "whl/cu128"
        } else {
            "simple"
        };
        let sum = run(site, 600, &format!("sha256sum '{}'", wheel.display()));
        let link = format!(
            "<a href='../{filename}#sha256={}'></a>",
            &sum.outcome.stdout[..64]
        );
        site.write(&format!("www/{index}/{project}/index.html"), link);
        std::os::unix::fs::symlink(&wheel, site.path(&format!("www/{index}/{filename}"))).unwrap();
    }
}

fn print_row(title: &str, run: &Run) {
    let own_time = Regex::new(r"The proof took ([\d.]+) s").unwrap();
    println!(
        "| {title} | {:.2} s | {} s | {:.0} MB |",
        run.seconds,
        &own_time.captures(&run.outcome.stderr).unwrap()[1],
        run.peak_megabytes
    );
}

pub fn table() {
    let site = Sandbox::with_mirrors("");
    publish(&site);
    let nginx = Nginx::start(&site);
    let url = &nginx.url;
    let mirrors = format!("[[mirror]]\nname = 'nginx'\npypi = '{url}/simple'\ntorch = '{url}/whl'");
    let fetch = format!(
        "torchferry fetch --torch {TORCH} --torchvision none --cuda 12.8 {TARGET} -o out -v"
    );
    println!("| Run | Whole fetch | The proof | Peak memory |\n|---|---|---|---|");
    let first = || run(&Sandbox::with_mirrors(&mirrors), 600, &fetch);
    print_row("First", &median(3, first));

    let sandbox = Sandbox::with_mirrors(&mirrors);
    run(&sandbox, 600, &fetch).outcome.exits(0);
    print_row("Rerun", &median(3, || run(&sandbox, 600, &fetch)));
    let forgetful = || {
        sandbox.remove("cache/v1/binaries");
        run(&sandbox, 600, &fetch)
    };
    print_row(
        "Rerun that has forgotten the libraries",
        &median(3, forgetful),
    );
}
