//! Our XPath against the standard's examples and against an independent implementation.

use std::cmp::Ordering;

use bpelmorph::xml::{Element, Namespaces};
use bpelmorph::xpath::{Arena, NoHost, NodeRef, Prefixes, Value, XPath};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use xpath_eval::{EvaluationContext, ExpandedName, NodeKind};

const DOCUMENT: &str = r#"<a x="1" xmlns:p="urn:p" xml:lang="en-GB"><b x="2" y="">3</b> <c><b>-1.5</b><!--note--><b>ten<a><b>10</b></a></b><?go on?></c><p:b p:x=" 3 ">é b</p:b><b/><c>10.0</c></a>"#;

/// A value in a form that both implementations can give.
fn ours(text: &str) -> String {
    let xpath = XPath::parse(text, &mut Prefixes(Namespaces::new([("p", "urn:p")]))).unwrap();
    let (root, arena) = (Element::parse(DOCUMENT).unwrap(), Arena::default());
    let value = xpath.evaluate(&NoHost, Some(NodeRef::context(&root)), &arena).unwrap();
    assert_eq!(xpath.boolean(&NoHost, Some(&root)), Ok(value.to_boolean()), "{text}");
    assert_eq!(xpath.text(&NoHost, Some(&root)), Ok(value.to_text()), "{text}");
    match value {
        Value::Nodes(nodes) => {
            let describe = |node: &NodeRef| (node.name().map(|name| name.local()), node.text());
            format!("{:?}", nodes.iter().map(describe).collect::<Vec<_>>())
        }
        atom => atom.to_text().to_string(),
    }
}

fn theirs(text: &str) -> String {
    use xpath_eval::Node;
    let document = roxmltree::Document::parse(DOCUMENT).unwrap();
    let namespaces = |_: &str| Some("urn:p".to_string());
    let mut context = EvaluationContext::new(Peer(document.root_element(), None));
    context.namespaces = Some(&namespaces);
    match xpath_eval::evaluate(&xpath_eval::parse(text).unwrap(), &context).unwrap() {
        xpath_eval::Value::NodeSet(mut nodes) => {
            nodes.sort_by(|a, b| a.document_order(*b));
            let describe = |node: &Peer| {
                (node.expanded_name().map(|name| name.local_name), node.string_value())
            };
            format!("{:?}", nodes.iter().map(describe).collect::<Vec<_>>())
        }
        atom => atom.to_xpath_string(),
    }
}

/// A node, or one of its attributes.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Peer<'a>(roxmltree::Node<'a, 'a>, Option<usize>);

impl<'a> Peer<'a> {
    fn attribute(self) -> Option<roxmltree::Attribute<'a, 'a>> {
        self.0.attributes().nth(self.1?)
    }
}

impl<'a> xpath_eval::Node<'a> for Peer<'a> {
    fn kind(self) -> NodeKind {
        match self.0.node_type() {
            _ if self.1.is_some() => NodeKind::Attribute,
            roxmltree::NodeType::Root => NodeKind::Root,
            roxmltree::NodeType::Element => NodeKind::Element,
            roxmltree::NodeType::PI => NodeKind::ProcessingInstruction,
            roxmltree::NodeType::Comment => NodeKind::Comment,
            roxmltree::NodeType::Text => NodeKind::Text,
        }
    }

    fn parent(self) -> Option<Self> {
        self.1.map(|_| self.0).or(self.0.parent()).map(|node| Peer(node, None))
    }

    fn children(self) -> impl Iterator<Item = Self> + 'a {
        self.0.children().filter(move |_| self.1.is_none()).map(|node| Peer(node, None))
    }

    fn attributes(self) -> impl Iterator<Item = Self> + 'a {
        (0..self.0.attributes().len())
            .filter(move |_| self.1.is_none())
            .map(move |index| Peer(self.0, Some(index)))
    }

    fn namespaces(self) -> impl Iterator<Item = Self> + 'a {
        std::iter::empty()
    }

    fn expanded_name(self) -> Option<ExpandedName> {
        let (namespace, local) = match (self.attribute(), self.0.pi()) {
            (Some(attribute), _) => (attribute.namespace(), attribute.name()),
            (_, Some(instruction)) => (None, instruction.target),
            _ => (
                self.0.tag_name().namespace(),
                self.0.is_element().then(|| self.0.tag_name().name())?,
            ),
        };
        Some(ExpandedName { namespace_uri: namespace.map(Into::into), local_name: local.into() })
    }

    fn string_value(self) -> String {
        match (self.attribute(), self.0.pi()) {
            (Some(attribute), _) => attribute.value().into(),
            (_, Some(instruction)) => instruction.value.unwrap_or("").into(),
            _ if self.0.is_comment() => self.0.text().unwrap().into(),
            _ => self
                .0
                .descendants()
                .filter(|node| node.is_text())
                .filter_map(|node| node.text())
                .collect(),
        }
    }

    fn document_order(self, other: Self) -> Ordering {
        (self.0.id().get(), self.1).cmp(&(other.0.id().get(), other.1))
    }
}

