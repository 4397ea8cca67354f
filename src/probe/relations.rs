//! The settings' inputs, domains and relations, applied to single requests.
//!
//! Relations are written against a suite, so one is made up, with a case for each operation.

use std::sync::Arc;

use itertools::Itertools;

use super::Contract;
use super::contract::request_type;
use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::relation::{Datum, Explanation, Member, Relations};
use crate::settings::Settings;
use crate::soap::{self, Payload};
use crate::suite::{CLIENT, Operation, Output, Suite, Test};
use crate::values::{Rng, Space, Values};
use crate::wsdl::BoundOperation;
use crate::xml::{Document, Element, escape_attribute, escape_text, ns};

/// The made-up suite, if the settings need one.
pub(super) fn suite(contract: &Contract, settings: &Settings) -> Result<Option<Suite>> {
    if settings.inputs.len() + settings.domains.len() + settings.relations.len() == 0 {
        return Ok(None);
    }
    let no_port = || Diagnostic::new("inputs and relations need a WSDL with a service and a port");
    let (service, port) = contract.offer.port.as_ref().ok_or_else(no_port)?;
    let values = Values::new(contract.schema(), []);
    let case = |bound: &BoundOperation| {
        let [namespace, service, port, name] =
            [service.namespace(), service.local(), port, bound.operation.name]
                .map(escape_attribute);
        let place = format!(
            r#"xmlns:s="{namespace}" service="s:{service}" port="{port}" operation="{name}""#
        );
        let request = values.fullest(soap::literal_name(), request_type(bound));
        let data = format!("<b:data>{}</b:data>", request.elements().join(""));
        let activity = match bound.operation.output {
            Some(_) => format!(
                "<b:sendReceive {place}><b:send>{data}</b:send><b:receive/></b:sendReceive>"
            ),
            None => format!("<b:sendOnly {place}>{data}</b:sendOnly>"),
        };
        format!(
            r#"<b:testCase name="{name}"><b:clientTrack>{activity}</b:clientTrack></b:testCase>"#
        )
    };
    let text = format!(
        r#"<b:testSuite xmlns:b="{}"><b:name>probe</b:name>
        <b:deployment><b:put name="service" type="fixed"><b:wsdl>{}</b:wsdl></b:put></b:deployment>
        <b:testCases>{}</b:testCases></b:testSuite>"#,
        ns::BPTS,
        escape_text(&contract.path.file_name().unwrap_or_default().to_string_lossy()),
        contract.operations().iter().map(case).join("\n"),
    );
    let file = SourceFile::new(contract.path.with_extension("bpts"), text);
    Suite::new(Document::parse(file)?).map(Some)
}

pub(super) struct Metamorphic<'a> {
    pub relations: Relations,
    tests: Vec<Test>,
    /// The inputs that have a domain.
    domains: Vec<(usize, Space<'a>)>,
    seed: u64,
}

impl<'a> Metamorphic<'a> {
    pub fn load(settings: &Settings, suite: &'a Suite, seed: u64) -> Result<Self> {
        let relations = Relations::load(settings, suite)?;
        let values = Values::new(&suite.partners[CLIENT].contracts.schema, []);
        let domains = relations.inputs().iter().enumerate().filter_map(|(index, input)| {
            let site = input.site.as_ref().filter(|_| !input.is_list())?;
            Some((index, values.space_within(site.ty, input.domain.as_ref()?)))
        });
        Ok(Self { domains: domains.collect(), relations, tests: suite.tests()?, seed })
    }

    fn test(&self, bound: &BoundOperation, request: &Element) -> Test {
        let found = self.tests.iter().find(|test| test.case_name() == bound.operation.name);
        let (mut test, request) =
            (found.expect("each operation has a case").clone(), request.clone());
        test.edit_messages(CLIENT, Arc::new(move |_, literal| *literal = request.clone()));
        test
    }

    /// The inputs of a request that lie outside their domains.
    fn strays(&self, test: &Test) -> impl Iterator<Item = &(usize, Space<'a>)> {
        let inputs = self.relations.read(test);
        self.domains.iter().filter(move |(input, space)| {
            inputs[*input].text().is_some_and(|text| !space.allows(&text.as_str()))
        })
    }

    pub fn is_in_domains(&self, bound: &BoundOperation, request: &Element) -> bool {
        self.strays(&self.test(bound, request)).next().is_none()
    }

    /// The request with a random value of its domain for each input that lies outside it.
    pub fn confine(
        &self,
        bound: &BoundOperation,
        request: &Element,
        rng: &mut Rng,
        size: usize,
    ) -> Result<Element> {
        let test = self.test(bound, request);
        let change =
            |(input, space): &(usize, Space)| (*input, Datum::Text(space.random(rng, size)));
        let changes = self.strays(&test).map(change).collect_vec();
        Ok(request_of(&self.relations.vary(&test, test.name(), &changes)?).clone())
    }

    /// The group of a relation whose source is this request, with `ask` for each follow-up.
    pub fn judge(
        &self,
        index: usize,
        bound: &BoundOperation,
        (request, answer): (&Element, &Payload),
        mut ask: impl FnMut(&Element) -> Result<Option<Payload>>,
    ) -> Result<Option<Explanation>> {
        let (relations, test) = (&self.relations, self.test(bound, request));
        let (relation, inputs) = (&relations.all()[index], relations.read(&test));
        let is_lacking = |&input: &usize| matches!(inputs[input], Datum::Missing | Datum::Absent);
        if relation.sources > 1 || relation.needs(0).iter().any(is_lacking) {
            return Ok(None);
        }
        let operation = Operation::new(bound.operation.port_type, bound.operation.name);
        let observe = |answer: Option<Payload>| {
            relations.observe(&answer.map(|it| Output::answered(operation, it)).unwrap_or_default())
        };
        let observed = observe(Some(answer.clone()));
        let source = Member::new(&test, &inputs, &observed);
        let run = |test: &Test, _: &[(usize, Datum)]| ask(request_of(test)).map(observe);
        Ok(relations.attempt(index, [source], self.seed, run)?.explain())
    }
}

fn request_of(test: &Test) -> &Element {
    test.sends(CLIENT).find_map(|sent| sent.literal).expect("each case sends a literal")
}
