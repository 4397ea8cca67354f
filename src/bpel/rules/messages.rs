//! Rules about partner links, and the activities that send and receive.

use itertools::Itertools;

use super::{Checker, count_of, has};
use crate::bpel::{
    Declaration, VariableType, correlation_set, declarations, is_inbound, is_messaging, is_yes,
    message_exchange, walk,
};
use crate::wsdl::{Holder, Message, Operation};
use crate::xml::Tag;

/// How an activity holds one message: in a variable, or part by part.
struct Slot {
    attribute: &'static str,
    /// `toPart` or `fromPart`.
    item: &'static str,
    /// The rule against having both.
    exclusion: &'static str,
}

impl<'a> Checker<'a> {
    pub(super) fn messaging(&mut self, tag: Tag<'a>) {
        match tag.local() {
            "partnerLink" => self.partner_link(tag),
            "correlationSet" => self.correlation_set(tag),
            _ if is_messaging(tag) => self.message_activity(tag),
            _ => {}
        }
    }

    fn partner_link(&mut self, link: Tag) {
        if count_of(link, &["myRole", "partnerRole"]) == 0 {
            self.report("SA00016", link, "a partner link needs a `myRole` or a `partnerRole`");
        }
        if has(link, "initializePartnerRole") && !has(link, "partnerRole") {
            self.report("SA00017", link, "`initializePartnerRole` needs a `partnerRole`");
        }
        for role in ["myRole", "partnerRole"] {
            self.keep(self.process.port_type(link, role));
        }
    }

    fn correlation_set(&mut self, set: Tag) {
        let schema = &self.process.contracts.schema;
        for property in self.keep(self.process.properties(set)).unwrap_or_default() {
            let declared = property.content.declared(schema);
            if declared.is_some_and(|declared| schema[schema.type_of(declared)].simple.is_none()) {
                let message =
                    format!("the property {} needs a simple type to correlate", property.name);
                self.report("SA00045", set, message);
            }
        }
    }

    fn message_activity(&mut self, tag: Tag<'a>) {
        if let Some(name) =
            tag.attribute("messageExchange").filter(|name| message_exchange(tag, name).is_none())
        {
            let message = format!("no enclosing scope declares the message exchange `{name}`");
            if tag.local() == "onEvent" {
                self.report("SA00089", tag, &message);
            }
            self.report("SA00061", tag, message);
        }
        let Some(operation) = self.keep(self.process.operation(tag)) else {
            return self.flawed_operation(tag);
        };
        if self
            .keep(tag.qname("portType"))
            .flatten()
            .is_some_and(|named| named != operation.port_type)
        {
            let message =
                format!("the partner link's role has the port type {}", operation.port_type);
            self.found.push(tag.place_of("portType").error(message).rule("SA00005"));
        }
        let slot = |attribute, item, exclusion| Slot { attribute, item, exclusion };
        let (input, output) = (&*operation.input, operation.output.as_deref());
        let (request, response) = match tag.local() {
            "invoke" => {
                self.slot(tag, slot("inputVariable", "toPart", "SA00051"), input);
                if let Some(output) = output {
                    self.slot(tag, slot("outputVariable", "fromPart", "SA00052"), output);
                } else if has(tag, "outputVariable") || tag.child("fromParts").is_some() {
                    self.report("SA00047", tag, "a one-way operation has no output to keep");
                }
                (input, output)
            }
            "reply" => {
                let Some(message) = self.replied_message(tag, operation) else { return };
                self.slot(tag, slot("variable", "toPart", "SA00059"), message);
                (message, None)
            }
            receiver => {
                let exclusion = match receiver {
                    "receive" => "SA00055",
                    "onMessage" => "SA00063",
                    _ => "SA00085",
                };
                self.slot(tag, slot("variable", "fromPart", exclusion), input);
                (input, None)
            }
        };
        declarations(tag, "correlation")
            .for_each(|use_| self.correlation(tag, use_, request, response));
    }

    /// An operation that names an undefined message is in no table, and no variable can fit it.
    fn flawed_operation(&mut self, tag: Tag) {
        let named = tag.qname("portType").ok().flatten();
        let port_types =
            self.process.contracts.definitions("portType").filter(|(name, _)| Some(*name) == named);
        let operations = port_types.flat_map(|(_, port_type)| port_type.named("operation"));
        let own = operations
            .filter(|operation| operation.attribute("name") == tag.attribute("operation"));
        for name in
            own.flat_map(Tag::children).filter_map(|message| message.qname("message").ok()?)
        {
            if !self.process.contracts.messages.contains_key(&name) {
                self.report(
                    mismatch_rule(tag),
                    tag,
                    format!("the operation's message {name} is not defined"),
                );
            }
        }
    }

