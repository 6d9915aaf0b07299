//! What the user should know about the packages that the machine has.

use crate::base::text::join;
use crate::project::snapshot::UNKNOWN_VERSION;
use crate::request::allows;
use crate::resolve::wheels::solver::candidates::acceptable;
use crate::resolve::wheels::solver::problem::Problem;
use crate::resolve::wheels::solver::solution::Solution;

/// A long-used environment can have dozens of faults, which would bury the other notes.
const MOST_FAULTS: usize = 5;
const MOST_NAMES: usize = 20;

pub fn about(solution: &Solution, problem: &Problem) -> Vec<String> {
    if problem.installed.is_empty() {
        return Vec::new();
    }
    let mut notes = Vec::from_iter(taken_as_given(solution));
    notes.extend(old_faults(solution, problem));
    notes.extend(held_back(solution, problem));
    notes
}

fn taken_as_given(solution: &Solution) -> Option<String> {
    let mut names = Vec::new();
    for (name, installed) in solution
        .staying
        .iter()
        .filter(|(_, package)| package.metadata.is_none())
    {
        if installed.version != *UNKNOWN_VERSION {
            names.push(format!("{name} {}", installed.version));
        } else if installed.is_private {
            names.push(name.to_string());
        }
    }
    cut_to(MOST_NAMES, &mut names);
    (!names.is_empty()).then(|| {
        format!(
            "Taken as given, since no index says what they require: {}. The install script checks \
             that on the machine",
            join(names, ", ")
        )
    })
}

fn old_faults(solution: &Solution, problem: &Problem) -> Option<String> {
    let environment = &solution.catalog.scope.environment;
    let mut faults = Vec::new();
    for (name, installed) in &solution.staying {
        for line in installed.requires() {
            if let Some(there) = problem.version_there(&line.name)
                && environment.applies(line.marker, &[])
                && !allows(line, there)
                && !solution.chosen.contains_key(&line.name)
            {
                faults.push(format!("{name} needs {line} and has {there}"));
            }
        }
    }
    cut_to(MOST_FAULTS, &mut faults);
    let faults = join(faults, "; ");
    (!faults.is_empty()).then(|| format!("Left as it is on the machine: {faults}"))
}

fn cut_to(most: usize, items: &mut Vec<String>) {
    if items.len() > most {
        let more = format!("and {} more", items.len() - most);
        items.splice(most.., [more]);
    }
}

/// On each package that is asked for, and is not the newest that the request allows.
fn held_back(solution: &Solution, problem: &Problem) -> Vec<String> {
    let mut notes = Vec::new();
    for name in problem.requirements.iter().map(|line| &line.name) {
        let Some(taken) = solution.version_of(name.as_str()) else {
            continue;
        };
        let note = if solution.staying.contains_key(name) {
            format!(
                "{name} {taken} is there already; `--upgrade-package {name}` looks for a newer one"
            )
        } else {
            let Some(listing) = solution.catalog.loaded(name) else {
                continue;
            };
            let (scope, range) = (&solution.catalog.scope, problem.user_range(name));
            match acceptable(problem, scope, name, &listing, &range).first() {
                Some(best) if *best > taken => {
                    format!("Took {name} {taken}, since {best} does not fit what is on the machine")
                }
                _ => continue,
            }
        };
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}
