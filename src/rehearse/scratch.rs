//! The scratch environment, and the folder that it and all else of a rehearsal lie in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde::Deserialize;
use tempfile::TempDir;

use super::host;
use super::process::{self, Ending, MARK};
use crate::base::children::Running;
use crate::base::digest::Sha256;
use crate::base::files;
use crate::bundle::{Destination, SUMS, install_command};
use crate::diagnostic::{Message, message};
use crate::error::{Error, ErrorKind, Result};
use crate::event::Reporter;
use crate::ferry::Context;
use crate::plan::Plan;
use crate::request::{COMPILER, Options};

pub const MODULE: &str = "torchferry_rehearsal";
const SOURCES: [(&str, &str); 4] = [
    ("__init__.py", include_str!("python/__init__.py")),
    ("guard.py", include_str!("python/guard.py")),
    ("observe.py", include_str!("python/observe.py")),
    ("recording.py", include_str!("python/recording.py")),
];

/// No other variable of the user's is passed on, since any may hold a token or name a cache.
const PASSED_ON: &str = "LANG LANGUAGE LC_ALL LC_CTYPE TZ USER LOGNAME USERNAME OMP_NUM_THREADS \
    CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION SYSTEMROOT SYSTEMDRIVE WINDIR \
    COMSPEC PATHEXT OS PROGRAMFILES PROGRAMFILES(X86) PROGRAMDATA PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS";

pub struct Scratch {
    root: PathBuf,
    _folder: TempDir,
    /// It is apart, since a socket's path must be short.
    pub temporary: TempDir,
    pub reporter: Reporter,
    pub python: Described,
    /// The size and time of each file of the environment, as the script left it.
    installed: BTreeMap<PathBuf, Stamp>,
}

type Stamp = Option<(u64, SystemTime)>;

/// What `python/describe.py` prints.
#[derive(Default, Deserialize)]
pub struct Described {
    pub packages: PathBuf,
    pub needed: Vec<PathBuf>,
}

