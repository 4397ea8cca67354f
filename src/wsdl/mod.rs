//! What a process or a suite knows of its partners: WSDL 1.1 definitions and their schemas.

mod load;
mod model;
mod read;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

pub use load::{Import, MAX_DOCUMENTS, OPEN_ESB_FAULTS, ORACLE_EXTENSION, target_namespace};
pub use model::*;

use crate::diagnostic::{Diagnostic, Result};
use crate::files::Files;
use crate::schema::Schema;
use crate::xml::{Document, Name, Tag, ns};

/// Definitions by name, in the order of loading. Of several with one name, it holds the first.
pub type Table<T> = IndexMap<Name, Arc<T>, foldhash::fast::RandomState>;

/// The definitions of some WSDL and XSD files, and of all the files that those import.
pub struct Contracts {
    /// Every file that was read.
    pub documents: Vec<Document>,
    /// Which document each of the process's `import` tags led to.
    pub imports: Vec<Import>,
    references: Vec<(Document, Import)>,
    /// Files that could not be found or read. Whether that is fatal is for the caller to say.
    pub problems: Vec<Diagnostic>,
    /// Definitions that are malformed or refer to something undefined. They are in no table, but
    /// a port type or a service lacks only the operation or port concerned.
    pub flaws: Vec<Diagnostic>,
    pub schema: Schema,
    pub messages: Table<Message>,
    pub port_types: Table<PortType>,
    pub bindings: Table<Binding>,
    pub services: Table<Service>,
    pub partner_link_types: Table<PartnerLinkType>,
    pub properties: Table<Property>,
    /// All of them, duplicates included.
    pub aliases: Vec<PropertyAlias>,
}

impl Contracts {
    /// Loads what the `import` children of a process name.
    pub fn imported_by(process: Tag, files: &Files) -> Self {
        let mut loader = load::Loader::new(files);
        process.named("import").for_each(|import| loader.import(import));
        loader.import_as_engines_do(process);
        Self::define(loader.finish())
    }

    /// Loads WSDL or XSD files, which must themselves be readable.
    pub fn read(paths: &[PathBuf], files: &Files) -> Result<Self> {
        let mut loader = load::Loader::new(files);
        for path in paths {
            loader.open(path)?;
        }
        Ok(Self::define(loader.finish()))
    }

    /// The file that an `import`, `include` or `redefine` tag of a contract led to.
    pub fn imported(&self, tag: Tag) -> Option<&Document> {
        let found =
            self.references.iter().find(|(document, import)| document.tag(import.tag) == tag);
        found.map(|(_, import)| &import.document)
    }

    /// Every top-level WSDL tag with this local name, duplicates included, and its name.
    pub fn definitions(&self, local: &str) -> impl Iterator<Item = (Name, Tag<'_>)> {
        definitions(&self.documents, local).filter_map(|tag| Some((defined_name(tag).ok()?, tag)))
    }

    /// The ports that offer a port type, the best first: SOAP 1.1, then SOAP 1.2, then others.
    pub fn ports(&self, port_type: Name) -> Vec<&Port> {
        let ports = self.services.values().flat_map(|service| &service.ports);
        let mut ports: Vec<_> =
            ports.filter(|port| port.binding.port_type.name == port_type).collect();
        ports.sort_by_key(|port| port.binding.preference());
        ports
    }

    /// The binding to use for a port type: that of its best port, or else its best binding.
    pub fn binding(&self, port_type: Name) -> Option<&Arc<Binding>> {
        let offered = self.ports(port_type).into_iter().map(|port| &port.binding);
        let all = self.bindings.values().filter(|binding| binding.port_type.name == port_type);
        offered.chain(all).min_by_key(|binding| binding.preference())
    }

    /// How an operation travels, by [`binding`](Self::binding) or else by its messages' shape.
    pub fn bound(&self, operation: &Arc<Operation>) -> BoundOperation {
        let binding = self.binding(operation.port_type);
        let bound = binding.and_then(|binding| binding.operation(operation.name));
        bound.cloned().unwrap_or_else(|| BoundOperation::unbound(operation.clone()))
    }

    /// The first alias of a property for variables of this type.
    pub fn alias(&self, property: Name, holder: Holder) -> Option<&PropertyAlias> {
        self.aliases.iter().find(|alias| alias.property == property && alias.holder == holder)
    }
}

fn definitions<'a>(documents: &'a [Document], local: &str) -> impl Iterator<Item = Tag<'a>> {
    let roots =
        documents.iter().map(Document::root).filter(|root| root.name().is(ns::WSDL, "definitions"));
    let is_core = matches!(local, "message" | "portType" | "binding" | "service");
    let tags = roots.flat_map(Tag::tags).filter(move |tag| tag.local() == local);
    tags.filter(move |tag| (tag.name().namespace() == ns::WSDL) == is_core)
}

fn defined_name(tag: Tag) -> Result<Name> {
    let namespace = target_namespace(tag.document().root());
    Ok(Name::new(namespace, tag.required("name")?.trim()))
}

#[cfg(test)]
pub(crate) mod tests;
