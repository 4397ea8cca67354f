//! XPath's types on symbolic values: their conversions and their comparison.

use super::range::Range;
use super::run::Run;
use super::select::Nodes;
use super::shape::Shape;
use super::term::{FALSE, Id};
use crate::xpath::syntax::Op;

#[derive(Clone)]
pub enum Value {
    Boolean(Id),
    Number(Id),
    Text(Id),
    Nodes(Nodes),
    Unknown(Id),
}

impl Run<'_> {
    /// A term that decides a value and its type.
    pub fn identity(&mut self, value: &Value) -> Id {
        let (label, id) = match value {
            Value::Boolean(id) => ("a boolean", *id),
            Value::Number(id) => ("a number", *id),
            Value::Text(id) => ("a text", *id),
            Value::Nodes(nodes) => ("nodes", self.key_of(nodes)),
            Value::Unknown(id) => return *id,
        };
        let id = self.logic.settle(id);
        self.logic.key(label, &[id])
    }

    pub fn compare(&mut self, op: Op, left: &Value, right: &Value) -> Id {
        let is_equality = matches!(op, Op::Equal | Op::NotEqual);
        match (left, right) {
            (Value::Unknown(_), _) | (_, Value::Unknown(_)) => {
                self.unknown_comparison(op, left, right)
            }
            (Value::Boolean(_), other) | (other, Value::Boolean(_))
                if is_equality || matches!(other, Value::Nodes(_)) =>
            {
                let [a, b] = [left, right].map(|side| Value::Boolean(self.boolean(side)));
                let (a, b) = (self.number(&a), self.number(&b));
                self.logic.compare(op, a, b)
            }
            (Value::Nodes(Nodes::Listed(all)), _) => all.iter().fold(FALSE, |any, node| {
                let text = Value::Text(self.text_of(*node));
                let holds = self.compare(op, &text, right);
                self.logic.or(any, holds)
            }),
            (Value::Nodes(nodes @ Nodes::Some { count, .. }), _) if count.high <= 1.0 => {
                let only = Value::Nodes(Nodes::Listed(self.first(nodes).into_iter().collect()));
                let (is_there, holds) = (self.boolean(left), self.compare(op, &only, right));
                self.logic.and(is_there, holds)
            }
            (Value::Nodes(_), _) => self.unknown_comparison(op, left, right),
            (_, Value::Nodes(_)) => self.compare(op.mirrored(), right, left),
            (Value::Text(a), Value::Text(b)) if is_equality => {
                let same = self.logic.same_text(*a, *b);
                if op == Op::Equal { same } else { self.logic.not(same) }
            }
            _ => {
                let (a, b) = (self.number(left), self.number(right));
                self.logic.compare(op, a, b)
            }
        }
    }

    fn unknown_comparison(&mut self, op: Op, left: &Value, right: &Value) -> Id {
        let inputs = [self.identity(left), self.identity(right)];
        self.logic.holds(op.symbol(), &inputs)
    }

    pub fn boolean(&mut self, value: &Value) -> Id {
        match *value {
            Value::Boolean(condition) => self.logic.settle(condition),
            Value::Number(number) => {
                let zero = self.logic.number(0.0);
                let [below, above] =
                    [Op::Less, Op::Greater].map(|op| self.logic.compare(op, number, zero));
                self.logic.or(below, above)
            }
            Value::Text(text) => {
                let empty = self.logic.text("");
                let is_empty = if self.logic.is_number(text) {
                    FALSE
                } else {
                    self.logic.same_text(text, empty)
                };
                self.logic.not(is_empty)
            }
            Value::Nodes(ref nodes) => self.counts(nodes, Op::GreaterOrEqual),
            Value::Unknown(key) => self.logic.holds("boolean", &[key]),
        }
    }

    pub fn number(&mut self, value: &Value) -> Id {
        match *value {
            Value::Boolean(_) => {
                let (condition, one, zero) =
                    (self.boolean(value), self.logic.number(1.0), self.logic.number(0.0));
                self.logic.choose(condition, one, zero)
            }
            Value::Number(number) => self.logic.settle(number),
            Value::Text(_) | Value::Nodes(_) => {
                let text = self.text(value);
                self.logic.xpath_number(text)
            }
            Value::Unknown(key) => {
                self.logic.unknown("as a number", &[key], Shape::number(Range::ANY))
            }
        }
    }

    pub fn text(&mut self, value: &Value) -> Id {
        let (condition, text, otherwise) = match *value {
            Value::Number(text) | Value::Text(text) => return self.logic.settle(text),
            Value::Unknown(key) => return self.logic.unknown("as text", &[key], Shape::TEXT),
            Value::Boolean(_) => (self.boolean(value), self.logic.text("true"), "false"),
            Value::Nodes(ref nodes) => match self.first(nodes) {
                Some(first) => (self.boolean(value), self.text_of(first), ""),
                None => return self.logic.text(""),
            },
        };
        let otherwise = self.logic.text(otherwise);
        self.logic.choose(condition, text, otherwise)
    }
}
