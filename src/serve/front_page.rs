//! The page that lists what is served, with commands to copy.

use std::path::{Path, PathBuf};

use html_escape::encode_text as escape;

use super::site::torch_index;
use crate::base::text::{count, join, size};
use crate::plan::{Artifact, Kind, Plan, Role};

/// Stands for the server's address until it is put into the page.
const BASE: &str = "\u{1}";

pub fn html(bundles: &[(PathBuf, Plan)], channels: &[String], address: &str) -> String {
    let sections: String = bundles.iter().map(|(folder, plan)| section(folder, plan)).collect();
    let sources = [
        ("pypi", "simple"),
        ("torch", "whl"),
        ("nvidia", "nvidia"),
        ("nvidia-archive", "nvidia-archive"),
    ];
    let sources = sources.iter().map(|(key, folder)| format!("{key} = \"{BASE}/{folder}\"\n"));
    let channels =
        channels.iter().map(|name| format!("conda.\"{name}\" = \"{BASE}/conda/{name}\"\n"));
    let mirrors =
        format!("[[mirror]]\nname = \"lan\"\n{}", sources.chain(channels).collect::<String>());
    let body = format!(
        "{sections}<section><h2>As a mirror for torchferry</h2><p>Save this and pass it with <code>--mirrors-file</code>.</p>{}</section>",
        block(mirrors.trim_end())
    );
    include_str!("front_page.html")
        .replace("@BODY@", &body)
        .replace(BASE, &format!("<span class=\"base\">{}</span>", escape(address)))
}

fn block(text: &str) -> String {
    format!("<pre>{}</pre>", escape(text))
}

fn section(folder: &Path, plan: &Plan) -> String {
    let name = std::path::absolute(folder)
        .ok()
        .and_then(|path| Some(path.file_name()?.to_string_lossy().replace(char::is_control, "")))
        .unwrap_or_default();
    let variant = plan.variant.map(|variant| format!(" · {variant}")).unwrap_or_default();
    let requested: Vec<String> =
        plan.spec.python_requirements().iter().map(|line| line.name.to_string()).collect();
    let wheels = plan.runtime().filter(|file| {
        file.is_python_package() && requested.iter().any(|name| name == file.name())
    });
    let wheels = join(wheels.map(|file| format!("{}=={}", file.name, file.version)), " ");
    let is_asked = |file: &&Artifact| {
        ["python", "pip", "pytorch", "torchvision", "torchaudio"].contains(&file.name())
            || plan.spec.specs.iter().any(|spec| spec.name == file.name())
    };
    let exact = |file: &Artifact| {
        Some(format!(
            "{}={}={}",
            file.name,
            file.version,
            file.conda_record()?.build.to_string().parse::<crate::base::name::FileName>().ok()?
        ))
    };
    let conda = join(
        plan.runtime().filter(|file| file.kind() == Kind::Conda).filter(is_asked).filter_map(exact),
        " ",
    );
    let index = format!("{BASE}/{}/", torch_index(plan).unwrap_or_else(|| "simple".to_owned()));
    let mut commands = Vec::new();
    if !conda.is_empty() {
        commands.push(format!(
            "conda create --yes --name torch --override-channels -c {BASE}/channel {conda}"
        ));
    }
    if !wheels.is_empty() {
        commands.push(format!("pip install --index-url {index} --trusted-host \u{2} {wheels}"));
        commands.push(format!("uv pip install --index-url {index} {wheels}"));
    }
    let row = |file: &Artifact| {
        let role = if file.role == Role::Runtime { "" } else { " class=\"aside\"" };
        format!(
            "<tr{role}><td>{}</td><td>{}</td><td>{}</td></tr>",
            file.name,
            file.version,
            size(file.size.unwrap_or(0))
        )
    };
    format!(
        "<section><h2>{}</h2><p>{}{variant}</p>{}<details><summary>{}, {}</summary><table>{}</table></details></section>\n",
        escape(&name),
        plan.target,
        commands
            .iter()
            .map(|command| block(command))
            .collect::<String>()
            .replace('\u{2}', "<span class=\"host\">127.0.0.1</span>"),
        count(plan.files.len(), "file"),
        size(plan.size()),
        plan.files.iter().map(row).collect::<String>(),
    )
}
