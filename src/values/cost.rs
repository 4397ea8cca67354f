//! How many elements the smallest tree of each type has. The cheapest choice always ends a recursion.

use foldhash::HashMap;

use crate::schema::{Compositor, ElementId, Particle, Schema, Term, TypeId};

/// The cost of what has no finite tree.
pub(super) const ENDLESS: u32 = u32::MAX;
/// The cost of an element that is nil: high, so that it is the last resort.
pub(super) const NIL: u32 = 1000;
/// Each round settles the types that are one level deeper.
const MAX_ROUNDS: usize = 100;

pub(super) struct Costs {
    of_types: Vec<u32>,
    subtypes: HashMap<TypeId, Vec<TypeId>>,
}

impl Costs {
    pub fn new(schema: &Schema) -> Self {
        let abstracts = schema.types().filter(|&ty| schema[ty].is_abstract);
        let subtypes = abstracts.map(|ty| (ty, schema.concrete_subtypes(ty).collect())).collect();
        let mut costs = Self { of_types: schema.types().map(|_| ENDLESS).collect(), subtypes };
        for _ in 0..MAX_ROUNDS {
            let before = costs.of_types.clone();
            for ty in schema.types() {
                costs.of_types[ty.index()] = match &schema[ty].particle {
                    _ if schema[ty].is_abstract => {
                        least(costs.subtypes(ty).iter().map(|&subtype| costs.of_type(subtype)))
                    }
                    Some(particle) => costs.of_particle(schema, particle),
                    None => 0,
                };
            }
            if costs.of_types == before {
                break;
            }
        }
        costs
    }

    /// The types that can stand in for an abstract one.
    pub fn subtypes(&self, ty: TypeId) -> &[TypeId] {
        self.subtypes.get(&ty).map_or(&[], Vec::as_slice)
    }

    pub fn of_type(&self, ty: TypeId) -> u32 {
        self.of_types[ty.index()]
    }

    pub fn of_element(&self, schema: &Schema, element: ElementId) -> u32 {
        let (ty, cost) = (schema[element].ty, self.of_type(schema[element].ty).saturating_add(1));
        if schema[element].nillable && !schema[ty].is_abstract { cost.min(NIL) } else { cost }
    }

    pub fn of_particle(&self, schema: &Schema, particle: &Particle) -> u32 {
        match particle.min {
            0 => 0,
            min => self.of_term(schema, &particle.term).saturating_mul(min),
        }
    }

    pub fn of_term(&self, schema: &Schema, term: &Term) -> u32 {
        let of_member = |member| self.of_particle(schema, member);
        match term {
            Term::Element(head) => {
                least(schema.stand_ins(*head).map(|it| self.of_element(schema, it)))
            }
            // More than a declared element, which says more.
            Term::Any(_) => 10,
            Term::Group(Compositor::Choice, members) => least(members.iter().map(of_member)),
            Term::Group(_, members) => members.iter().map(of_member).fold(0, u32::saturating_add),
        }
    }
}

fn least(costs: impl Iterator<Item = u32>) -> u32 {
    costs.min().unwrap_or(ENDLESS)
}
