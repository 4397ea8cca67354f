//! The decisions of an operation, learned from its answers.

use itertools::Itertools;

use super::cases::{MAX_SIZE, Tester};
use super::contract::request_type;
use crate::diagnostic::Result;
use crate::mine::decision::{self, Behaviour, Factor, REPLY};
use crate::mine::paths;
use crate::relation::{Datum, Sort};
use crate::results::RequestClass;
use crate::soap::literal_name;
use crate::values::{Leaf, rng};
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Namespaces};

const STARTS: usize = 120;
const MAX_CALLS: usize = 3000;

/// The classes of requests that an operation treats alike, and the requests at their borders.
/// The factors are the fields of a request that has each optional part once.
pub(super) fn learn(
    tester: &Tester,
    bound: &BoundOperation,
) -> Result<(Vec<RequestClass>, Vec<Element>)> {
    let (values, ty, seed) = (tester.values, request_type(bound), tester.options.seed);
    let pattern = values.fullest(literal_name(), ty);
    let leaves = values.leaves(&pattern, ty);
    let factor = |leaf: &Leaf| {
        let is_unique =
            leaves.iter().filter(|it| it.name.local() == leaf.name.local()).count() == 1;
        let path = leaf.location.replace(['/', '['], ".").replace(['@', ']'], "");
        let name = if is_unique { leaf.name.local().into() } else { path };
        Factor { name, space: Some(values.space(leaf.ty)) }
    };
    let request = |inputs: &[Datum]| {
        let fields = leaves.iter().zip(inputs);
        fields.fold(pattern.clone(), |tree, (leaf, it)| {
            leaf.replaced(&tree, it.text().unwrap_or_default())
        })
    };
    let mut chance = rng(seed);
    let start = |size: usize| {
        let mut random = pattern.clone();
        for leaf in &leaves {
            leaf.set(&mut random, values.space(leaf.ty).random(&mut chance, size));
        }
        let fields = values.leaves(&tester.confine(bound, random, &mut chance, size)?, ty);
        Ok(fields.into_iter().map(|it| Sort::of(values.schema(), it.ty).read(it.text)).collect())
    };
    let starts = (0..MAX_SIZE).cycle().take(STARTS).map(start).collect::<Result<_>>()?;
    let mut trouble = None;
    let mut behave = |inputs: &[Datum]| {
        let request =
            Some(request(inputs)).filter(|it| trouble.is_none() && tester.is_fair(bound, it))?;
        let exchange =
            tester.oracle.service.ask(bound, &request).map_err(|it| trouble = Some(it)).ok()?;
        let mut behaviour = Behaviour::new();
        behaviour.extend(exchange.fault().map(|fault| ("$code".into(), fault.code.local().into())));
        if let Some(reply) = exchange.reply() {
            decision::describe(REPLY, reply, Namespaces::default(), &mut behaviour);
        }
        Some(behaviour)
    };
    let factors = leaves.iter().map(factor).collect_vec();
    let model = decision::learn(&factors, starts, MAX_CALLS, seed, &mut behave);
    let classes = paths(&factors, &model).into_iter();
    let classes = classes.map(|path| RequestClass { operation: bound.operation.name.into(), path });
    let borders = model.borders.iter().map(|inputs| request(inputs));
    trouble.map_or_else(|| Ok((classes.collect(), borders.collect())), Err)
}
