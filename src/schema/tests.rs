//! Cases that state what XML Schema allows, and which trees say the same.

use super::*;
use crate::diagnostic::SourceFile;
use crate::xml::Document;

pub const ORDERS: &str = include_str!("orders.xsd");

pub fn schema(text: &str) -> Schema {
    Schema::new(&[document(text).root()])
}

fn document(text: &str) -> Document {
    Document::parse(SourceFile::new("test.xsd", text)).unwrap()
}

fn wrapped(attributes: &str, body: &str) -> String {
    format!("<xs:schema xmlns:xs='{}' {attributes}>{body}</xs:schema>", ns::XSD)
}

fn with_xsi(instance: &str) -> String {
    instance.replacen(" xsi:", &format!(" xmlns:xsi='{}' xsi:", ns::XSI), 1)
}

fn tree(instance: &str) -> Element {
    Element::parse(&with_xsi(instance)).unwrap()
}

/// Instances of [`ORDERS`], each with a part of the complaint about it, or nothing if it is valid.
const INSTANCES: &[(&str, &str)] = &[
    ("<order id='1'> <customer/> <line> 1.50 </line> <cash>1</cash> </order>", ""),
    ("<order id='1'><customer/><card>BC-1234</card><expires>2020-02</expires></order>", ""),
    ("<order id='1'><customer/><cash>0</cash><note xsi:nil='true'/></order>", ""),
    ("<order id='1'><customer xsi:nil='true'/><cash>0</cash></order>", "may not be nil"),
    ("<order id='1'><customer/></order>", "/order: `line` or `cash` or `card` is missing"),
    ("<order id='1'><cash>0</cash></order>", "`cash` stands where `customer` is expected"),
    ("<order id='1'><customer xmlns='urn:a'/></order>", "belongs in no namespace"),
    ("<order id='1'><customer/><cash>0</cash><cash>0</cash></order>", "`cash` stands where `note`"),
    (
        "<order id='1'><customer/><line>1</line><line>x</line><cash>0</cash></order>",
        "/order/line[2]:",
    ),
    ("<order id='1'><customer/><line unit='g'>1</line><cash>0</cash></order>", "line/@unit: `g`"),
    ("<order id='1'>text<customer/><cash>0</cash></order>", "may not hold text"),
    ("<order><customer/><cash>0</cash></order>", "attribute `id` is missing"),
    ("<order id='2147483648'><customer/><cash>0</cash></order>", "at most 2147483647"),
    ("<order id='1.0'><customer/><cash>0</cash></order>", "not a valid integer"),
    ("<code>$é^cdef</code>", ""),
    ("<code>$abc-ef</code>", "match the pattern"),
    ("<code>AB-1234</code>", "match the pattern"),
    ("<code>BC-1234x</code>", "match the pattern"),
    ("<code>BC-1</code>", "length of at least 7"),
    ("<price>+012.340</price>", ""),
    ("<price>0.5</price>", "more than 0.5"),
    ("<price>-7</price>", "more than 0.5"),
    ("<price>123.45</price>", "at most 4 digits"),
    ("<price>1.234</price>", "2 digits after the point"),
    ("<price>1e1</price>", "not a valid decimal"),
    ("<due>2000-02-29</due>", ""),
    ("<due>1999-02-29</due>", "not a valid date"),
    ("<due>2000-03-01</due>", "less than"),
    ("<sizes> 12  kg </sizes>", ""),
    ("<sizes>12</sizes>", "length of at least 2"),
    ("<sizes>128 kg</sizes>", "no member"),
    ("<version>1.0</version>", ""),
    ("<version/>", ""),
    ("<version>2</version>", "must be `1.0`"),
    ("<ratio>-1.5E3</ratio>", ""),
    ("<ratio>INF</ratio>", ""),
    ("<ratio>Infinity</ratio>", "not a valid double"),
    ("<key>0aF1</key>", ""),
    ("<key>0aF</key>", "not a valid hexBinary"),
    ("<shape xsi:type='Circle' colour='red'><x>1</x><r>2</r></shape>", ""),
    ("<shape xsi:type='Dot' colour='red'/>", "/shape/@colour"),
    ("<shape xsi:type='Dot'><x>1</x></shape>", "`x` is not expected"),
    ("<shape xsi:type='Chain'/>", "not a type derived"),
    ("<shape/>", "abstract"),
    ("<sum><number>1</number><sum><number>2</number><number>3</number></sum></sum>", ""),
    ("<sum><number>1</number></sum>", "`term` is missing"),
    ("<sum><number>1</number><term/></sum>", "`term` is abstract"),
    ("<bag><b><any/></b><a>1</a></bag>", ""),
    ("<bag><b/></bag>", "`a` is missing"),
    ("<bag><a>1</a><a>1</a></bag>", "`a` stands where `b`"),
    ("<open any='1'>text<x xmlns='urn:a'/><number>1</number></open>", ""),
    ("<open><x xmlns='urn:a'/><unknown/></open>", "no schema declares"),
    ("<open><number>1</number><number>1</number></open>", "`number` is not expected"),
];

