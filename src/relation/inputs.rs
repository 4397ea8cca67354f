//! What a follow-up can replace: `[inputs]`, and the variables that shape what a test sends.

use std::time::Duration;

use ecow::EcoString;
use itertools::Itertools;

use super::columns;
use super::datum::{Datum, Sort};
use super::expression::{Compiler, check_name};
use super::messages::{Messages, literal_type};
use super::places::{Place, Sender};
use super::shape::{ShapeId, Shapes};
use super::site::Site;
use super::types::{Count, Type};
use crate::diagnostic::{Diagnostic, Result};
use crate::settings::{self, Scalar, Settings, Spanned};
use crate::soap::{self, Payload};
use crate::suite::{CLIENT, Suite, Test};
use crate::values::{Domain, Values};
use crate::velocity::{Value, Variables};

use crate::xpath::Arena;

/// The longest delay, in seconds.
const MAX_DELAY: f64 = 1e9;

#[derive(Debug)]
pub struct Input {
    pub name: String,
    /// Where its value or its first item is sent, if a test shows that.
    pub site: Option<Site>,
    pub domain: Option<Domain>,
    pub(super) ty: Type,
    /// Whether the suite's data has a variable of this name.
    is_variable: bool,
    /// What its entry under `[inputs]` names.
    target: Option<Target>,
}

#[derive(Debug)]
enum Target {
    Place(Place),
    Delay(Sender),
}

impl Input {
    pub fn sort(&self) -> Sort {
        self.ty.sort
    }

    pub fn is_list(&self) -> bool {
        self.ty.is_list()
    }

    /// Whether it is a variable of the suite's data, and has no entry under `[inputs]`.
    pub fn is_column(&self) -> bool {
        self.target.is_none()
    }

    fn read(&self, test: &Test, shapes: &Shapes) -> Datum {
        match &self.target {
            Some(Target::Place(place)) => place.read(test, shapes),
            Some(Target::Delay(sender)) => {
                let first = sender.sends(test).next();
                first.map_or(Datum::Missing, |sent| Datum::Number(sent.delay.as_secs_f64()))
            }
            None => test
                .variable(&self.name)
                .map_or(Datum::Missing, |it| columns::read(&it, self.ty.sort)),
        }
    }
}

pub(super) struct Inputs {
    pub all: Vec<Input>,
    /// For each partner that has defaults, a test whose track gives them.
    lenders: Vec<(usize, Test)>,
    /// A test of each case.
    samples: Vec<Test>,
}

impl Inputs {
    pub fn load(
        settings: &Settings,
        suite: &Suite,
        tests: &[Test],
        messages: &Messages,
        shapes: &mut Shapes,
    ) -> Result<Self> {
        let samples = tests.iter().unique_by(|test| test.case_name()).cloned().collect();
        let mut inputs = Self { all: Vec::new(), lenders: Vec::new(), samples };
        let variables = suite.inputs();
        for (name, written) in &settings.inputs {
            check_name(settings, name)?;
            let compiler = Compiler { settings, shapes };
            let (target, ty) = target(compiler, suite, messages, name, written)?;
            let mut site = None;
            if let Target::Place(place) = &target {
                refuse_several(place, tests).map_err(|error| settings.blame(name, error))?;
                if let Some(default) = &written.default {
                    inputs.lend(place, default, tests).map_err(|it| settings.blame(default, it))?;
                }
                let lenders = inputs.lenders.iter().map(|lender| &lender.1);
                let mut sends =
                    tests.iter().chain(lenders).flat_map(|test| place.sender.sends(test));
                site = sends.find_map(|sent| place.site(suite, sent));
            }
            let (name, target) = (name.get_ref().clone(), Some(target));
            let is_variable = variables.iter().any(|variable| *variable == *name);
            inputs.all.push(Input { name, site, domain: None, ty, is_variable, target });
        }
        for name in variables {
            if inputs.position(&name).is_none() {
                inputs.all.push(variable(&name, suite, tests, shapes));
            }
        }
        for (name, domain) in &settings.domains {
            let unknown = || inputs.unknown(name.get_ref(), "input", &[]).at(settings.place(name));
            let index = inputs.position(name.get_ref()).ok_or_else(unknown)?;
            if let Some(Site { partner, ty, .. }) = inputs.all[index].site {
                let values = Values::new(&suite.partners[partner].contracts.schema, []);
                if values.space_within(ty, domain).is_empty() {
                    let message = format!("the schema of `{name}` allows no value of this domain");
                    return Err(settings.error(name, message));
                }
            }
            inputs.all[index].domain = Some(domain.clone());
        }
        Ok(inputs)
    }

