//! `README.txt`, in English and Chinese.

use super::parts::section::Section;
use super::parts::{self, Draft};
use crate::base::text::{count, crlf, size};
use crate::plan::Plan;
use crate::target::Platform;

/// How every README.txt of ours begins.
pub const HEADING: &str = "An offline bundle made by torchferry";

pub fn text(draft: &Draft) -> String {
    let mut sections = vec![heading(draft.plan)];
    for part in parts::asked_for(&draft.plan.spec) {
        sections.extend(part.readme(draft));
    }
    sections.push(how_to_check());

    let english: Vec<_> = sections
        .iter()
        .map(|one| one.with_commands(&one.english))
        .collect();
    let chinese: Vec<_> = sections
        .iter()
        .map(|one| one.with_commands(&one.chinese))
        .collect();
    let text = format!(
        "{}\n{}\n\n{}",
        english.join("\n"),
        "-".repeat(72),
        chinese.join("\n")
    );
    if draft.plan.target.platform == Platform::Windows {
        // Without the mark, older versions of Notepad read the Chinese as GBK.
        return format!("\u{feff}{}", crlf(&text));
    }
    text
}

fn heading(plan: &Plan) -> Section {
    let target = plan.target.with_variant(plan.variant);
    let files = plan.files.len();
    let bytes = size(plan.size());
    Section::new(
        format!(
            "{HEADING}: {}, {bytes}.\nTarget: {target}",
            count(files, "file")
        ),
        format!(
            "由 torchferry 生成的离线安装包：{files} 个文件，共 {bytes}。\n\
             目标机器：{target}"
        ),
    )
}

fn how_to_check() -> Section {
    Section::new(
        "To check the files before you leave the network, run either:",
        "断网之前，可用以下任一命令校验文件：",
    )
    .command("torchferry verify .")
    .command("sha256sum -c SHA256SUMS")
}
