//! `README.txt`, in English and Chinese.

use crate::plan::{Kind, Plan, Role};
use crate::target::Platform;
use crate::text::{count, crlf, join, size};

/// A paragraph in both languages, and the commands that follow it.
struct Section {
    english: String,
    chinese: String,
    commands: Vec<String>,
}

fn section(english: impl Into<String>, chinese: impl Into<String>, commands: &[&str]) -> Section {
    Section {
        english: english.into(),
        chinese: chinese.into(),
        commands: commands.iter().map(|&command| command.to_owned()).collect(),
    }
}

pub fn text(plan: &Plan) -> String {
    let variant = plan.variant.map(|variant| format!(", {variant}")).unwrap_or_default();
    let (target, files, bytes) = (&plan.target, plan.files.len(), size(plan.size()));
    let mut sections = vec![section(
        format!(
            "An offline bundle made by torchferry: {}, {bytes}.\nTarget: {target}{variant}",
            count(files, "file")
        ),
        format!(
            "由 torchferry 生成的离线安装包：{files} 个文件，共 {bytes}。\n目标机器：{target}{variant}"
        ),
        &[],
    )];
    sections.extend(plan.spec.has_packages().then(|| script(plan)));
    sections.extend(plan.spec.uses_conda().then(stock_conda));
    sections.extend(plan.runtime().any(|file| file.is_python_package()).then(|| stock_pip(plan)));
    sections.extend(built_on_target(plan));
    sections.push(section(
        "To check the files before you leave the network, run either:",
        "断网之前，可用以下任一命令校验文件：",
        &["torchferry verify .", "sha256sum -c SHA256SUMS"],
    ));
    let render = |paragraph: fn(&Section) -> &str| {
        let with_commands = |section: &Section| {
            let commands: String =
                section.commands.iter().map(|command| format!("\n    {command}")).collect();
            format!(
                "{}{}{commands}\n",
                paragraph(section),
                if commands.is_empty() { "" } else { "\n" }
            )
        };
        join(sections.iter().map(with_commands), "\n")
    };
    let text = format!(
        "{}\n{}\n\n{}",
        render(|section| &section.english),
        "-".repeat(72),
        render(|section| &section.chinese)
    );
    // Without the mark, older versions of Notepad read the Chinese as GBK.
    if target.platform == Platform::Windows { format!("\u{feff}{}", crlf(&text)) } else { text }
}

fn script(plan: &Plan) -> Section {
    let is_windows = plan.target.platform == Platform::Windows;
    let (english, chinese) = if plan.spec.uses_conda() {
        ("The machine needs neither Python nor conda.", "本机无需预装 Python 或 conda。")
    } else {
        ("--python EXE chooses the interpreter.", "--python EXE 可指定解释器。")
    };
    section(
        format!(
            "Install into a new or existing environment. The script checks the machine and\n\
         the files, installs, and runs check.py (--no-check skips it). Without --into it\n\
         uses the active environment. {english}"
        ),
        format!(
            "安装到新建的或已有的环境。脚本先检查本机和文件，再安装，最后运行 check.py\n\
         （--no-check 可跳过）。省略 --into 则使用当前激活的环境。{chinese}"
        ),
        &[if is_windows {
            r".\install.cmd --into C:\envs\torch"
        } else {
            "sh install.sh --into ~/envs/torch"
        }],
    )
}

fn stock_conda() -> Section {
    section(
        "Or, from this folder, make the environment with stock conda or micromamba:",
        "也可以在本文件夹中直接用 conda 或 micromamba 创建环境：",
        &[
            "conda create --yes --offline --prefix ENV --file explicit.txt",
            "micromamba create --yes --offline --prefix ENV --file explicit.txt",
        ],
    )
}

fn stock_pip(plan: &Plan) -> Section {
    let is_on_top = plan.spec.uses_conda();
    let links = if plan.files.iter().any(|file| file.role == Role::Build) {
        "--find-links wheels --find-links build"
    } else {
        "--find-links wheels"
    };
    section(
        if is_on_top {
            "Then, in that environment, add the wheels with pip or uv:"
        } else {
            "Or, from this folder, install with stock pip or uv:"
        },
        if is_on_top {
            "然后在该环境中用 pip 或 uv 安装 wheel："
        } else {
            "也可以在本文件夹中直接用 pip 或 uv 安装："
        },
        &[
            &format!(
                "python -m pip install --no-index --no-deps {links} --require-hashes -r requirements.txt"
            ),
            &format!("uv pip install --offline --no-index {links} -r pylock.toml"),
        ],
    )
}

fn built_on_target(plan: &Plan) -> Option<Section> {
    let names =
        join(plan.runtime().filter(|file| file.kind == Kind::Sdist).map(|file| file.name()), ", ");
    (!names.is_empty()).then(|| {
        section(
            format!(
                "These are built from source during the install, and may need a compiler:\n{names}"
            ),
            format!("以下软件包在安装时从源码构建，可能需要编译器：\n{names}"),
            &[],
        )
    })
}
