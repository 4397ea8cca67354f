//! Sets of operators: the built-in ones of `operators/`, and users' own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::Deserialize;
use toml::Spanned;

use super::choices::Choices;
use super::mutant::JOINT;
use super::operator::{Exception, Written};
use super::selector::Selector;
use super::view::View;
use super::{Mutant, Operator};
use crate::bpel::Process;
use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::settings::from_toml;
use crate::xpath::Arena;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/operators");

/// The most mutants that are made of one process.
pub const MAX_MUTANTS: usize = 2_000_000;

/// The most files that one catalogue may read through its includes.
const MAX_INCLUDES: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct CatalogueFile {
    #[serde(default)]
    include: Vec<Spanned<String>>,
    #[serde(default)]
    operator: Vec<Written>,
    #[serde(default)]
    leave_out: Vec<LeaveOut>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LeaveOut {
    operators: Vec<Spanned<String>>,
    r#where: Option<Spanned<String>>,
    from: Option<usize>,
    to: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Catalogue {
    pub operators: Vec<Operator>,
}

impl Catalogue {
    /// The names of the built-in catalogues.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.files().filter_map(|file| file.path().file_stem()?.to_str()).sorted()
    }

    /// A built-in catalogue, or the one in a file.
    pub fn load(name_or_path: &str) -> Result<Self> {
        Self::load_from(Path::new(""), name_or_path)
    }

    pub fn load_from(folder: &Path, name_or_path: &str) -> Result<Self> {
        Loader::default().load(name_or_path, folder)
    }

    /// Every built-in operator, with nothing left out.
    pub fn built_in() -> Result<Self> {
        let mut operators = Vec::new();
        for file in Self::names().filter_map(built_in_file) {
            for written in from_toml::<CatalogueFile>(&file)?.operator {
                operators.push(Operator::new(written, &file)?);
            }
        }
        operators.sort_by_key(|operator| operator.number);
        Ok(Self { operators })
    }

    /// What `--catalogue` and `--operators` ask for. A code that is not in a named catalogue
    /// stands for the whole of that built-in operator.
    pub fn choose(named: Option<Self>, codes: &[String]) -> Result<Self> {
        if codes.is_empty() {
            return named.map_or_else(|| Self::load("default"), Ok);
        }
        let named = named.unwrap_or_default();
        let all = named.operators.into_iter().chain(Self::built_in()?.operators);
        let all = Self { operators: all.unique_by(|operator| operator.code.clone()).collect() };
        let chosen: Vec<_> = codes.iter().map(|code| all.position(code)).try_collect()?;
        let operators = chosen.into_iter().sorted().dedup().map(|at| all.operators[at].clone());
        Ok(Self { operators: operators.collect() })
    }

    fn position(&self, code: &str) -> Result<usize> {
        let codes = self.operators.iter().map(|operator| &operator.code);
        codes.clone().position(|known| known.eq_ignore_ascii_case(code.trim())).ok_or_else(|| {
            let error = Diagnostic::new(format!("there is no operator `{code}`"));
            error.help(format!("use one of {}", codes.clone().join(", "))).suggest(code, codes)
        })
    }

    /// The mutants of a process, by operator, operand and attribute.
    pub fn mutants(&self, process: &Process) -> Result<Vec<Mutant>> {
        let (arena, mut mutants) = (Arena::default(), Vec::new());
        let (view, choices) = (View::new(process, &arena), Choices::new(process));
        for operator in &self.operators {
            operator.add_mutants(&view, &choices, &mut mutants)?;
        }
        Ok(mutants)
    }

    /// MuBPEL's name for a mutant's file, without `.bpel`: `m04-02-05` for `ERR-2-5`. An operator
    /// with no number keeps its code.
    pub fn mubpel_name(&self, mutant: &Mutant) -> String {
        let name = |id: &str| {
            let (attribute, operand, code) = id.rsplitn(3, '-').collect_tuple()?;
            let number = self.operators.iter().find(|operator| operator.code == code)?.number;
            let operator = number.map_or(code.into(), |number| number.to_string());
            Some(format!("m{operator:0>2}-{operand:0>2}-{attribute:0>2}"))
        };
        mutant.id.split(JOINT).map(|id| name(id).unwrap_or_else(|| id.into())).join(JOINT)
    }

    /// The operator that a name such as `m04-02-05` or `ERR-2-5` tells of.
    pub(super) fn code_in_file_name(&self, stem: &str) -> Option<&str> {
        let (head, _, _) = stem.split('-').collect_tuple()?;
        let number = head.strip_prefix('m').and_then(|digits| digits.parse().ok());
        let is_named = |operator: &&Operator| {
            operator.code == head || number.is_some() && operator.number == number
        };
        self.operators.iter().find(is_named).map(|operator| operator.code.as_str())
    }

    fn add(&mut self, operator: Operator) -> Result<()> {
        let place = |operator: &Operator| {
            (operator.place.file.path.canonicalize().ok(), operator.place.span.clone())
        };
        match self.position(&operator.code).map(|at| &self.operators[at]) {
            Err(_) => self.operators.push(operator),
            // Two includes may share a third.
            Ok(known) if place(known) == place(&operator) => {}
            Ok(known) => {
                let message =
                    format!("the code `{}` is taken, at {:?}", operator.code, known.place);
                return Err(operator.place.error(message).help("give this operator another code"));
            }
        }
        Ok(())
    }

    fn leave_out(&mut self, rule: &LeaveOut, file: &Arc<SourceFile>) -> Result<()> {
        let condition = rule
            .r#where
            .as_ref()
            .map(|text| Selector::parse(text.get_ref(), &file.place(text.span())));
        let exception = Exception {
            condition: condition.transpose()?,
            variants: rule.from.unwrap_or(1)..=rule.to.unwrap_or(usize::MAX),
        };
        for code in &rule.operators {
            let at =
                self.position(code.get_ref()).map_err(|error| error.at(file.place(code.span())))?;
            match (&rule.r#where, rule.from, rule.to) {
                (None, None, None) => drop(self.operators.remove(at)),
                _ => self.operators[at].exceptions.push(exception.clone()),
            }
        }
        Ok(())
    }
}

fn built_in_file(name: &str) -> Option<Arc<SourceFile>> {
    let text = BUILT_IN.get_file(format!("{name}.toml"))?.contents_utf8()?;
    Some(SourceFile::new(format!("<built in>/{name}.toml"), text))
}

#[derive(Default)]
struct Loader {
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    files_read: usize,
}

impl Loader {
    fn load(&mut self, name: &str, folder: &Path) -> Result<Catalogue> {
        let file = match (built_in_file(name), folder.join(name)) {
            (Some(file), _) => file,
            (None, path) if path.exists() => SourceFile::read(&path)?,
            (None, path) => {
                let message =
                    format!("{} is neither a built-in catalogue nor a file", path.display());
                return Err(Diagnostic::new(message).suggest(name, Catalogue::names()));
            }
        };
        let identity = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
        self.files_read += 1;
        if self.open.contains(&identity) {
            return Err(
                Diagnostic::new(format!("`{name}` includes itself")).help("remove this include")
            );
        } else if self.files_read > MAX_INCLUDES {
            return Err(Diagnostic::new(format!(
                "the includes go over the limit of {MAX_INCLUDES} files"
            )));
        }
        self.open.push(identity);
        let catalogue = self.read(&file);
        self.open.pop();
        catalogue
    }

    fn read(&mut self, file: &Arc<SourceFile>) -> Result<Catalogue> {
        let (written, mut catalogue) = (from_toml::<CatalogueFile>(file)?, Catalogue::default());
        for name in &written.include {
            let included = self.load(name.get_ref(), file.path.parent().unwrap_or(Path::new("")));
            let included = included.map_err(|error| error.at(file.place(name.span())))?;
            included.operators.into_iter().try_for_each(|operator| catalogue.add(operator))?;
        }
        for operator in written.operator {
            catalogue.add(Operator::new(operator, file)?)?;
        }
        written.leave_out.iter().try_for_each(|rule| catalogue.leave_out(rule, file))?;
        if catalogue.operators.is_empty() {
            return Err(file
                .place(0..0)
                .error("this catalogue has no operators")
                .help("add an `[[operator]]`, or `include = [\"default\"]`"));
        }
        Ok(catalogue)
    }
}

/// The seeded faults of a TOML file: each `[[fault]]` is an operator that makes one mutant, whose
/// id is the fault's name.
pub fn read_faults(path: &Path, process: &Process) -> Result<Vec<Mutant>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct FaultsFile {
        fault: Vec<Written>,
    }

    let (file, mut faults, arena) =
        (SourceFile::read(path)?, Catalogue::default(), Arena::default());
    for fault in from_toml::<FaultsFile>(&file)?.fault {
        faults.add(Operator::new(fault, &file)?)?;
    }
    let (view, choices) = (View::new(process, &arena), Choices::new(process));
    faults.operators.iter().map(|fault| fault.seed(&view, &choices)).collect()
}
