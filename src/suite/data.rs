//! What a `setUp` holds: a data source, whose rows multiply a case, and a script.

use std::fmt::Display;

use ecow::EcoString;
use indexmap::IndexSet;

use super::context::RESERVED;
use super::recipe::{Recipe, Source, Template};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::table::Table;
use crate::velocity::{Scope, Value, Variables};

pub struct Data {
    columns: IndexSet<EcoString, foldhash::fast::RandomState>,
    rows: Rows,
    /// The `dataSource` tag.
    pub place: Place,
}

enum Rows {
    Table(Table),
    /// The values of the columns, of which the first `iterated` are lists with an item for each row.
    Script {
        values: Vec<Value>,
        iterated: usize,
        count: usize,
    },
}

impl Data {
    pub fn of_table(table: Table, place: Place) -> Self {
        // A column with no name still has a position.
        let name = |(index, name): (usize, &EcoString)| match name.is_empty() {
            true => format!("column {}", index + 1).into(),
            false => name.clone(),
        };
        let columns = table.columns.iter().enumerate().map(name).collect();
        Self { columns, rows: Rows::Table(table), place }
    }

    /// From the variables of a script, those named in `iterated` being lists of one length.
    pub fn of_script(mut variables: Variables, iterated: &str, place: Place) -> Result<Self> {
        let iterated: IndexSet<_> = iterated.split_whitespace().collect();
        let mut count = None;
        for (position, &name) in iterated.iter().enumerate() {
            let Some((index, _, value)) = variables.get_full(name) else {
                let error = place.error(format!("the data source does not set `${name}`"));
                return Err(error.suggest(name, variables.keys()));
            };
            let length = if let Value::List(items) = value { items.len() } else { 0 };
            if length == 0 || *count.get_or_insert(length) != length {
                return Err(place
                    .error(format!("`${name}` is not a list with an item for each row"))
                    .help("the iterated variables must be lists of one length, and not empty"));
            }
            variables.move_index(index, position);
        }
        let unnamed = || place.error("a velocity data source needs the property `iteratedVars`");
        let count = count.ok_or_else(unnamed)?;
        let (columns, values) = variables.into_iter().unzip();
        Ok(Self { columns, rows: Rows::Script { values, iterated: iterated.len(), count }, place })
    }

    pub fn names(&self) -> impl Iterator<Item = &EcoString> {
        self.columns.iter()
    }

    pub fn row_count(&self) -> usize {
        match &self.rows {
            Rows::Table(table) => table.rows.len(),
            Rows::Script { count, .. } => *count,
        }
    }

    pub fn get(&self, row: usize, name: &str) -> Option<Value> {
        let column = self.columns.get_index_of(name)?;
        Some(match &self.rows {
            Rows::Table(table) => Value::String(table.rows[row].cells[column].clone()),
            Rows::Script { values, iterated, .. } => match &values[column] {
                Value::List(items) if column < *iterated => items[row].clone(),
                constant => constant.clone(),
            },
        })
    }

    /// A diagnostic that points to where a row came from.
    pub fn row_error(&self, row: usize, message: impl Display) -> Diagnostic {
        match &self.rows {
            Rows::Table(table) => table.row_error(row, message),
            Rows::Script { .. } => self.place.error(message),
        }
    }

    /// Refuses a column that has the name of a built-in variable.
    pub fn check_names(&self) -> Result<()> {
        let reserved = RESERVED.iter().find(|name| self.columns.contains(**name));
        reserved.map_or(Ok(()), |name| Err(redefined(name).at(self.place.clone())))
    }
}

/// A script, run for the variables that it sets.
pub struct SetUp {
    pub source: Source<Template>,
}

impl SetUp {
    /// Whether it may set this variable.
    pub fn mentions(&self, name: &str) -> bool {
        let words = |script: &Template| {
            script.text.split('$').skip(1).any(|rest| {
                let after = rest.trim_start_matches(['!', '{']).strip_prefix(name);
                after.is_some_and(|after| {
                    !after.starts_with(|next: char| next.is_alphanumeric() || next == '_')
                })
            })
        };
        self.source.recipe.as_ref().is_ok_and(words)
    }
}

impl Recipe for Template {
    type Made = Variables;

    fn make(&self, scope: &dyn Scope) -> Result<Variables> {
        let variables = self.parsed.run(scope).map_err(|error| self.blame(&error))?;
        let reserved = RESERVED.iter().find(|name| variables.contains_key(**name));
        reserved.map_or(Ok(variables), |name| Err(redefined(name)))
    }
}

fn redefined(name: &str) -> Diagnostic {
    Diagnostic::new(format!("`${name}` is built in, and cannot be defined"))
        .help("give the variable another name")
}
