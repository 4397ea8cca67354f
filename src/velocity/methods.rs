//! The common methods of Java's strings, numbers, lists and maps.
//!
//! As in Velocity, a method that does not exist for its arguments gives null.

use std::cmp::Ordering;

use regex::Regex;

use super::Value;
use super::evaluate::compare_numbers;
use super::heap::Object::{Bool, Float, Integer, List, Map, Null, String as Str};
use super::heap::{Object, Outcome, check_length};
use super::output::Origin;
use super::render::{Expansion, Progress};

/// What compiling a regular expression counts as, in steps.
const PATTERN_STEPS: usize = 40;

impl Expansion<'_> {
    pub fn call(&mut self, object: &Object, method: &str, arguments: &[Object]) -> Outcome {
        let result = match (object, method, arguments) {
            (Null, ..) => Null,
            (Object::Tool(tool), ..) => self.tool(*tool, method, arguments)?,
            (Object::Loop(level), ..) => self.loop_method(*level, method),
            (_, "toString", []) => {
                self.heap.print(object).map(|(text, origin)| Str(text, origin))?
            }
            (_, "equals", [other]) => Bool(self.heap.key(object)? == self.heap.key(other)?),
            (Str(text, origin), ..) => self.string_method(text, *origin, method, arguments)?,
            (List(list), ..) => self.list_method(*list, method, arguments)?,
            (Map(map), ..) => self.map_method(*map, method, arguments)?,
            (Object::Node(node), ..) => self.node_method(node, method, arguments)?,
            _ => scalar_method(object, method, arguments)?,
        };
        self.heap.spend_text(if let Str(text, _) = &result { text.len() } else { 0 })?;
        Ok(result)
    }

    fn loop_method(&self, level: usize, method: &str) -> Object {
        let Some(&Progress { index, length }) = self.loops.get(level) else { return Null };
        match method {
            "getIndex" => Object::count(index),
            "getCount" => Object::count(index + 1),
            "hasNext" | "getHasNext" => Bool(index + 1 < length),
            "isFirst" | "getFirst" => Bool(index == 0),
            "isLast" | "getLast" => Bool(index + 1 == length),
            "getParent" => level.checked_sub(1).map_or(Null, Object::Loop),
            "getTopmost" => Object::Loop(0),
            _ => Null,
        }
    }

    fn string_method(
        &mut self,
        text: &str,
        origin: Origin,
        method: &str,
        arguments: &[Object],
    ) -> Outcome {
        self.heap.spend_text(text.len())?;
        let origins = arguments.iter().map(|it| if let Str(_, from) = it { *from } else { origin });
        let origin = origins.fold(origin, Origin::max);
        let string = |text: &str| Str(text.into(), origin);
        let length = |text: &str| text.encode_utf16().count();
        let position = |at: Option<usize>| Object::position(at.map(|at| length(&text[..at])));
        let slice = |from: i64, to: i64| {
            let units: Vec<u16> = text.encode_utf16().collect();
            Ok(string(&String::from_utf16_lossy(&units[span(from, to, units.len())?])))
        };
        Ok(match (method, arguments) {
            ("length", []) => Object::count(length(text)),
            ("isEmpty", []) => Bool(text.is_empty()),
            ("trim", []) => string(text.trim_matches(|character| character <= ' ')),
            ("toUpperCase", []) => string(&text.to_uppercase()),
            ("toLowerCase", []) => string(&text.to_lowercase()),
            ("charAt", [Integer(at)]) => return slice(*at, at.saturating_add(1)),
            ("substring", [Integer(from)]) => return slice(*from, length(text) as i64),
            ("substring", [Integer(from), Integer(to)]) => return slice(*from, *to),
            ("concat", [Str(other, _)]) => string(&format!("{text}{other}")),
            ("contains", [Str(part, _)]) => Bool(text.contains(part.as_str())),
            ("startsWith", [Str(part, _)]) => Bool(text.starts_with(part.as_str())),
            ("endsWith", [Str(part, _)]) => Bool(text.ends_with(part.as_str())),
            ("indexOf", [Str(part, _)]) => position(text.find(part.as_str())),
            ("lastIndexOf", [Str(part, _)]) => position(text.rfind(part.as_str())),
            ("equalsIgnoreCase", [Str(other, _)]) => {
                Bool(text.to_lowercase() == other.to_lowercase())
            }
            ("compareTo", [Str(other, _)]) => {
                let mut pairs = text.encode_utf16().zip(other.encode_utf16());
                let differing = pairs.find(|(a, b)| a != b).map(|(a, b)| a as i64 - b as i64);
                Integer(differing.unwrap_or(length(text) as i64 - length(other) as i64))
            }
            ("replace", [Str(old, _), Str(new, _)]) => {
                check_length(text.matches(old.as_str()).count() * new.len())?;
                string(&text.replace(old.as_str(), new))
            }
            ("matches", [Str(pattern, _)]) => {
                Bool(self.pattern(&format!("^(?:{pattern})$"))?.is_match(text))
            }
            ("replaceAll" | "replaceFirst", [Str(pattern, _), Str(new, _)]) => {
                let (pattern, limit) =
                    (self.pattern(pattern)?, usize::from(method != "replaceAll"));
                let growth =
                    pattern.find_iter(text).count() + text.len() * new.contains('$') as usize;
                check_length(growth * new.len())?;
                string(&pattern.replacen(text, limit, replacement(new)))
            }
            ("split", [Str(pattern, _)]) => {
                let mut parts: Vec<&str> = self.pattern(pattern)?.split(text).collect();
                while !text.is_empty() && parts.pop_if(|last| last.is_empty()).is_some() {}
                let skipped = usize::from(pattern.is_empty() && !text.is_empty());
                self.heap.list(parts.into_iter().skip(skipped).map(string))?
            }
            ("valueOf", [other]) => self.call(other, "toString", &[])?,
            _ => Null,
        })
    }

    fn pattern(&mut self, pattern: &str) -> Outcome<Regex> {
        self.heap.spend(PATTERN_STEPS * (1 + pattern.len()))?;
        let built = regex::RegexBuilder::new(pattern).size_limit(1 << 20).build();
        built.map_err(|cause| format!("cannot use the pattern `{pattern}`: {cause}"))
    }

    fn list_method(&mut self, list: usize, method: &str, arguments: &[Object]) -> Outcome {
        let items = &mut self.heap.lists[list];
        let length = items.len();
        let at = |index: &i64| span(*index, index.saturating_add(1), length).map(|span| span.start);
        let result = match (method, arguments) {
            ("size" | "getLength", []) => return Ok(Object::count(length)),
            ("isEmpty", []) => return Ok(Bool(length == 0)),
            ("get", [Integer(index)]) => return Ok(items[at(index)?].clone()),
            ("item", [Integer(index)]) => return Ok(at(index).map_or(Null, |at| items[at].clone())),
            ("set", [Integer(index), item]) => {
                return Ok(std::mem::replace(&mut items[at(index)?], item.clone()));
            }
            ("add", [item]) => {
                items.push(item.clone());
                return Ok(Bool(true));
            }
            ("add", [Integer(index), item]) => {
                items.insert(span(*index, *index, length)?.start, item.clone());
                Object::VOID
            }
            ("remove", [Integer(index)]) => items.remove(at(index)?),
            ("clear", []) => {
                items.clear();
                Object::VOID
            }
            ("addAll", [other @ List(_)]) => {
                let more = self.heap.items(other)?;
                self.heap.lists[list].extend(more);
                Bool(self.heap.lists[list].len() > length)
            }
            ("subList", [Integer(from), Integer(to)]) => {
                let part = items[span(*from, *to, length)?].to_vec();
                self.heap.list(part)?
            }
            ("clone" | "toArray" | "iterator", []) => {
                let copy = items.clone();
                self.heap.list(copy)?
            }
            ("contains", [item]) => Bool(self.find(&List(list), item)?.is_some()),
            ("indexOf", [item]) => Object::position(self.find(&List(list), item)?),
            ("remove", [item]) => {
                let found = self.find(&List(list), item)?;
                Bool(found.map(|at| self.heap.lists[list].remove(at)).is_some())
            }
            _ => Null,
        };
        // These may have moved every item.
        self.heap.spend(length / 16).map(|()| result)
    }

    fn find(&mut self, collection: &Object, wanted: &Object) -> Outcome<Option<usize>> {
        let wanted = self.heap.key(wanted)?;
        for (at, item) in self.heap.items(collection)?.iter().enumerate() {
            if self.heap.key(item)? == wanted {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn map_method(&mut self, map: usize, method: &str, arguments: &[Object]) -> Outcome {
        let first = arguments.first().unwrap_or(&Null);
        let key = if method == "put" { self.heap.map_key(first)? } else { self.heap.key(first)? };
        let entries = &mut self.heap.maps[map];
        let field = |name: &str| Value::String(name.into());
        Ok(match (method, arguments) {
            ("size", []) => Object::count(entries.len()),
            ("isEmpty", []) => Bool(entries.is_empty()),
            ("get", [_]) => entries.get(&key).cloned().unwrap_or(Null),
            ("getOrDefault", [_, default]) => entries.get(&key).unwrap_or(default).clone(),
            ("getKey", []) => entries.get(&field("key")).cloned().unwrap_or(Null),
            ("getValue", []) => entries.get(&field("value")).cloned().unwrap_or(Null),
            ("containsKey", [_]) => Bool(entries.contains_key(&key)),
            ("containsValue", [value]) => Bool(self.find(&Map(map), value)?.is_some()),
            ("put", [_, value]) => entries.insert(key, value.clone()).unwrap_or(Null),
            ("remove", [_]) => {
                let (removed, moved) = (entries.shift_remove(&key), entries.len());
                self.heap.spend(moved / 16).map(|()| removed.unwrap_or(Null))?
            }
            ("putAll", [Map(other)]) => {
                let more = self.heap.maps[*other].clone();
                self.heap.spend(more.len())?;
                self.heap.maps[map].extend(more);
                Object::VOID
            }
            ("values" | "keySet" | "entrySet", []) => {
                let mut items = Vec::new();
                for (key, value) in entries.clone() {
                    let key = self.heap.load(&key)?;
                    items.push(match method {
                        "values" => value,
                        "keySet" => key,
                        _ => {
                            self.heap.map([(field("key"), key), (field("value"), value)].into())?
                        }
                    });
                }
                self.heap.list(items)?
            }
            _ => Null,
        })
    }
}

/// Java calls a static method such as `parseInt` on any instance of its class.
fn scalar_method(object: &Object, method: &str, arguments: &[Object]) -> Outcome {
    let unreadable = |text: &str| format!("`{method}` cannot read `{text}` as a number");
    Ok(match (object, method, arguments) {
        (Integer(_), "parseInt" | "parseLong" | "valueOf", [Str(text, _)]) => {
            Integer(text.parse().map_err(|_| unreadable(text))?)
        }
        (Float(_), "parseDouble" | "parseFloat" | "valueOf", [Str(text, _)]) => {
            Float(text.trim().parse().map_err(|_| unreadable(text))?)
        }
        (Bool(_), "parseBoolean" | "valueOf", [Str(text, _)]) => {
            Bool(text.eq_ignore_ascii_case("true"))
        }
        (Integer(_), "intValue" | "longValue", []) | (Bool(_), "booleanValue", []) => {
            object.clone()
        }
        (Float(float), "intValue" | "longValue", []) => Integer(*float as i64),
        (_, "doubleValue" | "floatValue", []) => object.as_float().map_or(Null, Float),
        (_, "compareTo", [other]) => {
            compare_numbers(object, other).map_or(Null, |order: Ordering| Integer(order as i64))
        }
        _ => Null,
    })
}

/// The range `from..to`, if it lies within the length.
fn span(from: i64, to: i64, length: usize) -> Outcome<std::ops::Range<usize>> {
    if 0 <= from && from <= to && to <= length as i64 {
        return Ok(from as usize..to as usize);
    }
    let index = if from < 0 || from > to || from >= length as i64 { from } else { to };
    Err(format!("index {index} is out of range for a length of {length}"))
}

/// Java's replacement text, in which `$1` is a group and `\` escapes, as `regex` spells it.
fn replacement(java: &str) -> String {
    let (mut spelt, mut characters) = (String::new(), java.chars());
    while let Some(character) = characters.next() {
        match (character, "\\$".contains(character).then(|| characters.next()).flatten()) {
            ('\\', Some('$')) => spelt.push_str("$$"),
            ('$', Some(group @ '0'..='9')) => spelt.extend(['$', '{', group, '}']),
            ('$', Some(next)) => spelt.extend(['$', next]),
            (_, next) => spelt.push(next.unwrap_or(character)),
        }
    }
    spelt
}
