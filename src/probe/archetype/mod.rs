//! Operations that create, read, update and delete records, tried in random sequences.

mod sequence;

use annotate_snippets::Level;
use indexmap::IndexMap;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use self::sequence::{Breach, Step, Trace, Verb};
use super::cases::{Allowance, Tester};
use super::contract::request_type;
use super::rule::Rule;
use crate::diagnostic::{Place, Result};
use crate::relation::literal_type;
use crate::results::{ProbeFailure, Probing};
use crate::schema::TypeId;
use crate::settings::{Settings, Spanned, probe};
use crate::soap::literal_name;
use crate::values::{Leaf, Rng, sublist};
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Text};

/// How many records a sequence works on.
const RECORDS: usize = 3;
/// A sequence makes many calls, so only one case in so many is a sequence.
const SPACING: usize = 4;
const DEFAULT_GONE: &str = "$fault or not(normalize-space($reply))";

/// The values that are not blank, by the local name of their field.
type Fields = IndexMap<&'static str, Vec<Leaf>>;

pub(super) struct Archetype<'a> {
    tester: &'a Tester<'a>,
    written: &'a probe::Archetype,
    /// By [`Verb`]; it always creates and reads.
    operations: [Option<&'a BoundOperation>; 4],
    gone: Rule,
    /// The fields that a read can give.
    readable: Fields,
    place: Place,
}

/// The operations that are marked, in the order of [`Verb`].
pub(super) fn operations(written: &probe::Archetype) -> [Option<&Spanned<String>>; 4] {
    [Some(&written.create), Some(&written.read), written.update.as_ref(), written.delete.as_ref()]
}

impl<'a> Archetype<'a> {
    /// None if one of its operations may not be called.
    pub fn load(
        tester: &'a Tester<'a>,
        settings: &Settings,
        written: &'a probe::Archetype,
    ) -> Result<Option<Self>> {
        let contract = tester.oracle.service.contract;
        let mut archetype = Self {
            tester,
            written,
            operations: [None; 4],
            gone: Rule::load_or(settings, written.gone.as_ref(), DEFAULT_GONE)?,
            readable: Fields::new(),
            place: settings.place(&written.create),
        };
        for (at, name) in operations(written).into_iter().enumerate() {
            let Some(name) = name else { continue };
            let bound = contract.operation(settings, name)?;
            archetype.operations[at] = Some(bound);
            let ty = request_type(bound);
            if at != Verb::Create as usize && archetype.key(&archetype.fullest(ty), ty).is_none() {
                let leaves = tester.values.leaves(&archetype.fullest(ty), ty);
                return Err(settings
                    .error(&written.key, format!("a request to `{name}` has no such field"))
                    .suggest(written.key.get_ref(), leaves.iter().map(|leaf| leaf.name.local())));
            }
        }
        let reply = archetype.reply_type(Verb::Read);
        archetype.readable = archetype.fields(&archetype.fullest(reply), reply);
        if !archetype.writable(Verb::Create).keys().any(|it| archetype.readable.contains_key(it)) {
            return Err(settings
                .error(&written.read, "its reply has none of the fields that `create` writes")
                .help("fields are matched by their local names"));
        }
        Ok(Some(archetype)
            .filter(|it| it.operations.iter().flatten().all(|it| contract.allows(it))))
    }

    pub fn calls(&self, operation: &str) -> bool {
        self.operations.iter().flatten().any(|bound| bound.operation.name == operation)
    }

