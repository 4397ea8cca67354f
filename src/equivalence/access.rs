//! Which variables a piece of a process reads and writes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::content::Cache;
use crate::bpel::{self, Declaration, Process, Spec, VariableType};
use crate::engine::model::View;
use crate::schema::Declared;
use crate::xml::{Name, Tag, TagId};
use crate::xpath::is_core_function;
use crate::xpath::syntax::{self, Axis, Expr, Kind, Start, Step, Test};

/// A variable's declaration, and the position of a part.
pub type Key = (TagId, usize);

/// A variable that is not a message, or one part of one that is.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub key: Key,
    /// The name of the element that it holds. A variable of simple type holds bare text.
    pub element: Option<Name>,
    pub declared: Declared,
    pub view: View,
}

#[derive(Clone)]
pub struct Access {
    pub store: Store,
    /// The children within which it stays.
    pub path: Vec<Name>,
    pub is_write: bool,
}

/// What a `from` or a `to` names.
pub struct Place {
    pub stores: Vec<Store>,
    pub is_message: bool,
    /// The path from the store's element.
    pub steps: Vec<Step>,
}

/// Reads the code of a process and its mutants.
#[derive(Clone)]
pub struct Reader {
    pub process: Process,
    pub has_links: bool,
    pub throws_data: bool,
    /// Whether a handler may run beside other branches of the handler that calls it.
    pub compensates_concurrently: bool,
    /// The parts that may lose their values, to a copy of a message that lacks them.
    pub losable: Arc<HashSet<Key>>,
    pub cache: Arc<Cache>,
    parsed: Arc<HashMap<String, Arc<Expr>>>,
}

impl Reader {
    pub fn new(process: &Process) -> Self {
        let texts = bpel::walk(process.root())
            .filter(|tag| bpel::holds_expression(*tag))
            .map(bpel::meaning);
        let parsed = texts
            .unique()
            .filter_map(|text| Some((text.to_string(), syntax::parse(&text).ok()?.into())));

        let tags = || bpel::walk(process.root());
        let is_concurrent = |tag: Tag| {
            matches!(tag.local(), "flow" | "eventHandlers") || bpel::is_yes(tag, "parallel")
        };
        let compensates_concurrently =
            tags().filter(|tag| tag.local().starts_with("compensate")).any(|call| {
                call.ancestors()
                    .take_while(|outer| outer.ancestors().any(bpel::is_handler))
                    .any(is_concurrent)
            });
        let reader = Self {
            process: process.clone(),
            has_links: tags().any(|tag| tag.local() == "link"),
            throws_data: tags().any(throws_data),
            compensates_concurrently,
            losable: Arc::default(),
            cache: Arc::default(),
            parsed: Arc::new(parsed.collect()),
        };
        let targets = tags().filter(|tag| tag.local() == "to").map(|to| reader.written(to));
        let parts = targets.filter(|stores| stores.len() > 1).flatten().map(|store| store.key);
        Self { losable: Arc::new(parts.collect()), ..reader }
    }

    /// Whether a copy does nothing when its source is missing.
    pub fn is_optional(&self, copy: Tag) -> bool {
        bpel::is_yes(copy, "ignoreMissingFromData") || self.process.disables_selection_failure(copy)
    }

    pub fn expression(&self, tag: Tag) -> Option<Arc<Expr>> {
        let text = bpel::meaning(tag);
        self.parsed.get(&*text).cloned().or_else(|| syntax::parse(&text).ok().map(Arc::new))
    }

    pub fn stores_of(&self, declaration: Declaration) -> Vec<Store> {
        let Ok(of_type) = self.process.variable_type(declaration) else { return Vec::new() };
        let store = |index, element, declared| {
            let view = if let Declared::Type(ty) = declared {
                View::of_type(&self.process, ty)
            } else {
                View::Node
            };
            Store { key: (declaration.tag.id(), index), element, declared, view }
        };
        let declared = self.process.declared(&of_type).unwrap_or(Declared::ANY);
        match of_type {
            VariableType::Message(message) => {
                let parts = message.parts.iter().enumerate();
                parts
                    .map(|(index, part)| store(index, Some(part.element_name()), part.declared))
                    .collect()
            }
            VariableType::Element(name) => vec![store(0, Some(name), declared)],
            VariableType::Type(_) => {
                let simple = store(0, None, declared);
                vec![Store {
                    element: (simple.view == View::Node)
                        .then(|| Name::unqualified(declaration.name)),
                    ..simple
                }]
            }
        }
    }

    /// The store of a part, or all those of a variable.
    pub fn stores(&self, at: Tag, variable: &str, part: Option<&str>) -> Vec<Store> {
        let mut stores =
            bpel::variable(at, variable).map(|found| self.stores_of(found)).unwrap_or_default();
        if let Some(part) = part {
            let index = self.process.part(at, variable, part).ok();
            stores.retain(|store| Some(store.key.1) == index);
        }
        stores
    }