#[test]
fn instances_are_judged_as_the_standard_says() {
    let schema = schema(ORDERS);
    assert!(schema.problems.is_empty());
    for (instance, complaint) in INSTANCES {
        let tree = tree(instance);
        let outcome = schema.validate(&tree, schema.element(tree.name()).unwrap());
        let said = outcome.err().map(|invalid| invalid.to_string()).unwrap_or_default();
        assert!(
            said.contains(complaint) && said.is_empty() == complaint.is_empty(),
            "{instance}: {said}"
        );
    }
}

#[test]
#[ignore = "needs xmllint"]
fn xmllint_agrees_about_the_instances() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let xsd = concat!(env!("CARGO_MANIFEST_DIR"), "/src/schema/orders.xsd");
    for (instance, complaint) in INSTANCES {
        std::fs::write(&file, with_xsi(instance)).unwrap();
        let mut xmllint = std::process::Command::new("xmllint");
        let output = xmllint.args(["--nonet", "--schema", xsd]).arg(file.path()).output().unwrap();
        assert_eq!(output.status.success(), complaint.is_empty(), "{instance}: {output:?}");
    }
}

#[test]
fn only_what_a_tree_says_makes_a_difference() {
    let cases = [
        ("<price>10</price>", "<price> +010.0 </price>", ""),
        ("<ratio>10</ratio>", "<ratio>1E1</ratio>", ""),
        ("<code>10</code>", "<code>10.0</code>", r#"/code: "10" against "10.0""#),
        ("<x>10</x>", "<x>10.0</x>", r#"/x: "10" against "10.0""#),
        ("<x><price>1.0</price></x>", "<x><price>1</price></x>", ""),
        ("<price>9007199254740992</price>", "<price>9007199254740993.0</price>", "/price:"),
        ("<order><cash>1</cash></order>", "<order><cash>true</cash></order>", ""),
        (
            "<order id='01' a='b'>\n <!--c--><cash/></order>",
            "<order a='b' id='1'><cash/></order>",
            "",
        ),
        ("<order>\n</order>", "<order/>", ""),
        ("<code> </code>", "<code/>", r#"/code: " " against nothing"#),
        ("<code>a<!--c-->b</code>", "<code>ab</code>", ""),
        ("<sizes>01  kg</sizes>", "<sizes>1 kg</sizes>", ""),
        ("<kind xmlns:a='urn:a'>a:k</kind>", "<kind xmlns:b='urn:a'>b:k</kind>", ""),
        ("<p:x xmlns:p='urn:a'/>", "<x xmlns='urn:a'/>", ""),
        ("<x/>", "<x xmlns='urn:a'/>", "/x: <x> against <{urn:a}x>"),
        ("<order id='1'/>", "<order/>", r#"/order/@id: "1" against nothing"#),
        ("<x><a/></x>", "<x><a/><a/></x>", "/x/a[2]: nothing against <a>"),
        ("<x><a/><b/></x>", "<x><b/><a/></x>", "/x/a: <a> against <b>"),
        ("<x>one<a/></x>", "<x>two<a/></x>", r#"/x: "one" against "two""#),
        ("<bag><a>1</a><a>02</a></bag>", "<bag><a>2</a><a>1</a></bag>", ""),
        ("<bag><a>1</a><a>1</a><b/></bag>", "<bag><a>1</a><b/><b/></bag>", "/bag/a[2]:"),
        (
            "<shape xsi:type='Circle'><r>01</r></shape>",
            "<shape xsi:type='Circle'><r>1</r></shape>",
            "",
        ),
    ];
    let (schema, bags) = (schema(ORDERS), [Name::unqualified("bag")]);
    for (left, right, expected) in cases {
        let (a, b) = (tree(left), tree(right));
        let found = schema.difference(&a, &b, Declared::ANY, &bags);
        let said = found.map(|difference| difference.to_string()).unwrap_or_default();
        assert!(
            said.starts_with(expected) && said.is_empty() == expected.is_empty(),
            "{left}: {said}"
        );
        let [x, y] = [&a, &b].map(|tree| schema.canonical(tree, Declared::ANY, &bags));
        assert_eq!([x == y, schema.same(&a, &b, Declared::ANY, &bags)], [expected.is_empty(); 2]);
    }
}

#[test]
fn children_are_listed_and_placed_in_the_order_of_the_schema() {
    let schema = schema(ORDERS);
    let order = schema.type_of(schema.element(Name::unqualified("order")).unwrap());
    let listed = schema.children(order).iter().map(|it| (it.name.local(), it.min, it.max));
    assert_eq!(
        listed.take(3).collect::<Vec<_>>(),
        [("customer", 1, 1), ("line", 0, UNBOUNDED), ("cash", 0, 1)]
    );
    let existing = tree("<order><line/><line/><note/></order>");
    let position =
        |name| schema.child_position(order, existing.children(), Name::unqualified(name));
    assert_eq!(["customer", "line", "cash", "unknown"].map(position), [0, 2, 2, 3]);
}

#[test]
fn a_broken_schema_allows_anything_where_it_is_broken() {
    let doubling = (1..40).map(|n| {
        let half = format!("<xs:group ref='g{}'/>", n - 1).repeat(2);
        format!("<xs:group name='g{n}'><xs:sequence>{half}</xs:sequence></xs:group>")
    });
    let grouped =
        "<xs:element name='a'><xs:complexType><xs:group ref='g39'/></xs:complexType></xs:element>";
    let cases = [
        ("<xs:element name='a' type='Missing'/>".into(), "no schema defines the type `Missing`"),
        (
            "<xs:element name='a' type='T'/><xs:complexType name='T'><xs:complexContent>\
             <xs:extension base='T'/></xs:complexContent></xs:complexType>"
                .into(),
            "builds on itself",
        ),
        (doubling.collect::<String>() + grouped, "more than 20000 parts"),
    ];
    for (body, problem) in cases {
        let (schema, a) = (schema(&wrapped("", &body)), tree("<a><b/></a>"));
        assert!(schema.problems.iter().any(|it| it.message.contains(problem)), "{problem}");
        assert_eq!(schema.validate(&a, schema.element(a.name()).unwrap()), Ok(()));
    }
}

#[test]
fn a_redefinition_builds_on_the_chameleon_that_it_replaces() {
    let restricted = |base, facet| {
        format!(
            "<xs:simpleType name='T'><xs:restriction base='{base}'>{facet}</xs:restriction></xs:simpleType>"
        )
    };
    let old =
        restricted("xs:int", "<xs:minInclusive value='1'/>") + "<xs:element name='a' type='T'/>";
    let new = restricted("t:T", "<xs:maxInclusive value='5'/>");
    let new = format!("<xs:redefine>{new}</xs:redefine>");
    let documents = [wrapped("targetNamespace='urn:t' xmlns:t='urn:t'", &new), wrapped("", &old)];
    let documents = documents.map(|text| document(&text));
    let schema = Schema::with_chameleons(&documents.each_ref().map(|it| (it.root(), "urn:t")));
    let ty = schema.type_of(schema.element(Name::new("urn:t", "a")).unwrap());
    assert_eq!(
        ["0", "3", "6"].map(|it| schema.validate_text(it, ty).is_ok()),
        [false, true, false]
    );
    assert_eq!(schema.duplicates.len(), 1);
}
