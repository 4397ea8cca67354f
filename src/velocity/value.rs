//! The values that go into and come out of an expansion.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use ecow::EcoString;
use itertools::Itertools;

use crate::xml::Node;

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// A string that a user wrote. In XML it is markup if it is well formed, and otherwise text.
    String(EcoString),
    /// A string that was computed or generated. In XML it is always text.
    Text(EcoString),
    List(Arc<Vec<Value>>),
    Map(Arc<Vec<(Value, Value)>>),
    Node(Node),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    /// Whether it holds a string that must stay text.
    pub(super) fn has_text(&self) -> bool {
        match self {
            Self::Text(_) | Self::Node(_) => true,
            Self::List(items) => items.iter().any(Self::has_text),
            Self::Map(entries) => entries.iter().any(|(_, value)| value.has_text()),
            _ => false,
        }
    }
}

/// Identity, for use as a key: unlike a template's `==`, it tells `1` from `1.0` and `"1"`.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::String(a), Self::String(b)) | (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Node(a), Self::Node(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(boolean) => boolean.hash(state),
            Self::Integer(integer) => integer.hash(state),
            Self::Float(float) => float.to_bits().hash(state),
            Self::String(string) | Self::Text(string) => string.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(entries) => entries.hash(state),
            Self::Node(node) => node.hash(state),
        }
    }
}

/// The value as Java prints it.
impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(boolean) => write!(f, "{boolean}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write_double(*float, f),
            Self::String(string) | Self::Text(string) => f.write_str(string),
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{key}={value}"));
                write!(f, "{{{}}}", entries.format(", "))
            }
            Self::Node(node @ Node::Element(_)) => write!(f, "[{}: null]", node_name(node)),
            Self::Node(node) => write!(f, "[{}: {}]", node_name(node), node.text()),
        }
    }
}

fn write_double(double: f64, f: &mut fmt::Formatter) -> fmt::Result {
    if double.is_infinite() {
        return f.write_str(if double < 0.0 { "-Infinity" } else { "Infinity" });
    }
    if double == 0.0 || double.is_nan() || (1e-3..1e7).contains(&double.abs()) {
        return write!(f, "{double:?}");
    }
    let scientific = format!("{double:E}");
    let exponent = if scientific.contains('.') { "E" } else { ".0E" };
    f.write_str(&scientific.replace('E', exponent))
}

/// The DOM's name for a node.
pub(super) fn node_name(node: &Node) -> String {
    match node {
        Node::Element(element) => {
            let name = element.name();
            match element.namespaces().prefix(name.namespace()) {
                None | Some("") => name.local().into(),
                Some(prefix) => format!("{prefix}:{}", name.local()),
            }
        }
        Node::Text(_) => "#text".into(),
        Node::Comment(_) => "#comment".into(),
        Node::Instruction(instruction) => instruction.name.local().into(),
    }
}
