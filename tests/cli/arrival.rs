//! What would fail on arrival is carried, mended or named before the trip. tests/real installs
//! these.

use crate::LINUX;
use crate::support::{Sandbox, Server, expect, sdist, wheel};

#[test]
fn two_packages_that_write_one_file_are_noticed() {
    let server = Server::start();
    let shared = |stem: &str, init: &str| {
        wheel(stem)
            .member("cloud/__init__.py", init)
            .member("tests/conftest.py", stem)
            .member("same.py", "")
    };
    server.pypi(&[
        wheel("runtime-1")
            .member("runtime/__init__.py", "gpu = False")
            .padded(1000),
        wheel("runtime_gpu-1").member(
            "runtime_gpu-1.data/purelib/runtime/__init__.py",
            "gpu = True",
        ),
        wheel("addon-1").requires(&["runtime"]),
        wheel("other-1").requires(&["runtime-gpu"]),
        shared("one-1", ""),
        shared(
            "two-1",
            "__path__ = __import__('pkgutil').extend_path(__path__, __name__)",
        ),
        wheel("pip-25"),
    ]);
    let sandbox = Sandbox::new(&[&server]);
    sandbox
        .ok(&format!("fetch runtime-gpu addon one two {LINUX} -o out"))
        .notes_are(expect![[r#"
            runtime-gpu and runtime both write 1 file, such as runtime/__init__.py. The install script keeps those of runtime-gpu, which you asked for
        "#]]);
    sandbox.ok(&format!(
        "fetch runtime-gpu addon \"runtime ; os_name == 'nt'\" {LINUX} -o out"
    ));
    sandbox.ok("verify out").says("keeps those of runtime-gpu");
    assert!(
        sandbox
            .read("out/README.txt")
            .contains("--force-reinstall wheels/runtime_gpu-1-py3-none-any.whl")
    );
    sandbox.ok(&format!("fetch other addon {LINUX} -o out")).notes_are(expect![[r#"
        runtime and runtime-gpu both write 1 file, such as runtime/__init__.py. The install script keeps those of runtime, the larger; ask for the other by name to choose it
    "#]]);
}

fn with_setuptools() -> Server {
    let server = Server::start();
    server.pypi(
        &[
            "setuptools-80.9",
            "setuptools-84",
            "wheel-1",
            "pip-25",
            "plain-1",
        ]
        .map(wheel),
    );
    server
}

#[test]
fn setuptools_travels_where_a_stock_environment_has_it() {
    let server = with_setuptools();
    server.pypi(&[wheel("triton-3.1.0")]);
    let sandbox = Sandbox::new(&[&server]);
    let on = |python: &str, name: &str| {
        sandbox.plan(&format!("{name} --python {python} --platform linux"))
    };
    assert_eq!(
        on("3.11", "plain").in_role("tool"),
        "pip-25 setuptools-80.9"
    );
    assert_eq!(on("3.12", "plain").in_role("tool"), "pip-25");
    assert_eq!(
        on("3.11", "triton")
            .chose("setuptools-80.9 triton-3.1.0")
            .in_role("tool"),
        "pip-25"
    );
    on("3.12", "triton").chose("setuptools-84 triton-3.1.0");
    on("3.11", "setuptools>=82").chose("setuptools-84");
}

#[test]
fn a_setup_py_that_imports_pkg_resources_gets_a_setuptools_that_has_it() {
    let server = with_setuptools();
    server.pypi(&[
        sdist("old-1").member("setup.py", "import os, pkg_resources\nsetup()"),
        sdist("new-1").member("setup.py", "# no need to import pkg_resources\nsetup()"),
    ]);
    let sandbox = Sandbox::new(&[&server]);
    let builds = |names: &str| {
        sandbox
            .plan(&format!("{names} --python 3.12 --platform linux"))
            .in_role("build")
    };
    assert_eq!(builds("old"), "setuptools-80.9 wheel-1");
    assert_eq!(builds("new"), "setuptools-84 wheel-1");
    assert_eq!(builds("old setuptools"), "setuptools-80.9 wheel-1");
}
