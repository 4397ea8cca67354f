//! Whether two trees say the same.
//!
//! Prefixes, the order of attributes, comments and indentation make no difference. Where the schema
//! says number or boolean, nor does the spelling. Children of the `unordered` elements are bags.

use std::fmt;

use itertools::{EitherOrBoth, Itertools};

use super::simple::words;
use super::validate::step;
use super::{Decimal, Declared, Primitive, Schema, TypeId, Value, Variety};
use crate::xml::{Attribute, Children, Element, Name, Namespaces, Node, Text, ns, trim};

/// The first place where two trees differ, and what each has there.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Local names from the root, such as `/order/line[2]/@id`.
    pub path: String,
    /// A text in quotes, an element's name in angle brackets, or `nothing`.
    pub left: String,
    pub right: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} against {}", self.path, self.left, self.right)
    }
}

impl Schema {
    /// Whether the two have the same [`canonical`](Self::canonical) form, seldom building it.
    #[inline]
    pub fn same(
        &self,
        a: &Element,
        b: &Element,
        declared: impl Into<Declared>,
        unordered: &[Name],
    ) -> bool {
        a == b || self.same_as(a, b, self.root_type(a, declared.into()), unordered)
    }

    pub fn difference(
        &self,
        a: &Element,
        b: &Element,
        declared: impl Into<Declared>,
        unordered: &[Name],
    ) -> Option<Difference> {
        let declared = declared.into();
        if self.same(a, b, declared, unordered) {
            return None;
        }
        let [left, right] = [a, b].map(|tree| self.canonical(tree, declared, unordered).into());
        first_difference(format!("/{}", a.name().local()), Some(&left), Some(&right))
    }

    /// A tree that is equal, and hashes alike, for all trees that say the same.
    pub fn canonical(
        &self,
        element: &Element,
        declared: impl Into<Declared>,
        unordered: &[Name],
    ) -> Element {
        self.canonical_as(element, self.root_type(element, declared.into()), unordered)
    }

    /// The root's global declaration counts if it is a substitute, or if nothing else is known.
    fn root_type(&self, root: &Element, declared: Declared) -> TypeId {
        let is_other = match declared {
            Declared::Element(id) => self[id].name != root.name(),
            Declared::Type(ty) => ty == TypeId::ANY,
        };
        let global = is_other.then(|| self.element(root.name())).flatten();
        self.type_of(global.map_or(declared, Declared::Element))
    }

    fn child_type(&self, ty: TypeId, child: &Element) -> TypeId {
        self.type_of(self.declared_child(ty, child.name()))
    }

    fn same_as(&self, a: &Element, b: &Element, ty: TypeId, unordered: &[Name]) -> bool {
        if a.name() != b.name() {
            return false;
        }
        let only_elements = |parent: &Element| parent.elements().count() == parent.children().len();
        if a.attributes().is_empty() && b.attributes().is_empty() {
            if let ([Node::Text(x)], [Node::Text(y)]) = (a.children(), b.children()) {
                let are_exact = x.as_number().is_some() && y.as_number().is_some();
                let form =
                    |text, owner: &Element| self.canonical_leaf(text, ty, owner.namespaces());
                return x == y || !are_exact && form(x, a) == form(y, b);
            }
            if only_elements(a) && only_elements(b) && !unordered.contains(&a.name()) {
                let same = |(x, y): (&Element, &Element)| {
                    x.is(y) || self.same_as(x, y, self.child_type(ty, x), unordered)
                };
                return a.children().len() == b.children().len()
                    && a.elements().zip(b.elements()).all(same);
            }
        }
        self.canonical_as(a, ty, unordered) == self.canonical_as(b, ty, unordered)
    }

    fn canonical_as(&self, element: &Element, ty: TypeId, unordered: &[Name]) -> Element {
        let (ty, scope) = (self.actual_type(element, ty), element.namespaces());
        let attribute = |Attribute { name, value }: &Attribute| {
            let value = match self.attribute(ty, *name) {
                _ if name.is(ns::XSI, "type") => canonical_atom(value, Primitive::QName, scope),
                _ if name.is(ns::XSI, "nil") => canonical_atom(value, Primitive::Boolean, scope),
                Some(used) => self.canonical_text(value, used.ty, scope),
                None => value.clone(),
            };
            Attribute { name: *name, value }
        };
        let attributes = element.attributes().iter().map(attribute).sorted_by_key(|it| it.name);
        let mut children = Children::new();
        if element.elements().next().is_none() {
            let text = self.canonical_leaf(&element.text(), ty, scope);
            children.extend((!text.is_empty()).then_some(text.into()));
        } else {
            children.extend(significant(element).map(|child| match &child {
                Node::Element(it) => {
                    self.canonical_as(it, self.child_type(ty, it), unordered).into()
                }
                _ => child,
            }));
        }
        if unordered.contains(&element.name()) {
            children.sort_by_cached_key(|child| format!("{child:?}"));
        }
        Element::build(element.name(), Namespaces::default(), attributes.collect(), children)
    }

