//! Settings that extend the user's with names for more of the messages.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use toml::{Table, Value};

use crate::diagnostic::{Result, SourceFile};
use crate::files;
use crate::mutation::Catalogue;
use crate::relation::{self, Relations, Site};
use crate::settings::{Settings, from_toml};
use crate::subject::Subject;
use crate::suite::{CLIENT, Output, Test};
use crate::xml::{Name, Text};

/// The most inputs, and the most outputs, that are named for the user.
const MAX_NAMES: usize = 40;

#[derive(Clone)]
pub(crate) struct Draft<'a> {
    subject: &'a Subject,
    pub table: Table,
}

impl<'a> Draft<'a> {
    pub fn new(subject: &'a Subject) -> Result<Self> {
        Ok(Self { subject, table: from_toml(&subject.settings.file)? })
    }

    /// Settings for a folder that holds a suite of plain tests, which has none of the user's names.
    pub fn for_suite(subject: &'a Subject, suite: &str, folder: &Path) -> Result<Self> {
        let mut draft = Self::new(subject)?;
        draft.table.retain(|key, _| ["dialect", "timeout"].contains(&key));
        draft.move_to(folder);
        draft.table.insert("suite".into(), suite.into());
        Ok(draft)
    }

    fn section(&mut self, name: &str) -> &mut Table {
        let section = self.table.entry(name).or_insert_with(|| Table::new().into());
        section.as_table_mut().expect("the settings were read with this as a table")
    }

    /// A name in XPath. Its namespace gets a prefix if it has none yet.
    fn spell(&mut self, name: Name) -> String {
        if name.namespace().is_empty() {
            return name.local().into();
        }
        let in_suite = self.subject.suite.document.root().namespaces().iter();
        let (uri, declared) = (Value::from(name.namespace()), self.section("namespaces"));
        let known =
            declared.iter().find(|it| !it.0.is_empty() && *it.1 == uri).map(|it| it.0.clone());
        let prefix = known.unwrap_or_else(|| {
            let own = in_suite.filter(|it| !it.0.is_empty() && it.1 == name.namespace());
            let mut prefixes = own.map(|it| it.0.into()).chain((1..).map(|it| format!("n{it}")));
            prefixes.find(|it| !declared.contains_key(it)).expect("numbers do not run out")
        });
        declared.insert(prefix.clone(), uri);
        format!("{prefix}:{}", name.local())
    }

    /// The path to a site; for a list, to all of its items.
    fn steps(&mut self, site: &Site, is_list: bool) -> Vec<String> {
        let mut steps = site.steps(|name| self.spell(name));
        if let Some(item) = steps.last_mut().filter(|_| is_list) {
            item.truncate(item.rfind('[').unwrap_or(item.len()));
        }
        steps
    }

    /// The first of these names that nothing has, or else the first with a number.
    fn free_name(&mut self, wishes: [String; 2]) -> String {
        let wishes = wishes.map(|wish| wish.replace(|it: char| !it.is_alphanumeric(), "_"));
        let numbered = (2..).map(|number| format!("{}{number}", wishes[0]));
        let columns = self.subject.relations.inputs();
        let is_free = |name: &String| {
            columns.iter().all(|input| input.name != *name)
                && ["inputs", "outputs"].iter().all(|it| !self.section(it).contains_key(name))
        };
        wishes.iter().cloned().chain(numbered).find(is_free).expect("numbers do not run out")
    }

    /// Adds an entry under `[inputs]`.
    pub fn place(&mut self, name: &str, site: &Site, is_list: bool, default: Option<&Text>) {
        let (mut steps, mut entry) = (self.steps(site, is_list), Table::new());
        entry.insert("from".into(), self.subject.suite.partners[site.partner].name.as_str().into());
        let each = steps.pop_if(|_| is_list);
        let path = if steps.is_empty() { ".".into() } else { steps.join("/") };
        entry.insert(if is_list { "within" } else { "path" }.into(), path.into());
        entry.extend(each.map(|each| ("each".into(), each.into())));
        entry.extend(default.map(|default| ("default".into(), default.to_string().into())));
        self.section("inputs").insert(name.into(), entry.into());
    }

    /// Names the values in the messages of the tests that have no columns.
    pub fn name_inputs(&mut self, tests: &[Test]) {
        let Subject { suite, relations, .. } = self.subject;
        let columns = || relations.inputs().iter().filter(|input| input.is_column());
        let has_columns =
            |test: &&Test| columns().any(|input| test.variable(&input.name).is_some());
        let sends = tests.iter().filter(|test| !has_columns(test)).flat_map(|test| {
            (0..suite.partners.len()).flat_map(|partner| test.sends(partner)).filter(|it| !it.fault)
        });
        let leaves =
            sends.filter_map(|sent| relation::sent(suite, sent)).flat_map(|it| it.leaves());
        // What a template takes from the request is no input.
        let leaves = leaves.filter(|(_, text)| !text.as_str().contains('$'));
        let is_named = |site: &Site| {
            let mut known = relations.inputs().iter().filter_map(|input| input.site.as_ref());
            known.any(|known| {
                known == site || (known.list().is_some() && known.list() == site.list())
            })
        };
        for (site, is_list, value) in places(leaves).filter(|it| !is_named(&it.0)).take(MAX_NAMES) {
            let (partner, local) = (&suite.partners[site.partner].name, site.name().local());
            let qualified = format!("{partner}_{local}");
            let name = match site.partner {
                CLIENT => self.free_name([plural(local, is_list), qualified]),
                _ => self.free_name([qualified.clone(), qualified]),
            };
            let is_silent = |test: &Test| test.sends(site.partner).next().is_none();
            let schema = &suite.partners[site.partner].contracts.schema;
            let is_valid = schema.validate_text(&value.as_str(), site.ty).is_ok();
            let needs_default = site.partner != CLIENT && !is_list && tests.iter().any(is_silent);
            let mut trial = self.clone();
            trial.place(&name, &site, is_list, (needs_default && is_valid).then_some(&value));
            self.keep_if_sound(trial);
        }
    }

