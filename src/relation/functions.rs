//! The functions that relations have beyond XPath's.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rand::seq::SliceRandom;

use super::datum::{ITEM, content, items};
use crate::values::rng;
use crate::xml::{Element, Namespaces, Node};
use crate::xpath::{Arena, Error, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Near,
    Same,
    SameBag,
    SameSet,
    Prefix,
    Reverse,
    Append,
    Remove,
    Shuffle,
    List,
    Record,
    /// XPath's `boolean()`, except that the text `false` is false.
    Truth,
}

const ANY: usize = usize::MAX;

/// Each function with its name and its numbers of arguments. Calls refer to it by position.
pub(super) const FUNCTIONS: [(&str, Function, RangeInclusive<usize>); 12] = [
    ("near", Function::Near, 3..=3),
    ("same", Function::Same, 2..=2),
    ("same-bag", Function::SameBag, 2..=2),
    ("same-set", Function::SameSet, 2..=2),
    ("prefix", Function::Prefix, 2..=2),
    ("reverse", Function::Reverse, 1..=1),
    ("append", Function::Append, 2..=ANY),
    ("remove", Function::Remove, 2..=2),
    ("shuffle", Function::Shuffle, 1..=2),
    ("list", Function::List, 0..=ANY),
    ("record", Function::Record, 2..=ANY),
    ("truth", Function::Truth, 1..=1),
];

impl Function {
    pub fn call<'a>(
        self,
        arguments: &[Value<'a>],
        seed: u64,
        prefixes: Namespaces,
        arena: &'a Arena,
    ) -> Result<Value<'a>, Error> {
        let number = |index: usize| arguments[index].to_number();
        let contents = |index: usize| items(&arguments[index]).iter().map(content).collect_vec();
        let counts = |index| contents(index).into_iter().counts();
        let list = |items: Vec<Element>| {
            let list = arena.adopt(Element::new(*ITEM, items.into_iter().map(Node::from)));
            Value::Nodes(list.children(arena).collect())
        };
        Ok(match self {
            Self::Near => {
                Value::Boolean(number(0) == number(1) || (number(0) - number(1)).abs() <= number(2))
            }
            Self::Same => Value::Boolean(contents(0) == contents(1)),
            Self::SameBag => Value::Boolean(counts(0) == counts(1)),
            Self::SameSet => {
                let (left, right) = (counts(0), counts(1));
                let is_shared = |item| right.contains_key(item);
                Value::Boolean(left.len() == right.len() && left.keys().all(is_shared))
            }
            Self::Prefix => Value::Boolean(contents(1).starts_with(&contents(0))),
            Self::Reverse => list(items(&arguments[0]).into_iter().rev().collect()),
            Self::Append | Self::List => list(arguments.iter().flat_map(items).collect()),
            Self::Remove => list(remove(items(&arguments[0]), &arguments[1])),
            Self::Shuffle => {
                let salt = arguments.get(1).map_or(0, |salt| salt.to_number().to_bits());
                list(shuffle(items(&arguments[0]), seed ^ salt))
            }
            Self::Record => Value::node(arena.adopt(record(arguments, prefixes)?)),
            Self::Truth => Value::Boolean(match &arguments[0] {
                Value::Text(text) => !matches!(&*text.as_str(), "" | "false"),
                other => other.to_boolean(),
            }),
        })
    }
}

/// Without the item at a position, counted from 1, or without one of each of some items.
fn remove(mut list: Vec<Element>, unwanted: &Value) -> Vec<Element> {
    if let Value::Number(position) = *unwanted {
        let numbered = list.into_iter().zip(1u32..);
        return numbered.filter(|(_, at)| f64::from(*at) != position).map(|pair| pair.0).collect();
    }
    let mut unwanted = items(unwanted).iter().map(content).counts();
    list.retain(|item| {
        let left = unwanted.get_mut(&content(item)).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_none()
    });
    list
}

/// In another order, whenever there is one.
fn shuffle(list: Vec<Element>, seed: u64) -> Vec<Element> {
    let mut shuffled = list.clone();
    shuffled.shuffle(&mut rng(seed));
    if shuffled == list && !list.is_empty() {
        shuffled.rotate_left(1);
    }
    shuffled
}

/// From names, each followed by its value. A name that starts with `@` is an attribute's.
fn record(arguments: &[Value], prefixes: Namespaces) -> Result<Element, Error> {
    let mut record = Element::new(*ITEM, []);
    for (name, value) in arguments.iter().tuples() {
        let written = name.to_text().to_string();
        let name = prefixes.resolve(written.trim_start_matches('@'));
        let name = name.ok_or_else(|| Error::new(format!("`{written}` has no known prefix")))?;
        if written.starts_with('@') {
            record.set_attribute(name, value.to_text());
        } else {
            let fields = items(value).into_iter().map(|item| item.renamed(name).into());
            record.edit_children(|children| children.extend(fields));
        }
    }
    Ok(record)
}
