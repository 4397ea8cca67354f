//! Reading types, with their content models and attributes.

use super::{MAX_NESTING, Reader, Source, unprefixed};
use crate::schema::simple::words;
use crate::schema::{
    AttributeUse, Compositor, Particle, Primitive, Processing, Simple, Term, Type, TypeId,
    UNBOUNDED, Variety, Wildcard,
};
use crate::xml::Name;

/// The most particles in a content model, once its groups are expanded.
const MAX_PARTICLES: usize = 20_000;
const MODELS: [&str; 4] = ["sequence", "choice", "all", "group"];

/// What a type or an attribute group says of attributes.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    uses: Vec<AttributeUse>,
    prohibited: Vec<Name>,
    wildcard: Option<Wildcard>,
}

impl Attributes {
    /// Adds later attributes, which take the place of their namesakes.
    fn merge(&mut self, later: Self) {
        self.uses.retain(|old| {
            !later.prohibited.contains(&old.name)
                && later.uses.iter().all(|new| new.name != old.name)
        });
        self.uses.extend(later.uses);
        self.prohibited.retain(|name| !later.prohibited.contains(name));
        self.prohibited.extend(later.prohibited);
        self.wildcard = later.wildcard.or(self.wildcard.take());
    }
}

impl<'a> Reader<'a> {
    pub(super) fn global_type(&mut self, index: usize) -> Option<TypeId> {
        if let Some(&known) = self.types.get(&index) {
            return Some(known);
        }
        let name = Some(self.globals[index].key.1);
        let ty = self.enter(index, Self::definition)?;
        let id = self.schema.add_type(Type { name, ..ty });
        self.types.insert(index, id);
        Some(id)
    }

    fn type_ref(&mut self, source: Source<'a>, qname: &str) -> TypeId {
        let name = source.expand(qname).filter(|&name| !self.by_name.contains_key(&("type", name)));
        let primitive = name.and_then(|name| self.schema.named_type(name));
        let found = primitive
            .or_else(|| self.find("type", source, qname).and_then(|index| self.global_type(index)));
        found.unwrap_or(TypeId::ANY)
    }

    /// The type that an attribute of the tag names, or else the one that is defined inside it.
    pub(super) fn type_in(&mut self, source: Source<'a>, attribute: &str) -> TypeId {
        match (source.word(attribute), source.child(&["simpleType", "complexType"])) {
            (Some(qname), _) => self.type_ref(source, qname),
            (None, Some(inner)) => self.anonymous_type(inner),
            (None, None) => TypeId::ANY,
        }
    }

    fn anonymous_type(&mut self, source: Source<'a>) -> TypeId {
        let ty = self.definition(source);
        self.schema.add_type(ty)
    }

    fn definition(&mut self, source: Source<'a>) -> Type {
        match source.tag.local() {
            "simpleType" => self.simple_type(source),
            _ => Type { is_abstract: source.flag("abstract"), ..self.complex_type(source) },
        }
    }

    fn simple_of(&self, ty: TypeId) -> Simple {
        let any = || Simple::new(Variety::Atomic(Primitive::String));
        self.schema[ty].simple.clone().unwrap_or_else(any)
    }

    fn simple_type(&mut self, source: Source<'a>) -> Type {
        let body = source.child(&["restriction", "list", "union"]).unwrap_or(source);
        let variety = match body.tag.local() {
            "list" => Variety::List(self.type_in(body, "itemType")),
            "union" => {
                let named = words(body.word("memberTypes").unwrap_or_default());
                let mut members: Vec<_> = named.map(|qname| self.type_ref(body, qname)).collect();
                let inner = body.children().filter(|child| child.tag.local() == "simpleType");
                members.extend(inner.map(|member| self.anonymous_type(member)));
                Variety::Union(members)
            }
            _ => {
                let base = self.type_in(body, "base");
                return Type::simple(base, self.simple_of(base).restricted(body.tag));
            }
        };
        let variety = match self.is_tractable(&variety, 0, &mut { MAX_PARTICLES }) {
            true => variety,
            false => {
                self.too_large(body);
                Variety::Atomic(Primitive::String)
            }
        };
        Type::simple(TypeId::ANY_SIMPLE, Simple::new(variety))
    }