    /// Where message exchanges are named, a reply must use that of one of its operation's requests.
    pub(super) fn exchanges(&mut self) {
        let operation = |tag: Tag<'a>| {
            Some((self.process.partner_link(tag).ok()?.id(), tag.attribute("operation")?))
        };
        let messaging = walk(self.process.root()).filter(|tag| is_messaging(*tag));
        let (requests, others): (Vec<_>, Vec<_>) = messaging.partition(|tag| is_inbound(*tag));
        let requests = requests.into_iter().into_group_map_by(|tag| operation(*tag));
        let is_unpaired = |reply: &Tag<'a>| {
            let Some(requests) = requests.get(&operation(*reply)) else { return false };
            requests.iter().chain([reply]).any(|tag| has(*tag, "messageExchange"))
                && !requests.iter().any(|request| exchange(*request) == exchange(*reply))
        };
        for reply in others
            .into_iter()
            .filter(|tag| tag.local() == "reply")
            .filter(is_unpaired)
            .collect_vec()
        {
            self.report(
                "SA00061",
                reply,
                "no request for this operation is in the reply's message exchange",
            );
        }
    }

    fn replied_message(&mut self, reply: Tag, operation: &'a Operation) -> Option<&'a Message> {
        let (message, lack) = match self.keep(reply.qname("faultName"))? {
            Some(name) => {
                (operation.fault(name).map(|fault| &fault.message), format!("fault {name}"))
            }
            None => (operation.output.as_ref(), "output".into()),
        };
        if message.is_none() {
            self.report(
                "SA00010",
                reply,
                format!("the operation `{}` has no {lack}", operation.name),
            );
        }
        message.map(|message| &**message)
    }

    fn slot(&mut self, tag: Tag<'a>, slot: Slot, message: &Message) {
        let Slot { attribute, item, exclusion } = slot;
        let has_parts = tag.child(&format!("{item}s")).is_some();
        let types = count_of(tag, &["messageType", "element"]);
        if has_parts && (has(tag, attribute) || types > 0) {
            self.report(exclusion, tag, format!("use either `{item}s` or `{attribute}`, not both"));
        } else if tag.local() == "onEvent" && types != count_of(tag, &[attribute]) {
            self.report(
                "SA00090",
                tag,
                "a `variable` goes with exactly one of `messageType` and `element`",
            );
        }
        if has_parts && message.parts.is_empty() {
            self.report(
                "SA00047",
                tag,
                format!("{} has no parts, so `{item}s` must be left out", message.name),
            );
        } else if !has_parts && !has(tag, attribute) && !message.parts.is_empty() {
            self.report(
                "SA00047",
                tag,
                format!("`{}` needs `{attribute}` or `{item}s`", tag.local()),
            );
        }
        if let Some(name) = tag.attribute(attribute) {
            self.message_variable(tag, name, message);
        }
        if has_parts {
            self.parts(tag, item, message);
        }
    }

    fn message_variable(&mut self, tag: Tag<'a>, name: &str, message: &Message) {
        let Some(declaration) = self.keep(self.process.variable(tag, name)) else { return };
        let fits = match (self.process.variable_type(declaration), &*message.parts) {
            (Ok(VariableType::Message(own)), _) => own.name == message.name,
            (Ok(own @ VariableType::Element(_)), [part]) => own == part.content.into(),
            _ => false,
        };
        if !fits {
            let (rule, wanted) = (mismatch_rule(tag), message.name);
            self.report(
                rule,
                tag,
                format!("`{name}` must have the message type {wanted}, or be its only element"),
            );
        }
    }

    fn parts(&mut self, tag: Tag<'a>, item: &str, message: &Message) {
        let (rule, variable) =
            if item == "toPart" { ("SA00054", "fromVariable") } else { ("SA00053", "toVariable") };
        for entry in declarations(tag, item) {
            if let Some(part) = entry.attribute("part").filter(|part| message.part(part).is_none())
            {
                self.report(
                    rule,
                    entry,
                    format!("the message {} has no part `{part}`", message.name),
                );
            }
            if let (Some(name), None) = (entry.attribute(variable), Declaration::of(entry)) {
                self.keep(self.process.variable(entry, name));
            }
        }
        for part in message.parts.iter().filter(|_| item == "toPart") {
            if !declarations(tag, item)
                .any(|entry| entry.attribute("part") == Some(part.name.local()))
            {
                self.report("SA00050", tag, format!("the part `{}` needs a `toPart`", part.name));
            }
        }
    }

    fn correlation(
        &mut self,
        activity: Tag,
        tag: Tag,
        request: &Message,
        response: Option<&Message>,
    ) {
        let pattern = tag.attribute("pattern");
        if activity.local() == "invoke" && pattern.is_some() != response.is_some() {
            let message =
                "a correlation has a `pattern` if, and only if, the operation has a response";
            self.report("SA00046", tag, message);
        }
        let Some(name) = tag.attribute("set") else { return };
        let is_event = activity.local() == "onEvent";
        let Some(set) = correlation_set(tag, name) else {
            let rule = if is_event { "SA00088" } else { "UNDECLARED" };
            return self.report(rule, tag, format!("there is no correlation set `{name}` here"));
        };
        let messages = match pattern {
            Some("response") => [None, response],
            Some("request-response") => [Some(request), response],
            _ => [Some(request), None],
        };
        for qname in set.attribute("properties").unwrap_or("").split_ascii_whitespace() {
            let Ok(property) = set.expand(qname) else { continue };
            for message in messages.iter().flatten() {
                if let Err(error) = self.process.alias(tag, property, Holder::Message(message.name))
                {
                    self.found.extend(is_event.then(|| error.clone().rule("SA00088")));
                    self.found.push(error);
                }
            }
        }
    }
}

/// The rule that a variable of the wrong type breaks.
fn mismatch_rule(activity: Tag) -> &'static str {
    match activity.local() {
        "invoke" => "SA00048",
        "onEvent" => "SA00087",
        _ => "SA00058",
    }
}

/// The declaration of an activity's message exchange, or what provides its default one.
fn exchange(activity: Tag) -> Option<Tag> {
    match activity.attribute("messageExchange") {
        Some(name) => message_exchange(activity, name),
        None => activity.lineage().find(|outer| {
            matches!(outer.local(), "process" | "onEvent") || is_yes(*outer, "parallel")
        }),
    }
}
