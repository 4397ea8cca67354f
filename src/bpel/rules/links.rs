//! Rules about links, and the order that they impose.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Checker, repeats};
use crate::bpel::{activities, declarations, is_activity, is_scope, walk};
use crate::xml::{Tag, TagId};

/// The activities at the ends of a link.
#[derive(Default)]
struct Ends<'a> {
    sources: Vec<Tag<'a>>,
    targets: Vec<Tag<'a>>,
}

#[derive(Clone, Copy)]
struct Link<'a> {
    declaration: Tag<'a>,
    source: Tag<'a>,
    target: Tag<'a>,
}

impl<'a> Checker<'a> {
    /// Checks the links within a tag that no flow with links encloses.
    pub(super) fn links(&mut self, top: Tag<'a>) {
        let mut declared = IndexMap::<(TagId, &str), (Tag, Ends)>::new();
        for activity in walk(top).filter(|tag| is_activity(*tag)) {
            self.unique("SA00068", declarations(activity, "source"), "linkName");
            self.unique("SA00069", declarations(activity, "target"), "linkName");
            for end in declarations(activity, "source").chain(declarations(activity, "target")) {
                let Some(name) = end.attribute("linkName") else { continue };
                match activity.ancestors().find(|flow| declared.contains_key(&(flow.id(), name))) {
                    None => self.report(
                        "SA00065",
                        end,
                        format!("no enclosing flow declares the link `{name}`"),
                    ),
                    Some(flow) => {
                        self.repeated_end(end, flow, name);
                        let ends = &mut declared[&(flow.id(), name)].1;
                        if end.local() == "source" { &mut ends.sources } else { &mut ends.targets }
                            .push(activity);
                    }
                }
            }
            if activity.local() == "flow" {
                self.unique("SA00064", declarations(activity, "link"), "name");
                for link in declarations(activity, "link") {
                    let key = (activity.id(), link.attribute("name").unwrap_or_default());
                    declared.entry(key).or_insert((link, Ends::default()));
                }
            }
        }
        let mut links = Vec::new();
        for ((_, name), (declaration, ends)) in declared {
            match (&*ends.sources, &*ends.targets) {
                (&[source], &[target]) => links.push(Link { declaration, source, target }),
                _ => {
                    let message =
                        format!("the link `{name}` needs exactly one source and one target");
                    self.report("SA00066", declaration, message);
                }
            }
        }
        for link in repeats(links.iter(), |link| Some((link.source.id(), link.target.id()))) {
            self.report(
                "SA00067",
                link.declaration,
                "another link already joins the same two activities",
            );
        }
        links.iter().for_each(|link| self.handler_crossing(*link));
        if !links.is_empty() {
            self.cycles(top, &links);
        }
    }

    fn repeated_end(&mut self, end: Tag, flow: Tag, name: &str) {
        let mut between = end.ancestors().skip(2).take_while(|outer| *outer != flow);
        let is_closed = |outer: &Tag| {
            matches!(
                outer.local(),
                "while" | "repeatUntil" | "forEach" | "eventHandlers" | "compensationHandler"
            )
        };
        if let Some(closed) = between.find(is_closed) {
            let message = format!(
                "the link `{name}` must be declared inside the `{}` that uses it",
                closed.local()
            );
            self.report("SA00070", end, message);
        }
    }

    fn handler_crossing(&mut self, Link { declaration, source, target }: Link<'a>) {
        let handlers = |inside: Tag<'a>, outside: Tag<'a>| {
            let own =
                inside.ancestors().take_while(move |outer| !outside.lineage().contains(outer));
            own.filter(|outer| matches!(outer.local(), "catch" | "catchAll" | "terminationHandler"))
        };
        let leads_into_own_scope = |handler: Tag| {
            let scope = handler.ancestors().find(|outer| outer.local() != "faultHandlers");
            scope.is_some_and(|scope| target.lineage().contains(&scope))
        };
        if handlers(target, source).next().is_some()
            || handlers(source, target).any(leads_into_own_scope)
        {
            let message = "a link may only leave a fault or termination handler, for a target outside that handler's scope";
            self.report("SA00071", declaration, message);
        }
    }