    pub fn referenced(&self, at: Tag, reference: &str) -> Vec<Store> {
        let (variable, part) = bpel::split_variable(reference);
        self.stores(at, variable, part)
    }

    /// What a `from` or a `to` says, with a property replaced by its alias.
    pub fn spec<'t>(&'t self, tag: Tag<'t>) -> Spec<'t> {
        let aliased = |variable| {
            let holder = self.process.type_of(tag, variable).ok()?.holder();
            let alias =
                self.process.contracts.alias(tag.required_qname("property").ok()?, holder)?;
            Some(Spec::Variable { variable, part: alias.part.as_deref(), query: alias.query() })
        };
        match Spec::of(tag) {
            spec @ Spec::Property { variable } => aliased(variable).unwrap_or(spec),
            spec => spec,
        }
    }

    /// The tag with the expression or the query of a `from` or a `to`.
    pub fn holder<'t>(&'t self, spec: Tag<'t>) -> Tag<'t> {
        if let Spec::Variable { query: Some(query), .. } = self.spec(spec) { query } else { spec }
    }

    /// What a `from` or a `to` names, if it is a variable or a path down from one.
    pub fn place(&self, spec: Tag) -> Option<Place> {
        let place = |variable: &str, part: Option<&str>, steps: &[Step]| {
            let is_message = part.is_none()
                && matches!(self.process.type_of(spec, variable), Ok(VariableType::Message(_)));
            Some(Place {
                stores: self.stores(spec, variable, part),
                is_message,
                steps: steps.into(),
            })
        };
        let referenced = |start: &Expr, steps| {
            let Kind::Variable(name) = &start.kind else { return None };
            let (variable, part) = bpel::split_variable(&name.local);
            place(variable, part, steps)
        };
        match self.spec(spec) {
            Spec::Variable { variable, part, query: None } => place(variable, part, &[]),
            Spec::Variable { variable, part, query: Some(query) } => {
                match &self.expression(query)?.kind {
                    Kind::Path { start: Start::Context, steps } => place(variable, part, steps),
                    _ => None,
                }
            }
            Spec::Expression => {
                let expr = self.expression(spec)?;
                match &expr.kind {
                    Kind::Path { start: Start::Expr(start), steps } => referenced(start, steps),
                    _ => referenced(&expr, &[]),
                }
            }
            _ => None,
        }
    }

    /// The one name that a step to children admits.
    pub fn child_name(&self, at: Tag, step: &Step) -> Option<Name> {
        match (&step.test, step.axis) {
            (Test::Name(name), Axis::Child) if !name.prefix.is_empty() => {
                Some(Name::new(at.namespaces().uri(&name.prefix)?, &name.local))
            }
            (Test::Name(name), Axis::Child) if !self.process.dialect.ignores_missing_prefixes() => {
                Some(Name::unqualified(&name.local))
            }
            _ => None,
        }
    }

    /// The names of the first steps, for as long as they go to children with no predicate.
    pub fn plain_path(&self, at: Tag, steps: &[Step]) -> Vec<Name> {
        let is_plain = |step: &&Step| !step.is_deep() && step.predicates.is_empty();
        steps.iter().take_while(is_plain).map_while(|step| self.child_name(at, step)).collect()
    }

    /// Every access of a tag and of those inside it, and of the handlers that it may call.
    pub fn footprint(&self, top: Tag) -> Vec<Access> {
        let mut tags = bpel::walk(top).collect_vec();
        if tags.iter().any(|tag| matches!(tag.local(), "compensate" | "compensateScope")) {
            let handlers = bpel::walk(top.document().root())
                .filter(|tag| tag.local() == "compensationHandler");
            tags.extend(handlers.flat_map(bpel::walk));
        }
        tags.into_iter().flat_map(|tag| self.accesses(tag)).collect()
    }

    pub fn written(&self, top: Tag) -> Vec<Store> {
        let writes = self.footprint(top).into_iter().filter(|access| access.is_write);
        writes.map(|access| access.store).unique_by(|store| store.key).collect()
    }

