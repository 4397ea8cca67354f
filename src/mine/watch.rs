//! Observed runs: the activities that begin, the outputs, and expressions evaluated on the way.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;

use super::decision::{Behaviour, REPLY, describe};
use super::flow::{self, Trace};
use super::inputs::{Inputs, Trial, example};
use crate::bpel;
use crate::engine::model::Operand;
use crate::engine::{Clock, Event, FrameId, Id, Machine, Observer, Program};
use crate::relation::Datum;
use crate::runner::{Embedded, Run, Stage, Terms};
use crate::soap::Payload;
use crate::suite::{CLIENT, Partner, Seen};
use crate::xml::{Name, Namespaces, Tag, Text};
use crate::xpath::syntax::quote;
use crate::xpath::{self, Arena, Binder, Host, Value, Variable, XPath};

/// What an input's name starts with where a variable of the process has the same.
pub const GIVEN: &str = "given.";
/// What the name of a condition ends with, but for its number.
const CONDITION: &str = "ondition";
/// The code of the error that an input gives in a test which does not have it.
const NO_INPUT: &str = "no input";

/// The moment before an activity begins, or after it has completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub activity: Id,
    pub is_after: bool,
}

/// An expression over the inputs and, if it is for a point, the variables there.
pub struct Gauge {
    xpath: XPath,
    sources: Vec<Source>,
}

enum Source {
    Input(usize),
    Variable(Operand),
}

/// For each point, the gauges to read there, with the caller's numbers for them.
#[derive(Default)]
pub struct Gauges(Vec<Vec<(usize, Gauge)>>);

/// Takes a gauge's number and its value, if that is one value. A gauge that needs a missing input
/// is not read.
pub type Sink<'a> = &'a mut dyn FnMut(usize, Option<Text>);

pub struct Watch<'a> {
    pub program: &'a Program,
    runner: &'a Embedded,
    terms: Terms,
    /// The names of the inputs.
    pub inputs: &'a [String],
    partners: &'a [Partner],
    pub prefixes: Namespaces,
    /// A name for each statement that no other has.
    pub labels: IndexMap<Id, String>,
    /// By id, whether it is an activity with none inside it.
    is_basic: Vec<bool>,
}

pub struct Observation {
    pub run: Run,
    /// The basic activities, as they began.
    pub trail: Vec<(Id, Clock)>,
    /// Whether each condition was ever false, and ever true.
    decided: BTreeMap<Id, [bool; 2]>,
}

impl Point {
    fn index(self) -> usize {
        2 * self.activity as usize + usize::from(self.is_after)
    }
}

impl Gauges {
    pub fn add(&mut self, point: Point, number: usize, gauge: Gauge) {
        self.0.resize_with(self.0.len().max(point.index() + 1), Vec::new);
        self.0[point.index()].push((number, gauge));
    }
}

impl Gauge {
    /// Whether a condition on the inputs holds.
    pub fn holds(&self, values: &[Datum]) -> bool {
        self.xpath.boolean(&Scene { gauge: self, values, at: None }, None).unwrap_or(false)
    }
}

struct Scene<'a> {
    gauge: &'a Gauge,
    values: &'a [Datum],
    at: Option<(&'a Machine, FrameId)>,
}

impl Host for Scene<'_> {
    fn variable(&self, slot: u32) -> Result<Variable<'_>, xpath::Error> {
        match &self.gauge.sources[slot as usize] {
            Source::Input(input) => {
                self.values[*input].variable().ok_or_else(|| xpath::Error::coded(NO_INPUT, ""))
            }
            Source::Variable(operand) => {
                let value = self.at.and_then(|(machine, frame)| operand.read(machine, frame));
                value.ok_or_else(|| xpath::Error::new("it has no value"))
            }
        }
    }
}

struct Names<'a> {
    watch: &'a Watch<'a>,
    at: Option<Tag<'a>>,
    sources: Vec<Source>,
}

