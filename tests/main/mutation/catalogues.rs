use bpelmorph::diagnostic::Result;
use bpelmorph::mutation::{Catalogue, Mutant};
use bpelmorph::xml::ns;
use itertools::Itertools;

use super::{assert_text_is_overlay, ids, mutants_by, process_from, process_with};
use crate::support::Project;

const BODY: &str = "<invoke name='Call' operation='a&amp;b'/>
<if><condition>floor($a) + 1 = 'low'</condition><exit/><else><rethrow/></else></if>";

fn own(toml: &str) -> Result<Catalogue> {
    let project = Project::empty();
    project.write("own.toml", toml).write("more/base.toml", "include = ['gamera']");
    Catalogue::load(project.path("own.toml").to_str().unwrap())
}

fn own_mutants(keys: &str) -> Result<Vec<Mutant>> {
    own(&format!("[[operator]]\ncode = 'OWN'\n{keys}"))?.mutants(&process_with(BODY))
}

#[test]
fn the_published_catalogues_have_their_sizes() {
    assert_eq!(
        ["mubpel", "gamera"].map(|name| Catalogue::load(name).unwrap().operators.len()),
        [33, 26]
    );
}

#[test]
fn the_default_leaves_out_duplicates_and_the_rest_keep_their_ids() {
    let process = process_with(BODY);
    let default = ids(&Catalogue::load("default").unwrap().mutants(&process).unwrap());
    let of = |code| default.iter().filter(move |id| id.starts_with(code)).collect_vec();
    assert_eq!(of("ERR"), ["ERR-1-1", "ERR-1-5"]);
    assert_eq!(of("EAN"), ["EAN-1-1"]);
    assert_eq!(of("AEL"), ["AEL-1-1", "AEL-2-1", "AEL-3-1"]);
    assert!(of("C").is_empty());
    assert_eq!(mutants_by("err", &process).len(), 5);
}

#[test]
fn an_operator_is_a_selector_and_an_edit() {
    for (keys, original, replacement) in [
        (
            "select = '//call/@name'\none-of = ['floor', 'round']",
            "floor($a) + 1 = 'low'",
            "round($a) + 1 = 'low'",
        ),
        (
            "select = '//arithmetic'\nreplace = '{.} * 2'",
            "floor($a) + 1 = 'low'",
            "(floor($a) + 1) * 2 = 'low'",
        ),
        ("select = '//condition'\ntext = \"'{{<}}'\"", "floor($a) + 1 = 'low'", "'{<}'"),
        (
            "select = '//invoke/@operation'\nreplace = '{.}<'",
            "operation=\"a&b\"",
            "operation=\"a&b<\"",
        ),
        ("select = '//invoke/@name'\ndelete = true", "name=\"Call\"", ""),
        ("select = '//exit'\nset = { name = '\"' }", "", "name=\"\"\""),
        (
            "select = '//exit'\ninsert-after = '<empty name=\"{//@operation}\"/>'",
            "<exit/>",
            "<exit/> <empty name=\"a&amp;b\"/>",
        ),
        (
            "select = '//exit'\nreplace = '<flow>{.}{.}</flow>'",
            "<exit/>",
            "<flow><exit/><exit/></flow>",
        ),
    ] {
        let (mutants, process) = (own_mutants(keys).unwrap(), process_with(BODY));
        assert_eq!(ids(&mutants), ["OWN-1-1"]);
        assert_text_is_overlay(&mutants[0], &process.document);
        assert_eq!(mutants[0].original(&process.document), original);
        assert_eq!(mutants[0].replacement(&process.document), replacement);
    }
}

#[test]
fn new_xml_takes_the_prefix_of_the_process_but_a_literal_does_not() {
    let process = process_from(&format!("<b:process xmlns:b='{}'><b:exit/></b:process>", ns::BPEL));
    let toml = "[[operator]]\ncode = 'OWN'\nselect = '//exit'\nreplace = '<from><literal><a/></literal></from>'";
    let mutants = own(toml).unwrap().mutants(&process).unwrap();
    assert_eq!(
        mutants[0].replacement(&process.document),
        "<b:from><b:literal><a/></b:literal></b:from>"
    );
}

#[test]
fn a_catalogue_includes_others_once() {
    let catalogue =
        own("include = ['more/base.toml', 'mubpel']\n[[leave-out]]\noperators = ['ISV']");
    assert_eq!(catalogue.unwrap().operators.len(), 33);
}

#[test]
fn a_mistake_in_an_operator_is_shown_at_its_line() {
    for (keys, line, message) in [
        ("select = '//invoke['\ndelete = true", 3, ""),
        ("select = '//invoke'\ndelte = true", 4, "did you mean `delete`"),
        ("select = '//invoke'", 3, "exactly one edit"),
        ("select = 'count(//invoke)'\ndelete = true", 3, "not a node-set"),
        ("select = '//invoke'\nreplace = '<a>'", 4, "malformed XML"),
        ("select = '//invoke'\nreplace = '<a/><b/>'", 4, "not one element"),
        ("select = '//invoke'\nreplace = '{.'", 4, "no partner"),
        ("select = '//invoke'\nrename = 'a b'", 3, "cannot be used as a name"),
        ("select = '//number'\nreplace = '1 +'", 3, "does not fit the expression on line 4"),
        ("select = '//number'\nrename = 'a'", 3, "`rename` does not fit"),
        ("select = '//@is-start'\ndelete = true", 3, "does not fit"),
        ("select = '//exit'\nswap = '//invoke'", 3, "same parent"),
        ("select = '//else'\ndelete = true\nalso = [{ at = '*', rename = 'exit' }]", 5, "overlaps"),
    ] {
        let error = own_mutants(keys).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!(error.place.as_ref().unwrap().line(), line, "{error}");
    }
}

#[test]
fn a_mistake_in_a_catalogue_is_named() {
    for (toml, message) in [
        ("include = ['own.toml']", "includes itself"),
        ("include = ['mubple']", "did you mean `mubpel`"),
        (
            "include = ['mubpel']\n[[operator]]\ncode = 'ERR'\nselect = '/*'\ndelete = true",
            "is taken",
        ),
        (
            "[[operator]]\ncode = '../x'\nselect = '/*'\ndelete = true",
            "cannot be part of a mutant's id",
        ),
        ("", "no operators"),
    ] {
        let error = own(toml).err().unwrap().to_string();
        assert!(error.contains(message) && error.contains("own.toml"), "{error}");
    }
}
