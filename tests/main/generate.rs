//! `generate`, through the binary.

mod attack;

use serde_json::Value;

use crate::support::{Project, checkout, shared};
use crate::tiny::{each, tiny};

const RECORD: &str = r#"<types><xsd:schema targetNamespace="urn:tiny">
    <xsd:complexType name="Record"><xsd:sequence>
      <xsd:element name="a" type="xsd:int"/>
      <xsd:element name="b" type="xsd:int"/>
      <xsd:element name="price" type="xsd:decimal"/>
      <xsd:element name="ratio" type="xsd:double"/>
      <xsd:element name="word" type="xsd:string"/>
      <xsd:element name="flag" type="xsd:boolean"/>
      <xsd:element name="extra" type="xsd:unsignedByte" minOccurs="0"/>
      <xsd:element name="item" type="xsd:byte" minOccurs="0" maxOccurs="unbounded"/>
      <xsd:element name="box" type="t:Box" minOccurs="0"/>
    </xsd:sequence></xsd:complexType>
    <xsd:complexType name="Box"><xsd:sequence>
      <xsd:element name="c" type="xsd:int"/>
      <xsd:element name="lid"><xsd:complexType><xsd:sequence>
        <xsd:element name="d" type="xsd:int"/>
      </xsd:sequence></xsd:complexType></xsd:element>
    </xsd:sequence></xsd:complexType>
  </xsd:schema></types>
  <message name="sorry"><part name="why" type="xsd:int"/></message>
  <message name="question"><part name="p" type="t:Record"/>"#;
const SAMPLE: &str = "<p xmlns=''><a>1</a><b>2</b><price>3</price><ratio>4</ratio><word>w</word>\
    <flag>true</flag><extra>5</extra><box><c>6</c><lid><d>7</d></lid></box></p><n>";

