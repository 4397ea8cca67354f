//! Metamorphic relations: what the settings say must hold between runs.
//!
//! [`Relations::load`] types and compiles them against a suite's WSDL. [`Relations::plan`] makes
//! the follow-ups and groups on the original, and [`Relations::judge`] gives a group's verdict on
//! any variant. Nothing here knows an engine: runs come from the caller.

mod aim;
mod check;
mod columns;
mod datum;
mod definition;
mod explain;
mod expression;
mod functions;
mod group;
mod inputs;
mod messages;
mod outputs;
mod places;
mod plan;
mod shape;
mod site;
mod types;

pub use aim::Condition;
pub use datum::{Datum, Sort};
pub use definition::{MAX_RUNS, Relation};
pub use explain::{Explanation, Row};
pub use group::{Member, Runs, Trial, Verdict};
pub use inputs::Input;
pub use messages::{literal_type, received, sent};
pub use outputs::{Channel, Observed, Read};
pub use plan::{Group, MAX_PAIRS, MAX_TESTS, Origin, Plan};
pub use site::{Hop, Literal, Site};

use self::definition::Loader;
use self::expression::Compiler;
use self::inputs::Inputs;
use self::messages::Messages;
use self::outputs::Outputs;
use self::shape::Shapes;
use crate::diagnostic::{Diagnostic, Result};
use crate::settings::Settings;
use crate::suite::{Output, Suite, Test};
use crate::xml::Namespaces;

/// The most generations of follow-ups.
pub const MAX_DEPTH: u32 = 16;

/// The inputs, outputs and relations of one subject.
pub struct Relations {
    relations: Vec<Relation>,
    inputs: Inputs,
    outputs: Outputs,
    shapes: Shapes,
    prefixes: Namespaces,
    depth: u32,
}

impl Relations {
    pub fn load(settings: &Settings, suite: &Suite) -> Result<Self> {
        let depth = match &settings.depth {
            None => 1,
            Some(depth) if (1..=MAX_DEPTH).contains(depth.get_ref()) => *depth.get_ref(),
            Some(depth) => {
                return Err(settings.error(depth, format!("`depth` is from 1 to {MAX_DEPTH}")));
            }
        };
        let mut shapes = Shapes::new();
        let Settings { inputs, domains, outputs, relations, .. } = settings;
        let is_used = inputs.len() + domains.len() + outputs.len() + relations.len() > 0;
        let tests = if is_used { suite.tests()? } else { Vec::new() };
        let messages = Messages::new(suite, &tests, &mut shapes);
        let inputs = Inputs::load(settings, suite, &tests, &messages, &mut shapes)?;
        if let Some(name) =
            settings.outputs.keys().find(|it| inputs.position(it.get_ref()).is_some())
        {
            let message = format!("`{name}` is the name of both an input and an output");
            return Err(settings.error(name, message).help("rename the output"));
        }
        let compiler = Compiler { settings, shapes: &shapes };
        let outputs = Outputs::load(compiler, suite, messages)?;
        let loader = Loader { compiler, inputs: &inputs, outputs: &outputs };
        let relations = settings.relations.iter().map(|relation| loader.load(relation));
        let relations = relations.collect::<Result<_>>()?;
        Ok(Self { relations, inputs, outputs, shapes, prefixes: settings.prefixes(), depth })
    }

    pub fn all(&self) -> &[Relation] {
        &self.relations
    }

    /// The test with a stand-by answer from each partner that has defaults and no script in it.
    pub fn prepare(&self, test: Test) -> Test {
        self.inputs.with_defaults(test)
    }

    /// Whether a suite could have this test: no input is in several places of a message.
    pub fn admits(&self, test: &Test) -> bool {
        self.inputs.are_single_in(test)
    }

    /// The `[inputs]` entries, then the variables of the suite's data that shape what is sent.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs.all
    }

    /// The names under `[outputs]`.
    pub fn outputs(&self) -> &[String] {
        &self.outputs.names
    }

    /// The value of each input in a test.
    pub fn read(&self, test: &Test) -> Vec<Datum> {
        self.inputs.read(test, &self.shapes)
    }

    /// The test with some inputs replaced, unless that breaks a schema which it obeyed.
    pub fn vary(&self, test: &Test, name: &str, changes: &[(usize, Datum)]) -> Result<Test> {
        let varied = self.inputs.replace(test, name, changes, &self.shapes)?;
        messages::check(test, &varied).map(|()| varied)
    }

    pub fn observe(&self, output: &Output) -> Observed {
        self.outputs.observe(output, &self.shapes)
    }

    /// The nodes of a run's messages that the output of this index reads.
    pub fn reads(&self, index: usize, output: &Output) -> Vec<Read> {
        self.outputs.reads(index, output, &self.shapes)
    }
}

fn partner(suite: &Suite, name: &str) -> Result<usize> {
    suite.partner(name).ok_or_else(|| {
        Diagnostic::new(format!("the suite has no partner `{name}`"))
            .suggest(name, suite.partners.iter().map(|partner| &partner.name))
    })
}
