//! XPath's four types, their conversions and their comparison.

use std::fmt;

use smallvec::SmallVec;

use super::NodeRef;
use super::syntax::Op;
use crate::xml::Text;

/// Nodes in document order, each once.
pub type NodeSet<'a> = SmallVec<[NodeRef<'a>; 1]>;

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Nodes(NodeSet<'a>),
    Boolean(bool),
    Number(f64),
    Text(Text),
}

impl<'a> Value<'a> {
    pub fn node(node: NodeRef<'a>) -> Self {
        Self::Nodes(NodeSet::from_buf([node]))
    }

    #[inline]
    pub fn to_boolean(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Boolean(boolean) => *boolean,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    #[inline]
    pub fn to_number(&self) -> f64 {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or(f64::NAN, |node| node.text().to_number()),
            Self::Boolean(boolean) => f64::from(*boolean),
            Self::Number(number) => *number,
            Self::Text(text) => text.to_number(),
        }
    }

    #[inline]
    pub fn to_text(&self) -> Text {
        match self {
            Self::Nodes(nodes) => nodes.first().map_or(Text::EMPTY, NodeRef::text),
            Self::Boolean(boolean) => (*boolean).into(),
            Self::Number(number) => (*number).into(),
            Self::Text(text) => text.clone(),
        }
    }

    pub fn into_nodes(self) -> Result<NodeSet<'a>, Error> {
        match self {
            Self::Nodes(nodes) => Ok(nodes),
            other => Err(Error::new(format!("`{}` is not a node-set", other.to_text()))),
        }
    }

    /// Applies a comparison, by the rules of section 3.4 of the standard.
    pub fn compare(&self, op: Op, other: &Value) -> bool {
        let is_equality = matches!(op, Op::Equal | Op::NotEqual);
        let truth = |value: &Value| f64::from(value.to_boolean());
        match (self, other) {
            (Self::Nodes(_), Value::Boolean(_)) | (Self::Boolean(_), Value::Nodes(_)) => {
                op.holds(truth(self), truth(other))
            }
            (Self::Nodes(nodes), _) => {
                nodes.iter().any(|node| Value::Text(node.text()).compare(op, other))
            }
            (_, Value::Nodes(nodes)) => {
                nodes.iter().any(|node| self.compare(op, &Value::Text(node.text())))
            }
            (Self::Boolean(_), _) | (_, Value::Boolean(_)) if is_equality => {
                op.holds(truth(self), truth(other))
            }
            (Self::Text(left), Value::Text(right)) if is_equality => {
                (left == right) == (op == Op::Equal)
            }
            _ => op.holds(self.to_number(), other.to_number()),
        }
    }
}

/// Why an evaluation failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<(Option<&'static str>, String)>);

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new((None, message.into())))
    }

    /// An error that a host raises and will recognise by its code.
    #[cold]
    pub fn coded(code: &'static str, message: impl Into<String>) -> Self {
        Self(Box::new((Some(code), message.into())))
    }

    pub fn code(&self) -> Option<&'static str> {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}
