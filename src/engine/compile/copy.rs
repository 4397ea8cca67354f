//! Compiles `assign`, and the `from` and `to` of its copies.

use itertools::Itertools;

use super::expression::parse;
use super::{Compiler, required};
use crate::bpel::{self, Declaration, ORACLE_EXTENSION, Spec, is_yes};
use crate::diagnostic::Result;
use crate::engine::model::{Copy, From, Kind, Location, NewStep, Query, Shape, Splice, To};
use crate::schema::{Declared, TypeId};
use crate::xml::{Name, Node, Tag, ns};
use crate::xpath::NodeRef;
use crate::xpath::syntax::{self, Axis, Expr, Start, Step, Test};

impl Compiler<'_> {
    pub(super) fn assign(&mut self, tag: Tag) -> Result<Kind> {
        let operations = tag.tags().flat_map(|child| match child.local() {
            "extensionAssignOperation" => child.tags().collect(),
            _ => vec![child],
        });
        // What travels beside a message is no part of the output.
        let sets_header = |copy: Tag| copy.child("to").is_some_and(bpel::is_beside_message);
        let is_performed = |operation: &Tag| match operation.name().namespace() {
            ORACLE_EXTENSION => operation.local() != "annotation",
            _ => operation.name().is(ns::BPEL, "copy") && !sets_header(*operation),
        };
        let copies: Box<[Copy]> =
            operations.filter(is_performed).map(|copy| self.copy(copy)).collect::<Result<_>>()?;
        let written =
            copies.iter().filter(|_| is_yes(tag, "validate")).filter_map(|copy| match &copy.to {
                To::Location(location) => Some(location.variable.clone()),
                To::Endpoint(_) => None,
            });
        Ok(Kind::Assign {
            validated: written.unique_by(|variable| variable.slot).collect(),
            copies,
        })
    }

    fn copy(&mut self, tag: Tag) -> Result<Copy> {
        let splice = splice(tag)?;
        let (from, to) = match splice {
            Some(Splice::Remove) => {
                (From::Literal(Node::Text("".into())), required(tag, "target")?)
            }
            _ => (self.from(required(tag, "from")?)?, required(tag, "to")?),
        };
        Ok(Copy {
            tag: tag.id(),
            splice,
            from,
            to: self.to(to, self.process.creates_missing_target(tag))?,
            keeps_source_name: is_yes(tag, "keepSrcElementName"),
            ignores_missing_data: is_yes(tag, "ignoreMissingFromData")
                || self.process.disables_selection_failure(tag),
        })
    }

    /// The copy that gives a variable its first value, if its declaration has one.
    pub(super) fn initialiser(&mut self, tag: Tag) -> Result<Option<Copy>> {
        let (Some(from), Some(declaration)) = (tag.child("from"), Declaration::of(tag)) else {
            return Ok(None);
        };
        let to = To::Location(Location {
            variable: self.variable(declaration)?,
            part: None,
            query: None,
        });
        Ok(Some(Copy {
            tag: tag.id(),
            from: self.from(from)?,
            to,
            keeps_source_name: false,
            ignores_missing_data: false,
            splice: None,
        }))
    }

    fn from(&mut self, tag: Tag) -> Result<From> {
        if bpel::is_beside_message(tag) {
            return Err(tag.error("reading a SOAP header or a transport property is not supported"));
        }
        Ok(match Spec::of(tag) {
            Spec::Literal(literal) => From::Literal(match literal.tags().next() {
                Some(element) => element.to_element().into(),
                None => Node::Text((*literal.text()).into()),
            }),
            Spec::Empty => From::Literal(Node::Text("".into())),
            Spec::PartnerLink { my_role, .. } => {
                let link = self.process.partner_link(tag)?;
                From::Endpoint {
                    link: self.interface.link(link.id()),
                    slot: (!my_role).then(|| self.slot(link)).transpose()?,
                }
            }
            Spec::Expression => {
                let expr = parse(tag)?;
                match &expr.kind {
                    // A bare message is not XPath's to read, but engines copy it.
                    syntax::Kind::Variable(name) if self.is_message(tag, &name.local) => {
                        From::Location(self.location(tag, &name.local, None)?)
                    }
                    _ => From::Expression(self.bind(tag, &expr)?),
                }
            }
            Spec::Variable { .. } | Spec::Property { .. } => {
                From::Location(self.named_location(tag, false)?)
            }
        })
    }

    fn is_message(&self, at: Tag, name: &str) -> bool {
        matches!(self.process.type_of(at, name), Ok(bpel::VariableType::Message(_)))
    }

    fn to(&mut self, tag: Tag, creates: bool) -> Result<To> {
        Ok(match Spec::of(tag) {
            Spec::PartnerLink { .. } => To::Endpoint(self.slot(self.process.partner_link(tag)?)?),
            Spec::Variable { .. } | Spec::Property { .. } => {
                To::Location(self.named_location(tag, creates)?)
            }
            Spec::Expression => {
                let expr = parse(tag)?;
                let first = expr.walk().find_map(|inner| {
                    if let syntax::Kind::Variable(name) = &inner.kind { Some(name) } else { None }
                });
                let first = first.ok_or_else(|| {
                    tag.error("a `to` expression must begin with a variable").rule("SA00033")
                })?;
                let (variable, part) = bpel::split_variable(&first.local);
                let mut location = self.location(tag, variable, part)?;
                if !matches!(expr.ungrouped().kind, syntax::Kind::Variable(_)) {
                    // The first variable has the first slot.
                    location.query = Some(self.query(tag, &expr, &location, 0, creates)?);
                }
                To::Location(location)
            }
            Spec::Literal(_) | Spec::Empty => {
                return Err(tag.error("this `to` names no place").rule("SA00032"));
            }
        })
    }

    fn location(&mut self, at: Tag, variable: &str, part: Option<&str>) -> Result<Location> {
        let part = part.map(|part| self.process.part(at, variable, part)).transpose()?;
        Ok(Location { variable: self.variable_named(at, variable)?, part, query: None })
    }

    /// The location of a `from` or a `to` that has a `variable` attribute.
    fn named_location(&mut self, tag: Tag, creates: bool) -> Result<Location> {
        let variable = tag.required("variable")?;
        let Spec::Variable { part, query, .. } = Spec::of(tag) else {
            return self.aliased(tag, variable, tag.required_qname("property")?, creates);
        };
        let location = self.location(tag, variable, part)?;
        self.narrowed(location, query, creates)
    }

    pub(super) fn property_location(
        &mut self,
        at: Tag,
        variable: &str,
        property: Name,
    ) -> Result<Location> {
        self.aliased(at, variable, property, false)
    }

    fn aliased(
        &mut self,
        at: Tag,
        variable: &str,
        property: Name,
        creates: bool,
    ) -> Result<Location> {
        let alias =
            self.process.alias(at, property, self.process.type_of(at, variable)?.holder())?;
        let location = self.location(at, variable, alias.part.as_deref())?;
        self.narrowed(location, alias.query(), creates)
    }

    fn narrowed(
        &mut self,
        mut location: Location,
        query: Option<Tag>,
        creates: bool,
    ) -> Result<Location> {
        if let Some(tag) = query.filter(|query| !query.text().trim().is_empty()) {
            let element = location.element_name().unwrap_or_else(crate::soap::literal_name);
            let part = match (&location.variable.shape, location.part) {
                (Shape::Message(message), Some(part)) => Some(message.parts[part].name),
                _ => None,
            };
            location.query = Some(self.query(
                tag,
                &self.parse_query(tag, element, part)?,
                &location,
                NodeRef::CONTEXT,
                creates,
            )?);
        }
        Ok(location)
    }

    fn query(
        &mut self,
        at: Tag,
        expr: &Expr,
        location: &Location,
        origin: u32,
        creates: bool,
    ) -> Result<Query> {
        let steps = match &expr.kind {
            syntax::Kind::Path { start: Start::Root, steps } if creates => {
                steps.get(1..).unwrap_or_default()
            }
            syntax::Kind::Path { start: Start::Context, steps } if creates => steps,
            syntax::Kind::Path { start: Start::Expr(start), steps }
                if creates && matches!(start.kind, syntax::Kind::Variable(_)) =>
            {
                steps
            }
            _ => &[],
        };
        let declared = match (&location.variable.shape, location.part) {
            (Shape::Message(message), Some(part)) => message.parts[part].declared,
            (Shape::Element(_, declared), _) => *declared,
            (Shape::Complex(_, ty), _) => (*ty).into(),
            _ => Declared::ANY,
        };
        let creates = self
            .new_steps(at, steps, self.process.contracts.schema.type_of(declared))
            .unwrap_or_default();
        Ok(Query { expression: self.bind(at, expr)?, origin, creates })
    }

    /// How to create a path of named children, each with a position at most. `None` for any other.
    fn new_steps(&mut self, at: Tag, steps: &[Step], mut within: TypeId) -> Option<Box<[NewStep]>> {
        let (schema, mut new) = (&self.process.contracts.schema, Vec::new());
        for step in steps.iter().filter(|step| step.axis != Axis::Itself && step.test != Test::Text)
        {
            let (Test::Name(qname), Axis::Child | Axis::Attribute, false) =
                (&step.test, step.axis, step.is_deep())
            else {
                return None;
            };
            let is_attribute = step.axis == Axis::Attribute;
            let is_loose = qname.prefix.is_empty()
                && !is_attribute
                && self.process.dialect.ignores_missing_prefixes();
            let declared = schema
                .children(within)
                .iter()
                .find(|child| is_loose && child.name.local() == qname.local);
            let namespace =
                if qname.prefix.is_empty() { "" } else { at.namespaces().uri(&qname.prefix)? };
            let name =
                declared.map_or_else(|| Name::new(namespace, &qname.local), |child| child.name);
            let position = match &step.predicates[..] {
                [] => None,
                [predicate] if !is_test(&predicate.expr) => {
                    Some(self.bind(at, &predicate.expr).ok()?)
                }
                _ => return None,
            };
            new.push(NewStep { name, is_attribute, position, within });
            within = schema.type_of(schema.declared_child(within, name));
        }
        Some(new.into())
    }
}

fn splice(operation: Tag) -> Result<Option<Splice>> {
    Ok(Some(match operation.local() {
        "copy" => return Ok(None),
        "append" => Splice::Append,
        "copyList" => Splice::CopyList,
        "insertAfter" => Splice::InsertAfter,
        "insertBefore" => Splice::InsertBefore,
        "remove" => Splice::Remove,
        other => {
            return Err(operation.error(format!("the assign operation `{other}` is not supported")));
        }
    }))
}

/// Whether a predicate is plainly a test, and not a position.
fn is_test(predicate: &Expr) -> bool {
    matches!(&predicate.ungrouped().kind, syntax::Kind::Binary { op, .. } if !op.is_arithmetic())
}
