//! Evaluation. A term is asked for the type that its user needs, so most expressions build no
//! node-set and allocate nothing.

use super::compile::{Path, Step, Term, Test};
use super::functions::Function;
use super::syntax::{Axis, Op};
use super::{Arena, Error, Item, NodeRef, NodeSet, Value, XPath};
use crate::xml::{Element, Node, Text};

type Result<T> = std::result::Result<T, Error>;

/// The value of a variable.
#[derive(Clone, Debug)]
pub enum Variable<'a> {
    /// One element, the root of its tree.
    Element(&'a Element),
    /// The child elements of this element: a list.
    Children(&'a Element),
    Boolean(bool),
    Number(f64),
    Text(Text),
}

/// Supplies what a [`Binder`](super::Binder) promised.
pub trait Host {
    fn variable(&self, slot: u32) -> Result<Variable<'_>>;

    fn call<'a>(
        &'a self,
        function: u32,
        _arguments: Vec<Value<'a>>,
        _arena: &'a Arena,
    ) -> Result<Value<'a>> {
        Err(Error::new(format!("function {function} is not bound")))
    }
}

/// The host of expressions that have no variables or extension functions.
pub struct NoHost;

impl Host for NoHost {
    fn variable(&self, slot: u32) -> Result<Variable<'_>> {
        Err(Error::new(format!("variable {slot} is not bound")))
    }
}

impl XPath {
    #[inline]
    pub fn evaluate<'a>(
        &self,
        host: &'a dyn Host,
        context: Option<NodeRef<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>> {
        Context::new(host, context, arena).value(&self.0)
    }

    /// Its value as a boolean, on a root element or with no context node.
    #[inline]
    pub fn boolean(&self, host: &dyn Host, context: Option<&Element>) -> Result<bool> {
        Context::new(host, context.map(NodeRef::context), &Arena::default()).boolean(&self.0)
    }

    #[inline]
    pub fn number(&self, host: &dyn Host, context: Option<&Element>) -> Result<f64> {
        Context::new(host, context.map(NodeRef::context), &Arena::default()).number(&self.0)
    }

    #[inline]
    pub fn text(&self, host: &dyn Host, context: Option<&Element>) -> Result<Text> {
        Context::new(host, context.map(NodeRef::context), &Arena::default()).text(&self.0)
    }

    /// Whether its value can be a node-set.
    pub fn may_select_nodes(&self) -> bool {
        self.0.may_select_nodes()
    }
}

impl Term {
    #[inline]
    fn is_number(&self) -> bool {
        match self {
            Self::Number(_) | Self::Negate(_) | Self::Arithmetic(..) => true,
            Self::Core(function, _) => function.gives_number(),
            _ => false,
        }
    }

    #[inline]
    fn may_select_nodes(&self) -> bool {
        use Term::*;
        matches!(
            self,
            Variable(_)
                | Context
                | Root
                | Union(_)
                | Extension(..)
                | Filter(..)
                | Path(_)
                | Core(Function::Id, _)
        )
    }
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub host: &'a dyn Host,
    pub arena: &'a Arena,
    pub node: Option<NodeRef<'a>>,
    pub position: usize,
    pub size: usize,
}

impl<'a> Context<'a> {
    #[inline]
    pub fn new(host: &'a dyn Host, node: Option<NodeRef<'a>>, arena: &'a Arena) -> Self {
        Self { host, arena, node, position: 1, size: 1 }
    }

