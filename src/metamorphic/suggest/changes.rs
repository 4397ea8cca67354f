//! Ways to make a follow-up of a source: the six classic changes, and moves between classes.

use itertools::Itertools;

use crate::relation::{Datum, Site, Sort};
use crate::sources::Range;
use crate::xml::{Text, format_number};
use crate::xpath::syntax::quote;

/// The most values that an input is moved to.
const MAX_MOVES: usize = 4;
/// The most pairs of inputs of one type that are swapped.
const MAX_SWAPS: usize = 6;

#[derive(Clone)]
pub(super) struct Change {
    pub name: String,
    pub class: &'static str,
    /// Each input that it replaces, and its new value.
    pub values: Vec<(usize, String)>,
    /// What keeps the follow-up within the schema, and different from its source.
    pub guards: Vec<String>,
}

/// An input as the source has it.
pub(super) fn source(range: &Range) -> String {
    format!("$source.{}", range.input.name)
}

/// An expression that has this simple value.
pub(super) fn literal(value: &Datum) -> String {
    match value {
        Datum::Boolean(boolean) => format!("{boolean}()"),
        Datum::Number(number) => format_number(*number),
        other => quote(&other.to_string()),
    }
}

/// The few values of an input that behaviour may turn on, unless it is a quantity or a list.
pub(super) fn classes(range: &Range) -> Vec<Datum> {
    let listed = range.space.as_ref().and_then(|space| space.all());
    let compared = || range.borders.iter().map(|border| border.constant.clone()).collect_vec();
    let texts: Vec<Text> = match listed {
        _ if range.input.is_list() => Vec::new(),
        Some(listed) => listed,
        None if range.span.is_some() => Vec::new(),
        None => compared(),
    };
    let values = texts.into_iter().map(|text| range.input.sort().read(text));
    values.filter(|value| range.allows(value)).unique_by(ToString::to_string).collect()
}

pub(super) fn is_boolean(range: &Range) -> bool {
    matches!(range.seen.first(), Some(Datum::Boolean(_)))
}

/// The plainest change of every input comes before the second of any.
pub(super) fn all(ranges: &[(usize, &Range)]) -> Vec<Change> {
    let mut lists = ranges.iter().map(|&(input, range)| of_input(input, range)).collect_vec();
    lists.push(swaps(ranges));
    let numbered = lists.into_iter().flat_map(|changes| changes.into_iter().enumerate());
    numbered.sorted_by_key(|(rank, _)| *rank).map(|(_, change)| change).collect()
}