    /// Puts a default in its partner's stand-by answer.
    fn lend(&mut self, place: &Place, default: &Spanned<Scalar>, tests: &[Test]) -> Result<()> {
        let partner = place.sender.partner;
        let index = self.lenders.iter().position(|lender| lender.0 == partner);
        let mut lender = match index {
            Some(index) => Some(self.lenders.remove(index).1),
            None => lender(place, tests),
        };
        let site = lender.iter().flat_map(|test| {
            place.sender.sends(test).filter_map(|sent| place.site(test.suite(), sent))
        });
        let (Some(site), Some(mut lender)) = (site.collect_vec().pop(), lender.take()) else {
            return Err(Diagnostic::new(
                "there is no answer of this partner to put the default in",
            )
            .help("script one that has this place, in any test of the suite"));
        };
        let (schema, text) =
            (&lender.suite().partners[partner].contracts.schema, default.to_string());
        let invalid = |why| Diagnostic::new(format!("this default breaks the schema: {why}"));
        schema.validate_text(&text, site.ty).map_err(invalid)?;
        place.write(&mut lender, &Datum::Text(text.into()));
        self.lenders.push((partner, lender));
        Ok(())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|input| input.name == name)
    }

    /// Says that nothing of a kind has this name, among the inputs and some others.
    pub fn unknown(&self, name: &str, kind: &str, others: &[String]) -> Diagnostic {
        let known = || self.all.iter().map(|input| &input.name).chain(others);
        let error = Diagnostic::new(format!("there is no {kind} named `{name}`"));
        if self.samples.iter().any(|test| test.variable(name).is_some()) {
            error.help("the suite has that variable, but it does not shape what a test sends")
        } else if known()
            .any(|known| name.strip_prefix(known).is_some_and(|it| it.starts_with('-')))
        {
            error.help("a name may hold `-`, so a minus sign needs a space before it")
        } else {
            error.help("name it under [inputs] or [outputs]").suggest(name, known())
        }
    }

    pub fn are_single_in(&self, test: &Test) -> bool {
        self.all.iter().all(|input| match &input.target {
            Some(Target::Place(place)) => refuse_several(place, std::slice::from_ref(test)).is_ok(),
            _ => true,
        })
    }

    pub fn with_defaults(&self, mut test: Test) -> Test {
        for (partner, lender) in &self.lenders {
            if test.sends(*partner).next().is_none() && !test.has_outage(*partner) {
                test.stand_by(*partner, lender);
            }
        }
        test
    }

    pub fn read(&self, test: &Test, shapes: &Shapes) -> Vec<Datum> {
        self.all.iter().map(|input| input.read(test, shapes)).collect()
    }

    pub fn replace(
        &self,
        test: &Test,
        name: &str,
        changes: &[(usize, Datum)],
        shapes: &Shapes,
    ) -> Result<Test> {
        // A value that stays keeps its spelling.
        let changes = changes.iter().map(|(input, value)| (&self.all[*input], value));
        let changes =
            changes.filter(|(input, value)| input.read(test, shapes) != **value).collect_vec();
        let variable = |(input, value): &(&Input, &Datum)| {
            let old = test.variable(&input.name).filter(|_| input.is_variable)?;
            Some((input.name.as_str().into(), columns::write(value, &old)))
        };
        let mut varied =
            test.derive(name, changes.iter().filter_map(variable).collect::<Variables>())?;
        for (input, value) in changes {
            match (&input.target, value) {
                (None, _) => {}
                (Some(Target::Place(place)), _) => place.write(&mut varied, value),
                (Some(Target::Delay(sender)), &Datum::Number(seconds @ 0.0..=MAX_DELAY)) => {
                    let delay = Duration::from_secs_f64(seconds);
                    varied.set_delay(sender.partner, sender.operation, delay);
                }
                _ => return Err(Diagnostic::new("a delay is a number of seconds, from 0 up")),
            }
        }
        Ok(varied)
    }
}

