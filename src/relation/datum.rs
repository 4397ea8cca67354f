//! The values of inputs and outputs, with the types that their schemas give them.

use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::schema::{self, Primitive, Schema, TypeId, is_nil};
use crate::xml::{Element, Name, Node, Text, ns, trim};
use crate::xpath::{NodeRef, Value, Variable};

/// The name of a list, and of an item that has none of its own. BPELUnit calls them so.
pub(super) static ITEM: LazyLock<Name> = LazyLock::new(|| Name::unqualified("element"));
static NO_ITEMS: LazyLock<Element> = LazyLock::new(|| Element::new(*ITEM, []));

/// Integers from this size on are not exact as doubles.
const INEXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// What kind of value a name has or, for a list, what kind its items have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Boolean,
    Number,
    Text,
    Record,
    /// No schema says, so each value's own spelling does.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// An output that the run failed to give, or an input that the test does not have.
    Missing,
    /// An optional value that is not there.
    Absent,
    Boolean(bool),
    Number(f64),
    Text(Text),
    Record(Element),
    /// The items are this element's children.
    List(Element),
}

impl Sort {
    pub fn of(schema: &Schema, ty: TypeId) -> Self {
        match ty {
            TypeId::ANY | TypeId::ANY_SIMPLE => Self::Unknown,
            _ if schema.is_boolean(ty) => Self::Boolean,
            _ if schema.is_numeric(ty) => Self::Number,
            _ if schema[ty].simple.is_some() => Self::Text,
            _ => Self::Record,
        }
    }

    /// The value that a text of this sort stands for. One that is no number stays a text.
    pub fn read(self, text: Text) -> Datum {
        let is_numeric = matches!(self, Self::Number | Self::Unknown);
        if let Some(number) = text.as_number().filter(|it| is_numeric && it.abs() < INEXACT) {
            return Datum::Number(number);
        }
        if matches!(self, Self::Text | Self::Record) {
            return Datum::Text(text);
        }
        let spelling = text.as_str();
        let is = |word: &str| trim(&spelling).eq_ignore_ascii_case(word);
        match self {
            Self::Boolean => Datum::Boolean(is("true") || is("1")),
            Self::Unknown if is("true") || is("false") => Datum::Boolean(is("true")),
            // Leading zeros belong to a code, not to a number.
            Self::Unknown if matches!(spelling.as_bytes(), [b'0', b'0'..=b'9', ..]) => {
                Datum::Text(text.clone())
            }
            _ => read_number(trim(&spelling)).unwrap_or_else(|| Datum::Text(text.clone())),
        }
    }

    /// The plain spelling of a number or a boolean, if the text has another.
    #[inline]
    pub(super) fn respell(self, text: &Text) -> Option<Text> {
        if !matches!(self, Self::Boolean | Self::Number) || text.is_blank() {
            return None;
        }
        self.read(text.clone()).text().filter(|plain| plain != text)
    }
}

fn read_number(spelling: &str) -> Option<Datum> {
    let number = match Primitive::Double.parse(spelling)? {
        schema::Value::Double(number) => number,
        _ => f64::NAN,
    };
    // As texts, integers that a double cannot tell apart still compare exactly.
    let exact = schema::Decimal::parse(spelling).filter(|_| number.abs() >= INEXACT);
    Some(exact.map_or(Datum::Number(number), |exact| Datum::Text(exact.to_string().into())))
}

impl Datum {
    pub fn list(items: impl IntoIterator<Item = Element>) -> Self {
        Self::List(Element::new(*ITEM, items.into_iter().map(Node::from)))
    }

    /// The value of an expression that should give one value of a sort, or else a list.
    pub(super) fn new(value: Value, sort: Sort, is_list: bool) -> Self {
        match value {
            _ if is_list => Self::list(items(&value)),
            Value::Boolean(boolean) => Self::Boolean(boolean),
            Value::Number(number) => Self::Number(number),
            Value::Text(text) => Self::Text(text),
            Value::Nodes(ref nodes) => match nodes[..] {
                [] => Self::Absent,
                [node] => Self::of_node(node, sort),
                _ => Self::list(items(&value)),
            },
        }
    }

