//! 216 MB from throttled and faulty mirrors.

use std::time::Duration;

use crate::TARGET;
use crate::measure::{median, run};
use crate::support::{Package, Response, Sandbox, Server, wheel};

const MB: f64 = 1e6;
const PIP_LIMIT: u32 = 70;

#[derive(Clone, Copy)]
enum Kind {
    Healthy,
    FourPerConnection,
    Stalls,
    Refuses,
    Corrupt,
}
use Kind::*;

/// A title, each mirror's MB/s and kind, and the target.
type Row = (&'static str, &'static [(f64, Kind)], f64);

const ROWS: [Row; 7] = [
    ("one, 25 MB/s", &[(25.0, Healthy)], 1.06),
    (
        "5, 20 and 10 MB/s",
        &[(5.0, Healthy), (20.0, Healthy), (10.0, Healthy)],
        1.08,
    ),
    (
        "one, 32 MB/s but 4 a connection",
        &[(32.0, FourPerConnection)],
        1.08,
    ),
    (
        "0.1 MB/s, then 25",
        &[(0.1, Healthy), (25.0, Healthy)],
        1.10,
    ),
    (
        "stalls after 1 MB of each reply, then 25",
        &[(25.0, Stalls), (25.0, Healthy)],
        1.10,
    ),
    (
        "403 on files, then 25",
        &[(25.0, Refuses), (25.0, Healthy)],
        1.06,
    ),
    (
        "25 MB/s of corrupt bytes, then 25",
        &[(25.0, Corrupt), (25.0, Healthy)],
        1.6,
    ),
];

fn packages() -> Vec<Package> {
    let sizes = [13.0, 6.0, 3.0].into_iter().chain([0.25; 8]);
    let mut packages: Vec<_> = sizes
        .enumerate()
        .map(|(index, size)| wheel(&format!("dep{index}-1")).padded((size * MB) as usize))
        .collect();
    let big = packages.iter().fold(wheel("big-1"), |big, dependency| {
        big.requires(&[&dependency.name])
    });
    packages.insert(0, big.padded((192.0 * MB) as usize));
    packages
}

fn mirror(site: &Server, packages: &[Package], (rate, kind): (f64, Kind)) -> Server {
    let server = site.twin();
    server
        .latency(Duration::from_millis(20))
        .rate(rate * MB)
        .on_download(move |_, response| match kind {
            FourPerConnection => response.rate = Some(4.0 * MB),
            Stalls => response.stall_after = Some(MB as usize),
            Refuses => *response = Response::page(403),
            Healthy | Corrupt => {}
        });
    for package in packages.iter().filter(|_| matches!(kind, Corrupt)) {
        // The ends are left alone, so that reading the metadata gives no early warning.
        let mut bytes = package.bytes().to_vec();
        let end = bytes.len() - 2000;
        bytes[1000..end]
            .iter_mut()
            .step_by(4096)
            .for_each(|byte| *byte ^= 1);
        server.put(&format!("/packages/{}", package.filename), bytes);
    }
    server
}

pub fn table() {
    let (site, packages) = (Server::start(), packages());
    site.pypi(&packages);
    let bytes: usize = packages.iter().map(|package| package.bytes().len()).sum();
    let with_peers = std::env::var_os("WITHOUT_PEERS").is_none();
    println!(
        "| Mirrors, in listed order | torchferry | Target | aria2c | pip download \
         |\n|---|---|---|---|---|"
    );
    for (title, mirrors, target) in ROWS {
        let servers: Vec<_> = mirrors
            .iter()
            .map(|row| mirror(&site, &packages, *row))
            .collect();
        let servers: Vec<_> = servers.iter().collect();
        let honest = mirrors
            .iter()
            .filter(|(_, kind)| matches!(kind, Healthy | FourPerConnection));
        let ideal = bytes as f64 / honest.map(|(rate, _)| rate * MB).sum::<f64>();
        let ours = median(if with_peers { 3 } else { 1 }, || {
            run(
                &Sandbox::new(&servers),
                60,
                &format!("torchferry fetch big {TARGET} -o out"),
            )
        });
        let blames = ours
            .outcome
            .stderr
            .lines()
            .any(|line| line.starts_with("  a ") && line.contains("corrupt"));
        print!(
            "| {title} | {}{} | {target:.2} |",
            ours.ratio(ideal),
            if blames {
                ", and it names the mirror"
            } else {
                ""
            }
        );
        if with_peers {
            let sandbox = Sandbox::new(&servers);
            let entry = |package: &Package| {
                let urls: Vec<_> = servers
                    .iter()
                    .map(|server| format!("{}/packages/{}", server.url, package.filename))
                    .collect();
                format!(
                    "{}\n checksum=sha-256={}\n",
                    urls.join("\t"),
                    package.sha256()
                )
            };
            sandbox.write("urls.txt", packages.iter().map(entry).collect::<String>());
            let aria2 = run(
                &sandbox,
                60,
                "aria2c -x8 -s24 -k1M -j8 --timeout=5 --lowest-speed-limit=50K -d aria2 -i \
                 urls.txt",
            );
            let pip = format!(
                "pip --isolated download --no-cache-dir --disable-pip-version-check -d pip -i \
                 {}/simple big",
                servers[0].url
            );
            print!(
                " {} | {} |",
                aria2.ratio(ideal),
                run(&sandbox, PIP_LIMIT, &pip).ratio(ideal)
            );
        }
        println!();
    }
}
