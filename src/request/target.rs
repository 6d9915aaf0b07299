//! Works out the target from the flags, from a machine file, from what the request implies, and
//! from this machine.

use super::wants::Wants;
use super::{CondaSpec, Options};
use crate::compat::nvidia::gpus;
use crate::error::{Error, Result};
use crate::target::{Hardware, Machine, Platform, Python, Target, host};

impl Wants {
    /// The target, and the hardware of this machine if it was detected and plays no part in choosing.
    pub(super) fn target(&mut self, options: &Options) -> Result<(Target, Hardware)> {
        let by_spec = || self.spec.specs.iter().find_map(CondaSpec::python);
        let by_addition =
            || Some(self.spec.python_addition()?.version.as_ref()?.to_string().parse());
        let python = by_addition()
            .or_else(|| options.python.as_deref().map(str::parse))
            .or_else(by_spec)
            .transpose()?
            .or_else(|| self.implied_python());
        if let Some((added, flag)) = python
            .zip(options.python.as_deref().map(str::parse::<Python>).transpose()?)
            .filter(|(added, flag)| added.minor != flag.minor)
        {
            return Err(Error::usage(format!(
                "`--with python={added}` is at odds with `--python {flag}`"
            ))
            .hint("Keep one"));
        }
        let (stated, mut floor) =
            options.platform.as_deref().map(Platform::parse_with_floor).transpose()?.unzip();
        let exported_from = self.exported_from.filter(|_| options.machine.is_none());
        let stated = stated.or_else(|| self.implied_platform()).or(exported_from);
        let is_here = stated.is_none() && options.machine.is_none();
        let is_detected = is_here && !options.states_hardware();
        let machine = match &options.machine {
            Some(path) => Machine::from_file(&options.base.join(path))?,
            None if is_here => host::probe(
                python.is_none(),
                !options.states_hardware()
                    && self.spec.variant.is_none_or(|variant| variant.cuda().is_some()),
            )?,
            None => Machine::default(),
        };
        self.notes.extend(machine.trouble.clone());
        let hardware = hardware(options, &machine);
        let mut platform = stated.or(machine.platform);
        // A bare `linux` says nothing of the processor, and neither does nvidia-smi.
        let is_open = stated.is_none()
            || options
                .platform
                .as_ref()
                .is_some_and(|text| text.trim().eq_ignore_ascii_case("linux"));
        if let Some(gpu) =
            hardware.iter().flat_map(|hardware| &hardware.gpus).find(|gpu| gpu.comes_with_arm())
            && matches!(platform, None | Some(Platform::Linux))
            && !is_detected
        {
            if is_open {
                platform = Some(Platform::LinuxAarch64);
            }
            let outcome = if is_open {
                "so the platform is linux-aarch64"
            } else {
                "so the platform should probably be linux-aarch64"
            };
            self.notes.push(format!("{gpu} comes with an Arm processor, {outcome}"));
        }
        let platform = platform.ok_or_else(|| {
            Error::usage("The machine file does not show the platform")
                .hint("Add `--platform windows` or `--platform linux`")
        })?;
        for (flag, text, applies) in [
            ("--glibc", &options.glibc, platform.is_linux()),
            ("--macos", &options.macos, platform.is_macos()),
        ] {
            match text {
                Some(_) if !applies => {
                    return Err(Error::usage(format!("`{flag}` does not apply to {platform}"))
                        .hint("Drop it, or change `--platform`"));
                }
                Some(text) => floor = Some(Some(text.parse()?)),
                None => {}
            }
        }
        let own_floor = if platform.is_macos() { machine.macos } else { machine.glibc };
        // A channel need not have the machine's very patch.
        let own_python = machine.python.map(|python| Python {
            patch: python.patch.filter(|_| !self.spec.takes_python_from_conda()),
            ..python
        });
        let wants_free_threading = self.spec.specs.iter().any(CondaSpec::wants_free_threading);
        let python = python.or(own_python).map(|python| Python {
            free_threaded: python.free_threaded || (wants_free_threading && python.minor >= 13),
            ..python
        });
        let mut target = Target::new(platform, python, floor.flatten().or(own_floor));
        let hardware = match hardware {
            Err(error) if is_detected => {
                self.notes.push(format!("This machine's GPU was not recognised: {error}"));
                Hardware::default()
            }
            other => other?,
        };
        if hardware.is_known() && platform.is_macos() {
            return Err(Error::usage("torch has no CUDA build for macOS")
                .hint("Drop the GPU and driver flags"));
        }
        if is_detected && self.states_variant(options) {
            return Ok((target, hardware));
        }
        target.hardware = Hardware { detected: is_detected && hardware.is_known(), ..hardware };
        Ok((target, Hardware::default()))
    }

    fn states_variant(&self, options: &Options) -> bool {
        self.spec.variant.is_some()
            || self.spec.specs.iter().any(|spec| spec.variant().is_some())
            || options.torch.as_ref().is_some_and(|torch| torch.contains('+'))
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

/// Flags replace what the machine file says: the cards as a whole, and the driver as a whole.
fn hardware(options: &Options, machine: &Machine) -> Result<Hardware> {
    let mut hardware = Hardware {
        gpus: Vec::new(),
        driver: machine.driver,
        driver_cuda: machine.driver_cuda,
        detected: false,
    };
    if options.driver.is_some() || options.driver_cuda.is_some() {
        hardware.driver = options.driver.as_deref().map(str::parse).transpose()?;
        hardware.driver_cuda = options.driver_cuda.as_deref().map(str::parse).transpose()?;
    }
    if let Some(cuda) = hardware.driver_cuda.filter(|cuda| !(6..50).contains(&cuda.0)) {
        return Err(Error::usage(format!("{cuda} is not a CUDA version")).hint(
            "`--driver-cuda` takes what nvidia-smi shows as \"CUDA Version\", such as `12.4`",
        ));
    }
    let typed = options.gpus.iter().flat_map(|list| list.split(',')).map(gpus::parse);
    let mut cards: Vec<_> = machine.gpus.iter().filter(|_| options.gpus.is_empty()).collect();
    cards.sort_by_key(|card| &card.name);
    cards.dedup();
    hardware.gpus = typed
        .chain(cards.into_iter().take(MOST_GPUS).map(gpus::identify))
        .collect::<Result<_>>()?;
    hardware.gpus.sort_by_key(|gpu| (gpu.capability, gpu.name.clone()));
    hardware.gpus.dedup();
    Ok(hardware)
}

/// Of different kinds, in one machine.
const MOST_GPUS: usize = 64;
