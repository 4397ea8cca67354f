//! Between literals and messages. This runs for every message of every run.

use super::{Envelope, Headers, Layout, Payload, Style, literal};
use crate::wsdl::{Content, Message, Part};
use crate::xml::{Element, Node, Text};

/// Whether the tree is both the message and its literal.
#[inline]
fn is_both(tree: &Element, message: &Message, style: Style) -> bool {
    let is_plain = |(child, part): (&Node, &Part)| {
        child.as_element().is_some_and(|child| child.name() == part.element_name())
            && (style == Style::Document || part.is_typed())
    };
    tree.children().len() == message.parts.len()
        && tree.children().iter().zip(&message.parts).all(is_plain)
}

/// The message that a literal and its headers carry. Parts may come in any order and in the wrong
/// namespace; those that are missing are uninitialised.
#[inline]
pub fn to_message(literal: Element, headers: &Headers, message: &Message, style: Style) -> Element {
    if is_both(&literal, message, style) {
        literal
    } else {
        gather(&literal, headers, message, style)
    }
}

/// Whether each element of a literal is a part of the message, and there is one if it has parts.
pub fn fits(literal: &Element, message: &Message, style: Style) -> bool {
    let is_part =
        |element| message.parts.iter().any(|part| as_part(element, part, style).is_some());
    literal.elements().all(is_part) && (literal.depth() > 1 || message.parts.is_empty())
}

fn gather(body: &Element, headers: &Headers, message: &Message, style: Style) -> Element {
    let mut offered: Vec<_> = body.elements().chain(headers.iter()).map(Some).collect();
    let mut parts = vec![None; message.parts.len()];
    let mut claim = |among: usize, accept: &dyn Fn(&Element, &Part) -> Option<Element>| {
        for (slot, part) in parts.iter_mut().zip(&message.parts).filter(|(slot, _)| slot.is_none())
        {
            *slot = offered
                .iter_mut()
                .take(among)
                .find_map(|element| accept((*element)?, part).inspect(|_| *element = None));
        }
    };
    claim(usize::MAX, &|element, part| {
        as_part(element, part, style).filter(|_| element.name() == part.element_name())
    });
    claim(usize::MAX, &|element, part| as_part(element, part, style));
    // WSDL does not say what a document calls a typed part, so any name will do.
    claim(body.elements().count(), &|element, part| {
        (style == Style::Document && part.is_typed()).then(|| element.clone().renamed(part.name))
    });
    literal(parts.into_iter().map(|part| part.map_or(Node::Text(Text::EMPTY), Node::Element)))
}

/// The element as the value of this part, if its local name allows that.
fn as_part(element: &Element, part: &Part, style: Style) -> Option<Element> {
    let name = part.element_name();
    let is_accessor = style == Style::Rpc && element.name().local() == part.name.local();
    let wrapped = element.child(name.local()).filter(|_| is_accessor && !part.is_typed());
    let bare = (is_accessor || element.name().local() == name.local()).then_some(element);
    wrapped.or(bare).map(|found| found.clone().renamed(name))
}

/// The literal of a message, with all its parts in the body. Uninitialised ones are left out.
#[inline]
pub fn to_literal(data: Element, message: &Message, style: Style) -> Element {
    if is_both(&data, message, style) { data } else { body(&data, message, style, &[]) }
}

/// The envelope of a message, with its header parts apart.
#[inline]
pub fn to_envelope(data: Element, message: &Message, layout: &Layout) -> Envelope {
    if layout.header_parts.is_empty() {
        return to_literal(data, message, layout.style()).into();
    }
    let headers =
        layout.header_parts.iter().filter_map(|&index| data.children().get(index)?.as_element());
    let payload = Payload::Data(body(&data, message, layout.style(), &layout.header_parts));
    Envelope { headers: headers.cloned().collect(), payload }
}

fn body(data: &Element, message: &Message, style: Style, left_out: &[usize]) -> Element {
    let parts = data.children().iter().zip(&message.parts).enumerate();
    literal(parts.filter_map(|(index, (value, part))| {
        let value = value.as_element().filter(|_| !left_out.contains(&index))?.clone();
        Some(match (style, part.content) {
            (Style::Rpc, Content::Element(_)) => Element::new(part.name, [value.into()]),
            _ => value,
        })
    }))
}
