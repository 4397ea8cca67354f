//! Runs a variant on the bare engine, with messages of one part that holds text.

use std::time::Duration;

use bpelmorph::engine::{Clock, Engine, Machine, Outgoing, Request, Variant};
use bpelmorph::wsdl::Message;
use bpelmorph::xml::{Element, Name};

/// After this many steps or alarms, a run counts as endless.
const BUDGET: usize = 2_000;

pub struct Send {
    pub at: Duration,
    pub operation: &'static str,
    pub text: String,
}

fn message(of_type: &Message, text: &str) -> Element {
    let parts = of_type.parts.iter().map(|part| Element::leaf(part.element_name(), text).into());
    Element::new(Name::unqualified("literalData"), parts)
}

/// All that the outside sees, a line each. `answer` gives a partner's reply to a call, from the
/// partner link, the operation and the text of the call.
pub fn drive(
    variant: Variant,
    script: &[Send],
    answer: impl Fn(&str, &str, &str) -> String,
) -> Vec<String> {
    let (mut machine, mut coverage) = (Machine::new(Clock::seeded(0)), variant.no_coverage());
    let (interface, mut seen) = (variant.interface(), Vec::new());
    let mut script = script.iter().zip(0..).peekable();
    for _ in 0..BUDGET {
        let (outgoing, alarm) = (machine.take_outgoing(), machine.next_alarm());
        let is_idle = outgoing.is_none() && machine.next_step().is_none();
        let is_next =
            |(send, _): &(&Send, u32)| is_idle && alarm.is_none_or(|alarm| send.at <= alarm);
        let send = script.next_if(is_next);
        if is_idle {
            let Some(then) = send.map(|(send, _)| send.at).or(alarm) else { return seen };
            machine.clock.now = machine.clock.now.max(then);
        }
        let mut engine = Engine::new(&mut machine, variant, &mut coverage, None);
        match (outgoing, send) {
            (Some(Outgoing::Call { ticket, route, message: asked, .. }), _) => {
                let (link, operation) =
                    (&interface.links[route.link()], &interface.operations[route.operation()]);
                let text = answer(link.name.local(), operation.name, &asked.text().as_str());
                seen.push(format!("call {} {} {}", link.name, operation.name, asked.text()));
                engine.answer(
                    ticket,
                    Ok(operation.output.as_ref().map(|output| message(output, &text))),
                );
            }
            (Some(Outgoing::Reply { ticket, result, .. }), _) => seen.push(match result {
                Ok(reply) => format!("reply {ticket} {}", reply.text()),
                Err(fault) => format!("fault {ticket} {}", fault.name),
            }),
            (Some(Outgoing::Overgrown), _) => seen.push("overgrown".into()),
            (None, Some((send, ticket))) => {
                let operation = interface
                    .operations
                    .iter()
                    .position(|known| known.name == send.operation)
                    .unwrap();
                let message = message(&interface.operations[operation].input, &send.text);
                engine.deliver(Request { operation, link: None, message, ticket });
            }
            (None, None) => drop(engine.step() || engine.ring()),
        }
    }
    seen.push("endless".into());
    seen
}
