//! From a `.bpts` document to a [`Definition`].

mod cases;
mod grammar;
mod sources;
mod tracks;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecow::EcoString;
use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{CLIENT, Definition, MAX_TESTS, Partner, Port, PortId};
use crate::diagnostic::{Place, Result};
use crate::files::Files;
use crate::wsdl::Contracts;
use crate::xml::{Document, Name, Tag, trim};

const DEFAULT_BASE_URL: &str = "http://localhost:7777/ws/";
const PUT_TYPES: [&str; 5] = ["fixed", "testmode", "ode", "activebpel", "activevos9"];

struct Reader<'a> {
    root: Tag<'a>,
    files: Files,
    /// The files that the suite names.
    named_files: RefCell<Vec<PathBuf>>,
    base_url: EcoString,
    partners: Vec<Partner>,
    ports: Vec<Port>,
    /// The condition groups, by name.
    groups: IndexMap<String, Tag<'a>>,
    /// The activities that have an id.
    ids: IndexMap<String, Tag<'a>>,
    extracted: Vec<EcoString>,
}

pub fn definition(document: &Document) -> Result<Definition> {
    let root = document.root();
    grammar::check(root)?;
    let named = |local: &'static str| grammar::tags(root).filter(move |tag| tag.local() == local);
    let base_url = child_text(root, "baseURL").unwrap_or(DEFAULT_BASE_URL.into());
    let groups = root.named("conditionGroups").flat_map(Tag::children);
    let ids = grammar::tags(root).filter_map(|tag| Some((setting(tag, "id")?.into(), tag)));
    let mut reader = Reader {
        root,
        files: Files::new(document.file().path.parent().unwrap_or(Path::new("."))),
        base_url: format!("{}/", base_url.trim_end_matches('/')).into(),
        named_files: RefCell::default(),
        partners: Vec::new(),
        ports: Vec::new(),
        groups: by_name(
            groups.map(|tag| (child_text(tag, "name").unwrap_or_default(), tag)),
            "condition group",
        )?,
        ids: by_name(ids, "activity")?,
        extracted: named("dataExtraction")
            .filter_map(|tag| setting(tag, "variable"))
            .map_into()
            .unique()
            .collect(),
    };
    reader.groups.values().try_for_each(|&group| reader.group_lineage(group).map(drop))?;
    let deployment = child(root, "deployment");
    let put = child(deployment, "put");
    let put_type = choice(put, "type", &PUT_TYPES)?
        .ok_or_else(|| put.error("`put` needs the attribute `type`"))?;
    reader.read_partners(put, deployment)?;
    let cases = reader.cases()?;
    reader.add_unscripted_ports();
    let test_count = cases.iter().map(|case| case.test_count()).sum();
    if test_count > MAX_TESTS {
        let message =
            format!("the suite expands to {test_count} tests, over the limit of {MAX_TESTS}");
        return Err(root.error(message).help("split it, or use fewer rows"));
    }
    let set_up = reader.set_up(root);
    let mut definition = Definition {
        document: document.clone(),
        name: child_text(root, "name").unwrap_or_default().into(),
        base_url: reader.base_url,
        put_name: put.required("name")?.into(),
        put_type: PUT_TYPES[put_type].into(),
        partners: reader.partners,
        ports: reader.ports,
        uses_addressing: named("headerProcessor").next().is_some(),
        carries: named("dataExtraction").any(|tag| {
            setting(tag, "scope").is_some_and(|it| it.eq_ignore_ascii_case("testsuite"))
        }),
        named_files: reader.named_files.take(),
        cases,
        variables: Ok(Default::default()),
        extracted: reader.extracted,
        test_count,
    };
    if let Some(set_up) = set_up {
        definition.variables = set_up.source.make(&|name: &str| definition.built_in(name));
    }
    Ok(definition)
}

