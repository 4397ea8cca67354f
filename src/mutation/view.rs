//! The process as selectors see it: one tree with no namespaces, in which the parts of expressions
//! are elements too. `docs/mutants.md` lists its names.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::bpel::{self, Process};
use crate::xml::{Attribute, Children, Element, Name, Namespaces, Node, Tag, TagId, Text};
use crate::xpath::syntax::{self, Expr, Kind, Op, Predicate, Span, Start};
use crate::xpath::{Arena, Item, NodeRef};

/// What an element of the view stands for.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub tag: Tag<'a>,
    /// The part of the tag's expression, unless it is the tag itself.
    pub part: Option<Part>,
}

#[derive(Clone)]
pub(super) struct Part {
    pub span: Span,
    /// Where its operator, its name or its string is written.
    pub token: Span,
    /// None for a separator, a step or a predicate, which is no expression.
    pub precedence: Option<u8>,
    /// The precedence that an expression needs to stand here without parentheses.
    pub needed: u8,
}

pub(super) struct View<'a> {
    pub process: &'a Process,
    pub arena: &'a Arena,
    /// Every element, in document order.
    nodes: Vec<NodeRef<'a>>,
    sites: Vec<Site<'a>>,
    indices: HashMap<*const Element, usize>,
    /// The elements of each name, and of each mark without its `is-`.
    kinds: HashMap<&'static str, Vec<usize>>,
    /// The sources and targets of each link.
    ends: HashMap<TagId, Vec<usize>>,
}

impl<'a> View<'a> {
    pub fn new(process: &'a Process, arena: &'a Arena) -> Self {
        let starts = bpel::walk(process.root()).filter(|tag| bpel::is_start(*tag));
        let starts = starts.flat_map(Tag::lineage).map(Tag::id).collect();
        let mut builder = Builder { starts, sites: Vec::new(), names: HashMap::default() };
        let root = arena.adopt(builder.tag(process.root(), false));
        let (nodes, indices, kinds, ends) = Default::default();
        let mut view = Self { process, arena, sites: builder.sites, nodes, indices, kinds, ends };
        view.index(root);
        view
    }

    fn index(&mut self, node: NodeRef<'a>) {
        let Some(element) = node.element() else { return };
        let (index, name) = (self.nodes.len(), element.name().local());
        self.nodes.push(node);
        self.indices.insert(element, index);
        let marks =
            element.attributes().iter().filter_map(|mark| mark.name.local().strip_prefix("is-"));
        marks.chain([name]).for_each(|kind| self.kinds.entry(kind).or_default().push(index));
        let tag = self.sites[index].tag;
        if let Some(link) = tag.attribute("linkName").and_then(|name| bpel::link(tag, name)) {
            self.ends
                .entry(link.id())
                .or_default()
                .extend(self.sites[index].part.is_none().then_some(index));
        }
        node.children(self.arena).for_each(|child| self.index(child));
    }

    pub fn root(&self) -> NodeRef<'a> {
        self.nodes[0].document()
    }

    /// What a node stands for; for an attribute or text, what its element does.
    pub fn site(&self, node: NodeRef) -> &Site<'a> {
        let element = node.lineage().find_map(|outer| outer.element());
        &self.sites[element.map_or(0, |element| self.indices[&std::ptr::from_ref(element)])]
    }

    /// The elements of these names or marks, in document order.
    pub fn every(&self, kinds: impl Iterator<Item = Text>) -> impl Iterator<Item = NodeRef<'a>> {
        let lists = kinds.filter_map(|kind| self.kinds.get(&*kind.as_str()));
        let mut indices: Vec<_> = lists.flatten().copied().collect();
        indices.sort();
        indices.dedup();
        indices.into_iter().map(|index| self.nodes[index])
    }

    pub fn ends(&self, link: NodeRef) -> impl Iterator<Item = NodeRef<'a>> {
        let ends = self.ends.get(&self.site(link).tag.id());
        ends.into_iter().flatten().map(|&index| self.nodes[index])
    }
}

/// The name of the attribute that a node is.
pub(super) fn attribute_name(node: NodeRef) -> Option<Name> {
    if let Item::Attribute(attribute) = node.item { Some(attribute.name) } else { None }
}

struct Builder<'a> {
    /// The start activities and all that holds them.
    starts: HashSet<TagId>,
    /// In the document order of the elements.
    sites: Vec<Site<'a>>,
    names: HashMap<&'static str, Name>,
}

