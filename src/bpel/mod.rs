//! The WS-BPEL language. There is no separate syntax tree: these functions navigate the tags of
//! the user's document, so they work unchanged on a mutant.

mod dialect;
mod process;
mod refusal;
pub mod rules;
mod scoping;
mod spec;
mod syntax;
mod xpath2;

pub use dialect::{Dialect, Evidence, ORACLE_EXTENSION};
pub use process::{Process, VariableType, expression, split_variable};
pub use refusal::QNAME_ATTRIBUTES;
pub use scoping::{
    Declaration, compensation_target, correlation_set, enclosed_scopes, is_scope, link,
    message_exchange, partner_link, variable, visible_variables,
};
pub use spec::Spec;
pub use syntax::{
    activities, declarations, exits_on_standard_fault, has_code, holds_expression, is_activity,
    is_beside_message, is_bpel, is_condition, is_handler, is_inbound, is_messaging, is_start,
    is_statement, is_transform, is_yes, statement_of, suppresses_join_failure, walk,
};
pub use xpath2::meaning;
