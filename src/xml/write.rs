//! From an [`Element`] to text.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::{Element, Name, Node, ns};

/// Escapes text for an element's content. Characters that XML forbids become U+FFFD.
pub fn escape_text(text: &str) -> Cow<'_, str> {
    escape(text, false)
}

/// Escapes text for an attribute's value, within either kind of quote.
pub fn escape_attribute(text: &str) -> Cow<'_, str> {
    escape(text, true)
}

fn escape(text: &str, in_attribute: bool) -> Cow<'_, str> {
    let escaped = |character| match character {
        '&' => Some("&amp;"),
        '<' => Some("&lt;"),
        '>' => Some("&gt;"),
        '\r' => Some("&#13;"),
        '"' => in_attribute.then_some("&quot;"),
        '\'' => in_attribute.then_some("&apos;"),
        '\n' => in_attribute.then_some("&#10;"),
        '\t' => in_attribute.then_some("&#9;"),
        '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => Some("\u{fffd}"),
        _ => None,
    };
    if text.chars().all(|character| escaped(character).is_none()) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match escaped(character) {
            Some(reference) => out.push_str(reference),
            None => out.push(character),
        }
    }
    Cow::Owned(out)
}

/// The element as XML. The alternate form, `{:#}`, indents elements that hold no text.
///
/// It declares the prefixes that names need, and those that values which look like QNames use.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let indent = f.alternate().then_some(0);
        Writer { out: f, bound: vec![("xml".into(), ns::XML), ("".into(), "")] }
            .element(self, indent)
    }
}

impl fmt::Debug for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self}")
    }
}

struct Writer<'a, W> {
    out: &'a mut W,
    /// The declarations of the open elements, innermost last.
    bound: Vec<(Cow<'static, str>, &'static str)>,
}

impl<W: Write> Writer<'_, W> {
    fn uri(&self, prefix: &str) -> Option<&'static str> {
        self.bound.iter().rfind(|binding| binding.0 == prefix).map(|binding| binding.1)
    }

    fn bind(&mut self, prefix: Cow<'static, str>, namespace: &'static str) {
        if self.uri(&prefix) != Some(namespace) {
            self.bound.push((prefix, namespace));
        }
    }

    /// Spells a name, preferring the prefix that the element was written with.
    fn qualify(&mut self, name: Name, element: &Element, is_attribute: bool) -> String {
        let namespace = name.namespace();
        let is_usable = |prefix: &str| !(is_attribute && prefix.is_empty());
        let written = element
            .namespaces()
            .iter()
            .filter(|pair| pair.1 == namespace)
            .map(|pair| Cow::Borrowed(pair.0));
        let declared = self
            .bound
            .iter()
            .map(|binding| binding.0.clone())
            .filter(|prefix| self.uri(prefix) == Some(namespace));
        let fresh = (0..).map(|n| Cow::Owned(format!("ns{n}")));
        let fresh = fresh.filter(|prefix| {
            self.uri(prefix).is_none() && element.namespaces().uri(prefix).is_none()
        });
        let prefix = match namespace {
            "" => Cow::Borrowed(""),
            _ => written
                .chain(declared)
                .chain(fresh)
                .find(|prefix| is_usable(prefix))
                .expect("fresh prefixes never run out"),
        };
        let spelt = if prefix.is_empty() {
            name.local().into()
        } else {
            format!("{prefix}:{}", name.local())
        };
        if is_usable(&prefix) {
            self.bind(prefix, namespace);
        }
        spelt
    }

    fn keep_prefixes_in(&mut self, value: &str, element: &Element) {
        for (prefix, namespace) in
            element.namespaces().iter().filter(|pair| !pair.0.is_empty() && value.contains(':'))
        {
            if value
                .match_indices(prefix)
                .any(|(at, _)| value[at + prefix.len()..].starts_with(':'))
            {
                self.bind(prefix.into(), namespace);
            }
        }
    }

    fn element(&mut self, element: &Element, indent: Option<usize>) -> fmt::Result {
        let outer = self.bound.len();
        let texts = element
            .children()
            .iter()
            .filter_map(|child| if let Node::Text(text) = child { Some(text) } else { None });
        for value in
            element.attributes().iter().map(|attribute| &attribute.value).chain(texts.clone())
        {
            self.keep_prefixes_in(&value.as_str(), element);
        }
        let name = self.qualify(element.name(), element, false);
        write!(self.out, "<{name}")?;
        let attributes: Vec<_> = element
            .attributes()
            .iter()
            .map(|attribute| (self.qualify(attribute.name, element, true), &attribute.value))
            .collect();
        for (prefix, namespace) in &self.bound[outer..] {
            let colon = if prefix.is_empty() { "" } else { ":" };
            write!(self.out, " xmlns{colon}{prefix}=\"{}\"", escape_attribute(namespace))?;
        }
        for (name, value) in attributes {
            write!(self.out, " {name}=\"{}\"", escape_attribute(&value.as_str()))?;
        }
        if element.children().is_empty() {
            self.out.write_str("/>")?;
        } else {
            self.out.write_str(">")?;
            let holds_only_elements =
                element.depth() > 1 && texts.clone().all(|text| text.is_blank());
            self.children(element, indent.filter(|_| holds_only_elements))?;
            write!(self.out, "</{name}>")?;
        }
        self.bound.truncate(outer);
        Ok(())
    }

    fn children(&mut self, element: &Element, indent: Option<usize>) -> fmt::Result {
        let inner = indent.map(|width| width + 2);
        for child in element
            .children()
            .iter()
            .filter(|child| indent.is_none() || !matches!(child, Node::Text(_)))
        {
            self.new_line(inner)?;
            match child {
                Node::Element(child) => self.element(child, inner)?,
                Node::Text(text) => self.out.write_str(&escape_text(&text.as_str()))?,
                Node::Comment(text) => write!(self.out, "<!--{text}-->")?,
                Node::Instruction(instruction) => {
                    write!(self.out, "<?{} {}?>", instruction.name, instruction.value)?
                }
            }
        }
        self.new_line(indent)
    }

    fn new_line(&mut self, indent: Option<usize>) -> fmt::Result {
        indent.map_or(Ok(()), |width| write!(self.out, "\n{:width$}", ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_xml_reads_back_the_same() {
        for text in [
            r#"<a xmlns="urn:a" xmlns:p="urn:a" p:x="&quot;&#10;"><b xmlns="">R&amp;D &lt; ]]&gt;&#13;</b><!--c--><?d e?></a>"#,
            r#"<p:a xmlns:p="urn:1" xml:lang="en"><p:a xmlns:p="urn:2"/></p:a>"#,
        ] {
            let element = Element::parse(text).unwrap();
            assert_eq!(Element::parse(&element.to_string()).unwrap(), element);
        }
    }

    #[test]
    fn a_prefix_is_declared_only_where_a_name_or_a_value_uses_it() {
        let element =
            Element::parse(r#"<a xmlns:p="urn:p" xmlns:q="urn:q"><b type="p:T"/></a>"#).unwrap();
        assert_eq!(element.to_string(), r#"<a><b xmlns:p="urn:p" type="p:T"/></a>"#);
    }

    #[test]
    fn indenting_leaves_text_alone() {
        let element = Element::parse("<a> <b> </b><c>x<d/></c></a>").unwrap();
        assert_eq!(format!("{element:#}"), "<a>\n  <b> </b>\n  <c>x<d/></c>\n</a>");
    }
}
