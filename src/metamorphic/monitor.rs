//! The metamorphic composition: a request that was really served becomes a source test.

use std::sync::Arc;

use itertools::Itertools;

use super::draft::Draft;
use crate::baseline::with_history;
use crate::diagnostic::{Diagnostic, Result};
use crate::relation::{Datum, Explanation, Member};
use crate::runner::{Embedded, Terms};
use crate::soap::Payload;
use crate::subject::Subject;
use crate::suite::{CLIENT, Operation, Output, PortId, Test};
use crate::xml::Element;

/// The indices of a partner link and of an operation, and what the partner said.
pub type PartnerAnswer = (usize, usize, Payload);

/// A request, and all that came of it up to its reply.
pub struct Exchange {
    /// Its index in the process's interface.
    pub operation: usize,
    /// A literal.
    pub request: Element,
    pub answers: Vec<PartnerAnswer>,
    pub reply: Payload,
}

pub struct Monitor {
    /// Its columns are places in messages, since a live request has no row.
    subject: Subject,
    runner: Embedded,
    /// For each operation, the suite's test with most inputs that makes just one request, to it.
    patterns: Vec<(Operation, Test)>,
    /// The relations that can be judged.
    watched: Vec<usize>,
    seed: u64,
    pub warnings: Vec<Diagnostic>,
}

impl Monitor {
    /// If the process `is_remote`, only what its client sends and sees can be varied and judged.
    pub fn new(subject: &Subject, is_remote: bool, seed: u64) -> Result<Self> {
        let mut draft = Draft::new(subject)?;
        for input in subject.relations.inputs().iter().filter(|input| input.is_column()) {
            let site = input
                .site
                .as_ref()
                .and_then(|it| if input.is_list() { it.list() } else { Some(it.clone()) });
            site.inspect(|site| draft.place(&input.name, site, input.is_list(), None));
        }
        let places = subject.relations.all().iter().map(|relation| &relation.place).collect_vec();
        let subject = draft.load("")?;
        let (relations, runner) =
            (&subject.relations, Embedded::new(&subject.process, &subject.suite, seed)?);
        let (mut watched, mut warnings) = (Vec::new(), Vec::new());
        for (index, relation) in relations.all().iter().enumerate() {
            let needs =
                relation.needs(0).into_iter().map(|input| &relations.inputs()[input]).collect_vec();
            let is_clients =
                needs.iter().all(|it| it.site.as_ref().is_some_and(|it| it.partner == CLIENT));
            let obstacle = match needs.iter().find(|input| input.is_column()) {
                _ if relation.sources > 1 => "it needs two sources".into(),
                Some(input) => format!("`{}` is not a place in a message", input.name),
                _ if is_remote && (!is_clients || relations.reads_partners(index)) => {
                    "the partners of a live endpoint are out of reach".into()
                }
                _ => {
                    watched.push(index);
                    continue;
                }
            };
            warnings.push(
                places[index].error(format!("`{}` is not watched: {obstacle}", relation.name)),
            );
        }
        if watched.is_empty() {
            let error = Diagnostic::new("there is no relation to watch");
            return Err(
                error.help(warnings.first().map_or("write some in the settings", |it| &it.message))
            );
        }
        let tests = with_history(subject.suite.tests()?, &subject, &runner)?;
        let is_sound =
            |test: &Test| !(0..subject.suite.partners.len()).any(|it| test.has_outage(it));
        let patterns = tests.into_iter().filter(is_sound).filter_map(|test| {
            let port = test.sends(CLIENT).exactly_one().ok()?.port;
            Some((subject.suite.ports[port].operation, relations.prepare(test)))
        });
        let lacks =
            |test: &Test| relations.read(test).iter().filter(|it| **it == Datum::Missing).count();
        let patterns =
            patterns.sorted_by_cached_key(|it| lacks(&it.1)).unique_by(|it| it.0).collect();
        Ok(Self { subject, runner, patterns, watched, seed, warnings })
    }

    /// The groups of an exchange. Follow-ups run on the embedded engine, with the partners'
    /// recorded answers, or else the suite's.
    pub fn judge(&self, exchange: &Exchange, name: &str) -> Result<Vec<Explanation>> {
        let terms = Terms { is_judged: false, ..Terms::ORIGINAL };
        let run = |test: &Test| Ok(self.runner.stage(None, test, terms).run(None).output().clone());
        let source = self.source(exchange, name)?;
        self.groups(&source, &run(&source)?, run)
    }

    /// Like [`judge`](Self::judge), with `send` giving the reply to each follow-up's literal.
    pub fn judge_remote(
        &self,
        exchange: &Exchange,
        name: &str,
        send: impl Fn(Element) -> Result<Payload>,
    ) -> Result<Vec<Explanation>> {
        let operation = self.runner.wiring.operations[exchange.operation].0;
        let run = |test: &Test| {
            let request =
                test.sends(CLIENT).find_map(|sent| sent.literal).unwrap_or(&exchange.request);
            Ok(Output::answered(operation, send(request.clone())?))
        };
        self.groups(
            &self.source(exchange, name)?,
            &Output::answered(operation, exchange.reply.clone()),
            run,
        )
    }

    fn source(&self, exchange: &Exchange, name: &str) -> Result<Test> {
        let (wiring, ports) = (&self.runner.wiring, &self.subject.suite.ports);
        let operation = wiring.operations[exchange.operation].0;
        let (_, pattern) = self.patterns.iter().find(|it| it.0 == operation).ok_or_else(|| {
            Diagnostic::new(format!(
                "no test of the suite makes just one request, to `{}`",
                operation.name
            ))
        })?;
        let (mut test, request) =
            (pattern.derive(name, Default::default())?, exchange.request.clone());
        test.edit_messages(CLIENT, Arc::new(move |_, literal| *literal = request.clone()));
        let answers = exchange.answers.iter().filter_map(|(link, operation, answer)| {
            let key = (wiring.partners[*link], wiring.operations[*operation].0);
            let port: PortId =
                ports.iter().position(|port| (port.partner, port.operation) == key)?;
            Some((key.0, (port, answer.clone())))
        });
        for (partner, answers) in answers.into_group_map() {
            test.stand_by_with(partner, answers);
        }
        Ok(test)
    }

    fn groups(
        &self,
        source: &Test,
        output: &Output,
        run: impl Fn(&Test) -> Result<Output>,
    ) -> Result<Vec<Explanation>> {
        let relations = &self.subject.relations;
        let (inputs, observed) = (relations.read(source), relations.observe(output));
        let applies = |it: &&usize| {
            relations.all()[**it].needs(0).iter().all(|&need| inputs[need] != Datum::Missing)
        };
        let judge = |&relation: &usize| {
            let source = Member::new(source, &inputs, &observed);
            let trial = relations.attempt(relation, [source], self.seed, |test, _| {
                Ok(relations.observe(&run(test)?))
            })?;
            Ok(trial.explain())
        };
        self.watched.iter().filter(applies).map(judge).flatten_ok().collect()
    }
}