    /// The accesses of one tag.
    pub fn accesses(&self, tag: Tag) -> Vec<Access> {
        let named = |attribute| {
            let names = tag.attribute(attribute).unwrap_or("").split_ascii_whitespace();
            names.flat_map(|name| self.stores(tag, name, None)).collect_vec()
        };
        let (read, written) = match tag.local() {
            "from" | "to" => return self.accesses_of_spec(tag),
            "assign" if has_extension(tag) => {
                let all = bpel::visible_variables(tag)
                    .flat_map(|variable| self.stores_of(variable))
                    .collect_vec();
                (all.clone(), all)
            }
            "assign" if bpel::is_yes(tag, "validate") => {
                let targets = tag.named("copy").flat_map(|copy| copy.named("to"));
                // A message is validated as a whole, whichever part is written.
                let written = targets.flat_map(|to| self.written(to));
                let variables =
                    written.filter_map(|store| Declaration::of(tag.document().tag(store.key.0)));
                (variables.flat_map(|variable| self.stores_of(variable)).collect(), Vec::new())
            }
            "invoke" => (named("inputVariable"), named("outputVariable")),
            "reply" => (named("variable"), Vec::new()),
            "receive" | "onMessage" => (Vec::new(), named("variable")),
            "toPart" => (named("fromVariable"), Vec::new()),
            "fromPart" => (Vec::new(), named("toVariable")),
            "throw" => (named("faultVariable"), Vec::new()),
            "validate" => (named("variables"), Vec::new()),
            "query" | "joinCondition" => return Vec::new(),
            _ if bpel::holds_expression(tag) => return self.reads(tag),
            _ => (
                Vec::new(),
                Declaration::of(tag)
                    .map(|declaration| self.stores_of(declaration))
                    .unwrap_or_default(),
            ),
        };
        whole(read, false).chain(whole(written, true)).collect()
    }

    fn accesses_of_spec(&self, spec: Tag) -> Vec<Access> {
        let is_write = spec.local() == "to";
        let holder = self.holder(spec);
        let mut reads = self.reads(holder);
        let stays_down = self.expression(holder).is_none_or(|expr| stays_down(&expr));
        if let Some(Place { stores, steps, .. }) = self.place(spec).filter(|_| stays_down) {
            let path = self.plain_path(holder, &steps);
            let access = |is_write| stores.iter().map(move |&store| (store, is_write));
            // A predicate looks at what it chooses among.
            let looks = is_write && path.len() < steps.len();
            let own = access(is_write).chain(access(false).filter(|_| looks));
            let own = own.map(|(store, is_write)| Access { store, path: path.clone(), is_write });
            let repeated = if Spec::of(spec) == Spec::Expression { stores.len() } else { 0 };
            return own.chain(reads.into_iter().skip(repeated)).collect();
        }
        reads.extend(
            spec.attribute("variable")
                .into_iter()
                .flat_map(|name| whole(self.stores(spec, name, None), false)),
        );
        let written = reads.iter().filter(|_| is_write).map(|access| access.store).collect();
        reads.into_iter().chain(whole(written, true)).collect()
    }

    fn reads(&self, tag: Tag) -> Vec<Access> {
        self.expression(tag).map(|expr| self.reads_in(tag, &expr)).unwrap_or_default()
    }

    /// What an expression reads, from left to right.
    pub fn reads_in(&self, at: Tag, expr: &Expr) -> Vec<Access> {
        let (mut reads, mut path, stays_down) = (Vec::new(), Vec::new(), stays_down(expr));
        for inner in expr.walk() {
            let stores = match &inner.kind {
                Kind::Path { start: Start::Expr(start), steps }
                    if stays_down && matches!(start.kind, Kind::Variable(_)) =>
                {
                    path = self.plain_path(at, steps);
                    continue;
                }
                Kind::Variable(name) => self.referenced(at, &name.local),
                Kind::Call { name, arguments } if name.local == "getVariableProperty" => {
                    match arguments.first().map(|first| &first.ungrouped().kind) {
                        Some(Kind::Literal(variable)) => self.stores(at, variable, None),
                        _ => continue,
                    }
                }
                _ => continue,
            };
            let path = std::mem::take(&mut path);
            reads.extend(stores.into_iter().map(|store| Access {
                store,
                path: path.clone(),
                is_write: false,
            }));
        }
        reads
    }
}

fn whole(stores: Vec<Store>, is_write: bool) -> impl Iterator<Item = Access> {
    stores.into_iter().map(move |store| Access { store, path: Vec::new(), is_write })
}

pub fn throws_data(tag: Tag) -> bool {
    tag.local() == "throw" && tag.attribute("faultVariable").is_some()
}

/// Whether an `assign` has operations other than copies, or a copy to one of ODE's headers.
pub fn has_extension(assign: Tag) -> bool {
    assign.tags().any(|child| {
        child.local() == "extensionAssignOperation"
            || child.child("to").is_some_and(bpel::is_beside_message)
            || child.name().namespace() == bpel::ORACLE_EXTENSION && child.local() != "annotation"
    })
}

/// Whether an expression sees only what lies below the nodes that its paths start from.
pub fn stays_down(expr: &Expr) -> bool {
    use Axis::{Attribute, Child, Descendant, DescendantOrSelf, Itself};
    expr.walk().all(|inner| match &inner.kind {
        Kind::Path { start: Start::Root, .. } => false,
        Kind::Path { steps, .. } => steps.iter().all(|step| {
            matches!(step.axis, Attribute | Child | Descendant | DescendantOrSelf | Itself)
        }),
        Kind::Call { name, .. } => {
            name.prefix.is_empty() && is_core_function(&name.local) && name.local != "lang"
        }
        _ => true,
    })
}
