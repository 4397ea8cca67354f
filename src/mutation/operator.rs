//! An operator: where it applies and what it does there, as a catalogue's TOML gives it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ecow::{EcoString, eco_format};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::action::{Action, Target, xml_name};
use super::choices::{Choice, Choices};
use super::mutant::Edits;
use super::selector::{Selector, Template};
use super::view::View;
use super::{Edit, MAX_MUTANTS, Mutant};
use crate::diagnostic::{Diagnostic, Place, Result, SourceFile};
use crate::xpath::NodeRef;

/// A table of a TOML file: an operator, a seeded fault, or a further step of either.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Written {
    #[serde(alias = "name")]
    code: Option<Spanned<String>>,
    number: Option<u32>,
    #[serde(default)]
    about: String,
    #[serde(alias = "at")]
    select: Spanned<String>,
    #[serde(default)]
    delete: bool,
    replace: Option<Spanned<Strings>>,
    text: Option<Spanned<Strings>>,
    one_of: Option<Vec<String>>,
    choose: Option<Choice>,
    rename: Option<Spanned<String>>,
    set: Option<IndexMap<String, Spanned<String>>>,
    swap: Option<Spanned<String>>,
    insert_after: Option<Spanned<String>>,
    #[serde(default)]
    also: Vec<Written>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "text in quotes, or a list of such")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone)]
pub struct Operator {
    pub code: EcoString,
    /// Its number in MuBPEL's file names.
    pub number: Option<u32>,
    /// What it does, in a sentence.
    pub about: String,
    main: Step,
    /// Further edits, at places selected from the main one.
    also: Vec<Step>,
    pub(super) exceptions: Vec<Exception>,
    pub(super) place: Place,
}

#[derive(Clone)]
struct Step {
    select: Selector,
    action: Action,
}

/// Mutants that a catalogue leaves out. The others keep their ids.
#[derive(Clone)]
pub(super) struct Exception {
    /// At which places; at all, if there is none.
    pub condition: Option<Selector>,
    pub variants: RangeInclusive<usize>,
}

impl Step {
    fn new(written: &Written, file: &Arc<SourceFile>) -> Result<Self> {
        let selector =
            |text: &Spanned<String>| Selector::parse(text.get_ref(), &file.place(text.span()));
        let template =
            |text: &Spanned<String>| Template::parse(text.get_ref(), &file.place(text.span()));
        let templates = |texts: &Spanned<Strings>| {
            let all = match texts.get_ref() {
                Strings::One(text) => std::slice::from_ref(text),
                Strings::Many(texts) => texts,
            };
            all.iter().map(|text| Template::parse(text, &file.place(texts.span()))).try_collect()
        };
        let attribute = |(name, value): (&String, &Spanned<String>)| {
            Ok((
                xml_name(name).map_err(|error| error.at(file.place(value.span())))?,
                template(value)?,
            ))
        };
        let actions = [
            written.delete.then_some(Ok(Action::Delete)),
            written.replace.as_ref().map(|texts| templates(texts).map(Action::Replace)),
            written.text.as_ref().map(|texts| templates(texts).map(Action::Text)),
            written
                .one_of
                .as_ref()
                .map(|values| Ok(Action::OneOf(values.iter().map_into().collect()))),
            written.choose.map(|choice| Ok(Action::Choose(choice))),
            written.rename.as_ref().map(|name| template(name).map(Action::Rename)),
            written
                .set
                .as_ref()
                .map(|set| set.iter().map(attribute).try_collect().map(Action::Set)),
            written.swap.as_ref().map(|others| selector(others).map(Action::Swap)),
            written.insert_after.as_ref().map(|xml| template(xml).map(Action::InsertAfter)),
        ];
        let select = selector(&written.select)?;
        let action = actions.into_iter().flatten().exactly_one().map_err(|_| {
            select.place.error("exactly one edit must go with this selector").help(
                "give one of `delete`, `replace`, `text`, `one-of`, `choose`, `rename`, `set`, \
                 `swap` and `insert-after`; further edits go in `also`",
            )
        })??;
        Ok(Self { select, action })
    }
}

