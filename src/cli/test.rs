//! `test`.

use std::path::Path;

use super::engine::EngineArgs;
use super::{Common, DEFAULT_OUT, Ending, TargetArgs, console};
use crate::diagnostic::Result;
use crate::report::{self, Folder, TESTING_FILES};
use crate::results::Testing;
use crate::runner::Embedded;
use crate::subject::Target;
use crate::testing;

/// Run the suite and the metamorphic groups on the process as it is
///
/// The target may also be a .bpts file whose tracks call each other, with no process. The results
/// are written to OUT/junit.xml and, in BPELUnit's format, to OUT/bpelunit.xml.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph test corpora/loan-approval\n  bpelmorph test order.bpel --suite order.bpts\n  bpelmorph test mocks.bpts"
)]
pub struct Test {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Test {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let testing = self.results(common.seed)?;
        common.format.print(&testing, || report::testing_text(&testing))?;
        match Folder::claim(&common.out, TESTING_FILES)
            .and_then(|out| report::write_testing(&out, &testing))
        {
            // Nobody asked for these files, so the verdict stands without them.
            Err(error) if common.out == Path::new(DEFAULT_OUT) => console::warn([&error]),
            written => written?,
        }
        Ok(Ending::clean_if(testing.passes()))
    }

    fn results(&self, seed: u64) -> Result<Testing> {
        let subject = match self.target.open()? {
            Target { process: None, suite: Some(suite), .. } if !self.engine.is_real() => {
                return testing::run_alone(&suite);
            }
            target => super::runnable(target)?,
        };
        let embedded = Embedded::new(&subject.process, &subject.suite, seed)?;
        let (testing, warnings) = self
            .engine
            .with_runner(&subject, &embedded, |runner| testing::run(&subject, runner, seed))?;
        console::warn(&warnings);
        Ok(testing)
    }
}