    /// Blank text is indentation, unless the schema says that the element holds a value.
    fn canonical_leaf(&self, text: &Text, ty: TypeId, scope: Namespaces) -> Text {
        match self[ty].simple.is_none() && text.is_blank() {
            true => Text::EMPTY,
            false => self.canonical_text(text, ty, scope),
        }
    }

    fn canonical_text(&self, text: &Text, ty: TypeId, scope: Namespaces) -> Text {
        let Some(simple) = &self[ty].simple else { return text.clone() };
        match &simple.variety {
            Variety::Atomic(primitive) if text.as_number().is_some() => {
                canonical_atom(text, *primitive, scope)
            }
            Variety::Atomic(primitive) => {
                let normal = simple.facets.white_space.apply(&text.as_str()).as_ref().into();
                canonical_atom(&normal, *primitive, scope)
            }
            Variety::List(item) => words(&text.as_str())
                .map(|word| self.canonical_text(&word.into(), *item, scope))
                .join(" ")
                .into(),
            Variety::Union(members) => members
                .iter()
                .find(|&&member| self.validate_text(&text.as_str(), member).is_ok())
                .map_or_else(|| text.clone(), |&member| self.canonical_text(text, member, scope)),
        }
    }
}

fn canonical_atom(text: &Text, primitive: Primitive, scope: Namespaces) -> Text {
    if text.as_number().is_some() && primitive != Primitive::Boolean {
        return text.clone();
    }
    let written = text.as_str();
    let canonical = match primitive {
        Primitive::Decimal | Primitive::Integer => {
            Decimal::parse(&written).map(|number| number.to_string().into())
        }
        Primitive::Boolean | Primitive::Float | Primitive::Double => {
            match primitive.parse(trim(&written)) {
                Some(Value::Boolean(boolean)) => Some(boolean.into()),
                Some(Value::Double(number)) if number.is_finite() => Some(number.into()),
                _ => None,
            }
        }
        Primitive::QName => scope.resolve(&written).map(|name| name.to_string().into()),
        _ => None,
    };
    canonical.unwrap_or_else(|| text.clone())
}

/// The child elements, and the texts between them that are not blank.
fn significant(parent: &Element) -> impl Iterator<Item = Node> {
    (parent.children().iter())
        .filter(|child| matches!(child, Node::Element(_) | Node::Text(_)))
        .cloned()
        .coalesce(|first, second| match (&first, &second) {
            (Node::Text(x), Node::Text(y)) => Ok(Node::Text(format!("{x}{y}").into())),
            _ => Err((first, second)),
        })
        .filter(|child| !matches!(child, Node::Text(text) if text.is_blank()))
}

/// Compares canonical nodes.
fn first_difference(path: String, a: Option<&Node>, b: Option<&Node>) -> Option<Difference> {
    let (a, b) = match (a, b) {
        _ if a == b => return None,
        (Some(Node::Element(a)), Some(Node::Element(b))) if a.name() == b.name() => (a, b),
        _ => return Some(Difference { path, left: describe(a, b), right: describe(b, a) }),
    };
    let value = |owner: &Element, name: Name| {
        owner.attribute(name.namespace(), name.local()).cloned().map(Node::Text)
    };
    let in_attributes = a.attributes().iter().chain(b.attributes()).find_map(|attribute| {
        let [x, y] = [a, b].map(|owner| value(owner, attribute.name));
        first_difference(format!("{path}/@{}", attribute.name.local()), x.as_ref(), y.as_ref())
    });
    in_attributes.or_else(|| {
        let mut pairs =
            a.children().iter().zip_longest(b.children()).map(EitherOrBoth::left_and_right);
        let (at, (x, y)) = pairs.find_position(|(x, y)| x != y)?;
        let index = a.children()[..at].iter().filter_map(Node::as_element).count();
        let path = match (x, y) {
            (Some(Node::Element(_)), _) => format!("{path}/{}", step(a, index)),
            (None, Some(Node::Element(_))) => format!("{path}/{}", step(b, index)),
            _ => path,
        };
        first_difference(path, x, y)
    })
}

fn describe(node: Option<&Node>, other: Option<&Node>) -> String {
    let other = other.and_then(Node::as_element).map(|other| other.name().local());
    match node {
        None => "nothing".into(),
        Some(Node::Element(it)) if other == Some(it.name().local()) => format!("<{}>", it.name()),
        Some(Node::Element(it)) => format!("<{}>", it.name().local()),
        Some(text) => format!("\"{}\"", text.text()),
    }
}
