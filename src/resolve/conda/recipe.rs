//! Turns torch, CUDA and Python into the specs and channels of the right era.

use pubgrub::Ranges;
use uv_pep440::Version;

use super::repodata::Package;
use crate::base::text::join;
use crate::compat::releases::{RELEASES, Release};
use crate::error::Result;
use crate::request::{
    Channel, CondaSpec, Format, Pin, Spec, is_free_threaded_build, specifiers, variant_in_build,
};
use crate::target::{MajorMinor, Platform, Python, Target, Variant};

const CORE: [&str; 8] = [
    "pytorch",
    "pytorch-cpu",
    "pytorch-gpu",
    "libtorch",
    "torchvision",
    "torchvision-cpu",
    "torchaudio",
    "torchaudio-cpu",
];

/// Which builds of torch and its companions may be chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Builds {
    Only(Variant),
    AnyCuda,
    Any,
}

/// One way to ask the channels for a request.
#[derive(Clone)]
pub struct Recipe {
    pub channels: Vec<Channel>,
    pub specs: Vec<CondaSpec>,
    pub constraints: Vec<CondaSpec>,
    /// Selector packages, asked for where the pytorch channel has them.
    pub selectors: Vec<String>,
    pub builds: Builds,
    /// The torch versions allowed, if torch is asked for.
    pub torch: Option<Ranges<Version>>,
    pub python: Python,
    pub target: Target,
}

