//! Schema-valid messages for the search to start from.

use std::sync::Arc;

use elsa::FrozenMap;
use itertools::Itertools;

use super::clues::Clues;
use crate::bpel::Process;
use crate::soap;
use crate::values::{Leaf, Values, rng};
use crate::wsdl::Message;
use crate::xml::{Element, Name, Node, Text};

/// A message with at most this many values is sent in full, and has a column for each.
pub const FEW_LEAVES: usize = 16;
/// How many random shapes each message gets, for the sake of its choices and lists.
const RANDOM_SHAPES: u64 = 6;
/// A random shape with more values than this is not worth reading.
const MAX_RANDOM_LEAVES: usize = 60;

/// One shape of a message, with plain values.
pub struct Draft {
    pub message: Arc<Message>,
    pub data: Element,
    pub leaves: Vec<Leaf>,
}

impl Draft {
    /// The message with a text for each leaf.
    pub fn filled(&self, texts: &[Text]) -> Element {
        let mut data = self.data.clone();
        for (leaf, text) in self.leaves.iter().zip(texts).filter(|(leaf, text)| leaf.text != **text)
        {
            leaf.set(&mut data, text.clone());
        }
        data
    }
}

pub struct Drafts<'a> {
    pub values: Values<'a>,
    pub clues: Clues,
    made: FrozenMap<Name, Vec<Draft>>,
}

impl<'a> Drafts<'a> {
    pub fn new(process: &'a Process) -> Self {
        let clues = Clues::of_process(process);
        let values = Values::new(&process.contracts.schema, clues.constants.iter().cloned());
        Self { values, clues, made: FrozenMap::new() }
    }

    /// The shapes of a message. The first has the optional parts that the process mentions.
    pub fn of(&self, message: &Arc<Message>) -> &[Draft] {
        self.made
            .get(&message.name)
            .unwrap_or_else(|| self.made.insert(message.name, self.make(message)))
    }

    fn make(&self, message: &Arc<Message>) -> Vec<Draft> {
        let (values, name, ty) = (&self.values, soap::literal_name(), message.ty);
        let has_at_most = |most| move |data: &Element| values.leaves(data, ty).len() <= most;
        let fullest = values.fullest(name, ty);
        let usual = Some(fullest.clone()).filter(has_at_most(FEW_LEAVES));
        let usual =
            usual.unwrap_or_else(|| values.with_parts(name, ty, &|it| self.clues.mentions(it)));
        let random = (0..RANDOM_SHAPES).map(|seed| values.random(name, ty, &mut rng(seed), 4));
        let counted = (self.clues.counts.iter())
            .map(|(local, times)| repeated(&usual, local, *times))
            .filter(|data| values.schema().validate(data, ty).is_ok())
            .collect_vec();
        let shapes = [usual, values.minimal(name, ty), fullest].into_iter();
        let shapes = shapes.chain(random.filter(has_at_most(MAX_RANDOM_LEAVES))).chain(counted);
        let draft =
            |data| Draft { message: message.clone(), leaves: values.leaves(&data, ty), data };
        shapes.map(|data| self.plain(data, message)).unique().map(draft).collect()
    }

    /// Gives the leaves readable values. Numbers differ, so that taking one for another shows.
    fn plain(&self, mut data: Element, message: &Message) -> Element {
        let schema = self.values.schema();
        let mut numbers = (2..10).cycle().map(f64::from).map(Text::from);
        for leaf in self.values.leaves(&data, message.ty) {
            let space = self.values.space(leaf.ty);
            let number = schema.is_numeric(leaf.ty).then(|| numbers.next()).flatten();
            let number = number.filter(|number| space.allows(&number.as_str()));
            if !schema.is_built_on(leaf.ty, "ID") {
                leaf.set(&mut data, number.unwrap_or_else(|| space.plain(leaf.name.local())));
            }
        }
        data
    }
}

/// A tree in which the outermost elements of a local name each come so many times.
fn repeated(tree: &Element, local: &str, times: usize) -> Element {
    let children = tree.children().iter().flat_map(|child| match child.as_element() {
        Some(inner) if inner.name().local() == local => vec![child.clone(); times],
        Some(inner) => vec![Node::from(repeated(inner, local, times))],
        None => vec![child.clone()],
    });
    let attributes = tree.attributes().iter().cloned();
    Element::build(tree.name(), tree.namespaces(), attributes.collect(), children.collect())
}
