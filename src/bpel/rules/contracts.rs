//! Rules about imports, and about the WSDL and schema definitions that they bring.

use itertools::Itertools;

use super::{Checker, count_of, has, repeats};
use crate::bpel::{Dialect, expression, is_messaging, walk};
use crate::wsdl::target_namespace;
use crate::xml::{Name, Tag, ns};
use crate::xpath::syntax::{Expr, Kind};

const WSDL_DEFINITIONS: [&str; 6] =
    ["message", "portType", "binding", "service", "partnerLinkType", "property"];

impl Checker<'_> {
    fn import(&mut self, tag: Tag, root: Tag) {
        let (namespace, kind) =
            (target_namespace(root), if root.local() == "schema" { ns::XSD } else { ns::WSDL });
        match tag.attribute("namespace") {
            Some(named) if named != namespace => {
                self.report(
                    "SA00011",
                    tag,
                    format!("the imported file's namespace is `{namespace}`"),
                );
            }
            None if !namespace.is_empty() => {
                self.report("SA00012", tag, format!("the import needs namespace=\"{namespace}\""));
            }
            _ => {}
        }
        if tag.attribute("importType").map(str::trim) != Some(kind) {
            self.report("SA00013", tag, format!("the import needs importType=\"{kind}\""));
        }
    }

    pub(super) fn imported_definitions(&mut self) {
        let contracts = &self.process.contracts;
        for import in &contracts.imports {
            self.import(self.process.document.tag(import.tag), import.document.root());
        }
        for (_, port_type) in contracts.definitions("portType") {
            for operation in repeats(port_type.named("operation"), |tag| tag.attribute("name")) {
                self.report(
                    "SA00002",
                    operation,
                    "a port type cannot have two operations of one name",
                );
            }
        }
        for place in contracts.port_types.values().flat_map(|port_type| &port_type.output_first) {
            let message = "WS-BPEL allows no notification or solicit-response operation";
            self.found.push(place.error(message).rule("SA00001"));
        }
        contracts.definitions("property").for_each(|(name, tag)| self.property(name, tag));
        let roots = contracts.documents.iter().map(|document| document.root());
        roots
            .flat_map(Tag::tags)
            .filter(|tag| tag.local() == "propertyAlias")
            .for_each(|tag| self.alias(tag));
        for alias in repeats(contracts.aliases.iter(), |alias| Some((alias.property, alias.holder)))
        {
            let message = format!("{} already has an alias for this type", alias.property);
            self.report("SA00022", alias.tag(), message);
        }
        self.conflicts();
    }

    fn property(&mut self, name: Name, tag: Tag) {
        let types = count_of(tag, &["type", "element"]);
        if types != 1 {
            self.report("SA00019", tag, "a property has exactly one of `type` and `element`");
        }
        let correlates = |set: Tag| {
            let mut names = set.attribute("properties").unwrap_or("").split_ascii_whitespace();
            names.any(|qname| set.namespaces().resolve(qname) == Some(name))
        };
        if types == 0 && walk(self.process.root()).any(correlates) {
            self.report(
                "SA00045",
                tag,
                format!("the property {name} needs a simple type to correlate"),
            );
        }
    }

    fn alias(&mut self, tag: Tag) {
        if count_of(tag, &["messageType", "type", "element"]) != 1
            || has(tag, "messageType") != has(tag, "part")
        {
            let message = "an alias has either `messageType` and `part`, or `type`, or `element`";
            self.report("SA00020", tag, message);
        }
        for query in
            tag.tags().filter(|child| child.local() == "query" && !child.text().trim().is_empty())
        {
            self.languages(query);
            let is_of_process = |expr: &Expr| match &expr.kind {
                Kind::Call { name, .. } => {
                    !name.prefix.is_empty()
                        && query.namespaces().uri(&name.prefix) == Some(ns::BPEL)
                }
                kind => matches!(kind, Kind::Variable(_)),
            };
            if self.keep(expression(query)).is_some_and(|expr| expr.walk().any(is_of_process)) {
                self.report(
                    "SA00029",
                    query,
                    "an alias cannot use WS-BPEL's variables or functions",
                );
            }
        }
    }

    fn conflicts(&mut self) {
        let contracts = &self.process.contracts;

        for kind in WSDL_DEFINITIONS {
            for (name, tag) in repeats(contracts.definitions(kind), |(name, _)| Some(name)) {
                self.report("SA00014", tag, conflict(kind, name));
            }
        }
        for duplicate in &contracts.schema.duplicates {
            let error = duplicate.second.error(conflict(duplicate.kind, duplicate.name));
            self.found
                .push(error.rule("SA00014").help(format!("it is first at {:?}", duplicate.first)));
        }
        if self.process.dialect == Dialect::Standard {
            self.rival_operations();
        }
    }

    /// Within one file, port types may share the names of operations.
    fn rival_operations(&mut self) {
        let contracts = &self.process.contracts;
        let users = walk(self.process.root()).filter(|tag| is_messaging(*tag));
        let used = users.filter_map(|tag| self.process.operation(tag).ok());
        for operation in
            used.unique_by(|operation| (operation.port_type, operation.name)).collect_vec()
        {
            let namespace = operation.port_type.namespace();
            let peers =
                contracts.port_types.values().filter(|peer| peer.name.namespace() == namespace);
            for rival in peers.filter_map(|peer| peer.operation(operation.name)) {
                if rival.place.file.path != operation.place.file.path {
                    let message = conflict("operation", Name::new(namespace, operation.name));
                    self.found.push(rival.place.error(message).rule("SA00014"));
                }
            }
        }
    }
}

fn conflict(kind: &str, name: Name) -> String {
    format!("the {kind} {name} is defined more than once")
}
