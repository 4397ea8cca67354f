//! Follows imports from file to file.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::{defined_name, definitions};
use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::files::{Files, real};
use crate::xml::{Document, Tag, TagId, ns};

/// How many WSDL and XSD files one process or suite may import, directly or not.
pub const MAX_DOCUMENTS: usize = 2000;

/// Schemas that tools have built in, so that their users keep no copy.
const BUILT_IN: [&str; 6] = [
    ns::XML,
    ns::XSD,
    ns::WSDL,
    ns::SOAP_11,
    "http://schemas.xmlsoap.org/soap/encoding/",
    ORACLE_EXTENSION,
];

/// The namespace of OpenESB's built-in fault and its message.
pub const OPEN_ESB_FAULTS: &str =
    "http://www.sun.com/wsbpel/2.0/process/executable/SUNExtension/ErrorHandling";

/// The namespace of Oracle's `bpelx` elements and attributes.
pub const ORACLE_EXTENSION: &str = "http://schemas.oracle.com/bpel/extension";

/// The messages of engines' own faults: each one's namespace, name and parts, which are strings.
const ENGINE_MESSAGES: [(&str, &str, &[&str]); 2] = [
    (OPEN_ESB_FAULTS, "faultMessage", &["message"]),
    (ORACLE_EXTENSION, "RuntimeFaultMessage", &["code", "summary", "detail"]),
];

/// A file that is imported.
#[derive(Clone, Debug)]
pub struct Import {
    /// The tag that names it, in the importing file.
    pub tag: TagId,
    pub document: Document,
}

/// The `targetNamespace` of a `definitions` or `schema` tag; empty if it has none.
pub fn target_namespace(root: Tag<'_>) -> &str {
    root.attribute("targetNamespace").unwrap_or("")
}

/// The schemas in a WSDL or XSD file.
fn schemas(document: &Document) -> impl Iterator<Item = Tag<'_>> {
    let tags = document.root().subtree_where(|tag| matches!(tag.local(), "definitions" | "types"));
    tags.filter(|tag| tag.name().is(ns::XSD, "schema"))
}

#[derive(Default)]
pub(super) struct Loaded {
    pub documents: Vec<Document>,
    pub imports: Vec<Import>,
    pub problems: Vec<Diagnostic>,
    /// The imports and includes within contracts, each with the document that has it.
    pub references: Vec<(Document, Import)>,
}

impl Loaded {
    /// Every schema, with the namespace of its definitions. One that has none of its own appears
    /// once for each namespace that includes it.
    pub fn schemas(&self) -> Vec<(Tag<'_>, &str)> {
        let chameleons = self.references.iter().filter_map(|(document, import)| {
            let (tag, included) = (document.tag(import.tag), import.document.root());
            let is_chameleon = tag.local() != "import" && target_namespace(included).is_empty();
            is_chameleon.then_some((tag.parent(), included))
        });
        let chameleons: Vec<_> = chameleons.collect();
        let all = self.documents.iter().flat_map(schemas);
        let own = all.filter(|schema| chameleons.iter().all(|(_, included)| included != schema));
        let mut found: Vec<_> = own.map(|schema| (schema, target_namespace(schema))).collect();
        let mut next = 0;
        while let Some(&(schema, namespace)) = found.get(next) {
            for &(_, included) in
                chameleons.iter().filter(|(includer, _)| *includer == Some(schema))
            {
                if !found.contains(&(included, namespace)) {
                    found.push((included, namespace));
                }
            }
            next += 1;
        }
        // Schemas that only include one another stay in no namespace.
        for (_, included) in chameleons {
            if found.iter().all(|(schema, _)| *schema != included) {
                found.push((included, ""));
            }
        }
        found
    }
}

pub(super) struct Loader<'a> {
    files: &'a Files,
    loaded: Loaded,
    /// Every file that was opened; those that a search passed over are not `loaded`.
    opened: HashMap<PathBuf, Result<Document>>,
    /// How many documents have had their own imports followed.
    followed: usize,
    /// Imports whose location is missing or leads nowhere, so that only their namespace is left.
    unlocated: Vec<(Document, TagId)>,
}

impl<'a> Loader<'a> {
    pub fn new(files: &'a Files) -> Self {
        let (loaded, opened) = Default::default();
        Self { files, loaded, opened, followed: 0, unlocated: Vec::new() }
    }

    fn peek(&mut self, path: &Path) -> Result<Document> {
        self.opened.entry(real(path)).or_insert_with(|| Document::read(path)).clone()
    }

    pub fn open(&mut self, path: &Path) -> Result<Document> {
        let document = self.peek(path)?;
        let root = document.root();
        if !root.name().is(ns::WSDL, "definitions") && !root.name().is(ns::XSD, "schema") {
            let help =
                format!("its root must be {{{}}}definitions or {{{}}}schema", ns::WSDL, ns::XSD);
            return Err(root.error("this file is neither WSDL 1.1 nor an XML schema").help(help));
        }
        let documents = &mut self.loaded.documents;
        if !documents.iter().any(|known| known.root() == root) {
            if documents.len() == MAX_DOCUMENTS {
                return Err(Diagnostic::new(format!(
                    "imports exceed the limit of {MAX_DOCUMENTS} files"
                )));
            }
            documents.push(document.clone());
        }
        Ok(document)
    }

    /// Follows an `import`, `include` or `redefine` tag of a process, a WSDL or a schema.
    pub fn import(&mut self, tag: Tag) {
        let from = &tag.document().file().path;
        match location(tag).and_then(|(_, location)| self.files.find(location, from)) {
            Some(path) => self.accept(tag, &path),
            None => self.unlocated.push((tag.document().clone(), tag.id())),
        }
    }

