//! Whether a bundle's compiled libraries fit together and fit the target, from the libraries
//! themselves.
//!
//! A missing symbol proves that a library cannot load. None missing does not prove that it works.

mod graph;
mod judge;
pub mod machine;
mod roles;
mod scan;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::graph::Graph;
use self::judge::Judge;
use self::machine::MachineNeeds;
use self::roles::{Roles, needs_optional_library};
use self::scan::{Package, Scanner};
use crate::base::text::{count, join};
use crate::compat::nvidia::architectures::runs_on;
use crate::error::{Error, ErrorKind, Reason};
use crate::plan::{Artifact, Kind, Plan};
use crate::store::Store;
use crate::target::MajorMinor;

#[derive(Default)]
pub struct Proof {
    pub incompatible: Vec<IncompatibleFile>,
    pub notes: Vec<String>,
    /// The notes that say what could not be checked.
    pub warnings: Vec<String>,
    pub needs: MachineNeeds,
    /// The GPUs that torch says that it has code for. Empty if it says nothing.
    pub gpu_list: Vec<MajorMinor>,
    pub time: Duration,
}

/// A file that will not work on the target.
#[derive(Clone)]
pub struct IncompatibleFile {
    pub file: Artifact,
    pub cause: Cause,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Torch,
    Cuda,
    Glibc,
    Gpu,
}

impl Proof {
    /// `path_of` says where a file is. Each must be whole, as `store` knows it by its digest.
    pub fn of(plan: &Plan, path_of: &dyn Fn(&Artifact) -> PathBuf, store: Option<&Store>) -> Self {
        let started = Instant::now();
        let scanner = Scanner {
            plan,
            path_of,
            store,
        };
        let packages = scanner.packages();
        let graph = Graph::of(&packages, plan.target.platform);
        let is_optional = graph.held_up_by(needs_optional_library);
        let judge = Judge::new(plan, path_of, &graph);
        let mut nodes_of = vec![Vec::new(); packages.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            nodes_of[node.package].push(index);
        }

        let mut proof = Self::default();
        for (package, nodes) in packages.iter().zip(nodes_of) {
            proof.warnings.extend(unreadable(package));
            if package.is_torch() {
                proof.check_gpus(package, plan);
            }
            if package.file.kind() == Kind::Wheel {
                let roles = Roles::of(package, nodes, &graph, &is_optional, &plan.target);
                judge.wheel(package, &roles, &mut proof);
                proof.needs.add(package.file, &roles, &graph);
            }
        }
        proof.needs.leave_to_conda(&packages, plan);
        if plan.spec.allow_incompatible {
            let incompatible = std::mem::take(&mut proof.incompatible);
            proof
                .notes
                .extend(incompatible.into_iter().map(|fault| fault.text));
        }
        proof.notes.extend(proof.needs.notes(plan));
        proof.notes.extend_from_slice(&proof.warnings);
        proof.time = started.elapsed();
        proof
    }

    fn check_gpus(&mut self, torch: &Package, plan: &Plan) {
        let list = &torch.contents.gpu_list;
        let Some(variant) = plan.variant.filter(|variant| variant.cuda().is_some()) else {
            return;
        };
        if list.is_empty() {
            return;
        }
        self.gpu_list.clone_from(list);
        for gpu in &plan.target.hardware.gpus {
            if !runs_on(list, gpu.capability, plan.target.platform, variant) {
                let text = format!(
                    "{} {} says that it has no code for {gpu}, only for {}",
                    torch.file.name,
                    torch.file.version,
                    join(list, ", ")
                );
                self.refuse(torch.file, Cause::Gpu, text);
            }
        }
    }

    fn refuse(&mut self, file: &Artifact, cause: Cause, text: String) {
        let file = file.clone();
        self.incompatible
            .push(IncompatibleFile { file, cause, text });
    }
}

fn unreadable(package: &Package) -> Option<String> {
    let ((path, reason), others) = package.contents.unreadable.split_first()?;
    let mut note = format!(
        "{} {} was not fully checked, as {path:.200} could not be read: {reason}",
        package.file.name, package.file.version
    );
    if !others.is_empty() {
        note += &format!(". Nor could {}", count(others.len(), "other file"));
    }
    Some(note)
}

pub fn refusal(incompatible: &[IncompatibleFile]) -> Error {
    let heading = "The compiled libraries would not work on the target";
    let texts = incompatible.iter().map(|fault| &fault.text);
    let mut error = Error::list(ErrorKind::Unsatisfiable, heading, texts).because(Reason::Misfit);
    for fault in incompatible {
        error = error.hint(match fault.cause {
            Cause::Torch => "Take the package's version that goes with this torch, or its torch",
            Cause::Cuda => {
                "Take the package's build for this CUDA, or add the `nvidia-*` wheel that has the \
                 library, or `--with cuda-toolkit`"
            }
            Cause::Glibc => "If the machine has a newer glibc, say so with `--os` or `--glibc`",
            Cause::Gpu => "`torchferry advise` lists the builds that run on that card",
        });
    }
    error.hint("`fetch --allow-incompatible` takes the files as they are")
}
