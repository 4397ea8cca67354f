//! Where a real engine and the embedded one disagree.

use itertools::Itertools;

use crate::results::{Analysis, MutantResult, Opinion, Status};

/// No lines, unless the analysis was cross-checked.
pub(super) fn lines(analysis: &Analysis) -> Vec<String> {
    let pairs = analysis.mutants.iter().filter_map(|it| Some((it, it.embedded.as_deref()?)));
    let pairs = pairs.collect_vec();
    if pairs.is_empty() {
        return Vec::new();
    }
    let deployed = || pairs.iter().filter(|(mutant, _)| mutant.status != Status::Erroneous);
    let agreed = deployed().filter(|(mutant, other)| mutant.status == other.status).count();
    let disagreements = pairs.iter().filter(|(mutant, other)| !other.agrees_with(mutant));
    let title = format!(
        "Cross-check: the embedded engine gives the same status to {agreed} of the {} mutants that {} deployed",
        deployed().count(),
        analysis.setup.engine,
    );
    let details =
        disagreements.map(|(mutant, other)| disagreement(analysis, mutant, other)).join("");
    [title].into_iter().chain(details.lines().map(|line| format!("  {line}"))).collect()
}

fn disagreement(analysis: &Analysis, mutant: &MutantResult, embedded: &Opinion) -> String {
    let side = |engine: &str, opinion: &Opinion| {
        let status = format!("{:?}", opinion.status).to_lowercase();
        let messages = opinion.difference.iter().flatten().zip(["original", "mutant"]);
        let mut messages = messages
            .map(|(xml, whose)| format!("    {whose}: {}\n", xml.replace('\n', "\n      ")));
        format!("  {engine}: {status}: {}\n{}", opinion.reason, messages.join(""))
    };
    let test = embedded.first_differing_test(mutant).and_then(|test| analysis.tests.get(test));
    format!(
        "{} (line {}){}\n{}{}",
        mutant.id,
        mutant.line,
        test.map_or_else(String::new, |test| format!(", first on `{}`", test.name)),
        side(&analysis.setup.engine, &Opinion::from(mutant.clone())),
        side("embedded", embedded)
    )
}
