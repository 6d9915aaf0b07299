//! `README.txt`, in English and Chinese.

use std::path::{Path, PathBuf};

use super::steps::Steps;
use crate::base::text::{count, crlf, join, size};
use crate::plan::{Artifact, Kind, Plan, Role};
use crate::request::Thing;
use crate::target::{MajorMinor, Platform, Variant};

/// How every README.txt of ours begins.
pub const HEADING: &str = "An offline bundle made by torchferry";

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

/// `path_of` says where a locked file is at present.
pub fn text(plan: &Plan, steps: &Steps, path_of: impl Fn(&Artifact) -> PathBuf) -> String {
    let variant = plan.variant.map(|variant| format!(", {variant}")).unwrap_or_default();
    let (target, files, bytes) = (&plan.target, plan.files.len(), size(plan.size()));
    let mut sections = vec![section(
        format!("{HEADING}: {}, {bytes}.\nTarget: {target}{variant}", count(files, "file")),
        format!(
            "由 torchferry 生成的离线安装包：{files} 个文件，共 {bytes}。\n目标机器：{target}{variant}"
        ),
        &[],
    )];
    sections.extend(plan.spec.has_packages().then(|| script(plan)));
    sections.extend(plan.spec.uses_conda().then(stock_conda));
    sections.extend(plan.runtime().any(|file| file.is_python_package()).then(|| stock_pip(plan)));
    sections.extend(beyond_stock_pip(plan, steps));
    sections.extend(built_on_target(plan));
    sections.extend(nvidia(plan, path_of));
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
            // Without the alias it records this folder's path unescaped, and a space in that fails
            // every later command on the environment.
            "micromamba create --yes --offline --prefix ENV --file explicit.txt --channel-alias .",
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

/// What the script does and the stock lines do not.
fn beyond_stock_pip(plan: &Plan, steps: &Steps) -> Vec<Section> {
    let mut sections = Vec::new();
    let reinstall = |file: &&Artifact| {
        format!("python -m pip install --no-index --no-deps --force-reinstall {}", file.path())
    };
    let commands: Vec<_> = steps.last.iter().map(reinstall).collect();
    if !commands.is_empty() {
        let text = section(
            "Some packages write the same files. After stock pip or uv, put the right ones back:",
            "有些软件包会写入相同的文件。用 pip 或 uv 安装后，请再运行以下命令恢复正确的文件：",
            &[],
        );
        sections.push(Section { commands, ..text });
    }
    let names = join(
        plan.files
            .iter()
            .filter(|file| steps.by_file.contains_key(&file.filename))
            .map(Artifact::name),
        ", ",
    );
    if !names.is_empty() {
        sections.push(section(
            format!("Stock pip or uv may fail on these, so prefer the script:\n{names}"),
            format!("直接用 pip 或 uv 安装以下软件包可能失败，建议使用安装脚本：\n{names}"),
            &[],
        ));
    }
    sections
}

fn built_on_target(plan: &Plan) -> Option<Section> {
    let names = join(
        plan.runtime().filter(|file| file.kind() == Kind::Sdist).map(|file| file.name()),
        ", ",
    );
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

/// NVIDIA's installers need an administrator and a licence, so they are left to the user.
fn nvidia(plan: &Plan, path_of: impl Fn(&Artifact) -> PathBuf) -> Vec<Section> {
    let find = |thing: Thing| {
        plan.runtime().find(|file| file.kind() == Kind::Installer && file.name() == thing.name())
    };
    let (toolkit, cudnn) = (find(Thing::CudaToolkit), find(Thing::Cudnn));
    if toolkit.is_none() && cudnn.is_none() {
        return Vec::new();
    }
    let cuda = toolkit
        .and_then(|file| file.version().parse().ok())
        .or(plan.variant.and_then(Variant::cuda));
    let cuda = cuda.map_or("X.Y".to_owned(), |cuda: MajorMinor| cuda.to_string());
    let is_windows = plan.target.platform == Platform::Windows;
    let home = if is_windows {
        format!(r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{cuda}")
    } else {
        format!("/usr/local/cuda-{cuda}")
    };
    let mut sections = vec![section(
        "torch itself needs only NVIDIA's driver. The files in installers/ are for compiling\n\
         CUDA code. The install script never runs them, so install them first, by hand.\n\
         They are under NVIDIA's licences, which limit passing them on:",
        "torch 本身只需要 NVIDIA 驱动。installers/ 中的文件用于编译 CUDA 代码，安装脚本不会\n\
         运行它们，请先手动安装。这些文件受 NVIDIA 许可协议约束，再分发受到限制：",
        &["https://docs.nvidia.com/cuda/eula/", "https://docs.nvidia.com/deeplearning/cudnn/sla/"],
    )];
    if let Some(name) = toolkit.map(|file| file.filename()) {
        let commands = if is_windows {
            vec![
                format!(r"installers\{name}"),
                format!(r#"set "PATH={home}\bin;%PATH%""#),
                "nvcc --version".to_owned(),
            ]
        } else {
            let exports = [
                format!("export PATH={home}/bin:$PATH"),
                format!("export LD_LIBRARY_PATH={home}/lib64:$LD_LIBRARY_PATH"),
            ];
            [format!("sudo sh installers/{name}")]
                .into_iter()
                .chain(exports)
                .chain(["nvcc --version".to_owned()])
                .collect()
        };
        sections.push(Section {
            english: format!("CUDA Toolkit: run the installer (decline its driver if yours is newer), set the\npaths, and confirm that nvcc reports release {cuda}."),
            chinese: format!("CUDA Toolkit：运行安装程序（若现有驱动更新，请勿安装其自带驱动），设置路径，\n并确认 nvcc 显示 release {cuda}。"),
            commands,
        });
    }
    if let Some(file) = cudnn {
        let name = file.filename();
        let commands = if is_windows {
            let folder = |ending, usual| {
                folder_in_archive(&path_of(file), ending).unwrap_or(String::from(usual))
            };
            let copies = [
                (folder(".dll", "bin"), "bin"),
                (folder(".h", "include"), "include"),
                (folder(".lib", "lib"), r"lib\x64"),
            ]
            .map(|(from, to)| format!(r"{from:<8} ->  {home}\{to}"));
            [format!(r"installers\{name}")]
                .into_iter()
                .chain(copies)
                .chain(["where cudnn64_*.dll".to_owned()])
                .collect()
        } else {
            vec![
                format!(
                    "mkdir /tmp/cudnn && tar -xf installers/{name} -C /tmp/cudnn --strip-components=1"
                ),
                format!("sudo cp /tmp/cudnn/include/cudnn*.h {home}/include"),
                format!("sudo cp -P /tmp/cudnn/lib*/libcudnn* {home}/lib64"),
                format!("grep -h 'define CUDNN_MAJOR' {home}/include/cudnn*.h"),
            ]
        };
        sections.push(Section {
            english:
                "cuDNN: unpack it, copy the files in its folders into the toolkit's, and confirm."
                    .to_owned(),
            chinese: "cuDNN：解压后把各文件夹中的文件复制到 CUDA Toolkit 的对应目录，再确认。"
                .to_owned(),
            commands,
        });
    }
    sections.extend(toolkit.into_iter().chain(cudnn).filter(|file| file.is_locked_as_unvouched()).map(|file| {
        section(
            format!("Unvouched: no checksum is published for {}.\nIts digest is only that of what was downloaded.", file.filename),
            format!("未经核实：{} 没有公开的校验值，\n此处的摘要仅来自下载到的文件。", file.filename),
            &[],
        )
    }));
    sections
}

/// Where cuDNN's zip keeps files of one kind, below its top folder. Releases differ in this.
fn folder_in_archive(archive: &Path, ending: &str) -> Option<String> {
    let archive = zip::ZipArchive::new(fs_err::File::open(archive).ok()?).ok()?;
    let member = archive.file_names().flatten().find(|name| name.ends_with(ending))?;
    let (folder, _) = member.split_once('/')?.1.rsplit_once('/')?;
    Some(folder.parse::<crate::base::name::RelativePath>().ok()?.as_str().replace('/', r"\"))
}
