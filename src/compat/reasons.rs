//! Advice, put into words.

use std::collections::BTreeMap;

use pubgrub::Ranges;
use uv_pep440::Version;

use super::advice::{Choice, Objection, Question};
use super::nvidia::toolkits::{Support, Toolkit};
use super::nvidia::{gpus, toolkits};
use super::releases;
use super::releases::RELEASES;
use crate::base::text::join;
use crate::error::{Error, Reason};
use crate::target::{MajorMinor, Target, Variant};

const FALSE_COMFORT: &str = "`torch.cuda.is_available()` says True all the same; the first kernel then fails with \"no kernel image is available\"";

impl Question<'_> {
    /// The cards, the driver's ceiling, and what was assumed in place of either.
    pub fn describe_machine(&self) -> Vec<String> {
        let hardware = &self.target.hardware;
        let card = |gpu| {
            format!(
                "GPU: {gpu}{}",
                if gpus::is_inferred(gpu) { ", inferred from its chip" } else { "" }
            )
        };
        let mut lines: Vec<_> = hardware.gpus.iter().map(card).collect();
        let version = hardware.driver.map(|driver| format!("{driver}, with ")).unwrap_or_default();
        lines.extend(
            toolkits::ceiling(self.target)
                .map(|ceiling| format!("Driver: {version}full support for CUDA up to {ceiling}")),
        );
        lines
    }

    /// The choice, what it rests on, why anything newer is out, and what a newer driver would gain.
    pub fn explain(&self, choice: &Choice) -> Vec<String> {
        let Choice { release, variant, .. } = *choice;
        let mut lines = vec![format!(
            "Choice: torch {}, torchvision {}, {variant}",
            release.torch, release.torchvision
        )];
        lines.extend(self.caveats(choice));
        if self.target.python.is_none() {
            lines.push(format!(
                "No Python was stated; this torch is for Python {} to {}",
                release.python_min, release.python_max
            ));
        }
        lines.extend(self.why_not_newer(choice));
        lines.extend(self.driver_update(Some(choice)));
        lines
    }

    /// What the user should know about running one build.
    pub fn caveats(&self, choice: &Choice) -> Vec<String> {
        let (target, mut lines) = (self.target, Vec::new());
        let (Some(cuda), Some((code, is_borrowed))) =
            (choice.variant.cuda(), self.code(&choice.release.torch, choice.variant))
        else {
            return lines;
        };
        if toolkits::ceiling(target).is_none() {
            let last = toolkits::highest_possible(target)
                .filter(|last| last.cuda < cuda)
                .map(|last| format!("the card's last branch, {}", last.branch));
            let needed = last.or_else(|| {
                Some(format!("{} or later", Toolkit::find(cuda)?.driver(target.platform)?))
            });
            lines.extend(needed.map(|needed| {
                format!(
                    "No driver was stated, so it is assumed to be {needed}; check with `--driver`"
                )
            }));
        }
        if target.hardware.gpus.is_empty() {
            lines.push(format!("No GPU was stated, so it is assumed to be one that this build has code for ({}); check with `--gpu`", join(code.capabilities(), ", ")));
        }
        if choice.support == Support::Minor {
            lines.push(format!("The driver runs CUDA {cuda} only through minor-version compatibility: built-in kernels work, but code compiled at run time may not"));
        }
        if target.hardware.gpus.iter().any(|gpu| gpu.capability == MajorMinor(8, 9))
            && choice.release.torch < Version::new([1, 13])
        {
            lines.push("Before torch 1.13, operations that are compiled at run time, such as `prod`, fail on compute capability 8.9".to_owned());
        }
        if is_borrowed {
            lines.push("This conda build is not in the tables; its GPU support is inferred from the wheel of the same CUDA version".to_owned());
        } else if choice.is_inferred {
            lines.push("This rests on a table row that is inferred, not confirmed; check.py tests a real kernel on the target".to_owned());
        }
        lines
    }

    fn why_not_newer(&self, choice: &Choice) -> Vec<String> {
        let installable: Vec<_> =
            self.releases().filter(|release| release.torch > choice.release.torch).collect();
        let mut by_reason = BTreeMap::<String, std::collections::BTreeSet<Variant>>::new();
        for release in installable.iter().chain([&choice.release]) {
            for (variant, _) in self.variants(release).into_iter().filter(|(variant, _)| {
                release.torch > choice.release.torch || *variant > choice.variant
            }) {
                let reason = match self.judge(release, variant) {
                    Ok(_) if release.torch > choice.release.torch => {
                        "the other requirements or the mirrors rule them out".to_owned()
                    }
                    Ok(_) | Err(Objection::Unknown | Objection::OtherMaker) => continue,
                    Err(Objection::NoCode(gpu)) => {
                        format!("they have no code for compute capability {}", gpu.capability)
                    }
                    Err(Objection::OldDriver) => "they need a newer driver".to_owned(),
                };
                by_reason.entry(reason).or_default().insert(variant);
            }
        }
        let mut lines: Vec<_> = by_reason
            .into_iter()
            .map(|(reason, variants)| {
                format!("Newer builds ({}) are out: {reason}", join(variants, ", "))
            })
            .collect();
        let mut later = RELEASES.iter().filter(|release| {
            release.torch > choice.release.torch && self.torch.contains(&release.torch)
        });
        lines.extend(
            later.find(|release| !release.installs_on(self.target, self.needs_torchvision)).map(
                |release| match self.target.python.filter(|python| !release.supports(*python)) {
                    Some(python) => {
                        format!(
                            "torch {} and later are not built for Python {python}",
                            release.torch
                        )
                    }
                    None => {
                        format!(
                            "torch {} and later are not built for {}",
                            release.torch, self.target
                        )
                    }
                },
            ),
        );
        lines
    }

    fn driver_update(&self, present: Option<&Choice>) -> Option<String> {
        toolkits::ceiling(self.target)
            .filter(|_| self.variant.is_none_or(|variant| variant.cuda().is_some()))?;
        let mut updated: Target = self.target.clone();
        (updated.hardware.driver, updated.hardware.driver_cuda) = (None, None);
        let best = Question { target: &updated, ..self.clone() }.choices().into_iter().next();
        let gain = best.filter(|best| {
            present.is_none_or(|now| {
                (&best.release.torch, best.support) > (&now.release.torch, now.support)
            })
        });
        let Some(best) = gain else {
            let last = toolkits::highest_possible(self.target)
                .map(|last| format!("; the card's drivers end with branch {}", last.branch));
            return Some(format!(
                "A driver update would gain no newer torch{}",
                last.unwrap_or_default()
            ));
        };
        let toolkit = Toolkit::find(best.variant.cuda()?)?;
        let driver = if best.support == Support::Full {
            toolkit.driver(updated.platform)
        } else {
            toolkit.oldest_driver(updated.platform)
        }?;
        Some(format!(
            "Updating the driver to {driver} or later would allow torch {} with {}",
            best.release.torch, best.variant
        ))
    }

    /// Why one build cannot run. `None` if it can, or if that is not known.
    pub fn objection(&self, torch: &Version, variant: Variant) -> Option<String> {
        if self.is_for_other_maker(variant) {
            return Some(other_maker(variant));
        }
        let cuda = variant.cuda()?;
        let by_driver = || {
            (toolkits::support(self.target, cuda) == Support::None).then_some(Objection::OldDriver)
        };
        match releases::find(torch)
            .map_or_else(by_driver, |release| self.judge(release, variant).err())?
        {
            Objection::NoCode(gpu) => {
                let code = self
                    .code(&torch.only_release(), variant)
                    .map(|(code, _)| join(code.capabilities(), ", "))
                    .unwrap_or_default();
                Some(format!(
                    "torch {torch} {variant} has no code for {gpu}, only for {code}. {FALSE_COMFORT}"
                ))
            }
            Objection::OldDriver => {
                let needed = Toolkit::find(cuda)
                    .and_then(|toolkit| toolkit.oldest_driver(self.target.platform));
                let needed = needed.map_or("a newer driver".to_owned(), |driver| {
                    format!("driver {driver} or later")
                });
                let ceiling = toolkits::ceiling(self.target)
                    .or_else(|| Some(toolkits::highest_possible(self.target)?.cuda))?;
                Some(format!(
                    "torch {torch} {variant} needs {needed}, and the target's driver stops at CUDA {ceiling}"
                ))
            }
            Objection::Unknown | Objection::OtherMaker => None,
        }
    }

    /// The error for a question that has no choices.
    pub fn refusal(&self) -> Error {
        let open = Question { torch: Ranges::full(), variant: None, ..self.clone() };
        let (others, asked) = (open.choices(), self.releases().next_back());
        let of_variant = self.releases().rfind(|release| !self.variants(release).is_empty());
        let reason = of_variant
            .and_then(|release| self.objection(&release.torch, self.variants(release).last()?.0));
        let by_maker = self.variant.filter(|variant| self.is_for_other_maker(*variant));
        let reason = by_maker.map(other_maker).or(reason);
        let mut error = Error::unsatisfiable(
            match reason.filter(|_| !others.is_empty() || self.variant.is_some()) {
                Some(reason) => reason,
                None if of_variant.is_none() => {
                    format!("The tables have no such build of torch for {}", self.target)
                }
                None => self.nothing_runs(),
            },
        );
        let place = |torch: &Version| {
            RELEASES.iter().position(|release| release.torch == *torch).unwrap_or_default()
        };
        let from = asked
            .filter(|_| self.torch != Ranges::full())
            .map_or(RELEASES.len(), |release| place(&release.torch));
        if let Some(near) =
            others.iter().min_by_key(|choice| place(&choice.release.torch).abs_diff(from))
        {
            let is_oldest = place(&near.release.torch) > from;
            let flags = format!("--torch {} --cuda {}", near.release.torch, near.variant);
            error = error.hint(format!(
                "The nearest that runs is torch {} with {}{} (`{flags}`)",
                near.release.torch,
                near.variant,
                if is_oldest { " or later" } else { "" }
            ));
        }
        let pinned = if self.variant.is_some() {
            "`--allow-incompatible` fetches it anyway"
        } else {
            "`--cuda VERSION --allow-incompatible` fetches a CUDA build anyway"
        };
        error
            .because(Reason::CannotRun)
            .with_hints(self.driver_update(None).filter(|_| others.is_empty()))
            .hint(format!("`--cuda cpu` takes the CPU build; {pinned}"))
    }

    fn nothing_runs(&self) -> String {
        let mut anywhere = self.target.clone();
        (anywhere.python, anywhere.hardware.driver, anywhere.hardware.driver_cuda) =
            (None, None, None);
        let ever = Question { target: &anywhere, torch: Ranges::full(), ..self.clone() }.choices();
        let cards = join(&self.target.hardware.gpus, " and ");
        let toolkit = toolkits::newest_usable(self.target)
            .map(|cuda| format!("The card and driver allow CUDA toolkits up to {cuda}, but no"));
        match ever.first().filter(|_| !cards.is_empty()) {
            Some(last)
                if !self.releases().any(|release| {
                    ever.iter().any(|choice| choice.release.torch == release.torch)
                }) =>
            {
                format!(
                    "No torch for {} has code for {cards}; torch {} does, with Python {} to {}",
                    self.target,
                    last.release.torch,
                    last.release.python_min,
                    last.release.python_max
                )
            }
            None if !cards.is_empty() => format!(
                "{} torch in the table has code for {cards}. {FALSE_COMFORT}",
                toolkit.unwrap_or_else(|| "No".to_owned())
            ),
            _ => format!(
                "The driver is too old for every CUDA build of torch that suits {}",
                self.target
            ),
        }
    }
}

fn other_maker(variant: Variant) -> String {
    let maker = if variant == Variant::Xpu { "Intel" } else { "AMD" };
    format!("The {variant} build is for {maker}'s cards, and the target's is NVIDIA's")
}
