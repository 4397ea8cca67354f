//! The constants that a process's conditions compare values with.

use itertools::Itertools;

use crate::bpel::{self, Process};
use crate::xml::Text;
use crate::xpath::syntax::{Expr, Kind, Op};

/// A comparison of a value with a constant, where behaviour may change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Border {
    pub op: Op,
    pub constant: Text,
}

/// Each border, with the last name in the expression that is compared.
pub(super) fn of(process: &Process) -> Vec<(String, Border)> {
    let conditions = bpel::walk(process.root()).filter(|tag| bpel::is_condition(*tag));
    let conditions = conditions.filter_map(|tag| bpel::expression(tag).ok()).collect_vec();
    let border = |expr: &Expr| {
        let Kind::Binary { op, left, right, .. } = &expr.kind else { return None };
        let (op, value, constant) = match (left.constant(), right.constant()) {
            _ if !op.is_comparison() => return None,
            (_, Some(constant)) => (*op, left, constant),
            (constant, None) => (op.mirrored(), right, constant?),
        };
        Some((value.walk().find_map(last_name).unwrap_or_default(), Border { op, constant }))
    };
    conditions.iter().flat_map(|condition| condition.walk()).filter_map(border).unique().collect()
}

fn last_name(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Kind::Variable(name) => name.local.rsplit('.').next().map(String::from),
        _ => expr.last_name(),
    }
}
