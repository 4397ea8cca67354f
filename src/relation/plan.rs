//! The follow-ups and groups that the relations make of a suite, on the original process.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::datum::Datum;
use super::definition::Step;
use super::group::{Changes, Member};
use super::{Observed, Relation, Relations, Runs, Verdict};
use crate::diagnostic::{Diagnostic, Result};
use crate::suite::{Output, Test};

/// The most tests that a plan may have, follow-ups included.
pub const MAX_TESTS: usize = 1_000_000;
/// A relation over two sources pairs each test with at most this many others.
pub const MAX_PAIRS: usize = 32;
/// A group takes far more memory while it waits to be entered in the plan.
const FORMED_AT_ONCE: usize = 2048;

#[derive(Default)]
pub struct Plan {
    /// The suite's tests in order, then any generated sources, then the follow-ups.
    pub tests: Vec<Test>,
    /// How many of the tests are the suite's.
    pub sources: usize,
    /// For each test, where it comes from if it is a follow-up.
    pub origins: Vec<Option<Origin>>,
    /// For each test, the value of each input.
    pub inputs: Vec<Vec<Datum>>,
    /// For each test, what the original gave.
    pub observed: Vec<Observed>,
    /// Those of one source are adjacent.
    pub groups: Vec<Group>,
    /// For each relation, whether it tests anything. One that does not has no score.
    pub scored: Vec<bool>,
    pub warnings: Vec<Diagnostic>,
    seed: u64,
}

#[derive(Clone, Debug)]
pub struct Origin {
    /// The test that is the group's source.
    pub source: usize,
    pub relation: usize,
    /// Its index among [`Relation::runs`].
    pub run: usize,
    pub(super) changes: Changes,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub relation: usize,
    /// The original's runs: the sources, then the follow-ups.
    pub tests: SmallVec<[usize; 3]>,
    /// None if `when` is false on the original's outputs, but might not be on a mutant's.
    pub original: Option<Verdict>,
    /// How many of the relation's steps the original completed.
    pub(super) steps: usize,
}

/// A test that has been run on the original.
struct Entry<R> {
    test: Test,
    origin: Option<Origin>,
    inputs: Vec<Datum>,
    run: R,
    observed: Observed,
}

/// What a relation made of some sources: a group whose follow-ups have no indices yet, or the
/// reason why a follow-up could not be made.
type Formed<R> = Result<(Group, Vec<Entry<R>>)>;

impl Relations {
    /// Runs the sources and their follow-ups on the original, each once, and gives each test's
    /// run. `run` is told whether a test is the suite's own.
    pub fn plan<R: AsRef<Output> + Send>(
        &self,
        sources: Vec<Test>,
        generated: Vec<Test>,
        seed: u64,
        run: impl Fn(&Test, bool) -> Result<R> + Sync,
    ) -> Result<(Plan, Vec<R>)> {
        let (mut plan, mut runs) =
            (Plan { sources: sources.len(), seed, ..Plan::default() }, Vec::new());
        let entry = |(index, test)| {
            let test = self.prepare(test);
            let (inputs, run) = (self.read(&test), run(&test, index < plan.sources)?);
            Ok(Entry { test, origin: None, inputs, observed: self.observe(run.as_ref()), run })
        };
        let firsts = sources.into_par_iter().chain(generated).enumerate().map(entry);
        for entry in firsts.collect::<Vec<Result<_>>>() {
            plan.push(entry?, &mut runs);
        }
        let mut generation = (0..plan.tests.len()).collect_vec();
        let mut refused = HashSet::default();
        for depth in 1..=self.depth {
            let first_follow_up = plan.tests.len();
            for attempts in self.attempts(&plan, &generation)?.chunks(FORMED_AT_ONCE) {
                let form = |(relation, sources): &(_, SmallVec<_>)| {
                    self.form(&plan, *relation, sources, |test| run(test, false))
                };
                let all: Vec<_> = attempts.par_iter().map(form).collect();
                for (formed, (relation, sources)) in all.into_iter().zip(attempts) {
                    match formed? {
                        Some(Ok((mut group, entries))) => {
                            let added = entries.into_iter().map(|it| plan.push(it, &mut runs));
                            group.tests.extend(added);
                            plan.groups.push(group);
                        }
                        Some(Err(mistake)) if sources.iter().all(|&it| it < plan.sources) => {
                            return Err(mistake);
                        }
                        // Sources that the user did not choose may well lie at the schema's edge.
                        Some(Err(why)) if refused.insert(*relation) => plan.warnings.push(why),
                        _ => {}
                    }
                }
            }
            if depth < self.depth {
                let novel = (0..plan.tests.len()).unique_by(|&test| plan.tests[test].stimulus());
                generation = novel.filter(|&test| test >= first_follow_up).collect();
            }
        }
        for relation in 0..self.relations.len() {
            let idleness = self.idleness(&plan, relation);
            plan.scored.push(idleness.is_none());
            plan.warnings.extend(idleness.or_else(|| blindness(&self.relations[relation])));
        }
        Ok((plan, runs))
    }

