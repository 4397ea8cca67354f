//! The values that invariants are about: the fields that an activity reads or writes.

use itertools::Itertools;

use super::watch::{Point, Watch};
use crate::bpel::{self, VariableType};
use crate::locate::access::{Access, Accesses};
use crate::schema::{Bound, Schema, TypeId};
use crate::xml::{Name, parse_number};

const MAX_DEPTH: usize = 8;
/// The most terms at one point, and the most fields of one variable that are looked at.
const MAX_TERMS: usize = 40;
const MAX_FIELDS: usize = 2000;

#[derive(Clone)]
pub struct Term {
    /// In XPath.
    pub text: String,
    pub kind: Kind,
    /// Whether invariants are sought for it, and not only in terms of it.
    pub is_focus: bool,
}

/// What the schema already says of a term.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// With its least and greatest value.
    Number(f64, f64),
    Count(f64, f64),
    /// With the number of its values.
    Text(usize),
    /// Whether a list ascends. The next term is whether it descends.
    Ascends,
    Descends,
}

/// Before an activity, what it reads. After it, that and what it writes, if it writes anything.
pub fn at(watch: &Watch, point: Point) -> Vec<Term> {
    let (tag, process) = (watch.tag(point.activity), &watch.program.process);
    let parts =
        bpel::walk(tag).filter(|inner| bpel::is_statement(*inner) || inner.local() == "copy");
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for part in parts.take_while(|_| !matches!(tag.local(), "sequence" | "scope")) {
        let accesses = Accesses::of(part);
        let owner = part.lineage().find(|outer| bpel::is_activity(*outer));
        reads.extend(accesses.reads.into_iter().filter(|_| point.is_after || owner == Some(tag)));
        writes.extend(accesses.writes.into_iter().filter(|_| point.is_after));
    }
    let mut terms = Vec::new();
    let focus = if point.is_after { &writes } else { &reads };
    for variable in bpel::visible_variables(tag) {
        let own = |all: &[Access]| {
            all.iter().filter(|it| it.variable == variable.tag.id()).cloned().collect_vec()
        };
        let Ok(of_type) = process.variable_type(variable) else { continue };
        let schema = &process.contracts.schema;
        let mut walk = Walk {
            watch,
            schema,
            reads: own(&reads),
            focus: own(focus),
            visits: 0,
            terms: &mut terms,
        };
        let name = variable.name;
        match &of_type {
            VariableType::Message(message) => message.parts.iter().for_each(|part| {
                let local = part.name.local();
                walk.field(&format!("${name}.{local}"), &[local], schema.type_of(part.declared));
            }),
            _ => process
                .declared(&of_type)
                .into_iter()
                .for_each(|it| walk.field(&format!("${name}"), &[], schema.type_of(it))),
        }
    }
    let (mut focus, mut others): (Vec<_>, Vec<_>) = terms.into_iter().partition(|it| it.is_focus);
    focus.truncate(MAX_TERMS);
    others.truncate(if focus.is_empty() { 0 } else { MAX_TERMS / 2 });
    others.extend(focus);
    others
}

struct Walk<'a> {
    watch: &'a Watch<'a>,
    schema: &'a Schema,
    reads: Vec<Access>,
    focus: Vec<Access>,
    visits: usize,
    terms: &'a mut Vec<Term>,
}

fn touches(accesses: &[Access], path: &[&str]) -> bool {
    accesses.iter().any(|access| access.path.iter().zip(path).all(|(own, other)| own == other))
}

impl Walk<'_> {
    fn add(&mut self, text: String, kind: Kind, path: &[&str]) {
        let is_focus = touches(&self.focus, path);
        if is_focus || touches(&self.reads, path) {
            self.terms.push(Term { text, kind, is_focus });
        }
    }

    fn spell(&self, name: Name) -> String {
        let prefix = self.watch.prefixes.prefix(name.namespace());
        prefix.map_or_else(|| name.local().into(), |prefix| format!("{prefix}:{}", name.local()))
    }

    fn field(&mut self, text: &str, path: &[&str], ty: TypeId) {
        self.visits += 1;
        let (schema, is_used) =
            (self.schema, touches(&self.focus, path) || touches(&self.reads, path));
        if !is_used || path.len() > MAX_DEPTH || self.visits > MAX_FIELDS {
            return;
        }
        if let Some(kind) = kind(schema, ty) {
            // XPath would compare anything with a boolean variable by whether it is empty.
            let is_flag = schema.is_boolean(ty) && !text.contains('/');
            self.add(if is_flag { format!("string({text})") } else { text.into() }, kind, path);
        }
        for attribute in schema[ty].attributes.iter().filter(|it| it.fixed.is_none()) {
            let text = format!("{text}/@{}", self.spell(attribute.name));
            self.field(&text, &[path, &[attribute.name.local()]].concat(), attribute.ty);
        }
        for child in schema.children(ty) {
            let (step, path) = (self.spell(child.name), [path, &[child.name.local()]].concat());
            let (text, ty) = (format!("{text}/{step}"), schema[child.element].ty);
            if child.min < child.max {
                self.add(
                    format!("count({text})"),
                    Kind::Count(child.min.into(), child.max.into()),
                    &path,
                );
            }
            if child.max > 1 {
                self.list(&text, &step, &path, ty);
            } else if schema[child.element].fixed.is_none() {
                self.field(&text, &path, ty);
            }
        }
    }

    /// The sums and the order of the items, or of their fields.
    fn list(&mut self, items: &str, step: &str, path: &[&str], ty: TypeId) {
        let schema = self.schema;
        let fields =
            schema.children(ty).iter().filter(|it| schema.is_numeric(schema[it.element].ty));
        let fields = fields.map(|field| self.spell(field.name)).collect_vec();
        for field in fields.into_iter().chain(schema.is_numeric(ty).then(|| ".".into())) {
            let down = if field == "." { String::new() } else { format!("/{field}") };
            self.add(format!("sum({items}{down})"), Kind::Number(f64::MIN, f64::MAX), path);
            for (symbol, kind) in [("<", Kind::Ascends), (">", Kind::Descends)] {
                let text =
                    format!("not({items}[{field} {symbol} preceding-sibling::{step}{down}])");
                self.add(text, kind, path);
            }
        }
    }
}

fn kind(schema: &Schema, ty: TypeId) -> Option<Kind> {
    let facets = &schema[ty].simple.as_ref()?.facets;
    let end =
        |bound: &Option<Bound>, none: f64| bound.as_ref().map_or(none, |it| parse_number(&it.text));
    Some(match facets.enumeration.len() {
        0 if schema.is_numeric(ty) => {
            Kind::Number(end(&facets.min, f64::MIN), end(&facets.max, f64::MAX))
        }
        0 if schema.is_boolean(ty) => Kind::Text(2),
        0 => Kind::Text(usize::MAX),
        values => Kind::Text(values),
    })
}
