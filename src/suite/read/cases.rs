//! Test cases: what they inherit, their rounds and their data.

use std::sync::Arc;

use itertools::Itertools;

use super::{Reader, by_name, child, choice, flag, grammar, lineage, setting, sources, tracks};
use crate::diagnostic::{Result, SourceFile};
use crate::suite::data::{Data, SetUp};
use crate::suite::recipe::{Recipe, Template};
use crate::suite::script::Script;
use crate::suite::{CLIENT, Case};
use crate::table::{Format, Options, Table};
use crate::xml::{Tag, trim};

const SOURCE_TYPES: [&str; 5] = ["velocity", "csv", "excel", "ods", "html"];

impl<'a> Reader<'a> {
    pub(super) fn cases(&mut self) -> Result<Vec<Arc<Case>>> {
        let section = child(self.root, "testCases");
        let named = section.children().map(|tag| Ok((tag.required("name")?.to_owned(), tag)));
        let tags = by_name(named.collect::<Result<Vec<_>>>()?.into_iter(), "test case")?;
        if tags.is_empty() {
            return Err(section.error("the suite has no test case"));
        }
        // BPELUnit counts rounds by the last sequence in the file, whichever case it belongs to.
        let rounds = grammar::tags(section)
            .filter_map(tracks::delay_sequence)
            .last()
            .map_or(1, |it| it.len());
        let mut cases = Vec::new();
        for (name, &tag) in &tags {
            if flag(tag, "abstract")? {
                continue;
            }
            let family = lineage(tag, |case| {
                Ok(case.attribute("basedOn").and_then(|name| tags.get(name)).copied())
            })?;
            let (scripts, set_up) = (self.scripts(&family)?, self.set_up(tag));
            let rounds = if flag(tag, "vary")? { rounds } else { 1 };
            cases.push(Case {
                name: name.into(),
                tag: tag.id(),
                scripts,
                data: None,
                set_up,
                rounds,
            });
        }
        let source_of = |case: &Case| data_source(section.document().tag(case.tag));
        let sharing = cases.iter().filter(|case| source_of(case).is_none());
        let shared = data_source(self.root).map(|tag| self.data(tag, sharing)).transpose()?;
        let with_data = |mut case: Case| {
            let own =
                source_of(&case).map(|tag| self.data(tag, [&case].into_iter())).transpose()?;
            case.data = own.or_else(|| shared.clone());
            Ok(Arc::new(case))
        };
        cases.into_iter().map(with_data).collect()
    }

    /// The scripts of the first case, whose empty tracks take their activities from the others.
    fn scripts(&mut self, family: &[Tag<'a>]) -> Result<Vec<Arc<Script>>> {
        let mut scripts: Vec<Arc<Script>> = vec![Arc::default(); self.partners.len()];
        for track in tracks_of(family[0]) {
            let partner = self.partner_of(track)?;
            if scripts[partner].tag.is_some() {
                return Err(track.error(format!(
                    "this case already has a track for {}",
                    self.partners[partner].name
                )));
            }
            let is_filled = |other: &Tag| {
                other.children().next().is_some()
                    && self.partner_of(*other).is_ok_and(|it| it == partner)
            };
            let filled = family.iter().flat_map(|&case| tracks_of(case)).find(is_filled);
            scripts[partner] = Arc::new(self.script(partner, track, filled.unwrap_or(track))?);
        }
        Ok(scripts)
    }

    fn partner_of(&self, track: Tag) -> Result<usize> {
        if track.local() == "clientTrack" {
            return Ok(CLIENT);
        }
        let name = trim(track.required("name")?);
        let known = || self.partners.iter().skip(1).map(|partner| &partner.name);
        known().position(|known| known == name).map(|index| index + 1).ok_or_else(|| {
            let error =
                track.place_of("name").error(format!("`deployment` declares no partner `{name}`"));
            error.suggest(name, known())
        })
    }

    /// The script of a suite or a case.
    pub(super) fn set_up(&self, owner: Tag) -> Option<SetUp> {
        let tag = owner.child("setUp")?.child("script")?;
        let script = Template::parse(&tag.text(), sources::inside(tag), tag.namespaces());
        Some(SetUp {
            source: self.source(
                script.as_ref().map(Template::reads).unwrap_or_default(),
                script,
                tag.place(),
            ),
        })
    }

    /// Reads a data source for the cases that use it.
    fn data<'c>(&self, tag: Tag, users: impl Iterator<Item = &'c Case>) -> Result<Arc<Data>> {
        let kind = choice(tag, "type", &SOURCE_TYPES)?
            .ok_or_else(|| tag.error("`dataSource` needs the attribute `type`"))?;
        let origin = match (setting(tag, "src"), tag.child("contents")) {
            (Some(location), None) => Origin::File(self.find(location, &tag.place_of("src"))?),
            (None, Some(contents)) => Origin::Contents(contents),
            _ => return Err(tag.error("a data source needs either `src` or `contents`")),
        };
        let Some(format) = Format::named(SOURCE_TYPES[kind]) else {
            return script_data(tag, &origin).map(Arc::new);
        };
        let mut options = Options::new(format);
        for property in tag.named("property") {
            options
                .set(trim(property.required("name")?), &property.text())
                .map_err(|it| it.at(property.place()))?;
        }
        let script = self.set_up(self.root);
        let is_scripted = |name: &str| script.as_ref().is_some_and(|script| script.mentions(name));
        let reads =
            users.flat_map(Case::reads).filter(|read| !read.optional && !is_scripted(&read.name));
        options.wanted = reads.map(|read| read.name.to_string()).unique().collect();
        let table = match origin {
            Origin::File(path) => Table::read(&path, &options),
            Origin::Contents(contents) => {
                Table::parse(&contents.text(), sources::inside(contents), &options)
            }
        };
        Ok(Arc::new(Data::of_table(table?, tag.place())))
    }
}

enum Origin<'a> {
    File(std::path::PathBuf),
    Contents(Tag<'a>),
}

fn script_data(tag: Tag, origin: &Origin) -> Result<Data> {
    let mut iterated = String::new();
    for property in tag.named("property") {
        match trim(property.required("name")?) {
            "iteratedVars" => iterated = property.text().into(),
            other => {
                let error =
                    property.error(format!("this kind of data source has no property `{other}`"));
                return Err(error.suggest(other, ["iteratedVars"]));
            }
        }
    }
    let script = match origin {
        Origin::File(path) => sources::template_file(&SourceFile::read(path)?, tag)?,
        Origin::Contents(contents) => {
            Template::parse(&contents.text(), sources::inside(*contents), tag.namespaces())?
        }
    };
    let variables = script.make(&|_: &str| None).map_err(|error| error.at(tag.place()))?;
    Data::of_script(variables, &iterated, tag.place())
}

fn data_source(owner: Tag<'_>) -> Option<Tag<'_>> {
    owner.child("setUp")?.child("dataSource")
}

fn tracks_of(case: Tag<'_>) -> impl Iterator<Item = Tag<'_>> {
    case.named("clientTrack").chain(case.named("partnerTrack"))
}
