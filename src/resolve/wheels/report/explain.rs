//! Turns the solver's proof of failure into a few lines that name the cause.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound;

use pubgrub::{DerivationTree, External, Ranges};
use uv_pep440::Version;

use super::diagnose::diagnose;
use crate::base::text::join;
use crate::error::{Error, ErrorKind, Reason};
use crate::resolve::wheels::solver::node::Node;
use crate::resolve::wheels::solver::prefetch::Prefetch;

type Tree = DerivationTree<Node, Ranges<Version>, String>;
type Fact = External<Node, Ranges<Version>, String>;

const MOST_LINES: usize = 10;

pub fn explain(tree: &Tree, solver: &Prefetch) -> Error {
    let Prefetch { catalog, problem, .. } = solver;
    let facts = facts(tree);
    let examined: HashSet<_> = facts
        .iter()
        .filter_map(|fact| match fact {
            External::FromDependencyOf(node, ..) | External::Custom(node, ..) => node.project(),
            _ => None,
        })
        .collect();
    // Facts about many versions of one project fold into the line for the newest.
    let mut lines = BTreeMap::<(u8, String), (Option<Version>, String, usize)>::new();
    let mut hints = Vec::new();
    for fact in &facts {
        let mut say = |group: u8, key: String, versions: &Ranges<Version>, text: String| {
            let version = upper_end(versions);
            let line = lines.entry((group, key)).or_insert((version.clone(), text.clone(), 0));
            *line = if version > line.0 {
                (version, text, line.2 + 1)
            } else {
                (line.0.take(), std::mem::take(&mut line.1), line.2 + 1)
            };
        };
        match fact {
            External::NotRoot(..) | External::FromDependencyOf(_, _, Node::Root, _) => {}
            External::FromDependencyOf(node, _, other, _)
                if node.project().is_some() && node.project() == other.project() => {}
            External::FromDependencyOf(node, versions, Node::Limit(index), _) => {
                let limit = problem.limits[*index];
                if node.project() == Some(&limit.when) {
                    let text = format!(
                        "{} works only with {}{}: {}",
                        subject(node, versions),
                        limit.package,
                        limit.allowed,
                        limit.reason
                    );
                    say(2, format!("{node} {index}"), versions, text);
                    hints.push(format!(
                        "`--no-fixes`, or your own pin of {}, lifts that limit",
                        limit.package
                    ));
                }
            }
            External::FromDependencyOf(node, versions, other, range) => {
                let verb = if *node == Node::Root { "asks for" } else { "needs" };
                let wanted = if range.is_empty() {
                    format!("versions of {other} that exclude each other")
                } else {
                    format!("{other}{}", describe(range))
                };
                say(
                    u8::from(*node != Node::Root),
                    format!("{node} {other}"),
                    versions,
                    format!("{} {verb} {wanted}", subject(node, versions)),
                );
            }
            External::Custom(node, versions, reason) => say(
                3,
                node.to_string(),
                versions,
                format!("{} cannot be used: {reason}", subject(node, versions)),
            ),
            External::NoVersions(node, range) => {
                let Some(name) = node.project() else { continue };
                if let Some(version) = problem.provided.get(name) {
                    say(4, name.to_string(), range, format!("conda provides {name} {version}"));
                    hints.push(format!("Add a conda spec for a {name} that suits both"));
                } else if let Some(finding) =
                    diagnose(catalog, name, range, examined.contains(name))
                {
                    say(4, name.to_string(), range, finding.text);
                    hints.extend(finding.hints);
                    if let Some(place) = problem.places.get(name) {
                        hints.push(format!("{place} asks for {name}; delete that line if the target does not need it"));
                    }
                }
            }
        }
    }
    let mut lines: Vec<String> = lines
        .into_iter()
        .map(|((group, _), (_, text, times))| {
            if times > 1 && (1..4).contains(&group) {
                format!("{text} (and likewise for older ones)")
            } else {
                text
            }
        })
        .collect();
    if lines.len() > MOST_LINES {
        catalog.pages.network.reporter.detail(lines.join("\n"));
        let left_out = lines.drain(MOST_LINES / 2..lines.len() - MOST_LINES / 2).count();
        lines.insert(MOST_LINES / 2, format!("({left_out} more steps; `-v` shows them)"));
    }
    if hints.is_empty() {
        hints.push("Loosen or drop one of the requirements above".to_owned());
    }
    let variant = catalog.scope.variant.map(|variant| format!(", {variant}")).unwrap_or_default();
    let heading =
        format!("The request cannot be met for {}{variant}", catalog.scope.environment.target);
    let mut error =
        Error::list(ErrorKind::Unsatisfiable, heading, lines).with_hints(hints.into_iter().take(5));
    let lacks_torch = |fact: &&Fact| matches!(fact, External::NoVersions(Node::Project(name), _) if name.as_str() == "torch");
    if examined.is_empty() && facts.iter().any(lacks_torch) {
        error = error.because(Reason::TorchNotListed);
    }
    error
}

/// The tree's leaves. It shares subtrees and can be deep, so this neither repeats nor recurses.
fn facts(tree: &Tree) -> Vec<&Fact> {
    let (mut stack, mut visited, mut facts) = (vec![tree], HashSet::new(), Vec::new());
    while let Some(tree) = stack.pop() {
        match tree {
            _ if !visited.insert(std::ptr::from_ref(tree)) => {}
            DerivationTree::External(fact) => facts.push(fact),
            DerivationTree::Derived(derived) => stack.extend([&*derived.cause2, &*derived.cause1]),
        }
    }
    facts
}

fn upper_end(range: &Ranges<Version>) -> Option<Version> {
    match range.bounding_range()?.1 {
        Bound::Included(version) | Bound::Excluded(version) => Some(version.clone()),
        Bound::Unbounded => None,
    }
}

fn subject(node: &Node, versions: &Ranges<Version>) -> String {
    match upper_end(versions).filter(|_| *node != Node::Root) {
        Some(newest) => format!("{node} {newest}"),
        None => node.to_string(),
    }
}

/// A range as specifiers, such as `>=2.1,<2.2`. Any version is the empty text.
pub fn describe(range: &Ranges<Version>) -> String {
    let plain = |version: &Version| {
        version.to_string().trim_end_matches(['+']).trim_end_matches(".dev0").to_owned()
    };
    let bound = |bound: Bound<&Version>, sign: char| match bound {
        Bound::Included(version) => Some(format!("{sign}={}", plain(version))),
        Bound::Excluded(version) => Some(format!("{sign}{}", plain(version))),
        Bound::Unbounded => None,
    };
    let stripped = uv_pep440::strip_local_version_sentinels(range);
    let segments = stripped.iter().map(|segment| match segment {
        (Bound::Included(low), Bound::Included(high)) if low == high => format!("=={}", plain(low)),
        (low, high) => join(bound(low, '>').into_iter().chain(bound(high, '<')), ","),
    });
    join(segments, " or ")
}
