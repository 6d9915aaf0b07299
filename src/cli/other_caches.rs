//! Where other tools keep what they have downloaded. Most of these folders are not there.

use std::path::{Path, PathBuf};

use super::global::{path_in, variable};

/// Below the home folder, where their installers put them.
const CONDA_ROOTS: &str = ".conda .mamba .local/share/mamba micromamba miniconda3 anaconda3 miniforge3 mambaforge \
                           AppData/Local/conda/conda AppData/Roaming/mamba";

pub fn folders() -> Vec<PathBuf> {
    let Ok(home) = etcetera::home_dir() else {
        return Vec::new();
    };
    [of_pip(&home), of_conda(&home), of_models(&home)].concat()
}

/// The libraries of models use this on every system.
fn caches(home: &Path) -> PathBuf {
    path_in("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"))
}

/// Where the Hub's client keeps its cache and its token.
pub fn hub_home(home: &Path) -> PathBuf {
    path_in("HF_HOME").unwrap_or_else(|| caches(home).join("huggingface"))
}

fn of_pip(home: &Path) -> Vec<PathBuf> {
    let usual = [caches(home).join("pip"), home.join("Library/Caches/pip")];
    let on_windows = path_in("LOCALAPPDATA").map(|folder| folder.join("pip/cache"));
    let roots = path_in("PIP_CACHE_DIR")
        .into_iter()
        .chain(on_windows)
        .chain(usual);
    roots
        .flat_map(|root| [root.join("http-v2"), root.join("http")])
        .collect()
}

fn of_conda(home: &Path) -> Vec<PathBuf> {
    let active =
        path_in("CONDA_EXE").and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let usual = CONDA_ROOTS.split_whitespace().map(|name| home.join(name));
    let roots = active
        .into_iter()
        .chain(path_in("MAMBA_ROOT_PREFIX"))
        .chain(usual);
    let (_, listed) = variable(&["CONDA_PKGS_DIRS"]).unwrap_or_default();
    let listed = listed.split_terminator(',').map(PathBuf::from);
    listed.chain(roots.map(|root| root.join("pkgs"))).collect()
}

fn of_models(home: &Path) -> Vec<PathBuf> {
    let torch = path_in("TORCH_HOME").unwrap_or_else(|| caches(home).join("torch"));
    let usual = [
        hub_home(home).join("hub"),
        home.join(".cache/modelscope/hub"),
        torch.join("hub/checkpoints"),
        torch.join("checkpoints"),
    ];
    let named = ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "MODELSCOPE_CACHE"];
    named.into_iter().filter_map(path_in).chain(usual).collect()
}
