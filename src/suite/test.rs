//! One row and round of a case, with its templates expanded.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use ecow::EcoString;

use super::context::{Carried, Context, Memory, is_late};
use super::expression::Bound;
use super::recipe::{Recipe, Source};
use super::script::{self, Delay, FormulaId, Script, Send};
use super::{Case, Definition, Edit, Outages, Suite, Ticket};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::soap;
use crate::velocity::{Scope, Value, Variables};
use crate::xml::{Element, Name};

/// How many expansions of a template that reads the request a test keeps.
const MAX_MEMOISED: usize = 16;

/// A test, ready to play. Clones share everything until one is changed.
#[derive(Clone)]
pub struct Test(pub(super) Arc<Parts>);

#[derive(Clone)]
pub(super) struct Parts {
    pub name: EcoString,
    pub bindings: Bindings,
    /// One for each partner.
    pub tracks: Vec<Track>,
    /// Why its set-up failed.
    pub flaw: Option<Diagnostic>,
    /// Whether it is the suite's own, so that the suite's checks apply to it.
    pub is_source: bool,
    pub outages: Outages,
    pub carried: Carried,
}

/// The variables that all the tracks of a test start with.
#[derive(Clone)]
pub(super) struct Bindings {
    pub suite: Suite,
    pub case: Arc<Case>,
    pub row: usize,
    pub round: usize,
    /// What a derived test has instead of its row's values.
    pub replaced: Option<Arc<Variables>>,
    /// What the case's script set.
    pub scripted: Option<Arc<Variables>>,
}

impl Bindings {
    fn name(&self) -> EcoString {
        let mut name = self.case.name.clone();
        let numbers = [
            self.case.data.is_some().then_some(("Row", self.row)),
            (self.case.rounds > 1).then_some(("Round", self.round)),
        ];
        for (label, index) in numbers.into_iter().flatten() {
            write!(name, " ({label} {})", index + 1).expect("a string takes any text");
        }
        name
    }

    /// The value that the case's script starts from.
    pub fn given(&self, name: &str) -> Option<Value> {
        let replaced = || self.replaced.as_deref()?.get(name).cloned();
        let cell = || self.case.data.as_ref()?.get(self.row, name);
        let shared = || self.suite.variables.as_ref().ok()?.get(name).cloned();
        let own = || (name == "testCaseName").then(|| Value::Text(self.name()));
        replaced().or_else(cell).or_else(shared).or_else(own).or_else(|| self.suite.built_in(name))
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let scripted = self.scripted.as_deref().and_then(|variables| variables.get(name));
        scripted.cloned().or_else(|| self.given(name))
    }

    /// Runs the case's script.
    pub fn set_up(&mut self) -> Result<()> {
        self.suite.variables.as_ref().map_err(Diagnostic::clone)?;
        self.case.data.iter().try_for_each(|data| data.check_names())?;
        if let Some(set_up) = &self.case.set_up {
            let scripted = set_up.source.make(&|name: &str| self.given(name))?;
            self.scripted = Some(Arc::new(scripted));
        }
        Ok(())
    }

    pub fn context<'a>(&'a self, partner: usize, memory: Option<&'a Memory>) -> Context<'a> {
        Context { bindings: self, partner, memory }
    }
}

impl Definition {
    /// The built-in variables that are the same throughout the suite.
    pub(super) fn built_in(&self, name: &str) -> Option<Value> {
        Some(match name {
            "baseURL" => Value::Text(self.base_url.clone()),
            "putName" => Value::Text(self.put_name.clone()),
            "testSuiteName" => Value::Text(self.name.clone()),
            "testCaseCount" => Value::Integer(self.test_count as i64),
            _ => return None,
        })
    }
}

/// A script, and what its sources give in one test.
#[derive(Clone)]
pub(super) struct Track {
    pub script: Arc<Script>,
    pub messages: Box<[Prepared<Element>]>,
    pub formulas: Box<[Prepared<Bound>]>,
    pub changes: Option<Arc<Changes>>,
}

