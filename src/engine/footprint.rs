//! Which activities can conflict with a concurrent one, so that the schedule may matter.

use std::collections::BTreeMap;

use super::model::{
    Activity, Copy, Expression, From, Function, Kind, Location, PROCESS, Slot, To, Traffic,
};
use super::{Id, Variant};

/// Something that concurrent activities can share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// A variable, a correlation set or a partner link's endpoint.
    Slot(Slot),
    /// The order of the messages on a partner link.
    Link(usize),
}

/// What an activity's own steps touch.
#[derive(Default)]
struct Touches<'a> {
    /// Each with whether it is changed, and its name.
    resources: Vec<(Resource, bool, &'a str)>,
    calls_extensions: bool,
}

impl Copy {
    /// The slots that it reads or writes. `None` if it calls extension functions, which may
    /// depend on more.
    pub(super) fn slots(&self) -> Option<Vec<Slot>> {
        let mut touches = Touches::default();
        touches.copy(self);
        let slots = touches.resources.into_iter().filter_map(|(resource, ..)| match resource {
            Resource::Slot(slot) => Some(slot),
            Resource::Link(_) => None,
        });
        (!touches.calls_extensions).then(|| slots.collect())
    }
}

impl<'a> Touches<'a> {
    fn of(activity: &'a Activity, variant: Variant<'a>) -> Self {
        let mut touches = Self::default();
        let link = |index: usize| {
            (Resource::Link(index), true, variant.interface().links[index].name.local())
        };
        let transitions = activity
            .links
            .iter()
            .flat_map(|links| &links.sources)
            .filter_map(|source| source.1.as_ref());
        transitions.for_each(|condition| touches.expression(&condition.expression));
        match &activity.kind {
            Kind::Assign { copies, validated } => {
                copies.iter().for_each(|copy| touches.copy(copy));
                validated
                    .iter()
                    .for_each(|variable| touches.slot(variable.slot, false, &variable.name));
            }
            Kind::Throw { data: Some(variable), .. } => {
                touches.slot(variable.slot, false, &variable.name)
            }
            Kind::Reply(reply) => {
                touches.resources.push(link(reply.exchange.route.link()));
                touches.traffic(&reply.response, false);
            }
            Kind::Invoke(invoke) => {
                touches.resources.push(link(invoke.route.link()));
                touches.slot(invoke.link, false, link(invoke.route.link()).2);
                touches.traffic(&invoke.request, false);
                invoke.response.iter().for_each(|response| touches.traffic(response, true));
            }
            Kind::If(branches) => branches
                .iter()
                .flat_map(|branch| &branch.0)
                .for_each(|condition| touches.expression(&condition.expression)),
            Kind::Loop { condition, .. } => touches.expression(&condition.expression),
            Kind::ForEach(each) => [&each.first, &each.last]
                .into_iter()
                .chain(&each.branches)
                .for_each(|bound| touches.expression(bound)),
            Kind::Scope(scope) => scope.initialisers.iter().for_each(|copy| touches.copy(copy)),
            _ => {}
        }
        for events in activity.events().iter() {
            events.messages.iter().for_each(|inbound| touches.traffic(&inbound.request, true));
            events
                .alarms
                .iter()
                .flat_map(|alarm| alarm.first.iter().chain(&alarm.repeat))
                .for_each(|time| touches.expression(time));
        }
        touches
    }

    fn slot(&mut self, slot: Slot, writes: bool, name: &'a str) {
        self.resources.push((Resource::Slot(slot), writes, name));
    }

    fn expression(&mut self, expression: &'a Expression) {
        for operand in &expression.operands {
            self.slot(operand.slot, false, crate::bpel::split_variable(&operand.name).0);
        }
        self.calls_extensions |= !expression.functions.is_empty();
        for function in &expression.functions {
            if let Function::Property(location, _) = function {
                self.location(location, false);
            }
        }
    }

    fn location(&mut self, location: &'a Location, writes: bool) {
        self.slot(location.variable.slot, writes, &location.variable.name);
        location.query.iter().for_each(|query| self.expression(&query.expression));
    }

    fn copy(&mut self, copy: &'a Copy) {
        match &copy.from {
            From::Location(location) => self.location(location, false),
            From::Expression(expression) => self.expression(expression),
            From::Endpoint { slot: Some(slot), .. } => self.slot(*slot, false, "an endpoint"),
            _ => {}
        }
        match &copy.to {
            To::Location(location) => self.location(location, true),
            To::Endpoint(slot) => self.slot(*slot, true, "an endpoint"),
        }
    }

