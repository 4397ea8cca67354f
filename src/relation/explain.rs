//! A group laid out for people, and the outputs that its verdict rests on.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::datum::Datum;
use super::group::{End, Trial};
use super::{Group, Plan, Relations, Runs, Verdict};
use crate::diagnostic::Result;

/// A value is cut to this many characters on a terminal.
const MAX_CELL_WIDTH: usize = 60;

/// The runs of a group, side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub relation: String,
    pub verdict: Verdict,
    /// The clause that is false, or what was missing. Empty if the group is satisfied.
    pub reason: String,
    /// The names that the relation gives its runs.
    pub runs: Vec<String>,
    /// The name of each run's test.
    pub tests: Vec<String>,
    pub inputs: Vec<Row>,
    pub outputs: Vec<Row>,
}

/// An input or an output, with its value in each run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub name: String,
    pub values: Vec<String>,
}

impl Relations {
    /// None if the variant has no such group.
    pub fn explain(
        &self,
        plan: &Plan,
        group: &Group,
        runs: &impl Runs,
    ) -> Result<Option<Explanation>> {
        Ok(self.retry(plan, group, runs)?.explain())
    }
}

impl Trial<'_> {
    /// The outputs that the failed clause mentions, or the missing one: each as the index of a
    /// member and that of an output, for [`Relations::reads`].
    pub fn blamed(&self) -> Vec<(usize, usize)> {
        let slots = match self.end {
            End::Violated(clause) => self.relation.expect[clause].mentions().collect(),
            End::Missing(slot) => vec![slot],
            _ => Vec::new(),
        };
        slots.iter().filter(|slot| slot.is_output).map(|slot| (slot.run, slot.index)).collect()
    }

    pub fn explain(&self) -> Option<Explanation> {
        let Self { relation, members, relations, .. } = self;
        let reason = match &self.end {
            End::NoGroup | End::Satisfied => String::new(),
            End::Violated(clause) => format!("`{}` is false", relation.expect[*clause].text),
            End::Missing(slot) => {
                let (run, output) =
                    (&relation.runs[slot.run], &relations.outputs.names[slot.index]);
                format!("`${run}.{output}` is missing")
            }
            End::Invalid(why) => why.message.clone(),
        };
        let row = |name: &str, values: Vec<&Datum>| Row {
            name: name.into(),
            values: values.iter().map(ToString::to_string).collect(),
        };
        let inputs = relations.inputs.all.iter().enumerate().filter_map(|(index, input)| {
            let values = members.iter().map(|member| &member.inputs[index]).collect_vec();
            values.iter().any(|value| **value != Datum::Missing).then(|| row(&input.name, values))
        });
        let outputs = relations.outputs.names.iter().enumerate().map(|(index, name)| {
            row(name, members.iter().map(|member| &member.observed.0[index]).collect())
        });
        Some(Explanation {
            relation: relation.name.clone(),
            verdict: self.verdict()?,
            reason,
            runs: relation.runs[..members.len()].to_vec(),
            tests: members.iter().map(|member| member.test.name().to_string()).collect(),
            inputs: inputs.collect(),
            outputs: outputs.collect(),
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Satisfied => "satisfied",
            Self::Violated => "violated",
            Self::Broken => "broken",
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let colon = if self.reason.is_empty() { "" } else { ": " };
        let Self { relation, verdict, reason, tests, .. } = self;
        write!(f, "{relation} is {verdict} on {}{colon}{reason}", tests[0])?;
        let cell = |text: &String| {
            let mut shown = text.chars().map(|it| if it.is_control() { ' ' } else { it });
            let start: String = shown.by_ref().take(MAX_CELL_WIDTH).collect();
            if shown.next().is_some() { start + "..." } else { start }
        };
        let line = |kind: &str, name: &str, values: &[String]| {
            [kind.into(), name.into()].into_iter().chain(values.iter().map(cell)).collect_vec()
        };
        let mut lines = vec![line("", "", &self.runs)];
        for (kind, rows) in [("input", &self.inputs), ("output", &self.outputs)] {
            lines.extend(rows.iter().map(|row| line(kind, &row.name, &row.values)));
        }
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
        let widths = (0..lines[0].len()).filter_map(width).collect_vec();
        for line in &lines {
            let mut cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
            write!(f, "\n  {}", cells.join("  ").trim_end())?;
        }
        Ok(())
    }
}