    pub fn node(&self) -> Result<NodeRef<'a>> {
        self.node
            .ok_or_else(|| Error::new("there is no context node: a path must start at a variable"))
    }

    pub fn value(&self, term: &Term) -> Result<Value<'a>> {
        Ok(match term {
            Term::Number(_) | Term::Negate(_) | Term::Arithmetic(..) => {
                Value::Number(self.number(term)?)
            }
            Term::Compare(..) | Term::And(_) | Term::Or(_) => Value::Boolean(self.boolean(term)?),
            Term::Text(text) => Value::Text(text.clone()),
            Term::Variable(slot) => match self.host.variable(*slot)? {
                Variable::Element(element) => Value::node(NodeRef::root(element, *slot)),
                Variable::Children(list) => {
                    let children = NodeRef::root(list, *slot).children(self.arena);
                    Value::Nodes(children.filter(|child| child.element().is_some()).collect())
                }
                Variable::Boolean(boolean) => Value::Boolean(boolean),
                Variable::Number(number) => Value::Number(number),
                Variable::Text(text) => Value::Text(text),
            },
            Term::Context => Value::node(self.node()?),
            Term::Root => Value::node(self.node()?.document()),
            Term::Union(operands) => {
                let mut nodes = self.nodes(&operands[0])?;
                nodes.extend(self.nodes(&operands[1])?);
                Value::Nodes(in_document_order(nodes))
            }
            Term::Core(function, arguments) => self.call(*function, arguments)?,
            Term::Extension(function, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.value(argument)).collect::<Result<_>>()?;
                self.host.call(*function, arguments, self.arena)?
            }
            Term::Filter(base, predicates) => {
                let mut nodes = self.nodes(base)?;
                self.filter(&mut nodes, 0, predicates)?;
                Value::Nodes(nodes)
            }
            Term::Path(path) => Value::Nodes(self.select(path)?),
        })
    }

    pub fn nodes(&self, term: &Term) -> Result<NodeSet<'a>> {
        self.value(term)?.into_nodes()
    }

    pub fn number(&self, term: &Term) -> Result<f64> {
        Ok(match term {
            Term::Number(number) => *number,
            Term::Negate(inner) => -self.number(inner)?,
            Term::Arithmetic(op, operands) => {
                op.calculate(self.number(&operands[0])?, self.number(&operands[1])?)
            }
            Term::Variable(slot) => match self.host.variable(*slot)? {
                Variable::Number(number) => number,
                Variable::Element(element) => element.number(),
                _ => self.value(term)?.to_number(),
            },
            Term::Path(_) => {
                let mut first = f64::NAN;
                let keep = |element: &Element| {
                    first = element.number();
                    true
                };
                match self.any_element(term, keep)? {
                    Some(_) => first,
                    None => self.value(term)?.to_number(),
                }
            }
            _ => self.value(term)?.to_number(),
        })
    }

    pub fn text(&self, term: &Term) -> Result<Text> {
        if term.is_number() {
            return Ok(self.number(term)?.into());
        }
        let mut first = Text::EMPTY;
        let keep = |element: &Element| {
            first = element.text();
            true
        };
        match self.any_element(term, keep)? {
            Some(_) => Ok(first),
            None => Ok(self.value(term)?.to_text()),
        }
    }

    pub fn boolean(&self, term: &Term) -> Result<bool> {
        Ok(match term {
            Term::And(operands) => self.boolean(&operands[0])? && self.boolean(&operands[1])?,
            Term::Or(operands) => self.boolean(&operands[0])? || self.boolean(&operands[1])?,
            Term::Compare(op, operands) => self.compare(*op, &operands[0], &operands[1])?,
            _ => match self.any_element(term, |_| true)? {
                Some(found) => found,
                None => self.value(term)?.to_boolean(),
            },
        })
    }

    fn compare(&self, op: Op, left: &Term, right: &Term) -> Result<bool> {
        if left.is_number() && right.is_number() {
            return Ok(op.holds(self.number(left)?, self.number(right)?));
        }
        // With a constant or a variable on the right, the order of evaluation cannot show.
        if left.direct_path().is_some()
            && matches!(right, Term::Number(_) | Term::Text(_) | Term::Variable(_))
            && let Ok(right @ (Value::Number(_) | Value::Text(_))) = self.value(right)
        {
            let holds = |element: &Element| Value::Text(element.text()).compare(op, &right);
            if let Some(found) = self.any_element(left, holds)? {
                return Ok(found);
            }
        }
        Ok(self.value(left)?.compare(op, &self.value(right)?))
    }

    /// Whether `accept` takes one of the elements that a direct path selects, which it is shown
    /// in document order. `None` if the term is no such path from one element.
    #[inline]
    pub fn any_element(
        &self,
        term: &Term,
        mut accept: impl FnMut(&'a Element) -> bool,
    ) -> Result<Option<bool>> {
        let Some(path) = term.direct_path() else { return Ok(None) };
        let start = match path.start {
            Term::Variable(slot) => {
                if let Variable::Element(element) = self.host.variable(slot)? {
                    Some(element)
                } else {
                    None
                }
            }
            _ => self.node()?.element(),
        };
        start.map(|start| self.walk(start, &path.steps, &mut accept)).transpose()
    }

    fn walk(
        &self,
        from: &'a Element,
        steps: &[Step],
        accept: &mut impl FnMut(&'a Element) -> bool,
    ) -> Result<bool> {
        let Some((step, rest)) = steps.split_first() else { return Ok(accept(from)) };
        if step.axis == Axis::Descendant {
            return Ok(any_descendant(from, step.test, accept));
        }
        let mut named = from.elements().filter(|child| step.test.admits(child.name()));
        let mut enter = |child| {
            if rest.is_empty() { Ok(accept(child)) } else { self.walk(child, rest, accept) }
        };
        let Some(first) = named.next() else { return Ok(false) };
        if let Some(predicate) = step.predicates.first() {
            match self.value(predicate)? {
                Value::Number(position) => {
                    let index = (position as usize)
                        .checked_sub(1)
                        .filter(|index| (index + 1) as f64 == position);
                    return index
                        .and_then(|index| std::iter::once(first).chain(named).nth(index))
                        .map_or(Ok(false), enter);
                }
                other if !other.to_boolean() => return Ok(false),
                _ => {}
            }
        }
        for child in std::iter::once(first).chain(named) {
            if enter(child)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn select(&self, path: &Path) -> Result<NodeSet<'a>> {
        let mut nodes = self.nodes(&path.start)?;
        // While no node is inside another, going down from each in turn keeps document order.
        let mut are_apart = nodes.len() <= 1;
        for step in &path.steps {
            let mut next = NodeSet::new();
            for node in &nodes {
                let first = next.len();
                node.along(step.axis, self.arena, &mut |candidate| {
                    if step.matches(&candidate) {
                        next.push(candidate);
                    }
                });
                self.filter(&mut next, first, &step.predicates)?;
            }
            let stays_apart = matches!(step.axis, Axis::Child | Axis::Attribute | Axis::Itself);
            let goes_down =
                stays_apart || matches!(step.axis, Axis::Descendant | Axis::DescendantOrSelf);
            nodes = if are_apart && goes_down { next } else { in_document_order(next) };
            are_apart = (are_apart && stays_apart) || nodes.len() <= 1;
        }
        Ok(nodes)
    }

    /// Applies predicates to the nodes from `first` on.
    fn filter(&self, nodes: &mut NodeSet<'a>, first: usize, predicates: &[Term]) -> Result<()> {
        for predicate in predicates {
            let (size, mut kept) = (nodes.len() - first, first);
            for position in 1..=size {
                let node = nodes[first + position - 1];
                if passes(
                    &Self { node: Some(node), position, size, ..*self }.value(predicate)?,
                    position as f64,
                ) {
                    nodes[kept] = node;
                    kept += 1;
                }
            }
            nodes.truncate(kept);
        }
        Ok(())
    }
}

fn any_descendant<'a>(
    from: &'a Element,
    test: Test,
    accept: &mut impl FnMut(&'a Element) -> bool,
) -> bool {
    from.elements().any(|child| {
        (test.admits(child.name()) && accept(child))
            || (child.depth() > 1 && any_descendant(child, test, accept))
    })
}

#[inline]
fn passes(predicate: &Value, position: f64) -> bool {
    if let Value::Number(wanted) = predicate { *wanted == position } else { predicate.to_boolean() }
}

fn in_document_order(mut nodes: NodeSet) -> NodeSet {
    if nodes.len() > 1 {
        nodes.sort_by_cached_key(NodeRef::position);
        nodes.dedup_by(|a, b| a.document_order(b).is_eq());
    }
    nodes
}

impl Step {
    #[inline]
    fn matches(&self, node: &NodeRef) -> bool {
        match (self.test, node.item) {
            (Test::Node, _)
            | (Test::Text, Item::Leaf(Node::Text(_)))
            | (Test::Comment, Item::Leaf(Node::Comment(_))) => true,
            (Test::Instruction(target), Item::Leaf(Node::Instruction(found))) => {
                target.is_none_or(|target| target == found.name)
            }
            (test, Item::Element(element)) => test.admits(element.name()),
            (test, Item::Attribute(attribute)) => {
                self.axis == Axis::Attribute && test.admits(attribute.name)
            }
            (test, Item::Namespace((prefix, _))) => {
                self.axis == Axis::Namespace && test.admits(*prefix)
            }
            _ => false,
        }
    }
}
