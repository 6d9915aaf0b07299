//! The solver's picks so far, and which of them will almost surely stand.
//!
//! A pick counts once the solver has gone on from it without a clash, and only if it is the first
//! version of its project that was tried. So backtracking costs at most one file a project.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use uv_normalize::PackageName;
use uv_pep440::Version;

use crate::base::sync::lock;
use crate::resolve::wheels::index::file::File;
use crate::resolve::wheels::index::torch_folder::TorchFolder;

#[derive(Default)]
pub struct Decisions(Mutex<State>);

#[derive(Default)]
struct State {
    /// In the order of deciding. The file is there if the pick counts.
    standing: IndexMap<PackageName, Option<Arc<File>>>,
    /// The pick whose needs are being read.
    latest: Option<(PackageName, Option<Arc<File>>)>,
    /// The only version tried of each project, or `None` once there have been two.
    tried: HashMap<PackageName, Option<Version>>,
    folder: Option<TorchFolder>,
    is_a_draft: bool,
}

impl Decisions {
    pub fn begin_attempt(&self, folder: Option<TorchFolder>) {
        *lock(&self.0) = State {
            folder,
            ..State::default()
        };
    }

    /// The picks are not worth downloading, as another attempt may follow.
    pub fn call_it_a_draft(&self) {
        lock(&self.0).is_a_draft = true;
    }

    /// The solver turns to a project. If it had decided on it, all since then has been undone.
    pub fn turn_to(&self, name: &PackageName) {
        let mut state = lock(&self.0);
        state.settle_latest();
        if let Some(place) = state.standing.get_index_of(name) {
            state.standing.truncate(place);
        }
    }

    pub fn pick(&self, file: Arc<File>) {
        let mut state = lock(&self.0);
        let version = Some(file.version.clone());
        let only = state.tried.entry(file.name.clone()).or_insert(version);
        only.take_if(|only| *only != file.version);
        let counts = only.is_some();
        state.latest = Some((file.name.clone(), counts.then_some(file)));
    }

    pub fn solved(&self) {
        lock(&self.0).settle_latest();
    }

    /// With the folder that torch's family comes from.
    pub fn files(&self) -> (Vec<Arc<File>>, Option<TorchFolder>) {
        let state = lock(&self.0);
        let standing = state.standing.values().flatten();
        let files = standing.filter(|_| !state.is_a_draft).cloned().collect();
        (files, state.folder)
    }
}

impl State {
    fn settle_latest(&mut self) {
        self.standing.extend(self.latest.take());
    }
}
