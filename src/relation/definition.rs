//! A `[[relation]]`, compiled to the steps that form a group and the clauses that judge it.

use itertools::Itertools;

use super::check::Scope;
use super::expression::{Compiler, Expression, check_name};
use super::inputs::Inputs;
use super::outputs::Outputs;
use super::types::Type;
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::settings::{self, Scalar, Spanned};
use crate::xpath::syntax::{Expr, Kind};

/// The most runs that one group may have.
pub const MAX_RUNS: usize = 256;

#[derive(Debug)]
pub struct Relation {
    pub name: String,
    pub weight: f64,
    /// The names of a group's runs: its sources, then its follow-ups.
    pub runs: Vec<String>,
    /// How many of them are sources.
    pub sources: usize,
    pub place: Place,
    pub(super) steps: Vec<Step>,
    pub(super) expect: Vec<Expression>,
}

#[derive(Debug)]
pub(super) enum Step {
    When(Expression),
    /// The next run is run `base` with these inputs replaced.
    FollowUp {
        base: usize,
        changes: Vec<(usize, Expression)>,
    },
}

impl Step {
    pub fn condition(&self) -> Option<&Expression> {
        if let Self::When(clause) = self { Some(clause) } else { None }
    }
}

/// What `$run.name` stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slot {
    pub run: usize,
    pub is_output: bool,
    pub index: usize,
}

impl From<Slot> for u32 {
    fn from(Slot { run, is_output, index }: Slot) -> Self {
        ((index << 1 | usize::from(is_output)) * MAX_RUNS + run) as u32
    }
}

impl From<u32> for Slot {
    #[inline]
    fn from(slot: u32) -> Self {
        let (name, run) = (slot as usize / MAX_RUNS, slot as usize % MAX_RUNS);
        Self { run, is_output: name & 1 == 1, index: name >> 1 }
    }
}

impl Expression {
    pub(super) fn mentions(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().map(|&slot| Slot::from(slot))
    }

    #[inline]
    pub(super) fn reads_outputs(&self) -> bool {
        self.mentions().any(|slot| slot.is_output)
    }
}

impl Relation {
    fn changes(&self) -> impl Iterator<Item = &(usize, Expression)> {
        self.steps.iter().flat_map(|step| match step {
            Step::When(_) => &[][..],
            Step::FollowUp { changes, .. } => changes,
        })
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let conditions = self.steps.iter().filter_map(Step::condition);
        conditions.chain(self.changes().map(|change| &change.1)).chain(&self.expect)
    }

    /// The inputs that a test must have to be the source of this index.
    pub fn needs(&self, source: usize) -> Vec<usize> {
        let needed = self.changes().map(|change| change.0).filter(|_| source == 0);
        let source_of = |run| if run < self.sources { run } else { 0 };
        let mentioned = self.expressions().flat_map(Expression::mentions);
        let own = mentioned.filter(|slot| !slot.is_output && source_of(slot.run) == source);
        needed.chain(own.map(|slot| slot.index)).unique().collect()
    }
}

pub(super) struct Loader<'a> {
    pub compiler: Compiler<'a>,
    pub inputs: &'a Inputs,
    pub outputs: &'a Outputs,
}

impl<'a> Loader<'a> {
    pub fn load(&self, written: &settings::Relation) -> Result<Relation> {
        let settings = self.compiler.settings;
        let mut namesakes = settings.relations.iter().filter(|other| other.name == written.name);
        if let Some(second) = namesakes.nth(1) {
            let message = format!("two relations are named `{}`", written.name);
            return Err(settings.error(&second.name, message).help("rename one of them"));
        }
        if let Some(weight) = &written.weight
            && !(0.0..f64::INFINITY).contains(weight.get_ref())
        {
            return Err(settings.error(weight, "a weight is a number from 0 up"));
        }
        let mut relation = Relation {
            name: written.name.get_ref().clone(),
            weight: written.weight.as_ref().map_or(1.0, |weight| *weight.get_ref()),
            runs: Vec::new(),
            sources: if written.sources.is_some() { 2 } else { 1 },
            place: settings.place(&written.name),
            steps: Vec::new(),
            expect: Vec::new(),
        };
        let mut scope = self.scope();
        match &written.sources {
            Some(names) => {
                for name in names.get_ref() {
                    self.add_run(&mut relation, &mut scope, name, "")?;
                }
            }
            None => {
                relation.runs.push("source".into());
                scope.runs.push(("source".into(), 0));
            }
        }
        self.extend(&mut relation, scope, written, &[])?;
        Ok(relation)
    }