fn target(
    compiler: Compiler,
    suite: &Suite,
    messages: &Messages,
    name: &Spanned<String>,
    written: &settings::Input,
) -> Result<(Target, Type)> {
    let settings::Input { from, operation, path, within, each, delay, default } = written;
    let settings = compiler.settings;
    let partner = super::partner(suite, from.get_ref()).map_err(|it| settings.blame(from, it))?;
    let ports = suite.ports.iter().filter(|port| port.partner == partner);
    let operations = ports.map(|port| port.bound.operation.name).unique().collect_vec();
    let find = |name: &Spanned<String>| {
        operations.iter().copied().find(|known| known == name.get_ref()).ok_or_else(|| {
            let message = format!("no track of `{from}` uses an operation `{name}`");
            settings.error(name, message).suggest(name.get_ref(), &operations)
        })
    };
    let sender = Sender { partner, operation: operation.as_ref().map(find).transpose()? };
    if let Some(default) = default.as_ref().filter(|_| partner == CLIENT || path.is_none()) {
        let message = "a default is a partner's stand-by answer, for an input with a `path`";
        return Err(settings.error(default, message).help("remove it"));
    }
    let (path, each) = match (path, within, each, delay) {
        (None, None, None, true) => return Ok((Target::Delay(sender), Type::NUMBER)),
        (Some(path), None, None, false) => (path, None),
        (None, Some(within), Some(each), false) => (within, Some(each)),
        _ => {
            return Err(settings
                .error(name, format!("the input `{name}` does not name one place"))
                .help("give it `path`, or else `within` and `each`, or else `delay = true`"));
        }
    };
    let (place, ty) = Place::load(compiler, sender, &messages.sent[partner], path, each)?;
    Ok((Target::Place(place), ty))
}

fn refuse_several(place: &Place, tests: &[Test]) -> Result<()> {
    let has_several = |test: &&Test| {
        let mut literals = place.sender.sends(test).filter_map(|sent| sent.literal);
        literals.any(|literal| place.select(literal, &Arena::default()).len() > 1)
    };
    tests.iter().find(has_several).map_or(Ok(()), |test| {
        Err(Diagnostic::new(format!("this input is in several places of `{}`", test.name()))
            .help("pick one, as with `[1]`, or make it a list with `within` and `each`"))
    })
}

/// A test in which the place's partner gives a prompt, normal answer that has the place: the
/// plainest of the suite's, or else one made from the schema.
fn lender(place: &Place, tests: &[Test]) -> Option<Test> {
    let (suite, partner) = (tests.first()?.suite(), place.sender.partner);
    let has_place = |test: &Test| {
        place.sender.sends(test).any(|sent| !sent.fault && place.site(suite, sent).is_some())
    };
    let scripted = tests.iter().filter(|test| has_place(test));
    let scripted = scripted.min_by_key(|test| test.sends(partner).count()).cloned();
    let made = || {
        let values = Values::new(&suite.partners[partner].contracts.schema, []);
        let answers = (0..suite.ports.len())
            .filter(|&port| place.sender.uses(suite, port))
            .filter_map(|port| {
                let ty = literal_type(&suite.ports[port].bound, true)?;
                Some((port, Payload::Data(values.fullest(soap::literal_name(), ty))))
            });
        let mut test = tests[0].clone();
        test.stand_by_with(partner, answers.collect());
        Some(test).filter(has_place)
    };
    let mut lender = scripted.or_else(made)?;
    lender.set_delay(partner, None, Duration::ZERO);
    Some(lender)
}

fn variable(name: &EcoString, suite: &Suite, tests: &[Test], shapes: &mut Shapes) -> Input {
    let site = columns::site(name, tests);
    let shape = site.as_ref().map_or(ShapeId::UNKNOWN, |site| {
        shapes.of_type(&suite.partners[site.partner].contracts.schema, site.ty)
    });
    let is_list = matches!(tests.iter().find_map(|test| test.variable(name)), Some(Value::List(_)));
    let ty = Type::nodes(vec![shape], if is_list { Count::List } else { Count::One }, shapes);
    Input { name: name.to_string(), site, domain: None, ty, is_variable: true, target: None }
}
