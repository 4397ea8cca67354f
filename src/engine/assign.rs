//! `assign` and `validate` (section 8.4).

use smallvec::SmallVec;

use super::control::Outcome;
use super::data::at_most_one;
use super::fault::{
    INVALID_VARIABLES, MISMATCHED_ASSIGNMENT_FAILURE, SELECTION_FAILURE, UNSUPPORTED_REFERENCE,
};
use super::model::{Copy, From, Location, Query, Shape, Slot, To, Variable};
use super::{Engine, Event, Fault, FrameId, MAX_VALUE_SIZE, Outgoing};
use crate::bpel::Dialect;
use crate::schema::{Declared, Schema};
use crate::soap;
use crate::xml::{Element, MAX_DEPTH, Name, Node, Text, ns, trim};
use crate::xpath::{Arena, Item, NodeRef, Value};

/// How many elements a position in a created path may add.
const MAX_CREATED: u32 = 10_000;

/// A copy into a large variable counts as one more step for each of this many bytes.
const BYTES_PER_STEP: usize = 1024;

/// What a `to` selects within a variable's element: the indices that lead to an element, and
/// the thing in that element.
pub(super) struct Target {
    pub path: SmallVec<[u32; 8]>,
    thing: Thing,
}

enum Thing {
    Element,
    Attribute(Name),
    Text(u32),
}

fn mismatch(cause: &str) -> Fault {
    Fault::standard(MISMATCHED_ASSIGNMENT_FAILURE, cause)
}

pub(super) fn unselected(side: &str) -> Fault {
    Fault::standard(SELECTION_FAILURE, format!("the `{side}` selects nothing"))
}

