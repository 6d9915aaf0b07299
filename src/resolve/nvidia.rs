//! Picks NVIDIA's toolkit installer and cuDNN archive from the table.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;
use uv_pep440::Version;

use super::wheels::Pages;
use super::{Previous, sizes};
use crate::base::address;
use crate::base::text::join;
use crate::compat::nvidia::downloads::{DOWNLOADS, Download};
use crate::compat::nvidia::toolkits;
use crate::error::{Error, Result};
use crate::mirror::Failures;
use crate::plan::{Artifact, Detail, Plan, Source};
use crate::request::{Addition, Request, Thing};
use crate::target::{MajorMinor, Platform, Variant};

/// Adds what `--with cuda-toolkit` and `--with cudnn` ask for, keeping the locked ones that fit.
pub(super) async fn add_installers(
    pages: &Arc<Pages>,
    request: &Request,
    previous: Previous<'_>,
    plan: &mut Plan,
) -> Result<()> {
    let torch_cuda = plan.variant.and_then(Variant::cuda);
    let mut files = Vec::new();
    for (thing, row) in choose_rows(request, torch_cuda, previous.kept_files())? {
        if let Some(torch) = torch_cuda
            && thing == Thing::CudaToolkit
            && plan.torch().is_some()
            && row.cuda_version() != Some(torch)
        {
            plan.notes.push(format!("The toolkit is CUDA {} and torch is built for {torch}; extensions should be compiled with torch's version", row.cuda));
        }
        let mut file = artifact(thing, row, request.target.platform)?;
        if let Some(locked) = previous.kept_entry(&file) {
            file = locked.clone();
        }
        file.found.locations = pages.locations(&file);
        if file.found.locations.is_empty() {
            return Err(
                Failures::default().into_error(format!("Cannot get {} from NVIDIA", file.filename))
            );
        }
        files.push(file);
    }
    if !files.is_empty() {
        plan.notes.push("torch itself needs only NVIDIA's driver. The bundle's README.txt has the steps for NVIDIA's files, which are under NVIDIA's licence".to_owned());
    }
    let lookups = files.iter().map(|file| sizes::find(&pages.network, &pages.store, file));
    let sizes = join_all(lookups).await;
    for (mut file, size) in files.into_iter().zip(sizes) {
        file.found.size_is_unconfirmed = file.size.is_none();
        file.size = size;
        plan.files.push(file);
    }

    let has_pycuda = plan.runtime().any(|file| file.name() == "pycuda" && file.is_python_package());
    let has_toolkit = plan.runtime().any(|file| file.name() == Thing::CudaToolkit.name());
    if has_pycuda && !has_toolkit {
        plan.notes.push("pycuda needs the CUDA Toolkit on the target; add `--with cuda-toolkit` unless it is there already".to_owned());
    }
    Ok(())
}

/// The table's row for each of NVIDIA's things that is asked for, beside a torch built for `torch_cuda`.
pub fn choose_rows<'a>(
    request: &'a Request,
    torch_cuda: Option<MajorMinor>,
    locked: &[Artifact],
) -> Result<Vec<(Thing, &'a Download)>> {
    let target = &request.target;
    if torch_cuda.is_some() || !target.hardware.is_known() {
        return rows_for(request, torch_cuda, locked);
    }
    let mut outcomes = toolkits::usable(target)
        .into_iter()
        .rev()
        .map(|cuda| rows_for(request, Some(cuda), locked));
    let newest = outcomes.next().unwrap_or_else(|| rows_for(request, None, locked));
    newest.or_else(|error| outcomes.find_map(Result::ok).ok_or(error))
}

fn rows_for<'a>(
    request: &'a Request,
    mut cuda: Option<MajorMinor>,
    locked: &[Artifact],
) -> Result<Vec<(Thing, &'a Download)>> {
    let target = &request.target;
    let unserved = |row: &Download| {
        target.hardware.gpus.iter().find(|gpu| Some(gpu.capability) < row.oldest_capability())
    };
    let runs = |row: &&Download| unserved(row).is_none();
    let rows = || DOWNLOADS.iter().chain(&request.access.nvidia_rows);
    let mut chosen = Vec::new();
    for addition in request.spec.with.iter().filter(|addition| addition.thing != Thing::Python) {
        let is_locked = |row: &&Download| {
            artifact(addition.thing, row, target.platform)
                .is_ok_and(|file| locked.iter().any(|known| known.is_same_file(&file)))
        };
        let row = pick(rows().filter(runs).filter(is_locked), addition, cuda, target.platform)
            .or_else(|_| pick(rows().filter(runs), addition, cuda, target.platform))
            .or_else(|_| pick(rows(), addition, cuda, target.platform))?;
        if let Some(gpu) = unserved(row).filter(|_| !request.spec.allow_incompatible) {
            let message = format!("cuDNN {} has no code for {gpu}", row.version);
            return Err(Error::unsatisfiable(message).hint(
                "Write `--with cudnn` for the newest that has, beside a CUDA that the card runs; \
                 `--allow-incompatible` fetches this one anyway",
            ));
        }
        if addition.thing == Thing::CudaToolkit {
            cuda = row.cuda_version();
        }
        chosen.push((addition.thing, row));
    }
    Ok(chosen)
}

