//! Making trees that obey their declaration.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::cost::{ENDLESS, NIL};
use super::{Rng, Values};
use crate::schema::{
    Compositor, Declared, ElementId, Particle, Processing, Term, TypeId, Wildcard,
};
use crate::xml::{Attribute, Children, Element, Name, Namespaces, Text, ns};

/// A full or random tree takes no more optional parts once it has this many elements.
const ROOMY_ELEMENTS: usize = 400;
/// How deep optional parts go.
const ROOMY_DEPTH: usize = 16;
/// Where a schema demands more than this, the tree is cut short.
const MAX_ELEMENTS: usize = 100_000;
const MAX_DEPTH: usize = 64;

/// The root is called `name`, even if it is declared as an element of another.
impl Values<'_> {
    /// The smallest tree, with plain values.
    pub fn minimal(&self, name: Name, declared: impl Into<Declared>) -> Element {
        Builder::new(self, Style::Wanted(&|_| false), 0).element(name, declared.into())
    }

    /// A tree with plain values that has each optional part once, as deep as a modest size allows.
    pub fn fullest(&self, name: Name, declared: impl Into<Declared>) -> Element {
        self.with_parts(name, declared, &|_| true)
    }

    /// Like [`fullest`](Self::fullest), with only the optional elements and attributes `wanted`.
    pub fn with_parts(
        &self,
        name: Name,
        declared: impl Into<Declared>,
        wanted: &dyn Fn(Name) -> bool,
    ) -> Element {
        let declared = declared.into();
        let fitting = (1..=ROOMY_DEPTH).rev().find_map(|depth| {
            let mut builder = Builder::new(self, Style::Wanted(wanted), depth);
            let tree = builder.element(name, declared);
            (builder.made < ROOMY_ELEMENTS).then_some(tree)
        });
        fitting.unwrap_or_else(|| self.minimal(name, declared))
    }

    /// A random tree. Sizes from 0 to about 30 go from nearly minimal to large and awkward.
    pub fn random(
        &self,
        name: Name,
        declared: impl Into<Declared>,
        rng: &mut Rng,
        size: usize,
    ) -> Element {
        let depth = (2 + size / 2).min(ROOMY_DEPTH);
        Builder::new(self, Style::Random { rng, size }, depth).element(name, declared.into())
    }
}

