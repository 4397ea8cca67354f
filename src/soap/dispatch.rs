//! Which operation a request is for.

use super::{Style, fits, unwrap};
use crate::wsdl::{BoundOperation, Part};
use crate::xml::Element;

/// The operation that a body fits, with its key and the request's literal. Among those that fit
/// alike the SOAP action decides, and then their order.
pub fn recognise<'a, K>(
    operations: impl DoubleEndedIterator<Item = (K, &'a BoundOperation)>,
    body: &Element,
    action: &str,
) -> Option<(K, &'a BoundOperation, Element)> {
    let first = body.elements().next().map(Element::name);
    let fitting = operations.filter_map(|(key, bound)| Some((key, bound, literal(body, bound)?)));
    fitting.rev().max_by_key(|(_, bound, _)| {
        let expected =
            bound.input.wrapper.or(bound.operation.input.parts.first().map(Part::element_name));
        (expected == first, !action.is_empty() && bound.action == action)
    })
}

/// A body's literal, if it can be a request to this operation.
fn literal(body: &Element, bound: &BoundOperation) -> Option<Element> {
    match bound.input.wrapper {
        Some(wrapper) => body.child(wrapper.local()).map(|_| unwrap(body)),
        None => {
            let message = &bound.operation.input;
            let has_any_name = body.depth() > 1 && message.parts.iter().any(Part::is_typed);
            (has_any_name || fits(body, message, Style::Document)).then(|| body.clone())
        }
    }
}
