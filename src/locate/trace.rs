//! Dynamic slices: for each value of a run, the statements and copies that it came from.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::access::{Access, Accesses};
use crate::bpel;
use crate::engine::{Coverage, Event, FrameId, Id, Machine, Observer, Program};
use crate::xml::{Node, Tag, TagId};

/// The tags that something depends on, as sets of their indices.
#[derive(Clone, Default)]
pub struct Slice {
    /// By the flow of data alone.
    pub data: Coverage,
    /// Through conditions too.
    pub all: Coverage,
}

impl Slice {
    pub fn unite(&mut self, other: &Self) {
        self.data.unite(&other.data);
        self.all.unite(&other.all);
    }
}

type Write = (Access, Rc<Slice>);

/// A message that left the process.
struct Sent {
    /// What decided that it was sent.
    cause: Slice,
    /// The writes that made it up, and the names of its elements.
    writes: Vec<Write>,
    names: BTreeSet<&'static str>,
}

/// What does not change from run to run, worked out as it is needed.
#[derive(Default)]
pub struct Facts {
    accesses: HashMap<TagId, Rc<Accesses>>,
    /// For a condition, the variables that it may keep from being written.
    guarded: HashMap<TagId, Rc<[TagId]>>,
}

pub struct Trace<'a> {
    program: &'a Program,
    facts: &'a mut Facts,
    /// For each variable, the writes that still show, the latest last.
    writes: HashMap<TagId, Vec<Write>>,
    /// What the conditions that guard a variable depend on.
    guards: HashMap<TagId, Coverage>,
    /// What an activity's last decision depended on.
    decided: HashMap<TagId, Coverage>,
    sent: Vec<Sent>,
    fault: Slice,
    /// The copy under way.
    copying: Option<TagId>,
    pub decisions: Vec<(Id, bool)>,
}

impl<'a> Trace<'a> {
    pub fn new(program: &'a Program, facts: &'a mut Facts) -> Self {
        let (writes, guards, decided) = Default::default();
        Self {
            program,
            facts,
            writes,
            guards,
            decided,
            sent: Vec::new(),
            fault: Slice::default(),
            copying: None,
            decisions: Vec::new(),
        }
    }

    /// What the elements with these names depend on, in the messages that the run sent. With no
    /// such element, it is what decided which messages were sent, and any fault.
    pub fn slice(&self, names: &[String]) -> Slice {
        let mut slice = Slice::default();
        let mentions = |name: &String, write: &Write| write.0.path.contains(name);
        let holders = self
            .sent
            .iter()
            .cartesian_product(names)
            .filter(|(sent, name)| sent.names.contains(name.as_str()));
        let holders = holders.collect_vec();
        for (sent, name) in &holders {
            let is_specific = sent.writes.iter().any(|write| mentions(name, write));
            sent.writes
                .iter()
                .filter(|write| !is_specific || mentions(name, write))
                .for_each(|write| slice.unite(&write.1));
            slice.all.unite(&sent.cause.all);
        }
        if holders.is_empty() {
            self.sent.iter().for_each(|sent| slice.unite(&sent.cause));
            self.decided.values().for_each(|decision| slice.all.unite(decision));
            slice.unite(&self.fault);
        }
        slice
    }

    fn accesses(&mut self, tag: Tag) -> Rc<Accesses> {
        self.facts.accesses.entry(tag.id()).or_insert_with(|| Rc::new(Accesses::of(tag))).clone()
    }

    /// The slice of a tag's own action, with these reads.
    fn action(&self, tag: Tag, reads: &[Access]) -> Slice {
        let mut own = Coverage::new(tag.id().index() + 1);
        for tag in [Some(tag), bpel::statement_of(tag)].into_iter().flatten() {
            own.insert(tag.id().index() as u32);
        }
        let mut slice = Slice { data: own.clone(), all: own };
        tag.ancestors()
            .filter_map(|outer| self.decided.get(&outer.id()))
            .for_each(|decision| slice.all.unite(decision));
        for read in reads {
            self.visible(read).for_each(|write| slice.unite(&write.1));
            self.guards.get(&read.variable).into_iter().for_each(|guard| slice.all.unite(guard));
        }
        slice
    }

    fn visible(&self, read: &Access) -> impl Iterator<Item = &Write> {
        let writes = self.writes.get(&read.variable).into_iter().flatten().rev();
        writes
            .filter(|write| write.0.overlaps(read))
            .take_while_inclusive(|write| !write.0.hides(read))
    }

