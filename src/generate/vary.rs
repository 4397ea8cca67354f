//! Random changes to an input: its values, shapes, faults, delays and requests.

use std::time::Duration;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::bench::Bench;
use super::input::{Input, content, content_mut, whole};
use super::space::Field;
use super::steer::with_twins;
use crate::engine::Engine;
use crate::soap::{self, Fault, Payload};
use crate::suite::{Act, PortId};
use crate::values::Rng;
use crate::xml::{Element, Text};

/// Texts that many types allow and that XPath reads in its own way.
const AWKWARD: [&str; 9] = ["", "0", "1", "-1", "0.5", "true", "false", "NaN", "INF"];
const MAX_SMALL: u8 = 10;
const MAX_REQUESTS: usize = 12;
/// The most items that are added to a list at once.
const MAX_REPEATS: f64 = 100.0;
/// A message may grow to this many bytes, or stay as large as it is.
const MAX_WEIGHT: usize = 32_000;
const MAX_DELAY: Duration = Duration::from_secs(360 * 86_400);

/// One line of search, with its own chance and its count of runs.
pub struct Explorer<'b> {
    pub bench: &'b Bench<'b>,
    pub rng: Rng,
    pub runs: u64,
    /// How far ahead the process has been seen to set alarms.
    pub alarms: Vec<Duration>,
    /// Whether it may write `+5`, which is valid, and which XPath 1.0 reads as NaN.
    pub adds_signs: bool,
}

impl<'b> Explorer<'b> {
    pub fn new(bench: &'b Bench<'b>, rng: Rng) -> Self {
        Self { bench, rng, runs: 0, alarms: Vec::new(), adds_signs: false }
    }

    /// An input with a few changes, some of them perhaps taken from another.
    pub fn vary(&mut self, input: &Input, other: &Input) -> Input {
        let (mut varied, wanted) = (input.clone(), 1 << self.rng.random_range(0..3));
        let changes = (0..8 * wanted).filter_map(|_| self.change(&mut varied, other));
        changes.take(wanted).for_each(drop);
        varied
    }

    /// None if the change that was drawn does not apply.
    fn change(&mut self, input: &mut Input, other: &Input) -> Option<()> {
        let index = self.rng.random_range(0..input.acts.len().max(1));
        match self.rng.random_range(0..if self.adds_signs { 28 } else { 24 }) {
            0 | 1 => self.add_request(input),
            2 => self.rearrange_requests(input),
            3 => self.borrow(input, other),
            4 => self.toggle_outage(input, index),
            5..=7 => self.change_fault(input, index),
            8 | 9 => self.change_delay(input),
            10 => self.reshape(input.acts.get_mut(index)?),
            11 | 12 => self.resize(input.acts.get_mut(index)?),
            13 | 14 => {
                let fields = self.bench.space.fields(input);
                let share = self.rng.random_range(1..=4);
                let chosen =
                    fields.iter().filter(|_| self.rng.random_ratio(share, 4)).collect_vec();
                let (size, ties_twins) = (self.rng.random_range(0..12), self.rng.random());
                for field in chosen {
                    let text = field.space.random(&mut self.rng, size);
                    with_twins(field, &fields, ties_twins)
                        .for_each(|it| _ = it.set(input, text.clone()));
                }
                Some(())
            }
            24.. => self.add_signs(input),
            _ => self.change_value(input),
        }
    }

    /// Writes a plus sign before one of the numbers, or a few.
    fn add_signs(&mut self, input: &mut Input) -> Option<()> {
        let mut fields = self.bench.space.fields(input);
        fields.retain(|it| it.space.is_ordered() && it.leaf.text.to_number() >= 0.0);
        let count = self.rng.random_range(1..=fields.len() / 4 + 1);
        let signed = fields.sample(&mut self.rng, count);
        let changed = signed.filter(|it| it.set(input, format!("+{}", it.leaf.text).into()));
        (changed.count() > 0).then_some(())
    }

