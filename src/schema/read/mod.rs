//! From `xsd:schema` tags to the table: global names, references between them, and elements.

mod types;

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use self::types::Attributes;
use super::{
    Declaration, Duplicate, ElementId, Particle, Primitive, Schema, Simple, Type, TypeId, Variety,
};
use crate::diagnostic::SourceFile;
use crate::xml::{Document, Name, Tag, Text, ns, trim};

/// How deeply definitions may build on one another.
const MAX_NESTING: usize = 100;

static BUILT_IN: LazyLock<Document> = LazyLock::new(|| {
    let file = SourceFile::new("built_in.xsd", include_str!("../built_in.xsd"));
    Document::parse(file).expect("the built-in schema is well formed")
});

/// A tag of a schema, with what it takes from that schema.
#[derive(Clone, Copy)]
struct Source<'a> {
    tag: Tag<'a>,
    root: Tag<'a>,
    namespace: &'a str,
}

impl<'a> Source<'a> {
    fn children(self) -> impl Iterator<Item = Self> {
        self.tag.children().map(move |tag| Self { tag, ..self })
    }

    fn child(self, locals: &[&str]) -> Option<Self> {
        self.children().find(|child| locals.contains(&child.tag.local()))
    }

    fn word(self, attribute: &str) -> Option<&'a str> {
        self.tag.attribute(attribute).map(trim)
    }

    fn flag(self, attribute: &str) -> bool {
        matches!(self.word(attribute), Some("true" | "1"))
    }

    fn text(self, attribute: &str) -> Option<Text> {
        self.tag.attribute(attribute).map(Text::from)
    }

    /// The name of a local element or attribute, given the schema's attribute for its default form.
    fn local_name(self, default_form: &str) -> Name {
        let form = self.word("form").unwrap_or(self.word_of_root(default_form));
        let namespace = if form == "qualified" { self.namespace } else { "" };
        Name::new(namespace, self.word("name").unwrap_or_default())
    }

    /// Expands a reference. One to no namespace from a chameleon follows it into its new namespace.
    fn expand(self, qname: &str) -> Option<Name> {
        let name = self.tag.namespaces().resolve(qname)?;
        let follows =
            name.namespace().is_empty() && self.word_of_root("targetNamespace").is_empty();
        Some(if follows { Name::new(self.namespace, name.local()) } else { name })
    }

    fn word_of_root(self, attribute: &str) -> &'a str {
        self.root.attribute(attribute).map_or("", trim)
    }
}

/// The kind of a global definition, as in [`Duplicate::kind`], and its name.
type Key = (&'static str, Name);

#[derive(Clone, Copy)]
struct Global<'a> {
    key: Key,
    source: Source<'a>,
    /// The index of the definition that it redefines.
    replaces: Option<usize>,
}

struct Reader<'a> {
    schema: Schema,
    globals: Vec<Global<'a>>,
    by_name: HashMap<Key, usize>,
    /// What has been made of the globals, by their index.
    types: HashMap<usize, TypeId>,
    groups: HashMap<usize, Particle>,
    attribute_groups: HashMap<usize, Attributes>,
    /// The globals that are being read, to notice one that builds on itself.
    open: Vec<usize>,
    /// Elements whose types are still to be read. Putting that off lets types be recursive.
    untyped: Vec<(ElementId, Source<'a>)>,
}

pub(super) fn read(schemas: &[(Tag, &str)]) -> Schema {
    let mut reader = Reader {
        schema: primitives(),
        globals: Vec::new(),
        by_name: HashMap::default(),
        types: HashMap::default(),
        groups: HashMap::default(),
        attribute_groups: HashMap::default(),
        open: Vec::new(),
        untyped: Vec::new(),
    };
    let own = schemas.iter().copied().filter(|(_, namespace)| *namespace != ns::XSD);
    let roots = std::iter::once((BUILT_IN.root(), ns::XSD)).chain(own);
    let roots = roots.map(|(root, namespace)| Source { tag: root, root, namespace });
    let tops: Vec<_> = roots.flat_map(Source::children).collect();
    tops.iter().for_each(|&top| reader.register(top, false));
    let redefines = tops.iter().filter(|top| top.tag.local() == "redefine");
    redefines.flat_map(|top| top.children()).for_each(|new| reader.register(new, true));
    reader.read_globals();
    reader.schema
}

/// A table of `anyType`, `anySimpleType` and the primitive types.
fn primitives() -> Schema {
    let (types, elements, problems, duplicates) = Default::default();
    let (named_types, global_elements, global_attributes) = Default::default();
    let mut schema = Schema {
        types,
        elements,
        named_types,
        global_elements,
        global_attributes,
        problems,
        duplicates,
    };
    let mut add = |local, ty| {
        let name = Name::new(ns::XSD, local);
        let id = schema.add_type(Type { name: Some(name), ..ty });
        schema.named_types.insert(name, id);
        id
    };
    let atomic = |base, primitive| Type::simple(base, Simple::new(Variety::Atomic(primitive)));
    add("anyType", Type { base: None, ..Type::open() });
    let mut last = add("anySimpleType", atomic(TypeId::ANY, Primitive::String));
    for (local, primitive) in Primitive::NAMED {
        let base = if primitive == Primitive::Integer { last } else { TypeId::ANY_SIMPLE };
        last = add(local, atomic(base, primitive));
    }
    schema
}