/// An expression's text and its tag.
type Source<'a, 't> = (Tag<'a>, &'t str);

/// What an expression is to those around it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Decision,
    /// An operand of the decision's `and`, `or` or `not`.
    Operand,
    /// Part of a calculation.
    Term,
    Other,
}

impl<'a> Builder<'a> {
    fn name(&mut self, local: &'static str) -> Name {
        *self.names.entry(local).or_insert_with(|| Name::unqualified(local))
    }

    fn attribute(&mut self, local: &'static str, value: impl Into<Text>) -> Attribute {
        Attribute { name: self.name(local), value: value.into() }
    }

    fn marks(&mut self, marks: &[(&'static str, bool)]) -> impl Iterator<Item = Attribute> {
        marks.iter().filter(|mark| mark.1).map(|mark| self.attribute(mark.0, "yes"))
    }

    fn element(
        &mut self,
        local: &'static str,
        attributes: Vec<Attribute>,
        children: Children,
    ) -> Element {
        Element::build(self.name(local), Namespaces::default(), attributes.into(), children)
    }

    /// `is_data` holds within a literal.
    fn tag(&mut self, tag: Tag<'a>, is_data: bool) -> Element {
        self.sites.push(Site { tag, part: None });
        let holds_data = is_data || tag.local() == "literal";
        let mut attributes = Vec::new();
        if is_data {
            attributes.push(self.attribute("name", tag.local()));
        } else {
            attributes.extend(
                tag.attributes()
                    .iter()
                    .map(|own| Attribute { name: own.name, value: own.value.as_str().into() }),
            );
            let is_start = self.starts.contains(&tag.id());
            attributes.extend(
                self.marks(&[("is-activity", bpel::is_activity(tag)), ("is-start", is_start)]),
            );
        }
        let mut children = Children::new();
        if !is_data && bpel::holds_expression(tag) {
            let text = tag.text();
            let role = if bpel::is_condition(tag) { Role::Decision } else { Role::Other };
            children.push(match syntax::parse(&text) {
                Ok(expr) => self.expression((tag, &text), &expr, 0, role).into(),
                Err(_) => Node::Text((*text).into()),
            });
        } else if holds_data && tag.tags().next().is_none() {
            children.push(Node::Text((*tag.text()).into()));
        }
        // What an entity brings in is written elsewhere, so it cannot be edited in place.
        let is_here = |child: &Tag| tag.span().contains(&child.span().start);
        let is_code = |child: &Tag| bpel::is_bpel(*child) && child.local() != "documentation";
        for child in tag.tags().filter(|child| is_here(child) && (holds_data || is_code(child))) {
            children.push(self.tag(child, holds_data).into());
        }
        self.element(if is_data { "data" } else { tag.local() }, attributes, children)
    }

    fn expression(
        &mut self,
        source: Source<'a, '_>,
        expr: &Expr,
        needed: u8,
        role: Role,
    ) -> Element {
        let (kind, token) = classify(source.0, expr);
        let token_span = token.as_ref().map_or(0..0, |token| token.1.clone());
        let part = Part {
            span: expr.span.clone(),
            token: token_span,
            precedence: Some(expr.precedence()),
            needed,
        };
        self.sites.push(Site { tag: source.0, part: Some(part) });
        let is_clause =
            matches!(role, Role::Decision | Role::Operand) && !is_connective(expr.ungrouped());
        let is_calculation = role != Role::Term && computes_a_number(expr);
        let mut attributes =
            Vec::from_iter(token.map(|(name, span)| self.attribute(name, &source.1[span])));
        attributes.extend(self.marks(&[
            ("is-decision", role == Role::Decision),
            ("is-clause", is_clause),
            ("is-calculation", is_calculation),
        ]));
        let role = match role {
            _ if is_calculation => Role::Term,
            Role::Decision | Role::Operand if !is_clause => Role::Operand,
            Role::Term => Role::Term,
            _ => Role::Other,
        };
        let mut inner = |operand: &Expr, needed| {
            (operand.span.clone(), self.expression(source, operand, needed, role))
        };
        let mut parts = match &expr.kind {
            Kind::Binary { op, left, right, .. } => {
                vec![inner(left, op.precedence()), inner(right, op.precedence() + 1)]
            }
            Kind::Negate(operand) => vec![inner(operand, Op::NEGATE_PRECEDENCE)],
            Kind::Filter { base, .. } | Kind::Path { start: Start::Expr(base), .. } => {
                vec![inner(base, u8::MAX)]
            }
            Kind::Path { .. } => Vec::new(),
            _ => expr.children().into_iter().map(|operand| inner(operand, 0)).collect(),
        };
        if let Kind::Filter { predicates, .. } = &expr.kind {
            parts.extend(self.predicates(source, predicates));
        }
        if let Kind::Path { steps, .. } = &expr.kind {
            for step in steps {
                let separator = step.separator.as_ref();
                parts.extend(
                    separator.map(|span| self.piece(source, "separator", span, |_| Vec::new())),
                );
                parts.push(self.piece(source, "step", &step.span, |this| {
                    this.predicates(source, &step.predicates)
                }));
            }
        }
        self.element(kind, attributes, with_text(source.1, &expr.span, parts))
    }

    fn predicates(
        &mut self,
        source: Source<'a, '_>,
        predicates: &[Predicate],
    ) -> Vec<(Span, Element)> {
        let predicate = |Predicate { expr, span }: &Predicate| {
            self.piece(source, "predicate", span, |this| {
                vec![(expr.span.clone(), this.expression(source, expr, 0, Role::Other))]
            })
        };
        predicates.iter().map(predicate).collect()
    }

    /// A part of a path that is no expression.
    fn piece(
        &mut self,
        (tag, text): Source<'a, '_>,
        kind: &'static str,
        span: &Span,
        parts: impl FnOnce(&mut Self) -> Vec<(Span, Element)>,
    ) -> (Span, Element) {
        let part = Part { span: span.clone(), token: 0..0, precedence: None, needed: 0 };
        self.sites.push(Site { tag, part: Some(part) });
        let children = with_text(text, span, parts(self));
        (span.clone(), self.element(kind, Vec::new(), children))
    }
}

/// An expression's name in the view, and the name and place of its one attribute.
fn classify(tag: Tag, expr: &Expr) -> (&'static str, Option<(&'static str, Span)>) {
    let Range { start, end } = expr.span;
    match &expr.kind {
        Kind::Number(_) => ("number", None),
        Kind::Literal(_) => ("string", Some(("value", start + 1..end - 1))),
        Kind::Variable(name) => {
            let part = bpel::split_variable(&name.local).1.map_or(0, |part| part.len() + 1);
            let key = if tag.local() == "joinCondition" { "link" } else { "variable" };
            ("reference", Some((key, start + 1..end - part)))
        }
        Kind::Call { name, .. } => {
            let start = start + name.prefix.len() + usize::from(!name.prefix.is_empty());
            ("call", Some(("name", start..start + name.local.len())))
        }
        Kind::Binary { op, op_span, .. } => {
            let kind = match op {
                _ if op.is_logical() => "logic",
                _ if op.is_comparison() => "comparison",
                _ if op.is_arithmetic() => "arithmetic",
                _ => "union",
            };
            (kind, Some(("operator", op_span.clone())))
        }
        Kind::Negate(_) => ("negation", None),
        Kind::Group(_) => ("group", None),
        Kind::Filter { .. } | Kind::Path { .. } => ("path", None),
    }
}

fn computes_a_number(expr: &Expr) -> bool {
    const FUNCTIONS: [&str; 7] =
        ["ceiling", "count", "floor", "number", "round", "string-length", "sum"];
    match &expr.kind {
        Kind::Binary { op, .. } => op.is_arithmetic(),
        Kind::Call { name, .. } => name.prefix.is_empty() && FUNCTIONS.contains(&&*name.local),
        _ => false,
    }
}

fn is_connective(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Binary { op, .. } => op.is_logical(),
        Kind::Call { name, .. } => name.prefix.is_empty() && name.local == "not",
        _ => false,
    }
}

/// The parts with the text between them, so that an element's string value is its source.
fn with_text(text: &str, span: &Span, parts: Vec<(Span, Element)>) -> Children {
    let between = |range: Span| (!range.is_empty()).then(|| Node::Text(text[range].into()));
    let (mut children, mut done) = (Children::new(), span.start);
    for (span, part) in parts {
        children.extend(between(done..span.start));
        children.push(part.into());
        done = span.end;
    }
    children.extend(between(done..span.end));
    children
}
