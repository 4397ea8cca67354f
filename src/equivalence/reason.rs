//! A proof as a sentence that a user can check.

use std::fmt;

use itertools::Itertools;

use super::difference::Difference;
use super::normal;
use crate::bpel;
use crate::xml::Tag;

pub enum Reason<'a> {
    SameNormalForm,
    Unreachable(Tag<'a>),
    IdleHandler,
    SameNodes,
    SameValue,
    /// With the variables that may end differently.
    Commutes(Vec<&'a str>),
    NeverShows(Vec<&'a str>),
    SameEffects,
}

impl<'a> Reason<'a> {
    pub fn of_expressions(difference: &Difference) -> Self {
        let without_depth =
            |row: &[Tag]| row.iter().map(|tag| normal::whole(*tag).replace("//", "/")).join("");
        let is_depth_alone =
            without_depth(&difference.original) == without_depth(&difference.mutant);
        if is_depth_alone { Self::SameNodes } else { Self::SameValue }
    }

    pub fn of_activities(difference: &Difference, differing: Vec<&'a str>) -> Self {
        let (old, new) = (&difference.original, &difference.mutant);
        let contents = |row: &[Tag]| match row {
            [only] if matches!(only.local(), "sequence" | "flow") => {
                bpel::activities(*only).map(normal::whole).sorted().collect_vec()
            }
            _ => row.iter().map(|tag| normal::whole(*tag)).sorted().collect(),
        };
        let is_expression = |row: &[Tag]| matches!(row, [only] if bpel::holds_expression(*only));
        match () {
            () if old.iter().all(|tag| bpel::is_activity(*tag))
                && contents(old) == contents(new) =>
            {
                Self::Commutes(differing)
            }
            () if !differing.is_empty() => Self::NeverShows(differing),
            () if is_expression(old)
                && is_expression(new)
                && matches!(Self::of_expressions(difference), Self::SameNodes) =>
            {
                Self::SameNodes
            }
            () => Self::SameEffects,
        }
    }
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const GIVEN: &str = "for all values that the schemas and the steps before it allow";
        let unseen = |names: &[&str]| {
            let names = names.iter().map(|name| format!("`{name}`")).join(" and ");
            format!(
                "what differs in {names} is overwritten or never reaches a message, a condition or a fault"
            )
        };
        match self {
            Self::SameNormalForm => f.write_str(
                "it is the original, once constants are worked out and notation is set aside",
            ),
            Self::Unreachable(tag) => write!(
                f,
                "no valid input or answer reaches the `{}` at line {}",
                tag.local(),
                tag.line()
            ),
            Self::IdleHandler => f.write_str(
                "the handler never runs: nothing that it handles can happen in its scope",
            ),
            Self::SameNodes => f.write_str(
                "the name can occur at that depth only, so `/` and `//` select the same nodes",
            ),
            Self::SameValue => {
                write!(f, "both versions of the expression have the same value, {GIVEN}")
            }
            Self::Commutes(names) => {
                f.write_str("the activities commute: in either order they send the same, fault alike and leave the same values")?;
                if names.is_empty() { Ok(()) } else { write!(f, ", except that {}", unseen(names)) }
            }
            Self::NeverShows(names) => {
                write!(f, "the change causes no fault, and {}", unseen(names))
            }
            Self::SameEffects => write!(
                f,
                "both versions send the same, fault alike and leave the same values, {GIVEN}"
            ),
        }
    }
}