impl Operator {
    pub(super) fn new(written: Written, file: &Arc<SourceFile>) -> Result<Self> {
        let main = Step::new(&written, file)?;
        let code = written.code.ok_or_else(|| {
            main.select.place.error("this has no name").help("add one, such as `code = \"XYZ\"`")
        })?;
        let place = file.place(code.span());
        let is_safe = |character: char| character.is_alphanumeric() || "-_".contains(character);
        if !code.get_ref().starts_with(char::is_alphabetic) || !code.get_ref().chars().all(is_safe)
        {
            return Err(place
                .error(format!("`{code}` cannot be part of a mutant's id"))
                .help("start with a letter, and use only letters, digits, `-` and `_`"));
        }
        let step = |step: &Written| match step.also.first() {
            Some(inner) => Err(file
                .place(inner.select.span())
                .error("steps do not nest")
                .help("list them all in the first `also`")),
            None => Step::new(step, file),
        };
        let also = written.also.iter().map(step).try_collect()?;
        let (code, number, about) = (code.into_inner().into(), written.number, written.about);
        Ok(Self { code, number, about, main, also, exceptions: Vec::new(), place })
    }

    /// Adds its mutants. Operands are its places in document order, and attributes the variants
    /// at a place; but each pair that it swaps is an operand.
    pub(super) fn add_mutants(
        &self,
        view: &View,
        choices: &Choices,
        out: &mut Vec<Mutant>,
    ) -> Result<()> {
        let (mut operands, counts_pairs) = (0, matches!(self.main.action, Action::Swap(_)));
        for node in self.main.select.nodes(view, view.root())? {
            let target = self.blame(Target::new(view, node))?;
            let variants = target.variants(&self.main.action, choices)?;
            let left_out = self.left_out(view, node)?;
            for (variant, number) in variants.iter().zip(1..) {
                if left_out.iter().any(|range| range.contains(&number)) {
                    continue;
                }
                let mut edits = self.blame(target.edits(variant))?;
                if edits.is_empty() {
                    continue;
                }
                self.blame(self.complete(&mut edits, view, node, choices))?;
                let (operand, attribute) =
                    if counts_pairs { (operands + number, 1) } else { (operands + 1, number) };
                let id = eco_format!("{}-{operand}-{attribute}", self.code);
                let mutant = Mutant::new(id, self.code.clone(), edits, &view.process.document);
                out.push(Mutant { operand, ..mutant });
            }
            operands += if counts_pairs { variants.len() } else { variants.len().min(1) };
            if out.len() > MAX_MUTANTS {
                return Err(Diagnostic::new(format!(
                    "`{}` takes the mutants over the limit of {MAX_MUTANTS}",
                    self.code
                ))
                .help("leave it out with --operators, or use the default catalogue"));
            }
        }
        Ok(())
    }

    fn left_out(&self, view: &View, node: NodeRef) -> Result<Vec<RangeInclusive<usize>>> {
        let mut ranges = Vec::new();
        for Exception { condition, variants } in &self.exceptions {
            let holds =
                condition.as_ref().map(|condition| condition.value(view, node)).transpose()?;
            ranges.extend(holds.is_none_or(|holds| holds.to_boolean()).then(|| variants.clone()));
        }
        Ok(ranges)
    }

    /// Adds the edits of the further steps, with the first variant of each.
    fn complete(
        &self,
        edits: &mut Edits,
        view: &View,
        node: NodeRef,
        choices: &Choices,
    ) -> Result<()> {
        for Step { select, action } in &self.also {
            for node in select.nodes(view, node)? {
                let target = Target::new(view, node)?;
                let Some(variant) = target.variants(action, choices)?.into_iter().next() else {
                    continue;
                };
                for edit in target.edits(&variant)? {
                    let original = &view.process.document;
                    if edits.iter().any(|earlier| earlier.conflicts(&edit, original)) {
                        let line = original.tag(edit.tag).line();
                        return Err(select
                            .place
                            .error(format!(
                                "this step overlaps an earlier one, on line {line} of the process"
                            ))
                            .help("make both changes in one `replace`"));
                    }
                    edits.push(Edit { is_incidental: true, ..edit });
                }
            }
        }
        Ok(())
    }

    /// Its only mutant, under its own name.
    pub(super) fn seed(&self, view: &View, choices: &Choices) -> Result<Mutant> {
        let mut mutants = Vec::new();
        self.add_mutants(view, choices, &mut mutants)?;
        let count = mutants.len();
        let only = mutants.into_iter().exactly_one().map_err(|_| {
            let error =
                self.main.select.place.error(format!("this makes {count} changes to the process"));
            error.help("select exactly one place, and change it")
        })?;
        Ok(Mutant { id: self.code.clone(), operator: "seeded".into(), operand: 0, ..only })
    }

    fn blame<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.at(self.main.select.place.clone()))
    }
}
