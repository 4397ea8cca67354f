//! Standard output for the result; standard error for warnings and progress.

use std::io::{BufWriter, ErrorKind, Write};

use annotate_snippets::Level;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::diagnostic::{Diagnostic, Result};

/// How many warnings are shown in full.
const MAX_WARNINGS: usize = 10;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

impl Format {
    /// Prints a result in this format. A closed pipe is no error.
    pub fn print(self, json: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        let mut out = BufWriter::new(std::io::stdout().lock());
        let written = match self {
            Self::Text => out.write_all(text().trim_end().as_bytes()),
            Self::Json => serde_json::to_writer_pretty(&mut out, json).map_err(Into::into),
        };
        match written.and_then(|()| writeln!(out)).and_then(|()| out.flush()) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Diagnostic::new(format!("cannot print the result: {cause}")))
            }
            _ => Ok(()),
        }
    }
}

pub fn warn<'a>(warnings: impl IntoIterator<Item = &'a Diagnostic>) {
    warn_rendered(
        &warnings.into_iter().map(|warning| warning.render(Level::WARNING)).collect::<Vec<_>>(),
    );
}

pub fn warn_rendered(warnings: &[String]) {
    for warning in warnings.iter().take(MAX_WARNINGS) {
        eprintln!("{warning}\n");
    }
    if warnings.len() > MAX_WARNINGS {
        eprintln!("warning: and {} more\n", warnings.len() - MAX_WARNINGS);
    }
}

/// A progress bar, which shows only on a terminal and is gone when it is dropped.
pub fn progress(total: usize, what: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} {msg}, {eta} left")
        .expect("the template is valid");
    ProgressBar::new(total as u64)
        .with_style(style)
        .with_message(what.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
