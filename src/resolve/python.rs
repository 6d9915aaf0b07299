//! Chooses the Python that a bundle brings, where the request gives only a range.

use super::{Previous, Resolver, choose};
use crate::base::text::join;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Artifact, Plan};
use crate::request::{OpenPython, Request};
use crate::target::Python;

/// The newest Python for which the rest resolves. An old release mostly has an sdist, which
/// "resolves" for any Python and seldom compiles for a new one, so a Python with wheels wins.
pub(super) async fn newest_that_resolves(
    resolver: &Resolver,
    open: &OpenPython,
    asked: &Request,
    previous: Previous<'_>,
) -> Result<(Request, Plan)> {
    let mut best: Option<(Python, Request, Plan)> = None;
    let mut conflicts = Vec::new();
    for &python in &open.candidates {
        resolver
            .network()
            .reporter
            .detail(format!("Trying Python {python}"));
        let attempt = async {
            let request = asked.with_python(python)?;
            let plan = choose::fit_to_gpu(resolver, &request, previous).await?;
            Ok::<_, Error>((request, plan))
        };
        match attempt.await {
            Ok((request, plan)) => {
                let count = compiled(&plan);
                if best
                    .as_ref()
                    .is_none_or(|(.., best)| count < compiled(best))
                {
                    best = Some((python, request, plan));
                }
                if count == 0 {
                    break;
                }
            }
            Err(error) if error.kind() == ErrorKind::Unsatisfiable => {
                conflicts.push(error.within(format!("Python {python}")))
            }
            Err(error) => return Err(error),
        }
    }
    let Some((python, request, mut plan)) = best else {
        return Err(failure(open, conflicts));
    };
    let mut note = format!("Took Python {python}, the newest that the request allows");
    let newer: Vec<_> = open
        .candidates
        .iter()
        .take_while(|other| **other != python)
        .collect();
    if !newer.is_empty() {
        note += &format!(
            " and that its packages are built for (passed over: {})",
            join(newer, ", ")
        );
    }
    plan.notes.insert(0, note + "; `--python` names another");
    Ok((request, plan))
}

/// How many packages are built from source that another Python may have as wheels.
fn compiled(plan: &Plan) -> usize {
    let is_unbuilt = |file: &Artifact| plan.unbuilt.iter().any(|own| own.as_str() == file.name());
    plan.runtime()
        .filter(|file| file.found.has_other_wheels || is_unbuilt(file))
        .count()
}

/// The newest Python and the oldest mostly fail for different reasons, and both are telling.
fn failure(open: &OpenPython, mut conflicts: Vec<Error>) -> Error {
    if conflicts.len() > 2 {
        conflicts.drain(1..conflicts.len() - 1);
    }
    let heading = format!(
        "The request resolves for none of Python {}",
        join(&open.candidates, ", ")
    );
    let hints: Vec<_> = conflicts.iter().flat_map(Error::hints).cloned().collect();
    Error::list(ErrorKind::Unsatisfiable, heading, conflicts)
        .hint("`--python` shows what stands in the way of one version")
        .with_hints(hints)
}
