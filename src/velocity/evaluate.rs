//! Evaluates expressions, with Java's arithmetic.

use std::cmp::Ordering;

use ecow::EcoString;
use indexmap::IndexMap;
use itertools::Either;

use super::heap::{Object, Outcome};
use super::output::Output;
use super::render::Expansion;
use super::syntax::{Expression, Operator, Step};

impl<'a> Expansion<'a> {
    pub fn evaluate(&mut self, expression: &'a Expression) -> Outcome {
        self.nested(|this| match expression {
            Expression::Constant(value) => this.heap.load(value),
            Expression::Path(path) => this.follow(&path.variable, &path.steps),
            Expression::Not(inner) => Ok(Object::Bool(!this.holds(inner)?)),
            Expression::Binary(operator, sides) => this.binary(*operator, sides),
            Expression::Interpolated(block) => {
                let mut output = Output::default();
                this.block(block, &mut output)?;
                Ok(this.string(output))
            }
            Expression::List(items) => {
                let items = this.evaluate_all(items)?;
                this.heap.list(items)
            }
            Expression::Map(entries) => this.map(entries),
            Expression::Range(bounds) => this.range(bounds),
        })
    }

    pub fn evaluate_all(&mut self, expressions: &'a [Expression]) -> Outcome<Vec<Object>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    /// A reference holds unless it is null or false. Anything else must be the boolean `true`.
    pub fn holds(&mut self, condition: &'a Expression) -> Outcome<bool> {
        Ok(match self.evaluate(condition)? {
            Object::Bool(boolean) => boolean,
            Object::Null => false,
            _ => matches!(condition, Expression::Path(_)),
        })
    }

    fn string(&self, output: Output) -> Object {
        let (string, origin) = output.into_string(self.mode);
        Object::String(string.into(), origin)
    }

    fn map(&mut self, entries: &'a [(Expression, Expression)]) -> Outcome {
        let mut map = IndexMap::new();
        for (key, value) in entries {
            let key = self.evaluate(key)?;
            map.insert(self.heap.map_key(&key)?, self.evaluate(value)?);
        }
        self.heap.map(map)
    }

    fn range(&mut self, [first, last]: &'a [Expression; 2]) -> Outcome {
        let bounds = self.evaluate(first)?.as_float().zip(self.evaluate(last)?.as_float());
        let Some((first, last)) = bounds else { return Ok(Object::Null) };
        let (first, last) = (first as i64, last as i64);
        self.heap.spend(first.abs_diff(last) as usize)?;
        match first <= last {
            true => self.heap.list((first..=last).map(Object::Integer)),
            false => self.heap.list((last..=first).rev().map(Object::Integer)),
        }
    }

    pub fn follow(&mut self, variable: &EcoString, steps: &'a [Step]) -> Outcome {
        let mut object = self.variable(variable)?;
        for step in steps {
            object = match step {
                _ if matches!(object, Object::Null) => break,
                Step::Property(name) => self.property(&object, name)?,
                Step::Method(name, arguments) => {
                    let arguments = self.evaluate_all(arguments)?;
                    self.call(&object, name, &arguments)?
                }
                Step::Index(index) => {
                    let index = self.index(&object, index)?;
                    self.call(&object, "get", &[index])?
                }
            };
        }
        Ok(object)
    }

    /// An index in brackets. A negative one counts from the end of a list.
    pub fn index(&mut self, holder: &Object, index: &'a Expression) -> Outcome {
        Ok(match (holder, self.evaluate(index)?) {
            (Object::List(list), Object::Integer(index @ ..0)) => {
                Object::Integer(index + self.heap.lists[*list].len() as i64)
            }
            (_, index) => index,
        })
    }

    /// `$a.name` is `$a.getName()`, `$a.get("name")` or `$a.isName()`.
    fn property(&mut self, object: &Object, name: &str) -> Outcome {
        if let Object::Map(_) = object {
            return self.call(object, "get", &[Object::text(name)]);
        }
        let capitalised = name[..1].to_uppercase() + &name[1..];
        match self.call(object, &format!("get{capitalised}"), &[])? {
            Object::Null => self.call(object, &format!("is{capitalised}"), &[]),
            found => Ok(found),
        }
    }

    fn binary(&mut self, operator: Operator, sides: &'a [Expression; 2]) -> Outcome {
        let [left, right] = sides;
        match operator {
            Operator::Or => return Ok(Object::Bool(self.holds(left)? || self.holds(right)?)),
            Operator::And => return Ok(Object::Bool(self.holds(left)? && self.holds(right)?)),
            Operator::Add => return Ok(self.sum(sides)?.left_or_else(|text| self.string(text))),
            _ => {}
        }
        let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
        let order = compare_numbers(&left, &right);
        Ok(Object::Bool(match operator {
            Operator::Equal => self.equal(&left, &right)?,
            Operator::Unequal => !self.equal(&left, &right)?,
            Operator::Less => order.is_some_and(Ordering::is_lt),
            Operator::AtMost => order.is_some_and(Ordering::is_le),
            Operator::Greater => order.is_some_and(Ordering::is_gt),
            Operator::AtLeast => order.is_some_and(Ordering::is_ge),
            _ => return arithmetic(operator, &left, &right),
        }))
    }

    /// Numbers are compared as numbers, and objects of different kinds as they print.
    fn equal(&mut self, left: &Object, right: &Object) -> Outcome<bool> {
        Ok(match (left, right, compare_numbers(left, right)) {
            (.., Some(order)) => order.is_eq(),
            (Object::Null, other, _) | (other, Object::Null, _) => matches!(other, Object::Null),
            _ if std::mem::discriminant(left) == std::mem::discriminant(right) => {
                self.heap.key(left)? == self.heap.key(right)?
            }
            _ => self.heap.print(left)?.0 == self.heap.print(right)?.0,
        })
    }

    /// Adds numbers, or joins strings. A chain of joins is one text, whose tags may open in one
    /// piece and close in another.
    fn sum(&mut self, [first, second]: &'a [Expression; 2]) -> Outcome<Either<Object, Output>> {
        let left = match first {
            Expression::Binary(Operator::Add, sides) => self.nested(|this| this.sum(sides))?,
            _ => Either::Left(self.evaluate(first)?),
        };
        let right = self.evaluate(second)?;
        let is_string = |object: &Object| matches!(object, Object::String(..));
        let text = match left {
            Either::Right(text) => text,
            Either::Left(left) if is_string(&left) || is_string(&right) => {
                self.append(Output::default(), first, &left)?
            }
            Either::Left(left) => {
                return arithmetic(Operator::Add, &left, &right).map(Either::Left);
            }
        };
        self.append(text, second, &right).map(Either::Right)
    }

    fn append(&mut self, mut text: Output, side: &Expression, object: &Object) -> Outcome<Output> {
        let (piece, origin) = self.heap.print(object)?;
        match (side, object) {
            (Expression::Path(path), Object::Null) => text.push(&path.source),
            (Expression::Constant(_), _) => text.push(&piece),
            _ => text.insert(&piece, origin),
        }
        Ok(text)
    }
}

pub fn compare_numbers(left: &Object, right: &Object) -> Option<Ordering> {
    match (left, right) {
        (Object::Integer(left), Object::Integer(right)) => Some(left.cmp(right)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

type Checked = fn(i64, i64) -> Option<i64>;

/// Whole numbers stay whole. Anything that is no number, and division by zero, gives null.
pub fn arithmetic(operator: Operator, left: &Object, right: &Object) -> Outcome {
    let Some((a, b)) = left.as_float().zip(right.as_float()) else { return Ok(Object::Null) };
    let (float, whole): (f64, Checked) = match operator {
        Operator::Add => (a + b, i64::checked_add),
        Operator::Subtract => (a - b, i64::checked_sub),
        Operator::Multiply => (a * b, i64::checked_mul),
        _ if b == 0.0 => return Ok(Object::Null),
        Operator::Divide => (a / b, i64::checked_div),
        _ => (a % b, i64::checked_rem),
    };
    match (left, right) {
        (Object::Integer(a), Object::Integer(b)) => {
            whole(*a, *b).map(Object::Integer).ok_or("the result does not fit in 64 bits".into())
        }
        _ => Ok(Object::Float(float)),
    }
}