enum Style<'a> {
    Wanted(&'a dyn Fn(Name) -> bool),
    Random { rng: &'a mut Rng, size: usize },
}

struct Builder<'a, 's> {
    values: &'a Values<'s>,
    style: Style<'a>,
    /// How deep optional parts go.
    depth: usize,
    /// The types of the elements that are being made, outermost first.
    open: Vec<TypeId>,
    made: usize,
    ids: usize,
}

impl<'a, 's> Builder<'a, 's> {
    fn new(values: &'a Values<'s>, style: Style<'a>, depth: usize) -> Self {
        Self { values, style, depth, open: Vec::new(), made: 0, ids: 0 }
    }

    fn has_room(&self) -> bool {
        self.open.len() <= self.depth && self.made < ROOMY_ELEMENTS
    }

    fn element(&mut self, name: Name, declared: Declared) -> Element {
        let (schema, costs) = (self.values.schema, self.values.costs());
        let declaration = match declared {
            Declared::Element(id) => Some(&schema[id]),
            Declared::Type(_) => None,
        };
        let own = schema.type_of(declared);
        let subtype =
            self.choose(costs.subtypes(own), |&ty| costs.of_type(ty), |_, _| false).copied();
        let ty = subtype.unwrap_or(own);
        let mut attributes = self.attributes(ty);
        let (mut children, mut namespaces) = (Children::new(), Namespaces::default());
        if let Some(subtype) = subtype.and_then(|ty| schema[ty].name) {
            let prefix = if subtype.namespace().is_empty() { "" } else { "type:" };
            let bound = [("xsi", ns::XSI), (prefix.trim_end_matches(':'), subtype.namespace())];
            namespaces = Namespaces::new(bound);
            let value = format!("{prefix}{}", subtype.local()).into();
            attributes.push(Attribute { name: Name::new(ns::XSI, "type"), value });
        }
        self.made += 1;
        if let Some(fixed) = declaration.and_then(|it| it.fixed.clone()) {
            children.push(fixed.into());
        } else if declaration.is_some_and(|it| it.nillable) && self.is_nil(ty) {
            attributes.push(Attribute { name: Name::new(ns::XSI, "nil"), value: true.into() });
        } else {
            self.content(name, ty, &mut children);
        }
        Element::build(name, namespaces, attributes.into(), children)
    }

    fn is_nil(&mut self, ty: TypeId) -> bool {
        let cost = self.values.costs().of_type(ty);
        let must_end = cost >= NIL && (!self.has_room() || self.open.contains(&ty));
        match &mut self.style {
            _ if self.open.is_empty() => false,
            Style::Random { rng, size } => must_end || *size > 4 && rng.random_ratio(1, 12),
            Style::Wanted(_) => must_end,
        }
    }

    fn content(&mut self, name: Name, ty: TypeId, children: &mut Children) {
        let definition = &self.values.schema[ty];
        if let Some(particle) = definition.particle.as_ref().filter(|_| self.open.len() < MAX_DEPTH)
        {
            self.open.push(ty);
            self.particle(particle, children);
            self.open.pop();
        }
        if children.is_empty() && (definition.simple.is_some() || definition.mixed) {
            let text = self.text(name, ty);
            children.extend((!text.is_empty()).then_some(text.into()));
        }
    }

    fn attributes(&mut self, ty: TypeId) -> Vec<Attribute> {
        let (mut attributes, schema) = (Vec::new(), self.values.schema);
        for used in &schema[ty].attributes {
            let is_wanted = self.open.len() < self.depth
                && match &mut self.style {
                    Style::Wanted(wanted) => wanted(used.name),
                    Style::Random { rng, size } => rng.random_range(0..*size + 8) < *size / 2,
                };
            // A reference needs something to refer to, and `xml:lang` and its kin have no type here.
            let is_safe = || {
                used.name.namespace() != ns::XML
                    && !["IDREF", "IDREFS"].iter().any(|it| schema.is_built_on(used.ty, it))
            };
            if used.required || is_wanted && is_safe() {
                let value = used.fixed.clone().unwrap_or_else(|| self.text(used.name, used.ty));
                attributes.push(Attribute { name: used.name, value });
            }
        }
        attributes
    }

    fn text(&mut self, name: Name, ty: TypeId) -> Text {
        let space = self.values.space(ty);
        if self.values.schema.is_built_on(ty, "ID") {
            self.ids += 1;
            return space.plain(&format!("id{}", self.ids));
        }
        match &mut self.style {
            Style::Wanted(_) => space.plain(name.local()),
            Style::Random { rng, size } => space.random(rng, *size),
        }
    }

    fn particle(&mut self, particle: &Particle, out: &mut Children) {
        let (schema, costs) = (self.values.schema, self.values.costs());
        let can_grow = self.has_room()
            && !matches!(particle.term, Term::Any(_))
            && costs.of_term(schema, &particle.term) != ENDLESS;
        let is_wanted = can_grow && self.wants(&particle.term);
        let count = match (&mut self.style, &particle.term) {
            (Style::Random { rng, size }, _) if can_grow => {
                let is_present = rng.random_range(0..*size + 2) > *size / 4;
                u32::from(is_present) * rng.random_range(1..=2 + *size as u32 / 4)
            }
            (_, Term::Group(Compositor::Choice, members))
                if is_wanted && particle.min <= 1 && particle.max as usize >= members.len() =>
            {
                let wanted: Vec<_> = members.iter().filter(|it| self.wants(&it.term)).collect();
                return wanted.into_iter().for_each(|member| self.particle(member, out));
            }
            _ => u32::from(is_wanted),
        };
        for done in 0..count.clamp(particle.min, particle.max) {
            let before = self.made;
            if before >= MAX_ELEMENTS || done >= particle.min && !self.has_room() {
                break;
            }
            self.term(&particle.term, out);
            if self.made == before && particle.is_emptiable() || done as usize >= MAX_ELEMENTS {
                break;
            }
        }
    }

    /// Whether it holds a wanted element that has a finite tree and does not begin a recursion.
    fn wants(&self, term: &Term) -> bool {
        match term {
            Term::Element(head) => {
                self.values.schema.stand_ins(*head).any(|element| self.wants_element(element))
            }
            Term::Any(_) => false,
            Term::Group(_, members) => {
                self.values.costs().of_term(self.values.schema, term) != ENDLESS
                    && members.iter().any(|member| self.wants(&member.term))
            }
        }
    }

    fn wants_element(&self, element: ElementId) -> bool {
        let (schema, costs) = (self.values.schema, self.values.costs());
        matches!(self.style, Style::Wanted(wanted) if wanted(schema[element].name))
            && !self.open.contains(&schema[element].ty)
            && costs.of_element(schema, element) != ENDLESS
    }

    fn term(&mut self, term: &Term, out: &mut Children) {
        let (schema, costs) = (self.values.schema, self.values.costs());
        match term {
            Term::Element(head) => {
                let options: Vec<_> = schema.stand_ins(*head).collect();
                let cost = |&element: &ElementId| costs.of_element(schema, element);
                let chosen = self.choose(&options, cost, |this, &it| this.wants_element(it));
                let chosen = *chosen.unwrap_or(head);
                out.push(self.element(schema[chosen].name, chosen.into()).into());
            }
            Term::Any(wildcard) => out.push(self.anything(wildcard).into()),
            Term::Group(Compositor::Choice, members) => {
                let cost = |member: &Particle| costs.of_particle(schema, member);
                if let Some(member) = self.choose(members, cost, |this, it| this.wants(&it.term)) {
                    self.particle(member, out);
                }
            }
            Term::Group(_, members) => members.iter().for_each(|member| self.particle(member, out)),
        }
    }

    /// A random or wanted option while there is room, and otherwise the cheapest.
    fn choose<'o, T>(
        &mut self,
        options: &'o [T],
        cost: impl Fn(&T) -> u32,
        is_wanted: impl Fn(&Self, &T) -> bool,
    ) -> Option<&'o T> {
        let has_room = self.has_room();
        let preferred = match &mut self.style {
            _ if !has_room => None,
            Style::Random { rng, .. } => options.choose(rng).filter(|it| cost(it) != ENDLESS),
            Style::Wanted(_) => options.iter().find(|option| is_wanted(self, option)),
        };
        preferred.or_else(|| options.iter().min_by_key(|option| cost(option)))
    }

    /// An element that the wildcard lets in: a declared one only if it insists.
    fn anything(&mut self, wildcard: &Wildcard) -> Element {
        let (schema, costs) = (self.values.schema, self.values.costs());
        let is_strict = wildcard.processing == Processing::Strict;
        let globals = is_strict.then(|| schema.global_elements()).into_iter().flatten();
        let usable =
            globals.filter(|&it| wildcard.allows(schema[it].name) && !schema[it].is_abstract);
        if let Some(global) = usable.min_by_key(|&it| costs.of_element(schema, it)) {
            return self.element(schema[global].name, global.into());
        }
        let listed = wildcard.namespaces.first().filter(|_| !wildcard.excludes);
        let name = Name::new(listed.map_or("urn:example:any", String::as_str), "anything");
        self.element(name, Declared::ANY)
    }
}