impl Engine<'_> {
    /// Makes all the copies or, on a fault, none. `false` if the instance had to be ended.
    #[inline]
    pub(super) fn assign(
        &mut self,
        frame: FrameId,
        copies: &[Copy],
        validated: &[Variable],
    ) -> Outcome<bool> {
        let fits = self.copy_all(frame, copies, validated)?;
        if !fits {
            self.outbox.push_back(Outgoing::Overgrown);
            self.exit(frame);
        }
        Ok(fits)
    }

    #[inline]
    pub(super) fn copy_all(
        &mut self,
        frame: FrameId,
        copies: &[Copy],
        validated: &[Variable],
    ) -> Outcome<bool> {
        let mut undo = SmallVec::<[(Slot, Option<Node>); 2]>::new();
        let mut outcome = Ok(true);
        for (index, copy) in copies.iter().enumerate() {
            let slot = copy.to.slot();
            // Keeping the old value costs a copy on write, and a last copy seldom needs it.
            let may_fail_later = index + 1 < copies.len() || !validated.is_empty();
            if (may_fail_later || self.may_fail_midway(frame, copy))
                && undo.iter().all(|kept| kept.0 != slot)
            {
                undo.push((slot, self.value(frame, slot).cloned()));
            }
            outcome = self.copy(frame, copy);
            if !matches!(outcome, Ok(true)) {
                break;
            }
        }
        if let Ok(true) = outcome {
            outcome = validated
                .iter()
                .try_for_each(|variable| self.validate(frame, variable))
                .map(|()| true);
        }
        if outcome.is_err() {
            undo.into_iter().for_each(|(slot, value)| *self.slot_mut(frame, slot) = value);
        }
        outcome
    }

    /// Whether a copy may create something before it finds that it cannot go on.
    #[inline]
    fn may_fail_midway(&self, frame: FrameId, copy: &Copy) -> bool {
        let To::Location(location @ Location { query: Some(query), .. }) = &copy.to else {
            return copy.splice.is_some();
        };
        !query.creates.is_empty() || self.base(frame, location).is_err()
    }

    fn validate(&self, frame: FrameId, variable: &Variable) -> Outcome {
        let schema = self.variant.schema();
        let declared: Declared = match &variable.shape {
            Shape::Message(message) => message.ty.into(),
            Shape::Element(_, declared) => *declared,
            Shape::Complex(_, ty) | Shape::Simple(ty) => (*ty).into(),
        };
        let problem = match self.read_whole(frame, variable)? {
            Node::Element(element) => {
                schema.validate(&element, declared).err().map(|invalid| invalid.to_string())
            }
            text => schema.validate_text(&text.text().as_str(), schema.type_of(declared)).err(),
        };
        problem.map_or(Ok(()), |problem| {
            Err(Fault::standard(INVALID_VARIABLES, format!("`{}`: {problem}", variable.name)))
        })
    }

    /// Makes one copy, and says whether the result is within the limits of size.
    #[inline]
    fn copy(&mut self, frame: FrameId, copy: &Copy) -> Outcome<bool> {
        self.notify(Event::Copying(copy), frame);
        if let (Some(_), From::Expression(expression)) = (&self.observer, &copy.from) {
            self.show_sides(frame, expression);
        }
        if let (Some(splice), To::Location(to)) = (copy.splice, &copy.to) {
            self.splice(frame, splice, &copy.from, to)?;
            return Ok(self.finish_copy(frame, copy));
        }
        let source = match &copy.from {
            From::Expression(expression) => self.select_one(frame, expression, None)?,
            From::Location(location) => self.read(frame, location)?,
            From::Literal(Node::Element(literal)) => Some(literal.unshared().into()),
            From::Literal(text) => Some(text.clone()),
            From::Endpoint { link, slot } => Some(self.endpoint(frame, *link, *slot)?.into()),
        };
        let Some(source) = source else {
            return if copy.ignores_missing_data { Ok(true) } else { Err(unselected("from")) };
        };
        match &copy.to {
            To::Location(location) => self.store(frame, location, source, copy)?,
            To::Endpoint(slot) => {
                *self.slot_mut(frame, *slot) =
                    Some(address_in(&source, self.variant.dialect())?.into())
            }
        }
        Ok(self.finish_copy(frame, copy))
    }

    #[inline]
    fn finish_copy(&mut self, frame: FrameId, copy: &Copy) -> bool {
        self.announce(frame, copy.to.slot());
        let Some(value) = self.value(frame, copy.to.slot()) else { return true };
        self.charge(value.weight() / BYTES_PER_STEP);
        value.weight() <= MAX_VALUE_SIZE
            && value.as_element().is_none_or(|tree| tree.depth() <= MAX_DEPTH)
    }

    #[inline]
    fn store(&mut self, frame: FrameId, to: &Location, source: Node, copy: &Copy) -> Outcome {
        let source_message =
            if let From::Location(from) = &copy.from { from.whole_message() } else { None };
        if source_message != to.whole_message() {
            return Err(mismatch("a whole message can be copied only to a message of its type"));
        }
        let (slot, shape) = (to.variable.slot, &to.variable.shape);
        if copy.keeps_source_name
            && (source_message.is_some()
                || source.as_element().is_none()
                || matches!(shape, Shape::Simple(_)))
        {
            return Err(mismatch("keepSrcElementName needs an element on both sides"));
        }
        if source_message.is_some() {
            *self.slot_mut(frame, slot) = Some(source);
            return Ok(());
        }
        let (name, declared) = match (shape, to.part) {
            (Shape::Message(message), Some(part)) => {
                (message.parts[part].element_name(), message.parts[part].declared)
            }
            (Shape::Element(name, declared), _) => (*name, *declared),
            (Shape::Complex(name, ty), _) => (*name, (*ty).into()),
            _ => {
                *self.slot_mut(frame, slot) = Some(text_of(source)?.into());
                return Ok(());
            }
        };
        let Target { path, thing } = match &to.query {
            Some(query) => self.target(frame, to, query, name)?,
            None => Target { path: SmallVec::new(), thing: Thing::Element },
        };
        match (thing, source) {
            (Thing::Element, Node::Element(source)) => {
                let is_kept = copy.keeps_source_name
                    && !(path.is_empty() && matches!(declared, Declared::Type(_)));
                if is_kept
                    && path.is_empty()
                    && !may_stand_in(self.variant.schema(), declared, source.name())
                {
                    return Err(mismatch("the source is not in the target's substitution group"));
                }
                if path.is_empty() && self.base(frame, to).is_err() {
                    self.initialise(frame, to, if is_kept { source } else { source.renamed(name) });
                } else {
                    self.edit(frame, to, &path, |target| {
                        *target = if is_kept { source } else { source.renamed(target.name()) }
                    });
                }
            }
            (Thing::Element, source) if self.base(frame, to).is_err() => {
                self.initialise(frame, to, Element::leaf(name, source.text()))
            }
            (Thing::Element, source) => self.edit(frame, to, &path, |target| {
                if target.attribute(ns::XSI, "nil").is_some() {
                    target.edit_attributes(|attributes| {
                        attributes.retain(|attribute| !attribute.name.is(ns::XSI, "nil"))
                    });
                }
                target.set_text(source.text());
            }),
            _ if copy.keeps_source_name => {
                return Err(mismatch("keepSrcElementName needs an element on both sides"));
            }
            (Thing::Attribute(name), source) => {
                let text = text_of(source)?;
                self.edit(frame, to, &path, |target| target.set_attribute(name, text));
            }
            (Thing::Text(index), source) => {
                let text = text_of(source)?;
                self.edit(frame, to, &path, |target| {
                    target.edit_children(|children| match text.is_empty() {
                        true => drop(children.remove(index as usize)),
                        false => children[index as usize] = text.into(),
                    });
                });
            }
        }
        Ok(())
    }

    /// Gives a variable, or a part of one, its element.
    #[inline]
    pub(super) fn initialise(&mut self, frame: FrameId, to: &Location, element: Element) {
        let value = self.slot_mut(frame, to.variable.slot);
        match (value, &to.variable.shape, to.part) {
            (Some(Node::Element(message)), _, Some(part)) => {
                message.edit_children(|parts| parts[part] = element.into())
            }
            (value, Shape::Message(message), Some(part)) => {
                let mut element = Some(element);
                let child = |index| {
                    element
                        .take_if(|_| index == part)
                        .map_or(Node::Text(Text::EMPTY), Node::Element)
                };
                *value = Some(soap::literal((0..message.parts.len()).map(child)).into());
            }
            (value, ..) => *value = Some(element.into()),
        }
    }

    /// Edits an element within an initialised location.
    #[inline]
    pub(super) fn edit<T>(
        &mut self,
        frame: FrameId,
        to: &Location,
        path: &[u32],
        edit: impl FnOnce(&mut Element) -> T,
    ) -> T {
        let Some(Node::Element(value)) = self.slot_mut(frame, to.variable.slot) else {
            unreachable!("the location is initialised")
        };
        value.edit_at(to.part.map(|part| part as u32).as_slice(), |base| base.edit_at(path, edit))
    }

    /// Finds what a query selects, in a location that is first given an empty element if it has none.
    #[inline]
    pub(super) fn target(
        &mut self,
        frame: FrameId,
        to: &Location,
        query: &Query,
        name: Name,
    ) -> Outcome<Target> {
        if self.base(frame, to).is_err() {
            self.initialise(frame, to, Element::new(name, []));
        }
        match self.find_target(frame, to, query)? {
            Some(target) => Ok(target),
            None if query.creates.is_empty() => Err(unselected("to")),
            None => self.create_target(frame, to, query),
        }
    }

    #[inline]
    fn find_target(&self, frame: FrameId, to: &Location, query: &Query) -> Outcome<Option<Target>> {
        let (host, arena) = (self.host(frame, &query.expression), Arena::default());
        let context = self.base(frame, to)?.as_element().map(NodeRef::context);
        let not_a_place =
            || Fault::standard(SELECTION_FAILURE, "the `to` selects no place in its variable");
        let Value::Nodes(nodes) = query.expression.xpath.evaluate(&host, context, &arena)? else {
            return Err(not_a_place());
        };
        let Some(node) = at_most_one(&nodes)? else { return Ok(None) };
        let mut path = node.path();
        let thing = match node.item {
            _ if node.origin() != query.origin => return Err(not_a_place()),
            Item::Element(_) | Item::Document(_) => {
                return Ok(Some(Target { path, thing: Thing::Element }));
            }
            Item::Attribute(attribute) => Thing::Attribute(attribute.name),
            Item::Leaf(Node::Text(_)) => Thing::Text(path[path.len() - 1]),
            _ => return Err(not_a_place()),
        };
        path.pop();
        Ok(Some(Target { path, thing }))
    }

    /// Adds the elements that a path lacks, where the schema's order puts them.
    fn create_target(&mut self, frame: FrameId, to: &Location, query: &Query) -> Outcome<Target> {
        let (schema, mut path) = (self.variant.schema(), SmallVec::new());
        for step in &query.creates {
            if step.is_attribute {
                return Ok(Target { path, thing: Thing::Attribute(step.name) });
            }
            let position =
                step.position.as_ref().map_or(Ok(1), |position| self.unsigned(frame, position));
            let position =
                position.ok().filter(|position| *position > 0).ok_or_else(|| unselected("to"))?
                    as usize;
            let reach = |children: &mut crate::xml::Children| {
                let is_named = |child: &Node| {
                    child
                        .as_element()
                        .is_some_and(|child| child.name().local() == step.name.local())
                };
                let lacking = position
                    .saturating_sub(children.iter().filter(|child| is_named(child)).count());
                let at = schema.child_position(step.within, children, step.name);
                if lacking <= MAX_CREATED as usize {
                    children
                        .insert_many(at, (0..lacking).map(|_| Element::new(step.name, []).into()));
                }
                children
                    .iter()
                    .zip(0..)
                    .filter(|(child, _)| is_named(child))
                    .nth(position - 1)
                    .map(|(_, index)| index)
            };
            let index = self.edit(frame, to, &path, |parent| parent.edit_children(reach));
            path.push(index.ok_or_else(|| unselected("to"))?);
        }
        Ok(Target { path, thing: Thing::Element })
    }

    /// A partner link's endpoint as a `service-ref`.
    fn endpoint(&self, frame: FrameId, link: usize, slot: Option<Slot>) -> Outcome<Element> {
        let link = &self.variant.interface().links[link];
        let address = match slot {
            Some(slot) => self
                .value(frame, slot)
                .map(Node::text)
                .or_else(|| link.partner_address.as_deref().map(Text::from)),
            None => Some(link.my_address.as_str().into()),
        };
        let address = address.ok_or_else(|| Fault::no_address(link.name))?;
        let address = Element::leaf(Name::new(ns::ADDRESSING, "Address"), address);
        let reference =
            Element::new(Name::new(ns::ADDRESSING, "EndpointReference"), [address.into()]);
        Ok(Element::new(Name::new(ns::SERVICE_REF, "service-ref"), [reference.into()]))
    }
}