    fn write(&mut self, targets: &[Access], slice: Slice) {
        let slice = Rc::new(slice);
        for target in targets {
            if target.is_exact && target.path.is_empty() {
                self.guards.remove(&target.variable);
            }
            let writes = self.writes.entry(target.variable).or_default();
            writes.retain(|write| !target.hides(&write.0));
            match writes.last_mut().filter(|last| last.0 == *target) {
                Some(last) => Rc::make_mut(&mut last.1).unite(&slice),
                None => writes.push((target.clone(), slice.clone())),
            }
        }
    }

    fn decide(&mut self, condition: Tag) {
        let reads = self.accesses(condition);
        let slice = self.action(condition, &reads.reads).all;
        let Some(activity) = condition.ancestors().find(|outer| bpel::is_activity(*outer)) else {
            return;
        };
        let guarded = self
            .facts
            .guarded
            .entry(condition.id())
            .or_insert_with(|| guarded_by(condition, activity));
        guarded.iter().for_each(|variable| self.guards.entry(*variable).or_default().unite(&slice));
        self.decided.entry(activity.id()).or_default().unite(&slice);
    }

    fn enter(&mut self, id: Id, machine: &Machine, frame: FrameId) {
        let tag = self.program.tag(id);
        let tag = bpel::statement_of(tag).unwrap_or(tag);
        let accesses = self.accesses(tag);
        if let Some(traffic) = self.program.variant().activity(id).sent() {
            let values = traffic
                .transfer
                .variables()
                .filter_map(|variable| machine.peek(frame, variable.slot));
            let mut names: BTreeSet<_> =
                traffic.message.parts.iter().map(|part| part.element_name().local()).collect();
            values.for_each(|value| add_names(value, &mut names));
            let mut writes =
                accesses.reads.iter().flat_map(|read| self.visible(read)).cloned().collect_vec();
            let guards = accesses
                .reads
                .iter()
                .filter_map(|read| self.guards.get(&read.variable))
                .collect_vec();
            writes.iter_mut().for_each(|write| {
                guards.iter().for_each(|guard| Rc::make_mut(&mut write.1).all.unite(guard))
            });
            self.sent.push(Sent { cause: self.action(tag, &[]), writes, names });
        }
        // A mock's answer does not follow from the request, but a real partner's would.
        let mut slice = self.action(tag, &accesses.reads);
        if tag.local() == "invoke" {
            slice.data = self.action(tag, &[]).data;
        }
        if tag.local() == "forEach" {
            self.decided.insert(tag.id(), slice.all.clone());
        }
        self.write(&accesses.writes, slice);
    }
}

impl Observer for Trace<'_> {
    fn observe(&mut self, event: Event, machine: &Machine, frame: FrameId) {
        let document = &self.program.process.document;
        match event {
            Event::Entered(id) => {
                self.copying = None;
                self.enter(id, machine, frame);
            }
            Event::Copying(copy) => self.copying = Some(copy.tag),
            Event::Wrote(..) => {
                if let Some(copy) = self.copying.take().map(|copy| document.tag(copy)) {
                    let accesses = self.accesses(copy);
                    self.write(&accesses.writes, self.action(copy, &accesses.reads));
                }
            }
            Event::Decided(condition, value) => {
                self.decisions.push((condition.id, value));
                self.decide(self.program.tag(condition.id));
            }
            Event::Faulted(id, _) => {
                let tag =
                    self.copying.take().map_or(self.program.tag(id), |copy| document.tag(copy));
                let conditions = tag.children().filter(|child| bpel::is_condition(*child));
                for part in std::iter::once(tag).chain(conditions) {
                    let accesses = self.accesses(part);
                    self.fault.unite(&self.action(part, &accesses.reads));
                }
            }
            Event::Completed(_) => {}
        }
    }
}

/// The variables written by what a condition decides on: its activity; all of the flow, for a
/// link's; and all of the scope, if the activity can leave it.
fn guarded_by(condition: Tag, activity: Tag) -> Rc<[TagId]> {
    let leaves =
        bpel::walk(activity).any(|inner| matches!(inner.local(), "throw" | "rethrow" | "exit"));
    let region = match condition.local() {
        "condition" if !leaves => Some(activity),
        "condition" => activity.ancestors().find(|outer| bpel::is_scope(*outer)),
        _ => activity.ancestors().find(|outer| outer.child("links").is_some()),
    };
    let actions = bpel::walk(region.unwrap_or(activity))
        .filter(|tag| bpel::is_activity(*tag) || tag.local() == "copy");
    actions.flat_map(|tag| Accesses::of(tag).writes).map(|write| write.variable).unique().collect()
}

fn add_names(node: &Node, names: &mut BTreeSet<&'static str>) {
    if let Node::Element(element) = node {
        names.insert(element.name().local());
        names.extend(element.attributes().iter().map(|attribute| attribute.name.local()));
        element.children().iter().for_each(|child| add_names(child, names));
    }
}
