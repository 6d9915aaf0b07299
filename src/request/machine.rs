//! Works out the target from the flags, from what the request implies, and from this machine.

use super::wants::Wants;
use super::{CondaSpec, Format, Options};
use crate::error::{Error, Result};
use crate::target::{Platform, Python, Target, host};

impl Wants {
    pub(super) fn target(&mut self, options: &Options) -> Result<Target> {
        let by_spec = || self.spec.specs.iter().find_map(CondaSpec::python);
        let python = options
            .python
            .as_deref()
            .map(str::parse)
            .or_else(by_spec)
            .transpose()?
            .or_else(|| self.implied_python());
        // A channel need not have this machine's very patch.
        let is_from_conda = self.spec.format == Format::Conda;
        let detected = || {
            host::python()
                .map(|python| Python { patch: python.patch.filter(|_| !is_from_conda), ..python })
        };
        let stated = options.platform.as_deref().map(Platform::parse_with_floor).transpose()?;
        let (platform, floor, python) =
            match stated.or_else(|| Some((self.implied_platform()?, None))) {
                Some((platform, floor)) => (platform, floor, python),
                None => {
                    let platform = host::platform()?;
                    (platform, host::floor(platform), python.or_else(detected))
                }
            };
        let floors = [
            ("--glibc", &options.glibc, platform.is_linux()),
            ("--macos", &options.macos, platform.is_macos()),
        ];
        let mut floor = floor;
        for (flag, text, applies) in floors {
            let Some(text) = text else { continue };
            if !applies {
                return Err(Error::usage(format!("`{flag}` does not apply to {platform}"))
                    .hint("Drop it, or change `--platform`"));
            }
            floor = Some(text.parse()?);
        }
        Ok(Target::new(platform, python, floor))
    }

    /// The Python that a named wheel was built for, such as `cp37m`.
    fn implied_python(&self) -> Option<Python> {
        self.named_wheels
            .iter()
            .find_map(|wheel| wheel.abi_tags().first()?.to_string().parse().ok())
    }

    fn implied_platform(&self) -> Option<Platform> {
        self.named_wheels
            .iter()
            .find_map(|wheel| wheel.platform_tags().first()?.to_string().parse().ok())
    }
}