    fn accept(&mut self, tag: Tag, path: &Path) {
        match self.open(path) {
            Ok(document) if is_of_process(tag) => {
                self.loaded.imports.push(Import { tag: tag.id(), document });
            }
            Ok(document) => {
                self.loaded
                    .references
                    .push((tag.document().clone(), Import { tag: tag.id(), document }));
            }
            Err(problem) => self.loaded.problems.push(problem.at(tag.place())),
        }
    }

    /// Adds what a vendor's engine gives a process with no import: the message of its own
    /// faults. Oracle also takes partner link types from the project's descriptor.
    pub fn import_as_engines_do(&mut self, process: Tag) {
        self.follow_imports();
        let uses = |part| process.namespaces().iter().any(|(_, uri)| uri.contains(part));
        for (namespace, name, parts) in ENGINE_MESSAGES {
            // OpenESB's fault has its message even where no handler names it.
            let is_needed =
                namespace == OPEN_ESB_FAULTS || process.document().file().text.contains(name);
            let is_known = self
                .loaded
                .documents
                .iter()
                .any(|known| target_namespace(known.root()) == namespace);
            if uses(namespace) && is_needed && !is_known {
                self.loaded.documents.extend(engine_wsdl(namespace, name, parts));
            }
        }
        let links = process
            .named("partnerLinks")
            .filter(|_| uses("schemas.oracle.com"))
            .flat_map(Tag::children);
        for name in links.filter_map(|link| link.required_qname("partnerLinkType").ok()) {
            let defines = |document: &Document| {
                let mut types = definitions(std::slice::from_ref(document), "partnerLinkType");
                types.any(|tag| defined_name(tag).is_ok_and(|own| own == name))
            };
            if let Some(path) = self.search("wsdl", process, defines) {
                let problem = self.open(&path).err();
                self.loaded.problems.extend(problem);
            }
        }
    }

    pub fn finish(mut self) -> Loaded {
        self.follow_imports();
        self.loaded
    }

    fn follow_imports(&mut self) {
        loop {
            if let Some(document) = self.loaded.documents.get(self.followed).cloned() {
                self.followed += 1;
                let holders = schemas(&document).filter(|schema| *schema != document.root());
                let tags = std::iter::once(document.root()).chain(holders).flat_map(Tag::children);
                let imports =
                    tags.filter(|tag| matches!(tag.local(), "import" | "include" | "redefine"));
                imports.for_each(|tag| self.import(tag));
            } else if self.unlocated.is_empty() {
                return;
            } else {
                let (document, id) = self.unlocated.remove(0);
                self.import_by_namespace(document.tag(id));
            }
        }
    }

    fn import_by_namespace(&mut self, tag: Tag) {
        let namespace = tag.attribute("namespace").unwrap_or("");
        if BUILT_IN.contains(&namespace) {
            return;
        }
        let Some((attribute, location)) = location(tag) else {
            // With no location an import only says that the namespace is used.
            if let Some(path) = self.defining(tag, namespace) {
                self.accept(tag, &path);
            }
            return;
        };
        // A URL need not end in a file name, but a path that leads nowhere is a mistake.
        match location.contains("://").then(|| self.defining(tag, namespace)).flatten() {
            Some(path) => self.accept(tag, &path),
            None => self.loaded.problems.push(
                tag.place_of(attribute).error(format!("cannot find the imported file `{location}`")).help(
                    "correct the location, or put a file of that name in the project: nothing is downloaded",
                ),
            ),
        }
    }

    /// The file that defines the namespace of an import.
    fn defining(&mut self, tag: Tag, namespace: &str) -> Option<PathBuf> {
        let wants_schema =
            tag.name().namespace() == ns::XSD || tag.attribute("importType") == Some(ns::XSD);
        let defines = |document: &Document| match wants_schema {
            true => schemas(document).any(|schema| target_namespace(schema) == namespace),
            false => {
                let root = document.root();
                root.local() == "definitions"
                    && target_namespace(root) == namespace
                    && root != tag.document().root()
            }
        };
        if namespace.is_empty() {
            return None;
        }
        self.search(if wants_schema { "xsd" } else { "wsdl" }, tag, defines)
    }

    /// A file that defines something: one that is loaded, or else the nearest in the project.
    fn search(
        &mut self,
        extension: &str,
        tag: Tag,
        defines: impl Fn(&Document) -> bool,
    ) -> Option<PathBuf> {
        if let Some(document) = self.loaded.documents.iter().find(|document| defines(document)) {
            return Some(document.file().path.clone());
        }
        let candidates = self.files.with_extension(extension, &tag.document().file().path);
        candidates
            .into_iter()
            .take(MAX_DOCUMENTS)
            .find(|path| self.peek(path).is_ok_and(|found| defines(&found)))
    }
}

fn engine_wsdl(namespace: &str, message: &str, parts: &[&str]) -> Result<Document> {
    let parts = parts.iter().map(|part| format!(r#"<part name="{part}" type="xs:string"/>"#));
    let text = format!(
        r#"<definitions targetNamespace="{namespace}" xmlns="{}" xmlns:xs="{}">
            <message name="{message}">{}</message>
        </definitions>"#,
        ns::WSDL,
        ns::XSD,
        parts.collect::<String>(),
    );
    Document::parse(SourceFile::new(message, text))
}

fn is_of_process(tag: Tag) -> bool {
    tag.document().root().local() == "process"
}

/// The attribute that holds an import's location, and its value.
fn location(tag: Tag<'_>) -> Option<(&'static str, &str)> {
    let given = |attribute| {
        Some((attribute, tag.attribute(attribute).filter(|value| !value.trim().is_empty())?))
    };
    given("location").or_else(|| given("schemaLocation"))
}