    fn change_value(&mut self, input: &mut Input) -> Option<()> {
        let (space, rng) = (&self.bench.space, &mut self.rng);
        let fields = space.fields(input);
        let mentioned = fields.iter().filter(|it| space.clues.mentions(it.leaf.name)).choose(rng);
        let field = mentioned.filter(|_| rng.random()).or_else(|| fields.choose(rng))?;
        let text_of = |other: &Field| other.leaf.text.clone();
        let text = match rng.random_range(0..8) {
            0 => Text::from(*AWKWARD.choose(rng)?),
            1 => field.space.around(&field.leaf.text).choose(rng)?.clone(),
            2 => text_of(fields.choose(rng)?),
            3 => text_of(
                fields
                    .iter()
                    .filter(|it| it.leaf.name.local() == field.leaf.name.local())
                    .choose(rng)?,
            ),
            4 => field.space.special().choose(rng)?.clone(),
            // Where a number says how often a loop runs, most others make the run too long.
            5 if field.space.is_ordered() => f64::from(rng.random_range(0..=MAX_SMALL)).into(),

            _ => {
                let size = rng.random_range(0..16);
                field.space.random(rng, size)
            }
        };
        let changed =
            with_twins(field, &fields, rng.random()).filter(|it| it.set(input, text.clone()));
        (changed.count() > 0 && text != field.leaf.text).then_some(())
    }

    fn reshape(&mut self, act: &mut Act) -> Option<()> {
        let (name, rng, mut reshaped) = (soap::literal_name(), &mut self.rng, act.clone());
        self.bench.space.fill(&mut reshaped, |values, ty| match rng.random_range(0..8) {
            0 => values.minimal(name, ty),
            1 => values.fullest(name, ty),
            size => values.random(name, ty, rng, size),
        });
        self.replace(act, reshaped)
    }

    /// Removes an element of a message, or repeats it.
    fn resize(&mut self, act: &mut Act) -> Option<()> {
        let mut path = Vec::new();
        let mut element = content(act)?;
        while element.depth() > 1 && (path.is_empty() || self.rng.random_ratio(3, 4)) {
            let children = (0..).zip(element.children());
            let (at, child) = children
                .filter_map(|(at, it)| Some((at, it.as_element()?)))
                .choose(&mut self.rng)?;
            element = child;
            path.push(at);
        }
        let constant =
            self.bench.space.clues.constants.choose(&mut self.rng).and_then(Text::as_number);
        let copies = match self.rng.random_range(0..6) {
            0 | 1 => 0,
            2 => constant.filter(|it| *it <= MAX_REPEATS)? as usize,
            copies => copies / 2 + 1,
        };
        let (at, mut tree) = (path.pop()? as usize, content(act)?.clone());
        tree.edit_at(&path, |parent: &mut Element| {
            parent.edit_children(|children| {
                let child = children.remove(at);
                children.insert_many(at, std::iter::repeat_n(child, copies));
            })
        });
        let mut resized = act.clone();
        *content_mut(&mut resized)? = tree.clone();
        self.bench.space.fill(&mut resized, |_, _| tree);
        self.replace(act, resized)
    }

    fn replace(&self, act: &mut Act, other: Act) -> Option<()> {
        let fits = content(&other)?.weight() <= MAX_WEIGHT.max(content(act)?.weight());
        (fits && other != *act && self.bench.space.is_valid(&other)).then(|| *act = other)
    }

    /// Makes an answer a declared fault, an undeclared one that may be caught by name, or normal.
    fn change_fault(&mut self, input: &mut Input, index: usize) -> Option<()> {
        let act = input.acts.get_mut(index).filter(|it| !it.is_request && it.payload.is_some())?;
        let (space, delay) = (&self.bench.space, act.delay);
        let faults = &space.suite.ports[act.port].bound.operation.faults;
        let mut changed = Act { delay, ..space.plain(act.port, false) };
        if matches!(act.payload, Some(Payload::Data(_))) || self.rng.random() {
            let declared = faults.get(self.rng.random_range(0..=2 * faults.len()) / 2);
            let caught = self.bench.caught.choose(&mut self.rng).filter(|_| self.rng.random());
            let fault = declared.map_or_else(
                || caught.map_or_else(|| Fault::client(""), |name| Fault::of_process(*name, None)),
                |it| {
                    Fault::of_process(
                        it.name,
                        Some(&space.values(act).fullest(soap::literal_name(), it.message.ty)),
                    )
                },
            );
            changed.payload = Some(Payload::Fault(fault.into()));
            space.conform(&mut changed);
        }
        // The calls that follow would otherwise repeat the fault.
        let old = std::mem::replace(act, changed);
        input.acts.extend(self.rng.random::<bool>().then_some(old));
        Some(())
    }

    fn toggle_outage(&mut self, input: &mut Input, index: usize) -> Option<()> {
        if input.outages.pop().is_none() {
            let act = input.acts.get(index).filter(|act| act.payload.is_none())?;
            input.outages.push(act.port);
        }
        Some(())
    }