    /// Each relation with each choice of sources that have the inputs which it needs.
    fn attempts(&self, plan: &Plan, tests: &[usize]) -> Result<Vec<(usize, SmallVec<[usize; 3]>)>> {
        let (mut attempts, mut size) = (Vec::new(), plan.tests.len());
        for (index, relation) in self.relations.iter().enumerate() {
            let fit = |source| {
                let needs = relation.needs(source);
                let has_all = |test: &usize| plan.lacking(*test, &needs).is_none();
                tests.iter().copied().filter(has_all).collect_vec()
            };
            let (before, seconds) = (attempts.len(), fit(1));
            for first in fit(0) {
                if relation.sources == 1 {
                    attempts.push((index, [first].into_iter().collect()));
                    continue;
                }
                // Starting after the first, so that the pairs do not all have the same second.
                let (earlier, later) = seconds.split_at(seconds.partition_point(|&it| it <= first));
                let others = later.iter().chain(earlier).filter(|&&second| second != first);
                let pair = |&second| (index, [first, second].into_iter().collect());
                attempts.extend(others.take(MAX_PAIRS).map(pair));
            }
            size += (attempts.len() - before) * (relation.runs.len() - relation.sources);
            if size > MAX_TESTS {
                let message = format!("the relations would make over {MAX_TESTS} tests");
                return Err(relation.place.error(message).help("lower `depth`, or use fewer rows"));
            }
        }
        attempts.sort_by_key(|(_, sources): &(_, SmallVec<[usize; 3]>)| sources[0]);
        Ok(attempts)
    }

    /// None if no variant has this group.
    fn form<R: AsRef<Output>>(
        &self,
        plan: &Plan,
        relation: usize,
        sources: &[usize],
        run: impl Fn(&Test) -> Result<R>,
    ) -> Result<Option<Formed<R>>> {
        let (source, mut made) = (sources[0], Vec::new());
        let members = sources.iter().map(|&test| plan.member(test, &plan.observed[test]));
        let trial = self.attempt(relation, members, plan.seed_of(source), |test, changes| {
            let (index, run) = (sources.len() + made.len(), run(test)?);
            let observed = self.observe(run.as_ref());
            made.push((Origin { source, relation, run: index, changes: changes.into() }, run));
            Ok(observed)
        })?;
        let group = Group { relation, tests: sources.into(), original: trial.verdict(), steps: 0 };
        if let Some(why) = trial.invalid_follow_up() {
            return Ok(Some(Err(why.clone())));
        } else if group.original.is_none() {
            return Ok(trial.read_outputs.get().then(|| Ok((group, Vec::new()))));
        }
        let entry = |(member, (origin, run)): (Member, _)| Entry {
            test: member.test.into_owned(),
            origin: Some(origin),
            inputs: member.inputs.into_owned(),
            run,
            observed: member.observed.into_owned(),
        };
        let entries = trial.members.into_iter().skip(sources.len()).zip(made).map(entry);
        Ok(Some(Ok((Group { steps: trial.steps, ..group }, entries.collect()))))
    }

    /// Why the relation tests nothing, if that is so.
    fn idleness(&self, plan: &Plan, index: usize) -> Option<Diagnostic> {
        let relation = &self.relations[index];
        let say = |cause: &str| {
            let name = &relation.name;
            relation
                .place
                .error(format!("relation `{name}` tests nothing and has no score: {cause}"))
        };
        let own = plan.groups.iter().filter(|it| it.relation == index && it.original.is_some());
        let groups = own.collect_vec();
        if groups.is_empty() {
            let needs = relation.needs(0);
            let lacking: Option<Vec<_>> =
                (0..plan.sources).map(|it| plan.lacking(it, &needs)).collect();
            return Some(match lacking.as_deref() {
                Some([input, ..]) => {
                    let input = &self.inputs.all[*input].name;
                    say(&format!("it forms no group, as no test has all of its inputs (`{input}`)"))
                        .help("send that input in a test, or give it a `default` under [inputs]")
                }
                _ if relation.steps.iter().any(|step| matches!(step, Step::When(_))) => {
                    say("it forms no group, as `when` is false for every source test")
                        .help("add a test that meets the condition, or widen it")
                }
                _ => say("it forms no group, as the suite has too few tests"),
            });
        }
        let changes_nothing = |group: &&Group| {
            group.tests.len() == relation.runs.len()
                && group.tests.iter().map(|&test| plan.tests[test].stimulus()).all_equal()
        };
        groups.iter().all(changes_nothing).then(|| {
            say("its follow-ups change nothing that is sent")
                .help("give an input that the tests send a value that it does not have already")
        })
    }
}

/// A warning if no output bears on the relation's verdicts.
fn blindness(relation: &Relation) -> Option<Diagnostic> {
    let name = &relation.name;
    let message = format!("the `expect` of relation `{name}` reads no output");
    let is_blind = !relation.expect.iter().any(|clause| clause.reads_outputs());
    is_blind.then(|| relation.place.error(message).help("compare names from [outputs]"))
}

impl Plan {
    fn push<R>(&mut self, entry: Entry<R>, runs: &mut Vec<R>) -> usize {
        self.tests.push(entry.test);
        self.origins.push(entry.origin);
        self.inputs.push(entry.inputs);

        runs.push(entry.run);
        self.observed.push(entry.observed);
        self.tests.len() - 1
    }

    /// The first of these inputs that a test does not have.
    fn lacking(&self, test: usize, inputs: &[usize]) -> Option<usize> {
        inputs.iter().copied().find(|&input| self.inputs[test][input] == Datum::Missing)
    }

    /// The seed of the groups whose source is this test.
    pub fn seed_of(&self, source: usize) -> u64 {
        self.seed.rotate_left(32) ^ (source as u64) << 8
    }

    #[inline]
    pub fn member<'a>(&'a self, test: usize, observed: &'a Observed) -> Member<'a> {
        Member::new(&self.tests[test], &self.inputs[test], observed)
    }
}

/// The original's runs.
impl Runs for Plan {
    fn planned(&self, test: usize) -> Result<&Observed> {
        Ok(&self.observed[test])
    }

    fn fresh(&self, test: &Test) -> Result<Observed> {
        Err(Diagnostic::new(format!("`{}` is not a test of the plan", test.name())))
    }
}
