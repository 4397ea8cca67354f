//! Values that a schema allows: plain, full or random ones, and smaller versions of them.
//!
//! [`Values`] makes trees, and has a [`Space`] for each simple type. All of it is a function of
//! the seed. Where a schema allows no value that can be found, the result is the nearest miss.

mod cost;
mod domain;
mod leaf;
mod line;
mod shrink;
mod space;
mod strings;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::{Arc, OnceLock};

use elsa::sync::FrozenMap;
use rand::SeedableRng;

pub use domain::Domain;
pub use leaf::Leaf;
pub use shrink::sublist;
pub use space::Space;

use self::cost::Costs;
use crate::schema::{Schema, TypeId};
use crate::xml::Text;

/// The source of chance. A seed gives the same numbers on every machine.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

/// Makes and shrinks the values of one schema. Keep it: it remembers what it has worked out.
pub struct Values<'a> {
    schema: &'a Schema,
    hints: Arc<[Text]>,
    spaces: FrozenMap<TypeId, Box<Space<'a>>>,
    costs: OnceLock<Costs>,
}

impl<'a> Values<'a> {
    /// Random values favour the hints, such as a process's constants, and their neighbours.
    pub fn new(schema: &'a Schema, hints: impl IntoIterator<Item = Text>) -> Self {
        let hints = hints.into_iter().collect();
        Self { schema, hints, spaces: FrozenMap::new(), costs: OnceLock::new() }
    }

    pub fn schema(&self) -> &'a Schema {
        self.schema
    }

    /// The texts of a simple type. Any other type takes any string.
    pub fn space(&self, ty: TypeId) -> &Space<'a> {
        self.spaces.get(&ty).unwrap_or_else(|| {
            self.spaces.insert(ty, Box::new(self.space_within(ty, &Domain::default())))
        })
    }

    /// The texts that both the type and the user's domain allow.
    pub fn space_within(&self, ty: TypeId, domain: &Domain) -> Space<'a> {
        Space::new(self.schema, ty, domain, &self.hints)
    }

    fn costs(&self) -> &Costs {
        self.costs.get_or_init(|| Costs::new(self.schema))
    }
}
