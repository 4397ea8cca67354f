//! Which elements can lie inside which, by their local names.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

/// How many levels a `//` may skip and still be read as one plain path.
const MAX_ROUTE: usize = 8;

/// Stands for the element that an outline is of.
pub const TOP: &str = "";

/// A parent and a child.
pub type Edge = (&'static str, &'static str);

/// Every edge that can occur within an element, if they are known.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline(Option<Arc<BTreeSet<Edge>>>);

impl FromIterator<Edge> for Outline {
    fn from_iter<T: IntoIterator<Item = Edge>>(edges: T) -> Self {
        Self(Some(Arc::new(edges.into_iter().collect())))
    }
}

impl Outline {
    pub const UNKNOWN: Self = Self(None);

    pub fn join(&self, other: &Self) -> Self {
        self.with_content(TOP, other)
    }

    /// This outline, where the elements of a name may also hold what another outline allows.
    pub fn with_content(&self, name: &'static str, content: &Self) -> Self {
        let (Some(own), Some(added)) = (&self.0, &content.0) else { return Self::UNKNOWN };
        let moved = |&(parent, child): &Edge| (if parent == TOP { name } else { parent }, child);
        own.iter().copied().chain(added.iter().map(moved)).collect()
    }

    /// The outline of the children of a name.
    pub fn of_children(&self, name: &'static str) -> Self {
        let Some(edges) = &self.0 else { return Self::UNKNOWN };
        let inner = edges.iter().copied().filter(|edge| edge.0 != TOP);
        inner.chain(self.children(name).map(|child| (TOP, child))).collect()
    }

    /// The names on the way down to the parents of all the elements of a name, if there is one such
    /// way. Then `//name` is that path.
    pub fn route(&self, wanted: &str) -> Option<Vec<&'static str>> {
        self.0.as_ref()?;
        let mut route = Vec::new();
        while route.len() <= MAX_ROUTE {
            let parent = route.last().copied().unwrap_or(TOP);
            let mut holders = self.children(parent).filter(|child| self.holds(child, wanted));
            match (holders.next(), holders.next()) {
                (None, _) => return Some(route),
                (Some(only), None) if self.children(parent).all(|child| child != wanted) => {
                    route.push(only)
                }
                _ => return None,
            }
        }
        None
    }

    fn children(&self, parent: &'static str) -> impl Iterator<Item = &'static str> {
        let from_parent = self.0.iter().flat_map(move |edges| edges.range((parent, "")..));
        from_parent.take_while(move |edge| edge.0 == parent).map(|edge| edge.1)
    }

    fn holds(&self, outer: &'static str, wanted: &str) -> bool {
        let (mut pending, mut seen) = (vec![outer], HashSet::default());
        while let Some(parent) = pending.pop() {
            pending.extend(self.children(parent).filter(|child| seen.insert(*child)));
        }
        seen.contains(wanted)
    }
}
