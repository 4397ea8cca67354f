//! The embedded WS-BPEL engine: a state machine with no I/O, thread or clock.
//!
//! A [`Program`] is a process compiled once, and a [`Patch`] the few activities in which a mutant
//! differs from it. A [`Machine`] is the state of all the instances, as a plain value that can be
//! cloned, compared and hashed. An [`Engine`] borrows the two to take steps: it is handed messages
//! and the time, and leaves [`Outgoing`] messages for its driver.

mod assign;
mod awaited;
mod compile;
mod control;
mod coverage;
mod data;
mod difference;
mod endless;
mod fault;
mod footprint;
mod frame;
mod inbound;
mod interface;
mod links;
mod machine;
pub mod model;
mod observer;
mod outbound;
mod patch;
mod program;
mod scope;
mod splice;
mod time;
mod total;

pub use awaited::{Awaited, Correlated};
pub use coverage::Coverage;
pub use data::MAX_VALUE_SIZE;
pub use difference::{Differences, Touched};
pub use fault::{Fault, FaultValue};
pub use footprint::{Conflicts, Resource};
pub use frame::MAX_LAPS;
pub use interface::{Interface, Link, Route};
pub use machine::{Answer, Engine, FrameId, Machine, Outgoing, Request, Ticket};
pub use model::Id;
pub use observer::{Event, Observer};
pub use patch::Patch;
pub use program::{Program, Variant};
pub use time::Clock;
pub use total::Total;
