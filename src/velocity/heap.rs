//! The values of one expansion. As in Java, a list or map is shared by all who refer to it.

use std::rc::Rc;
use std::sync::Arc;

use ecow::{EcoString, eco_format};
use indexmap::IndexMap;

use super::dom::Dom;
use super::output::Origin;
use super::tools::Tool;
use super::{MAX_DEPTH, MAX_STEPS, MAX_TEXT, Value};

/// A result whose error is a message. The statement being run supplies the place.
pub type Outcome<T = Object> = Result<T, String>;

#[derive(Clone, Debug)]
pub enum Object {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    String(EcoString, Origin),
    List(usize),
    Map(usize),
    Node(Rc<Dom>),
    Tool(Tool),
    /// `$foreach`: an index into the loops that are running.
    Loop(usize),
}

impl Object {
    /// What a method with no result gives.
    pub const VOID: Self = Self::String(EcoString::new(), Origin::Written);

    pub fn text(text: impl std::fmt::Display) -> Self {
        Self::String(eco_format!("{text}"), Origin::Computed)
    }

    pub fn count(count: usize) -> Self {
        Self::Integer(count as i64)
    }

    pub fn position(position: Option<usize>) -> Self {
        position.map_or(Self::Integer(-1), Self::count)
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(*integer as f64),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Heap {
    pub lists: Vec<Vec<Object>>,
    pub maps: Vec<IndexMap<Value, Object>>,
    steps: usize,
}

impl Heap {
    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > MAX_STEPS {
            return Err(format!("the template takes more than the limit of {MAX_STEPS} steps"));
        }
        Ok(())
    }

    /// Accounts for reading or building a text of this many bytes.
    pub fn spend_text(&mut self, bytes: usize) -> Outcome<()> {
        check_length(bytes)?;
        self.spend(bytes / 16)
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = Object>) -> Outcome {
        let items: Vec<_> = items.into_iter().take(MAX_STEPS).collect();
        self.spend(items.len() + 1)?;
        self.lists.push(items);
        Ok(Object::List(self.lists.len() - 1))
    }

    pub fn map(&mut self, entries: IndexMap<Value, Object>) -> Outcome {
        self.spend(4 * entries.len() + 4)?;
        self.maps.push(entries);
        Ok(Object::Map(self.maps.len() - 1))
    }

    /// What a loop over the object goes through.
    pub fn items(&mut self, object: &Object) -> Outcome<Vec<Object>> {
        let items = match object {
            Object::List(list) => self.lists[*list].clone(),
            Object::Map(map) => self.maps[*map].values().cloned().collect(),
            _ => Vec::new(),
        };
        self.spend(items.len()).map(|()| items)
    }

    /// Copies a value in.
    pub fn load(&mut self, value: &Value) -> Outcome {
        Ok(match value {
            Value::Null => Object::Null,
            Value::Bool(boolean) => Object::Bool(*boolean),
            Value::Integer(integer) => Object::Integer(*integer),
            Value::Float(float) => Object::Float(*float),
            Value::String(string) => Object::String(string.clone(), Origin::Written),
            Value::Text(string) => Object::String(string.clone(), Origin::Computed),
            Value::Node(node) => Object::Node(Dom::root(node.clone())),
            Value::List(items) => {
                let items =
                    items.iter().map(|item| self.load(item)).collect::<Outcome<Vec<_>>>()?;
                self.list(items)?
            }
            Value::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| Ok((key.clone(), self.load(value)?)));
                let entries = entries.collect::<Outcome<_>>()?;
                self.map(entries)?
            }
        })
    }

    /// Copies an object out.
    pub fn value(&mut self, object: &Object) -> Outcome<Value> {
        self.copy(object, Origin::Computed, 0)
    }

    /// The object as Java's `equals` sees it, where a string's origin makes no difference.
    pub fn key(&mut self, object: &Object) -> Outcome<Value> {
        self.copy(object, Origin::Written, 0)
    }

    /// A key to store in a map. It holds no other values, so it needs no limits of its own.
    pub fn map_key(&mut self, object: &Object) -> Outcome<Value> {
        match object {
            Object::List(_) | Object::Map(_) | Object::Node(_) => {
                Err("a map's key must be a string, a number or a boolean".into())
            }
            _ => self.key(object),
        }
    }

    fn copy(&mut self, object: &Object, at_most: Origin, depth: usize) -> Outcome<Value> {
        if depth > MAX_DEPTH {
            return Err(format!("lists and maps nest deeper than the limit of {MAX_DEPTH}"));
        }
        Ok(match object {
            Object::Null | Object::Tool(_) | Object::Loop(_) => Value::Null,
            Object::Bool(boolean) => Value::Bool(*boolean),
            Object::Integer(integer) => Value::Integer(*integer),
            Object::Float(float) => Value::Float(*float),
            Object::Node(dom) => {
                self.spend(dom.node.weight() / 16)?;
                Value::Node(dom.node.clone())
            }
            Object::String(string, origin) => {
                self.spend_text(string.len())?;
                match at_most.min(*origin) {
                    Origin::Written => Value::String(string.clone()),
                    Origin::Computed => Value::Text(string.clone()),
                }
            }
            Object::List(_) | Object::Map(_) => {
                let items = self.items(object)?;
                let values = items.iter().map(|item| self.copy(item, at_most, depth + 1));
                let values: Vec<_> = values.collect::<Outcome<_>>()?;
                let Object::Map(map) = object else { return Ok(Value::list(values)) };
                self.spend_text(self.maps[*map].keys().map(|key| key.to_string().len()).sum())?;
                Value::Map(Arc::new(self.maps[*map].keys().cloned().zip(values).collect()))
            }
        })
    }

    /// Java's `toString`.
    pub fn print(&mut self, object: &Object) -> Outcome<(EcoString, Origin)> {
        let printed = match object {
            Object::String(string, origin) => (string.clone(), *origin),
            _ => {
                let value = self.value(object)?;
                let origin = if value.has_text() { Origin::Computed } else { Origin::Written };
                (eco_format!("{value}"), origin)
            }
        };
        self.spend_text(printed.0.len()).map(|()| printed)
    }
}

pub fn check_length(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT {
        return Err(format!("the template builds a text over the limit of {} MiB", MAX_TEXT >> 20));
    }
    Ok(())
}