fn of_input(input: usize, range: &Range) -> Vec<Change> {
    let (name, old) = (&range.input.name, source(range));
    let change = |label: &str, class, value: String, guards: Vec<String>| Change {
        name: format!("{name}-{label}"),
        class,
        values: vec![(input, value)],
        guards,
    };
    let move_to = |value: &Datum| {
        let label = value.to_string().replace(|it: char| !it.is_alphanumeric(), "-");
        let guard = format!("{old} != {}", literal(value));
        change(&format!("becomes-{label}"), "class move", literal(value), vec![guard])
    };
    if range.input.is_list() {
        let ((least, most), count) = (range.lengths(), format!("count({old})"));
        let room = Vec::from_iter((most < u32::MAX).then(|| format!("{count} < {most}")));
        let (several, some) = (vec![format!("{count} > 1")], vec![format!("{count} > 0")]);
        let spare = vec![format!("{count} > {least}")];
        return vec![
            change("reversed", "permutative", format!("reverse({old})"), several.clone()),
            change(
                "extended",
                "inclusive",
                format!("append({old}, {old}[1])"),
                [some, room].concat(),
            ),
            change("shuffled", "permutative", format!("shuffle({old})"), several),
            change("without-first", "exclusive", format!("remove({old}, 1)"), spare.clone()),
            change("without-last", "exclusive", format!("remove({old}, {count})"), spare),
        ];
    } else if is_boolean(range) {
        return vec![change("negated", "invertive", format!("not({old})"), Vec::new())];
    }
    let classes = classes(range);
    let Some((low, high)) = range.span.filter(|_| classes.is_empty()) else {
        let other = range.seen.iter().find(|it| it.text().is_some() && !classes.contains(it));
        return classes.iter().take(MAX_MOVES).chain(other).map(move_to).collect();
    };
    let (least, most) = range.limits();
    let linear = |label: &str, class, value: String, apply: &dyn Fn(f64) -> f64| {
        let ends = || least.into_iter().chain(most).map(apply);
        let under = least.filter(|&least| ends().any(|end| end < least));
        let over = most.filter(|&most| ends().any(|end| end > most));
        let bound = |op, limit| format!("{value} {op} {}", format_number(limit));
        let guards =
            under.map(|it| bound(">=", it)).into_iter().chain(over.map(|it| bound("<=", it)));
        change(label, class, value.clone(), guards.collect())
    };
    let add = |step: f64| {
        linear(&format!("plus-{step}"), "additive", format!("{old} + {step}"), &|it| it + step)
    };
    let times = |by: f64| {
        linear(&format!("times-{by}"), "multiplicative", format!("{old} * {by}"), &|it| it * by)
    };
    let halved =
        linear("halved", "multiplicative", format!("floor({old} div 2)"), &|it| (it / 2.0).floor());
    let stride = 10f64.powf((high - low).max(1.0).log10().floor());
    let mut changes = vec![add(1.0), times(2.0)];
    let constants = range.borders.iter().filter_map(|border| border.constant.as_number());
    let sides = constants.flat_map(|constant| [constant, constant - 1.0, constant + 1.0]);
    let sides = sides.map(Datum::Number).filter(|side| range.allows(side));
    changes.extend(sides.unique_by(ToString::to_string).take(MAX_MOVES).map(|side| move_to(&side)));
    changes.extend([halved].into_iter().chain((stride > 1.0).then(|| add(stride))));
    changes.extend((stride >= 1000.0).then(|| times(10.0)));
    changes
        .extend((low < 0.0).then(|| linear("negated", "invertive", format!("-{old}"), &|it| -it)));
    changes
}

/// Exchanges of two records whose fields are columns, and of two inputs of one type.
fn swaps(ranges: &[(usize, &Range)]) -> Vec<Change> {
    type Placed<'a> = (usize, &'a str, &'a Site);
    let simple =
        ranges.iter().filter(|it| !it.1.input.is_list() && it.1.input.sort() != Sort::Record);
    let placed = simple.filter_map(|&(input, range)| {
        Some((input, &*range.input.name, range.input.site.as_ref()?))
    });
    let (in_lists, alone): (Vec<Placed>, Vec<Placed>) =
        placed.partition(|it| it.2.list().is_some());
    let swap = |name: String, pairs: &[(&Placed, &Placed)]| Change {
        name: name + "-swapped",
        class: "permutative",
        values: pairs
            .iter()
            .flat_map(|(a, b)| [(a.0, b.1), (b.0, a.1)])
            .map(|(input, other)| (input, format!("$source.{other}")))
            .collect(),
        guards: Vec::new(),
    };
    let position = |site: &Site| site.hops.iter().find(|hop| hop.repeats()).map(|hop| hop.position);
    let names = |site: &Site| {
        (site.partner, site.hops.iter().map(|it| it.name).collect_vec(), site.attribute)
    };
    let namesakes = in_lists.iter().tuple_combinations().filter(|(a, b): &(&Placed, &Placed)| {
        names(a.2) == names(b.2) && position(a.2) != position(b.2)
    });
    let items = |(a, b): &(&Placed, &Placed)| (a.2.list(), position(a.2), position(b.2));
    let namesakes = namesakes.collect_vec();
    let records = namesakes.iter().map(items).unique().filter_map(|key| {
        let pairs = namesakes.iter().copied().filter(|pair| items(pair) == key).collect_vec();
        Some(swap(format!("{}-{}-and-{}", key.0?.name().local(), key.1?, key.2?), &pairs))
    });
    let alike = alone
        .iter()
        .tuple_combinations()
        .filter(|(a, b): &(&Placed, &Placed)| (a.2.partner, a.2.ty) == (b.2.partner, b.2.ty));
    let fields = alike.map(|(a, b)| swap(format!("{}-and-{}", a.1, b.1), &[(a, b)]));
    records.take(MAX_SWAPS).chain(fields.take(MAX_SWAPS)).collect()
}
