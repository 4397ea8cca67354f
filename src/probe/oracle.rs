//! What is wrong with the answer to a request: by the WSDL, the properties and the relations.

use std::cell::Cell;

use itertools::Itertools;

use super::contract::MAX_QUOTE;
use super::relations::Metamorphic;
use super::rule::Rule;
use super::service::Exchange;
use super::{Flaw, Service};
use crate::diagnostic::brief;
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::relation::Verdict;
use crate::settings::{Settings, probe};
use crate::suite::Suite;
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Text};

pub(super) struct Oracle<'a> {
    pub service: &'a Service<'a>,
    pub metamorphic: Option<Metamorphic<'a>>,
    properties: Vec<Property>,
    /// Whether each relation has been satisfied or violated.
    judged: Vec<Cell<bool>>,
}

struct Property {
    name: String,
    operation: &'static str,
    when: Rule,
    expect: Rule,
    place: Place,
    is_judged: Cell<bool>,
}

impl<'a> Oracle<'a> {
    pub fn load(
        service: &'a Service<'a>,
        settings: &Settings,
        suite: Option<&'a Suite>,
        seed: u64,
    ) -> Result<Self> {
        let property = |written: &probe::Property| {
            Ok(Property {
                name: written.name.get_ref().clone(),
                operation: service.contract.operation(settings, &written.operation)?.operation.name,
                when: Rule::load_or(settings, written.when.as_ref(), "true()")?,
                expect: Rule::load(settings, &written.expect)?,
                place: settings.place(&written.name),
                is_judged: Cell::new(false),
            })
        };
        Ok(Self {
            service,
            metamorphic: suite.map(|suite| Metamorphic::load(settings, suite, seed)).transpose()?,
            properties: settings.probe.properties.iter().map(property).collect::<Result<_>>()?,
            judged: vec![Cell::new(false); settings.relations.len()],
        })
    }

    /// The constants of the user's conditions, near which faults tend to lie.
    pub fn constants(&self) -> Vec<Text> {
        let rules = self.properties.iter().flat_map(|it| [&it.when, &it.expect]);
        let mut constants = rules.flat_map(|rule| rule.constants.clone()).collect_vec();
        if let Some(Metamorphic { relations, .. }) = &self.metamorphic {
            let pairs = relations.all().iter().cartesian_product(0..relations.inputs().len());
            constants
                .extend(pairs.flat_map(|(relation, input)| relation.constants(input)).cloned());
        }
        constants
    }

    /// The flaws of one exchange. Properties are not asked of an answer that breaks the WSDL.
    pub fn flaws(&self, bound: &BoundOperation, exchange: &Exchange) -> Result<Vec<Flaw>> {
        if let Some(flaw) = &exchange.flaw {
            return Ok(vec![flaw.clone()]);
        }
        let mut flaws = Vec::new();
        for property in self.properties.iter().filter(|it| it.operation == bound.operation.name) {
            let Property { name, when, expect, .. } = property;
            let applies = exchange.fault().is_none() || when.reads_faults || expect.reads_faults;
            if applies && when.holds(exchange)? {
                property.is_judged.set(true);
                if !expect.holds(exchange)? {
                    let answer = exchange.answer.iter().map(|it| it.view().elements().join(""));
                    let answer = brief(&{ answer }.join(""), MAX_QUOTE);
                    let detail = format!("`{}` is false of {answer}", expect.text);
                    flaws.push(Flaw::new(format!("property {name}"), detail));
                }
            }
        }
        Ok(flaws)
    }

    /// Sends a request and its follow-ups.
    pub fn examine(&self, bound: &BoundOperation, request: &Element) -> Result<Vec<Flaw>> {
        let exchange = self.service.ask(bound, request)?;
        let mut flaws = self.flaws(bound, &exchange)?;
        let (Some(metamorphic), Some(answer), None) =
            (&self.metamorphic, &exchange.answer, &exchange.flaw)
        else {
            return Ok(flaws);
        };
        for (index, is_judged) in self.judged.iter().enumerate() {
            let ask = |follow_up: &Element| {
                let Exchange { answer, flaw, .. } = self.service.ask(bound, follow_up)?;
                flaws.extend(flaw.map(|Flaw { kind, reason }| Flaw {
                    kind: format!("follow-up: {kind}"),
                    reason: format!(
                        "{reason}\nfor the follow-up {}",
                        self.service.written(bound, follow_up)
                    ),
                }));
                Ok(answer)
            };
            let group = metamorphic.judge(index, bound, (request, answer), ask)?;
            let Some(group) = group.filter(|it| it.verdict != Verdict::Broken) else { continue };
            is_judged.set(true);
            if group.verdict == Verdict::Violated {
                let kind = format!("relation {}", group.relation);
                flaws.push(Flaw { kind, reason: format!("relation {group}") });
            }
        }
        Ok(flaws)
    }

    /// A warning for each property and relation that no request has put to the test.
    pub fn unjudged(&self) -> impl Iterator<Item = Diagnostic> {
        let properties = self.properties.iter().map(|it| (&it.name, &it.place, &it.is_judged));
        let relations = self.metamorphic.iter().flat_map(|it| it.relations.all());
        let relations =
            relations.zip(&self.judged).map(|(it, judged)| (&it.name, &it.place, judged));
        properties.chain(relations).filter(|it| !it.2.get()).map(|(name, place, _)| {
            place
                .error(format!("no request put `{name}` to the test"))
                .help("check its `when`, or aim the requests with [domains]")
        })
    }
}
