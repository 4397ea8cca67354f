//! Loan approval written directly in Rust: the least that a run over XML-like trees can cost.
//! It has no scheduling, scopes, faults or checks.

use std::hash::{DefaultHasher, Hash, Hasher};

#[derive(Clone, Copy, PartialEq, Hash)]
enum Label {
    Request,
    FirstName,
    Surname,
    Amount,
    Risk,
    Level,
    Approval,
    Accept,
}

/// An element. Its descendants are the `size` nodes after it.
#[derive(Clone, Copy, Hash)]
struct Node<'a> {
    name: Label,
    text: &'a str,
    size: usize,
}

/// What the client and the partners will say.
pub struct Case<'a> {
    pub first_name: &'a str,
    pub surname: &'a str,
    pub amount: &'a str,
    pub risk: &'a str,
    pub decision: &'a str,
}

/// The trees of one run. It is reused, so that a run allocates nothing.
#[derive(Default)]
pub struct Arena<'a>(Vec<Node<'a>>);

impl<'a> Arena<'a> {
    fn build(&mut self, name: Label, fields: &[(Label, &'a str)]) -> usize {
        self.0.push(Node { name, text: "", size: fields.len() });
        self.0.extend(fields.iter().map(|&(name, text)| Node { name, text, size: 0 }));
        self.0.len() - fields.len() - 1
    }

    fn tree(&self, root: usize) -> &[Node<'a>] {
        &self.0[root..=root + self.0[root].size]
    }

    fn field(&self, root: usize, name: Label) -> &'a str {
        self.tree(root).iter().find(|node| node.name == name).map_or("", |node| node.text)
    }

    fn send(&mut self, root: usize, output: &mut impl Hasher) {
        let copy = self.0.len();
        self.0.extend_from_within(root..=root + self.0[root].size);
        self.tree(copy).hash(output);
    }

    /// Runs the process, and gives a hash of its output.
    pub fn run(&mut self, case: &Case<'a>) -> u64 {
        self.0.clear();
        let mut output = DefaultHasher::new();
        let fields = [
            (Label::FirstName, case.first_name),
            (Label::Surname, case.surname),
            (Label::Amount, case.amount),
        ];
        let request = self.build(Label::Request, &fields);
        let is_low_risk =
            self.field(request, Label::Amount).parse().is_ok_and(|amount: f64| amount < 10_000.0)
                && {
                    self.send(request, &mut output);
                    let risk = self.build(Label::Risk, &[(Label::Level, case.risk)]);
                    self.field(risk, Label::Level) == "low"
                };
        if !is_low_risk {
            self.send(request, &mut output);
        }
        let approval = self.build(
            Label::Approval,
            &[(Label::Accept, if is_low_risk { "true" } else { case.decision })],
        );
        self.send(approval, &mut output);
        output.finish()
    }
}
