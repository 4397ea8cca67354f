//! Oracle's assign operations, which add and remove lists of elements.

use smallvec::SmallVec;

use super::assign::unselected;
use super::control::Outcome;
use super::model::{Expression, From, Location, Splice};
use super::{Engine, FrameId};
use crate::xml::{Element, Node};
use crate::xpath::{Arena, NodeRef, Value};

struct Selected {
    element: Element,
    origin: u32,
    path: SmallVec<[u32; 8]>,
}

impl Engine<'_> {
    pub(super) fn splice(
        &mut self,
        frame: FrameId,
        splice: Splice,
        from: &From,
        to: &Location,
    ) -> Outcome {
        let mut sources = self.sources(frame, from)?;
        let name = to.element_name().ok_or_else(|| unselected("to"))?;
        let mut targets = match (&to.query, self.base(frame, to)) {
            (Some(query), Ok(base)) => {
                self.selection(frame, &query.expression, base.as_element())?
            }
            _ => Vec::new(),
        };
        if targets.iter().any(|it| to.query.as_ref().is_some_and(|query| it.origin != query.origin))
        {
            return Err(unselected("to"));
        }
        if targets.is_empty() && splice != Splice::Remove {
            if self.base(frame, to).is_err() {
                self.initialise(frame, to, Element::new(name, []));
            }
            let found = to.query.as_ref().map(|query| self.target(frame, to, query, name));
            let path = found.transpose()?.map(|target| target.path).unwrap_or_default();
            let element = self.edit(frame, to, &path, |target| target.clone());
            targets.push(Selected { element, origin: NodeRef::CONTEXT, path });
        }
        let (Some(first), Some(last)) = (targets.first(), targets.last()) else { return Ok(()) };
        if splice == Splice::Append {
            self.edit(frame, to, &last.path, |target| {
                target
                    .edit_children(|children| children.extend(sources.into_iter().map(Node::from)));
            });
            return Ok(());
        }
        if matches!(splice, Splice::CopyList | Splice::Remove) {
            sources =
                sources.into_iter().map(|source| source.renamed(first.element.name())).collect();
            for Selected { path, .. } in targets.iter().rev() {
                self.replace_children(frame, to, path, 0..1, Vec::new())?;
            }
        }
        match splice {
            Splice::InsertAfter => self.replace_children(frame, to, &last.path, 1..1, sources),
            _ => self.replace_children(frame, to, &first.path, 0..0, sources),
        }
    }

    fn sources(&self, frame: FrameId, from: &From) -> Outcome<Vec<Element>> {
        let selected = match from {
            From::Expression(expression) => self.selection(frame, expression, None)?,
            From::Location(location) => {
                let base = self.base(frame, location)?.as_element();
                let Some(query) = &location.query else { return Ok(Vec::from_iter(base.cloned())) };
                self.selection(frame, &query.expression, base)?
            }
            From::Literal(literal) => return Ok(Vec::from_iter(literal.as_element().cloned())),
            From::Endpoint { .. } => return Err(unselected("from")),
        };
        Ok(selected.into_iter().map(|it| it.element).collect())
    }

    /// The elements that an expression selects, in document order.
    fn selection(
        &self,
        frame: FrameId,
        expression: &Expression,
        context: Option<&Element>,
    ) -> Outcome<Vec<Selected>> {
        let (host, arena) = (self.host(frame, expression), Arena::default());
        let value = expression.xpath.evaluate(&host, context.map(NodeRef::context), &arena)?;
        let Value::Nodes(nodes) = value else { return Err(unselected("from")) };
        let selected = |node: &NodeRef| {
            Some(Selected {
                element: node.element()?.clone(),
                origin: node.origin(),
                path: node.path(),
            })
        };
        Ok(nodes.iter().filter_map(selected).collect())
    }

    /// Replaces a range of siblings, counted from the element at the path.
    fn replace_children(
        &mut self,
        frame: FrameId,
        to: &Location,
        path: &[u32],
        range: std::ops::Range<usize>,
        new: Vec<Element>,
    ) -> Outcome {
        let (&index, parent) = path.split_last().ok_or_else(|| unselected("to"))?;
        let (start, end) = (index as usize + range.start, index as usize + range.end);
        self.edit(frame, to, parent, |parent| {
            parent.edit_children(|children| {
                children.drain(start..end);
                children.insert_many(start, new.into_iter().map(Node::from));
            });
        });
        Ok(())
    }
}
