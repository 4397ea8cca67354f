//! Symbolic `doXslTransform`, and the outline of what a simple stylesheet builds.

use itertools::Itertools;

use super::evaluate::Site;
use super::outline::{Outline, TOP};
use super::run::Run;
use super::shape::Shape;
use super::value::Value;
use crate::xml::{Document, Name, Tag};
use crate::xpath::syntax::{Axis, Expr, Kind, Start, Step, Test, parse};

const XSLT: &str = "http://www.w3.org/1999/XSL/Transform";

impl Run<'_> {
    pub fn transform(&mut self, site: Site, arguments: &[Expr]) -> Value {
        let values = arguments.iter().map(|argument| self.value(site, argument)).collect_vec();
        let identity = |(value, argument): (&Value, &Expr)| match *value {
            // A stylesheet can tell 0 from -0, which terms do not.
            Value::Number(number) if self.logic.range(number).contains(0.0) => {
                self.identify(site, argument)
            }
            _ => self.identity(value),
        };
        let inputs = values.iter().zip(arguments).map(identity).collect_vec();
        let outline = self.outline_of_result(&values).unwrap_or(Outline::UNKNOWN);
        let result = self.logic.unknown("transform", &inputs, Shape::Any(outline));
        self.may_fail(result);
        Value::Unknown(result)
    }

    fn outline_of_result(&self, arguments: &[Value]) -> Option<Outline> {
        let word =
            |value: &Value| if let Value::Text(it) = value { self.logic.word(*it) } else { None };
        let shape = |value: &Value| match value {
            Value::Nodes(nodes) => self.shape_of(nodes),
            Value::Unknown(_) => Shape::ANY,
            _ => Shape::TEXT,
        };
        let [uri, source, rest @ ..] = arguments else { return None };
        let parameters =
            rest.iter().tuples().map(|(name, value)| Some((word(name)?, shape(value))));
        self.reader.transformed(
            &word(uri)?,
            &shape(source),
            &parameters.collect::<Option<Vec<_>>>()?,
        )
    }
}

/// The outline of the result's element. It is known only if the templates call no others, and make
/// elements only as literals, as a `copy` of the matched element, and as a `copy-of` a parameter or
/// of a path into the source.
pub fn outline(
    sheet: &Document,
    source: &Shape,
    parameters: &[(String, Shape)],
) -> Option<Outline> {
    let root = sheet.root();
    let is_raw = root.subtree().any(|tag| tag.attribute("disable-output-escaping").is_some());
    let mut result = Built { outline: Outline::from_iter([]), parameters };
    for top in Some(root).filter(|_| root.name().namespace() == XSLT && !is_raw)?.tags() {
        match top.local() {
            "template" => result.add(top, None)?,
            "param" | "variable" | "output" | "strip-space" => {}
            _ => return None,
        }
    }
    Some(result.outline.with_content(source.name()?.local(), &source.outline()))
}

struct Built<'a> {
    outline: Outline,
    parameters: &'a [(String, Shape)],
}

impl Built<'_> {
    /// Adds what the instructions in a tag can make, within an element or outside any.
    fn add(&mut self, holder: Tag, parent: Option<&'static str>) -> Option<()> {
        for tag in holder.tags() {
            match tag.name().local() {
                literal if tag.name().namespace() != XSLT => {
                    parent.inspect(|parent| self.add_edge(parent, literal));
                    self.add(tag, Some(parent.map_or(TOP, |_| literal)))?;
                }
                "value-of" | "text" | "attribute" | "comment" | "param" | "variable" | "sort" => {}
                "if" | "choose" | "when" | "otherwise" => self.add(tag, parent)?,
                "for-each" if last_step(tag, "select").is_some() => self.add(tag, parent)?,
                "copy" if matches_elements(holder) && tag.attribute("select").is_none() => {
                    self.add(tag, Some(TOP))?
                }
                "copy-of" => self.add_copies(tag, parent?)?,
                _ => return None,
            }
        }
        Some(())
    }

    fn add_copies(&mut self, instruction: Tag, parent: &'static str) -> Option<()> {
        match last_step(instruction, "select") {
            Some(Step { axis: Axis::Attribute, .. }) => {}
            Some(Step { test: Test::Name(name), .. }) => {
                self.add_edge(parent, Name::unqualified(&name.local).local())
            }
            _ => match self.parameter(instruction)?.clone() {
                Shape::Scalar(_) => {}
                shape => {
                    let name = shape.name()?.local();
                    self.add_edge(parent, name);
                    self.outline = self.outline.with_content(name, &shape.outline());
                }
            },
        }
        Some(())
    }

    /// The argument that an instruction selects, unless something else has its name.
    fn parameter(&self, instruction: Tag) -> Option<&Shape> {
        let name = instruction.attribute("select")?.trim().strip_prefix('$')?;
        let root = instruction.document().root();
        let mut named =
            root.subtree().filter(|it| it.attribute("name").map(str::trim) == Some(name));
        let (Some(only), None) = (named.next(), named.next()) else { return None };
        let mut given = self.parameters.iter().filter(|it| it.0 == name);
        let (Some((_, shape)), None) = (given.next(), given.next()) else { return None };
        (only.local() == "param" && only.parent() == Some(root)).then_some(shape)
    }

    fn add_edge(&mut self, parent: &'static str, child: &'static str) {
        self.outline = self.outline.join(&Outline::from_iter([(parent, child)]));
    }
}

fn matches_elements(template: Tag) -> bool {
    let last = last_step(template, "match").filter(|_| template.local() == "template");
    matches!(last, Some(Step { axis: Axis::Child, test: Test::Name(_) | Test::Any { .. }, .. }))
}

/// The last step of an attribute's expression, if that is a path within the source.
fn last_step(tag: Tag, attribute: &str) -> Option<Step> {
    match parse(tag.attribute(attribute)?).ok()?.kind {
        Kind::Path { start: Start::Context | Start::Root, mut steps } => steps.pop(),
        _ => None,
    }
}
