//! The inputs that the schemas and the user's domains allow.

use std::time::Duration;

use itertools::Itertools;

use super::input::{Input, content, content_mut};
use crate::diagnostic::Diagnostic;
use crate::init::Clues;
use crate::relation::{self, Datum, Literal, Site};
use crate::schema::TypeId;
use crate::soap::{self, Payload};
use crate::subject::Subject;
use crate::suite::{Act, PortId, Suite, Test};
use crate::values::{Leaf, Space, Values};
use crate::xml::{Element, Node, Text};

/// A delay that no test has by chance, in seconds.
const MARKED_DELAY: f64 = 0.123;

/// A simple value of an input.
#[derive(Clone)]
pub struct Field<'s> {
    pub act: usize,
    pub leaf: Leaf,
    pub space: &'s Space<'s>,
}

impl Field<'_> {
    /// Changes it, if the text is allowed.
    pub fn set(&self, input: &mut Input, text: Text) -> bool {
        let tree =
            content_mut(&mut input.acts[self.act]).filter(|_| self.space.allows(&text.as_str()));
        tree.map(|tree| self.leaf.set(tree, text)).is_some()
    }

    /// Whether the two may have to stay equal, as a correlated value does in several messages.
    pub fn is_twin(&self, other: &Field) -> bool {
        self.leaf.text == other.leaf.text
            && self.leaf.name.local() == other.leaf.name.local()
            && (self.act != other.act || self.leaf == other.leaf)
    }
}

