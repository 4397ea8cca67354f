//! What the runs of one failure show: where its wrong output came from, and where they part ways.

use itertools::Itertools;
use rayon::prelude::*;

use super::Locator;
use super::cases::Case;
use super::trace::{Facts, Slice, Trace};
use crate::diagnostic::Result;
use crate::engine::Id;
use crate::relation::{Channel, Group};
use crate::runner::{Embedded, Terms};
use crate::suite::{Output, Verdict};
use crate::xml::Element;
use crate::xpath::syntax::{self, Expr};

pub struct Clues {
    pub slice: Slice,
    /// For a group, the first condition that its runs decide differently, if there is one.
    pub parting: Option<Option<Id>>,
}

/// For each run of a case, the names of the elements that a failed check reads, if one reads it.
type Checked = Vec<Option<Vec<String>>>;

impl Locator<'_> {
    pub(super) fn clues(&self, embedded: &Embedded, failures: &[&Case]) -> Result<Vec<Clues>> {
        let examine = |facts: &mut Facts, case: &&Case| self.examine(embedded, case, facts);
        failures.par_iter().with_min_len(8).map_init(Facts::default, examine).collect()
    }

    fn examine(&self, embedded: &Embedded, case: &Case, facts: &mut Facts) -> Result<Clues> {
        let checked = match case.group {
            Some(group) => self.checked_by_relation(group)?,
            None => vec![Some(self.checked_by_suite(embedded, case.tests[0]))],
        };
        let (mut slice, mut decisions) = (Slice::default(), Vec::new());
        for (&test, names) in case.tests.iter().zip(checked) {
            let mut trace = Trace::new(self.program, facts);
            let terms = Terms { is_judged: false, ..self.terms(test) };
            embedded.stage(None, &self.baseline.plan.tests[test], terms).run(Some(&mut trace));
            names.iter().for_each(|names| slice.unite(&trace.slice(names)));
            decisions.push(trace.decisions);
        }
        let parts_at = |other: &Vec<(Id, bool)>| {
            decisions[0].iter().zip(other).find(|(own, other)| own != other).map(|(own, _)| own.0)
        };
        Ok(Clues { slice, parting: case.group.map(|_| decisions.iter().find_map(parts_at)) })
    }

    fn checked_by_relation(&self, group: &Group) -> Result<Checked> {
        let (plan, relations) = (&self.baseline.plan, &self.subject.relations);
        let mut checked: Checked = vec![None; group.tests.len()];
        for (member, output) in relations.retry(plan, group, plan)?.blamed() {
            let Some(&test) = group.tests.get(member) else { continue };
            let run = self.baseline.runs[test].output();
            let reads = relations.reads(output, run);
            let names = reads.iter().filter_map(|read| name_at(run, read.channel, &read.path));
            checked[member].get_or_insert_default().extend(names);
        }
        if checked.iter().all(Option::is_none) {
            checked.fill(Some(Vec::new()));
        }
        Ok(checked)
    }

    fn checked_by_suite(&self, embedded: &Embedded, index: usize) -> Vec<String> {
        let test = &self.baseline.plan.tests[index];
        let tracks = embedded.stage(None, test, self.terms(index)).recorded().play.tracks(test);
        let messages = tracks.iter().flat_map(|it| &it.activities).flat_map(|it| &it.messages);
        let conditions = messages.flat_map(|message| &message.conditions);
        let failed = conditions.filter(|condition| condition.verdict != Verdict::Passed);
        let parsed = failed.filter_map(|it| syntax::parse(&it.expression).ok()).collect_vec();
        parsed.iter().flat_map(|expr| expr.walk().filter_map(Expr::last_name)).collect()
    }
}

/// The name of the last element on a path into an output's messages.
fn name_at(output: &Output, channel: Channel, path: &[u32]) -> Option<String> {
    let (literal, path) = match channel {
        Channel::Reply => (output.reply()?, path),
        Channel::Sent(partner) => (output.sent(partner).nth(*path.first()? as usize)?, &path[1..]),
        Channel::Fault | Channel::Calls(_) => return None,
    };
    let descend = |element: &mut &Element, index: &u32| {
        *element = element.children().get(*index as usize)?.as_element()?;
        Some(element.name().local())
    };
    path.iter().scan(literal, descend).last().map(Into::into)
}