    /// Whether lists and unions within one another stay within the limits.
    fn is_tractable(&self, variety: &Variety, depth: usize, budget: &mut usize) -> bool {
        let members = match variety {
            Variety::Atomic(_) => &[][..],
            Variety::List(item) => std::slice::from_ref(item),
            Variety::Union(members) => members,
        };
        let mut members = members.iter().filter_map(|&member| self.schema[member].simple.as_ref());
        spend(depth, budget) && members.all(|it| self.is_tractable(&it.variety, depth + 1, budget))
    }

    fn complex_type(&mut self, source: Source<'a>) -> Type {
        let content = source.child(&["simpleContent", "complexContent"]).unwrap_or(source);
        let body = content.child(&["extension", "restriction"]).unwrap_or(source);
        let extends = body.tag.local() == "extension";
        let base_id = body.word("base").map_or(TypeId::ANY, |qname| self.type_ref(body, qname));
        let base = self.schema[base_id].clone();
        let wildcard = base.any_attribute.filter(|_| extends);
        let mut attributes = Attributes { uses: base.attributes, prohibited: Vec::new(), wildcard };
        attributes.merge(self.attributes(body));
        let mut ty = Type {
            base: Some(base_id),
            attributes: attributes.uses,
            any_attribute: attributes.wildcard,
            ..Type::complex()
        };
        let own = body.child(&MODELS).and_then(|model| self.particle(model));
        if content.tag.local() == "simpleContent"
            || extends && base.simple.is_some() && own.is_none()
        {
            let inner = body.child(&["simpleType"]).map(|inner| self.anonymous_type(inner));
            ty.simple = Some(self.simple_of(inner.unwrap_or(base_id)).restricted(body.tag));
        } else {
            ty.mixed = source.flag("mixed") || content.flag("mixed") || extends && base.mixed;
            ty.particle = match (base.particle.filter(|_| extends), own) {
                (Some(inherited), Some(own)) => {
                    Some(Particle::once(Term::Group(Compositor::Sequence, [inherited, own].into())))
                }
                (inherited, own) => inherited.or(own),
            }
            .map(|particle| self.limited(particle, source));
        }
        ty
    }

    fn particle(&mut self, source: Source<'a>) -> Option<Particle> {
        let occurs = |attribute| match source.word(attribute) {
            Some(count) => count.parse().unwrap_or(UNBOUNDED),
            None => 1,
        };
        let (min, max) = (occurs("minOccurs"), occurs("maxOccurs"));
        let mut group = |compositor| {
            Term::Group(compositor, source.children().filter_map(|it| self.particle(it)).collect())
        };
        let term = match source.tag.local() {
            _ if max == 0 => return None,
            "sequence" => group(Compositor::Sequence),
            "choice" => group(Compositor::Choice),
            "all" => group(Compositor::All),
            "element" => Term::Element(self.local_element(source)),
            "any" => Term::Any(wildcard(source)),
            "group" => {
                let named = self.group(source).unwrap_or(Particle::ANYTHING);
                Term::Group(Compositor::Sequence, [named].into())
            }
            _ => return None,
        };
        Some(Particle { min, max: max.max(min), term })
    }

    fn group(&mut self, source: Source<'a>) -> Option<Particle> {
        let index = self.find("group", source, source.word("ref")?)?;
        if !self.groups.contains_key(&index) {
            let particle = self.enter(index, |reader, group| {
                let particle = reader.particle(group.child(&MODELS)?)?;
                Some(reader.limited(particle, group))
            })??;
            self.groups.insert(index, particle);
        }
        self.groups.get(&index).cloned()
    }