impl Scratch {
    pub fn new(context: &Context) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("run")
            .tempdir_in(context.scratch_folder())?;
        Ok(Self {
            root: dunce::canonicalize(folder.path())?,
            _folder: folder,
            temporary: TempDir::new()?,
            reporter: context.reporter().clone(),
            python: Described::default(),
            installed: BTreeMap::new(),
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// For a run that has none of its own.
    pub fn cache(&self) -> PathBuf {
        self.path("cache")
    }

    pub fn log(&self) -> PathBuf {
        self.path("output.log")
    }

    pub fn work_folder(&self, plan: &Plan) -> PathBuf {
        self.path("env").join("src").join(plan.work_folder())
    }

    /// Where the environment has its programs.
    pub fn programs(&self) -> Vec<PathBuf> {
        let env = self.path("env");
        if cfg!(windows) {
            vec![env.join("Scripts"), env.join("Library").join("bin"), env]
        } else {
            vec![env.join("bin")]
        }
    }

    /// Gives a command the scratch home in place of the user's, and sends its output to the log.
    pub fn prepare(&self, command: &mut Command, search: OsString) -> Result<()> {
        let (home, log) = (
            self.path("home"),
            fs_err::File::create(self.log())?.into_parts().0,
        );
        fs_err::create_dir_all(&home)?;
        let passed_on = PASSED_ON
            .split_whitespace()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(passed_on)
            .env("PATH", search)
            .env(MARK, self.path(""));
        command.envs(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, &home)));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.temporary.path())));
        command.envs([
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONIOENCODING", "utf-8"),
            ("MPLBACKEND", "agg"),
        ]);
        command.stdout(log.try_clone()?).stderr(log);
        Ok(())
    }

    /// Afterwards the environment is as a first install of the bundle leaves it, and the home is empty.
    pub async fn install(
        &mut self,
        bundle: &Path,
        plan: &Plan,
        python: Option<&Path>,
    ) -> Result<()> {
        self.reporter
            .note(&message!("installing-for-rehearsal").info());
        let is_damaged = self.undo_run()?;
        let flags = if is_damaged {
            &["--prune", "--force"][..]
        } else {
            &["--prune"]
        };
        // With this machine's compiler in sight, the script would set the bundle's aside.
        let hides_programs = plan.spec.system_names().any(|name| name == COMPILER);
        let search = if hides_programs {
            host::link_basic_programs(&self.path("bin"), &[])?.0
        } else {
            std::env::var_os("PATH").unwrap_or_default()
        };
        self.run_script(bundle, "env", python, flags, search)
            .await?;
        fs_err::create_dir_all(self.work_folder(plan))?;
        self.python = self.describe().await?;
        self.add_module()?;
        files::remove_folder(&self.path("home"))?;
        self.installed = stamps(&self.path("env"));
        Ok(())
    }

    /// For a machine that lacks the plan's Python.
    pub async fn bring_python(&self, context: &Context, plan: &Plan) -> Result<PathBuf> {
        let series = plan
            .target
            .at_any_patch()
            .python
            .map_or("3.12".to_owned(), |python| python.to_string());
        let options = Options {
            torch: Some("none".to_owned()),
            with: vec![format!("python={series}")],
            ..Options::default()
        };
        let bundle = Destination::new(self.path("python-bundle"));
        let fetch = async {
            context
                .prepare(&context.request(&options, None).await?, &bundle)
                .await?
                .run()
                .await
        };
        Box::pin(fetch)
            .await
            .map_err(|error| error.hint(message!("hint-python-for-rehearsal", series)))?;
        self.run_script(
            &bundle.folder,
            "python",
            None,
            &[],
            std::env::var_os("PATH").unwrap_or_default(),
        )
        .await?;
        Ok(self.path("python").join(if cfg!(windows) {
            "python.exe"
        } else {
            "bin/python"
        }))
    }

    async fn run_script(
        &self,
        bundle: &Path,
        into: &str,
        python: Option<&Path>,
        flags: &[&str],
        search: OsString,
    ) -> Result<()> {
        let mut command = install_command(bundle, Some(&self.path(into)), python);
        self.prepare(command.arg("--no-check").args(flags), search)?;
        // This run has written or verified the bundle, so the script need not hash it again.
        let sums = Sha256::of(fs_err::read(bundle.join(SUMS))?);
        command.env("TORCHFERRY_VERIFIED", sums.to_string());
        self.finish(command).await
    }

    async fn describe(&self) -> Result<Described> {
        let name = format!("python{}", std::env::consts::EXE_SUFFIX);
        let python = self
            .programs()
            .into_iter()
            .map(|folder| folder.join(&name))
            .find(|path| path.exists());
        let mut command = Command::new(python.unwrap_or_default());
        command.args([
            "-I",
            "-W",
            "ignore",
            "-c",
            include_str!("python/describe.py"),
        ]);
        self.prepare(&mut command, OsString::new())?;
        self.finish(command).await?;
        let printed = fs_err::read_to_string(self.log())?;
        serde_json::from_str(printed.lines().last().unwrap_or_default())
            .map_err(|_| cannot_install(&printed))
    }

    async fn finish(&self, mut command: Command) -> Result<()> {
        let running = Running::start(command.stdin(std::process::Stdio::null()))?;
        match process::wait(running, self, || false).await? {
            (Ending::Exited(Some(0)), _) => Ok(()),
            (_, output) => Err(cannot_install(&output)),
        }
    }

    fn add_module(&self) -> Result<()> {
        let packages = &self.python.packages;
        fs_err::create_dir_all(packages.join(MODULE))?;
        for (name, source) in SOURCES {
            fs_err::write(packages.join(MODULE).join(name), source)?;
        }
        // Python starts these in the order of their names, and this must follow `torchferry_runtime`.
        fs_err::write(
            packages.join("torchferry_watch.pth"),
            format!("import {MODULE}; {MODULE}.start()\n"),
        )?;
        Ok(fs_err::write(
            packages.join("torchferry_watch.start"),
            format!("{MODULE}:start\n"),
        )?)
    }

    /// Removes all that a command has made or changed. Returns whether that took any of the bundle's files.
    fn undo_run(&self) -> Result<bool> {
        files::remove_folder(&self.path("recorded"))?;
        files::remove_folder(self.temporary.path())?;
        fs_err::create_dir(self.temporary.path())?;
        let now = stamps(&self.path("env"));
        // Backwards, so that a folder is empty by its turn.
        for (path, stamp) in now
            .iter()
            .rev()
            .filter(|(path, stamp)| self.installed.get(*path) != Some(stamp))
        {
            if stamp.is_some() {
                files::remove(path)?
            } else {
                files::remove_folder(path)?
            }
        }
        Ok(self
            .installed
            .iter()
            .any(|(path, stamp)| now.get(path) != Some(stamp)))
    }
}

fn cannot_install(output: &str) -> Error {
    Error::list(
        ErrorKind::Unsatisfiable,
        message!("rehearsal-install-failed"),
        output.lines().map(Message::text),
    )
}

/// A folder has no stamp. Bytecode is passed over, so that the next run need not compile it again.
fn stamps(top: &Path) -> BTreeMap<PathBuf, Stamp> {
    let mut walk = ignore::WalkBuilder::new(top);
    let entries = walk
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != "__pycache__")
        .build();
    let stamp = |entry: ignore::DirEntry| {
        let details = entry.metadata().ok()?;
        let stamp = (!details.is_dir()).then_some((details.len(), details.modified().ok()?));
        Some((entry.into_path(), stamp))
    };
    entries.flatten().filter_map(stamp).collect()
}
