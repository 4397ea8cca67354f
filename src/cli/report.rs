//! `report`.

use std::path::PathBuf;

use super::{Common, Ending, console};
use crate::diagnostic::Result;
use crate::report::{self, Folder, Stored};

/// Render stored results again, merging shards
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph report old-results --out fresh\n  bpelmorph report shard-1 shard-2 --out whole"
)]
pub struct Report {
    /// The --out folder of `analyze`, `generate`, `locate`, `mine`, `study` or `probe`, or those of
    /// all the shards of one run
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
}

impl Report {
    pub fn run(self, common @ Common { out, format, .. }: &Common) -> Result<Ending> {
        match Stored::read(&self.folders)? {
            Stored::Analysis(analysis) => {
                console::warn_rendered(&analysis.warnings);
                report::write_analysis(&Folder::claim(out, report::ANALYSIS_FILES)?, &analysis)?;
                format.print(&analysis, || report::analysis_text(&analysis, out))?;
            }
            Stored::Mining(mining) => super::mine::show(
                &mining,
                &Folder::claim(out, report::MINING_FILES)?,
                out,
                *format,
            )?,
            Stored::Probing(probing) => super::probe::show(&probing, common)?,
            Stored::Location(location) => {
                console::warn_rendered(&location.warnings);
                report::write_location(&Folder::claim(out, report::LOCATION_FILES)?, &location)?;
                format.print(&location, || report::location_text(&location, out))?;
            }
            Stored::Study(study) => {
                super::study::show(&study, &report::study::claim(out)?, common)?
            }
        }
        Ok(Ending::Clean)
    }
}
