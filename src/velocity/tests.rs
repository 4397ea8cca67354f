use proptest::prelude::*;

use super::*;
use crate::xml::Element;

const REQUEST: &str = r#"<m><o id="7"><l>A</l><l>R&amp;D</l></o></m>"#;

fn scope(name: &str) -> Option<Value> {
    Some(match name {
        "s" => Value::String("abc".into()),
        "n" => Value::Integer(7),
        "l" => Value::list([1, 2, 3].map(Value::Integer)),
        "cell" => Value::String("R&D \"a<b\"".into()),
        "markup" => Value::String("<p:b>x &amp; y</p:b>".into()),
        "entity" => Value::String("R&amp;D".into()),
        "generated" => Value::Text("<b/>".into()),
        "request" => Value::Node(Element::parse(REQUEST).unwrap().into()),
        _ => return None,
    })
}

fn expand(text: &str, mode: Mode) -> Result<String, Error> {
    Template::parse(text)?.render(&scope, mode)
}

fn check(mode: Mode, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(expand(text, mode).as_deref(), Ok(*expected), "{text:?}");
    }
}

/// Each template with what Apache Velocity 1.7 makes of it.
#[test]
fn templates_expand_as_in_velocity() {
    let cases: Vec<(String, String)> = serde_json::from_str(include_str!("cases.json")).unwrap();
    let cases: Vec<_> = cases.iter().map(|(text, output)| (&**text, &**output)).collect();
    check(Mode::Plain, &cases);
}

#[test]
fn operators_may_be_escaped_as_in_an_xml_file() {
    check(Mode::Xml, &[("#if(1 &lt; 2 &amp;&amp; 2 &gt;= 2)yes#end", "yes")]);
}