/// The recipes to try, best first.
pub fn recipes(
    spec: &Spec,
    target: &Target,
    variant: Option<Variant>,
    has_defaults: bool,
) -> Result<Vec<Recipe>> {
    let python = target.require_python()?;
    let mut base = Recipe {
        channels: vec![Channel::named("conda-forge")],
        specs: Vec::new(),
        constraints: Vec::new(),
        selectors: Vec::new(),
        builds: Builds::Any,
        torch: None,
        python,
        target: target.clone(),
    };
    let patch = python.patch.map_or(".*".to_owned(), |patch| format!(".{patch}"));
    let interpreter = [
        format!(
            "python 3.{}{patch}{}",
            python.minor,
            if python.free_threaded { " *t" } else { "" }
        ),
        "pip".to_owned(),
    ];
    base.specs = interpreter.iter().map(|text| text.parse()).collect::<Result<_>>()?;
    if spec.format == Format::Pip {
        return Ok(vec![base]);
    }
    let core = spec.core().map(|(name, pin)| {
        format!("{} {}", if name == "torch" { "pytorch" } else { name }, in_conda_terms(pin))
            .parse()
    });
    base.specs = [core.collect::<Result<_>>()?, spec.specs.clone(), base.specs].concat();
    base.specs.sort_by_key(|spec| !spec.is_torch());
    base.builds = variant.map_or(
        if spec.specs.iter().any(CondaSpec::wants_cuda) { Builds::AnyCuda } else { Builds::Any },
        Builds::Only,
    );
    base.torch = base
        .specs
        .iter()
        .any(|spec| CORE.contains(&spec.name.as_str()))
        .then(|| spec.torch_range());
    let cuda = variant.and_then(Variant::cuda);
    // The request has let another toolkit stand only where that does not decide torch's build.
    let has_other_toolkit =
        spec.specs.iter().filter_map(CondaSpec::variant).any(|own| Some(own) != variant);
    if let Some(cuda) = cuda.filter(|_| !has_other_toolkit) {
        for name in CondaSpec::TOOLKITS {
            base.constraints.push(format!("{name} {cuda}.*").parse()?);
        }
    }
    for line in &spec.constraints {
        let name = if line.name.as_str() == "torch" { "pytorch" } else { line.name.as_str() };
        let pin = specifiers(line).filter(|_| line.marker.is_true()).map(|all| Pin(all.clone()));
        base.constraints
            .extend(pin.and_then(|pin| format!("{name} {}", in_conda_terms(&pin)).parse().ok()));
    }
    let wanted = spec.torch_range();
    let in_range: Vec<&Release> =
        RELEASES.iter().filter(|release| wanted.contains(&release.torch)).collect();
    let official: Vec<_> =
        in_range.iter().filter(|release| !release.conda_cuda.is_empty()).collect();
    let reaches =
        |version: [u64; 2]| official.iter().any(|release| release.torch >= Version::new(version));
    let needs_nvidia = base.torch.is_some()
        && reaches([1, 13])
        && cuda.map_or(base.builds == Builds::AnyCuda, |cuda| cuda >= MajorMinor(11, 6));
    base.selectors.extend(
        match variant.filter(|_| base.torch.is_some() && !target.platform.is_macos()) {
            Some(Variant::Cpu) if reaches([1, 2]) => Some("cpuonly".to_owned()),
            Some(Variant::Cuda(MajorMinor(major, minor)))
                if official
                    .last()
                    .is_some_and(|release| release.torch <= Version::new([1, 0, 0])) =>
            {
                Some(format!("cuda{major}{minor}"))
            }
            _ => None,
        },
    );

    let named = |names: &[&str]| names.iter().map(|name| Channel::named(name)).collect::<Vec<_>>();
    let mut lists = Vec::new();
    if !spec.channels.is_empty() || base.torch.is_none() {
        let mut channels = spec.channels.clone();
        let has = |name| spec.channels.iter().any(|channel| channel.is(name));
        channels.extend(
            (needs_nvidia && has("pytorch") && !has("conda-forge") && spec.torch.is_some())
                .then(|| Channel::named("nvidia")),
        );
        if !has("nodefaults") && !has("conda-forge") && (has_defaults || channels.is_empty()) {
            channels.push(Channel::named(if has_defaults { "defaults" } else { "conda-forge" }));
        }
        lists.push(channels);
    } else {
        let is_modern = |release: &&Release| {
            release.conda_cuda.is_empty()
                && variant.is_none_or(|variant| release.has(target.platform, variant))
        };
        let was_official = cuda
            .is_none_or(|cuda| official.iter().any(|release| release.conda_cuda.contains(&cuda)));
        if official.is_empty()
            || in_range.iter().any(is_modern)
            || (!was_official && cuda >= Some(MajorMinor(11, 2)))
        {
            lists.push(named(&["conda-forge"]));
        }
        if !official.is_empty() {
            // The defaults channel lacks these toolkits.
            let needs_forge =
                cuda.is_some_and(|cuda| {
                    [MajorMinor(11, 1), MajorMinor(11, 5), MajorMinor(11, 6)].contains(&cuda)
                }) && official.iter().any(|release| release.torch < Version::new([1, 13]));
            let first = if spec.shelf == Some(crate::request::Shelf::Lts) {
                "pytorch-lts"
            } else {
                "pytorch"
            };
            let extra =
                [(needs_nvidia, "nvidia"), (true, "defaults"), (needs_forge, "conda-forge")];
            lists.push(named(
                &[first]
                    .into_iter()
                    .chain(extra.iter().filter(|(needed, _)| *needed).map(|(_, name)| *name))
                    .collect::<Vec<_>>(),
            ));
        }
    }
    // An export names builds and no channels, and many environments mix conda-forge in.
    let is_export = spec.channels.is_empty()
        && spec.specs.iter().any(|spec| {
            spec.matcher.build.as_ref().is_some_and(|build| !build.to_string().contains('*'))
        });
    if let Some(last) = lists.last().filter(|_| is_export) {
        let forge = named(&["conda-forge"]);
        let mixed = [last.clone(), forge.clone()].concat();
        for list in [mixed, forge] {
            if !lists.contains(&list) {
                lists.push(list);
            }
        }
    }
    let prefixed: Vec<_> = spec.specs.iter().filter_map(|spec| spec.channel.clone()).collect();
    let mut recipes: Vec<_> = lists
        .into_iter()
        .map(|list| Recipe {
            channels: expand([list, prefixed.clone()].concat(), target.platform),
            ..base.clone()
        })
        .collect();
    // Before 1.2, the pytorch channel's CPU builds had names of their own.
    if let Some(mut renamed) = recipes
        .last()
        .cloned()
        .filter(|_| variant == Some(Variant::Cpu) && !official.is_empty() && !reaches([1, 2]))
    {
        for spec in renamed
            .specs
            .iter_mut()
            .filter(|spec| ["pytorch", "torchvision"].contains(&spec.name.as_str()))
        {
            *spec =
                spec.to_string().replacen(&spec.name, &format!("{}-cpu", spec.name), 1).parse()?;
        }
        recipes.push(renamed);
    }
    Ok(recipes)
}

/// Spells out `defaults`, and drops repeats.
fn expand(channels: Vec<Channel>, platform: Platform) -> Vec<Channel> {
    let mut expanded = Vec::new();
    for channel in channels.into_iter().filter(|channel| !channel.is("nodefaults")) {
        let parts: &[&str] = match platform {
            Platform::Windows => &["main", "free", "msys2"],
            Platform::Linux | Platform::MacosX86_64 => &["main", "free"],
            Platform::LinuxAarch64 | Platform::Macos => &["main"],
        };
        let members = if channel.is("defaults") {
            parts.iter().map(|name| Channel::named(name)).collect()
        } else {
            vec![channel]
        };
        members
            .into_iter()
            .for_each(|member| expanded.extend((!expanded.contains(&member)).then_some(member)));
    }
    expanded
}