/// The newest row that fits. Of equal rows the last wins, which is the user's.
fn pick<'a>(
    rows: impl Iterator<Item = &'a Download>,
    addition: &Addition,
    cuda: Option<MajorMinor>,
    platform: Platform,
) -> Result<&'a Download> {
    let (name, is_toolkit) = (addition.thing.name(), addition.thing == Thing::CudaToolkit);
    let system = match platform {
        Platform::Windows => "windows-x86_64",
        Platform::Linux => "linux-x86_64",
        Platform::LinuxAarch64 => "linux-sbsa",
        Platform::Macos | Platform::MacosX86_64 => {
            return Err(Error::usage(format!("NVIDIA has no {name} for macOS"))
                .hint(format!("Drop `--with {name}`")));
        }
    };
    if cuda.is_none() && !(is_toolkit && addition.version.is_some()) {
        return Err(Error::usage(format!("`--with {name}` needs a CUDA version"))
            .hint("Add `--cuda 12.6`, or write `--with cuda-toolkit=12.6`"));
    }
    let offered: Vec<_> = rows
        .filter(|row| {
            row.product == if is_toolkit { "cuda" } else { "cudnn" } && row.platform == system
        })
        .collect();
    let wanted = cuda.map(|MajorMinor(major, minor)| Version::new([major, minor].map(u64::from)));
    let suits_cuda = |row: &&&Download| match (&wanted, &row.cuda.release()[..]) {
        _ if is_toolkit && addition.version.is_some() => true,
        // From CUDA 11, cuDNN runs on later minors than it was built for.
        (Some(wanted), [major, ..]) if !is_toolkit && *major >= 11 => {
            wanted.release()[0] == *major && row.cuda <= *wanted
        }
        (wanted, _) => wanted.as_ref() == Some(&row.cuda),
    };
    let is_asked = |row: &&&Download| {
        addition
            .version
            .as_ref()
            .is_none_or(|version| row.version.release().starts_with(&version.release()))
    };
    let best = offered
        .iter()
        .filter(suits_cuda)
        .filter(is_asked)
        .max_by_key(|row| (&row.version, &row.cuda));
    best.copied().ok_or_else(|| {
        let for_cuda: BTreeSet<_> = offered
            .iter()
            .filter(suits_cuda)
            .filter(|_| !is_toolkit)
            .map(|row| &row.version)
            .collect();
        let (what, known) = if for_cuda.is_empty() {
            ("CUDA versions", offered.iter().map(|row| &row.cuda).collect())
        } else {
            ("versions", for_cuda)
        };
        let for_what = cuda
            .filter(|_| !is_toolkit || addition.version.is_none())
            .map(|cuda| format!(" for CUDA {cuda}"))
            .unwrap_or_default();
        Error::unsatisfiable(format!("The table has no {addition}{for_what} on {platform}"))
            .hint(format!("It has these {what}: {}", join(known, ", ")))
            .hint("`--nvidia-table FILE` adds rows")
    })
}

fn artifact(thing: Thing, row: &Download, platform: Platform) -> Result<Artifact> {
    let below = |host: &str| {
        row.url
            .exposed()
            .path()
            .strip_prefix("/compute/")
            .filter(|_| row.url.exposed().host_str() == Some(host))
            .map(|path| address::decode(path).parse())
    };
    let source = match (below("developer.download.nvidia.com"), below("developer.nvidia.com")) {
        (Some(path), _) => Source::Nvidia { path: path? },
        (_, Some(path)) => Source::NvidiaArchive { path: path? },
        _ => Source::Url { url: row.url.public() },
    };
    let mut filename = row.url.filename();
    if thing == Thing::CudaToolkit {
        // Addresses up to CUDA 10.0 end in `-exe`, `-run` or nothing, and such a file does not start.
        let extension = if platform == Platform::Windows { "exe" } else { "run" };
        filename = format!(
            "{}.{extension}",
            filename.trim_end_matches(extension).trim_end_matches(['-', '.'])
        );
    }
    let unvouched = row.sha256.is_none() && row.md5.is_none();
    let mut file = Artifact::new(
        thing.name().parse()?,
        row.version.to_string().parse()?,
        filename.parse()?,
        Detail::Installer { unvouched },
        source,
    );
    (file.sha256, file.md5) = (row.sha256, row.md5.filter(|_| row.sha256.is_none()));

    file.found.vouched_by = (!unvouched).then(|| "the table of NVIDIA's files".to_owned());
    Ok(file)
}