    /// Names the values in the replies of these runs, and the number of calls of each partner.
    pub fn name_outputs(&mut self, outputs: &[Output]) {
        let suite = &self.subject.suite;
        let replies = outputs.iter().filter_map(|output| relation::received(suite, output));
        let mut trial = self.clone();
        for (site, is_list, _) in places(replies.flat_map(|it| it.leaves())).take(MAX_NAMES) {
            let local = plural(site.name().local(), is_list);
            let name = trial.free_name([local.clone(), format!("reply_{local}")]);
            let path = format!("$reply/{}", trial.steps(&site, is_list).join("/"));
            trial.section("outputs").insert(name, path.into());
        }
        self.keep_if_sound(trial);
        let partners = suite.partners.iter().skip(1).map(|partner| &partner.name);
        let calls = partners.map(|name| {
            (
                format!("calls_of_{name}"),
                format!("count(sent({}))", crate::xpath::syntax::quote(name)),
            )
        });
        for (name, expression) in calls.chain([("faulted".into(), "boolean($fault)".into())]) {
            let name = self.free_name([name.clone(), name]);
            self.section("outputs").insert(name, expression.into());
        }
    }

    /// A test may well send what its WSDL does not declare, and that cannot be named.
    fn keep_if_sound(&mut self, trial: Self) {
        if trial.load("").is_ok() {
            *self = trial;
        }
    }

    /// Makes its paths start from another folder.
    pub fn move_to(&mut self, folder: &Path) {
        let settings = &self.subject.settings;
        let mut moved = Table::new();
        for (key, path) in [("process", &settings.process), ("suite", &settings.suite)] {
            moved.extend(
                path.iter().map(|it| (key.into(), files::relative(it.get_ref(), folder).into())),
            );
        }
        let catalogue = settings.catalogue.iter().map(|named| named.get_ref());
        let own = catalogue.filter(|named| !Catalogue::names().any(|name| name == *named));
        moved.extend(own.map(|it| {
            ("catalogue".into(), files::relative(&settings.folder().join(it), folder).into())
        }));
        self.table.retain(|key, _| !moved.contains_key(key));
        moved.extend(std::mem::take(&mut self.table));
        self.table = moved;
    }

    pub fn text(&self) -> String {
        let (sections, plain): (Vec<_>, Vec<_>) = self.table.iter().partition(|it| it.1.is_table());
        let mut text = plain.iter().map(|(key, value)| entry(key, value)).join("");
        let order =
            |name: &str| ["namespaces", "inputs", "domains"].iter().position(|it| *it == name);
        for (name, section) in
            sections.into_iter().sorted_by_key(|it| order(it.0).unwrap_or(usize::MAX))
        {
            let entries =
                section.as_table().into_iter().flatten().map(|it| entry(it.0, it.1)).join("");
            if !entries.is_empty() {
                _ = write!(text, "\n[{name}]\n{entries}");
            }
        }
        text
    }

    /// The subject under these settings, followed by some more text.
    pub fn load(&self, more: &str) -> Result<Subject> {
        let Subject { settings, process, suite, .. } = self.subject;
        let file = SourceFile::new(&settings.file.path, self.text() + more);
        let settings = Settings::parse(file)?;
        let relations = Relations::load(&settings, suite)?;
        Ok(Subject { settings, process: process.clone(), suite: suite.clone(), relations })
    }
}

/// Each place once, with its first value. A list is one place.
fn places(leaves: impl Iterator<Item = (Site, Text)>) -> impl Iterator<Item = (Site, bool, Text)> {
    let place = |(site, text): (Site, Text)| match site.list() {
        Some(list) => (list, true, text),
        None => (site, false, text),
    };
    leaves.map(place).unique_by(|place| place.0.clone())
}

fn plural(name: &str, is_list: bool) -> String {
    if is_list && !name.ends_with('s') { format!("{name}s") } else { name.into() }
}

/// A line of TOML.
pub(super) fn entry(key: &str, value: &Value) -> String {
    format!("{} = {value}\n", self::key(key))
}

fn key(name: &str) -> String {
    let is_bare = name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if is_bare && !name.is_empty() { name.into() } else { Value::from(name).to_string() }
}