/// A tiny project whose question also has the record `$in.p`, and whose operation has a fault.
fn project(body: &str) -> Project {
    let project = tiny(body, &["1,any,-"]);
    let output = r#"<output message="t:answer"/>"#;
    project
        .edit("tiny.wsdl", r#"<message name="question">"#, RECORD)
        .edit("tiny.wsdl", output, &format!(r#"{output}<fault name="sorry" message="t:sorry"/>"#))
        .edit("tiny.bpts", "<n>", SAMPLE);
    project
}

/// Generates for one variant, which must have survived, and gives what kills it. The written suite
/// must bear that out.
#[track_caller]
fn witness(project: &Project, variant: &str, budget: u64) -> Option<String> {
    assert_eq!(each(&project.analyse_variants(&[variant], ""), "status"), ["alive"]);
    let generated = project.json(&format!("generate . --mutant-files variants --budget {budget}"));
    let witness = generated["survivors"][0]["witness"].as_str().map(String::from);
    let again = project.json("analyze . --suite bpelmorph-out/suite.bpts --mutant-files variants");
    assert_eq!(each(&again, "status"), [if witness.is_some() { "killed" } else { "alive" }]);
    witness
}

#[test]
fn rare_conditions_are_met_exactly() {
    let when = |condition: &str| format!("{{if {condition}}}{{$out.r := 1}}</if>");
    let cases = [
        (when("7 * $in.n - 5 = 864197518"), "<n>123456789</n>"),
        (when("1000003 * $in.p/a + 999983 * $in.p/b = 41 and $in.p/a > 0"), "<a>"),
        (
            when("$in.p/a + $in.p/b = 1000000 and $in.p/a - $in.p/b = 246912"),
            "<a>623456</a><b>376544</b>",
        ),
        (
            format!(
                "{{$x := 3 * $in.n}}{{$y := $x + $in.p/a}}{{if $y = 900001}}{}</if>",
                when("$in.p/a - $in.n = 100001")
            ),
            "<n>200000</n>",
        ),
        (when("$in.p/price * 4 = 49382.68"), "<price>12345.67</price>"),
        (when("concat('#', $in.p/word) = '#open sesame'"), "<word>open sesame</word>"),
        (when("count($in.p/item[. * 2 = 154]) > 1"), "<item>77</item><item>77</item>"),
        (when("$in.p/b != 7 and not($in.p/b &lt; 7 or $in.p/b > 7)"), "<b>+"),
    ];
    for (change, expected) in cases {
        let found =
            witness(&project("{$out.r := 0}"), &format!("{{$out.r := 0}}{change}"), 100_000);
        assert!(found.as_ref().is_some_and(|it| it.contains(expected)), "{change}: {found:?}");
    }
}

#[test]
fn partners_that_no_test_calls_give_answers_faults_and_delays() {
    let body = |rare: &str| format!("{{$out.r := 0}}{{if $in.n = 5000}}{rare}</if>");
    let caught = |value| {
        format!(
            r#"<scope><faultHandlers><catch faultName="t:sorry" faultVariable="f" faultMessageType="t:sorry">{{$out.r := $f.why + {value}}}</catch></faultHandlers>{{ask right}}</scope>"#
        )
    };
    let undeclared = |value| {
        format!(
            r#"<scope><faultHandlers><catch faultName="t:other">{{$out.r := {value}}}</catch></faultHandlers>{{ask right}}</scope>"#
        )
    };
    let late = |time| {
        format!(
            "<scope><eventHandlers><onAlarm><for>'{time}'</for><scope>{{$y := 1}}</scope></onAlarm></eventHandlers>{{ask right}}</scope>"
        )
    };
    let answered = |sign| {
        format!("<sequence>{{ask right}}{{$out.r := number($out.r {sign} 70000)}}</sequence>")
    };
    let timed = |time| format!("<sequence>{}{{$out.r := $y}}</sequence>", late(time));
    let cases = [
        (answered(">"), answered(">="), "<r>70000</r>"),
        (caught(1), caught(2), "the fault `sorry`"),
        (undeclared(1), undeclared(2), "the fault `other`"),
        (timed("PT4S"), timed("PT8S"), "right answers `ask` after"),
    ];
    for (original, variant, expected) in cases {
        let project = project(&body(&original));
        let (suite, track) = (project.read("tiny.bpts"), r#"<partnerTrack name="right""#);
        let (before, after) = (suite.find(track).unwrap(), suite.find("</testCase>").unwrap());
        project.write("tiny.bpts", [&suite[..before], &suite[after..]].concat());
        let found = witness(&project, &body(&variant), 40_000);
        assert!(found.as_ref().is_some_and(|it| it.contains(expected)), "{variant}: {found:?}");
    }
}

#[test]
fn inputs_stay_within_the_schema_and_the_domains() {
    let variant = |condition| format!("{{$out.r := 0}}{{if {condition}}}{{$out.r := 1}}</if>");
    let bounded = || project("{$out.r := 0}").with_settings("[domains]\nn = { min = 1, max = 50 }");
    assert!(witness(&bounded(), &variant("$in.n >= 50"), 4_000).unwrap().contains("<n>50</n>"));
    assert_eq!(witness(&bounded(), &variant("$in.n > 50"), 4_000), None);
    assert_eq!(witness(&bounded(), &variant("contains($in.p/extra, '256')"), 4_000), None);
}

#[test]
fn an_input_that_breaks_a_relation_is_left_out() {
    let body = |value| {
        format!(
            "{{$out.r := 0}}{{if $in.n = 500}}<sequence>{{ask left}}{{$out.r := {value}}}</sequence></if>"
        )
    };
    let project = project(&body(1)).with_settings(
        "[inputs]\nn = { from = 'client', path = '*[local-name() = \"n\"]' }\n\
         [[relation]]\nname = 'alone'\nfollow-ups.next = { n = '$source.n + 1' }\n\
         expect = '$source.lefts + $next.lefts = 0'",
    );
    assert_eq!(witness(&project, &body(2), 4_000), None);
    project.run("generate . --mutant-files variants --budget 4000").says(&["fail a relation"]);
}

#[test]
fn the_suite_is_the_same_for_any_number_of_jobs_and_keeps_the_users_tests() {
    let project =
        project("{$out.r := 0}{if $in.n > 90 and $in.p/a = 7}{$out.r := $in.p/b + 2}</if>");
    let [one, three] = [1, 3].map(|jobs| {
        project.json(&format!("generate . --budget 2000 --jobs {jobs} --out deep/{jobs}"));
        project.read(&format!("deep/{jobs}/suite.bpts"))
    });
    assert_eq!(one, three);
    assert!(one.contains(r#"name="review""#));
    let tested = project.json("test tiny.bpel --suite deep/1/suite.bpts");
    let names: Vec<_> =
        tested["tests"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(names[0], "Ask (Row 1)");
    assert!(names.len() > 1 && names[1..].iter().all(|name| name.starts_with("Kills ")));
}

#[test]
fn the_conditions_of_a_new_test_notice_its_mutants() {
    let body = |value| format!("{{$out.r := 0}}{{if $in.n = 500}}{{$out.r := {value}}}</if>");
    let project = project(&body(1));
    assert!(witness(&project, &body(2), 4_000).is_some());
    let options = "--suite bpelmorph-out/suite.bpts --mutant-files variants --oracle assertions";
    assert_eq!(each(&project.json(&format!("analyze . {options}")), "status"), ["killed"]);
}

#[test]
fn a_process_that_fails_its_suite_gets_no_tests() {
    tiny("{$out.r := 0}", &["1,5,-"]).run("generate .").exits(1).says(&["fails 1 of 1 tests"]);
}

/// The counts of `analyze` on the suite that `generate` writes.
fn after_generating(project: &Project, target: &str, suite: &str, options: &str) -> Value {
    project.json(&format!("generate {target} {suite} {options}"));
    let again = format!("analyze {target} --suite bpelmorph-out/suite.bpts --first-kill {options}");
    project.json(again.split(" --budget").next().unwrap())["summary"].take()
}

#[test]
#[ignore = "needs ../shared"]
fn no_survivor_of_mubpels_loan_approval_is_left() {
    let project = Project::copy_of(&shared("mubpel/LoanApprovalRPC"));
    let suite = "--suite loanApprovalProcess.bpts";
    let summary =
        after_generating(&project, "loanApprovalProcess.bpel", suite, "--catalogue mubpel");
    assert_eq!([&summary["killed"], &summary["equivalent"], &summary["alive"]], [54, 1, 0]);
}

#[test]
#[ignore = "slow in a debug build"]
fn asynchronous_subjects_get_tests_that_kill_what_they_claim() {
    for name in ["marketplace", "travel-reservation"] {
        let project = Project::copy_of(&checkout("corpora").join(name));
        let before = project.json("generate . --budget 20000 --out first")["summary"].take();
        let after = after_generating(&project, ".", "", "--budget 20000");
        assert!(before["newly_killed"].as_u64() > Some(0), "{name}");
        assert!(after["alive"].as_u64() <= before["undecided"].as_u64(), "{name}");
    }
}
