//! NVIDIA's installers. They need an administrator and a licence, so they are left to the user.

use std::path::Path;

use super::section::Section;
use super::{Draft, Part};
use crate::base::name::PlainPath;
use crate::plan::{Artifact, Kind};
use crate::request::{Spec, Thing};
use crate::target::{MajorMinor, Platform, Variant};

pub struct Nvidia;

impl Part for Nvidia {
    fn is_asked_for(&self, spec: &Spec) -> bool {
        spec.with
            .iter()
            .any(|addition| matches!(addition.thing, Thing::CudaToolkit | Thing::Cudnn))
    }

    fn readme(&self, Draft { plan, path_of, .. }: &Draft) -> Vec<Section> {
        let find = |thing: Thing| {
            plan.runtime()
                .find(|file| file.kind() == Kind::Installer && file.name() == thing.name())
        };
        let toolkit = find(Thing::CudaToolkit);
        let cudnn = find(Thing::Cudnn);
        let toolkits_cuda = toolkit.and_then(|file| file.version().parse().ok());
        let cuda = toolkits_cuda.or(plan.variant.and_then(Variant::cuda));
        let setup = Setup::new(plan.target.platform, cuda);

        let mut sections = vec![introduction()];
        sections.extend(toolkit.map(|file| setup.toolkit(file)));
        sections.extend(cudnn.map(|file| setup.cudnn(file, &path_of(file))));
        for file in toolkit.into_iter().chain(cudnn) {
            if file.is_locked_as_unvouched() {
                sections.push(unvouched(file.filename()));
            }
        }
        sections
    }
}

fn introduction() -> Section {
    Section::new(
        "torch itself needs only NVIDIA's driver. The files in installers/ are for compiling\n\
         CUDA code. The install script never runs them, so install them first, by hand.\n\
         They are under NVIDIA's licences, which limit passing them on:",
        "torch 本身只需要 NVIDIA 驱动。installers/ 中的文件用于编译 CUDA 代码，安装脚本不会\n\
         运行它们，请先手动安装。这些文件受 NVIDIA 许可协议约束，再分发受到限制：",
    )
    .command("https://docs.nvidia.com/cuda/eula/")
    .command("https://docs.nvidia.com/deeplearning/cudnn/sla/")
}

fn unvouched(filename: &str) -> Section {
    Section::new(
        format!(
            "Unvouched: no checksum is published for {filename}.\n\
             Its digest is only that of what was downloaded."
        ),
        format!(
            "未经核实：{filename} 没有公开的校验值，\n\
             此处的摘要仅来自下载到的文件。"
        ),
    )
}

/// The toolkit as it will be on the target.
struct Setup {
    is_windows: bool,
    cuda: String,
    home: String,
}

impl Setup {
    fn new(platform: Platform, cuda: Option<MajorMinor>) -> Self {
        let is_windows = platform == Platform::Windows;
        let cuda = cuda.map_or("X.Y".to_owned(), |cuda| cuda.to_string());
        let home = if is_windows {
            format!(r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{cuda}")
        } else {
            format!("/usr/local/cuda-{cuda}")
        };
        Self {
            is_windows,
            cuda,
            home,
        }
    }

    fn toolkit(&self, file: &Artifact) -> Section {
        let Self { cuda, home, .. } = self;
        let name = file.filename();
        let section = Section::new(
            format!(
                "CUDA Toolkit: run the installer (decline its driver if yours is newer), set the\n\
                 paths, and confirm that nvcc reports release {cuda}."
            ),
            format!(
                "CUDA Toolkit：运行安装程序（若现有驱动更新，请勿安装其自带驱动），设置路径，\n\
                 并确认 nvcc 显示 release {cuda}。"
            ),
        );
        let section = if self.is_windows {
            section
                .command(format!(r"installers\{name}"))
                .command(format!(r#"set "PATH={home}\bin;%PATH%""#))
        } else {
            section
                .command(format!("sudo sh installers/{name}"))
                .command(format!("export PATH={home}/bin:$PATH"))
                .command(format!(
                    "export LD_LIBRARY_PATH={home}/lib64:$LD_LIBRARY_PATH"
                ))
        };
        section.command("nvcc --version")
    }

    fn cudnn(&self, file: &Artifact, archive: &Path) -> Section {
        let home = &self.home;
        let name = file.filename();
        let mut section = Section::new(
            "cuDNN: unpack it, copy the files in its folders into the toolkit's, and confirm.",
            "cuDNN：解压后把各文件夹中的文件复制到 CUDA Toolkit 的对应目录，再确认。",
        );
        if !self.is_windows {
            let unpack = format!("tar -xf installers/{name} -C /tmp/cudnn --strip-components=1");
            return section
                .command(format!("mkdir /tmp/cudnn && {unpack}"))
                .command(format!(
                    "sudo cp /tmp/cudnn/include/cudnn*.h {home}/include"
                ))
                .command(format!("sudo cp -P /tmp/cudnn/lib*/libcudnn* {home}/lib64"))
                .command(format!(
                    "grep -h 'define CUDNN_MAJOR' {home}/include/cudnn*.h"
                ));
        }
        section = section.command(format!(r"installers\{name}"));
        for (ending, usual, to) in [
            (".dll", "bin", "bin"),
            (".h", "include", "include"),
            (".lib", "lib", r"lib\x64"),
        ] {
            let from = folder_in_archive(archive, ending).unwrap_or(usual.to_owned());
            section = section.command(format!(r"{from:<8} ->  {home}\{to}"));
        }
        section.command("where cudnn64_*.dll")
    }
}

/// Where cuDNN's zip keeps files of one kind, below its top folder. Releases differ in this.
fn folder_in_archive(archive: &Path, ending: &str) -> Option<String> {
    let archive = zip::ZipArchive::new(fs_err::File::open(archive).ok()?).ok()?;
    let member = archive
        .file_names()
        .flatten()
        .find(|name| name.ends_with(ending))?;
    let (folder, _) = member.split_once('/')?.1.rsplit_once('/')?;
    Some(
        folder
            .parse::<PlainPath>()
            .ok()?
            .as_str()
            .replace('/', r"\"),
    )
}