    pub fn condition(&self, on: &Relation, text: &Spanned<String>) -> Result<Vec<Expression>> {
        let runs = on.runs.iter().cloned().zip(0..).collect();
        self.compiler.clauses(text, &mut Runs { runs, ..self.scope() })
    }

    fn scope(&self) -> Runs<'a> {
        Runs { runs: Vec::new(), later: Vec::new(), inputs: self.inputs, outputs: self.outputs }
    }

    /// Adds a relation's steps and clauses, as a part of the compositions that it is `within`.
    fn extend(
        &self,
        relation: &mut Relation,
        mut scope: Runs,
        written: &settings::Relation,
        within: &[&str],
    ) -> Result<()> {
        let (compiler, name) = (self.compiler, &written.name);
        let lacks =
            |what| compiler.settings.error(name, format!("relation `{name}` has no {what}"));
        let base = scope.runs[0].1;
        scope.later = written.follow_ups.keys().map(|name| name.get_ref().clone()).collect();
        if let Some(when) = &written.when {
            relation.steps.extend(compiler.clauses(when, &mut scope)?.into_iter().map(Step::When));
        }
        let earlier_clauses = relation.expect.len();
        if let Some(parts) = &written.compose {
            let last = self.compose(relation, base, written, parts, within)?;
            scope.runs.push(("result".into(), last));
        } else if written.follow_ups.is_empty() && written.sources.is_none() {
            return Err(lacks("follow-up").help("add one: follow-ups.NAME = { INPUT = \"...\" }"));
        } else if written.expect.is_none() {
            return Err(lacks("`expect`").help("say what must hold between its runs"));
        }
        let prefix = if within.is_empty() { String::new() } else { format!("{name}.") };
        for (name, changes) in &written.follow_ups {
            let changes =
                changes.iter().map(|(input, value)| self.change(input, value, &mut scope));
            relation.steps.push(Step::FollowUp { base, changes: changes.try_collect()? });
            self.add_run(relation, &mut scope, name, &prefix)?;
        }
        if let Some(expect) = &written.expect {
            relation.expect.truncate(earlier_clauses);
            relation.expect.extend(compiler.clauses(expect, &mut scope)?);
        }
        Ok(())
    }

    /// Applies each part to the last run of the one before, and gives the last run of all.
    fn compose(
        &self,
        relation: &mut Relation,
        mut base: usize,
        whole: &settings::Relation,
        parts: &Spanned<Vec<Spanned<String>>>,
        within: &[&str],
    ) -> Result<usize> {
        let settings = self.compiler.settings;
        if parts.get_ref().len() < 2 || !whole.follow_ups.is_empty() || whole.sources.is_some() {
            return Err(settings
                .error(parts, "a composition is made of two or more relations, and of those alone")
                .help("list them in order, with no `follow-ups` or `sources` beside them"));
        }
        let within = [within, &[whole.name.get_ref()]].concat();
        for name in parts.get_ref() {
            let error = |message: &str| settings.error(name, format!("`{name}` {message}"));
            let Some(part) = settings.relations.iter().find(|part| part.name == *name) else {
                let known = settings.relations.iter().map(|known| known.name.get_ref());
                return Err(error("is not a relation").suggest(name.get_ref(), known));
            };
            if within.contains(&name.get_ref().as_str()) || within.len() > MAX_RUNS {
                return Err(error("is composed of itself").help("use `depth` to iterate"));
            } else if part.sources.is_some() {
                return Err(error("has two sources, so it cannot be part of a composition"));
            }
            let scope = Runs { runs: vec![("source".into(), base)], ..self.scope() };
            self.extend(relation, scope, part, &within)?;
            base = relation.runs.len() - 1;
        }
        Ok(base)
    }

    fn add_run(
        &self,
        relation: &mut Relation,
        scope: &mut Runs,
        name: &Spanned<String>,
        prefix: &str,
    ) -> Result<()> {
        let settings = self.compiler.settings;
        check_name(settings, name)?;
        if scope.runs.iter().any(|run| run.0 == *name.get_ref()) {
            let message = format!("`{name}` is already the name of a source");
            return Err(settings.error(name, message).help("choose another name"));
        } else if relation.runs.len() == MAX_RUNS {
            return Err(relation.place.error(format!("a group may have at most {MAX_RUNS} runs")));
        }
        scope.runs.push((name.get_ref().clone(), relation.runs.len()));
        let mut label = format!("{prefix}{name}");
        while relation.runs.contains(&label) {
            label.push('\'');
        }
        relation.runs.push(label);
        Ok(())
    }

    fn change(
        &self,
        name: &Spanned<String>,
        value: &Spanned<Scalar>,
        scope: &mut Runs,
    ) -> Result<(usize, Expression)> {
        let settings = self.compiler.settings;
        let Some(input) = self.inputs.position(name.get_ref()) else {
            let error = match self.outputs.names.contains(name.get_ref()) {
                true => Diagnostic::new(format!("`{name}` is an output"))
                    .help("a follow-up replaces inputs; say what becomes of outputs in `expect`"),
                false => self.inputs.unknown(name.get_ref(), "input", &[]),
            };
            return Err(error.at(settings.place(name)));
        };
        let text = match value.get_ref() {
            Scalar::Boolean(boolean) => format!("{boolean}()"),
            expression => expression.to_string(),
        };
        let expression = self.compiler.value(&Spanned::new(value.span(), text), scope)?;
        if expression.ty.is_list() && !self.inputs.all[input].ty.is_list() {
            let message = format!("this is a list, but the input `{name}` is one value");
            return Err(expression.place.error(message).help("pick one item, as with `[1]`"));
        }
        Ok((input, expression))
    }
}