#[test]
fn cells_stay_text_unless_they_are_markup() {
    check(
        Mode::Xml,
        &[
            ("<a>$cell</a>", "<a>R&amp;D \"a&lt;b\"</a>"),
            ("<a b='$cell'/>", "<a b='R&amp;D &quot;a&lt;b&quot;'/>"),
            ("<a><![CDATA[$cell]]>$generated</a>", "<a><![CDATA[R&D \"a<b\"]]>&lt;b/&gt;</a>"),
            ("$markup $entity", "<p:b>x &amp; y</p:b> R&amp;D"),
            ("<a b='$entity'/>", "<a b='R&amp;D'/>"),
            ("$generated.trim()", "&lt;b/&gt;"),
            (r#"#set($x = "a $generated")$x $x.length()"#, "a &lt;b/&gt; 6"),
            (r#"#set($x = "<a>$generated</a>")$x"#, "<a>&lt;b/&gt;</a>"),
            ("#set($x = '<a>' + $generated + '</a>')$x", "<a>&lt;b/&gt;</a>"),
            ("#set($x = '<a>' + $s + '</a>')$x", "<a>abc</a>"),
            ("#set($x = $markup + $generated)$x", "<p:b>x &amp; y</p:b>&lt;b/&gt;"),
            ("$esc.xml($generated)", "&lt;b/&gt;"),
        ],
    );
    check(Mode::Plain, &[("$cell $generated", "R&D \"a<b\" <b/>")]);
}

#[test]
fn messages_are_read_with_xpath_and_the_dom() {
    check(
        Mode::Xml,
        &[
            ("$xpath.evaluateAsString('o/l[2]', $request)", "R&amp;D"),
            ("$xpath.evaluateAsList('//@id', $request).get(0).getNodeValue()", "7"),
            (
                "#foreach($k in $xpath.evaluateAsList('//l/text()', $request))\
                 $k.textContent:$xpath.evaluateAsString('../../@id', $k) #end",
                "A:7 R&amp;D:7 ",
            ),
            ("$request.item(0).getAttribute('id') $request.firstChild.childNodes.length", "7 2"),
            ("$request.getElementsByTagName('l').item(0).nextSibling.parentNode.nodeName", "o"),
            ("$printer.print($request.firstChild.lastChild)", "<l>R&amp;D</l>"),
        ],
    );
}

#[test]
fn the_tools_convert_compute_and_format() {
    check(
        Mode::Plain,
        &[
            ("$collections.reverse($l)$l $collections.max($l)", "[3, 2, 1] 3"),
            ("#set($x = $convert.toInteger('12') * 2)$x $convert.toDouble('2')", "24 2.0"),
            (
                "$math.add('1', 2) $math.div(7, 2) $math.roundTo(2, 1.236) $math.max(1, 2)",
                "3 3.5 1.24 2",
            ),
            ("$number.format('#,##0.00', 1234.5) $number.integer('12.7')", "1,234.50 13"),
            ("${esc.d}x $esc.url('a b&')", "$x a+b%26"),
        ],
    );
}

#[test]
fn references_are_the_names_that_come_from_outside() {
    let text = "#set($a = $b)$a #foreach($i in $l)$i $velocityCount#end $i $!q #if($t)$t#end \\$e";
    let template = Template::parse(text).unwrap();
    let found = template.references().iter().map(|it| (&text[it.span.clone()], it.optional));
    let expected = [
        ("$b", false),
        ("$l", false),
        ("$i", false),
        ("$!q", true),
        ("$t", true),
        ("$t", true),
        ("$e", true),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn a_script_gives_what_it_set_or_changed_and_leaves_its_scope_alone() {
    let script = Template::parse("#set($x = $n + 1) $l.set(0, 9) $s.length()").unwrap();
    let changed = Value::list([9, 2, 3].map(Value::Integer));
    let expected = Variables::from([("x".into(), Value::Integer(8)), ("l".into(), changed)]);
    assert_eq!(script.run(&scope), Ok(expected));
    check(Mode::Plain, &[("$l", "[1, 2, 3]")]);
}

#[test]
fn mistakes_and_excesses_are_refused_at_their_place() {
    let deep = format!("#set($x = {}1)", "(".repeat(10_000));
    for (text, message, place) in [
        ("a #if(true) b", "no `#end`", "#if"),
        ("a #end", "no open block", "#end"),
        ("#set($x = )", "expected a value", ")"),
        ("a $l.get(3)", "index 3 is out of range", "$l.get(3)"),
        ("#include('f')", "not allowed", "#include"),
        ("#parse('f')", "not allowed", "#parse"),
        ("#evaluate('f')", "not allowed", "#evaluate"),
        ("$s.getClass()", "Java classes", "getClass"),
        ("$s.class.name", "Java classes", "class"),
        ("#foreach($i in [1..2000000000])#end", "limit", "#foreach($i in [1..2000000000])#end"),
        ("#macro(m)#m()#end#m()", "limit", "#m()"),
        ("#foreach($i in [1..99])#set($s = $s + $s)#end", "limit", "#set($s = $s + $s)"),
        ("#set($x = $l.add($l))$l", "limit", "$l"),
        ("#set($m = {[1]: 2})", "key must be", "#set($m = {[1]: 2})"),
        (&deep, "limit", ""),
    ] {
        let error = expand(text, Mode::Xml).unwrap_err();
        assert!(error.message.contains(message), "{text:.40}: {error}");
        assert_eq!(&text[error.span], place);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn generated_text_arrives_unchanged(text in "[a<>&;\"'\\]/\t\n\r é]{0,12}") {
        let template = Template::parse("<a b=\"$x\">$x</a>").unwrap();
        let xml = template.render(&|_: &str| Some(Value::Text(text.as_str().into())), Mode::Xml);
        let element = Element::parse(&xml.unwrap()).unwrap();
        prop_assert_eq!(element.text().to_string(), &*text);
        prop_assert_eq!(element.attribute("", "b").unwrap().to_string(), text);
    }
}
