use bpelmorph::bpel::{self, Process};
use bpelmorph::mutation::{Catalogue, Encoder, Selection, read_faults, read_files};
use bpelmorph::xml::{escape_text, ns};
use itertools::Itertools;

use super::{assert_text_is_overlay, mutants_by, process_from, process_with};
use crate::support::{Project, checkout};

#[track_caller]
fn assert_rewrites(code: &str, condition: &str, expected: &[&str]) {
    let process =
        process_with(&format!("<if><condition>{}</condition><exit/></if>", escape_text(condition)));
    let mutants = mutants_by(code, &process);
    mutants.iter().for_each(|mutant| assert_text_is_overlay(mutant, &process.document));
    let found = mutants.iter().map(|mutant| mutant.replacement(&process.document)).collect_vec();
    assert_eq!(found, expected);
    assert!(mutants.iter().all(|mutant| mutant.original(&process.document) == condition));
}

#[test]
fn another_operator_keeps_its_operands() {
    let outer = ["$a - $b * $c", "$a * ($b * $c)", "$a div ($b * $c)", "$a mod ($b * $c)"];
    let inner = ["$a + ($b + $c)", "$a + ($b - $c)", "$a + $b div $c", "$a + $b mod $c"];
    assert_rewrites("EAA", "$a + $b * $c", &[outer, inner].concat());
    assert_rewrites("ELL", "$a or $b and $c", &["$a and ($b and $c)", "$a or ($b or $c)"]);
    assert_rewrites("ELL", "$a and $b and $c", &["$a and $b or $c", "($a or $b) and $c"]);
    assert_rewrites("ESA", "$a - $b - $c", &["$c - ($a - $b)", "$b - $a - $c"]);
}

#[test]
fn a_new_part_gets_the_parentheses_that_it_needs() {
    assert_rewrites("EIU", "$a + $b = 1", &["-($a + $b) = 1", "$a + $b = -1"]);
    assert_rewrites("EIN", "$a or $b", &["not($a or $b)"]);
    assert_rewrites("EEU", "2 * -($a + $b)", &["2 * ($a + $b)"]);
    assert_rewrites("EAP", "count($a)", &["(count($a) * ((count($a) >= 0) - (count($a) < 0)))"]);
}

#[test]
fn tokens_never_run_together() {
    assert_rewrites("EAA", "$a*b", &["$a+b", "$a - b", "$a div b", "$a mod b"]);
    assert_rewrites("EIU", "$a -1", &["-($a -1)", "$a - -1"]);
    assert_rewrites("EDP", "$a/b[1]div 2", &["$a/b div 2"]);
    assert_rewrites(
        "CCO",
        "$a and(1)",
        &["true() and(1)", "false() and(1)", "$a and true()", "$a and false()"],
    );
    assert_rewrites("EAA", "$a/* | $a-1", &[]);
}

#[test]
fn constants_change_by_their_value() {
    assert_rewrites("ECN", "1.1", &["2.1", "0.1", "11", "0"]);
    assert_rewrites("ECN", "0.0", &["1", "-1"]);
    assert_rewrites(
        "ESC",
        "$a = \"it's\" or $a = '7'",
        &["$a = \"it'sX\" or $a = '7'", "$a = \"it's\" or $a = '8'"],
    );
}

#[test]
fn clauses_are_what_and_or_and_not_join() {
    let clauses = [
        "not(true()) or $b[c and d]",
        "not(false()) or $b[c and d]",
        "not($a) or true()",
        "not($a) or false()",
    ];
    assert_rewrites("CCO", "not($a) or $b[c and d]", &clauses);
}

#[track_caller]
fn assert_written(code: &str, body: &str, expected: &str) {
    let process = process_with(body);
    let mutant = &mutants_by(code, &process)[0];
    assert_text_is_overlay(mutant, &process.document);
    assert_eq!(mutant.text(&process.document), process_with(expected).document.file().text);
}

#[test]
fn only_the_change_is_written() {
    for (code, before, after) in [
        ("ELL", "$a &#60; 1\r\n and <!-- é --> $b > 2", "$a &#60; 1\r\n or <!-- é --> $b > 2"),
        ("ERR", "<![CDATA[$a = 1]]>", "<![CDATA[$a < 1]]>"),
        ("EIN", "<![CDATA[$a < 1]]>", "<![CDATA[not($a < 1)]]>"),
        ("EIN", "\r\n$a or\r\n$b\r\n", "\r\nnot($a or\r\n$b)\r\n"),
    ] {
        let [before, after] =
            [before, after].map(|text| format!("<if><condition>{text}</condition><exit/></if>"));
        assert_written(code, &before, &after);
    }
    assert_written(
        "AIS",
        "<scope isolated = 'yes' ><exit/></scope>",
        "<scope isolated = 'no' ><exit/></scope>",
    );
    assert_written("ASF", "<sequence\r\n><exit/></sequence >", "<flow\r\n><exit/></flow >");
}

#[test]
fn a_deletion_leaves_valid_syntax() {
    let handled =
        "<scope><faultHandlers><catchAll><exit/></catchAll></faultHandlers><exit/></scope>";
    assert_written("XMF", handled, "<scope><exit/></scope>");
    assert_written("XER", "<flow><rethrow/></flow>", "<flow><empty/></flow>");
    assert_written("XER", "<flow><rethrow/><exit/></flow>", "<flow><exit/></flow>");
}