    fn operation(&self, verb: Verb) -> &'a BoundOperation {
        self.operations[verb as usize].expect("steps have only the verbs that are marked")
    }

    fn has(&self, verb: Verb) -> bool {
        self.operations[verb as usize].is_some()
    }

    fn reply_type(&self, verb: Verb) -> TypeId {
        literal_type(self.operation(verb), true).unwrap_or(TypeId::ANY)
    }

    fn fullest(&self, ty: TypeId) -> Element {
        self.tester.values.fullest(literal_name(), ty)
    }

    fn key(&self, message: &Element, ty: TypeId) -> Option<Leaf> {
        let leaves = self.tester.values.leaves(message, ty);
        leaves.into_iter().find(|leaf| leaf.name.local() == self.written.key.get_ref())
    }

    /// The request with this key. One that has no place for it is replaced by one that has.
    fn keyed(&self, verb: Verb, request: &Element, key: &Text) -> Element {
        let ty = request_type(self.operation(verb));
        let with_key = |it: &Element| Some(self.key(it, ty)?.replaced(it, key.clone()));
        with_key(request).or_else(|| with_key(&self.fullest(ty))).unwrap_or_else(|| request.clone())
    }

    fn fields(&self, message: &Element, ty: TypeId) -> Fields {
        let mut fields = Fields::new();
        for leaf in self.tester.values.leaves(message, ty) {
            let name = leaf.name.local();
            if name != self.written.key.get_ref() && self.written.ignore.iter().all(|it| it != name)
            {
                fields.entry(name).or_default().extend(Some(leaf).filter(|it| !it.text.is_blank()));
            }
        }
        fields
    }

    fn writable(&self, verb: Verb) -> Fields {
        let ty = request_type(self.operation(verb));
        self.fields(&self.fullest(ty), ty)
    }

    fn steps(&self, rng: &mut Rng, size: usize) -> Result<Vec<Step>> {
        let verbs = [Verb::Create, Verb::Read, Verb::Update, Verb::Update, Verb::Delete];
        let verbs = verbs.into_iter().filter(|verb| self.has(*verb)).collect_vec();
        let (mut steps, mut created) = (Vec::new(), 0);
        for _ in 0..3 + size / 3 {
            let chosen = verbs.choose(rng).copied().filter(|_| created > 0).unwrap_or(Verb::Create);
            let verb =
                if chosen == Verb::Create && created == RECORDS { Verb::Read } else { chosen };
            created += usize::from(verb == Verb::Create);
            let record =
                if verb == Verb::Create { created - 1 } else { rng.random_range(0..created) };
            let request = self.tester.request(self.operation(verb), rng, size)?;
            steps.push(Step { verb, record, request });
        }
        Ok(steps)
    }

    /// Tries sequences until one fails.
    pub fn test(&self, probing: &mut Probing) -> Result<()> {
        let (mut trace, mut has_failed) = (Trace::default(), false);
        for case in self.tester.options.cases.clone().step_by(SPACING) {
            let (mut rng, size) = self.tester.start(case);
            let steps = self.steps(&mut rng, size)?;
            if let Some(breach) = self.run(&steps, &mut rng, &mut trace)? {
                let all = self.operations.into_iter().flatten().collect_vec();
                let replay = Some(self.tester.replay(case, &all));
                let shrunk = self.shrink(steps, breach, &mut rng, &mut trace);
                probing.failures.push(ProbeFailure { replay, ..shrunk });
                has_failed = true;
                break;
            }
        }
        let mut warn =
            |message| probing.warnings.push(self.place.error(message).render(Level::WARNING));
        for verb in [Verb::Create, Verb::Update, Verb::Delete] {
            if self.has(verb) && !has_failed && !trace.accepted.contains(&verb) {
                let name = self.operation(verb).operation.name;
                warn(format!("no request to `{name}` was accepted, so its effect is not checked"));
            }
        }
        if !trace.left.is_empty() {
            warn(format!("these records may be left behind: {}", trace.left.iter().join(", ")));
        }
        Ok(())
    }

    /// Drops steps, and then shrinks the request of each that is left.
    fn shrink(
        &self,
        steps: Vec<Step>,
        mut breach: Breach,
        rng: &mut Rng,
        trace: &mut Trace,
    ) -> ProbeFailure {
        let allowance = Allowance::new();
        let mut fails = |steps: &[Step]| {
            let found = allowance.remains().then(|| self.run(steps, rng, trace).ok()).flatten();
            let same = found.flatten().filter(|found| found.flaw.kind == breach.flaw.kind);
            same.map(|same| breach = same).is_some()
        };
        let mut steps = sublist(steps, &mut fails);
        for at in 0..steps.len() {
            let (bound, mut tried) = (self.operation(steps[at].verb), steps.clone());
            let keeps = |smaller: &Element| {
                tried[at].request = smaller.clone();
                fails(&tried)
            };
            steps[at].request =
                self.tester.values.shrink(&steps[at].request, request_type(bound), keeps);
        }
        fails(&steps);
        let (operation, request) = breach.calls.pop().expect("a breach follows a call");
        ProbeFailure {
            operation: operation.into(),
            request,
            reason: allowance.reason(&breach.flaw),
            replay: None,
            earlier: breach.calls.into_iter().map(|call| call.1).collect(),
        }
    }
}