impl Binder for Names<'_> {
    fn namespaces(&self) -> Namespaces {
        self.watch.prefixes
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        let (name, inputs) = (name.local(), self.watch.inputs);
        let variable = self.at.and_then(|at| self.watch.operand(at, name)).map(Source::Variable);
        let input = inputs.iter().position(|it| it == name.strip_prefix(GIVEN).unwrap_or(name));
        self.sources.push(variable.or(input.map(Source::Input)).ok_or("it is not declared")?);
        Ok(self.sources.len() as u32 - 1)
    }
}

/// Whether an output of a [`Watch::behaviour`] is one of the process's conditions.
pub fn is_condition(output: &str) -> bool {
    output.contains(' ') && output.split('#').next().is_some_and(|it| it.ends_with(CONDITION))
}

impl<'a> Watch<'a> {
    pub fn new(program: &'a Program, inputs: &'a Inputs, prefixes: Namespaces) -> Self {
        let variant = program.variant();
        let (mut uses, mut labels) = (BTreeMap::<String, usize>::new(), IndexMap::new());
        let mut is_basic = Vec::new();
        for id in variant.statements().sorted() {
            let own = program.tag(id);
            let Some(tag) = bpel::statement_of(own) else { continue };
            let activity = tag.lineage().find(|outer| bpel::is_activity(*outer)).unwrap_or(tag);
            let name = activity.attribute("name").unwrap_or(activity.local());
            let is_condition = bpel::is_condition(tag);
            let mut label =
                if is_condition { format!("{name} {}", tag.local()) } else { name.into() };
            // An invoke with handlers is a scope around the call, which has the name.
            let has_children = !variant.activity(id).children().is_empty();
            if tag.local() == "invoke" && has_children {
                continue;
            }
            let count = uses.entry(label.clone()).and_modify(|count| *count += 1).or_insert(1);
            if *count > 1 {
                label = format!("{label}#{count}");
            }
            labels.insert(id, label);
            is_basic.resize(id as usize + 1, false);
            is_basic[id as usize] = !is_condition && !has_children;
        }
        let (runner, terms, partners) =
            (inputs.runner, inputs.terms, &inputs.subject.suite.partners);
        Self { program, runner, terms, inputs: &inputs.names, partners, prefixes, labels, is_basic }
    }

