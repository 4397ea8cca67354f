//! The messages that each track of a suite can send and receive.

use itertools::Itertools;

use super::shape::{ShapeId, Shapes};
use super::site::Literal;
use crate::diagnostic::{Diagnostic, Result};
use crate::schema::TypeId;
use crate::suite::{CLIENT, Output, Port, Seen, Sent, Suite, Test};
use crate::wsdl::BoundOperation;
use crate::xml::Element;

/// The shapes that a message may have.
#[derive(Debug)]
pub(super) struct Forms {
    pub each: Vec<ShapeId>,
    /// All of them in one.
    pub any: ShapeId,
}

#[derive(Debug)]
pub(super) struct Messages {
    /// By partner, faults aside.
    pub received: Vec<Forms>,
    /// By partner, with the details of faults.
    pub sent: Vec<Forms>,
    /// A fault that the client receives.
    pub fault: ShapeId,
}

impl Messages {
    pub fn new(suite: &Suite, tests: &[Test], shapes: &mut Shapes) -> Self {
        let (mut received, mut sent, mut fault) = (Vec::new(), Vec::new(), ShapeId::UNKNOWN);
        for (index, partner) in suite.partners.iter().enumerate() {
            let (mut receives, mut sends, mut suffers) = (Vec::new(), Vec::new(), Vec::new());
            for (bound, is_caller) in operations(suite, tests, index) {
                let faults = bound.operation.faults.iter().map(|fault| fault.message.ty);
                if is_caller {
                    sends.extend(literal_type(&bound, false));
                    receives.extend(literal_type(&bound, true));
                    suffers.extend(faults);
                } else {
                    receives.extend(literal_type(&bound, false));
                    sends.extend(literal_type(&bound, true).into_iter().chain(faults));
                }
            }
            let mut forms = |types: Vec<TypeId>| {
                let shape = |ty| shapes.of_type(&partner.contracts.schema, ty);
                let each = types.into_iter().unique().map(shape).collect_vec();
                Forms { any: shapes.either(&each), each }
            };
            received.push(forms(receives));
            sent.push(forms(sends));
            if index == CLIENT {
                let detail = forms(suffers).any;
                fault = shapes.fault(detail);
            }
        }
        Self { received, sent, fault }
    }
}

/// The operations that a partner takes part in, and whether it is the one that calls.
fn operations(suite: &Suite, tests: &[Test], partner: usize) -> Vec<(BoundOperation, bool)> {
    let calls = tests.iter().flat_map(|test| test.sends(partner)).filter(|sent| !sent.is_reply);
    let called = calls.map(|sent| sent.port).unique().collect_vec();
    let ports = suite.ports.iter().enumerate().filter(|(_, port)| port.partner == partner);
    let mut all = ports.map(|(id, port)| (port.bound.clone(), called.contains(&id))).collect_vec();
    if partner != CLIENT {
        // The process may also call what no test scripts.
        let contracts = &suite.partners[partner].contracts;
        let offered =
            all.iter().filter(|it| !it.1).map(|it| it.0.operation.port_type).collect_vec();
        let port_types = contracts.port_types.values();
        let port_types = port_types.filter(|it| all.is_empty() || offered.contains(&it.name));
        let unscripted = port_types.flat_map(|it| &it.operations).collect_vec();
        all.extend(unscripted.into_iter().map(|operation| (contracts.bound(operation), false)));
    }
    all
}

/// The type of the literal of an operation's request or reply.
pub fn literal_type(bound: &BoundOperation, is_reply: bool) -> Option<TypeId> {
    Some(match is_reply {
        true => bound.operation.output.as_ref()?.literal_type(bound.output.style()),
        false => bound.operation.input.literal_type(bound.input.style()),
    })
}

/// The literal of a message that a track sends, if it is known before a run.
pub fn sent<'a>(suite: &'a Suite, sent: Sent<'a>) -> Option<Literal<'a>> {
    let (port, tree) = (&suite.ports[sent.port], sent.literal?);
    let schema = &suite.partners[port.partner].contracts.schema;
    let ty = if sent.fault {
        let first = tree.elements().next()?.name();
        let mut details = port.bound.operation.faults.iter().map(|fault| fault.message.ty);
        details.find(|&detail| schema.child(detail, first).is_some())
    } else {
        literal_type(&port.bound, sent.is_reply)
    };
    Some(Literal { partner: port.partner, tree, schema, ty: ty.unwrap_or(TypeId::ANY) })
}

/// The literal that `$reply` stands for in a run.
pub fn received<'a>(suite: &'a Suite, output: &'a Output) -> Option<Literal<'a>> {
    let (answer, schema) = (output.answer()?, &suite.partners[CLIENT].contracts.schema);
    let is_its = |port: &&Port| port.partner == CLIENT && port.operation == answer.operation;
    let is_reply = matches!(answer.seen, Seen::Response(_));
    let ty = literal_type(&suite.ports.iter().find(is_its)?.bound, is_reply)?;
    Some(Literal { partner: CLIENT, tree: output.reply()?, schema, ty })
}

/// Refuses a follow-up with a part of a message that breaks the schema, if the source's did not.
pub(super) fn check(source: &Test, follow_up: &Test) -> Result<()> {
    let suite = source.suite();
    for (partner, track) in suite.partners.iter().enumerate() {
        let before = source.sends(partner).collect_vec();
        for sent in follow_up.sends(partner).filter(|sent| !before.contains(sent)) {
            let Some(Literal { tree, schema, ty, .. }) = self::sent(suite, sent) else { continue };
            for part in tree.elements() {
                let validate = |it| schema.validate(it, schema.declared_child(ty, part.name()));
                let Err(invalid) = validate(part) else { continue };
                let alike = before.iter().filter(|old| old.port == sent.port);
                let old_parts = alike.filter_map(|old| old.literal).flat_map(Element::elements);
                if old_parts
                    .filter(|old| old.name() == part.name())
                    .all(|old| validate(old).is_ok())
                {
                    let name = &track.name;
                    let message = format!("what `{name}` sends breaks the schema at {invalid}");
                    return Err(Diagnostic::new(message));
                }
            }
        }
    }
    Ok(())
}
