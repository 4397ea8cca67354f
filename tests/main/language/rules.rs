use bpelmorph::bpel::{Process, rules};
use bpelmorph::mutation::Catalogue;
use itertools::Itertools;

use super::{load, parse_in, text};
use crate::support::{Project, checkout, shared};

fn broken(process: &Process) -> String {
    rules::check(process).iter().filter_map(|found| found.rule).sorted().dedup().join(" ")
}

/// Each line is the rules that a body breaks, or `-`, then `|` and the body.
const BODIES: &str = r#"
- | <empty s:mark="1"><s:note/></empty><assign><copy><to variable="x"/><from><literal xml:space="preserve">1</literal></from></copy></assign>
- | <flow><links>{link a}</links><empty>{from a}</empty><scope>{to a}<empty/></scope></flow>
- | <scope exitOnStandardFault="yes"><faultHandlers>{catch bpel:joinFailure}<empty/></catch></faultHandlers><empty/></scope>
- | <forEach counterName="i" parallel="no"><startCounterValue>-1</startCounterValue><finalCounterValue>1</finalCounterValue><scope>{$x := $i}</scope></forEach>
SCHEMA | <sequence/>
SCHEMA | <while><empty/></while>
SCHEMA | <assign/>
SCHEMA | <asign/>
SCHEMA | <scope isolated="true"><empty/></scope>
XPATH | {$x := 1 +}
XPATH | {$x := count($in/body)}
FUNCTION | {$x := flor(1)}
UNDECLARED | {$x := $z}
UNDECLARED | {$x := $in.head}
SA00003 | <scope exitOnStandardFault="yes"><scope><faultHandlers>{catch bpel:selectionFailure}<empty/></catch></faultHandlers><empty/></scope></scope>
SA00004 | <wait><for expressionLanguage="urn:lisp">1</for></wait>
SA00005 | <reply partnerLink="client" portType="s:Other" operation="buy" variable="out"/>
SA00006 | <rethrow/>
SA00007 | <compensateScope target="a"/>
SA00008 | <compensate/>
SA00010 | <invoke partnerLink="supplier" operation="sell" inputVariable="in"/>
SA00016 SA00017 | <scope><partnerLinks><partnerLink name="p" partnerLinkType="s:Link" initializePartnerRole="no"/></partnerLinks><empty/></scope>
SA00018 | <scope><partnerLinks><partnerLink name="p" partnerLinkType="s:Link" myRole="shop"/><partnerLink name="p" partnerLinkType="s:Link" myRole="shop"/></partnerLinks><empty/></scope>
SA00021 | {$x := bpel:getVariableProperty('in', 's:amount')}
SA00023 SA00024 SA00025 | <scope><variables><variable name="a.b" type="xsd:int"/><variable name="a.b"/></variables><empty/></scope>
SA00027 | {$x := s:count}
SA00028 SA00073 | <flow><links>{link a}</links><empty>{from a}</empty><empty><targets><joinCondition>$b or bpel:getVariableProperty('out', 's:amount')</joinCondition><target linkName="a"/></targets></empty></flow>
SA00030 | {$x := bpel:getVariableProperty($y, 's:amount')}
SA00031 | {$x := bpel:getVariableProperty('out', 'no name')}
SA00032 | <assign><copy><from variable="y">1</from><to variable="x"/></copy></assign>
SA00033 | {1 := 1}
SA00034 | {$x := $y.part}
SA00035 SA00037 | <assign><copy><from partnerLink="supplier" endpointReference="myRole"/><to partnerLink="client"/></copy></assign>
SA00036 | <assign><copy><from partnerLink="client" endpointReference="partnerRole"/><to partnerLink="supplier"/></copy></assign>
SA00038 | {$x := <literal><s:a/><s:b/></literal>}
SA00039 SA00040 SA00041 | {$x := bpel:doXslTransform($y, $in.body, 1)}
SA00042 | <assign><copy keepSrcElementName="yes"><from variable="y"/><to>$in.body</to></copy></assign>
SA00044 | <scope><correlationSets><correlationSet name="c" properties="s:amount"/><correlationSet name="c" properties="s:amount"/></correlationSets><empty/></scope>
SA00046 | <invoke partnerLink="supplier" operation="tell" inputVariable="out"><correlations><correlation set="deal" pattern="request"/></correlations></invoke>
SA00047 | <invoke partnerLink="supplier" operation="buy" inputVariable="in"/>
SA00048 | <invoke partnerLink="supplier" operation="tell" inputVariable="in"/>
SA00050 SA00051 SA00054 | <invoke partnerLink="supplier" operation="tell" inputVariable="out"><toParts><toPart part="sum" fromVariable="x"/></toParts></invoke>
SA00052 SA00053 | <invoke partnerLink="supplier" operation="buy" inputVariable="in" outputVariable="out"><fromParts><fromPart part="sum" toVariable="x"/></fromParts></invoke>
SA00055 | <receive partnerLink="client" operation="tell" variable="out"><fromParts><fromPart part="amount" toVariable="x"/></fromParts></receive>
SA00056 SA00062 | <pick createInstance="yes"><onMessage partnerLink="client" operation="tell" variable="out"><empty/></onMessage><onAlarm><for>'PT1S'</for><empty/></onAlarm></pick>
SA00058 | <receive partnerLink="client" operation="tell" variable="x"/>
SA00059 | <reply partnerLink="client" operation="buy" variable="out"><toParts><toPart part="amount" fromVariable="x"/></toParts></reply>
SA00061 | <scope><messageExchanges><messageExchange name="m"/></messageExchanges><reply partnerLink="client" operation="buy" variable="out" messageExchange="m"/></scope>
SA00063 | <pick><onMessage partnerLink="client" operation="tell" variable="out"><fromParts><fromPart part="amount" toVariable="x"/></fromParts><empty/></onMessage></pick>
SA00064 SA00066 | <flow><links>{link a}{link a}</links><empty>{from a}</empty></flow>
SA00065 | <empty>{from a}</empty>
SA00067 | <flow><links>{link a}{link b}</links><empty><sources><source linkName="a"/><source linkName="b"/></sources></empty><empty><targets><target linkName="a"/><target linkName="b"/></targets></empty></flow>
SA00066 SA00068 SA00069 | <flow><links>{link a}</links><empty><sources><source linkName="a"/><source linkName="a"/></sources></empty><empty><targets><target linkName="a"/><target linkName="a"/></targets></empty></flow>
SA00070 | <flow><links>{link a}</links><empty>{from a}</empty>{while $x}<empty>{to a}</empty></while></flow>
SA00071 | <flow><links>{link a}</links><empty>{from a}</empty><scope><faultHandlers><catchAll><empty>{to a}</empty></catchAll></faultHandlers><empty/></scope></flow>
SA00072 | <flow><links>{link a}</links><sequence><empty>{to a}</empty><empty>{from a}</empty></sequence></flow>
SA00076 | <forEach counterName="i" parallel="no"><startCounterValue>1</startCounterValue><finalCounterValue>1</finalCounterValue><scope><variables><variable name="i" type="xsd:int"/></variables><empty/></scope></forEach>
SA00077 | <scope><faultHandlers><catchAll><compensateScope target="b"/></catchAll></faultHandlers><scope name="a"><scope name="b"><empty/></scope></scope></scope>
SA00078 | <scope><faultHandlers><catchAll><compensateScope target="a"/></catchAll></faultHandlers><scope name="a"><empty/></scope></scope>
SA00079 | <scope><terminationHandler><scope><compensationHandler><empty/></compensationHandler><empty/></scope></terminationHandler><empty/></scope>
SA00080 SA00083 | <scope><faultHandlers/><eventHandlers/><empty/></scope>
SA00081 | <scope><faultHandlers><catch faultVariable="f"><empty/></catch></faultHandlers><empty/></scope>
SA00082 | <flow><links>{link a}{link b}</links><scope><sequence><empty>{from a}</empty><empty>{to b}</empty></sequence></scope><scope><empty>{to a}{from b}</empty></scope></flow>
SA00084 | <scope><eventHandlers><onEvent partnerLink="supplier" operation="tell" variable="e" messageType="s:price"><scope><empty/></scope></onEvent></eventHandlers><empty/></scope>
SA00085 | <scope><eventHandlers><onEvent partnerLink="client" operation="tell" messageType="s:price"><fromParts><fromPart part="amount" toVariable="e"/></fromParts><scope><empty/></scope></onEvent></eventHandlers><empty/></scope>
SA00086 SA00087 SA00095 | <scope><eventHandlers><onEvent partnerLink="client" operation="tell" variable="e" messageType="s:order"><scope><variables><variable name="e" type="xsd:int"/></variables><empty/></scope></onEvent></eventHandlers>{$x := $e}</scope>
SA00061 SA00087 SA00088 SA00089 SA00090 | <scope><eventHandlers><onEvent partnerLink="client" operation="tell" variable="e" messageExchange="m"><correlations><correlation set="c"/></correlations><scope><empty/></scope></onEvent></eventHandlers><empty/></scope>
SA00091 | <scope isolated="yes"><scope isolated="yes"><empty/></scope></scope>
SA00092 | <scope name="a"><empty/></scope><flow><scope name="a"><empty/></scope></flow>
SA00093 | <scope><faultHandlers>{catch s:a}<empty/></catch>{catch s:a}<exit/></catch></faultHandlers><empty/></scope>
"#;