    pub fn tag(&self, statement: Id) -> Tag<'a> {
        let own = self.program.tag(statement);
        bpel::statement_of(own).unwrap_or(own)
    }

    /// Every point, with its name.
    pub fn points(&self) -> impl Iterator<Item = (Point, String)> {
        let activities = self.labels.iter().filter(|(id, _)| bpel::is_activity(self.tag(**id)));
        activities.flat_map(|(&activity, label)| {
            [(false, "before"), (true, "after")]
                .map(|(is_after, word)| (Point { activity, is_after }, format!("{word} {label}")))
        })
    }

    /// What a reference such as `order.body` means at a tag. A whole message is no operand.
    pub fn operand(&self, at: Tag, reference: &str) -> Option<Operand> {
        let process = &self.program.process;
        let is_message =
            matches!(process.type_of(at, reference), Ok(bpel::VariableType::Message(_)));
        self.program.operand(at, reference).ok().filter(|_| !is_message)
    }

    pub fn gauge(&self, text: &str, point: Option<Point>) -> Option<Gauge> {
        let at = point.map(|point| self.tag(point.activity));
        let mut names = Names { watch: self, at, sources: Vec::new() };
        let xpath = XPath::parse(text, &mut names).ok()?;
        Some(Gauge { xpath, sources: names.sources })
    }

    /// The stage of the process as it is.
    pub fn stage<'t>(&'t self, trial: &'t Trial) -> Stage<'t> {
        self.runner.stage(None, &trial.test, self.terms)
    }

    pub fn observe(
        &self,
        stage: &Stage,
        values: &[Datum],
        gauges: &Gauges,
        sink: Sink,
    ) -> Observation {
        let (trail, decided) = Default::default();
        let mut watcher =
            Watcher { is_basic: &self.is_basic, values, gauges, sink, trail, decided };
        let run = stage.run(Some(&mut watcher));
        Observation { run, trail: watcher.trail, decided: watcher.decided }
    }

    /// None if the run is too long.
    fn plain(&self, trial: &Trial) -> Option<Observation> {
        let seen =
            self.observe(&self.stage(trial), &trial.values, &Gauges::default(), &mut |_, _| {});
        Some(seen).filter(|seen| !seen.run.is_cut_short)
    }

    pub fn behaviour(&self, trial: &Trial) -> Option<Behaviour> {
        self.plain(trial).map(|seen| self.outputs(&seen))
    }

    pub fn trace(&self, trial: &Trial) -> Option<Trace> {
        let event = |(id, clock): &(Id, Clock)| flow::Event {
            activity: self.labels[id].clone(),
            time: Some(clock.date_time().to_string()),
        };
        let events = self.plain(trial)?.trail.iter().map(event).collect();
        Some(Trace { name: None, inputs: example(self.inputs, &trial.values), events })
    }

    /// The names at both ends of a step.
    pub fn step(&self, (from, to): (Option<Id>, Option<Id>)) -> flow::Link<'_> {
        let label = |id: Option<Id>| id.map(|id| self.labels[&id].as_str());
        (label(from), label(to))
    }

    /// The conditions, then who was called, then what was said.
    pub fn outputs(&self, seen: &Observation) -> Behaviour {
        let (output, partners) = (seen.run.output(), self.partners);
        let mut behaviour = Behaviour::new();
        for (id, values) in &seen.decided {
            let value = if *values == [true; 2] { "both".into() } else { values[1].into() };
            behaviour.extend(self.labels.get(id).map(|label| (label.clone(), value)));
        }
        let sent = |partner: usize| format!("sent({})", quote(&partners[partner].name));
        for partner in (0..partners.len()).filter(|&partner| partner != CLIENT) {
            let calls = output.received(partner).len() as f64;
            behaviour.insert(format!("count({})", sent(partner)), calls.into());
        }
        behaviour.extend(output.endless.then(|| ("$endless".into(), true.into())));
        for partner in 0..partners.len() {
            for received in output.received(partner) {
                let is_answer = output.answer().is_some_and(|it| std::ptr::eq(it, received));
                let start = if is_answer { REPLY.into() } else { sent(partner) };
                let (Seen::Call(envelope) | Seen::Response(envelope)) = &received.seen else {
                    behaviour.insert("$unanswered".into(), received.to_string().into());
                    continue;
                };
                match &envelope.payload {
                    Payload::Data(literal) => {
                        describe(&start, literal, self.prefixes, &mut behaviour)
                    }
                    Payload::Fault(fault) => {
                        behaviour.insert("$fault/faultcode".into(), fault.code.local().into());
                        describe("$fault/detail", &fault.detail, self.prefixes, &mut behaviour);
                    }
                }
            }
        }
        behaviour
    }
}

struct Watcher<'a> {
    is_basic: &'a [bool],
    values: &'a [Datum],
    gauges: &'a Gauges,
    sink: Sink<'a>,
    trail: Vec<(Id, Clock)>,
    decided: BTreeMap<Id, [bool; 2]>,
}

impl Observer for Watcher<'_> {
    fn observe(&mut self, event: Event, machine: &Machine, frame: FrameId) {
        let point = match event {
            Event::Entered(activity) => Point { activity, is_after: false },
            Event::Completed(activity) => Point { activity, is_after: true },
            Event::Decided(condition, value) => {
                self.decided.entry(condition.id).or_default()[usize::from(value)] = true;
                return;
            }
            _ => return,
        };
        if !point.is_after && self.is_basic.get(point.activity as usize) == Some(&true) {
            self.trail.push((point.activity, machine.clock));
        }
        for (number, gauge) in self.gauges.0.get(point.index()).into_iter().flatten() {
            let (scene, arena) = (
                Scene { gauge, values: self.values, at: Some((machine, frame)) },
                Arena::default(),
            );
            match gauge.xpath.evaluate(&scene, None, &arena) {
                Err(error) if error.code() == Some(NO_INPUT) => {}
                Ok(Value::Nodes(nodes)) if nodes.len() != 1 => (self.sink)(*number, None),
                value => (self.sink)(*number, value.ok().map(|value| value.to_text())),
            }
        }
    }
}