/// How a track differs from its script.
#[derive(Clone, Default)]
pub(super) struct Changes {
    pub edits: Vec<Edit>,
    /// The delay of the sends of an operation, or of all. The last that applies counts.
    pub delays: Vec<(Option<Name>, Duration)>,
    /// The variables of the test that lent the track, which then only stands by.
    pub lender: Option<Bindings>,
}

pub(super) struct Memo<T> {
    /// What a source has given, by the values of the late variables that it reads.
    known: Mutex<Vec<(Vec<Option<Value>>, T)>>,
    /// What it gives without those variables.
    pub draft: OnceLock<Option<T>>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { known: Mutex::default(), draft: OnceLock::new() }
    }
}

#[derive(Clone)]
pub(super) enum Prepared<T> {
    Ready(T),
    Failed(Diagnostic),
    /// It is made during a run.
    Late(Arc<Memo<T>>),
    /// A condition of a derived test.
    Dropped,
}

impl<T: Clone> Prepared<T> {
    pub fn new<R>(source: &Source<R>, make: impl FnOnce() -> Result<T>) -> Self {
        match source.is_late {
            true => Self::Late(Arc::default()),
            false => make().map_or_else(Self::Failed, Self::Ready),
        }
    }

    #[inline]
    fn get<R>(
        &self,
        source: &Source<R>,
        context: Context,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Cow<'_, T>> {
        match self {
            Self::Ready(made) => Ok(Cow::Borrowed(made)),
            Self::Failed(error) => Err(error.clone()),
            Self::Dropped => make().map(Cow::Owned),
            Self::Late(memo) => {
                let late = source
                    .reads
                    .iter()
                    .filter(|read| is_late(&read.name, &context.bindings.suite.extracted));
                let key: Vec<_> = late.map(|read| context.get(&read.name)).collect();
                let known = || memo.known.lock().expect("nothing panics under this lock");
                if let Some((_, made)) = known().iter().find(|(old, _)| *old == key) {
                    return Ok(Cow::Owned(made.clone()));
                }
                let made = make()?;
                let mut known = known();
                if known.len() < MAX_MEMOISED {
                    known.push((key, made.clone()));
                }
                Ok(Cow::Owned(made))
            }
        }
    }
}

impl Track {
    pub fn new(script: &Arc<Script>, context: Context) -> Self {
        fn prepare<R: Recipe>(sources: &[Source<R>], context: Context) -> Box<[Prepared<R::Made>]> {
            sources.iter().map(|source| Prepared::new(source, || source.make(&context))).collect()
        }
        let (messages, formulas) =
            (prepare(&script.messages, context), prepare(&script.formulas, context));
        Self { script: script.clone(), messages, formulas, changes: None }
    }

    pub fn lender(&self) -> Option<&Bindings> {
        self.changes.as_ref()?.lender.as_ref()
    }

    /// Expands a message afresh, and applies the track's edits.
    pub fn make_message(&self, index: usize, context: Context) -> Result<Element> {
        let source = &self.script.messages[index];
        let mut literal = source.make(&context)?;
        if let (Some(changes), Ok(message)) = (&self.changes, &source.recipe) {
            changes.edits.iter().for_each(|edit| edit(message.port, &mut literal));
        }
        Ok(literal)
    }
}

/// A track with its variables at one moment of a play.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub track: &'a Track,
    pub context: Context<'a>,
}

impl<'a> Scene<'a> {
    #[inline]
    pub fn message(self, index: usize) -> Result<Element> {
        let (Self { track, context }, source) = (self, &self.track.script.messages[index]);
        track.messages[index]
            .get(source, context, || track.make_message(index, context))
            .map(Cow::into_owned)
    }

