//! What this machine is, for when it is the target.

use std::env::consts::{ARCH, OS};
use std::process::{Command, Stdio};

use super::{MajorMinor, Platform, Python};
use crate::error::{Error, Result};

pub fn platform() -> Result<Platform> {
    format!("{OS}-{ARCH}").parse().map_err(|_| {
        Error::usage(format!("PyTorch is not built for this machine ({OS}, {ARCH})"))
            .hint("Name the target with `--platform`")
    })
}

/// The version of glibc or macOS.
pub fn floor(platform: Platform) -> Option<MajorMinor> {
    let text = match platform {
        Platform::Windows => return None,
        Platform::Linux | Platform::LinuxAarch64 => output("getconf", &["GNU_LIBC_VERSION"]),
        Platform::Macos | Platform::MacosX86_64 => output("sw_vers", &["-productVersion"]),
    };
    text?.split_whitespace().last()?.parse().ok()
}

/// The first Python 3 on `PATH`, which is the active environment's if there is one.
pub fn python() -> Option<Python> {
    const PRINT: &str = "import sys, sysconfig; print('%d.%d.%d' % sys.version_info[:3] \
                         + 't' * bool(sysconfig.get_config_var('Py_GIL_DISABLED')))";
    // `-I` keeps a module in the current folder from standing in for `sysconfig`.
    ["python", "python3", "py"]
        .iter()
        .find_map(|program| output(program, &["-I", "-c", PRINT])?.parse().ok())
}

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