impl<'a> Reader<'a> {
    fn read_partners(&mut self, put: Tag<'a>, deployment: Tag<'a>) -> Result<()> {
        let own = ["wsdl", "partnerWSDL"]
            .map(|local| Some((child_text(put, local)?, put.child(local)?.place())));
        let mut declared = vec![("client", put, own)];
        for tag in deployment.named("partner") {
            tag.required("wsdl")?;
            let wsdls = ["wsdl", "partnerWsdl"]
                .map(|local| Some((setting(tag, local)?.into(), tag.place_of(local))));
            declared.push((trim(tag.required("name")?), tag, wsdls));
        }
        by_name(declared.iter().map(|(name, tag, _)| (name.to_lowercase(), *tag)), "partner")?;
        let mut loaded: HashMap<Vec<PathBuf>, Arc<Contracts>> = HashMap::default();
        for (name, _, wsdls) in declared {
            let paths = wsdls.iter().flatten().map(|(location, place)| self.find(location, place));
            let paths: Vec<_> = paths.try_collect()?;
            let contracts = match loaded.get(&paths) {
                Some(contracts) => contracts.clone(),
                None => Arc::new(Contracts::read(&paths, &self.files)?),
            };
            loaded.insert(paths, contracts.clone());
            let url = format!("{}{name}", self.base_url).into();
            self.partners.push(Partner { name: name.into(), url, contracts });
        }
        Ok(())
    }

    fn find(&self, location: &str, place: &Place) -> Result<PathBuf> {
        let found = self.files.find(location, &place.file.path);
        self.named_files.borrow_mut().extend(found.clone());
        found.ok_or_else(|| {
            place.error(format!("cannot find {location}")).help(
                "a path starts at the suite's folder, and nothing is fetched from the network",
            )
        })
    }

    /// Gives each partner that no case scripts the ports that no track uses, to stand by at.
    fn add_unscripted_ports(&mut self) {
        let used = self.ports.iter().map(|port| (port.partner, port.operation.port_type));
        let (partners, port_types): (Vec<_>, Vec<_>) = used.unzip();
        for partner in (CLIENT + 1..self.partners.len()).filter(|it| !partners.contains(it)) {
            let services = self.partners[partner].contracts.services.values();
            let offered = services.flat_map(|service| &service.ports);
            for port in offered.filter(|it| !port_types.contains(&it.binding.port_type.name)) {
                let operations = port.binding.operations.iter();
                self.ports.extend(operations.filter_map(|bound| Port::new(partner, port, bound)));
            }
        }
    }

    /// The port and operation that a tag of a partner's track names.
    fn port(&mut self, partner: usize, tag: Tag) -> Result<PortId> {
        let service = tag.required_qname("service")?;
        let (port, operation) = (trim(tag.required("port")?), trim(tag.required("operation")?));
        let key = (partner, service, port, operation);
        let is_it = |it: &Port| {
            (it.partner, it.service, it.port.as_str(), it.operation.name.local()) == key
        };
        if let Some(id) = self.ports.iter().position(is_it) {
            return Ok(id);
        }
        let Partner { name, contracts, .. } = &self.partners[partner];
        let unknown = |attribute, message: String| {
            let flaw = contracts.problems.iter().chain(&contracts.flaws).next();
            let error = tag.place_of(attribute).error(message);
            flaw.map_or(error.clone(), |flaw| flaw.clone().context(&error.message))
        };
        let service = contracts.services.get(&service).ok_or_else(|| {
            let owner = if partner == CLIENT { "the process" } else { name };
            let known = contracts.services.keys().map(Name::to_string);
            unknown("service", format!("the WSDL of {owner} has no service {service}"))
                .suggest(&service.to_string(), known)
        })?;
        let port = service.port(port).ok_or_else(|| {
            let known = service.ports.iter().map(|port| &port.name);
            unknown("port", format!("`{}` has no port `{port}`", service.name.local()))
                .suggest(port, known)
        })?;
        let bound = port.binding.operation(operation).ok_or_else(|| {
            let known = port.binding.operations.iter().map(|bound| bound.operation.name);
            unknown("operation", format!("`{}` has no operation `{operation}`", port.name))
                .suggest(operation, known)
        })?;
        let unbound = || tag.place_of("port").error(format!("`{}` has no SOAP binding", port.name));
        self.ports.push(Port::new(partner, port, bound).ok_or_else(unbound)?);
        Ok(self.ports.len() - 1)
    }

