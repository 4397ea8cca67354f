//! The helper objects that BPELUnit gives every template.

use std::cmp::Ordering;

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::evaluate::{arithmetic, compare_numbers};
use super::heap::Object::{Bool, Float, Integer, List, Null, String as Str};
use super::heap::{Object, Outcome};
use super::output::Origin;
use super::render::Expansion;
use super::syntax::Operator;
use crate::xml::{Node, escape_attribute, escape_text};

#[derive(Clone, Copy, Debug)]
pub enum Tool {
    XPath,
    Printer,
    Collections,
    Convert,
    Math,
    Escape,
    Number,
}

impl Tool {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "xpath" => Self::XPath,
            "printer" => Self::Printer,
            "collections" => Self::Collections,
            "convert" => Self::Convert,
            "math" => Self::Math,
            "esc" => Self::Escape,
            "number" => Self::Number,
            _ => return None,
        })
    }
}

impl Expansion<'_> {
    pub fn tool(&mut self, tool: Tool, method: &str, arguments: &[Object]) -> Outcome {
        let markup = |text: &str| Str(text.into(), Origin::Written);
        Ok(match (tool, method, arguments) {
            (
                Tool::XPath,
                "evaluateAsString" | "evaluateAsList",
                [Str(path, _), Object::Node(node)],
            ) => self.select(path, node, method == "evaluateAsList")?,
            (Tool::Printer, "print", [Object::Node(dom)]) => match &dom.node {
                Node::Element(element) => markup(&format!("{element:#}")),
                node => markup(&escape_text(&node.text().as_str())),
            },
            (Tool::Collections, _, [List(list)]) => self.collections(method, *list)?,
            (Tool::Convert, "toString", [object]) => self.call(object, method, &[])?,
            (Tool::Convert, "toBoolean", [object]) if !matches!(object, Null) => {
                Bool(self.heap.print(object)?.0.eq_ignore_ascii_case("true"))
            }
            (Tool::Convert | Tool::Math, ..) => {
                math(method, &arguments.iter().map(to_number).collect_vec())?
            }
            (Tool::Escape, _, []) => symbol(method).map_or(Null, Object::text),
            (Tool::Escape, _, [object]) if !matches!(object, Null) => {
                let (text, origin) = self.heap.print(object)?;
                match method {
                    "xml" | "html" => markup(&escape_attribute(&text)),
                    "url" => markup(&url_encode(&text)),
                    "sql" => Str(text.replace("'", "''"), origin),
                    _ => Null,
                }
            }
            (Tool::Number, "format", [Str(pattern, _), number]) => decimal(pattern, number),
            (Tool::Number, "format", [number]) => decimal("number", number),
            (Tool::Number, "number" | "integer" | "percent", [number]) => decimal(method, number),
            (Tool::Number, "toNumber", [number]) => to_number(number),
            _ => Null,
        })
    }

    fn collections(&mut self, method: &str, list: usize) -> Outcome {
        let mut items = self.heap.items(&List(list))?;
        match method {
            "reverse" => items.reverse(),
            "sort" | "min" | "max" => {
                let is_number = |item: &Object| item.as_float().is_some_and(|it| !it.is_nan());
                if !items.iter().all(is_number) && !items.iter().all(|it| matches!(it, Str(..))) {
                    return Err(format!("`{method}` needs a list of numbers or of strings"));
                }
                items.sort_by(|a, b| match (a, b) {
                    (Str(a, _), Str(b, _)) => a.cmp(b),
                    _ => a.as_float().partial_cmp(&b.as_float()).unwrap_or(Ordering::Equal),
                });
            }
            "shuffle" => return Err("`shuffle` would make the test differ from run to run".into()),
            _ => return Ok(Null),
        }
        let empty = || format!("an empty list has no `{method}`");
        match method {
            "min" => items.first().cloned().ok_or_else(empty),
            "max" => items.pop().ok_or_else(empty),
            _ => {
                self.heap.lists[list] = items;
                Ok(Object::VOID)
            }
        }
    }
}

/// Unlike the operators, the tools read strings as numbers.
fn to_number(object: &Object) -> Object {
    match object {
        Integer(_) | Float(_) => object.clone(),
        Str(text, _) => {
            let text = text.trim().replace(',', "");
            let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map_or(Null, Float);
            text.parse().map_or_else(|_| float(), Integer)
        }
        _ => Null,
    }
}

