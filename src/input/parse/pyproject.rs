//! A project's own files as a part of the request: for `-r`, for `--group`, and beside its folder.

use std::collections::BTreeSet;
use std::path::Path;

use toml::Value as Toml;
use uv_normalize::{ExtraName, GroupName, PackageName};

use super::groups::Groups;
use super::line::parse;
use super::tools::{Chosen, ProjectFile};
use crate::error::{Error, Result};
use crate::input::builder::{Force, Line, Wants};
use crate::input::python_range::PythonRange;
use crate::input::selection;
use crate::package::metadata::requires_python;
use crate::project::declared::{self, Declared};
use crate::project::files::{OnDisk, Root};
use crate::project::lines::{Local, at, name_in, under};
use crate::project::origin::name_like;
use crate::request::Requirement;
use crate::target::Host;

/// For `-r`: what a project needs, without the project.
pub fn read(wants: &mut Wants, file: ProjectFile) -> Result<()> {
    let ProjectFile { document, table } = &file;
    let has = |name: &str| document.folder().join(name).is_file();
    let listed = at(table, "project.dependencies").and_then(Toml::as_array);
    if listed.is_some_and(|lines| !lines.iter().all(Toml::is_str)) {
        let error = Error::input("A dependency is not a string").hint("Put it in quotes");
        return Err(error.in_file(document.place_of("dependencies")));
    }
    let has_table = ["project", "tool.poetry", "tool.flit", "dependency-groups"]
        .iter()
        .any(|path| at(table, path).is_some());
    if !has_table && !has("setup.py") && !has("setup.cfg") {
        let error = Error::input("It has no `dependencies` list under `[project]`");
        return Err(error
            .in_file(document.path.display())
            .hint("Name the project's requirements.txt instead"));
    }
    take_settings(wants, &file, &declared_by(&file, Host::ANY)?)?;
    // What a setup.py needs may depend on the target. Other lines may help to decide that.
    if has("setup.py") && (listed.is_none() || !wants.selection.extras.is_empty()) {
        wants.defer_reading(move |wants, target| take_dependencies(wants, &file, target.host()));
        return Ok(());
    }
    take_dependencies(wants, &file, Host::ANY)
}

/// For `--group PATH:NAME`. With no path, it is the pyproject.toml in `base`.
pub fn read_group(wants: &mut Wants, text: &str, base: &Path) -> Result<()> {
    let (path, name) = text.rsplit_once(':').unwrap_or(("pyproject.toml", text));
    let document = super::Document::read(&base.join(path))?;
    let file = ProjectFile {
        table: document.toml()?,
        document,
    };
    file.read_indexes(wants)?;
    take_groups(wants, &file, &[selection::name(name)?])
}

/// A folder's snapshot says what it needs. Its tools' tables say where those things are, and so
/// do its lines that name a path.
pub fn follow_folder(
    wants: &mut Wants,
    line: &Line,
    path: &Path,
    declared: &Declared,
    requirement: &mut Requirement,
) -> Result<()> {
    let file = ProjectFile::in_folder(path)?;
    if line.force == Force::Requirement && !line.is_from_project {
        take_settings(wants, &file, declared)?;
        let extras = requirement
            .extras
            .iter()
            .cloned()
            .chain(chosen_extras(wants, declared));
        requirement.extras = extras.collect::<BTreeSet<_>>().into_iter().collect();
    }
    let extras = requirement.extras.to_vec();
    // Folders may need each other.
    if !wants
        .followed
        .insert((requirement.name.clone(), extras.clone()))
    {
        return Ok(());
    }
    wants.defer_reading(move |wants, target| {
        let needs = Needs::of(&declared_by(&file, target.host())?, &extras);
        for text in needs
            .lines
            .iter()
            .filter(|text| Local::in_line(text).is_some())
        {
            add(wants, &file, text, Force::Constraint)?;
        }
        for text in needs.lines.iter().filter(|text| text.contains("://")) {
            let place = || file.place_of_line(text);
            wants
                .access
                .places
                .entry(name_like(name_in(text)))
                .or_insert_with(place);
        }
        file.read_sources(wants, &needs.lines, &needs.chosen, Force::Constraint)
    });
    Ok(())
}

fn declared_by(file: &ProjectFile, host: Host) -> Result<Declared> {
    let files = OnDisk::new(file.document.folder());
    let root = Root {
        files: &files,
        folder: "",
    };
    declared::read_beside(root, &file.table, host).map_err(|why| {
        Error::input(format!("It cannot be read, as {why}"))
            .in_file(file.document.path.display())
            .hint("Correct that file")
    })
}

