//! The variables of a suite's data, as inputs.

use ecow::EcoString;
use itertools::Itertools;

use super::datum::{Datum, ITEM, Sort};
use super::messages::sent;
use super::site::{Literal, Site};
use crate::suite::Test;

use crate::velocity::Value;
use crate::xml::{Element, Name, Node, Text};

/// How many tests are searched for the place that a variable is sent to.
const MAX_PROBES: usize = 16;
/// What stands in for a variable meanwhile. It is small, since a script may count up to it.
const MARKER: i64 = 73;

/// Where a variable's value or items are sent, found by sending a marker instead.
pub(super) fn site(name: &EcoString, tests: &[Test]) -> Option<Site> {
    let holders = tests.iter().filter(|test| test.variable(name).is_some()).collect_vec();
    let of_each_case = holders.iter().unique_by(|test| test.case_name()).take(MAX_PROBES);
    let spread = holders.iter().step_by(holders.len() / MAX_PROBES + 1);
    of_each_case.chain(spread).find_map(|test| {
        let marker = marker(&test.variable(name)?)?;
        let probe =
            test.derive(test.name(), [(name.clone(), marker)].into_iter().collect()).ok()?;
        let known = marked(test);
        marked(&probe).into_iter().find(|site| !known.contains(site))
    })
}

fn marker(like: &Value) -> Option<Value> {
    Some(match like {
        Value::List(items) => match items.first() {
            Some(Value::List(_)) => return None,
            item => Value::list([marker(item.unwrap_or(&Value::Null))?]),
        },
        Value::Map(_) | Value::Node(_) => return None,
        Value::String(_) | Value::Text(_) => Value::Text(MARKER.to_string().into()),
        _ => Value::Integer(MARKER),
    })
}

/// The places in a test's messages that hold the marker.
fn marked(test: &Test) -> Vec<Site> {
    let sends = (0..test.suite().partners.len()).flat_map(|partner| test.sends(partner));
    let leaves = sends.filter_map(|it| sent(test.suite(), it)).flat_map(Literal::leaves);
    leaves.filter(|leaf| leaf.1.to_number() == MARKER as f64).map(|leaf| leaf.0).collect()
}

pub(super) fn read(value: &Value, sort: Sort) -> Datum {
    match value {
        Value::Null => Datum::Absent,
        Value::List(items) => Datum::list(items.iter().map(|value| item(*ITEM, value, sort))),
        Value::Map(_) | Value::Node(Node::Element(_)) => Datum::Record(item(*ITEM, value, sort)),
        simple => sort.read(simple.to_string().into()),
    }
}

/// A map becomes a record whose fields have no namespace, and a list within a list a record
/// whose fields are all alike.
fn item(name: Name, value: &Value, sort: Sort) -> Element {
    let field =
        |(key, value): &(Value, Value)| item(Name::unqualified(&key.to_string()), value, sort);
    match value {
        Value::List(items) => {
            Element::new(name, items.iter().map(|it| item(*ITEM, it, sort).into()))
        }
        Value::Map(entries) => Element::new(name, entries.iter().map(|it| field(it).into())),
        Value::Node(Node::Element(element)) => element.clone(),
        simple => {
            let text = Text::from(simple.to_string());
            Element::leaf(name, sort.respell(&text).unwrap_or(text))
        }
    }
}

/// The datum as a value of the kind that the variable had, so that templates treat it alike.
pub(super) fn write(datum: &Datum, like: &Value) -> Value {
    match datum {
        Datum::List(tree) | Datum::Record(tree) => write_tree(tree, like),
        // A column of 0 and 1 stays one.
        Datum::Boolean(boolean) if matches!(&*like.to_string(), "0" | "1") => {
            write_text(f64::from(*boolean).into(), like)
        }
        simple => write_text(simple.text().unwrap_or_default(), like),
    }
}

fn write_tree(tree: &Element, like: &Value) -> Value {
    match like {
        Value::List(items) => {
            // The items of one list are alike, but the fields of a row need not be.
            let is_row = items.len() == tree.elements().count()
                && !items.iter().map(std::mem::discriminant).all_equal();
            let like = |index| items.get(if is_row { index } else { 0 }).unwrap_or(&Value::Null);
            Value::list(tree.elements().enumerate().map(|(at, item)| write_tree(item, like(at))))
        }
        Value::Node(_) => Value::Node(tree.clone().into()),
        Value::Null if tree.elements().any(|field| field.name() == *ITEM) => {
            write_tree(tree, &Value::list([]))
        }
        _ if tree.depth() == 1 => write_text(tree.text(), like),
        _ => {
            let entries = if let Value::Map(entries) = like { &entries[..] } else { &[] };
            let entry = |field: &Element| {
                let key = field.name().local();
                let old = entries.iter().find(|entry| entry.0.to_string() == key);
                (Value::String(key.into()), write_tree(field, old.map_or(&Value::Null, |it| &it.1)))
            };
            Value::Map(tree.elements().map(entry).collect_vec().into())
        }
    }
}

fn write_text(text: Text, like: &Value) -> Value {
    let spelling = text.as_str();
    match (like, spelling.parse::<i64>(), text.as_number()) {
        (Value::Integer(_) | Value::Null, Ok(integer), Some(_)) => Value::Integer(integer),
        (Value::Integer(_) | Value::Float(_), _, Some(number)) => Value::Float(number),
        (Value::Bool(_), ..) if matches!(&*spelling, "true" | "false") => {
            Value::Bool(spelling == "true")
        }
        (Value::String(_), ..) => Value::String(spelling.into()),
        _ => Value::Text(spelling.into()),
    }
}
