//! Runs a template's statements.

use std::ops::Range;

use ecow::EcoString;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::heap::{Heap, Object, Outcome, check_length};
use super::output::Output;
use super::syntax::{Block, Expression, Path, Program, Statement, Step};
use super::tools::Tool;
use super::{Error, MAX_DEPTH, Mode, Scope, Variables};

/// How a block ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Next,
    Break,
    Stop,
}

/// Where a running `#foreach` is.
#[derive(Clone, Copy)]
pub struct Progress {
    pub index: usize,
    pub length: usize,
}

pub struct Expansion<'a> {
    program: &'a Program,
    pub scope: &'a dyn Scope,
    pub mode: Mode,
    pub heap: Heap,
    pub loops: Vec<Progress>,
    /// The variables that were set, or copied from the scope, and whether each was set.
    globals: IndexMap<EcoString, (Object, bool), RandomState>,
    /// Loop variables and macro parameters, innermost last.
    locals: Vec<(&'a str, Object)>,
    depth: usize,
    /// The statement being run, which an error is about.
    span: Range<usize>,
}

impl<'a> Expansion<'a> {
    pub fn new(program: &'a Program, scope: &'a dyn Scope, mode: Mode) -> Self {
        let (heap, loops, globals, locals) = Default::default();
        Self { program, scope, mode, heap, loops, globals, locals, depth: 0, span: 0..0 }
    }

    pub fn run(&mut self, output: &mut Output) -> Result<(), Error> {
        let flow = self.block(&self.program.body, output);
        flow.map(drop).map_err(|message| Error { message, span: self.span.clone() })
    }

    pub fn into_changes(mut self) -> Result<Variables, Error> {
        let mut changes = Variables::new();
        for (name, (object, was_set)) in self.globals {
            let value = self.heap.value(&object);
            let value = value.map_err(|message| Error { message, span: self.span.clone() })?;
            if was_set || self.scope.get(&name).as_ref() != Some(&value) {
                changes.insert(name, value);
            }
        }
        Ok(changes)
    }

    pub fn variable(&mut self, name: &EcoString) -> Outcome {
        if let Some((_, object)) = self.locals.iter().rfind(|(local, _)| name == local) {
            return Ok(object.clone());
        } else if let Some((object, _)) = self.globals.get(name) {
            return Ok(object.clone());
        }
        if let Some(&Progress { index, length }) = self.loops.last() {
            match name.as_str() {
                "foreach" => return Ok(Object::Loop(self.loops.len() - 1)),
                "velocityCount" => return Ok(Object::count(index + 1)),
                "velocityHasNext" => return Ok(Object::Bool(index + 1 < length)),
                _ => {}
            }
        }
        let Some(value) = self.scope.get(name) else {
            return Ok(Tool::named(name).map_or(Object::Null, Object::Tool));
        };
        let object = self.heap.load(&value)?;
        if matches!(object, Object::List(_) | Object::Map(_)) {
            self.globals.insert(name.clone(), (object.clone(), false));
        }
        Ok(object)
    }

    /// Does something one level deeper.
    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.heap.spend(1)?;
        // A macro's body nests on top of its call, so parsing alone does not bound the depth.
        if self.depth > 2 * MAX_DEPTH {
            return Err(format!("macro calls nest deeper than the limit of {MAX_DEPTH}"));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    pub fn block(&mut self, block: &'a Block, output: &mut Output) -> Outcome<Flow> {
        self.nested(|this| {
            let outer = this.span.clone();
            for (statement, span) in block {
                this.span = span.clone();
                this.heap.spend(1)?;
                let flow = this.statement(statement, output)?;
                check_length(output.len())?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            this.span = outer;
            Ok(Flow::Next)
        })
    }

    fn statement(&mut self, statement: &'a Statement, output: &mut Output) -> Outcome<Flow> {
        match statement {
            Statement::Text(text) => {
                self.heap.spend_text(text.len())?;
                output.push(text);
            }
            Statement::Insert { path, backslashes } => self.insert(path, *backslashes, output)?,
            Statement::Set(target, value) => self.set(target, value)?,
            Statement::If(branches) => {
                for (condition, block) in branches {
                    if self.holds(condition)? {
                        return self.block(block, output);
                    }
                }
            }
            Statement::Foreach { variable, items, body } => {
                return self.foreach(variable, items, body, output);
            }
            Statement::Call { name, arguments } => return self.expand(name, arguments, output),
            Statement::Break => return Ok(Flow::Break),
            Statement::Stop => return Ok(Flow::Stop),
        }
        Ok(Flow::Next)
    }

    fn insert(&mut self, path: &'a Path, backslashes: usize, output: &mut Output) -> Outcome<()> {
        let object = self.follow(&path.variable, &path.steps)?;
        let is_null = matches!(object, Object::Null | Object::Tool(_) | Object::Loop(_));
        let kept = match (is_null, backslashes % 2) {
            (true, 0) => backslashes,
            (true, _) => backslashes / 2 + 1,
            (false, _) => backslashes / 2,
        };
        output.push(&"\\".repeat(kept));
        if backslashes % 2 == 1 || (is_null && !path.quiet) {
            output.push(&path.source);
        } else if !is_null {
            let (text, origin) = self.heap.print(&object)?;
            output.insert(&text, origin);
        }
        Ok(())
    }

    fn set(&mut self, target: &'a Path, value: &'a Expression) -> Outcome<()> {
        let (name, value) = (&target.variable, self.evaluate(value)?);
        if matches!(value, Object::Null) {
            return Ok(());
        }
        let Some((last, steps)) = target.steps.split_last() else {
            match self.locals.iter_mut().rfind(|(local, _)| name == local) {
                Some((_, local)) => *local = value,
                None => drop(self.globals.insert(name.clone(), (value, true))),
            }
            return Ok(());
        };
        let holder = self.follow(name, steps)?;
        let key = match last {
            Step::Property(name) => Object::text(name),
            Step::Index(index) => self.index(&holder, index)?,
            Step::Method(..) => return Err("a method's result cannot be set".into()),
        };
        let method = if matches!(holder, Object::Map(_)) { "put" } else { "set" };
        self.call(&holder, method, &[key, value]).map(drop)
    }

    fn foreach(
        &mut self,
        variable: &'a str,
        items: &'a Expression,
        body: &'a Block,
        output: &mut Output,
    ) -> Outcome<Flow> {
        let items = self.evaluate(items)?;
        let items = self.heap.items(&items)?;
        let length = items.len();
        for (index, item) in items.into_iter().enumerate() {
            self.loops.push(Progress { index, length });
            self.locals.push((variable, item));
            let flow = self.block(body, output)?;
            self.locals.pop();
            self.loops.pop();
            match flow {
                Flow::Next => {}
                Flow::Break => break,
                Flow::Stop => return Ok(flow),
            }
        }
        Ok(Flow::Next)
    }

    fn expand(
        &mut self,
        name: &str,
        arguments: &'a [Expression],
        output: &mut Output,
    ) -> Outcome<Flow> {
        let definition = self.program.macros.get(name);
        let definition = definition.ok_or_else(|| format!("the macro `#{name}` is not defined"))?;
        let (outer, arguments) = (self.locals.len(), self.evaluate_all(arguments)?);
        self.locals.extend(definition.parameters.iter().map(EcoString::as_str).zip(arguments));
        let flow = self.block(&definition.body, output)?;
        self.locals.truncate(outer);
        Ok(if flow == Flow::Stop { flow } else { Flow::Next })
    }
}
