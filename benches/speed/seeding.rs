//! Faults of four kinds, seeded anywhere in a process.

use bpelmorph::xml::Tag;
use bpelmorph::{bpel, values};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use regex::Regex;

pub const KINDS: [&str; 4] = ["wrong-formula", "extra-term", "wrong-field", "missing-step"];

/// A file of at most `count` faults of each kind, each in another place and named after its kind.
pub fn faults(process: Tag, count: usize, seed: u64) -> String {
    let rng = &mut values::rng(seed);
    let operand = r"\$[\w.]+(/[\w:@]+(\[[^\]]*\])?)*";
    let in_arithmetic = format!(r"({operand}) (?:[-+*]|div|[<>]=?) |[-+*] ({operand})");
    let in_arithmetic = Regex::new(&in_arithmetic).unwrap();
    let numbers = |text: &str| {
        let found = in_arithmetic.captures_iter(text);
        found.map(|it| it.get(1).or(it.get(4)).unwrap().range()).collect_vec()
    };
    let expressions = bpel::walk(process)
        .filter(|tag| matches!(tag.local(), "from" | "condition") && !drives_a_loop(*tag))
        .map(|tag| (tag, tag.text().trim().to_string()))
        .filter(|(tag, text)| bpel::holds_expression(*tag) && !numbers(text).is_empty())
        .collect_vec();
    // What a fault brings in is a number of the first request, which every statement can read.
    let request = bpel::walk(process).find_map(|tag| tag.attribute("variable")).unwrap_or_default();
    let fields = expressions.iter().flat_map(|(_, it)| numbers(it).into_iter().map(|at| &it[at]));
    let fields = fields.filter(|field| field.starts_with(&format!("${request}.")));
    let fields = fields.map(|field| field.replace("[$i]", "[1]")).unique().collect_vec();
    let mut faults = Vec::new();
    for kind in &KINDS[..3] {
        for (tag, text) in expressions.sample(rng, count).collect_vec() {
            // An operand that only carries a sum along is the last choice.
            let numbers = numbers(text);
            let of_messages = numbers.iter().filter(|&at| text[at.clone()].contains('.'));
            let at = of_messages.collect_vec().choose(rng).map_or(&numbers[0], |at| at).clone();
            let own = &text[at.clone()];
            let others = fields.iter().filter(|field| *field != own).collect_vec();
            let Some(other) = others.choose(rng) else { continue };
            let mut text = text.clone();
            match (*kind, tag.local()) {
                ("wrong-formula", _) => {
                    let formulas = ["(# * #)", "floor(# div 3)", "(100 - #)", "(2 * # + 1)"];
                    text.replace_range(at, &formulas.choose(rng).unwrap().replace('#', own));
                }
                ("extra-term", "from") => text += &format!(" + {other}"),
                ("extra-term", _) => text.replace_range(at, &format!("({own} + {other} mod 20)")),
                _ => text.replace_range(at, other),
            }
            faults.push((*kind, *tag, format!("text = '''{text} '''")));
        }
    }
    let steps = bpel::walk(process).filter(|tag| {
        let has_company = |outer: Tag| bpel::activities(outer).count() > 1;
        matches!(tag.local(), "assign" | "invoke")
            && tag.parent().is_some_and(has_company)
            && !bpel::walk(*tag).any(drives_a_loop)
    });
    let steps = steps.collect_vec();
    faults.extend(steps.sample(rng, count).map(|tag| (KINDS[3], *tag, "delete = true".into())));
    let entry = |(index, (kind, tag, edit)): (usize, (&str, Tag, String))| {
        let place = path(tag);
        format!("[[fault]]\nname = '{kind}-{index}'\nabout = ''\nselect = '{place}'\n{edit}\n")
    };
    faults.into_iter().enumerate().map(entry).collect()
}

/// Whether it is a loop's condition, or the source of a copy within the loop to what that reads.
/// A fault there would seldom let the process end.
fn drives_a_loop(tag: Tag) -> bool {
    let target = tag.parent().and_then(|copy| copy.child("to"));
    let target = target.map(|to| to.attribute("variable").map_or(to.text(), Into::into));
    let loops = tag.ancestors().filter(|outer| matches!(outer.local(), "while" | "repeatUntil"));
    loops.filter_map(|outer| outer.child("condition")).any(|condition| {
        condition == tag || target.as_ref().is_some_and(|it| condition.text().contains(it.trim()))
    })
}

fn path(tag: Tag) -> String {
    let Some(parent) = tag.parent() else { return "/process".into() };
    let position = parent.named(tag.local()).position(|sibling| sibling == tag).unwrap();
    format!("{}/{}[{}]", path(parent), tag.local(), position + 1)
}
