//! From what the runs showed to a mutant's status, its reason and the rank of its fault.

use itertools::Itertools;

use super::survivor::Schedules;
use super::trial::Record;
use super::{Analyst, declared};
use crate::mutation::Mutant;
use crate::results::{Kill, MutantResult, Oracle, Status};
use crate::runner::Candidate;
use crate::spectrum::{Formula, mean_rank};
use crate::suite::Output;

impl Analyst<'_> {
    /// A mutant's result, before anything has run.
    pub(super) fn describe(&self, mutant: &Mutant) -> MutantResult {
        let document = &self.subject.process.document;
        let statement = crate::bpel::statement_of(document.tag(mutant.site));
        MutantResult {
            id: mutant.id(),
            operator: mutant.operator.to_string(),
            line: mutant.line,
            original: mutant.original(document),
            replacement: mutant.replacement(document),
            statement: statement.and_then(|statement| self.outline.index_of(statement)),
            changes: mutant.changes(document),
            ..MutantResult::default()
        }
    }

    pub(super) fn refuse(&self, result: &mut MutantResult, reason: String) {
        (result.status, result.reason) = (Status::Erroneous, reason);
        result.cells = "2".repeat(self.baseline.plan.tests.len());
        result.group_verdicts = "-".repeat(self.baseline.plan.groups.len());
    }

    pub(super) fn conclude(
        &self,
        candidate: &Candidate,
        mut record: Record,
        result: &mut MutantResult,
    ) {
        // With valid messages a proof covers every schedule, and no detection can be at odds with it.
        let wants_proof = self.sends_invalid_messages || !record.detected.any();
        let proof = wants_proof.then(|| self.prover.prove(&candidate.process)).flatten();
        let is_settled = proof.is_some() && !self.sends_invalid_messages;
        let schedules = if is_settled {
            Schedules::default()
        } else {
            self.try_schedules(candidate, &mut record)
        };
        let declaration = declared::reason(self.subject, result);
        if let Some((kill, reason)) = self.kill(&record, schedules.other_output.as_ref()) {
            (result.status, result.kill, result.reason) = (Status::Killed, Some(kill), reason);
        } else if let Some(proof) = proof.clone().filter(|_| !record.detected.any()) {
            (result.status, result.reason) = (Status::Equivalent, proof);
        } else if let Some(reason) = declaration.filter(|_| !record.detected.any()) {
            (result.status, result.is_declared) = (Status::Equivalent, true);
            result.reason = format!("declared equivalent: {reason}");
        } else {
            let (survival, reason) = self.explain_survival(candidate, &record);
            let caveat = if schedules.is_cut_short {
                "; the search of other schedules was cut short"
            } else {
                ""
            };
            (result.status, result.survival, result.reason) =
                (Status::Alive, Some(survival), reason + caveat);
        }
        if record.detected.any() && declaration.is_some() {
            result.reason += "; it is declared equivalent, which is wrong";
        } else if record.detected.any()
            && let Some(proof) = proof
        {
            result.reason +=
                &format!("; this overrides a proof, which assumes schema-valid messages: {proof}");
        }
        let relations_with = |wanted: u8| {
            let groups = self.baseline.plan.groups.iter().zip(&record.group_verdicts);
            let relations =
                groups.filter(|(_, verdict)| **verdict == wanted).map(|(group, _)| group.relation);
            relations
                .dedup()
                .sorted()
                .dedup()
                .map(|relation| self.subject.relations.all()[relation].name.to_string())
                .collect()
        };
        (result.violates, result.breaks) = (relations_with(b'v'), relations_with(b'b'));
        self.rank_fault(candidate, &record, result);
        let differing = record.difference.as_ref().map(|seen| (seen.test, seen.run.output()));
        let differing =
            differing.or(schedules.other_output.as_ref().map(|(test, output)| (*test, output)));
        result.difference = differing.and_then(|(test, output)| {
            self.baseline.runs[test]
                .output()
                .first_differing_messages(output, &self.original.comparer)
        });
        result.failed_group = record.failed_group.map(|failed| failed.explanation);
        result.detected = record.detected;
        [result.cells, result.group_verdicts] = [record.cells, record.group_verdicts]
            .map(|cells| String::from_utf8(cells).expect("cells are ASCII"));
    }

    /// How the chosen oracle detects the mutant, if it does.
    fn kill(
        &self,
        record: &Record,
        by_schedule: Option<&(usize, Output)>,
    ) -> Option<(Kill, String)> {
        let plan = &self.baseline.plan;
        let kind = |is_endless| if is_endless { Kill::Endless } else { Kill::Difference };
        let difference = |test: usize, output: &Output| {
            let difference =
                self.baseline.runs[test].output().first_difference(output, &self.original.comparer);
            format!("`{}`: {}", plan.tests[test].name(), difference.unwrap_or_default())
        };
        Some(match (self.options.oracle, &record.difference) {
            (Oracle::Output, Some(seen)) => {
                let caveat = if self.original.is_cut_short(seen.test) {
                    "; the search of the original's other schedules was cut short"
                } else {
                    ""
                };
                (kind(seen.run.output().endless), difference(seen.test, seen.run.output()) + caveat)
            }
            (Oracle::Output, None) => {
                let (test, output) = by_schedule?;
                (Kill::Schedule, format!("on another schedule of {}", difference(*test, output)))
            }
            (Oracle::Assertions, _) => {
                let seen = record.failure.as_ref()?;
                let test = &plan.tests[seen.test];
                let problem =
                    seen.run.judged().problem().map(|problem| problem.describe(test).message);
                (
                    kind(seen.run.output().endless),
                    format!("`{}` fails: {}", test.name(), problem.unwrap_or_default()),
                )
            }
            (Oracle::Relations, _) => {
                let failed = record.failed_group.as_ref()?;
                let group = &plan.groups[failed.index];
                let verdict =
                    if record.group_verdicts[failed.index] == b'v' { "violated" } else { "broken" };
                let relation = &self.subject.relations.all()[group.relation].name;
                (
                    kind(failed.is_endless),
                    format!("`{relation}` is {verdict} on `{}`", plan.tests[group.tests[0]].name()),
                )
            }
        })
    }

    /// The mean rank of its faulty statement under plain Tarantula; the best, if it has several.
    fn rank_fault(&self, candidate: &Candidate, record: &Record, result: &mut MutantResult) {
        if record.spectrum.failed() == 0 || self.options.first_kill {
            return;
        }
        let score = |statement| Formula::Tarantula.score(record.spectrum.counts(statement));
        let scores: Vec<f64> = candidate.variant(self.program).statements().map(score).collect();
        let ranks =
            candidate.faults.iter().map(|&fault| mean_rank(&score(fault), scores.iter().copied()));
        (result.fault_rank, result.statements) = (ranks.reduce(f64::min), scores.len());
    }
}