    /// Takes another input's requests, its answers, or one of its messages.
    fn borrow(&mut self, input: &mut Input, other: &Input) -> Option<()> {
        let one = other.acts.choose(&mut self.rng)?;
        if self.rng.random() {
            let own = input
                .acts
                .iter_mut()
                .filter(|it| it.port == one.port && it.is_request == one.is_request);
            own.choose(&mut self.rng)?.payload = one.payload.clone();
        } else {
            input.acts.retain(|act| act.is_request != one.is_request);
            input
                .acts
                .extend(other.acts.iter().filter(|act| act.is_request == one.is_request).cloned());
        }
        Some(())
    }

    /// Gives a message other than the first another delay.
    pub fn change_delay(&mut self, input: &mut Input) -> Option<()> {
        let sends = input.acts.iter_mut().skip(1).filter(|act| act.payload.is_some());
        let act = sends.choose(&mut self.rng)?;
        act.delay = self.delay(Some(act.port))?;
        Some(())
    }

    /// A delay within a port's domain, or else on one side or the other of an alarm.
    fn delay(&mut self, port: Option<PortId>) -> Option<Duration> {
        let seconds = match (
            port.and_then(|port| self.bench.space.delays(port)),
            self.alarms.choose(&mut self.rng),
        ) {
            (Some(allowed), _) => allowed.random(&mut self.rng, 4).to_number(),
            (_, Some(alarm)) if self.rng.random_ratio(3, 4) => {
                alarm.as_secs_f64()
                    * [0.25, 0.6, 0.75, 0.95, 1.05, 1.25, 1.5, 2.5, 3.5].choose(&mut self.rng)?
            }
            _ => *[0.0, 0.0, 0.25, 0.5, 1.0, 2.0].choose(&mut self.rng)?,
        };
        Duration::try_from_secs_f64(seconds).ok().filter(|it| *it <= MAX_DELAY).map(whole)
    }

    /// Removes a request, repeats it, or swaps it with the next.
    fn rearrange_requests(&mut self, input: &mut Input) -> Option<()> {
        let requests = input.requests().map(|it| it.0).collect_vec();
        let (&one, &other) = requests.choose(&mut self.rng).zip(requests.choose(&mut self.rng))?;
        match self.rng.random_range(0..3) {
            0 if requests.len() < MAX_REQUESTS => {
                input.acts.insert(other + 1, input.acts[one].clone())
            }
            1 if one != other => input.acts.swap(one, other),
            _ if requests.len() > 1 => drop(input.acts.remove(one)),
            _ => return None,
        }
        Some(())
    }

    /// Adds a request that the process waits for at some time, with the values that its correlation
    /// sets ask for.
    fn add_request(&mut self, input: &mut Input) -> Option<()> {
        let (bench, requests) = (self.bench, input.requests().collect_vec());
        let last = requests.last().filter(|_| self.rng.random());
        let &(after, time) = last
            .or_else(|| requests.choose(&mut self.rng))
            .filter(|_| requests.len() < MAX_REQUESTS)?;
        let delay = self.delay(None)?;
        let mut earlier = input.clone();
        let later = earlier.acts.split_off(after + 1);
        earlier.acts.extend(later.into_iter().filter(|act| !act.is_request));
        let (variant, mut state) =
            (bench.engine.program.variant(), bench.state_at(&earlier, time + delay));
        self.runs += 1;
        let mut coverage = variant.no_coverage();
        let engine = Engine::new(&mut state, variant, &mut coverage, None);
        let awaited = engine.awaited_requests().choose(&mut self.rng)?;
        let port = bench.inlets(awaited.route.operation()).choose(&mut self.rng)?;
        let known = bench
            .seeds
            .iter()
            .flat_map(|seed| &seed.acts)
            .filter(|it| it.is_request && it.port == port);
        let mut act =
            known.choose(&mut self.rng).cloned().unwrap_or_else(|| bench.space.plain(port, true));
        act.delay =
            if bench.space.delays(port).is_some() { self.delay(Some(port))? } else { delay };
        for wanted in engine.correlated(awaited, content(&act)?) {
            let is_it = |it: &Field| {
                it.leaf.path == wanted.path
                    && it.leaf.is_attribute.then_some(it.leaf.name) == wanted.attribute
            };
            let field = bench.space.fields_of(&act, 0).into_iter().find(is_it)?;
            field.space.allows(&wanted.text.as_str()).then_some(())?;
            field.leaf.set(content_mut(&mut act)?, wanted.text);
        }
        if self.rng.random() {
            *input = earlier;
        }
        input.acts.insert(after + 1, act);
        Some(())
    }
}
