//! `torchferry advise`.

use serde_json::json;

use super::console::{Console, wrapped};
use super::global::Global;
use super::report;
use crate::base::text::join;
use crate::compat::advice::{Choice, Question};
use crate::error::{Error, Result};
use crate::request::{Format, Options, Request};
use crate::target::{MajorMinor, Variant};

const SHOWN: usize = 5;

/// Say which builds run on a GPU and driver, best first, and why others do not
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry advise --gpu \"GTX 1060\" --driver 560.94 --python 3.12 \\
      --platform windows
  torchferry advise --machine nvidia-smi.txt --python 3.11")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

impl Args {
    pub fn run(self, global: &Global, console: &Console) -> Result<()> {
        let request = Request::for_advice(&self.options)?;
        let question = request.question();
        let target = question.target;
        if !target.hardware.is_known() && question.variant.is_none() {
            return Err(Error::usage("No NVIDIA GPU or driver is known")
                .with_hints(&request.notes)
                .hint("Add `--gpu NAME` and `--driver VERSION`, or `--machine FILE`; for a machine with no GPU, `--cuda cpu`"));
        }
        let choices = question.choices();
        let mut notes = [request.notes.clone(), question.describe_machine()].concat();
        let mut commands = Vec::new();
        match choices.first() {
            Some(best) => {
                notes.extend(question.explain(best));
                commands.extend([
                    fetch_line(&self.options, &question, best),
                    plain_line(&question, best),
                ]);
            }
            None => {
                let refusal = question.refusal();
                notes.push(refusal.to_string());
                notes.extend(refusal.hints().iter().cloned());
                let on_cpu = Question { variant: Some(Variant::Cpu), ..question.clone() };
                commands.extend(
                    on_cpu.choices().first().map(|cpu| fetch_line(&self.options, &on_cpu, cpu)),
                );
            }
        }
        if global.json {
            let entry = |choice: &Choice| json!({"torch": choice.release.torch, "torchvision": choice.release.torchvision, "variant": choice.variant, "inferred": choice.is_inferred});
            return console.json(&json!({"version": 1, "choices": choices.iter().map(entry).collect::<Vec<_>>(), "notes": notes, "commands": commands}));
        }
        let row = |choice: &Choice| {
            vec![
                format!("  torch {}", choice.release.torch),
                format!("torchvision {}", choice.release.torchvision),
                choice.variant.to_string(),
            ]
        };
        let others = (choices.len() > 1).then(|| {
            format!(
                "\n\nNext best:\n{}",
                report::table(choices.iter().skip(1).take(SHOWN).map(row), &[])
            )
        });
        console.data(format!(
            "{}{}\n\n{}",
            wrapped(&notes.join("\n"), &console::Term::stdout()),
            others.unwrap_or_default(),
            commands.join("\n")
        ))
    }
}

fn fetch_line(options: &Options, question: &Question, choice: &Choice) -> String {
    let target = question.target;
    let python =
        target.python.map_or(choice.release.python_max.to_string(), |python| python.to_string());
    let variant = choice.variant.cuda().map_or(choice.variant.to_string(), |cuda| cuda.to_string());
    let mut words = vec![format!(
        "--torch {} --cuda {variant} --python {python} --platform {}",
        choice.release.torch, target.platform
    )];
    words.extend((question.format == Format::Conda.name()).then(|| "--format conda".to_owned()));
    let is_stated =
        options.platform.is_none() || options.glibc.is_some() || options.macos.is_some();
    words.extend(target.floor().filter(|_| is_stated).map(|floor| {
        format!("--{} {floor}", if target.platform.is_macos() { "macos" } else { "glibc" })
    }));
    format!("torchferry fetch {} -o bundle", join(words, " "))
}

/// The command that installs the same on a connected machine.
fn plain_line(question: &Question, choice: &Choice) -> String {
    let (release, variant) = (choice.release, choice.variant);
    let (torch, vision) = (&release.torch, &release.torchvision);
    if question.format == Format::Pip.name() {
        let shelf = release.folder.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default();
        return format!(
            "pip install torch=={torch} torchvision=={vision} --index-url https://download.pytorch.org/whl/{shelf}{variant}"
        );
    }
    let tail = match variant.cuda() {
        None if release.conda_cuda.is_empty() => {
            return format!("conda install pytorch-cpu={torch} torchvision -c conda-forge");
        }
        Some(cuda) if release.conda_cuda.is_empty() => {
            return format!(
                "conda install \"pytorch={torch}=cuda*\" torchvision cuda-version={cuda} -c conda-forge"
            );
        }
        None => "cpuonly -c pytorch".to_owned(),
        Some(cuda) if *torch >= uv_pep440::Version::new([1, 13]) => {
            format!("pytorch-cuda={cuda} -c pytorch -c nvidia")
        }
        Some(cuda) if cuda > MajorMinor(11, 0) && cuda != MajorMinor(11, 3) => {
            format!("cudatoolkit={cuda} -c pytorch -c conda-forge")
        }
        Some(cuda) => format!("cudatoolkit={cuda} -c pytorch"),
    };
    format!("conda install pytorch=={torch} torchvision {tail}")
}