pub fn in_conda_terms(pin: &Pin) -> String {
    let specifiers = pin.0.iter().map(|specifier| specifier.to_string());
    join(
        specifiers.map(|text| {
            if text.ends_with('*') { text.trim_start_matches("==").to_owned() } else { text }
        }),
        ",",
    )
}

/// The variant of a build of torch or of a companion. `None` if it would serve any.
pub fn variant_of(package: &Package) -> Option<Variant> {
    let toolkit = || {
        let line = CondaSpec::TOOLKITS.iter().find_map(|name| package.need(name))?;
        line.split(|c: char| !c.is_ascii_digit() && c != '.')
            .find_map(|number| number.trim_end_matches('.').parse().ok())
    };
    let is_plain_torch = package.name() == "pytorch" && package.need("cudatoolkit").is_none();
    let is_cpu = package.name().ends_with("-cpu") || is_plain_torch;
    variant_in_build(&package.build()).or_else(toolkit).or(is_cpu.then_some(Variant::Cpu))
}

impl Recipe {
    /// Whether the variant allows a package. It is a hard constraint, not the solver's preference.
    pub fn allows(&self, package: &Package) -> bool {
        let Some(built) = variant_of(package).filter(|_| CORE.contains(&package.name())) else {
            return true;
        };
        match (self.builds, built) {
            (Builds::Any, _) => true,
            (Builds::AnyCuda, _) => built != Variant::Cpu,
            // From CUDA 11 a build can accept later toolkits, and then its dependencies say so.
            (Builds::Only(Variant::Cuda(asked)), Variant::Cuda(built))
                if built < asked && built.0 == asked.0 && built.0 >= 11 =>
            {
                let mut lines =
                    CondaSpec::TOOLKITS.iter().filter_map(|name| package.need(name)).peekable();
                lines.peek().is_some() && lines.all(|line| admits(line, &asked.to_string()))
            }
            (Builds::Only(asked), _) => built == asked,
        }
    }

    /// A free-threaded Python is another target, which the solver would take as readily.
    pub fn suits_threading(&self, package: &Package) -> bool {
        let is_python = ["python", "python_abi"].contains(&package.name());
        self.python.free_threaded || !is_python || !is_free_threaded_build(&package.build())
    }

    /// Whether a `channel::` prefix allows a package.
    pub fn is_from_named_channel(&self, package: &Package) -> bool {
        let mut named = self
            .specs
            .iter()
            .filter(|spec| spec.name == package.name())
            .filter_map(|spec| spec.channel.as_ref());
        named.all(|channel| {
            *channel == package.channel
                || (channel.is("defaults") && package.channel.is_anacondas())
        })
    }

    /// Virtual packages, which describe the target and never this machine.
    pub fn virtual_packages(&self) -> Vec<(&'static str, String, &'static str)> {
        let target = &self.target;
        let mut all = vec![(
            "__archspec",
            "1".to_owned(),
            if target.platform == Platform::Windows {
                "x86_64"
            } else {
                target.platform.python_names().1
            },
        )];
        all.extend(match target.platform {
            Platform::Windows => vec![("__win", "10".to_owned(), "0")],
            Platform::Linux | Platform::LinuxAarch64 => vec![
                ("__unix", "0".to_owned(), "0"),
                ("__linux", "4.18".to_owned(), "0"),
                ("__glibc", target.glibc().to_string(), "0"),
            ],
            Platform::Macos | Platform::MacosX86_64 => {
                vec![("__unix", "0".to_owned(), "0"), ("__osx", target.macos().to_string(), "0")]
            }
        });
        let cuda = match self.builds {
            Builds::Only(variant) => variant.cuda().map(|cuda| cuda.to_string()),
            Builds::AnyCuda => Some("99".to_owned()),
            Builds::Any => None,
        };
        // CEP 46: the oldest card decides.
        let oldest = target.hardware.gpus.iter().map(|gpu| gpu.capability).min();
        all.extend(
            oldest
                .filter(|_| cuda.is_some())
                .map(|oldest| ("__cuda_arch", oldest.to_string(), "0")),
        );
        all.extend(cuda.map(|version| ("__cuda", version, "0")));
        all
    }
}

/// Whether a dependency line accepts a version.
pub fn admits(line: &str, version: &str) -> bool {
    let spec = line.parse::<CondaSpec>().ok().and_then(|spec| spec.matcher.version);
    spec.zip(version.parse().ok()).is_none_or(|(spec, version)| spec.matches(&version))
}
