//! `show`: sizes, licences, who needs what, and the SBOM.

use expect_test::expect;
use serde_json::json;

use crate::LINUX;
use crate::support::*;

fn base() -> Package {
    wheel("Base_Lib-1+local").header("License-Expression", "MIT OR 0BSD")
}

/// The index is gone by the time the bundle is shown.
fn bundle() -> Sandbox {
    let server = Server::start();
    server.pypi(&[
        wheel("app-1")
            .requires(&["middle[fast]>=1", "base-lib; sys_platform == 'win32'"])
            .header("License", "Apache 2.0")
            .padded(2_000_000),
        wheel("middle-1")
            .requires(&["base-lib<2; extra == 'fast'"])
            .padded(1_000_000),
        base(),
    ]);
    let sandbox = Sandbox::new(&[&server]);
    sandbox.ok(&format!("fetch app {LINUX} -o out"));
    sandbox.write("mirrors.toml", "");
    sandbox
}

#[test]
fn it_lists_the_largest_first_and_says_why_a_package_is_there() {
    let sandbox = bundle();
    sandbox.ok("show out").prints(expect![[r#"
        Target: linux (glibc 2.28 or later), Python 3.11
        Package   Version     Size  Licence      Needed by
        app       1        2.00 MB  Apache 2.0   the request
        middle    1        1.00 MB  not stated   app
        base-lib  1+local    577 B  MIT OR 0BSD  middle
        Total: 3 files, 3.00 MB
    "#]]);
    sandbox.ok("show out BASE.lib").prints(expect![[r#"
        base-lib 1+local
        File: wheels/Base_Lib-1+local-py3-none-any.whl (577 B)
        Licence: MIT OR 0BSD
        Needed by:
          middle 1: base-lib<2 ; extra == 'fast'
        Path: the request -> app -> middle -> base-lib
    "#]]);
    let middle = sandbox.ok("show out --json").file("middle");
    let need = json!({"name": "app", "requirement": "middle[fast]>=1"});
    assert_eq!(middle["needed_by"], json!([need]));
    sandbox.fails("show out torch").says("has no torch");
}

#[test]
fn the_sbom_has_purls_digests_and_dependencies_and_refuses_a_damaged_bundle() {
    let sandbox = bundle();
    let sbom = sandbox.ok("show out --sbom").json();
    let path = format!("wheels/{}", base().filename);
    let find = |list: &str, key: &str, value: &str| {
        let mut items = sbom[list].as_array().unwrap().iter();
        items.find(|item| item[key] == value).unwrap().clone()
    };
    let component = find("components", "bom-ref", &path);
    assert_eq!(
        component["purl"],
        "pkg:pypi/base-lib@1%2Blocal?file_name=Base_Lib-1%2Blocal-py3-none-any.whl"
    );
    assert_eq!(component["hashes"][0]["content"], base().sha256());
    assert_eq!(component["licenses"][0]["expression"], "MIT OR 0BSD");
    let middle = find("dependencies", "ref", "wheels/middle-1-py3-none-any.whl");
    assert_eq!(middle["dependsOn"], json!([path]));

    sandbox.flip_byte(&format!("out/{path}"));
    sandbox.fails("show out --sbom").says("is damaged");
}

#[test]
fn conda_packages_have_their_own_purls_and_needs() {
    let server = crate::conda::site("linux-64");
    let sandbox = Sandbox::new(&[&server]);
    let request = "--format conda --torch 1.12.1 --cuda cpu --python 3.9 --platform linux";
    sandbox.ok(&format!("fetch {request} -o out"));
    sandbox
        .ok("show out mkl")
        .says("pytorch 1.12.1: mkl >=2018");
    sandbox
        .ok("show out --sbom")
        .says("pkg:conda/pytorch@1.12.1?build=py3.9_cpu_0&channel=pytorch&subdir=linux-64");
}