impl To {
    #[inline]
    pub fn slot(&self) -> Slot {
        match self {
            Self::Location(location) => location.variable.slot,
            Self::Endpoint(slot) => *slot,
        }
    }
}

impl Location {
    /// The name of the element that it lies in, unless it is a whole message or a simple value.
    pub(super) fn element_name(&self) -> Option<Name> {
        match (&self.variable.shape, self.part) {
            (Shape::Message(message), Some(part)) => Some(message.parts[part].element_name()),
            (Shape::Element(name, _) | Shape::Complex(name, _), _) => Some(*name),
            _ => None,
        }
    }

    /// The name of its message type, if it is a message variable as a whole.
    #[inline]
    fn whole_message(&self) -> Option<Name> {
        if let (Shape::Message(message), None) = (&self.variable.shape, self.part) {
            Some(message.name)
        } else {
            None
        }
    }
}

fn may_stand_in(schema: &Schema, declared: Declared, name: Name) -> bool {
    matches!(declared, Declared::Element(head) if schema.stand_ins(head).any(|member| schema[member].name == name))
}

#[inline]
fn text_of(source: Node) -> Outcome<Text> {
    match source {
        Node::Text(text) => Ok(text),
        Node::Element(element) if crate::schema::is_nil(&element) => {
            Err(Fault::standard(SELECTION_FAILURE, "the source is nil"))
        }
        other => Ok(other.text()),
    }
}

/// The address in a WS-Addressing endpoint reference, of any version, within a `service-ref` or bare.
/// ODE also takes a WSDL port's `address`, or the URL itself.
fn address_in(source: &Node, dialect: Dialect) -> Outcome<Text> {
    let located =
        source.as_element().and_then(|outer| outer.child("address")?.attribute("", "location"));
    let bare = source.as_element().is_none_or(|outer| outer.depth() == 1).then(|| source.text());
    if let Some(address) = located.cloned().or(bare).filter(|_| dialect == Dialect::Ode) {
        return Ok(trim(&address.as_str()).into());
    }
    let reference =
        source.as_element().map(|outer| outer.child("EndpointReference").unwrap_or(outer));
    let address = reference
        .and_then(|reference| reference.child("Address"))
        .filter(|address| address.name().namespace().contains("addressing"));
    let address = address.ok_or_else(|| {
        Fault::standard(
            UNSUPPORTED_REFERENCE,
            "the source is not a WS-Addressing endpoint reference",
        )
    })?;
    Ok(trim(&address.text().as_str()).into())
}
