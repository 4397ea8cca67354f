//! Rules about variables and assignments.

use super::{Checker, count_of, has};
use crate::bpel::{Declaration, Spec, VariableType, is_yes};
use crate::wsdl::Content;
use crate::xml::{Tag, trim};

impl<'a> Checker<'a> {
    pub(super) fn data(&mut self, tag: Tag<'a>) {
        if let Some(declaration) = Declaration::of(tag) {
            self.declaration(declaration);
        }
        let used = match tag.local() {
            "from" | "to" => return self.spec(tag),
            "copy" => return self.kept_name(tag),
            "literal" => return self.literal(tag),
            "throw" => {
                self.keep(tag.qname("faultName"));
                tag.attribute("faultVariable")
            }
            "validate" => tag.attribute("variables"),
            _ => None,
        };
        for name in used.unwrap_or("").split_ascii_whitespace() {
            self.keep(self.process.variable(tag, name));
        }
    }

    fn declaration(&mut self, declaration: Declaration) {
        let Declaration { tag, name } = declaration;
        if name.contains('.') {
            self.report(
                "SA00024",
                tag,
                format!("the name of the variable `{name}` cannot hold a dot"),
            );
        }
        if tag.local() == "variable" && count_of(tag, &["messageType", "type", "element"]) > 1 {
            self.report(
                "SA00025",
                tag,
                "a variable has only one of `messageType`, `type` and `element`",
            );
        }
        if let Some(of_type) = self.keep(self.process.variable_type(declaration))
            && let (None, VariableType::Element(name) | VariableType::Type(name)) =
                (self.process.declared(&of_type), &of_type)
        {
            self.report("SA00010", tag, format!("no imported schema defines {name}"));
        }
    }

    fn literal(&mut self, literal: Tag) {
        if literal.tags().count() + usize::from(has_text(literal)) > 1 {
            self.report("SA00038", literal, "a literal is either one element or text");
        }
    }

    fn spec(&mut self, tag: Tag<'a>) {
        let is_from = tag.local() == "from";
        let variant: &[&str] = match Spec::of(tag) {
            Spec::Property { variable } => {
                self.property_use(tag, variable, tag.attribute("property").unwrap_or_default());
                &["variable", "property"]
            }
            Spec::Variable { variable, part, query } => {
                match part {
                    Some(part) => _ = self.keep(self.process.part(tag, variable, part)),
                    None if query.is_some() => self.not_a_message(tag, variable),
                    None => _ = self.keep(self.process.variable(tag, variable)),
                }
                &["variable", "part", "query"]
            }
            Spec::PartnerLink { my_role, .. } => {
                self.endpoint(tag, my_role);
                if is_from { &["partnerLink", "endpointReference"] } else { &["partnerLink"] }
            }
            Spec::Literal(_) if is_from => &["literal"],
            Spec::Expression => &["expressionLanguage", "text"],
            _ => &[],
        };
        let attributes = [
            "variable",
            "part",
            "property",
            "partnerLink",
            "endpointReference",
            "expressionLanguage",
        ];
        let present = attributes.into_iter().filter(|attribute| has(tag, attribute));
        let present = present
            .chain(["query", "literal"].into_iter().filter(|child| tag.child(child).is_some()));
        if let Some(extra) =
            present.chain(has_text(tag).then_some("text")).find(|it| !variant.contains(it))
        {
            let message =
                format!("no variant of `{}` has its `{extra}` together with the rest", tag.local());
            self.report("SA00032", tag, message);
        }
    }

    /// Where XPath reads a variable, it cannot be a whole message.
    pub(super) fn not_a_message(&mut self, tag: Tag<'a>, variable: &str) {
        if let Some(declaration) = self.keep(self.process.variable(tag, variable))
            && let Ok(VariableType::Message(_)) = self.process.variable_type(declaration)
        {
            self.report("XPATH", tag, format!("`{variable}` is a message: name one of its parts"));
        }
    }

    pub(super) fn property_use(&mut self, tag: Tag, variable: &str, qname: &str) {
        let property = self.keep(self.process.property(tag, qname));
        if let (Some(property), Some(of_type)) =
            (property, self.keep(self.process.type_of(tag, variable)))
        {
            self.keep(self.process.alias(tag, property.name, of_type.holder()));
        }
    }

    fn endpoint(&mut self, tag: Tag, my_role: bool) {
        let (role, rule) = match (tag.local(), my_role) {
            ("to", _) => ("partnerRole", "SA00037"),
            (_, true) => ("myRole", "SA00035"),
            (_, false) => ("partnerRole", "SA00036"),
        };
        if tag.local() == "from" && !has(tag, "endpointReference") {
            self.report(
                "SA00032",
                tag,
                "a `from` with a `partnerLink` needs an `endpointReference`",
            );
        }
        if self.keep(self.process.partner_link(tag)).is_some_and(|link| !has(link, role)) {
            self.report(rule, tag, format!("the partner link has no `{role}`"));
        }
    }

    /// Checks `keepSrcElementName` where a side is plainly not an element. Which element it is
    /// may be known only in a run.
    fn kept_name(&mut self, copy: Tag) {
        let is_no_element = |side: Tag| match Spec::of(side) {
            Spec::Literal(literal) => literal.tags().next().is_none(),
            Spec::PartnerLink { .. } => side.local() == "to",
            Spec::Variable { variable, part, query: None } => {
                match (self.process.type_of(side, variable), part) {
                    (Ok(VariableType::Message(_)), None) => true,
                    (Ok(VariableType::Message(message)), Some(part)) => {
                        message.part(part).is_some_and(|part| self.is_simple(part.content))
                    }
                    (Ok(VariableType::Type(name)), _) => self.is_simple(Content::Type(name)),
                    _ => false,
                }
            }
            _ => false,
        };
        if is_yes(copy, "keepSrcElementName")
            && copy.named("from").chain(copy.named("to")).any(is_no_element)
        {
            self.report("SA00042", copy, "`keepSrcElementName` needs an element on both sides");
        }
    }

    fn is_simple(&self, content: Content) -> bool {
        let schema = &self.process.contracts.schema;
        let is_simple = |name| schema.named_type(name).is_some_and(|ty| !schema[ty].is_complex);
        matches!(content, Content::Type(name) if is_simple(name))
    }
}

fn has_text(tag: Tag) -> bool {
    !trim(&tag.text()).is_empty()
}