    #[inline]
    pub fn formula(self, id: FormulaId) -> Result<Cow<'a, Bound>> {
        let source = &self.track.script.formulas[id];
        self.track.formulas[id].get(source, self.context, || source.make(&self.context))
    }

    /// A diagnostic at the place of a formula.
    #[cold]
    pub fn blame(self, id: FormulaId, cause: impl Display) -> Diagnostic {
        self.track.script.formulas[id].place.error(cause)
    }

    #[inline]
    pub fn holds(self, id: FormulaId, literal: &Element) -> Result<bool> {
        self.formula(id)?.boolean(literal).map_err(|cause| self.blame(id, cause))
    }

    #[inline]
    pub fn assumes(self, assumption: Option<FormulaId>) -> Result<bool> {
        static NOTHING: LazyLock<Element> =
            LazyLock::new(|| Element::new(soap::literal_name(), []));
        assumption.map_or(Ok(true), |id| self.holds(id, &NOTHING))
    }

    /// How long a send waits before it transmits this literal.
    #[inline]
    pub fn delay(self, send: &Send, literal: &Element) -> Result<Duration> {
        let Bindings { suite, round, .. } = self.context.bindings;
        let applies = |operation: Option<Name>| {
            operation.is_none_or(|name| name == suite.ports[send.port].operation.name)
        };
        let changed =
            self.track.changes.as_ref().and_then(|it| it.delays.iter().rfind(|it| applies(it.0)));
        match (changed, &send.delay) {
            (Some(&(_, delay)), _) => Ok(delay),
            (None, Delay::Sequence(delays)) => Ok(delays.get(*round).copied().unwrap_or_default()),
            (None, &Delay::Seconds(id)) => self
                .formula(id)?
                .number(literal)
                .map(script::seconds)
                .map_err(|cause| self.blame(id, cause)),
        }
    }
}

impl Test {
    pub(super) fn new(suite: &Suite, case: &Arc<Case>, row: usize, round: usize) -> Self {
        let (suite, case) = (suite.clone(), case.clone());
        let mut bindings = Bindings { suite, case, row, round, replaced: None, scripted: None };
        let flaw = bindings.set_up().err();
        let scripts = bindings.case.scripts.iter().enumerate();
        let tracks = scripts
            .map(|(partner, script)| Track::new(script, bindings.context(partner, None)))
            .collect();
        let (name, outages, carried) = (bindings.name(), Outages::default(), Carried::default());
        Self(Arc::new(Parts { name, bindings, tracks, flaw, is_source: true, outages, carried }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The names and values of its case's properties, which only reports show.
    pub fn properties(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let properties = self.suite().document.tag(self.0.bindings.case.tag).named("property");
        properties.map(|property| (property.attribute("name").unwrap_or_default(), property.text()))
    }

    /// The name of its case, with no row or round.
    pub fn case_name(&self) -> &str {
        &self.0.bindings.case.name
    }

    #[inline]
    pub fn suite(&self) -> &Suite {
        &self.0.bindings.suite
    }

    /// The value that the suite's data gives a variable, or else the case's script.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.0.bindings.given(name).or_else(|| self.0.bindings.get(name))
    }

    /// Where its case is written.
    pub fn place(&self) -> Place {
        self.suite().place(self.0.bindings.case.tag)
    }

    /// A diagnostic that points to the test's row, or else to its case.
    pub fn error(&self, message: impl Display) -> Diagnostic {
        match &self.0.bindings.case.data {
            Some(data) => data.row_error(self.0.bindings.row, message),
            None => self.place().error(message),
        }
    }

    /// The test in which these partners are out of service.
    pub fn with_outages(&self, outages: Outages) -> Self {
        match outages == self.0.outages {
            true => self.clone(),
            false => Self(Arc::new(Parts { outages, ..Parts::clone(&self.0) })),
        }
    }

    /// The test that starts with what earlier tests left for it.
    pub fn with_carried(&self, carried: &Carried) -> Self {
        match *carried == self.0.carried {
            true => self.clone(),
            false => Self(Arc::new(Parts { carried: carried.clone(), ..Parts::clone(&self.0) })),
        }
    }

    /// The further HTTP headers of a request.
    pub fn transport_options(&self, ticket: Ticket) -> &[(String, String)] {
        let step = &self.script(ticket.partner()).steps[ticket.step()];
        step.send().map_or(&[], |send| &send.transport_options)
    }

    #[inline]
    pub(super) fn script(&self, partner: usize) -> &Script {
        &self.0.tracks[partner].script
    }

    #[inline]
    pub(super) fn scene<'a>(&'a self, partner: usize, memory: Option<&'a Memory>) -> Scene<'a> {
        let track = &self.0.tracks[partner];
        Scene {
            track,
            context: track.lender().unwrap_or(&self.0.bindings).context(partner, memory),
        }
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
