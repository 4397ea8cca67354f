//! The engines whose leniencies real processes rely on, and how to tell which one was meant.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Process;
use crate::files::Files;
pub use crate::wsdl::ORACLE_EXTENSION;
use crate::xml::{Document, Tag, trim};

/// Text that an engine's extensions bring into a process.
const EXTENSION_MARKS: [(&str, Dialect); 7] = [
    ("schemas.oracle.com/", Dialect::Oracle),
    ("www.activebpel.org/", Dialect::ActiveBpel),
    ("www.activevos.com/", Dialect::ActiveBpel),
    ("www.apache.org/ode/", Dialect::Ode),
    ("ode.apache.org/", Dialect::Ode),
    ("www.sun.com/wsbpel/", Dialect::OpenEsb),
    ("urn:stylesheets:", Dialect::OpenEsb),
];

/// Text that an engine's editor or samples leave in a project.
const EDITOR_MARKS: [(&str, Dialect); 11] = [
    ("xmlns.oracle.com/", Dialect::Oracle),
    ("active-endpoints.com", Dialect::ActiveBpel),
    ("wso2.org/", Dialect::Ode),
    ("http://ode/bpel/", Dialect::Ode),
    ("www.jboss.org/bpel", Dialect::Ode),
    ("eclipse.org/bpel/", Dialect::Ode),
    (".netbeans.org/", Dialect::OpenEsb),
    ("seebeyond.com/", Dialect::OpenEsb),
    ("schemas.sun.com/jbi/", Dialect::OpenEsb),
    ("open-jbi-components", Dialect::OpenEsb),
    ("open-esb", Dialect::OpenEsb),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Dialect {
    #[default]
    Standard,
    /// Apache ODE, and WSO2 and RiftSaw, which embed it.
    #[serde(alias = "wso2")]
    #[value(alias = "wso2")]
    Ode,
    ActiveBpel,
    OpenEsb,
    Oracle,
}

impl Dialect {
    /// Whether a `to` path that selects nothing is created. See also
    /// [`Process::creates_missing_target`].
    pub fn creates_missing_targets(self) -> bool {
        matches!(self, Self::OpenEsb | Self::Oracle)
    }

    /// Whether a path step with no prefix matches elements of any namespace.
    pub fn ignores_missing_prefixes(self) -> bool {
        self == Self::OpenEsb
    }

    /// Whether a variable of any numeric type is an XPath number. The standard says so only of
    /// `float`, `int`, `unsignedInt` and their restrictions; the rest are strings.
    pub fn reads_all_numeric_types_as_numbers(self) -> bool {
        self != Self::Standard
    }

    /// Whether a message may be sent when only some of its parts have a value.
    pub fn sends_uninitialized_parts(self) -> bool {
        matches!(self, Self::OpenEsb | Self::Oracle)
    }

    /// The dialect of a process, from the files around it and from their text.
    pub(super) fn infer(
        process: &Document,
        imports: &[Document],
        files: &Files,
    ) -> (Self, Evidence) {
        let marked = |document: &Document, marks: &[(&'static str, Self)]| {
            let file = document.file();
            let &(mark, dialect) = marks.iter().find(|(mark, _)| file.text.contains(mark))?;
            Some((dialect, Evidence::Mark { mark, file: file_name(&file.path) }))
        };
        let mut documents = std::iter::once(process).chain(imports);
        Self::by_descriptor(&process.file().path, files)
            .or_else(|| marked(process, &EXTENSION_MARKS))
            .or_else(|| documents.find_map(|document| marked(document, &EDITOR_MARKS)))
            .unwrap_or((Self::Standard, Evidence::None))
    }

    fn by_descriptor(process: &Path, files: &Files) -> Option<(Self, Evidence)> {
        let descriptors = [
            ("deploy.xml".into(), Self::Ode),
            (file_name(&process.with_extension("pdd")), Self::ActiveBpel),
            ("composite.xml".into(), Self::Oracle),
        ];
        descriptors.into_iter().find_map(|(name, dialect): (String, _)| {
            let found = files.find_inside(&name, process)?;
            let is_above =
                crate::files::real(process).starts_with(crate::files::real(&found).parent()?);
            is_above.then_some((dialect, Evidence::Descriptor(name)))
        })
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Standard => "standard",
            Self::Ode => "ode",
            Self::ActiveBpel => "activebpel",
            Self::OpenEsb => "openesb",
            Self::Oracle => "oracle",
        })
    }
}

/// Why a process is read in its dialect.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    Chosen,
    /// The engine that the suite deploys to.
    Suite,
    /// The name of an engine's deployment descriptor.
    Descriptor(String),
    Mark {
        mark: &'static str,
        file: String,
    },
    None,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chosen => f.write_str("as chosen"),
            Self::Suite => f.write_str("the suite deploys to it"),
            Self::Descriptor(name) => write!(f, "the project has {name}"),
            Self::Mark { mark, file } => write!(f, "{file} mentions {mark}"),
            Self::None => f.write_str("nothing points to an engine"),
        }
    }
}

impl Process {
    /// The dialect, and why it was taken.
    pub fn dialect_and_evidence(&self) -> String {
        format!("{} ({})", self.dialect, self.evidence)
    }

    /// Takes the dialect from the `type` of a suite's `put`, unless one was chosen.
    pub fn deployed_to(self, put_type: &str) -> Self {
        let dialect = match put_type.to_lowercase().as_str() {
            _ if self.evidence == Evidence::Chosen => return self,
            "ode" => Dialect::Ode,
            "activebpel" | "activevos" | "activevos9" => Dialect::ActiveBpel,
            "oracle" => Dialect::Oracle,
            _ => return self,
        };
        Self { dialect, evidence: Evidence::Suite, ..self }
    }

    /// Whether this `copy` creates the nodes that its `to` path lacks.
    pub fn creates_missing_target(&self, copy: Tag) -> bool {
        self.dialect.creates_missing_targets()
            || is_declared(copy, "createTargetXPath")
            || is_declared(copy, "insertMissingToData")
    }

    /// Whether a `from` that selects nothing raises no fault in this `copy`, by ActiveBPEL's
    /// extension.
    pub fn disables_selection_failure(&self, copy: Tag) -> bool {
        is_declared(copy, "disableSelectionFailure")
    }
}

/// Whether the nearest attribute of this local name, in any namespace, says `yes`.
fn is_declared(tag: Tag, local: &str) -> bool {
    let mut attributes = tag.lineage().flat_map(Tag::attributes);
    let nearest = attributes.find(|attribute| attribute.name.local() == local);
    nearest.is_some_and(|attribute| trim(&attribute.value) == "yes")
}