    fn cycles(&mut self, top: Tag<'a>, links: &[Link<'a>]) {
        let mut order = Order::of_structure(top, |_| false);
        links.iter().for_each(|link| order.add(order.end(link.source), order.start(link.target)));
        let stuck = order.stuck();
        let closes_cycle = |link: &&Link| {
            let start = order.start(link.target);
            stuck.contains(&start) && order.leads(start, order.end(link.source))
        };
        if let Some(link) = links.iter().find(closes_cycle) {
            let message = "links make a cycle, so that an activity waits for itself";
            return self.report("SA00072", link.declaration, message);
        }
        let mut peers = Order::of_structure(top, is_scope);
        for link in links {
            let (source, target) = (peer(link.source, link.target), peer(link.target, link.source));
            peers.add(peers.end(source), peers.start(target));
        }
        let stuck = peers.stuck();
        let scopes = walk(top).filter(|tag| is_scope(*tag) && stuck.contains(&peers.start(*tag)));
        let is_mutual = |&(first, second): &(Tag, Tag)| {
            let (first, second) = (peers.start(first), peers.start(second));
            peers.leads(first, second) && peers.leads(second, first)
        };
        if let Some((scope, _)) =
            scopes.collect_vec().into_iter().tuple_combinations().find(is_mutual)
        {
            let message = "this scope and a peer each wait for the other, so they have no order of compensation";
            self.report("SA00082", scope, message);
        }
    }
}

/// The outermost scope that holds one end of a link and not the other, or else that end.
fn peer<'a>(end: Tag<'a>, other: Tag<'a>) -> Tag<'a> {
    let own = end.ancestors().take_while(|outer| !other.lineage().contains(outer));
    own.filter(|outer| is_scope(*outer)).last().unwrap_or(end)
}

/// The start (false) or the end (true) of an activity.
type Moment = (TagId, bool);

/// Which moments must come before which.
struct Order {
    after: HashMap<Moment, Vec<Moment>>,
    /// Which activities count as a single moment, with no order between it and their content.
    is_atom: fn(Tag) -> bool,
}

impl Order {
    fn of_structure(top: Tag, is_atom: fn(Tag) -> bool) -> Self {
        let mut order = Self { after: HashMap::default(), is_atom };
        for activity in walk(top).filter(|tag| is_activity(*tag)) {
            if !is_atom(activity) {
                order.add(order.start(activity), order.end(activity));
            }
            if let Some(outer) = activity.ancestors().find(|outer| is_activity(*outer))
                && !is_atom(outer)
            {
                order.add(order.start(outer), order.start(activity));
                order.add(order.end(activity), order.end(outer));
            }
            if activity.local() == "sequence" {
                for (first, second) in activities(activity).tuple_windows() {
                    order.add(order.end(first), order.start(second));
                }
            }
        }
        order
    }

    fn start(&self, activity: Tag) -> Moment {
        (activity.id(), false)
    }

    fn end(&self, activity: Tag) -> Moment {
        (activity.id(), !(self.is_atom)(activity))
    }

    fn add(&mut self, earlier: Moment, later: Moment) {
        self.after.entry(earlier).or_default().push(later);
    }

    fn next(&self, moment: Moment) -> impl Iterator<Item = Moment> {
        self.after.get(&moment).into_iter().flatten().copied()
    }

    /// The moments that never come, because they are on a cycle or after one.
    fn stuck(&self) -> HashSet<Moment> {
        let mut awaited = self.after.values().flatten().copied().counts();
        let mut ready =
            self.after.keys().filter(|moment| !awaited.contains_key(moment)).copied().collect_vec();
        while let Some(moment) = ready.pop() {
            for later in self.next(moment) {
                if *awaited.entry(later).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.push(later);
                }
            }
        }
        awaited.into_iter().filter(|(_, count)| *count > 0).map(|(moment, _)| moment).collect()
    }

    fn leads(&self, from: Moment, to: Moment) -> bool {
        let (mut seen, mut pending) = (HashSet::default(), vec![from]);
        while let Some(moment) = pending.pop() {
            pending.extend(self.next(moment).filter(|later| seen.insert(*later)));
        }
        seen.contains(&to)
    }
}
