//! Evaluates XPath on symbolic values. What it does not model is an unknown that depends on
//! the expression's text and on the stores that it reads.

use super::access::stays_down;
use super::normal;
use super::range::Range;
use super::run::Run;
use super::select::Nodes;
use super::shape::Shape;
use super::term::{FALSE, Id};
use super::value::Value;
use crate::engine::model::View;
use crate::vendor;
use crate::xml::{Name, Tag};
use crate::xpath::is_core_function;
use crate::xpath::syntax::{Axis, Expr, Kind, Op, QName, Start, Step};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub tag: Tag<'a>,
    pub whole: &'a Expr,
    pub context: Option<Id>,
}

impl Run<'_> {
    /// Evaluates a tag's text.
    pub fn evaluate(&mut self, tag: Tag, context: Option<Id>) -> Value {
        let Some(whole) = self.reader.expression(tag) else {
            self.fuel = 0;
            return Value::Unknown(FALSE);
        };
        self.value(Site { tag, whole: &whole, context }, &whole)
    }

    pub fn value(&mut self, site: Site, expr: &Expr) -> Value {
        let modelled = match &expr.kind {
            Kind::Number(number) => Some(Value::Number(self.logic.number(*number))),
            Kind::Literal(text) => Some(Value::Text(self.logic.text(text))),
            Kind::Group(inner) => Some(self.value(site, inner)),
            Kind::Variable(name) => self.variable(site, &name.local),
            Kind::Negate(inner) => {
                let (number, factor) = (self.number_at(site, inner), self.logic.number(-1.0));
                Some(Value::Number(self.logic.calculate(Op::Multiply, number, factor)))
            }
            Kind::Binary { op: Op::Union, .. } | Kind::Filter { .. } => None,
            Kind::Binary { op, left, right, .. } => Some(self.binary(site, *op, left, right)),
            Kind::Call { name, arguments } => self.call(site, name, arguments),
            Kind::Path { start, steps } => self.path(site, start, steps).map(Value::Nodes),
        };
        modelled.unwrap_or_else(|| {
            let key = self.identify(site, expr);
            if !self.is_harmless(site, expr) {
                self.may_fail(key);
            }
            Value::Unknown(key)
        })
    }

    /// A term that decides an expression's value and faults. A clock or an id makes it an event.
    pub fn identify(&mut self, site: Site, expr: &Expr) -> Id {
        let reads = self.reader.reads_in(site.tag, expr);
        let mut inputs = self.contents(reads.into_iter().map(|read| read.store));
        inputs.push(self.logic.text(&normal::expression(site.tag, expr)));
        inputs.extend(site.context);
        let is_impure = |inner: &Expr| {
            let Kind::Call { name, arguments } = &inner.kind else { return false };
            let function =
                expanded(site.tag, name).and_then(|name| vendor::find(name, arguments.len()));
            function.is_some_and(|function| !function.is_pure)
        };
        if expr.walk().any(is_impure) {
            self.event("impure", &inputs)
        } else {
            self.logic.key("expression", &inputs)
        }
    }

    /// Whether it is a path with no predicates from a node that is there.
    fn is_harmless(&self, site: Site, expr: &Expr) -> bool {
        let Kind::Path { start, steps } = &expr.kind else { return false };
        let is_set = |key| self.logic.truth(self.state.slot(key).is_set) == Some(true);
        steps.iter().all(|step| step.predicates.is_empty())
            && match start {
                Start::Expr(start) => matches!(&start.kind, Kind::Variable(name)
                    if matches!(self.reader.referenced(site.tag, &name.local)[..], [store] if store.element.is_some() && is_set(store.key))),
                _ => site.context.is_some(),
            }
    }

    fn variable(&mut self, site: Site, reference: &str) -> Option<Value> {
        if site.tag.local() == "joinCondition" {
            return Some(Value::Boolean(self.link_status(reference)));
        }
        let [store] = self.reader.referenced(site.tag, reference)[..] else { return None };
        let value = self.read(store);
        // As in the engine, a part of simple type is a node if some path starts from it.
        let starts_path = |expr: &Expr| {
            matches!(&expr.kind, Kind::Path { start: Start::Expr(start), .. }
                if matches!(&start.kind, Kind::Variable(name) if name.local == reference))
        };
        if store.view == View::Node || store.element.is_some() && site.whole.walk().any(starts_path)
        {
            return Some(Value::Nodes(Nodes::Listed(vec![value])));
        }
        let text = self.text_of(value);
        Some(match store.view {
            View::Number => Value::Number(self.logic.schema_number(text)),
            View::Boolean => Value::Boolean(self.schema_boolean(text)),
            _ => Value::Text(text),
        })
    }

    pub fn link_status(&mut self, name: &str) -> Id {
        let name = self.logic.text(name);
        self.logic.holds("link", &[name])
    }

    fn schema_boolean(&mut self, text: Id) -> Id {
        let is_true = |word: &str| matches!(crate::xml::trim(word), "true" | "1");
        match (self.logic.word(text), self.logic.shape(text).scalar().words.clone()) {
            (Some(word), _) => Id::from(is_true(&word)),
            (None, Some(words)) => {
                words.iter().filter(|word| is_true(word)).fold(FALSE, |any, word| {
                    let word = self.logic.text(word);
                    let same = self.logic.same_text(text, word);
                    self.logic.or(any, same)
                })
            }
            (None, None) => self.logic.holds("true", &[text]),
        }
    }

    fn path(&mut self, site: Site, start: &Start, steps: &[Step]) -> Option<Nodes> {
        let mut nodes = match start {
            Start::Context => Nodes::Listed(vec![site.context?]),
            Start::Expr(start) if let Value::Nodes(nodes) = self.value(site, start) => nodes,
            _ => return None,
        };
        for step in steps {
            if step.axis == Axis::Attribute {
                nodes = self.attributes(site.tag, &nodes, step)?;
                continue;
            }
            let mut parents = nodes.clone();
            for wanted in self.plain_steps(site.tag, step, &self.shape_of(&nodes))? {
                let children = self.children_of(&nodes, wanted)?;
                parents = std::mem::replace(&mut nodes, children);
            }
            for predicate in &step.predicates {
                nodes = match &parents {
                    Nodes::Listed(none) if none.is_empty() => nodes,
                    Nodes::Listed(one) if one.len() == 1 => {
                        self.filter(site, nodes, &predicate.expr)?
                    }
                    _ => return None,
                };
            }
        }
        Some(nodes)
    }

    /// A predicate is evaluated only if there are nodes, so this models one that cannot fault.
    fn filter(&mut self, site: Site, nodes: Nodes, predicate: &Expr) -> Option<Nodes> {
        if let Some(position) = self.position(site, predicate) {
            return Some(self.at(&nodes, position));
        }
        if !stays_down(predicate) {
            return None;
        }
        let (list, shape, count) = (self.key_of(&nodes), self.shape_of(&nodes), self.count(&nodes));
        let context = self.logic.key("each", &[list]);
        let context = Some(self.logic.instance(context, &shape));
        let test = self.without_effects(|run| run.value(Site { context, ..site }, predicate))?;
        let inputs = [list, self.identity(&test)];
        let key = self.logic.key("filtered", &inputs);
        Some(Nodes::Some { key, count: Range::integers(0.0, self.logic.bounds(count).high), shape })
    }

    /// The number in a predicate that is the same for all nodes.
    pub fn position(&mut self, site: Site, predicate: &Expr) -> Option<Id> {
        let value =
            self.without_effects(|run| run.value(Site { context: None, ..site }, predicate))?;
        if let Value::Number(position) = value { Some(self.logic.settle(position)) } else { None }
    }

    /// The result of an evaluation, unless it may fault or is an event.
    fn without_effects(&mut self, evaluate: impl FnOnce(&mut Self) -> Value) -> Option<Value> {
        let (state, escapes, assumed) =
            (self.state.clone(), self.escapes.len(), self.logic.assumed.len());
        let value = evaluate(self);
        let is_clean =
            self.escapes.len() == escapes && self.state.trace == state.trace && !state.is_dead;
        self.escapes.truncate(escapes);
        self.logic.assumed.truncate(assumed);
        self.state = state;
        is_clean.then_some(value)
    }

    fn binary(&mut self, site: Site, op: Op, left: &Expr, right: &Expr) -> Value {
        if op.is_logical() {
            let first = self.boolean_at(site, left);
            let goes_on = if op == Op::And { first } else { self.logic.not(first) };
            let mut second = FALSE;
            let after = self.under(goes_on, |run| second = run.boolean_at(site, right));
            self.state.trace = self.logic.choose(goes_on, after.trace, self.state.trace);
            return Value::Boolean(if op == Op::And {
                self.logic.and(first, second)
            } else {
                self.logic.or(first, second)
            });
        }
        if op.is_comparison() {
            let (left, right) = (self.value(site, left), self.value(site, right));
            return Value::Boolean(self.compare(op, &left, &right));
        }
        let (a, b) = (self.number_at(site, left), self.number_at(site, right));
        let ranges = [a, b].map(|operand| self.logic.range(operand));
        if matches!(op, Op::Add | Op::Subtract) {
            let is_exact = self.logic.is_exact(op, a, b);
            self.drift += if is_exact {
                ranges[0].magnitude() + ranges[1].magnitude()
            } else {
                f64::INFINITY
            };
        }
        if op == Op::Divide && ranges[1].contains(0.0) {
            // Terms do not tell 0 from -0, which give opposite infinities.
            let divisor = self.identify(site, right);
            return Value::Number(self.logic.unknown(
                "quotient",
                &[a, divisor],
                Shape::number(Range::ANY),
            ));
        }
        Value::Number(self.logic.calculate(op, a, b))
    }

    fn call(&mut self, site: Site, name: &QName, arguments: &[Expr]) -> Option<Value> {
        let is_core = name.prefix.is_empty() && is_core_function(&name.local);
        Some(match (name.local.as_str(), arguments) {
            ("doXslTransform", _) => self.transform(site, arguments),
            _ if !is_core => return None,
            (truth @ ("true" | "false"), _) => Value::Boolean(Id::from(truth == "true")),
            ("boolean", [only]) => Value::Boolean(self.boolean_at(site, only)),
            ("not", [only]) => {
                let inner = self.boolean_at(site, only);
                Value::Boolean(self.logic.not(inner))
            }
            ("number", [only]) => Value::Number(self.number_at(site, only)),
            ("string", [only]) => Value::Text(self.text_at(site, only)),
            ("count", [only]) if let Value::Nodes(nodes) = self.value(site, only) => {
                Value::Number(self.count(&nodes))
            }
            ("sum", [only]) if let Value::Nodes(nodes) = self.value(site, only) => {
                Value::Number(self.sum(&nodes))
            }
            (function @ ("floor" | "ceiling" | "round"), [only]) => {
                let number = self.number_at(site, only);
                Value::Number(self.logic.rounded(function, number))
            }
            ("count" | "sum" | "id" | "lang" | "name" | "local-name" | "namespace-uri", _)
            | (_, []) => return None,
            (function, _) => self.string_function(site, function, arguments),
        })
    }

    fn sum(&mut self, nodes: &Nodes) -> Id {
        let (key, count, member) = (self.key_of(nodes), self.count(nodes), self.shape_of(nodes));
        let each = match &member {
            Shape::Element(_, children) if let [text] = &children[..] => {
                text.scalar().range.or_nan()
            }
            Shape::Scalar(text) => text.range.or_nan(),
            _ => Range::ANY,
        };
        // Rounding cannot change a sum's sign, or make a fraction of integers.
        let total = each.join(Range::point(0.0)).total(self.logic.bounds(count));
        let loose = Range {
            low: if each.low < 0.0 { Range::ANY.low } else { 0.0 },
            high: Range::ANY.high,
            ..total
        };
        self.logic.unknown(
            "sum",
            &[key],
            Shape::number(if total.is_exact() { total } else { loose }),
        )
    }

    fn string_function(&mut self, site: Site, function: &str, arguments: &[Expr]) -> Value {
        let mut inputs = vec![self.logic.text(function)];
        for (argument, index) in arguments.iter().zip(0..) {
            let is_number = function == "substring" && index > 0;
            inputs.push(if is_number {
                self.number_at(site, argument)
            } else {
                self.text_at(site, argument)
            });
        }
        match function {
            "starts-with" | "contains" => Value::Boolean(self.logic.holds("test", &inputs)),
            "string-length" => {
                let length = Shape::number(Range::integers(0.0, f64::from(u32::MAX)));
                Value::Number(self.logic.unknown("length", &inputs, length))
            }
            _ => Value::Text(self.logic.unknown("string", &inputs, Shape::TEXT)),
        }
    }

    fn boolean_at(&mut self, site: Site, expr: &Expr) -> Id {
        let value = self.value(site, expr);
        self.boolean(&value)
    }

    fn number_at(&mut self, site: Site, expr: &Expr) -> Id {
        let value = self.value(site, expr);
        self.number(&value)
    }

    fn text_at(&mut self, site: Site, expr: &Expr) -> Id {
        let value = self.value(site, expr);
        self.text(&value)
    }
}

fn expanded(at: Tag, name: &QName) -> Option<Name> {
    let namespace = if name.prefix.is_empty() { "" } else { at.namespaces().uri(&name.prefix)? };
    Some(Name::new(namespace, &name.local))
}
