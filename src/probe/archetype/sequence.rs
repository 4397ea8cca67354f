//! One sequence, run against the service and against what its records should hold.

use itertools::Itertools;
use rand::RngExt;

use super::{Archetype, Fields, RECORDS};
use crate::diagnostic::brief;
use crate::diagnostic::{Diagnostic, Result};
use crate::probe::Flaw;
use crate::probe::contract::{MAX_QUOTE, request_type};
use crate::probe::service::Exchange;
use crate::soap::literal_name;
use crate::values::{Leaf, Rng};
use crate::xml::{Element, Text};

/// How many keys are tried in search of a free one.
const KEY_TRIES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Create,
    Read,
    Update,
    Delete,
}

/// A step on a record that does not exist is passed over, so any steps may be dropped.
#[derive(Clone)]
pub(super) struct Step {
    pub verb: Verb,
    pub record: usize,
    /// Its key is filled in when it is sent.
    pub request: Element,
}

pub(super) struct Breach {
    pub flaw: Flaw,
    /// Each operation and request, up to the one that showed the flaw.
    pub calls: Vec<(&'static str, String)>,
}

/// What the sequences have done to the service.
#[derive(Default)]
pub(super) struct Trace {
    /// The kinds of write that it has accepted.
    pub accepted: Vec<Verb>,
    /// The keys of records that could not be removed.
    pub left: Vec<Text>,
}

#[derive(Clone)]
struct Record {
    key: Text,
    /// None once it is deleted.
    fields: Option<Fields>,
}

enum Stop {
    Flaw(Flaw),
    Error(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

fn stop<T>(kind: &str, detail: impl std::fmt::Display) -> Result<T, Stop> {
    Err(Stop::Flaw(Flaw::new(kind, detail)))
}

struct Run<'a, 'b> {
    archetype: &'a Archetype<'b>,
    rng: &'a mut Rng,
    records: [Option<Record>; RECORDS],
    /// The keys of the records that were created, and have not been seen to be gone.
    keys: Vec<Text>,
    calls: Vec<(&'static str, String)>,
    accepted: Vec<Verb>,
}

impl Archetype<'_> {
    /// Runs the steps, and then removes what they created, whatever happened.
    pub(super) fn run(
        &self,
        steps: &[Step],
        rng: &mut Rng,
        trace: &mut Trace,
    ) -> Result<Option<Breach>> {
        let (records, keys, calls, accepted) = Default::default();
        let mut run = Run { archetype: self, rng, records, keys, calls, accepted };
        let ending = steps.iter().try_for_each(|step| run.take(step));
        let ending =
            ending.and_then(|()| (0..RECORDS).try_for_each(|record| run.audit(record).map(drop)));
        trace.accepted.extend(run.accepted);
        trace.left.extend(run.keys.into_iter().filter(|key| !self.remove(key).unwrap_or(false)));
        match ending {
            Ok(()) => Ok(None),
            Err(Stop::Flaw(flaw)) => Ok(Some(Breach { flaw, calls: run.calls })),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// The plainest request about a record.
    fn about(&self, verb: Verb, key: &Text) -> Element {
        let ty = request_type(self.operation(verb));
        self.keyed(verb, &self.tester.values.minimal(literal_name(), ty), key)
    }

    fn ask(&self, verb: Verb, request: &Element) -> Result<Exchange> {
        self.tester.oracle.service.ask(self.operation(verb), request)
    }

    fn is_free(&self, key: &Text) -> Result<bool> {
        let exchange = self.ask(Verb::Read, &self.about(Verb::Read, key))?;
        Ok((exchange.is_soap() || self.written.gone.is_some()) && self.gone.holds(&exchange)?)
    }

    /// Whether the record is gone afterwards.
    fn remove(&self, key: &Text) -> Result<bool> {
        if self.has(Verb::Delete) {
            self.ask(Verb::Delete, &self.about(Verb::Delete, key))?;
        }
        self.is_free(key)
    }

    /// The first of the expected fields that has other values.
    fn difference(&self, expected: &Fields, found: &Fields) -> Option<String> {
        let schema = self.tester.values.schema();
        let is_same = |(a, b): (&Leaf, &Leaf)| {
            let [left, right] = [a, b].map(|leaf| Element::leaf(a.name, leaf.text.clone()));
            schema.same(&left, &right, a.ty, &[])
        };
        let shown = |leaves: &[Leaf]| match leaves {
            [] => "nothing".into(),
            _ => brief(&leaves.iter().map(|it| format!("\"{}\"", it.text)).join(", "), MAX_QUOTE),
        };
        expected.iter().find_map(|(name, expected)| {
            let found = found.get(name).map_or(&[][..], |found| found);
            let agree = expected.len() == found.len() && expected.iter().zip(found).all(is_same);
            (!agree).then(|| format!("`{name}` is {}, not {}", shown(found), shown(expected)))
        })
    }
}

impl Run<'_, '_> {
    fn send(&mut self, verb: Verb, request: &Element) -> Result<Exchange> {
        let bound = self.archetype.operation(verb);
        let written = self.archetype.tester.oracle.service.written(bound, request);
        self.calls.push((bound.operation.name, written));
        self.archetype.ask(verb, request)
    }

    fn call(&mut self, verb: Verb, request: &Element) -> Result<Exchange, Stop> {
        let exchange = self.send(verb, request)?;
        self.judge(verb, exchange)
    }

    /// An answer that the user's own rule calls "gone" need not be in the WSDL.
    fn judge(&self, verb: Verb, exchange: Exchange) -> Result<Exchange, Stop> {
        let (archetype, bound) = (self.archetype, self.archetype.operation(verb));
        let may_miss =
            archetype.written.gone.is_some() && matches!(verb, Verb::Read | Verb::Delete);
        if may_miss && exchange.reply().is_none() && archetype.gone.holds(&exchange)? {
            return Ok(exchange);
        }
        let flaw = archetype.tester.oracle.flaws(bound, &exchange)?.into_iter().next();
        flaw.map_or(Ok(exchange), |flaw| Err(Stop::Flaw(flaw)))
    }

    fn take(&mut self, &Step { verb, record, ref request }: &Step) -> Result<(), Stop> {
        let archetype = self.archetype;
        if !archetype.tester.is_fair(archetype.operation(verb), request) {
            return Ok(());
        }
        let Some(Record { key, fields: Some(fields) }) = self.records[record].clone() else {
            return if verb == Verb::Create { self.create(record, request) } else { Ok(()) };
        };
        let request = archetype.keyed(verb, request, &key);
        if verb != Verb::Read && self.call(verb, &request)?.fault().is_none() {
            let fields = (verb == Verb::Update).then(|| self.overlay(fields, verb, &request));
            self.records[record] = Some(Record { key, fields });
            self.accepted.push(verb);
        }
        let first = self.audit(record)?;
        if verb != Verb::Read {
            self.call(verb, &request)?;
        }
        let kind = if verb == Verb::Read { "reads differ" } else { "a repeat changes the record" };
        let second = self.audit(record)?;
        let difference = archetype.difference(&first, &second);
        let difference = difference.or_else(|| archetype.difference(&second, &first));
        difference.map_or(Ok(()), |difference| stop(kind, difference))
    }

    /// The fields after a write. Of one that it leaves out, nothing is known any longer.
    fn overlay(&self, mut fields: Fields, verb: Verb, request: &Element) -> Fields {
        let archetype = self.archetype;
        let writable = archetype.writable(verb);
        fields.retain(|name, _| !writable.contains_key(name));
        let sent = archetype.fields(request, request_type(archetype.operation(verb)));
        let is_checked = |(name, values): &(&'static str, Vec<Leaf>)| {
            archetype.readable.contains_key(name) && !values.is_empty()
        };
        fields.extend(sent.into_iter().filter(is_checked));
        fields
    }

    fn create(&mut self, record: usize, request: &Element) -> Result<(), Stop> {
        let archetype = self.archetype;
        let (ty, reply_type) =
            (request_type(archetype.operation(Verb::Create)), archetype.reply_type(Verb::Create));
        let (mut request, mut chosen) = (request.clone(), None);
        if let Some(field) = archetype.key(&archetype.fullest(ty), ty) {
            let Some(key) = self.free_key(&field)? else { return Ok(()) };
            (request, chosen) = (archetype.keyed(Verb::Create, &request, &key), Some(key));
        }
        let exchange =
            self.send(Verb::Create, &request).inspect_err(|_| self.keys.extend(chosen.clone()))?;
        if exchange.fault().is_some() {
            return self.judge(Verb::Create, exchange).map(drop);
        }
        let named = exchange.reply().and_then(|reply| archetype.key(reply, reply_type));
        let only = || {
            let leaves = archetype.tester.values.leaves(exchange.reply()?, reply_type);
            Some(leaves.into_iter().exactly_one().ok()?.text)
        };
        let key = named.map(|leaf| leaf.text).or(chosen).or_else(only);
        self.keys.extend(key.clone());
        self.judge(Verb::Create, exchange)?;
        let Some(key) = key else {
            return stop("no key", format!("the reply has no `{}`", archetype.written.key));
        };
        // The key of a deleted record may be given out again.
        for old in &mut self.records {
            old.take_if(|old| old.key == key && old.fields.is_none());
        }
        let fields = Some(self.overlay(Fields::new(), Verb::Create, &request));
        self.records[record] = Some(Record { key, fields });
        self.accepted.push(Verb::Create);
        self.audit(record).map(drop)
    }

    /// A key that no record has, so that nothing is overwritten.
    fn free_key(&mut self, field: &Leaf) -> Result<Option<Text>> {
        let space = self.archetype.tester.values.space(field.ty);
        for size in 1..=KEY_TRIES {
            let digits = self.rng.random_range(100_000..1_000_000).to_string();
            let key =
                if space.allows(&digits) { digits.into() } else { space.random(self.rng, size) };
            if self.archetype.is_free(&key)? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// Reads a record, which must be as the steps have left it, and gives its fields.
    fn audit(&mut self, record: usize) -> Result<Fields, Stop> {
        let archetype = self.archetype;
        let Some(Record { key, fields }) = self.records[record].clone() else {
            return Ok(Fields::new());
        };
        let exchange = self.call(Verb::Read, &archetype.about(Verb::Read, &key))?;
        let shown = brief(&key.as_str(), MAX_QUOTE);
        match (fields, exchange.reply()) {
            (None, _) if archetype.gone.holds(&exchange)? => {
                self.keys.retain(|kept| *kept != key);
                Ok(Fields::new())
            }
            (None, _) => stop("a deleted record is not gone", format!("{shown} can be read")),
            (Some(_), None) => stop("a record does not read back", format!("{shown} is not found")),
            (Some(expected), Some(reply)) => {
                let found = archetype.fields(reply, archetype.reply_type(Verb::Read));
                let difference = archetype.difference(&expected, &found);
                difference.map_or(Ok(found), |it| stop("a record does not read back", it))
            }
        }
    }
}
