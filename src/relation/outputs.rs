//! `[outputs]`: names for what a run produced.

use smallvec::SmallVec;

use super::check::Scope;
use super::datum::{Datum, Sort};
use super::expression::{Compiler, Expression, check_name, function};
use super::messages::Messages;
use super::shape::Shapes;
use super::types::{Count, Type};
use crate::diagnostic::{Diagnostic, Result};
use crate::soap;
use crate::suite::{CLIENT, Output, Suite};
use crate::xml::{Element, Namespaces};
use crate::xpath::syntax::{Expr, Kind};
use crate::xpath::{Arena, Error, Host, Value, Variable};

/// The named outputs of one run, in the order of the settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed(pub Box<[Datum]>);

/// What an output can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    Reply,
    Fault,
    /// The messages that the partner of this index received.
    Sent(usize),
    /// Their number alone.
    Calls(usize),
}

/// A node that an output reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Read {
    pub channel: Channel,
    /// Indices among children, from the literal down; for a partner, the message's index comes
    /// first. Empty where the channel is read as a whole, or the node is not there.
    pub path: Vec<u32>,
}

impl Channel {
    fn slot(self) -> u32 {
        match self {
            Self::Reply => 0,
            Self::Fault => 1,
            Self::Sent(partner) => 2 + 2 * partner as u32,
            Self::Calls(partner) => 3 + 2 * partner as u32,
        }
    }

    fn of_slot(slot: u32) -> Self {
        match slot as usize {
            0 => Self::Reply,
            1 => Self::Fault,
            slot if slot % 2 == 0 => Self::Sent(slot / 2 - 1),
            slot => Self::Calls(slot / 2 - 1),
        }
    }
}

#[derive(Debug)]
pub(super) struct Outputs {
    pub names: Vec<String>,
    pub expressions: Vec<Expression>,
    /// The channels that any of them reads.
    channels: Vec<Channel>,
    messages: Messages,
    prefixes: Namespaces,
}

impl Outputs {
    pub fn load(compiler: Compiler, suite: &Suite, messages: Messages) -> Result<Self> {
        let (names, expressions, channels) = Default::default();
        let prefixes = compiler.settings.prefixes();
        let mut all = Self { names, expressions, channels, messages, prefixes };
        for (name, written) in &compiler.settings.outputs {
            check_name(compiler.settings, name)?;
            let mut scope = Channels { suite, messages: &all.messages, shapes: compiler.shapes };
            let expression = compiler.value(written, &mut scope)?;
            for channel in expression.slots.iter().copied().map(Channel::of_slot) {
                if !all.channels.contains(&channel) {
                    all.channels.push(channel);
                }
            }
            all.names.push(name.get_ref().clone());
            all.expressions.push(expression);
        }
        Ok(all)
    }

    pub fn observe(&self, output: &Output, shapes: &Shapes) -> Observed {
        let run = self.host(output, shapes);
        let value = |expression| run.value(expression).unwrap_or(Datum::Missing);
        Observed(self.expressions.iter().map(value).collect())
    }

    pub fn reads_partners(&self, index: usize) -> bool {
        self.expressions[index].slots.iter().any(|&slot| slot > Channel::Fault.slot())
    }

    /// The nodes that one output reads in a run.
    pub fn reads(&self, index: usize, output: &Output, shapes: &Shapes) -> Vec<Read> {
        let (run, arena) = (self.host(output, shapes), Arena::default());
        let Expression { paths, slots, .. } = &self.expressions[index];
        let selected =
            paths.iter().flat_map(|path| path.0.evaluate(&run, None, &arena)?.into_nodes());
        let nodes = selected.flatten().filter(|node| slots.contains(&node.origin()));
        let read = |slot, path| Read { channel: Channel::of_slot(slot), path };
        let mut reads: Vec<_> = nodes.map(|it| read(it.origin(), it.path().to_vec())).collect();
        for &slot in slots {
            if !reads.iter().any(|read| read.channel.slot() == slot) {
                reads.push(read(slot, Vec::new()));
            }
        }
        reads
    }

    fn host<'a>(&self, output: &'a Output, shapes: &Shapes) -> Run<'a> {
        let tree = |channel| match channel {
            Channel::Reply => shapes.respell(output.reply()?, self.messages.received[CLIENT].any),
            Channel::Fault => Some(shapes.respelled(&output.fault()?.view(), self.messages.fault)),
            Channel::Sent(partner) => {
                let shape = self.messages.received[partner].any;
                Some(soap::literal(output.sent(partner).map(|it| shapes.respelled(it, shape))))
            }
            Channel::Calls(_) => None,
        };
        let trees = self.channels.iter().filter_map(|&channel| Some((channel, tree(channel)?)));
        Run { output, trees: trees.collect(), prefixes: self.prefixes }
    }
}