/// What counts only in a project that the user has named.
fn take_settings(wants: &mut Wants, file: &ProjectFile, declared: &Declared) -> Result<()> {
    wants.selection.has_project = true;
    if let Some(allowed) = declared
        .requires_python
        .as_deref()
        .and_then(requires_python)
    {
        let place = file.place_of_python();
        wants.python_ranges.push(PythonRange { allowed, place });
    }
    file.read_limits(wants)?;
    let groups = wants
        .selection
        .groups
        .among(Groups::of(&file.table).names());
    take_groups(wants, file, &groups)?;
    if wants.selection.ignores_sources {
        return Ok(());
    }
    file.read_indexes(wants)
}

fn chosen_extras(wants: &mut Wants, declared: &Declared) -> Vec<ExtraName> {
    match declared.extras_doubt {
        Some(_) => wants.selection.extras.all(),
        None => wants.selection.extras.among(declared.extras.keys()),
    }
}

fn take_dependencies(wants: &mut Wants, file: &ProjectFile, host: Host) -> Result<()> {
    let declared = declared_by(file, host)?;
    let needs = Needs::of(&declared, &chosen_extras(wants, &declared));
    if let Some(place) = &needs.doubt {
        wants.doubts.push(format!(
            "The dependencies of the project in `{}` could not be proven complete without running \
             its code: see {place}. Name any that are missing",
            Path::new(".")
                .join(file.document.folder())
                .components()
                .as_path()
                .display()
        ));
    }
    take_all(wants, file, &needs)
}

fn take_groups(wants: &mut Wants, file: &ProjectFile, groups: &[GroupName]) -> Result<()> {
    if groups.is_empty() {
        return Ok(());
    }
    let found = Groups::of(&file.table).lines(groups);
    let (lines, groups) = found.map_err(|error| error.in_file(file.document.path.display()))?;
    let mut needs = Needs::default();
    needs.chosen.groups = groups;
    needs.extend(&declared_by(file, Host::ANY)?, lines);
    take_all(wants, file, &needs)
}

fn take_all(wants: &mut Wants, file: &ProjectFile, needs: &Needs) -> Result<()> {
    for text in &needs.lines {
        add(wants, file, text, Force::Requirement)?;
    }
    file.read_sources(wants, &needs.lines, &needs.chosen, Force::Requirement)
}

fn add(wants: &mut Wants, file: &ProjectFile, text: &str, force: Force) -> Result<()> {
    let place = file.place_of_line(text);
    let text = match Local::in_line(text) {
        Some(Local { name, path, marker }) => format!("{name} @ {path} {marker}"),
        None => text.to_owned(),
    };
    wants.at(place, |wants| {
        wants.add_line(Line::of_project(&text, force, file.document.folder()))
    })
}

/// A project's lines with some of its extras.
#[derive(Default)]
struct Needs {
    lines: Vec<String>,
    chosen: Chosen,
    doubt: Option<String>,
}

impl Needs {
    fn of(declared: &Declared, extras: &[ExtraName]) -> Self {
        let mut needs = Self {
            doubt: declared.requires.doubt.clone(),
            ..Self::default()
        };
        let mut lines = declared.requires.lines.clone();
        for extra in extras {
            lines.extend(needs.open(declared, extra));
        }
        needs.extend(declared, lines);
        needs
    }

    /// A line that names the project itself stands for the lines of its extras.
    fn extend(&mut self, declared: &Declared, mut pending: Vec<String>) {
        let own: Option<PackageName> = declared.name.as_deref().map(name_like);
        pending.reverse();
        while let Some(text) = pending.pop() {
            if own.is_none() || name_in(&text).parse().ok() != own {
                self.lines.push(text);
                continue;
            }
            let marker = text.split_once(';').map_or("", |(_, marker)| marker);
            for extra in parse(&text).map(|line| line.extras).unwrap_or_default() {
                pending.extend(
                    self.open(declared, &extra)
                        .iter()
                        .map(|line| under(line, marker)),
                );
            }
        }
    }

    /// An extra's lines, the first time that it is asked for.
    fn open(&mut self, declared: &Declared, extra: &ExtraName) -> Vec<String> {
        if !self.chosen.extras.insert(extra.clone()) {
            return Vec::new();
        }
        let mut all = declared.extras.iter();
        let found = all.find(|(name, _)| name.parse().is_ok_and(|own: ExtraName| own == *extra));
        let own = found.map(|(_, own)| own.clone()).unwrap_or_default();
        self.doubt = self
            .doubt
            .take()
            .or(own.doubt)
            .or(declared.extras_doubt.clone());
        own.lines
    }
}