impl<'a> Reader<'a> {
    fn register(&mut self, source: Source<'a>, is_redefinition: bool) {
        let kind = match source.tag.local() {
            "simpleType" | "complexType" => "type",
            kind @ ("element" | "attribute" | "group" | "attributeGroup") => kind,
            _ => return,
        };
        let Some(local) = source.word("name") else { return };
        let name = Name::new(source.namespace, local);
        let replaces = self.by_name.get(&(kind, name)).copied();
        if let Some(first) = replaces.map(|index| self.globals[index].source.tag) {
            if first != source.tag {
                let (first, second) = (first.place(), source.tag.place());
                self.schema.duplicates.push(Duplicate { kind, name, first, second });
            }
            if !is_redefinition {
                return;
            }
        }
        self.by_name.insert((kind, name), self.globals.len());
        self.globals.push(Global { key: (kind, name), source, replaces });
    }

    fn read_globals(&mut self) {
        let globals = self.globals.clone();
        let of_kind = |kind| globals.iter().enumerate().filter(move |(_, it)| it.key.0 == kind);
        let mut members = Vec::new();
        for (_, &Global { key: (_, name), source, .. }) in of_kind("element") {
            let id = self.declare(name, source);
            self.schema.global_elements.insert(name, id);
            members.extend(source.word("substitutionGroup").map(|head| (id, source, head)));
        }
        for (index, global) in of_kind("type") {
            let ty = self.global_type(index).unwrap_or(TypeId::ANY);
            self.schema.named_types.insert(global.key.1, ty);
        }
        for (_, global) in of_kind("attribute") {
            let attribute = self.attribute(global.key.1, global.source);
            self.schema.global_attributes.insert(attribute.name, attribute);
        }
        while let Some((element, source)) = self.untyped.pop() {
            self.schema.elements[element.0 as usize].ty = self.type_in(source, "type");
        }
        let heads: Vec<_> = (members.into_iter())
            .filter_map(|(member, source, head)| Some((member, self.element_ref(source, head)?)))
            .collect();
        self.join_substitution_groups(&heads);
    }

    /// Tells each head of its members, direct or not. A member with no type takes its head's.
    fn join_substitution_groups(&mut self, heads: &[(ElementId, ElementId)]) {
        let head_of: HashMap<_, _> = heads.iter().copied().collect();
        for &(member, head) in heads {
            let mut seen = HashSet::from_iter([member]);
            let above = std::iter::successors(Some(head), |head| head_of.get(head).copied());
            for head in above.take(MAX_NESTING).take_while(|&head| seen.insert(head)) {
                self.schema.elements[head.0 as usize].substitutes.push(member);
                if self.schema[member].ty == TypeId::ANY {
                    self.schema.elements[member.0 as usize].ty = self.schema[head].ty;
                }
            }
        }
    }

    fn declare(&mut self, name: Name, source: Source<'a>) -> ElementId {
        let id = self.schema.add_element(Declaration {
            nillable: source.flag("nillable"),
            is_abstract: source.flag("abstract"),
            fixed: source.text("fixed"),
            default: source.text("default"),
            ..Declaration::new(name, TypeId::ANY)
        });
        self.untyped.push((id, source));
        id
    }

    /// An element within a content model.
    fn local_element(&mut self, source: Source<'a>) -> ElementId {
        let Some(qname) = source.word("ref") else {
            return self.declare(source.local_name("elementFormDefault"), source);
        };
        self.element_ref(source, qname).unwrap_or_else(|| {
            let name = source.expand(qname).unwrap_or_else(|| unprefixed(qname));
            self.schema.add_element(Declaration::new(name, TypeId::ANY))
        })
    }

    fn element_ref(&mut self, source: Source<'a>, qname: &str) -> Option<ElementId> {
        let index = self.find("element", source, qname)?;
        self.schema.element(self.globals[index].key.1)
    }

    /// The index of the global that a reference means. A redefinition's own name means the original.
    fn find(&mut self, kind: &'static str, source: Source<'a>, qname: &str) -> Option<usize> {
        let name = source.expand(qname);
        let Some(&index) = name.and_then(|name| self.by_name.get(&(kind, name))) else {
            if name.is_none_or(|name| name.namespace() != ns::XML) {
                let problem = source.tag.error(format!("no schema defines the {kind} `{qname}`"));
                self.schema.problems.push(problem.help("import the schema that defines it"));
            }
            return None;
        };
        let Global { replaces, source: definition, .. } = self.globals[index];
        let is_inside = || source.tag.ancestors().any(|tag| tag == definition.tag);
        Some(replaces.filter(|_| source.tag.local() != "element" && is_inside()).unwrap_or(index))
    }

    /// Reads a global, unless it is already being read.
    fn enter<T>(
        &mut self,
        index: usize,
        read: impl FnOnce(&mut Self, Source<'a>) -> T,
    ) -> Option<T> {
        let Global { key: (kind, name), source, .. } = self.globals[index];
        if self.open.contains(&index) || self.open.len() == MAX_NESTING {
            let name = name.local();
            self.schema.problems.push(source.tag.error(format!(
                "the {kind} `{name}` builds on itself, or on more than {MAX_NESTING} others"
            )));
            return None;
        }
        self.open.push(index);
        let result = read(self, source);
        self.open.pop();
        Some(result)
    }
}

fn unprefixed(qname: &str) -> Name {
    Name::unqualified(qname.rsplit(':').next().unwrap_or(qname))
}