    /// The condition group that a tag's text names.
    fn group(&self, reference: Tag) -> Result<Tag<'a>> {
        let name = reference.text();
        self.groups.get(trim(&name)).copied().ok_or_else(|| {
            let error = reference.error(format!("there is no condition group `{}`", trim(&name)));
            error.suggest(trim(&name), self.groups.keys())
        })
    }

    /// A condition group and those that it inherits from, the oldest first.
    fn group_lineage(&self, group: Tag<'a>) -> Result<Vec<Tag<'a>>> {
        let parent = |group: Tag<'a>| {
            let reference = group.child("inheritFrom").filter(|it| !trim(&it.text()).is_empty());
            reference.map(|reference| self.group(reference)).transpose()
        };
        Ok(lineage(group, parent)?.into_iter().rev().collect())
    }
}

/// How many generations of cases, or of condition groups, there may be.
const MAX_INHERITANCE: usize = 100;

/// A tag, then what it inherits from.
fn lineage<'a>(
    tag: Tag<'a>,
    parent: impl Fn(Tag<'a>) -> Result<Option<Tag<'a>>>,
) -> Result<Vec<Tag<'a>>> {
    let mut lineage = vec![tag];
    while let Some(next) = parent(lineage[lineage.len() - 1])? {
        if lineage.contains(&next) {
            return Err(next.error(format!("this `{}` inherits from itself", next.local())));
        }
        if lineage.len() == MAX_INHERITANCE {
            return Err(
                tag.error(format!("inheritance is deeper than the limit of {MAX_INHERITANCE}"))
            );
        }
        lineage.push(next);
    }
    Ok(lineage)
}

/// Tags by their names, which must differ.
fn by_name<'a>(
    tags: impl Iterator<Item = (String, Tag<'a>)>,
    kind: &str,
) -> Result<IndexMap<String, Tag<'a>>> {
    let mut named = IndexMap::new();
    for (name, tag) in tags {
        if let Some(first) = named.insert(name.clone(), tag) {
            let help = format!("the other is at line {}; rename one", first.line());
            return Err(tag.error(format!("another {kind} is also named `{name}`")).help(help));
        }
    }
    Ok(named)
}

/// A child that the grammar requires.
fn child<'a>(tag: Tag<'a>, local: &str) -> Tag<'a> {
    tag.child(local).expect("the grammar was checked")
}

fn child_text(tag: Tag, local: &str) -> Option<String> {
    Some(trim(&tag.child(local)?.text()).to_owned()).filter(|text| !text.is_empty())
}

/// An attribute's value. Editors write an empty one for one that is not set.
fn setting<'a>(tag: Tag<'a>, attribute: &str) -> Option<&'a str> {
    tag.attribute(attribute).map(trim).filter(|value| !value.is_empty())
}

/// Which of these values an attribute has.
fn choice(tag: Tag, attribute: &str, known: &[&str]) -> Result<Option<usize>> {
    let position = |value: &str| {
        known.iter().position(|known| known.eq_ignore_ascii_case(value)).ok_or_else(|| {
            let message = format!("the `{attribute}` of `{}` cannot be `{value}`", tag.local());
            tag.place_of(attribute).error(message).suggest(value, known)
        })
    };
    setting(tag, attribute).map(position).transpose()
}

fn flag(tag: Tag, attribute: &str) -> Result<bool> {
    Ok(choice(tag, attribute, &["true", "1", "false", "0"])?.is_some_and(|index| index < 2))
}
