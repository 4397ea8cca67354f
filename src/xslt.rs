//! XSLT for `doXslTransform`. The only place that knows the XSLT processor.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use oxixml_infoset::{
    AtomicValue, ExpandedName, Item, NodeKind, NodeRef, ParseOptions, Sequence, Tree, XdmNode,
};
use oxixml_xslt::{
    CompiledStylesheet, OutputMethod, OutputProperties, Parameters, Resolver, StaticOptions,
    XSLT_NAMESPACE,
};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::diagnostic::Result;
use crate::files::{Files, real};
use crate::xml::{Document, Element, Name, Node, Tag, Text, escape_attribute, ns};
use crate::xpath::{Error, Value};

/// How deeply templates may call one another, and how many instructions one transformation may run.
pub const MAX_RECURSION: usize = 2000;
pub const MAX_INSTRUCTIONS: u64 = 2_000_000;
const STACK_SIZE: usize = 256 << 20;
/// What any thread can spare, and nearly every transformation needs no more than.
const SMALL_STACK_SIZE: usize = 256 << 10;
/// Roughly how many bytes of past transformations are remembered.
const MAX_REMEMBERED: u64 = 24 << 20;

#[derive(Clone, Debug)]
pub struct Stylesheet(Arc<CompiledStylesheet>);

impl PartialEq for Stylesheet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stylesheet {}

impl std::hash::Hash for Stylesheet {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl Stylesheet {
    /// Compiles a stylesheet. It, and whatever it runs on, can read only the project's files.
    pub fn load(path: &Path, files: &Files) -> Result<Self> {
        let document = Document::read(path)?;
        let options = StaticOptions::new()
            .with_base_uri(uri(path))
            .with_resolver(Arc::new(Project(files.clone())));
        let compile = || {
            oxixml_xslt::Stylesheet::compile_str_with(&adapt(&document), options).map_err(explain)
        };
        let compiled = contained(compile).map_err(|cause| {
            document.root().error(format!("this stylesheet cannot be compiled: {cause}"))
        })?;
        Ok(Self(Arc::new(compiled)))
    }

    /// The result's one element, or its text if it has no element or the output method is `text`.
    pub fn transform(&self, source: &Element, parameters: &[(Name, Value)]) -> Result<Node, Error> {
        let arguments =
            parameters.iter().map(|(name, value)| (*name, Argument::of(value))).collect();
        let prefixes = source.namespaces().iter().collect();
        let job = Job { sheet: self.clone(), source: source.clone(), prefixes, arguments };
        MEMORY.get(&job).unwrap_or_else(|| {
            let result = match catch_unwind(AssertUnwindSafe(|| job.run(SMALL_STACK_SIZE))) {
                Ok(Ok(result)) => Ok(result),
                _ => contained(|| job.run(STACK_SIZE)).map_err(Error::new),
            };
            MEMORY.insert(job, result.clone());
            result
        })
    }
}

/// A parameter's value, which owns its nodes.
#[derive(PartialEq, Eq, Hash)]
enum Argument {
    Nodes(Vec<Node>),
    Boolean(bool),
    Number(u64),
    Text(Text),
}

impl Argument {
    fn of(value: &Value) -> Self {
        match value {
            Value::Nodes(nodes) => {
                let own = nodes.iter().map(|node| {
                    node.element().cloned().map_or_else(|| node.text().into(), Node::Element)
                });
                Self::Nodes(own.collect())
            }
            Value::Boolean(boolean) => Self::Boolean(*boolean),
            Value::Number(number) => Self::Number(number.to_bits()),
            Value::Text(text) => Self::Text(text.clone()),
        }
    }

    fn weight(&self) -> usize {
        match self {
            Self::Nodes(nodes) => nodes.iter().map(Node::weight).sum(),
            Self::Text(text) => text.weight(),
            _ => 0,
        }
    }