fn math(method: &str, numbers: &[Object]) -> Outcome {
    if numbers.iter().any(|number| matches!(number, Null)) {
        return Ok(Null);
    }
    let floats = numbers.iter().filter_map(Object::as_float).collect_vec();
    let are_whole = numbers.iter().all(|number| matches!(number, Integer(_)));
    let like_arguments =
        |it: f64| if are_whole && it.fract() == 0.0 { Integer(it as i64) } else { Float(it) };
    let fold = |operator, first: &Object| {
        numbers[1..].iter().try_fold(first.clone(), |sum, next| arithmetic(operator, &sum, next))
    };
    let half_up = |it: f64| (it + 0.5).floor();
    Ok(match (method, &floats[..]) {
        ("getPI", []) => Float(std::f64::consts::PI),
        ("random" | "getRandom", _) => {
            return Err("`random` would make the test differ from run to run".into());
        }
        ("toNumber", [_]) => numbers[0].clone(),
        ("toInteger" | "toLong", [_]) if are_whole => numbers[0].clone(),
        ("toInteger" | "toLong", [it]) => Integer(*it as i64),
        ("toDouble", [it]) => Float(*it),
        ("abs", [it]) => like_arguments(it.abs()),
        ("floor", [it]) => Integer(it.floor() as i64),
        ("ceil", [it]) => Integer(it.ceil() as i64),
        ("round", [it]) => Integer(it.round_ties_even() as i64),
        ("roundToInt", [it]) | ("roundTo", [0.0, it]) => Integer(half_up(*it) as i64),
        ("roundTo", [places, it]) => Float(half_up(it * 10f64.powf(*places)) / 10f64.powf(*places)),
        ("add", [_, _, ..]) => fold(Operator::Add, &numbers[0])?,
        ("sub", [_, _, ..]) => fold(Operator::Subtract, &numbers[0])?,
        ("mul", [_, _, ..]) => fold(Operator::Multiply, &numbers[0])?,
        ("div", [a, b]) if *b != 0.0 => like_arguments(a / b),
        ("idiv", [a, b]) => arithmetic(Operator::Divide, &Integer(*a as i64), &Integer(*b as i64))?,
        ("mod", [a, b]) => {
            arithmetic(Operator::Remainder, &Integer(*a as i64), &Integer(*b as i64))?
        }
        ("pow", [a, b]) => like_arguments(a.powf(*b)),
        ("min" | "max", [a, b]) => {
            let first_is_less = compare_numbers(&numbers[0], &numbers[1]) == Some(Ordering::Less);
            like_arguments(if first_is_less == (method == "min") { *a } else { *b })
        }
        _ => Null,
    })
}

fn symbol(getter: &str) -> Option<&'static str> {
    Some(match getter {
        "getD" | "getDollar" => "$",
        "getH" | "getHash" => "#",
        "getB" | "getBackslash" => "\\",
        "getQ" | "getQuote" => "\"",
        "getS" | "getSingleQuote" => "'",
        "getE" | "getExclamation" => "!",
        "getN" | "getNewline" => "\n",
        _ => return None,
    })
}

fn url_encode(text: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'*');
    utf8_percent_encode(text, ENCODED).to_string().replace("%20", "+")
}

/// Formats by a `DecimalFormat` pattern such as `#,##0.00`, or by a format's name, in US English.
fn decimal(pattern: &str, number: &Object) -> Object {
    let pattern = match pattern {
        "number" | "default" => "#,##0.###",
        "integer" => "#,##0",
        "percent" => "#,##0%",
        _ => pattern,
    };
    let is_digit = |mark| "#0,.".contains(mark);
    let (Some(number), Some(start), Some(end)) =
        (to_number(number).as_float(), pattern.find(is_digit), pattern.rfind(is_digit))
    else {
        return Null;
    };
    let (prefix, digits, suffix) = (&pattern[..start], &pattern[start..=end], &pattern[end + 1..]);
    let (whole_marks, fraction_marks) = digits.split_once('.').unwrap_or((digits, ""));
    let zeros = |marks: &str| marks.matches('0').count().min(u8::MAX.into());
    let scaled = number.abs() * if suffix.contains('%') { 100.0 } else { 1.0 };
    let rounded = format!("{scaled:.*}", fraction_marks.len().min(u8::MAX.into()));
    let (whole, fraction) = rounded.split_once('.').unwrap_or((&rounded, ""));
    let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), zeros(fraction_marks));
    let least = zeros(whole_marks).max(usize::from(zeros(fraction_marks) == 0));
    let whole = format!("{:0>least$}", whole.trim_start_matches('0'));
    let group = whole_marks.rsplit_once(',').map_or(usize::MAX, |(_, last)| last.len().max(1));
    let whole = whole.as_bytes().rchunks(group).rev().map(String::from_utf8_lossy).join(",");
    let sign = if number < 0.0 { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    Object::text(format!("{sign}{prefix}{whole}{point}{fraction}{suffix}"))
}
