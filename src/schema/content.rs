//! Content models: which children a type has, and whether a row of elements matches it.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Child, Compositor, ElementId, Particle, Schema, Term, TypeId};
use crate::xml::{Name, Node};

impl Schema {
    /// The elements that a type declares, each name once, in the schema's order.
    pub fn children(&self, ty: TypeId) -> &[Child] {
        self[ty].children.get_or_init(|| {
            self[ty].particle.iter().flat_map(|particle| self.flatten(particle)).collect()
        })
    }

    /// The element and the members of its substitution group, without the abstract ones.
    pub fn stand_ins(&self, head: ElementId) -> impl Iterator<Item = ElementId> + Clone {
        let all = std::iter::once(head).chain(self[head].substitutes.iter().copied());
        all.filter(|&element| !self[element].is_abstract)
    }

    /// The index among the `existing` children at which a new one keeps the schema's order.
    pub fn child_position(&self, ty: TypeId, existing: &[Node], name: Name) -> usize {
        let rank = |name| self.children(ty).iter().position(|child| child.name == name);
        let Some(own) = rank(name) else { return existing.len() };
        let rank_of = |node: &Node| rank(node.as_element()?.name());
        match existing.iter().rposition(|node| rank_of(node).is_some_and(|rank| rank <= own)) {
            Some(before) => before + 1,
            None => existing.iter().position(|node| rank_of(node).is_some()).unwrap_or(0),
        }
    }

    fn flatten(&self, particle: &Particle) -> Vec<Child> {
        let mut children = match &particle.term {
            Term::Any(_) => Vec::new(),
            Term::Element(head) => {
                let min = u32::from(self.stand_ins(*head).count() == 1);
                let child =
                    |element: ElementId| Child { name: self[element].name, element, min, max: 1 };
                self.stand_ins(*head).map(child).collect()
            }
            Term::Group(compositor, members) => self.flatten_group(*compositor, members),
        };
        for child in &mut children {
            child.min = child.min.saturating_mul(particle.min);
            child.max = child.max.saturating_mul(particle.max);
        }
        children
    }

    fn flatten_group(&self, compositor: Compositor, members: &[Particle]) -> Vec<Child> {
        let mut by_name: IndexMap<Name, Vec<Child>> = IndexMap::new();
        for child in members.iter().flat_map(|member| self.flatten(member)) {
            by_name.entry(child.name).or_default().push(child);
        }
        let merge = |uses: Vec<Child>| {
            let is_everywhere = uses.len() == members.len();
            let merged = uses.into_iter().reduce(|a, b| match compositor {
                Compositor::Choice => Child { min: a.min.min(b.min), max: a.max.max(b.max), ..a },
                _ => Child {
                    min: a.min.saturating_add(b.min),
                    max: a.max.saturating_add(b.max),
                    ..a
                },
            })?;
            let is_avoidable = compositor == Compositor::Choice && !is_everywhere;
            Some(if is_avoidable { Child { min: 0, ..merged } } else { merged })
        };
        by_name.into_values().filter_map(merge).collect()
    }

    /// Matches the names of an element's children against its content model.
    pub(super) fn match_content(&self, model: &Particle, names: &[Name]) -> Result<(), Mismatch> {
        let mut matcher = Matcher { schema: self, names, furthest: Mismatch::default() };
        let ends = matcher.particle(model, Positions::from([0]));
        if ends.contains(&names.len()) { Ok(()) } else { Err(matcher.furthest) }
    }
}

/// The first child that cannot be matched, and the elements that could have stood there.
#[derive(Default)]
pub(super) struct Mismatch {
    pub at: usize,
    pub expected: Vec<Name>,
}

/// How many children each possible reading has consumed. Following all at once needs no backtracking.
type Positions = BTreeSet<usize>;

struct Matcher<'a> {
    schema: &'a Schema,
    names: &'a [Name],
    furthest: Mismatch,
}

impl Matcher<'_> {
    fn particle(&mut self, particle: &Particle, mut frontier: Positions) -> Positions {
        let min = if particle.is_emptiable() { 0 } else { particle.min };
        let mut reached = Positions::new();
        for count in 0.. {
            if count >= min {
                frontier.retain(|&at| reached.insert(at));
            }
            if frontier.is_empty() || count == particle.max {
                break;
            }
            frontier = self.term(&particle.term, frontier);
        }
        reached
    }

    fn term(&mut self, term: &Term, starts: Positions) -> Positions {
        match term {
            Term::Group(Compositor::Sequence, members) => {
                members.iter().fold(starts, |starts, member| self.particle(member, starts))
            }
            Term::Group(Compositor::Choice, members) => {
                members.iter().flat_map(|member| self.particle(member, starts.clone())).collect()
            }
            Term::Group(Compositor::All, members) => {
                starts.into_iter().filter_map(|at| self.all(members, at)).collect()
            }
            _ => starts.into_iter().filter(|&at| self.accepts(term, at)).map(|at| at + 1).collect(),
        }
    }

    fn all(&mut self, members: &[Particle], mut at: usize) -> Option<usize> {
        let mut counts: Vec<_> = members.iter().map(|member| (member, 0)).collect();
        while let Some((_, count)) = counts
            .iter_mut()
            .find(|(member, count)| *count < member.max && self.accepts(&member.term, at))
        {
            *count += 1;
            at += 1;
        }
        counts.iter().all(|(member, count)| *count >= member.min).then_some(at)
    }

    /// Whether an element or a wildcard matches the child at this position.
    fn accepts(&mut self, term: &Term, at: usize) -> bool {
        let (schema, name) = (self.schema, self.names.get(at).copied());
        let accepts = name.is_some_and(|name| match term {
            Term::Element(head) => schema.stand_ins(*head).any(|id| schema[id].name == name),
            Term::Any(wildcard) => wildcard.allows(name),
            Term::Group(..) => false,
        });
        if accepts && at >= self.furthest.at {
            self.furthest.at = at + 1;
            self.furthest.expected.clear();
        } else if let Term::Element(head) = term
            && at == self.furthest.at
        {
            self.furthest.expected.push(schema[*head].name);
        }
        accepts
    }
}