    fn traffic(&mut self, traffic: &'a Traffic, comes_in: bool) {
        for variable in traffic.transfer.variables() {
            self.slot(variable.slot, comes_in, &variable.name);
        }
        for correlation in &traffic.correlations {
            self.slot(
                correlation.set,
                correlation.initiate != super::model::Initiate::No,
                &correlation.name,
            );
        }
    }
}

/// An activity's use of a resource.
#[derive(Clone, Copy)]
struct Use<'a> {
    activity: Id,
    writes: bool,
    name: &'a str,
    /// The isolated scope around it. Taking that scope's turn is what conflicts.
    isolation: Option<Id>,
}

type Uses<'a> = BTreeMap<Resource, Vec<Use<'a>>>;

/// The activities of a variant that conflict with some concurrent activity.
#[derive(Default)]
pub struct Conflicts {
    /// For each such activity, one that it conflicts with and the name of what they share.
    rivals: BTreeMap<Id, Vec<(Id, String)>>,
    /// Those that conflict with no step directly, but whose turn decides the order of such steps.
    gates: Vec<Id>,
}

/// How many rivals of an activity are kept for naming a race.
const MAX_RIVALS: usize = 16;

impl Conflicts {
    pub fn of(variant: Variant) -> Self {
        let mut conflicts = Self::default();
        conflicts.visit(variant, PROCESS, None, false);
        conflicts
    }

    pub fn is_empty(&self) -> bool {
        self.rivals.is_empty()
    }

    pub fn involves(&self, activity: Id) -> bool {
        self.rivals.contains_key(&activity) || self.gates.contains(&activity)
    }

    /// Activities that conflict with this one, each with the name of what they share.
    pub fn rivals(&self, activity: Id) -> &[(Id, String)] {
        self.rivals.get(&activity).map_or(&[], Vec::as_slice)
    }

    /// The uses within an activity, if something may run beside it.
    fn visit<'a>(
        &mut self,
        variant: Variant<'a>,
        id: Id,
        mut isolation: Option<Id>,
        is_beside: bool,
    ) -> Uses<'a> {
        let activity = variant.activity(id);
        let handlers: Vec<Id> = if let Kind::Scope(scope) = &activity.kind {
            scope.events.bodies().collect()
        } else {
            Vec::new()
        };
        let (is_concurrent, repeated) = match &activity.kind {
            Kind::Flow(_) => (true, Vec::new()),
            Kind::ForEach(each) if each.is_parallel => (true, vec![each.body]),
            _ => (!handlers.is_empty(), handlers),
        };
        if matches!(&activity.kind, Kind::Scope(scope) if scope.is_isolated) {
            isolation = Some(id);
        }
        let mut all = Uses::new();
        for child in activity.children() {
            let uses = self.visit(variant, child, isolation, is_beside || is_concurrent);
            if repeated.contains(&child) {
                // What the repeated scope declares, each of its instances has to itself.
                let inner: Vec<_> = variant.subtree(child).collect();
                let mut shared = uses.clone();
                shared.retain(|resource, _| !matches!(resource, Resource::Slot(slot) if inner.contains(&slot.owner)));
                self.compare(&shared, &shared);
            }
            if is_concurrent {
                self.compare(&uses, &all);
            }
            uses.into_iter()
                .for_each(|(resource, uses)| all.entry(resource).or_default().extend(uses));
        }
        if !is_beside {
            return Uses::new();
        }
        for (resource, writes, name) in Touches::of(activity, variant).resources {
            all.entry(resource).or_default().push(Use { activity: id, writes, name, isolation });
        }
        all
    }

    fn compare(&mut self, these: &Uses, others: &Uses) {
        for (these, others) in
            these.iter().filter_map(|(resource, these)| Some((these, others.get(resource)?)))
        {
            for (side, opposite) in [(these, others), (others, these)] {
                for this in side {
                    let rivals = opposite
                        .iter()
                        .filter(|other| this.writes || other.writes)
                        .take(MAX_RIVALS);
                    for other in rivals {
                        let known = self.rivals.entry(this.activity).or_default();
                        if known.len() < MAX_RIVALS
                            && known.iter().all(|rival| rival.0 != other.activity)
                        {
                            known.push((other.activity, this.name.into()));
                        }
                        self.gates
                            .extend(this.isolation.filter(|scope| !self.gates.contains(scope)));
                    }
                }
            }
        }
    }
}