    fn to_sequence(&self) -> Result<Sequence, String> {
        let items = match self {
            Self::Nodes(nodes) => {
                let holder = Element::new(Name::unqualified("parameter"), nodes.iter().cloned());
                let holder = parse(&holder.to_string(), None)?.children().remove(0);
                holder.children().into_iter().map(Item::Node).collect()
            }
            Self::Boolean(boolean) => vec![Item::Atomic(AtomicValue::boolean(*boolean))],
            Self::Number(bits) => vec![Item::Atomic(AtomicValue::double(f64::from_bits(*bits)))],
            Self::Text(text) => vec![Item::Atomic(AtomicValue::string(text.to_string()))],
        };
        Ok(Sequence::from_items(items))
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Job {
    sheet: Stylesheet,
    source: Element,
    /// Equal trees may have other prefixes, which a stylesheet can see.
    prefixes: Vec<(&'static str, &'static str)>,
    arguments: Vec<(Name, Argument)>,
}

impl Job {
    fn run(&self, stack_size: usize) -> Result<Node, String> {
        let mut parameters = Parameters::new()
            .with_recursion_limit(MAX_RECURSION)
            .with_step_limit(MAX_INSTRUCTIONS)
            .with_stack_size(stack_size);
        for (name, argument) in &self.arguments {
            let namespace = Some(name.namespace()).filter(|namespace| !namespace.is_empty());
            let name = ExpandedName::new(namespace, name.local());
            parameters = parameters.with_parameter_name(name, argument.to_sequence()?);
        }
        let source = parse(&self.source.to_string(), None)?;
        let result = self.sheet.0.transform_with(&source, &parameters).map_err(explain)?;
        let has_element =
            result.root().children().iter().any(|child| child.node_kind() == NodeKind::Element);
        if !has_element || result.output_properties().method == OutputMethod::Text {
            return Ok(Node::Text(result.root().string_value().into()));
        }
        let as_xml = OutputProperties {
            method_specified: true,
            omit_xml_declaration: true,
            ..Default::default()
        };
        let text = oxixml_xslt::serialize(result.tree(), &as_xml);
        let holder = Element::parse(&format!("<result>{text}</result>"))
            .map_err(|error| error.message.clone())?;
        match &holder.elements().collect::<Vec<_>>()[..] {
            [element] => {
                let mut element = Element::clone(element);
                element.share_with(&self.source);
                Ok(element.into())
            }
            _ => Err("the stylesheet's result has several root elements".into()),
        }
    }
}

/// Most mutants transform what the original does.
static MEMORY: LazyLock<Cache<Job, Result<Node, Error>, Size>> =
    LazyLock::new(|| Cache::with_weighter(10_000, MAX_REMEMBERED, Size));

#[derive(Clone)]
struct Size;

impl Weighter<Job, Result<Node, Error>> for Size {
    fn weight(&self, job: &Job, result: &Result<Node, Error>) -> u64 {
        let arguments: usize = job.arguments.iter().map(|(_, argument)| argument.weight()).sum();
        (256 + job.source.weight() + arguments + result.as_ref().map_or(0, Node::weight)) as u64
    }
}

/// Runs the processor on a thread of its own, which has room to recurse and ends a panic.
fn contained<T: Send>(work: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        thread.map_err(explain)?.join().map_err(|_| "the XSLT processor failed")?
    })
}

fn explain(cause: impl ToString) -> String {
    cause.to_string()
}

fn parse(text: &str, uri: Option<&str>) -> Result<NodeRef, String> {
    let options = uri.into_iter().fold(ParseOptions::default(), ParseOptions::document_uri);
    Ok(Tree::parse_str_with(text, options).map_err(explain)?.root())
}

/// A stylesheet's text as the processor needs it. It demands a version, and it spells numbers as
/// XPath 2.0 does (`2.0E6`) unless `value-of` is told otherwise.
fn adapt(document: &Document) -> String {
    let (root, mut text) = (document.root(), document.file().text.clone());
    let version = root.attribute("version").or(root.attribute_in(XSLT_NAMESPACE, "version"));
    if version.is_none_or(|version| version.starts_with('1')) {
        let tags = root.subtree().filter(|tag| tag.name().is(XSLT_NAMESPACE, "value-of"));
        for tag in
            tags.filter(|tag| tag.tags().next().is_none()).collect::<Vec<_>>().into_iter().rev()
        {
            text.replace_range(tag.span(), &plain_value_of(tag));
        }
    }
    if version.is_none() && !root.content_span().is_empty() {
        text.insert_str(root.start_span().end - 1, r#" version="1.0""#);
    }
    text
}

/// Instructions that do what a `value-of` does, but spell a number with no exponent.
fn plain_value_of(tag: Tag) -> String {
    let declare = |(prefix, uri): (&str, &str)| {
        format!(
            r#" xmlns{}{prefix}="{}""#,
            if prefix.is_empty() { "" } else { ":" },
            escape_attribute(uri)
        )
    };
    let prefixes: String = tag.namespaces().iter().map(declare).collect();
    let select = escape_attribute(tag.attribute("select").unwrap_or(""));
    let (xsd, decimals) = (ns::XSD, "#".repeat(40));
    format!(
        r#"<_x:if test="true()" xmlns:_x="{XSLT_NAMESPACE}" xmlns:_s="{xsd}"{prefixes}><_x:variable
            name="_value" select="{select}"/><_x:value-of version="2.0" select="for $v in $_value[1] return
            if (not($v instance of _s:double)) then $v else if ($v = 0) then '0'
            else if (abs($v) ge 1e-6 and abs($v) lt 1e6) then $v
            else format-number($v, '0.{decimals}')"/></_x:if>"#
    )
}

const SCHEME: &str = "bpelmorph:";

fn uri(path: &Path) -> String {
    format!("{SCHEME}{}", utf8_percent_encode(&real(path).to_string_lossy(), NON_ALPHANUMERIC))
}

fn path(uri: &str) -> Option<PathBuf> {
    Some(percent_decode_str(uri.strip_prefix(SCHEME)?).decode_utf8_lossy().as_ref().into())
}

/// Serves `xsl:include`, `xsl:import` and `document()` from the project's files alone.
#[derive(Debug)]
struct Project(Files);

impl Project {
    fn read(&self, uri: &str) -> Option<Document> {
        Document::read(&path(uri).filter(|path| self.0.holds(path))?).ok()
    }
}

impl Resolver for Project {
    fn resolve_uri(&self, href: &str, base: Option<&str>) -> String {
        let found = base.and_then(path).and_then(|from| match href {
            "" => Some(from),
            _ => self.0.find_inside(href, &from),
        });
        found.map_or_else(|| href.into(), |found| uri(&found))
    }

    fn document(&self, uri: &str) -> Option<NodeRef> {
        parse(&self.read(uri)?.file().text, Some(uri)).ok()
    }

    fn stylesheet(&self, uri: &str) -> Option<NodeRef> {
        parse(&adapt(&self.read(uri)?), Some(uri)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tests::project;
    use crate::xpath::NodeRef;

    fn sheet(version: &str, body: &str) -> String {
        format!(r#"<x:stylesheet {version} xmlns:x="{XSLT_NAMESPACE}">{body}</x:stylesheet>"#)
    }

    /// Runs a template on `<a>2000000</a>`, with an element and a number as parameters.
    fn transform(version: &str, declarations: &str, template: &str) -> Result<String, String> {
        let body = format!(
            r#"{declarations}<x:param name="e"/><x:param name="n"/><x:template name="t" match="/">{template}</x:template>"#
        );
        let folder = project(&[
            ("p/main.xsl", &sheet(version, &body)),
            (
                "p/lib/more.xsl",
                &sheet("", r#"<x:variable name="more" select="document('data.xml')/d"/>"#),
            ),
            ("p/lib/data.xml", "<d>inside</d>"),
            ("secret.xml", "<d>outside</d>"),
        ]);
        let root = folder.path().join("p");
        let sheet =
            Stylesheet::load(&root.join("main.xsl"), &Files::new(&root)).map_err(explain)?;
        let element = Element::parse("<e>1</e>").unwrap();
        let parameters = [
            (Name::unqualified("e"), Value::node(NodeRef::context(&element))),
            (Name::unqualified("n"), Value::Number(0.5)),
        ];
        let result = sheet
            .transform(&Element::parse("<a>2000000</a>").unwrap(), &parameters)
            .map_err(explain)?;
        assert_eq!(std::fs::read_dir(&root).unwrap().count(), 2, "nothing is written");
        Ok(result.as_element().map_or_else(|| result.text().to_string(), Element::to_string))
    }

    #[test]
    fn stylesheets_give_what_their_version_of_xslt_says() {
        let (one, two) = (r#"version="1.0""#, r#"version="2.0""#);
        for (version, declarations, template, expected) in [
            ("", "", r#"<r><x:copy-of select="$e"/></r>"#, "<r><e>1</e></r>"),
            (one, "", r#"<x:value-of select="a * 2"/>"#, "4000000"),
            (one, "", r#"<x:value-of select="a + 0.1"/>"#, "2000000.1"),
            (
                one,
                "",
                r#"<x:value-of select="$n div 0"/> <x:value-of select="missing"/>"#,
                "Infinity",
            ),
            (
                one,
                r#"<x:output method="text"/>"#,
                r#"<r>a &lt; <x:value-of select="$n"/></r>"#,
                "a < 0.5",
            ),
            (one, r#"<x:output indent="yes"/>"#, "<r><s/></r>", "<r><s/></r>"),
            (
                one,
                r#"<x:include href="lib/more.xsl"/>"#,
                r#"<x:value-of select="$more"/>"#,
                "inside",
            ),
            (two, "", r#"<x:value-of select="upper-case('a'), 'b'"/>"#, "A b"),
            (two, "", r#"<r/><x:result-document href="out.xml"><s/></x:result-document>"#, "<r/>"),
        ] {
            assert_eq!(
                transform(version, declarations, template).as_deref(),
                Ok(expected),
                "{template}"
            );
        }
    }

    #[test]
    fn a_source_with_other_prefixes_is_transformed_anew() {
        let body = r#"<x:template match="/"><x:value-of select="name(*)"/></x:template>"#;
        let folder = project(&[("main.xsl", &sheet("", body))]);
        let files = Files::new(folder.path());
        let sheet = Stylesheet::load(&folder.path().join("main.xsl"), &files).unwrap();
        for prefix in ["p", "q"] {
            let source = Element::parse(&format!("<{prefix}:a xmlns:{prefix}='urn:a'/>")).unwrap();
            assert_eq!(
                sheet.transform(&source, &[]).unwrap().text().as_str(),
                format!("{prefix}:a")
            );
        }
    }

    #[test]
    fn runaway_broken_and_prying_stylesheets_fail() {
        for template in [
            r#"<r><x:call-template name="t"/></r>"#,
            r#"<x:call-template name="missing"/>"#,
            r#"<x:value-of select="document('../secret.xml')/d"/>"#,
            "<r/><r/>",
        ] {
            assert!(transform("", "", template).is_err(), "{template}");
        }
    }
}
