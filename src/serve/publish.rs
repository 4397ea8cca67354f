//! The answers to `?wsdl`: the process's own contract files, pointing at the server.

use crate::wsdl::Contracts;
use crate::xml::{Document, Name, Rewrite, Tag};

/// The file that a query asks for: `wsdl` is the one with the endpoint's port, or else with its
/// binding or port type, and `wsdl=N` is one that is imported.
pub fn document(contracts: &Contracts, port_type: Name, url: &str, query: &str) -> Option<String> {
    let ports = contracts.ports(port_type);
    let document = match query.to_lowercase().strip_prefix("wsdl")? {
        "" => {
            let binding = || Some(&contracts.binding(port_type)?.place);
            let place = ports.first().map(|port| &port.place).or_else(binding);
            let place = place.unwrap_or(&contracts.port_types.get(&port_type)?.place);
            contracts.documents.iter().find(|document| document.file().path == place.file.path)?
        }
        number => contracts.documents.get(number.strip_prefix('=')?.parse::<usize>().ok()?)?,
    };
    let is_own_port = |tag: Tag| {
        let file = &document.file().path;
        ports
            .iter()
            .any(|port| port.place.file.path == *file && port.place.span == tag.start_span())
    };
    Some(relocate(document, |tag| match contracts.imported(tag) {
        Some(imported) => {
            let number =
                contracts.documents.iter().position(|known| known.root() == imported.root())?;
            Some(format!("{url}?wsdl={number}"))
        }
        None => (tag.local() == "address" && is_own_port(tag.parent()?)).then(|| url.into()),
    }))
}

/// A document's root element, with new locations for some tags.
fn relocate(document: &Document, location: impl Fn(Tag) -> Option<String>) -> String {
    let mut rewrite = Rewrite::of(document);
    for tag in document.root().subtree() {
        let old = ["location", "schemaLocation"].into_iter().find(|it| tag.attribute(it).is_some());
        if let Some((old, new)) = old.and_then(|old| Some((old, location(tag)?))) {
            rewrite.set(tag, old, Some(&new));
        }
    }
    rewrite.finish()
}
