//! The activities of a track.

use std::time::Duration;

use foldhash::HashMap;

use super::{Reader, child, child_text, choice, flag, setting};
use crate::diagnostic::Result;
use crate::suite::PortId;
use crate::suite::recipe::{Formula, Source};
use crate::suite::script::{
    self, Copy, Delay, ExpectedFault, Extraction, FormulaId, Kind, Processor, Reach, Receive,
    Script, Send, Shape, Step,
};
use crate::xml::{Element, Name, Namespaces, Tag, ns, trim};

impl<'a> Reader<'a> {
    /// The script of a track, with the activities of `filled`: itself, or a track that it inherits.
    pub(super) fn script(
        &mut self,
        partner: usize,
        track: Tag<'a>,
        filled: Tag<'a>,
    ) -> Result<Script> {
        let script = Script { tag: Some(track.id()), ..Script::default() };
        let mut builder = Builder { reader: self, partner, script, messages: HashMap::default() };
        builder.script.assume = builder.assumption(track, track)?;
        filled.children().try_for_each(|tag| builder.activity(tag, filled))?;
        Ok(builder.script.completed(partner))
    }
}

struct Builder<'r, 'a> {
    reader: &'r mut Reader<'a>,
    partner: usize,
    script: Script,
    /// The index of each message so far, by its port, its wrapper and how it is written.
    messages: HashMap<(PortId, Option<Name>, Element), usize>,
}

/// Whether a message opens an activity, or follows in it, or answers on the same connection.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    First,
    Callback,
    Reply,
}