pub struct InputSpace<'a> {
    pub suite: &'a Suite,
    pub clues: Clues,
    /// By partner.
    values: Vec<Values<'a>>,
    /// Each domain's place, whether all the items of its list share it, and what it allows.
    domains: Vec<(&'a Site, bool, Space<'a>)>,
    /// The seconds that a port's sends may wait, where a domain says.
    delays: Vec<(PortId, Space<'a>)>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> InputSpace<'a> {
    /// `tests` are the user's.
    pub fn new(subject: &'a Subject, tests: &[Test]) -> Self {
        let (suite, clues) = (&subject.suite, Clues::of_process(&subject.process));
        let values = suite
            .partners
            .iter()
            .map(|it| Values::new(&it.contracts.schema, clues.constants.clone()));
        let (values, (domains, delays, warnings)) = (values.collect(), Default::default());
        let mut space = Self { suite, clues, values, domains, delays, warnings };
        for (index, input) in subject.relations.inputs().iter().enumerate() {
            let Some(domain) = &input.domain else { continue };
            if let Some(site) = &input.site {
                let allowed = space.values[site.partner].space_within(site.ty, domain);
                space.domains.push((site, input.is_list(), allowed));
                continue;
            }
            let ports = delayed_ports(subject, tests, index);
            if ports.is_empty() {
                let name = subject.settings.domains.keys().find(|it| *it.get_ref() == input.name);
                let message = format!(
                    "`{}` is no value of a message and no delay, so its domain does not bound the new tests",
                    input.name
                );
                space.warnings.extend(name.map(|name| subject.settings.error(name, &message)));
            }
            for port in ports {
                space.delays.push((port, space.values[0].space_within(TypeId::ANY_SIMPLE, domain)));
            }
        }
        space
    }

    pub fn values(&self, act: &Act) -> &Values<'a> {
        &self.values[self.suite.ports[act.port].partner]
    }

    /// The type of what an act sends. An undeclared fault has none.
    pub fn type_of(&self, act: &Act) -> Option<TypeId> {
        let bound = &self.suite.ports[act.port].bound;
        match act.payload.as_ref()? {
            Payload::Data(_) => relation::literal_type(bound, !act.is_request),
            Payload::Fault(fault) => {
                Some(bound.operation.fault(fault.in_process(&bound.operation).0)?.message.ty)
            }
        }
    }

    pub fn fields(&self, input: &Input) -> Vec<Field<'_>> {
        input.acts.iter().enumerate().flat_map(|(index, act)| self.fields_of(act, index)).collect()
    }

    pub fn fields_of(&self, act: &Act, index: usize) -> Vec<Field<'_>> {
        let Some((tree, ty)) = content(act).zip(self.type_of(act)) else { return Vec::new() };
        let (values, partner) = (self.values(act), self.suite.ports[act.port].partner);
        let literal = Literal { partner, tree, schema: values.schema(), ty };
        let field = |leaf: Leaf| {
            let is_at = |(site, is_list, _): &&(&Site, bool, Space)| {
                let is_named = site.partner == partner && site.name() == leaf.name;
                is_named && {
                    let own = literal.site(&leaf.path).hops;
                    let steps =
                        |hop: &relation::Hop| (hop.name, (!is_list).then_some(hop.position));
                    own.iter().map(steps).eq(site.hops.iter().map(steps))
                }
            };
            let space =
                self.domains.iter().find(is_at).map_or_else(|| values.space(leaf.ty), |it| &it.2);
            Field { act: index, leaf, space }
        };
        values.leaves(tree, ty).into_iter().map(field).collect()
    }

    /// The delays that the user allows a port's sends, if not all.
    pub fn delays(&self, port: PortId) -> Option<&Space<'a>> {
        self.delays.iter().find(|it| it.0 == port).map(|it| &it.1)
    }

    pub fn allows_delay(&self, port: PortId, delay: Duration) -> bool {
        self.delays(port).is_none_or(|it| it.allows(&delay.as_secs_f64().to_string()))
    }

    pub fn is_valid(&self, act: &Act) -> bool {
        let schema = self.values(act).schema();
        content(act).zip(self.type_of(act)).is_none_or(|(it, ty)| schema.validate(it, ty).is_ok())
    }

    /// A plain request, or a plain answer.
    pub fn plain(&self, port: PortId, is_request: bool) -> Act {
        let sends = is_request || self.suite.ports[port].bound.operation.output.is_some();
        let empty = Payload::Data(Element::new(soap::literal_name(), []));
        let mut act = Act::new(port, is_request, sends.then_some(empty));
        let least = self.delays(port).map(|it| it.plain("0").to_number());
        act.delay = least.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or_default();
        self.fill(&mut act, |values, ty| {
            values.with_parts(soap::literal_name(), ty, &|it| self.clues.mentions(it))
        });
        act
    }

    /// Gives an act another message, which keeps the old one's values where it has their places.
    pub fn fill(&self, act: &mut Act, make: impl FnOnce(&Values, TypeId) -> Element) {
        let Some(ty) = self.type_of(act) else { return };
        let (old, values) = (self.fields_of(act, 0), self.values(act));
        let Some(tree) = content_mut(act) else { return };
        *tree = make(values, ty);
        for Field { leaf, space, .. } in self.fields_of(act, 0) {
            let kept = old.iter().find(|it| it.leaf.location == leaf.location);
            let mut texts = kept.map(|it| &it.leaf.text).into_iter().chain([&leaf.text]);
            let text = texts.find(|it| space.allows(&it.as_str())).cloned();
            let text = text.unwrap_or_else(|| space.plain(leaf.name.local()));
            content_mut(act).into_iter().for_each(|tree| leaf.set(tree, text.clone()));
        }
    }

    /// Brings a message of the user's within the schema and the domains.
    pub fn conform(&self, act: &mut Act) {
        content_mut(act).into_iter().for_each(strip);
        let Some(own) = content(act).cloned() else { return };
        self.fill(act, |_, _| own);
        if !self.is_valid(act) {
            self.fill(act, |values, ty| values.fullest(soap::literal_name(), ty));
        }
    }
}

/// Removes comments and indentation.
fn strip(element: &mut Element) {
    let is_parent = element.depth() > 1 || element.name() == soap::literal_name();
    element.edit_children(|children| {
        children.retain(|child| match child {
            Node::Element(inner) => {
                strip(inner);
                true
            }
            Node::Text(text) => !(is_parent && text.is_blank()),
            _ => false,
        })
    });
}

/// The ports whose sends wait for as many seconds as an input says.
fn delayed_ports(subject: &Subject, tests: &[Test], input: usize) -> Vec<PortId> {
    let marked = |test: &Test| {
        let test =
            subject.relations.vary(test, "", &[(input, Datum::Number(MARKED_DELAY))]).ok()?;
        let sends = (0..subject.suite.partners.len()).flat_map(|partner| test.sends(partner));
        let marked = sends.filter(|sent| (sent.delay.as_secs_f64() - MARKED_DELAY).abs() < 1e-6);
        Some(marked.map(|sent| sent.port).collect_vec())
    };
    tests.iter().filter_map(marked).flatten().unique().collect()
}
