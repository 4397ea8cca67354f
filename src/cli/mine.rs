//! `mine`.

use std::path::{Path, PathBuf};

use super::{Common, Ending, Format, TargetArgs, console};
use crate::diagnostic::Result;
use crate::metamorphic::draft::Draft;
use crate::mine::{self, Mined, flow, xes};
use crate::mutation::{Amount, Selection};
use crate::report::{self, Folder};
use crate::results::{Conformance, FORMAT, Mining, Outline};

const LOG: &str = "log.xes";
const SUITES: [&str; 2] = ["quick.bpts", "borders.bpts"];

const SETTINGS: &str = "borders.toml";

const EXAMPLES: &str = "\
TARGET may also be an event log, in a .xes file.

Examples:
  bpelmorph mine corpora/loan-approval --out model
  bpelmorph mine changed/loan.bpel --against model
  bpelmorph mine production.xes --against model";

/// Learn invariants and a model of behaviour from runs, or check against them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Mine {
    #[command(flatten)]
    target: TargetArgs,
    /// Learn nothing, and list the deviations from this model: an --out folder or its model.json
    #[arg(long, value_name = "DIR|FILE")]
    against: Option<PathBuf>,
    /// How many random inputs try to refute the model
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(100..=10_000_000))]
    runs: u32,
    /// The operators of the mutants that rank the invariants: default, mubpel, gamera, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    catalogue: Option<String>,
    /// Only these operators
    #[arg(long, value_name = "CODE,CODE", value_delimiter = ',')]
    operators: Vec<String>,
    /// A seeded sample of those mutants: a number, or a share such as 25%
    #[arg(long, value_name = "N|N%")]
    sample: Option<Amount>,
}

impl Mine {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let model = self.against.as_deref().map(report::read_mining).transpose()?;
        let (path, runs) = (&self.target.target, self.runs as usize);
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xes")) {
            let log = xes::read(path)?;
            if let Some(model) = model {
                return deviations(&flow::conform(&log, &model.flow), common);
            }
            let process = Outline { name: path.display().to_string(), ..Outline::default() };
            let (runs, flow) = (log.len(), flow::discover(&log));
            let mining = Mining { format: FORMAT, runs, flow, process, ..Mining::default() };
            let out = Folder::claim(&common.out, report::MINING_FILES)?;
            return show(&mining, &out, &common.out, common.format).map(|()| Ending::Clean);
        }
        let subject = mine::with_all_inputs(&self.target.subject()?)?;
        if let Some(model) = model {
            return deviations(&mine::conform(&subject, &model, runs, common.seed)?, common);
        }
        let out = Folder::claim(
            &common.out,
            &[report::MINING_FILES, &[LOG, SETTINGS], &SUITES].concat(),
        )?;
        let selection = Selection {
            catalogue: self.catalogue,
            operators: self.operators,
            sample: self.sample,
            ..Selection::default()
        };
        let mutants = selection.mutants(&subject.settings, &subject.process, common.seed)?;
        let Mined { mining, log, suites } =
            mine::mine(&subject, &mutants, runs, common.seed, &common.out)?;
        out.write_with(LOG, |file| xes::write(file, &log))?;
        out.write(SETTINGS, Draft::for_suite(&subject, SUITES[1], &common.out)?.text())?;
        SUITES.into_iter().zip(suites).try_for_each(|(name, text)| out.write(name, text))?;
        show(&mining, &out, &common.out, common.format).map(|()| Ending::Clean)
    }
}

/// Writes the report into the folder at this path, and prints the result.
pub(super) fn show(mining: &Mining, out: &Folder, path: &Path, format: Format) -> Result<()> {
    console::warn_rendered(&mining.warnings);
    report::write_mining(out, mining)?;
    format.print(mining, || report::mining_text(mining, path))
}

fn deviations(conformance: &Conformance, common: &Common) -> Result<Ending> {
    console::warn_rendered(&conformance.warnings);
    common.format.print(conformance, || report::conformance_text(conformance))?;
    Ok(Ending::clean_if(conformance.deviations.is_empty()))
}
