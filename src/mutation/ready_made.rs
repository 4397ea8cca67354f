//! Mutants that come as files, and where each differs from the original. What is found here only
//! describes a mutant: it is the file itself that is run.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::{Captures, Regex};

use super::describe::{self, Side};
use super::mutant::Body;
use super::{Catalogue, Mutant};
use crate::bpel;
use crate::diagnostic::{Diagnostic, Result, read_bytes};
use crate::xml::{Document, Tag, TagAttribute, TagId, format_number, parse_number, trim};

/// The operator of a file whose name does not tell it.
const UNKNOWN_OPERATOR: &str = "file";

#[derive(Debug)]
pub(super) struct ReadyMade {
    pub document: Result<Document>,
    pub differences: Vec<Difference>,
}

impl ReadyMade {
    pub fn text(&self) -> &str {
        match &self.document {
            Ok(document) => &document.file().text,
            Err(error) => error.place.as_ref().map_or("", |place| &place.file.text),
        }
    }
}

#[derive(Debug)]
pub(super) struct Difference {
    /// In the original.
    site: TagId,
    /// In the variant.
    pub blamed: TagId,
    before: String,
    after: String,
}

impl Difference {
    pub fn shown(&self, side: Side) -> &str {
        if side == Side::Before { &self.before } else { &self.after }
    }
}

/// The `.bpel` files of a folder, by name, less the original's own file.
pub fn read_files(folder: &Path, original: &Document) -> Result<Vec<Mutant>> {
    let unreadable = |cause| Diagnostic::io("read", folder, cause);
    let entries = folder.read_dir().map_err(unreadable)?;
    let mut paths: Vec<_> =
        entries.map_ok(|entry| entry.path()).try_collect().map_err(unreadable)?;
    let own = original.file().path.canonicalize().ok();
    paths.retain(|path| {
        let is_bpel = path.extension().is_some_and(|found| found.eq_ignore_ascii_case("bpel"));
        is_bpel && path.is_file() && path.canonicalize().ok() != own
    });
    if paths.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no mutants", folder.display()))
            .help("put each variant of the process there, as a .bpel file"));
    }
    paths.sort();
    let built_in = Catalogue::built_in()?;
    paths.iter().map(|path| read_file(path, original, &built_in)).collect()
}

fn read_file(path: &Path, original: &Document, built_in: &Catalogue) -> Result<Mutant> {
    let id = path.file_stem().unwrap_or_default().to_string_lossy();
    let document = Document::decode(path, &read_bytes(path)?);
    let differences = document.as_ref().map(|variant| differences(original.root(), variant.root()));
    let differences = differences.unwrap_or_default();
    let site = differences.first().map_or(original.root().id(), |first| first.site);
    Ok(Mutant {
        operator: built_in.code_in_file_name(&id).unwrap_or(UNKNOWN_OPERATOR).into(),
        id: id.into(),
        operand: 0,
        line: original.tag(site).line(),
        site,
        body: Body::File(Arc::new(ReadyMade { document, differences })),
    })
}

fn differences(old: Tag, new: Tag) -> Vec<Difference> {
    let here = |before, after| Difference { site: old.id(), blamed: new.id(), before, after };
    if old.name() != new.name() {
        let blamed = new.parent().filter(|_| new.local() == "empty").unwrap_or(new).id();
        let is_renamed = old.tags().next().is_some() && old.tags().count() == new.tags().count();
        let [before, after] = [old, new].map(|tag| match is_renamed {
            true => describe::start_tag(tag, tag.local()),
            false => describe::elements(&[tag]),
        });
        return vec![Difference { blamed, ..here(before, after) }];
    }
    let mut found = Vec::new();
    if !has_same_attributes(old, new) {
        let only_in = |tag: Tag, other: Tag| {
            let lone = tag.attributes().iter().filter(|own| !has_attribute(other, own, tag));
            lone.map(|own| describe::attribute(own.name.local(), Some(&own.value))).join(" ")
        };
        found.push(here(only_in(old, new), only_in(new, old)));
    }
    if !has_same_text(old, new) {
        found.push(here(describe::text(old, &old.text()), describe::text(new, &new.text())));
    }
    found.extend(differences_below(old, new));
    found
}

fn differences_below(old: Tag, new: Tag) -> Vec<Difference> {
    let (olds, news) = (old.tags().collect_vec(), new.tags().collect_vec());
    let is_shared = |(old, new): &(&Tag, &Tag)| is_same(**old, **new);
    let head = olds.iter().zip(&news).take_while(is_shared).count();
    let (olds, news) = (&olds[head..], &news[head..]);
    let tail = olds.iter().rev().zip(news.iter().rev()).take_while(is_shared).count();
    let (olds, news) = (&olds[..olds.len() - tail], &news[..news.len() - tail]);
    let as_a_whole = |olds: &[Tag], news: &[Tag], blamed: Tag| {
        let site = olds.first().unwrap_or(&old).id();
        let [before, after] = [olds, news].map(describe::elements);
        vec![Difference { site, blamed: blamed.id(), before, after }]
    };
    match (olds, news) {
        ([], [added]) => as_a_whole(olds, news, *added),
        _ if olds.len() != news.len() => as_a_whole(olds, news, new),
        ([a, .., b], [c, .., d]) if is_same(*a, *d) && is_same(*b, *c) => {
            as_a_whole(&[*a, *b], &[*c, *d], new)
        }
        _ => olds.iter().zip(news).flat_map(|(old, new)| differences(*old, *new)).collect(),
    }
}

/// Whether two trees differ in no more than layout, attribute order, prefixes of names, and the
/// spelling of numbers in expressions.
pub(super) fn is_same(one: Tag, other: Tag) -> bool {
    one.name() == other.name()
        && has_same_attributes(one, other)
        && has_same_text(one, other)
        && one.tags().count() == other.tags().count()
        && one.tags().zip(other.tags()).all(|(one, other)| is_same(one, other))
}

fn has_same_attributes(one: Tag, other: Tag) -> bool {
    one.attributes().len() == other.attributes().len()
        && one.attributes().iter().all(|own| has_attribute(other, own, one))
}

fn has_attribute(tag: Tag, wanted: &TagAttribute, owner: Tag) -> bool {
    tag.attribute_in(wanted.name.namespace(), wanted.name.local()).is_some_and(|value| {
        let as_name = || tag.namespaces().resolve(value).filter(|name| name.namespace() != "");
        value == wanted.value
            || as_name().is_some_and(|name| Some(name) == owner.namespaces().resolve(&wanted.value))
    })
}

fn has_same_text(one: Tag, other: Tag) -> bool {
    let (text, other) = (one.text(), other.text());
    trim(&text) == trim(&other) || bpel::holds_expression(one) && tokens(&text) == tokens(&other)
}

/// An expression with one blank after each token, and one spelling of each number and string.
fn tokens(expression: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\s*(?:([0-9]+\.?[0-9]*|\.[0-9]+)|"([^"]*)"|'([^']*)'|(\w[\w.-]*|\S))\s*"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    TOKEN.replace_all(expression, |token: &Captures| match (token.get(1), token.get(4)) {
        (Some(number), _) => format_number(parse_number(number.as_str())) + " ",
        (_, Some(other)) => format!("{} ", other.as_str()),
        _ => format!("'{}' ", token.get(2).or(token.get(3)).map_or("", |text| text.as_str())),
    })
}
