//! What `--run` adds to a fetch, beside installing the bundle and running the command twice by hand.
//!
//! Targets: at most 1.1 times that, and about ten times as long for ten times the addresses.

use crate::TARGET;
use crate::measure::{in_turns, run};
use crate::real_index::{RealIndex, TORCH};
use crate::support::{Sandbox, Server};

const HOST: &str = "https://data.example.org";

fn script(imports: &str, count: usize) -> String {
    format!(
        "import {imports}\nfrom urllib.request import urlopen\nfor n in range({count}): urlopen('{HOST}/%d' % n).read()"
    )
}

pub fn table() {
    let index = RealIndex::start(&[&format!("torch=={TORCH} numpy pip uv")]);
    let server = Server::start();
    for number in 0..1000 {
        server.put(&format!("/{number}"), number.to_string());
    }
    let web = format!(
        "[[mirror]]\nname = 'web'\nurls.'{HOST}' = '{}'\n",
        server.url
    );
    let sandbox = Sandbox::with_mirrors(&format!("{}\n{web}", index.mirrors));
    let ok = |line: &str| run(&sandbox, 900, line).outcome.exits(0);
    let anew = |line: &str| {
        ok("rm -rf out");
        run(&sandbox, 900, line).time()
    };
    sandbox.write("repo/demo.py", script("torch", 1));
    let fetch = format!("torchferry fetch ./repo torch=={TORCH} numpy --cuda 12.8 {TARGET} -o");
    ok(&format!("{fetch} whole --file {HOST}/0"));
    let twice = "out/bin/python out/src/repo/demo.py && ".repeat(2);
    let [plain, rehearsed, by_hand] = in_turns(
        3,
        [
            &|| anew(&format!("{fetch} out")),
            &|| anew(&format!("{fetch} out --run 'python demo.py'")),
            &|| {
                anew(&format!(
                    "sh -c 'sh whole/install.sh --into out --no-check && {twice} true'"
                ))
            },
        ],
    );
    let added = rehearsed - plain;
    println!("| Fetch | `--run` adds | One install and two runs | Ratio |\n|---|---|---|---|");
    println!(
        "| {plain:.1} s | {added:.1} s | {by_hand:.1} s | {:.2} |",
        added / by_hand
    );

    println!("\n| Addresses | Time |\n|---|---|");
    for count in [100, 1000] {
        sandbox.write("repo/demo.py", script("os", count));
        let seconds = anew("torchferry fetch ./repo --no-cache -o out --run 'python demo.py'");
        println!("| {count} | {seconds:.1} s |");
    }
}
