//! Counts and scores, all worked out from the mutants' results.

use serde::{Deserialize, Serialize};

use super::{Analysis, Kill, MatrixFindings, MutantResult, Oracle, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub mutants: usize,
    pub killed: usize,
    pub alive: usize,
    pub equivalent: usize,
    pub erroneous: usize,
    /// Of the killed, those that only runs without end detect.
    pub endless: usize,
    /// Of the equivalent, those that the user declared so.
    pub declared: usize,
}

/// Detected mutants over those that are neither erroneous nor equivalent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub output: Option<f64>,
    pub assertions: Option<f64>,
    pub relations: Option<f64>,
    /// The `output` score of the source tests alone.
    pub source_output: Option<f64>,
    /// The `relations` score without broken groups.
    pub relations_violated: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RelationScore {
    pub name: String,
    /// How many groups it forms on the original.
    pub groups: usize,
    /// If not, it tests nothing and has no score.
    pub is_effective: bool,
    /// Mutants with a violated group.
    pub violated: usize,
    /// Mutants with a broken group and no violated one.
    pub broken: usize,
    pub score: Option<f64>,
}

impl Scores {
    pub fn of(&self, oracle: Oracle) -> Option<f64> {
        match oracle {
            Oracle::Output => self.output,
            Oracle::Assertions => self.assertions,
            Oracle::Relations => self.relations,
        }
    }
}

impl Analysis {
    /// Works out the summary and every score.
    pub fn tally(&mut self) {
        let count = |counts: &dyn Fn(&MutantResult) -> bool| {
            self.mutants.iter().filter(|mutant| counts(mutant)).count()
        };
        let with_status = |status| count(&|mutant| mutant.status == status);
        let summary = Summary {
            mutants: self.mutants.len(),
            killed: with_status(Status::Killed),
            alive: with_status(Status::Alive),
            equivalent: with_status(Status::Equivalent),
            erroneous: with_status(Status::Erroneous),
            endless: count(&|mutant| mutant.kill == Some(Kill::Endless)),
            declared: count(&|mutant| mutant.is_declared),
        };
        let valid = summary.killed + summary.alive;
        let share = |detected: usize, is_known: bool| {
            (is_known && valid > 0).then(|| detected as f64 / valid as f64)
        };
        // Stopping at the first kill leaves only the chosen oracle's score known.
        let is_complete = !self.setup.first_kill;
        let is_known = |oracle| is_complete || oracle == self.setup.oracle;
        let has_relations = self.relations.iter().any(|relation| relation.is_effective);
        let score = |oracle| share(count(&|mutant| mutant.detected.by(oracle)), is_known(oracle));
        self.scores = Scores {
            output: score(Oracle::Output),
            assertions: score(Oracle::Assertions),
            relations: score(Oracle::Relations).filter(|_| has_relations),
            source_output: share(count(&|mutant| mutant.detected.source_output), is_complete),
            relations_violated: share(
                count(&|mutant| !mutant.violates.is_empty()),
                is_complete && has_relations,
            ),
        };
        for relation in &mut self.relations {
            let violates = |mutant: &MutantResult| mutant.violates.contains(&relation.name);
            let breaks =
                |mutant: &MutantResult| mutant.breaks.contains(&relation.name) && !violates(mutant);
            (relation.violated, relation.broken) = (count(&violates), count(&breaks));
            relation.score =
                share(relation.violated + relation.broken, is_complete && relation.is_effective);
        }
        self.matrix = is_complete.then(|| MatrixFindings::of(&self.mutants, &self.tests));
        self.summary = summary;
    }
}
