//! A Python that is given as a range, by `requires-python` or by a conda spec.

use super::builder::{PythonRange, RequestBuilder};
use crate::base::text::join;
use crate::compat::releases::RELEASES;
use crate::error::{Error, Result};
use crate::target::Python;

const OLDEST_MINOR: u8 = 5;

/// Whether anything limits the Python without naming one.
pub fn is_stated(builder: &RequestBuilder) -> bool {
    let mut specs = builder.spec.specs.iter();
    !builder.python_ranges.is_empty()
        || specs.any(|spec| spec.name == "python" && spec.matcher.version.is_some())
}

/// The series that every range allows, from the newest that torch has a build for down.
pub fn candidates(builder: &RequestBuilder) -> Result<Vec<Python>> {
    let newest = RELEASES
        .iter()
        .map(|release| release.python_max.1)
        .max()
        .unwrap_or(OLDEST_MINOR);
    let mut series: Vec<_> = (OLDEST_MINOR..=newest).rev().map(Python::series).collect();
    series.retain(|python| {
        builder
            .python_ranges
            .iter()
            .all(|range| range.allows(*python))
            && builder
                .spec
                .specs
                .iter()
                .all(|spec| spec.allows_python(*python))
    });
    if series.is_empty() {
        let specs = builder
            .spec
            .specs
            .iter()
            .filter(|spec| spec.name == "python");
        let ranges = builder
            .python_ranges
            .iter()
            .map(|range| format!("{} ({})", range.allowed, range.place));
        let limits = join(specs.map(ToString::to_string).chain(ranges), " and ");
        return Err(Error::unsatisfiable(format!(
            "No Python from 3.{OLDEST_MINOR} to 3.{newest} meets {limits}"
        ))
        .hint("Widen a range, or name a version with `--python`"));
    }
    Ok(series)
}

pub fn check(builder: &RequestBuilder, python: Python) -> Result<()> {
    let Some(PythonRange { allowed, place }) = builder
        .python_ranges
        .iter()
        .find(|range| !range.allows(python))
    else {
        return Ok(());
    };
    let message = format!("The project needs Python {allowed}, and the target has {python}");
    Err(Error::unsatisfiable(message).within(place).hint(
        "Name another with `--python`, or drop that and add `--with python` to bring one that fits",
    ))
}
