//! The way to a statement: what must run first, and how the conditions must come out.

use foldhash::HashMap;

use super::trace::{Source, Trace};
use crate::bpel;
use crate::engine::model::{Kind, PROCESS};
use crate::engine::{Coverage, Id, Program};
use crate::mutation::Mutant;

/// A condition, and the value that it must have.
pub type Guard = (Id, bool);

#[derive(Default)]
pub struct Way {
    /// The statement, and those around it.
    pub statements: Vec<Id>,
    pub guards: Vec<Guard>,
}

/// For each statement, the one around it and the conditions between the two.
pub struct Map<'a> {
    program: &'a Program,
    steps: HashMap<Id, (Id, Vec<Guard>)>,
}

impl<'a> Map<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (variant, mut steps) = (program.variant(), HashMap::default());
        let mut transitions = HashMap::default();
        for id in variant.subtree(PROCESS) {
            let activity = variant.activity(id);
            let inner = activity
                .children()
                .into_iter()
                .chain(activity.conditions().into_iter().map(|it| it.id));
            steps.extend(inner.map(|inner| (inner, (id, Vec::new()))));
            let mut passed = Vec::new();
            match &activity.kind {
                Kind::If(branches) => {
                    for (condition, body) in branches {
                        let own = condition.iter().map(|it| (it.id, true));
                        steps.insert(*body, (id, passed.iter().copied().chain(own).collect()));
                        if let Some(condition) = condition {
                            steps.insert(condition.id, (id, passed.clone()));
                            passed.push((condition.id, false));
                        }
                    }
                }
                Kind::Loop { condition, body, is_until: false } => {
                    steps.insert(*body, (id, vec![(condition.id, true)]));
                }
                _ => {}
            }
            for (link, condition) in activity.links.iter().flat_map(|links| &links.sources) {
                transitions.extend(condition.as_ref().map(|it| (*link, it.id)));
            }
        }
        for id in variant.subtree(PROCESS) {
            let targets = variant.activity(id).links.iter().flat_map(|links| &links.targets);
            let guards = targets.filter_map(|link| Some((*transitions.get(link)?, true)));
            steps.entry(id).and_modify(|step| step.1.extend(guards));
        }
        Self { program, steps }
    }

    /// The way to a mutant's change.
    pub fn to(&self, mutant: &Mutant) -> Way {
        let site = self.program.process.document.tag(mutant.site);
        let statement = bpel::walk(site)
            .find(|tag| bpel::is_statement(*tag))
            .or_else(|| bpel::statement_of(site));
        let (mut way, mut next) =
            (Way::default(), statement.and_then(|it| self.program.variant().id_of(it.id())));
        while let Some((id, (outer, guards))) = next.and_then(|id| Some((id, self.steps.get(&id)?)))
        {
            way.statements.push(id);
            way.guards.extend(guards);
            next = Some(*outer);
        }
        way
    }
}

impl Way {
    /// How many of its statements a run did not come to.
    pub fn remaining(&self, coverage: &Coverage) -> usize {
        self.statements.iter().take_while(|&&id| !coverage.contains(id)).count()
    }

    /// The decisions of a run that left the way.
    pub fn wrong_turns(&self, trace: &Trace) -> impl Iterator<Item = usize> {
        (0..trace.decisions.len()).filter(|&index| {
            let decision = &trace.decisions[index];
            matches!(decision.source, Source::Condition(id) if self.guards.contains(&(id, !decision.outcome)))
        })
    }
}