struct Run<'a> {
    output: &'a Output,
    /// What stands for a channel, where the output's own tree will not do.
    trees: SmallVec<[(Channel, Element); 2]>,
    prefixes: Namespaces,
}

impl Run<'_> {
    fn value(&self, Expression { xpath, ty, slots, paths, .. }: &Expression) -> Option<Datum> {
        if slots.contains(&Channel::Reply.slot()) {
            self.output.reply()?;
        }
        for (path, _) in paths.iter().filter(|path| path.1 == Count::One) {
            path.boolean(self, None).ok().filter(|&is_there| is_there)?;
        }
        if ty.is_nodes && ty.count == Count::One && !matches!(ty.sort, Sort::Record | Sort::Unknown)
        {
            return Some(ty.sort.read(xpath.text(self, None).ok()?));
        }
        Some(Datum::new(xpath.evaluate(self, None, &Arena::default()).ok()?, ty.sort, ty.is_list()))
    }
}

impl Host for Run<'_> {
    fn variable(&self, slot: u32) -> Result<Variable<'_>, Error> {
        let channel = Channel::of_slot(slot);
        let tree = self.trees.iter().find(|tree| tree.0 == channel).map(|tree| &tree.1);
        let found = match channel {
            Channel::Reply => tree.or(self.output.reply()).map(Variable::Element),
            Channel::Fault => tree.map(Variable::Element),
            Channel::Sent(_) => tree.map(Variable::Children),
            Channel::Calls(to) => Some(Variable::Number(self.output.sent(to).count() as f64)),
        };
        Ok(found.unwrap_or_else(Datum::no_nodes))
    }

    fn call<'a>(
        &'a self,
        number: u32,
        arguments: Vec<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>, Error> {
        function(number).call(&arguments, 0, self.prefixes, arena)
    }
}

/// `$reply`, `$fault` and `sent()`.
struct Channels<'a> {
    suite: &'a Suite,
    messages: &'a Messages,
    shapes: &'a Shapes,
}

impl Channels<'_> {
    /// The partner, if the expression is a call of `sent()`.
    fn partner(&self, expr: &Expr) -> Result<Option<usize>> {
        match arguments_of("sent", expr) {
            None => Ok(None),
            Some([Expr { kind: Kind::Literal(name), .. }]) => {
                super::partner(self.suite, name).map(Some)
            }
            Some(_) => Err(Diagnostic::new("`sent()` takes a partner's name, in quotes")),
        }
    }
}

fn arguments_of<'a>(function: &str, expr: &'a Expr) -> Option<&'a [Expr]> {
    match &expr.kind {
        Kind::Call { name, arguments } if name.to_string() == function => Some(arguments),
        _ => None,
    }
}

impl Scope for Channels<'_> {
    fn resolve(&mut self, expr: &Expr) -> Result<Option<(u32, Type)>> {
        let Messages { received, fault, .. } = self.messages;
        let (channel, shapes, count) = if let Kind::Variable(name) = &expr.kind {
            match &*name.to_string() {
                "reply" => (Channel::Reply, received[CLIENT].each.clone(), Count::One),
                "fault" => (Channel::Fault, vec![*fault], Count::Optional),
                _ => {
                    return Err(Diagnostic::new(format!("there is no `${name}` in an output"))
                        .help("an output reads `$reply`, `$fault` or `sent('PARTNER')`"));
                }
            }
        } else if let Some(partner) = self.partner(expr)? {
            (Channel::Sent(partner), received[partner].each.clone(), Count::List)
        } else if let Some([counted]) = arguments_of("count", expr) {
            return Ok(self.partner(counted)?.map(|to| (Channel::Calls(to).slot(), Type::NUMBER)));
        } else {
            return Ok(None);
        };
        Ok(Some((channel.slot(), Type::nodes(shapes, count, self.shapes))))
    }

    fn stray_path_help(&self, written: &str) -> String {
        let slash = if written.starts_with('/') { "" } else { "/" };
        format!("start it at `$reply`, `$fault` or `sent('PARTNER')`: `$reply{slash}{written}`")
    }
}
