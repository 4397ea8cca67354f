//! Places in the messages that a test sends, as inputs.

use std::sync::Arc;

use super::check::Scope;
use super::datum::{Datum, Sort};
use super::expression::Compiler;
use super::messages::{self, Forms, literal_type};
use super::shape::{ShapeId, Shapes};
use super::site::{Literal, Site};
use super::types::{Count, Type};
use crate::diagnostic::Result;
use crate::schema::TypeId;
use crate::settings::Spanned;
use crate::suite::{PortId, Sent, Suite, Test};
use crate::xml::{Element, Name, Node};
use crate::xpath::syntax::{Axis, Expr, Kind, Start, Step, Test as NodeTest};
use crate::xpath::{Arena, Item, NoHost, NodeRef, Value, XPath};

/// The messages of one track, or those of one of its operations.
#[derive(Clone, Debug)]
pub(super) struct Sender {
    pub partner: usize,
    pub operation: Option<&'static str>,
}

impl Sender {
    pub fn uses(&self, suite: &Suite, port: PortId) -> bool {
        let port = &suite.ports[port];
        let is_named = |name| name == port.bound.operation.name;
        port.partner == self.partner && self.operation.is_none_or(is_named)
    }

    pub fn sends<'a>(&'a self, test: &'a Test) -> impl Iterator<Item = Sent<'a>> {
        test.sends(self.partner).filter(|sent| self.uses(test.suite(), sent.port))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub sender: Sender,
    /// It selects the value, or the element around a list.
    path: XPath,
    /// The name of a list's items.
    each: Option<Name>,
    sort: Sort,
    message: ShapeId,
}

impl Place {
    pub fn load(
        compiler: Compiler,
        sender: Sender,
        forms: &Forms,
        path: &Spanned<String>,
        each: Option<&Spanned<String>>,
    ) -> Result<(Self, Type)> {
        let compile = |written: &Spanned<String>, mut expr: Expr, context: &Type| {
            // The literal stands for the root.
            if let Kind::Path { start: start @ Start::Root, .. } = &mut expr.kind {
                *start = Start::Context;
            }
            compiler.compile(written, expr, &mut NoNames, |it, expr| it.value(expr, Some(context)))
        };
        let message = Type::nodes(forms.each.clone(), Count::One, compiler.shapes);
        let found = compile(path, compiler.parse(path)?, &message)?;
        if !found.ty.is_nodes {
            return Err(found
                .place
                .error("an input is a place in a message, so this must be a path"));
        }
        let (mut ty, mut name) = (Type { count: Count::One, ..found.ty }, None);
        if let Some(each) = each {
            let expr = compiler.parse(each)?;
            ty = Type { count: Count::List, ..compile(each, expr.clone(), &ty)?.ty };
            name = Some(child_name(compiler, &expr).ok_or_else(|| {
                let message = "`each` is the name of the items, which are children of `within`";
                compiler.settings.error(each, message).help("move the steps before it to `within`")
            })?);
        }
        Ok((Self { sender, path: found.xpath, each: name, sort: ty.sort, message: forms.any }, ty))
    }

    pub fn select<'a>(&self, literal: &'a Element, arena: &'a Arena) -> Vec<NodeRef<'a>> {
        let value = self.path.evaluate(&NoHost, Some(NodeRef::context(literal)), arena);
        let owner = |node: NodeRef<'a>| match node.item {
            Item::Leaf(_) => node.parent(),
            _ => Some(node),
        };
        value.and_then(Value::into_nodes).into_iter().flatten().filter_map(owner).collect()
    }

    fn value(&self, node: NodeRef) -> Datum {
        match (self.each, node.element()) {
            (Some(each), Some(list)) => {
                Datum::list(list.elements().filter(|item| item.name() == each).cloned())
            }
            _ => Datum::new(Value::node(node), self.sort, false),
        }
    }

    /// The value in the first message that has the place.
    pub fn read(&self, test: &Test, shapes: &Shapes) -> Datum {
        let found = self.sender.sends(test).find_map(|sent| {
            let (literal, arena) =
                (shapes.respelled(sent.literal?, self.message), Arena::default());
            self.select(&literal, &arena).first().map(|&node| self.value(node))
        });
        found.unwrap_or(Datum::Missing)
    }

