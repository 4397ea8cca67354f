//! Which texts of the messages come from the table, and what their columns are called.

use indexmap::IndexMap;
use itertools::Itertools;

use super::conversation::{Conversation, Exchange, Place};
use super::drafts::FEW_LEAVES;
use crate::engine::Program;
use crate::values::Leaf;
use crate::xml::{Element, Name, Text};

/// The column that tells which of the tracks' activities a row takes part in.
pub const SCENARIO: &str = "scenario";

/// What BPELUnit's templates already mean by these names.
const RESERVED: &str = "scenario request baseURL putName testSuiteName testCaseCount testCaseName \
    partnerTrackName partnerTrackURL partnerTrackReceived partnerTrackSent collections xpath printer \
    convert math number date esc display sorter velocityCount foreach";

/// A leaf of a message that the suite sends, whatever the message's shape.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Spot<'a> {
    place: Place,
    fault: Option<usize>,
    location: &'a str,
}

impl<'a> Spot<'a> {
    fn of(exchange: &Exchange, leaf: &'a Leaf) -> Self {
        Self { place: exchange.place, fault: exchange.sent_fault, location: &leaf.location }
    }
}

/// Where a correlated text was seen before.
#[derive(Clone, PartialEq)]
enum Origin<'a> {
    Sent(Spot<'a>),
    /// In the first element or attribute of this name in what the process sent.
    Received(Place, Name),
}

struct Cells<'a> {
    leaf: &'a Leaf,
    is_in_small_message: bool,
    /// By row.
    texts: Vec<Option<&'a Text>>,
    /// The origins that hold in every row, the likeliest first.
    origins: Vec<Origin<'a>>,
    variable: Option<String>,
}

pub struct Columns<'a>(IndexMap<Spot<'a>, Cells<'a>>);

impl<'a> Columns<'a> {
    pub fn new(program: &Program, rows: &'a [Conversation<'a>]) -> Self {
        let mut spots = IndexMap::<Spot, Cells>::new();
        for (row, conversation) in rows.iter().enumerate() {
            for (at, exchange) in conversation.exchanges.iter().enumerate() {
                let Some(sent) = &exchange.sent else { continue };
                for (index, (leaf, text)) in sent.draft.leaves.iter().zip(&sent.texts).enumerate() {
                    let origins = match sent.correlated.contains(&index) {
                        true => origins(&conversation.exchanges[..=at], leaf, text),
                        false => Vec::new(),
                    };
                    let cells = spots.entry(Spot::of(exchange, leaf)).or_insert_with(|| Cells {
                        leaf,
                        is_in_small_message: sent.texts.len() <= FEW_LEAVES,
                        texts: vec![None; rows.len()],
                        origins: origins.clone(),
                        variable: None,
                    });
                    cells.origins.retain(|origin| origins.contains(origin));
                    cells.texts[row] = Some(text);
                }
            }
        }
        let mut columns = Self(spots);
        columns.name_variables(program);
        columns
    }

    fn name_variables(&mut self, program: &Program) {
        let origins =
            self.0.values().filter_map(|cells| cells.origins.first().cloned()).collect_vec();
        let mut taken: Vec<String> = RESERVED.split_whitespace().map_into().collect();
        for (spot, cells) in &mut self.0 {
            let mut texts = cells.texts.iter().flatten();
            let is_wanted = match cells.origins.first() {
                Some(origin) => matches!(origin, Origin::Received(..)),
                None => {
                    cells.is_in_small_message && spot.place.nth == Some(0)
                        || origins.contains(&Origin::Sent(spot.clone()))
                        || !texts.clone().all_equal()
                        || texts.any(|text| text.as_str().contains(['$', '#', '\\']))
                }
            };
            if is_wanted {
                let operation = program.interface.operations[spot.place.route.operation()].name;
                let short = identifier(cells.leaf.name.local());
                let long = identifier(&format!("{operation}_{short}"));
                let numbered = (2..).map(|number| format!("{long}{number}"));
                let mut names = [short, long.clone()].into_iter().chain(numbered);
                cells.variable = names.find(|name| !taken.contains(name));
                taken.extend(cells.variable.clone());
            }
        }
    }

    /// What stands in a template for a leaf of a message that is sent.
    pub fn content(&self, exchange: &Exchange, leaf: &'a Leaf, own: &Text) -> Text {
        let mut cells = &self.0[&Spot::of(exchange, leaf)];
        if let Some(Origin::Sent(origin)) = cells.origins.first() {
            cells = &self.0[origin];
        }
        cells.variable.as_ref().map_or_else(|| own.clone(), |name| format!("${name}").into())
    }

    /// The variables to take from what the process sends at a place, each with the name of its node.
    pub fn extractions(&self, place: Place) -> impl Iterator<Item = (&str, Name)> {
        self.0.values().filter_map(move |cells| match cells.origins.first()? {
            Origin::Received(from, name) if *from == place => {
                Some((cells.variable.as_deref()?, *name))
            }
            _ => None,
        })
    }

    /// Each column's name and cells. A row that does not send a message has plain values for it.
    pub fn table(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        self.0.values().filter(|cells| cells.origins.is_empty()).filter_map(|cells| {
            let texts = cells.texts.iter().map(|text| text.unwrap_or(&cells.leaf.text).to_string());
            Some((cells.variable.as_deref()?, texts.collect()))
        })
    }
}

/// Where the text of a leaf of the last exchange appeared before: best in a namesake, and best in
/// what the suite itself sent.
fn origins<'a>(exchanges: &'a [Exchange<'a>], leaf: &Leaf, text: &Text) -> Vec<Origin<'a>> {
    let mut found = Vec::new();
    for (at, exchange) in exchanges.iter().enumerate() {
        if let Some(sent) = exchange.sent.as_ref().filter(|_| at + 1 < exchanges.len()) {
            let free = (0..sent.texts.len()).filter(|index| !sent.correlated.contains(index));
            let equal = free.filter(|&index| sent.texts[index] == *text);
            let leaves = equal.map(|index| &sent.draft.leaves[index]);
            found.extend(leaves.map(|it| (it.name, Origin::Sent(Spot::of(exchange, it)))));
        }
        let has_come = !exchange.place.is_request || exchange.answered_before < exchanges.len();
        if let Some(Ok(message)) = exchange.received.as_ref().filter(|_| has_come) {
            let firsts = named_texts(message).into_iter().unique_by(|(name, _)| name.local());
            let equal = firsts.filter(|(_, own)| own == text);
            found.extend(equal.map(|(name, _)| (name, Origin::Received(exchange.place, name))));
        }
    }
    found.sort_by_key(|(name, origin)| {
        (name.local() != leaf.name.local(), matches!(origin, Origin::Received(..)))
    });
    found.into_iter().map(|(_, origin)| origin).collect()
}

/// The elements and attributes below an element, in document order, with their string values.
fn named_texts(parent: &Element) -> Vec<(Name, Text)> {
    let of_child = |child: &Element| {
        let attributes = child.attributes().iter().map(|it| (it.name, it.value.clone()));
        let own = std::iter::once((child.name(), child.text())).chain(attributes);
        own.chain(named_texts(child)).collect_vec()
    };
    parent.elements().flat_map(of_child).collect()
}

/// A name that Velocity, XPath and TOML all take as it is.
pub fn identifier(name: &str) -> String {
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name
    } else {
        format!("v{name}")
    }
}
