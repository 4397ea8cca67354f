//! A second engine's verdict on a mutant.

use serde::{Deserialize, Serialize};

use super::{MutantResult, Status};

/// The fields are those of [`MutantResult`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    pub status: Status,
    pub reason: String,
    pub difference: Option<[String; 2]>,
    pub cells: String,
}

impl From<MutantResult> for Opinion {
    fn from(MutantResult { status, reason, difference, cells, .. }: MutantResult) -> Self {
        Self { status, reason, difference, cells }
    }
}

impl Opinion {
    pub fn agrees_with(&self, result: &MutantResult) -> bool {
        self.status == result.status && self.first_differing_test(result).is_none()
    }

    /// The index of the first test that both engines ran, and with different cells.
    pub fn first_differing_test(&self, result: &MutantResult) -> Option<usize> {
        let mut pairs = self.cells.bytes().zip(result.cells.bytes());
        pairs.position(|(own, other)| own != other && own != b'-' && other != b'-')
    }
}
