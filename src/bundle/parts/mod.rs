//! The parts of a bundle: one for each kind of file, and the install script. Each gives the files
//! that are generated for it, its sections of README.txt, and its check.

pub mod conda;
pub mod conda_install;
mod difference;
mod files;
pub mod machine;
mod models;
mod nvidia;
pub mod projects;
mod python;
pub mod script;
mod script_messages;
pub mod section;
mod system;

use self::section::Section;
use super::steps::Steps;
use crate::base::name::RelativePath;
use crate::diagnostic::{Diagnostic, Language, Message};
use crate::error::Result;
use crate::package::proof::machine::MachineNeeds;
use crate::plan::{Kind, PathOf, Plan};
use crate::request::Spec;
use crate::target::Platform;

/// In the order of README.txt.
const ALL: [&dyn Part; 10] = [
    &difference::Difference,
    &script::Script,
    &system::System,
    &machine::Machine,
    &conda::Conda,
    &python::Python,
    &projects::Projects,
    &files::Files,
    &models::Models,
    &nvidia::Nvidia,
];

pub trait Part {
    fn is_asked_for(&self, spec: &Spec) -> bool;

    /// The files whose paths are known before resolving, so that a clash is refused early.
    fn files(&self, _platform: Platform) -> Vec<Generated> {
        Vec::new()
    }

    /// The files that only a plan can tell, such as those taken out of its packages.
    fn programs(&self, _plan: &Plan) -> Vec<Generated> {
        Vec::new()
    }

    fn readme(&self, draft: &Draft) -> Vec<Section>;

    /// What keeps its files, each of which is whole, from installing on the target.
    fn check(&self, _plan: &Plan, _path_of: PathOf) -> Result<Vec<Message>> {
        Ok(Vec::new())
    }
}

/// A bundle whose packages have all arrived.
pub struct Draft<'a> {
    pub plan: &'a Plan,
    pub steps: &'a Steps<'a>,
    pub needs: &'a MachineNeeds,
    /// The plan's, and those that the binaries gave.
    pub warnings: Vec<&'a Diagnostic>,
    pub language: Language,
    pub path_of: PathOf<'a>,
}

/// A file that we write, and how to make its content.
pub struct Generated {
    pub path: RelativePath,
    pub content: Box<Writer>,
}

/// A file's path and content.
pub type Written = (RelativePath, Vec<u8>);

/// It is also given the files that were written before it. The programs come first.
type Writer = dyn Fn(&Draft, &[Written]) -> Result<Vec<u8>>;

impl Generated {
    fn text(path: &str, text: impl Fn(&Draft) -> String + 'static) -> Self {
        Self::bytes(path, move |draft| text(draft).into_bytes())
    }

    fn bytes(path: &str, bytes: impl Fn(&Draft) -> Vec<u8> + 'static) -> Self {
        Self {
            path: RelativePath::fixed(path),
            content: Box::new(move |draft, _| Ok(bytes(draft))),
        }
    }
}

pub fn asked_for(spec: &Spec) -> Vec<&'static dyn Part> {
    ALL.into_iter()
        .filter(|part| part.is_asked_for(spec))
        .collect()
}

/// The parts of a bundle that has an install script and these kinds of file.
pub fn holding(kinds: impl Iterator<Item = Kind>) -> Vec<&'static dyn Part> {
    let mut parts: Vec<&dyn Part> = vec![&script::Script];
    for kind in kinds {
        parts.extend_from_slice(match kind {
            Kind::Wheel | Kind::Sdist | Kind::Project => &[&python::Python, &machine::Machine],
            Kind::Conda => &[&conda::Conda],
            Kind::Installer => &[&nvidia::Nvidia],
            Kind::Model => &[&models::Models],
            Kind::File => &[&files::Files],
        });
    }
    parts
}

/// What keeps a plan's files, as they are on disk, from being a complete set for its target.
pub fn check(plan: &Plan, path_of: PathOf) -> Result<Vec<Message>> {
    let mut problems = Vec::new();
    for part in ALL {
        problems.extend(part.check(plan, path_of)?);
    }
    Ok(problems)
}