    /// The particle or, if it is too large to match against, one that allows anything.
    fn limited(&mut self, particle: Particle, source: Source) -> Particle {
        fn fits(particle: &Particle, depth: usize, budget: &mut usize) -> bool {
            spend(depth, budget) && particle.members().iter().all(|it| fits(it, depth + 1, budget))
        }
        if fits(&particle, 0, &mut { MAX_PARTICLES }) {
            return particle;
        }
        self.too_large(source);
        Particle::ANYTHING
    }

    fn too_large(&mut self, source: Source) {
        self.schema.problems.push(source.tag.error(format!(
            "this definition has more than {MAX_PARTICLES} parts, or nests over {MAX_NESTING} deep"
        )));
    }

    fn attributes(&mut self, owner: Source<'a>) -> Attributes {
        let mut all = Attributes::default();
        for source in owner.children() {
            let mut more = Attributes::default();
            match source.tag.local() {
                "attribute" if source.word("use") == Some("prohibited") => {
                    more.prohibited.push(self.attribute_use(source).name);
                }
                "attribute" => more.uses.push(self.attribute_use(source)),
                "anyAttribute" => more.wildcard = Some(wildcard(source)),
                "attributeGroup" => match self.attribute_group(source) {
                    Some(group) => more = group,
                    None => more.wildcard = Some(Wildcard::LAX),
                },
                _ => {}
            }
            all.merge(more);
        }
        all
    }

    fn attribute_group(&mut self, source: Source<'a>) -> Option<Attributes> {
        let index = self.find("attributeGroup", source, source.word("ref")?)?;
        if !self.attribute_groups.contains_key(&index) {
            let attributes = self.enter(index, Self::attributes)?;
            self.attribute_groups.insert(index, attributes);
        }
        self.attribute_groups.get(&index).cloned()
    }

    fn attribute_use(&mut self, source: Source<'a>) -> AttributeUse {
        let Some(qname) = source.word("ref") else {
            return self.attribute(source.local_name("attributeFormDefault"), source);
        };
        let name = source.expand(qname).unwrap_or_else(|| unprefixed(qname));
        let own = self.attribute(name, source);
        let global = self.find("attribute", source, qname);
        match global.and_then(|index| self.enter(index, |reader, it| reader.attribute(name, it))) {
            Some(AttributeUse { ty, fixed, default, .. }) => {
                let (fixed, default) = (own.fixed.or(fixed), own.default.or(default));
                AttributeUse { ty, fixed, default, ..own }
            }
            None => own,
        }
    }

    pub(super) fn attribute(&mut self, name: Name, source: Source<'a>) -> AttributeUse {
        let ty = Some(self.type_in(source, "type")).filter(|&ty| self.schema[ty].simple.is_some());
        AttributeUse {
            name,
            ty: ty.unwrap_or(TypeId::ANY_SIMPLE),
            required: source.word("use") == Some("required"),
            fixed: source.text("fixed"),
            default: source.text("default"),
        }
    }
}

/// Counts one part of a definition against the limits.
fn spend(depth: usize, budget: &mut usize) -> bool {
    *budget = budget.saturating_sub(1);
    *budget > 0 && depth <= MAX_NESTING
}

fn wildcard(source: Source) -> Wildcard {
    let (excludes, listed) = match source.word("namespace").unwrap_or("##any") {
        "##any" => (true, ""),
        "##other" => (true, "##targetNamespace ##local"),
        listed => (false, listed),
    };
    let namespaces = words(listed).map(|word| match word {
        "##targetNamespace" => source.namespace.into(),
        "##local" => String::new(),
        uri => uri.into(),
    });
    let processing = match source.word("processContents") {
        Some("lax") => Processing::Lax,
        Some("skip") => Processing::Skip,
        _ => Processing::Strict,
    };
    Wildcard { namespaces: namespaces.collect(), excludes, processing }
}
