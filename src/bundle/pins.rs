//! The set as other tools read it: `requirements.txt` and `pylock.toml`. Both are pure ASCII.

use toml::{Table, Value, toml};

use crate::plan::{Artifact, Detail, Kind, Plan};

fn packages(plan: &Plan) -> impl Iterator<Item = (&Artifact, String)> {
    plan.runtime()
        .filter(|file| file.is_python_package())
        .filter_map(|file| Some((file, file.sha256()?)))
}

pub fn requirements(plan: &Plan) -> String {
    let line = |(file, digest): (&Artifact, String)| {
        let pin = if matches!(
            file.detail,
            Detail::Wheel { install_by_path: true } | Detail::Sdist { install_by_path: true }
        ) {
            format!("./{}", file.path())
        } else {
            format!("{}=={}", file.name, file.version)
        };
        format!("{pin} --hash=sha256:{digest}\n")
    };
    format!(
        "# Written by torchferry. README.txt has the command that installs it.\n{}",
        packages(plan).map(line).collect::<String>()
    )
}

/// PEP 751.
pub fn pylock(plan: &Plan) -> String {
    let package = |(file, digest): (&Artifact, String)| {
        let (name, version, filename, path) =
            (file.name(), file.version(), file.filename(), file.path().to_string());
        let size = file.size.and_then(|size| i64::try_from(size).ok()).unwrap_or_default();
        let archive =
            toml! { name = filename path = path size = size hashes = { sha256 = digest } };
        let mut package = toml! { name = name version = version };
        match file.kind() {
            Kind::Sdist => package.insert("sdist".into(), archive.into()),
            _ => package.insert("wheels".into(), vec![archive].into()),
        };
        package
    };
    let (system, machine) = plan.target.platform.python_names();
    let environment = format!("sys_platform == '{system}' and platform_machine == '{machine}'");
    let mut lock: Table =
        toml! { "lock-version" = "1.0" "created-by" = "torchferry" environments = [environment] };
    lock.extend(
        plan.requires_python
            .as_ref()
            .map(|allowed| ("requires-python".to_owned(), Value::from(allowed.to_string()))),
    );
    lock.insert("packages".into(), packages(plan).map(package).collect::<Vec<_>>().into());
    lock.to_string()
}
