//! The files of one deployment, in one folder. Every import leads to one of them and every
//! address to a mock, so that the engine has no reason to call anything else.

use std::io::{Cursor, Write};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use regex::Regex;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::ports::{self, Role};
use super::{Guest, Remote, coverage};
use crate::bpel;
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::is_addressing;
use crate::wsdl::target_namespace;
use crate::xml::{Document, Name, Rewrite, Tag, escape_text};

pub const PROCESS_FILE: &str = "process.bpel";

pub struct Package {
    /// The process's name.
    pub name: Name,
    pub roles: Vec<Role>,
    /// The WSDLs, schemas and stylesheets.
    pub resources: Vec<Resource>,
    process: String,
    ports: Option<Resource>,
}

pub struct Resource {
    pub name: String,
    pub namespace: String,
    text: String,
}

struct Packer<'a> {
    guest: Guest<'a>,
    name: Name,
    remote: &'a Remote<'a>,
    /// The contracts, then the stylesheets found so far.
    documents: Vec<Document>,
}

impl Package {
    pub(super) fn new(guest: Guest, name: Name, remote: &Remote) -> Result<Self> {
        let contracts = &guest.process.contracts;
        let mut packer = Packer { guest, name, remote, documents: contracts.documents.clone() };
        let roles = ports::roles(guest, name, |partner| packer.mock(Some(partner)));
        let (process, mut resources) = (packer.process()?, Vec::new());
        while let Some(document) = packer.documents.get(resources.len()).cloned() {
            resources.push(packer.resource(&document));
        }
        let import = |port_type: Name| {
            let file = &contracts.port_types.get(&port_type)?.place.file;
            let document = contracts.documents.iter().find(|it| it.file().path == file.path)?;
            Some((port_type.namespace(), packer.file_name(document)))
        };
        let imports = roles.iter().map(|role| role.port_type).filter_map(import).unique();
        let text = ports::wsdl(&roles, &imports.collect_vec());
        let ports =
            Resource { name: "ports.wsdl".into(), namespace: ports::NAMESPACE.into(), text };
        Ok(Self { name, roles, resources, process, ports: Some(ports) })
    }

    /// Adds the WSDL that has a service for each role.
    pub fn add_ports(&mut self) {
        self.resources.extend(self.ports.take());
    }

    /// The name and text of each file, with an engine's descriptors.
    pub fn files(
        &self,
        descriptors: impl IntoIterator<Item = (String, String)>,
    ) -> Vec<(String, String)> {
        let resources = self.resources.iter().map(|file| (file.name.clone(), file.text.clone()));
        let process = (PROCESS_FILE.into(), self.process.clone());
        descriptors.into_iter().chain([process]).chain(resources).collect()
    }
}

pub fn zip_in_base64(files: &[(String, String)]) -> Result<String> {
    let pack = || {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in files {
            zip.start_file(name, SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        zip.finish()
    };
    Ok(BASE64_STANDARD.encode(pack().map_err(Diagnostic::new)?.into_inner()))
}

impl Packer<'_> {
    fn mock(&self, partner: Option<usize>) -> String {
        self.remote.mocks.address(self.name, partner, self.remote.suite)
    }

    /// A document's name in the package, which it joins if it is new.
    fn file_name(&mut self, document: &Document) -> String {
        let known = self.documents.iter().position(|it| it.file().path == document.file().path);
        let number = known.unwrap_or_else(|| {
            self.documents.push(document.clone());
            self.documents.len() - 1
        });
        match document.root().local() {
            "definitions" => format!("contract{number}.wsdl"),
            "schema" => format!("schema{number}.xsd"),
            _ => format!("stylesheet{number}.xsl"),
        }
    }

    fn stylesheet(&mut self, uri: &str, from: Tag) -> Option<String> {
        let path = self.guest.process.files.find_inside(uri, &from.document().file().path)?;
        Some(self.file_name(&Document::read(&crate::files::real(&path)).ok()?))
    }

    /// The process under the deployment's name, with a name of its own for each activity.
    fn process(&mut self) -> Result<String> {
        let original = &self.remote.embedded.program.process;
        let document = match self.guest.mutant {
            Some(candidate) => candidate.mutant.reparse(&original.document)?,
            None => original.document.clone(),
        };
        let (root, mut rewrite) = (document.root(), Rewrite::of(&document));
        rewrite.set(root, "name", Some(self.name.local()));
        for import in root.named("import").filter(|tag| tag.attribute("location").is_some()) {
            let file = original.contracts.imports.iter().find(|known| {
                original.document.tag(known.tag).attribute("location")
                    == import.attribute("location")
            });
            rewrite.set(import, "location", file.map(|it| self.file_name(&it.document)).as_deref());
        }
        let labels = coverage::labels(root);
        for (activity, label) in &labels {
            rewrite.set(*activity, "name", Some(label));
            if activity.local() == "compensateScope"
                && let Some(target) = bpel::compensation_target(*activity)
            {
                let label =
                    labels.iter().find(|(tag, _)| *tag == target).map(|(_, label)| &**label);
                rewrite.set(*activity, "target", label);
            }
        }
        for tag in root.subtree().filter(|tag| tag.tags().next().is_none()) {
            let text = tag.text();
            let new = match tag.local() == "Address" && is_addressing(tag.name()) {
                true if text.trim().is_empty() => continue,
                true => self.mock(self.remote.suite.partner_at(&text)),
                false => self.expression(&text, root),
            };
            if new != text {
                rewrite.replace(tag.content_span(), escape_text(&new).into());
            }
        }
        Ok(rewrite.finish())
    }

    /// A text with its partners' addresses and its stylesheets' locations changed to ours.
    fn expression(&mut self, text: &str, process: Tag) -> String {
        static TRANSFORM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(doXslTransform\s*\(\s*['"])([^'"]*)"#).expect("the pattern is valid")
        });
        let text = TRANSFORM.replace_all(text, |call: &regex::Captures| {
            let file = self.stylesheet(&call[2], process).unwrap_or("missing.xsl".into());
            format!("{}{}", &call[1], self.remote.product.stylesheet_uri(self.name.local(), &file))
        });
        text.replace(&*self.remote.suite.base_url, &self.remote.mocks.base_url(self.name))
    }

    fn resource(&mut self, document: &Document) -> Resource {
        let (root, mut rewrite) = (document.root(), Rewrite::of(document));
        let contracts = &self.guest.process.contracts;
        for tag in root.subtree() {
            let is_import = matches!(tag.local(), "import" | "include" | "redefine");
            for attribute in ["location", "schemaLocation", "href"] {
                let Some(old) = tag.attribute(attribute) else { continue };
                let new = match attribute {
                    "href" if is_import => self.stylesheet(old, tag),
                    _ if is_import => contracts.imported(tag).map(|it| self.file_name(it)),
                    "location" if tag.local() == "address" => {
                        Some(self.mock(self.remote.suite.partner_at(old)))
                    }
                    _ => continue,
                };
                rewrite.set(tag, attribute, new.as_deref());
            }
        }
        let (name, namespace) = (self.file_name(document), target_namespace(root).into());
        Resource { name, namespace, text: rewrite.finish() }
    }
}
