//! The user's declarations that mutants are equivalent.

use crate::diagnostic::Diagnostic;
use crate::mutation::Mutant;
use crate::results::MutantResult;
use crate::settings::Equivalent;
use crate::subject::Subject;

impl Equivalent {
    /// Whether its id still means the change that the user examined.
    fn describes(&self, original: &str, replacement: &str) -> bool {
        let agrees = |said: &Option<String>, actual: &str| {
            said.as_ref().is_none_or(|said| said.split_whitespace().eq(actual.split_whitespace()))
        };
        agrees(&self.original, original) && agrees(&self.replacement, replacement)
    }
}

/// The user's reason for calling this mutant equivalent.
pub fn reason<'a>(subject: &'a Subject, mutant: &MutantResult) -> Option<&'a str> {
    let mut named = subject
        .settings
        .equivalents
        .iter()
        .filter(|declared| *declared.mutant.get_ref() == mutant.id);
    named
        .find(|declared| declared.describes(&mutant.original, &mutant.replacement))
        .map(|declared| &*declared.reason)
}

/// Warnings for the declarations that match none of the mutants.
pub fn stale(subject: &Subject, mutants: &[Mutant]) -> Vec<Diagnostic> {
    let document = &subject.process.document;
    let check = |declared: &Equivalent| {
        let id = &declared.mutant;
        let problem = match mutants.iter().find(|mutant| mutant.id() == *id.get_ref()) {
            None => format!("`{id}` is declared equivalent, but is not among the mutants"),
            Some(mutant) => {
                let (original, replacement) =
                    (mutant.original(document), mutant.replacement(document));
                let problem = format!(
                    "`{id}` no longer matches its declaration: it now turns `{original}` into `{replacement}`"
                );
                (!declared.describes(&original, &replacement)).then_some(problem)?
            }
        };
        Some(
            subject
                .settings
                .error(id, problem)
                .help("the declaration is ignored; correct it or remove it"),
        )
    };
    subject.settings.equivalents.iter().filter_map(check).collect()
}