#[test]
fn prefixes_and_entities_do_not_disturb_an_edit() {
    let process = process_from(&format!(
        "<!DOCTYPE p [<!ENTITY limit '10 + 5'><!ENTITY step '<b:exit/>'>]>
         <b:process name='p' xmlns:b='{0}' xmlns='urn:other'><b:sequence>&step;
         <while xmlns='{0}'><condition>&limit; > 2</condition><c:exit xmlns:c='{0}'/></while>
         <b:if><b:condition>1<b:documentation>or</b:documentation> = 2</b:condition><b:rethrow/></b:if>
         </b:sequence></b:process>",
        ns::BPEL
    ));
    let mutants = Catalogue::built_in().unwrap().mutants(&process).unwrap();
    assert!(mutants.len() > 50);
    mutants.iter().for_each(|mutant| assert_text_is_overlay(mutant, &process.document));
}

#[test]
fn a_file_keeps_its_encoding_and_its_mark() {
    let utf_16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    type Encode = fn(&str) -> Vec<u8>;
    let encodings: [(&str, Encode); 3] = [
        ("UTF-8", |text| format!("\u{feff}{text}").into_bytes()),
        ("ISO-8859-1", |text| text.chars().map(|character| character as u8).collect()),
        ("UTF-16", utf_16),
    ];
    for (label, encode) in encodings {
        let body =
            process_with("<!-- año -->\r\n<if><condition>$a and 'é'</condition><exit/></if>");
        let text =
            format!("<?xml version='1.0' encoding='{label}'?>\r\n{}", body.document.file().text);
        let project = Project::empty();
        let process =
            Process::load(&project.write("p.bpel", encode(&text)).path("p.bpel"), None).unwrap();
        let mutated = mutants_by("ELL", &process)[0].text(&process.document);
        let bytes = Encoder::of(&process.document).unwrap().encode(&mutated);
        assert_eq!(bytes, encode(&text.replace(" and ", " or ")), "{label}");
    }
}

const STATEMENTS: &str = "<if name='If'><condition>$a &lt; 1</condition>
  <sequence name='Then'><assign name='Set'><copy><from>2</from><to>$a</to></copy></assign><wait name='Wait'/></sequence>
  <else><throw name='Throw'/></else></if>";

#[test]
fn the_fault_is_the_nearest_statement_or_the_parent_of_what_is_gone_even_in_a_ready_made_file() {
    let (process, project) = (process_with(STATEMENTS), Project::empty());
    let (original, mutants) =
        (&process.document, Catalogue::load("mubpel").unwrap().mutants(&process).unwrap());
    for (id, line, statement) in [
        ("ERR-1-2", 3, "condition"),
        ("ECN-2-1", 4, "Set"),
        ("AEL-3-1", 4, "Then"),
        ("AEL-5-1", 5, "If"),
        ("AIE-1-1", 5, "If"),
        ("ASI-1-1", 4, "Then"),
        ("ASF-1-1", 4, "Then"),
        ("CFA-4-1", 4, "exit"),
    ] {
        let made = mutants.iter().find(|mutant| mutant.id() == id).unwrap();
        project.write(format!("{id}/{id}.bpel"), made.text(original));
        let read = &read_files(&project.path(id), original).unwrap()[0];
        for mutant in [made, read] {
            let document = mutant.apply(original).unwrap();
            let faults = mutant.faults(original).into_iter().map(|id| document.tag(id));
            let names =
                faults.map(|tag| tag.attribute("name").unwrap_or(tag.local())).collect_vec();
            assert_eq!((mutant.id().as_str(), mutant.line, names), (id, line, vec![statement]));
        }
        assert_eq!(
            (&read.operator, read.original(original)),
            (&made.operator, made.original(original))
        );
    }
}

#[test]
fn a_malformed_file_is_a_mutant_with_an_error() {
    let (process, project) = (process_with(STATEMENTS), Project::empty());
    project.write("broken.bpel", "<process>").write("notes.txt", "");
    let [mutant] = &read_files(&project.path(""), &process.document).unwrap()[..] else { panic!() };
    assert!(mutant.apply(&process.document).unwrap_err().message.contains("malformed"));
}

#[test]
fn every_mutant_and_seeded_fault_of_the_corpora_is_written_as_it_is_overlaid() {
    let folders = checkout("corpora").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for folder in folders.filter(|folder| folder.join("faults.toml").exists()) {
        let settings = bpelmorph::settings::Settings::read(&folder.join("bpelmorph.toml")).unwrap();
        let process = Process::load(settings.process.as_ref().unwrap().get_ref(), None).unwrap();
        let faults = read_faults(&folder.join("faults.toml"), &process)
            .unwrap_or_else(|error| panic!("{error}"));
        let sample = |order| Selection {
            order: Some(order),
            sample: "20".parse().ok(),
            ..Selection::default()
        };
        let sampled = [1, 3]
            .into_iter()
            .flat_map(|order| sample(order).mutants(&settings, &process, 1).unwrap());
        for mutant in faults.into_iter().chain(sampled) {
            assert_text_is_overlay(&mutant, &process.document);
            let document = mutant.apply(&process.document).unwrap();
            let mut expressions =
                bpel::walk(document.root()).filter(|tag| bpel::holds_expression(*tag));
            assert!(expressions.all(|tag| bpel::expression(tag).is_ok()), "{}", mutant.id());
        }
    }
}