    /// What the place holds in a literal, as it is spelled there.
    fn written(&self, literal: &Element) -> Option<Datum> {
        self.select(literal, &Arena::default()).first().map(|&node| self.value(node))
    }

    /// Where the value, or the list's first item, is in a message.
    pub fn site(&self, suite: &Suite, sent: Sent) -> Option<Site> {
        let (literal, arena) = (messages::sent(suite, sent)?, Arena::default());
        let node = *self.select(literal.tree, &arena).first()?;
        Some(match (node.item, self.each) {
            (Item::Attribute(attribute), _) => {
                let owner = literal.site(&node.parent()?.path());
                let declared = literal.schema.attribute(owner.ty, attribute.name);
                let ty = declared.map_or(TypeId::ANY_SIMPLE, |declared| declared.ty);
                Site { attribute: Some(attribute.name), ty, ..owner }
            }
            (_, Some(each)) => literal.site(&node.path()).child(literal.schema, each, 1),
            (_, None) => literal.site(&node.path()),
        })
    }

    /// Replaces the value in the first message that has the place, and in those that repeat it.
    pub fn write(&self, test: &mut Test, value: &Datum) {
        let old = self.sender.sends(test).find_map(|sent| self.written(sent.literal?));
        let (place, value, suite) = (self.clone(), value.clone(), test.suite().clone());
        let edit = move |port, literal: &mut Element| {
            if place.sender.uses(&suite, port) && place.written(literal) == old {
                place.put(literal, &value, &suite, port);
            }
        };
        test.edit_messages(self.sender.partner, Arc::new(edit));
    }

    fn put(&self, literal: &mut Element, value: &Datum, suite: &Suite, port: PortId) {
        let (before, arena) = (literal.clone(), Arena::default());
        let Some(&node) = self.select(&before, &arena).first() else { return };
        let (path, text) = (node.path(), value.text().unwrap_or_default());
        match (node.item, self.each, value) {
            (Item::Attribute(attribute), ..) => {
                let owner = &path[..path.len() - 1];
                literal.edit_at(owner, |owner| owner.set_attribute(attribute.name, text));
            }
            (Item::Element(_), Some(each), _) => {
                let schema = &suite.partners[self.sender.partner].contracts.schema;
                let types = [false, true].map(|it| literal_type(&suite.ports[port].bound, it));
                let (partner, tree) = (self.sender.partner, &before);
                let list = |ty| Literal { partner, tree, schema, ty }.site(&path).ty;
                let ty = types.into_iter().flatten().map(list).find(|&ty| ty != TypeId::ANY);
                let is_item = |child: &Node| child.as_element().is_some_and(|it| it.name() == each);
                let items = value.items().into_iter().map(|item| item.renamed(each).into());
                literal.edit_at(&path, |list| {
                    list.edit_children(|children| {
                        let at = children.iter().position(is_item).unwrap_or_else(|| {
                            schema.child_position(ty.unwrap_or(TypeId::ANY), children, each)
                        });
                        children.retain(|child| !is_item(child));
                        children.insert_many(at, items);
                    });
                });
            }
            (Item::Element(old), _, Datum::Record(record)) => {
                literal.edit_at(&path, |element| *element = record.clone().renamed(old.name()));
            }
            (Item::Element(_), ..) => literal.edit_at(&path, |element| element.set_text(text)),
            _ => {}
        }
    }
}

/// The name, if the expression is one step to the children of that name.
fn child_name(compiler: Compiler, expr: &Expr) -> Option<Name> {
    let Kind::Path { start: Start::Context, steps } = &expr.kind else { return None };
    let [Step { axis: Axis::Child, test: NodeTest::Name(name), predicates, .. }] = &steps[..]
    else {
        return None;
    };
    let namespace = compiler.settings.prefixes().uri(&name.prefix).unwrap_or("");
    predicates.is_empty().then(|| Name::new(namespace, &name.local))
}

struct NoNames;

impl Scope for NoNames {
    fn resolve(&mut self, _: &Expr) -> Result<Option<(u32, Type)>> {
        Ok(None)
    }

    fn stray_path_help(&self, _: &str) -> String {
        unreachable!("a place's path has the message as its context")
    }
}
