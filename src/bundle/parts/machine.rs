//! What the machine must supply, and the script's check of it.

use super::section::Section;
use super::{Draft, Generated, Part};
use crate::base::text::join;
use crate::package::proof::machine::Need;
use crate::request::Spec;
use crate::target::Platform;

pub const MACHINE_CHECK: &str = "tools/machine.py";

pub struct Machine;

impl Part for Machine {
    fn is_asked_for(&self, spec: &Spec) -> bool {
        spec.has_wheels()
    }

    fn files(&self, _platform: Platform) -> Vec<Generated> {
        vec![Generated::text(MACHINE_CHECK, |_| {
            include_str!("../templates/machine.py").to_owned()
        })]
    }

    fn readme(&self, Draft { plan, needs, .. }: &Draft) -> Vec<Section> {
        let platform = plan.target.platform;
        let mut required = needs.lines(platform, Need::is_vital);
        required.extend(needs.beyond_stock_libstdcxx(plan));
        let optional = needs.lines(platform, |need| !need.is_vital());
        let sections = [
            listing(
                "The machine itself must have these libraries. The script names any that it lacks.",
                "目标机器本身须装有以下库，安装脚本会指出缺少哪些。",
                &required,
            ),
            listing(
                "Some features also use these, if the machine has them.",
                "部分功能还会用到以下库（可选）。",
                &optional,
            ),
        ];
        sections.into_iter().flatten().collect()
    }
}

fn listing(english: &str, chinese: &str, lines: &[String]) -> Option<Section> {
    let list = join(lines.iter().map(|line| format!("\n- {line}")), "");
    (!lines.is_empty())
        .then(|| Section::new(format!("{english}{list}"), format!("{chinese}{list}")))
}