impl<'a> Builder<'_, 'a> {
    fn activity(&mut self, tag: Tag<'a>, track: Tag) -> Result<()> {
        let (send, receive) = (|| child(tag, "send"), || child(tag, "receive"));
        let (first, second) = match tag.local() {
            "wait" => (Kind::Wait(wait(tag)?), None),
            "sendOnly" => (Kind::Send(self.send(tag, tag, Turn::First)?), None),
            "receiveOnly" => (Kind::Receive(self.receive(tag, tag, Turn::First)?), None),
            "sendReceive" => {
                let request = self.send(send(), tag, Turn::First)?;
                (Kind::SendReceive(request, self.receive(receive(), tag, Turn::Reply)?), None)
            }
            "receiveSend" => {
                let request = self.receive(receive(), tag, Turn::First)?;
                (Kind::ReceiveSend(request, self.send(send(), tag, Turn::Reply)?), None)
            }
            "sendReceiveAsynchronous" => (
                Kind::Send(self.send(send(), send(), Turn::First)?),
                Some(Kind::Receive(self.receive(receive(), receive(), Turn::Callback)?)),
            ),
            _ => (
                Kind::Receive(self.receive(receive(), receive(), Turn::First)?),
                Some(Kind::Send(self.send(send(), send(), Turn::Callback)?)),
            ),
        };
        let (assume, is_two_way) = (self.assumption(tag, track)?, tag.child("send").is_some());
        let mut first =
            Step { assume, depends_on: self.dependencies(tag)?, ..Step::new(tag.id(), first) };
        first.processor = tag
            .child("headerProcessor")
            .map(processor)
            .transpose()?
            .or(is_two_way.then_some(Processor::None));
        if is_two_way && first.listens().is_some() {
            first.mapping = Some(self.mapping(tag)?);
        }
        let second =
            second.map(|kind| Step { assume, continues: true, ..Step::new(tag.id(), kind) });
        self.script.steps.extend([first].into_iter().chain(second));
        if let Some(last) = self.script.steps.last_mut() {
            last.id = setting(tag, "id").map(Name::unqualified);
        }
        Ok(())
    }

    fn add(&mut self, formula: Source<Formula>, is_condition: bool) -> FormulaId {
        self.script.formulas.push(formula);
        self.script.is_condition.push(is_condition);
        self.script.formulas.len() - 1
    }

    fn formula(&mut self, tag: Tag, attribute: &str, namespaces: Namespaces) -> Result<FormulaId> {
        let formula = self.reader.formula(tag, attribute, namespaces)?;
        Ok(self.add(formula, false))
    }

    fn assumption(&mut self, tag: Tag, track: Tag) -> Result<Option<FormulaId>> {
        setting(tag, "assume").map(|_| self.formula(tag, "assume", track.namespaces())).transpose()
    }

    fn dependencies(&self, tag: Tag) -> Result<Vec<Name>> {
        let known = &self.reader.ids;
        let dependency = |id: &str| match known.contains_key(id) {
            true => Ok(Name::unqualified(id)),
            false => Err(tag
                .place_of("dependsOn")
                .error(format!("no activity has the id `{id}`"))
                .suggest(id, known.keys())),
        };
        setting(tag, "dependsOn").unwrap_or_default().split_whitespace().map(dependency).collect()
    }

    fn mapping(&mut self, activity: Tag) -> Result<Vec<Copy>> {
        let [source, target] = ["receive", "send"].map(|local| child(activity, local).namespaces());
        let copy = |tag| {
            Ok(Copy {
                from: self.formula(tag, "from", source)?,
                to: self.formula(tag, "to", target)?,
            })
        };
        activity.named("mapping").flat_map(Tag::children).map(copy).collect()
    }

    /// Reads a send whose operation is named on `owner`.
    fn send(&mut self, tag: Tag, owner: Tag, turn: Turn) -> Result<Send> {
        let port = self.reader.port(self.partner, owner)?;
        let code = fault_code(tag)?.unwrap_or(Name::new(ns::SOAP_11, "Client"));
        let reason = tag
            .attribute("faultstring")
            .filter(|it| !it.is_empty())
            .unwrap_or(script::FAULT_REASON);
        let fault = (flag(tag, "fault")? && turn != Turn::First).then(|| (code, reason.into()));
        let bound = &self.reader.ports[port].bound;
        let layout = if turn == Turn::Reply { &bound.output } else { &bound.input };
        let wrapper = layout.wrapper.filter(|_| fault.is_none());
        let ((Some(content), None) | (None, Some(content))) =
            (tag.child("data"), tag.child("template"))
        else {
            return Err(tag.error("a send needs either `data` or `template`"));
        };
        let count = self.script.messages.len();
        let message = *self.messages.entry((port, wrapper, content.to_element())).or_insert(count);
        if message == count {
            self.script.messages.push(self.reader.message(content, port, wrapper)?);
        }
        let delay = match (setting(tag, "delay"), setting(tag, "delaySequence")) {
            (Some(_), Some(_)) => {
                return Err(tag.error("a send cannot have both `delay` and `delaySequence`"));
            }
            (Some(_), None) => Delay::Seconds(self.formula(tag, "delay", tag.namespaces())?),
            (None, _) => Delay::Sequence(delay_sequence(tag).unwrap_or_default()),
        };
        let option =
            |option: Tag| Ok((option.required("name")?.into(), trim(&option.text()).into()));
        let transport_options = tag.named("transportOption").map(option).collect::<Result<_>>()?;
        Ok(Send { port, message, fault, delay, transport_options })
    }

    /// Reads a receive whose operation is named on `owner`.
    fn receive(&mut self, tag: Tag<'a>, owner: Tag, turn: Turn) -> Result<Receive> {
        let port = self.reader.port(self.partner, owner)?;
        let reason = tag.attribute("faultstring").filter(|it| !it.is_empty()).map(Into::into);
        let expected = ExpectedFault { code: fault_code(tag)?, reason };
        let fault = (flag(tag, "fault")? && turn != Turn::First).then_some(expected);
        let mut holders = vec![tag];
        for reference in tag.named("conditionGroup") {
            holders.extend(self.reader.group_lineage(self.reader.group(reference)?)?);
        }
        let first = self.script.formulas.len();
        for condition in holders.into_iter().flat_map(|holder| holder.named("condition")) {
            let formula = self.reader.condition(condition, tag.namespaces())?;
            self.add(formula, true);
        }
        let conditions = first..self.script.formulas.len();
        let extraction = |extraction| self.extraction(extraction, tag.namespaces());
        let extractions = tag.named("dataExtraction").map(extraction).collect::<Result<_>>()?;
        let operation = self.reader.ports[port].operation.name;
        Ok(Receive { port, operation, fault, conditions, extractions })
    }

    fn extraction(&mut self, tag: Tag, namespaces: Namespaces) -> Result<Extraction> {
        let shape = choice(tag, "type", &["string", "node", "nodeset"])?;
        let reach = choice(tag, "scope", &["testcase", "activity", "partnertrack", "testsuite"])?;
        Ok(Extraction {
            formula: self.formula(tag, "expression", namespaces)?,
            variable: trim(tag.required("variable")?).into(),
            shape: [Shape::String, Shape::Node, Shape::NodeSet][shape.unwrap_or(0)],
            reach: [Reach::Case, Reach::Activity, Reach::Track, Reach::Suite][reach.unwrap_or(0)],
        })
    }
}

fn fault_code(tag: Tag) -> Result<Option<Name>> {
    setting(tag, "faultcode").map(|_| tag.required_qname("faultcode")).transpose()
}

fn wait(tag: Tag) -> Result<Duration> {
    let milliseconds =
        child_text(tag, "waitForMilliseconds").and_then(|text| text.parse::<u32>().ok());
    let malformed =
        || child(tag, "waitForMilliseconds").error("this must be a whole number of milliseconds");
    Ok(Duration::from_millis(milliseconds.ok_or_else(malformed)?.into()))
}

fn processor(tag: Tag) -> Result<Processor> {
    choice(tag, "name", &["wsa"])?
        .ok_or_else(|| tag.error("`headerProcessor` needs the name `wsa`"))?;
    let id = tag.named("property").find(|property| setting(*property, "name") == Some("MessageID"));
    Ok(Processor::Addressing { message_id: id.map(|id| trim(&id.text()).into()) })
}

/// A send's delay in each round. BPELUnit ignores a list with anything but numbers in it.
pub fn delay_sequence(tag: Tag) -> Option<Vec<Duration>> {
    let entries = setting(tag, "delaySequence")?.trim_end_matches(',').split(',');
    entries.map(|entry| trim(entry).parse().ok().map(script::seconds)).collect()
}