fn words(list: &'static str) -> impl Strategy<Value = String> + Clone {
    select(list.split('|').collect::<Vec<_>>()).prop_map(String::from)
}

fn paths(predicate: BoxedStrategy<String>) -> BoxedStrategy<String> {
    let axis = words(
        "||||ancestor::|ancestor-or-self::|descendant::|descendant-or-self::|following::|following-sibling::|parent::|preceding::|preceding-sibling::|self::",
    );
    let test = words("a|b|b|c|p:b|p:*|*|*|node()|text()|comment()|processing-instruction('go')");
    let predicates = prop::collection::vec(predicate.prop_map(|inner| format!("[{inner}]")), 0..=1);
    let step = prop_oneof![9 => (axis, test, predicates).prop_map(|(axis, test, more)| axis + &test + &more.concat()), 1 => words(".|..")];
    let rest = prop::collection::vec(
        (words("/|/|//"), step.clone()).prop_map(|(slash, step)| slash + &step),
        0..3,
    );
    let path = (words("||/|//"), step, rest, words("||||/@x|/@*|/@p:x/.."));
    let path = path.prop_map(|(start, first, rest, end)| start + &first + &rest.concat() + &end);
    let union = (path.clone(), path.clone(), words("|[2]|[last()]/b"))
        .prop_map(|(a, b, after)| format!("({a} | {b}){after}"));
    prop_oneof![4 => path, 1 => union].boxed()
}

fn expressions() -> impl Strategy<Value = String> {
    let atoms = words(
        "0|1|2|3|10|2.5|.5|''|'3'|'ten'|' b '|'10.0'|true()|false()|position()|last()|string()|number()",
    );
    prop_oneof![atoms, paths(words("1|2|last()").boxed())].prop_recursive(3, 12, 3, |inner| {
        let operator = words("or|and|=|=|!=|<|<=|>|>=|+|-|*|div|mod");
        let unary = words("|-|not|boolean|number|string|floor|ceiling|round|string-length|normalize-space|lang");
        let binary = words("concat|contains|starts-with|substring-before|substring-after|substring");
        prop_oneof![
            4 => (inner.clone(), operator, inner.clone()).prop_map(|(a, op, b)| format!("{a} {op} {b}")),
            2 => (unary, inner.clone()).prop_map(|(name, a)| format!("{name}({a})")),
            1 => (binary, inner.clone(), inner.clone()).prop_map(|(name, a, b)| format!("{name}({a}, {b})")),
            1 => (words("substring|translate"), [inner.clone(), inner.clone(), inner.clone()]).prop_map(|(name, all)| format!("{name}({})", all.join(", "))),
            3 => (words("|count|sum|local-name|namespace-uri"), paths(inner)).prop_map(|(name, path)| format!("{name}({path})")),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_independent_implementation_agrees(text in expressions()) {
        prop_assert_eq!(ours(&text), theirs(&text));
    }
}

#[test]
fn the_examples_of_the_standard_hold() {
    for (text, expected) in [
        ("substring('12345', 1.5, 2.6)", "234"),
        ("substring('12345', 0, 3)", "12"),
        ("substring('12345', 0 div 0, 3)", ""),
        ("substring('12345', -42, 1 div 0)", "12345"),
        ("substring('12345', -1 div 0, 1 div 0)", ""),
        ("substring-after('1999/04/01', '19')", "99/04/01"),
        ("translate('--aaa--', 'abc-', 'ABC')", "AAA"),
        ("concat(5 mod 2, 5 mod -2, -5 mod 2, -5 mod -2)", "11-1-1"),
        ("1 div round(-0.5)", "-Infinity"),
        ("3 > 2 > 1", "false"),
        ("concat(name(p:b), name(p:b/@*), name(@xml:lang))", "p:bp:xxml:lang"),
        ("concat(count(namespace::*), namespace::p)", "2urn:p"),
        ("count(b/@x/following::b[1]/ancestor::*)", "2"),
    ] {
        assert_eq!(ours(text), expected, "{text}");
    }
}