    fn of_node(node: NodeRef, sort: Sort) -> Self {
        match node.element() {
            Some(element) if is_nil(element) => Self::Absent,
            Some(element) if sort == Sort::Record || element.depth() > 1 => {
                Self::Record(element.clone())
            }
            _ => sort.read(node.text()),
        }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    /// A simple value as XML Schema spells it.
    pub fn text(&self) -> Option<Text> {
        match *self {
            Self::Boolean(boolean) => Some(boolean.into()),
            Self::Number(f64::INFINITY) => Some("INF".into()),
            Self::Number(f64::NEG_INFINITY) => Some("-INF".into()),
            Self::Number(number) => Some(number.into()),
            Self::Text(ref text) => Some(text.clone()),
            _ => None,
        }
    }

    /// A list's items; any other value is the only item.
    pub fn items(&self) -> Vec<Element> {
        match self {
            Self::List(list) => list.elements().cloned().collect(),
            Self::Record(record) => vec![record.clone()],
            simple => simple.text().map(|text| Element::leaf(*ITEM, text)).into_iter().collect(),
        }
    }

    pub(super) fn no_nodes<'a>() -> Variable<'a> {
        Variable::Children(&NO_ITEMS)
    }

    #[inline]
    pub fn variable(&self) -> Option<Variable<'_>> {
        Some(match self {
            Self::Missing => return None,
            Self::Absent => Self::no_nodes(),
            Self::Boolean(boolean) => Variable::Boolean(*boolean),
            Self::Number(number) => Variable::Number(*number),
            Self::Text(text) => Variable::Text(text.clone()),
            Self::Record(record) => Variable::Element(record),
            Self::List(list) => Variable::Children(list),
        })
    }
}

/// The items of a list. A value that is no node-set is a list of one.
pub(super) fn items(value: &Value) -> Vec<Element> {
    let item = |node: &NodeRef| match node.element() {
        Some(element) => element.clone(),
        None => Element::leaf(*ITEM, node.text()),
    };
    match value {
        Value::Nodes(nodes) => nodes.iter().map(item).collect(),
        simple => vec![Element::leaf(*ITEM, simple.to_text())],
    }
}

/// What an item says, apart from its own name, its layout and the order of its attributes.
pub(super) fn content(item: &Element) -> Node {
    let attributes = item.attributes().iter().filter(|it| it.name.namespace() != ns::XSI);
    let attributes: Box<[_]> = attributes.cloned().sorted_by_key(|it| it.name).collect();
    if item.depth() == 1 && attributes.is_empty() {
        return item.text().into();
    }
    let child = |child: &Node| match child {
        Node::Element(field) => Some(Element::new(field.name(), [content(field)]).into()),
        Node::Text(text) if !text.is_blank() => Some(child.clone()),
        _ => None,
    };
    let children = item.children().iter().filter_map(child).collect();
    Element::build(*ITEM, Default::default(), attributes, children).into()
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("(missing)"),
            Self::Absent => f.write_str("(none)"),
            Self::Record(record) => f.write_str(&show(record)),
            Self::List(list) => write!(f, "[{}]", list.elements().map(show).join(", ")),
            simple => simple.text().unwrap_or_default().fmt(f),
        }
    }
}

fn show(item: &Element) -> String {
    let field = |field: &Element| match field.name() {
        name if name == *ITEM => show(field),
        name => format!("{}: {}", name.local(), show(field)),
    };
    let attributes =
        item.attributes().iter().map(|it| format!("{}: {}", it.name.local(), it.value));
    let text = (item.depth() == 1).then(|| item.text().to_string()).filter(|it| !it.is_empty());
    let parts = attributes.chain(item.elements().map(field)).chain(text).join(", ");
    if item.depth() == 1 && item.attributes().is_empty() { parts } else { format!("{{{parts}}}") }
}
