//! Whatever is made or shrunk is valid, and shrinking finds exact borders.

use super::*;
use crate::schema::tests::{ORDERS, schema};
use crate::xml::{Element, Name};

type Property = fn(&Text) -> bool;

fn built_in(schema: &Schema, local: &str) -> TypeId {
    schema.named_type(Name::new(crate::xml::ns::XSD, local)).unwrap()
}

fn domain(toml: &str) -> Domain {
    toml::from_str(toml).unwrap()
}

#[test]
fn every_tree_that_is_made_or_shrunk_is_valid() {
    let schema = schema(ORDERS);
    let values = Values::new(&schema, ["10000".into(), "low".into(), "2.5".into()]);
    for element in schema.global_elements().into_iter().filter(|&it| !schema[it].is_abstract) {
        let name = schema[element].name;
        let check = |tree: &Element| {
            let reread = Element::parse(&tree.to_string()).unwrap();
            assert_eq!(schema.validate(&reread, element), Ok(()), "{tree}");
        };
        check(&values.minimal(name, element));
        check(&values.fullest(name, element));
        for seed in 0..30 {
            let tree = values.random(name, element, &mut rng(seed), seed as usize);
            assert_eq!(tree, values.random(name, element, &mut rng(seed), seed as usize));
            check(&tree);
            if seed % 10 == 5 {
                check(&values.shrink(&tree, element, |it| it.weight() >= tree.weight() / 2));
            }
        }
    }
}

#[test]
fn every_simple_type_gives_valid_texts() {
    let schema = schema(ORDERS);
    let values = Values::new(&schema, ["7".into(), "2021-02-28".into()]);
    for ty in schema.types().filter(|&ty| schema[ty].simple.is_some()) {
        let (space, rng) = (values.space(ty), &mut rng(1));
        let random: Vec<_> = (0..40).map(|size| space.random(rng, size)).collect();
        let shrunk = space.shrink(&random[39], |_| true);
        for text in random.iter().chain(space.special()).chain([&space.plain("label"), &shrunk]) {
            assert_eq!(schema.validate_text(&text.as_str(), ty).err(), None, "{:?}", schema[ty]);
        }
    }
}

#[test]
fn the_minimal_tree_is_readable_and_the_fullest_has_every_optional_part() {
    let schema = schema(ORDERS);
    let (values, name) = (Values::new(&schema, []), Name::unqualified("order"));
    let order = schema.element(name).unwrap();
    assert_eq!(
        values.minimal(name, order).to_string(),
        r#"<order id="1"><customer>customer</customer><cash>true</cash></order>"#
    );
    let leaves = values.leaves(&values.fullest(name, order), order);
    assert_eq!(
        leaves.iter().map(|leaf| leaf.location.as_str()).collect::<Vec<_>>(),
        ["@id", "customer", "line/@unit", "line", "cash", "note"]
    );
}

#[test]
fn a_value_shrinks_to_the_exact_border() {
    let schema = Schema::default();
    let values = Values::new(&schema, []);
    let cases: [(_, _, Property, _); 6] = [
        ("int", "918273", |it| it.to_number() > 10_000.0, "10001"),
        ("int", "-918273", |it| it.to_number() <= -17.0, "-17"),
        ("decimal", "5000.37", |it| it.to_number() > 100.0, "100.01"),
        ("positiveInteger", "77", |_| true, "1"),
        ("date", "2031-05-06", |it| *it.as_str() >= *"2024-02-29", "2024-02-29"),
        ("string", "some & more", |it| it.as_str().contains('&'), "&"),
    ];
    for (ty, start, keeps, expected) in cases {
        let shrunk = values.space(built_in(&schema, ty)).shrink(&start.into(), keeps);
        assert_eq!(shrunk.as_str(), expected);
    }
}

#[test]
fn a_tree_shrinks_to_the_one_line_that_matters() {
    let schema = schema(ORDERS);
    let order = schema.element(Name::unqualified("order")).unwrap();
    let tree = "<order id='42'><customer>Ann</customer><line>3</line><line unit='kg'>900</line>\
        <line>4</line><cash>false</cash><note>soon</note></order>";
    let is_large = |tree: &Element| tree.elements().any(|it| it.text().to_number() >= 250.0);
    let shrunk = Values::new(&schema, []).shrink(&Element::parse(tree).unwrap(), order, is_large);
    assert_eq!(
        shrunk.to_string(),
        r#"<order id="0"><customer/><line>250</line><cash>true</cash></order>"#
    );
}

#[test]
fn hints_bring_their_neighbours_and_facets_their_ends() {
    let schema = Schema::default();
    let values = Values::new(&schema, ["100".into(), "low".into()]);
    let special = values.space(built_in(&schema, "unsignedByte")).special();
    assert_eq!(special, ["100", "101", "99", "0", "1", "255", "254"].map(Text::from));
}

#[test]
fn values_stay_within_the_domain_and_the_type() {
    let schema = Schema::default();
    let values = Values::new(&schema, ["5".into()]);
    let cases: [(_, _, Property); 5] = [
        ("byte", "min = 100\nmax = 900", |it| (100.0..=127.0).contains(&it.to_number())),
        ("string", "min = 0.5\nmax = 2", |it| (0.5..=2.0).contains(&it.to_number())),
        ("string", "values = ['low', 3]", |it| ["low", "3"].contains(&&*it.as_str())),
        ("token", "pattern = 'ES[0-9]{2}'", |it| it.weight() == 4 && it.as_str().starts_with("ES")),
        ("date", "min = 1990-01-01\nmax = 1990-12-31", |it| it.as_str().starts_with("1990")),
    ];
    for (ty, written, is_inside) in cases {
        let (space, rng) =
            (values.space_within(built_in(&schema, ty), &domain(written)), &mut rng(2));
        for text in (0..50).map(|size| space.random(rng, size)).chain([space.plain("x")]) {
            assert!(is_inside(&text), "{written}: {text}");
        }
    }
    assert!(values.space_within(built_in(&schema, "byte"), &domain("min = 200")).is_empty());
    assert!(toml::from_str::<Domain>("pattern = '(a'").is_err());
}