#[test]
fn each_body_breaks_its_rules_and_no_others() {
    for (rules, body) in BODIES.trim().lines().map(|line| line.split_once(" | ").unwrap()) {
        assert_eq!(broken(&load(&text(body)).unwrap()), rules.trim_matches('-'), "{body}");
    }
}

#[test]
fn edits_of_the_frame_and_of_the_wsdl_break_their_rules() {
    let (more, start) = (
        "<!-- more -->",
        r#"<receive partnerLink="client" operation="buy" variable="in" createInstance="yes"/>"#,
    );
    let cases = [
        (
            "SA00001",
            more,
            r#"<portType name="P"><operation name="o"><output message="s:price"/></operation></portType>"#,
        ),
        (
            "SA00002",
            "</portType>",
            r#"<operation name="tell"><input message="s:order"/></operation></portType>"#,
        ),
        ("SA00011", r#"<import namespace="urn:shop""#, r#"<import namespace="urn:other""#),
        ("SA00012", r#"<import namespace="urn:shop""#, "<import"),
        ("SA00013", r#"importType="http"#, r#"importType="ftp"#),
        ("SA00014", more, r#"<message name="price"/>"#),
        ("SA00015", r#"createInstance="yes""#, ""),
        ("SA00019", more, r#"<vprop:property name="p"/>"#),
        (
            "SA00020",
            more,
            r#"<vprop:propertyAlias propertyName="s:amount" messageType="s:order"/>"#,
        ),
        (
            "SA00022",
            more,
            r#"<vprop:propertyAlias propertyName="s:amount" messageType="s:price" part="amount"/>"#,
        ),
        ("SA00026", "<from>0</from>", "<from>current-dateTime()</from>"),
        (
            "SA00029",
            r#"part="amount"/>"#,
            r#"part="amount"><vprop:query>$x</vprop:query></vprop:propertyAlias>"#,
        ),
        (
            "SA00045",
            r#"property name="amount" type="xsd:int""#,
            r#"property name="amount" element="s:order""#,
        ),
        ("SA00056", "<sequence>", "<sequence><empty/>"),
        (
            "SA00057",
            start,
            &format!(
                r#"<flow>{start}<receive partnerLink="client" operation="tell" variable="out" createInstance="yes"><correlations><correlation set="deal" initiate="join"/></correlations></receive></flow>"#
            ),
        ),
    ];
    for (rule, old, new) in cases {
        let project = Project::copy_of(&checkout("tests/language"));
        project.write("shop.wsdl", project.read("shop.wsdl").replacen(old, new, 1));
        let document = parse_in(&project.path(""), &text("").replacen(old, new, 1));
        assert_eq!(broken(&Process::new(document, None).unwrap()), rule);
    }
}

#[test]
fn a_mutant_breaks_the_same_rule_as_an_overlay_and_as_text() {
    let process = load(&text(
        r#"<scope><faultHandlers><catchAll><compensateScope target="a"/></catchAll></faultHandlers>
        <flow><links>{link a}</links><sequence>
          <scope name="a">{from a}<compensationHandler><empty/></compensationHandler><empty/></scope>
          {if $x}<empty/><else><empty>{to a}</empty></else></if>
        </sequence></flow></scope>"#,
    ))
    .unwrap();
    let (baseline, mut seen) = (rules::Baseline::new(&process), Vec::new());
    for mutant in Catalogue::choose(None, &[]).unwrap().mutants(&process).unwrap() {
        let [overlay, text] = [mutant.apply(&process.document), mutant.reparse(&process.document)]
            .map(|document| {
                let found = baseline.check_change(&process.with_document(document.unwrap()));
                found.map(|found| (found.rule.unwrap(), found.message.clone()))
            });
        assert_eq!(overlay, text, "{}", mutant.id());
        seen.extend(overlay.map(|found| found.0));
    }
    for rule in ["SA00066", "SA00072", "SA00078"] {
        assert!(seen.contains(&rule), "{seen:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn betsys_invalid_processes_break_their_rules_and_its_valid_ones_none() {
    for list in ["static.json", "cases.json"] {
        let folder = shared("conformance");
        let cases: Vec<serde_json::Value> =
            serde_json::from_slice(&std::fs::read(folder.join(list)).unwrap()).unwrap();
        for case in cases {
            let found = broken(
                &Process::load(&folder.join(case["process"].as_str().unwrap()), None).unwrap(),
            );
            assert!(
                case["rule"].as_str().map_or(found.is_empty(), |rule| found.contains(rule)),
                "{}: {found}",
                case["process"]
            );
        }
    }
}
