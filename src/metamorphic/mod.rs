//! Questions about the relations themselves: which there could be, which matter, what their
//! follow-ups are, and whether they hold of live requests.

pub(crate) mod draft;
mod export;
mod monitor;
mod rank;
mod suggest;

pub use export::{Export, SETTINGS as EXPORT_SETTINGS, export};
pub use monitor::{Exchange, Monitor, PartnerAnswer};
pub use rank::rank;
pub use suggest::{Effort, suggest};