/// `$run.name`, for the runs that exist so far.
struct Runs<'a> {
    runs: Vec<(String, usize)>,
    /// The follow-ups, some of which may be still to come.
    later: Vec<String>,
    inputs: &'a Inputs,
    outputs: &'a Outputs,
}

impl Runs<'_> {
    fn run(&self, run: &str) -> Result<usize> {
        match self.runs.iter().find(|known| known.0 == run) {
            Some(known) => Ok(known.1),
            None if self.later.iter().any(|later| later == run) => {
                Err(Diagnostic::new(format!("the follow-up `{run}` does not exist yet here"))
                    .help("`when` reads the source, and a follow-up also the follow-ups before it"))
            }
            None => Err(Diagnostic::new(format!("there is no run named `{run}`"))
                .suggest(run, self.runs.iter().map(|known| &known.0))),
        }
    }
}

impl Scope for Runs<'_> {
    fn resolve(&mut self, expr: &Expr) -> Result<Option<(u32, Type)>> {
        let Kind::Variable(written) = &expr.kind else { return Ok(None) };
        let written = written.to_string();
        let Some((run, name)) = written.split_once('.') else {
            let help = match self.run(&written) {
                Ok(_) => format!("name one of its inputs or outputs: `${written}.NAME`"),
                Err(_) => format!("say of which run: `${}.{written}`", self.runs[0].0),
            };
            return Err(Diagnostic::new(format!("`${written}` is not `$RUN.NAME`")).help(help));
        };
        let run = self.run(run)?;
        let output = self.outputs.names.iter().position(|output| output == name);
        let (index, ty) = match (output, self.inputs.position(name)) {
            (Some(index), _) => (index, &self.outputs.expressions[index].ty),
            (_, Some(index)) => (index, &self.inputs.all[index].ty),
            _ => return Err(self.inputs.unknown(name, "input or output", &self.outputs.names)),
        };
        Ok(Some((Slot { run, is_output: output.is_some(), index }.into(), ty.clone().named())))
    }

    fn stray_path_help(&self, written: &str) -> String {
        match written {
            "true" | "false" => format!("write `{written}()`"),
            _ => format!(
                "a text needs quotes, as in \"'{written}'\"; an input or an output is `${}.NAME`",
                self.runs[0].0
            ),
        }
    }
}
