//! Equivalence modulo inputs: what a run never executed cannot have shaped its output.

use bpelmorph::bpel;
use bpelmorph::runner::Embedded;
use bpelmorph::subject::Subject;
use bpelmorph::values;
use bpelmorph::xml::{Element, Name, ns};
use rand::RngExt;

use crate::tiny::tiny;

/// A random activity, in the shorthand of [`tiny`].
fn activity(rng: &mut impl RngExt, depth: u32) -> String {
    let number = rng.random_range(1..6);
    if depth == 0 {
        return match rng.random_range(0..8) {
            0 => "{ask left}".into(),
            1 => "<throw faultName='t:oops'/>".into(),
            2 => "{wait PT1S}".into(),
            _ => format!("{{$x := $x * 2 + {number}}}"),
        };
    }
    let [one, other] = [(); 2].map(|()| activity(rng, depth - 1));
    match rng.random_range(0..7) {
        0 => format!("<sequence>{one}{other}</sequence>"),
        1 => format!("<flow>{one}{other}</flow>"),
        2 => format!(
            "<scope><faultHandlers><catchAll>{other}</catchAll></faultHandlers>{one}</scope>"
        ),
        3 => format!(
            "{{while $y + {number} &lt; $in.n}}<sequence>{{$y := $y + 1}}{one}</sequence></while>"
        ),
        _ => format!("{{if $in.n > {number}}}{one}<else>{other}</else></if>"),
    }
}

#[test]
fn deleting_what_a_run_never_executed_leaves_its_output_unchanged() {
    let (empty, mut deleted) = (Element::new(Name::new(ns::BPEL, "empty"), []), 0);
    for seed in 0..40 {
        let body = activity(&mut values::rng(seed), 4) + "{$out.r := $x}";
        let project = tiny(&body, &["1,any,l", "3,any,l", "6,any,-"]);
        let Subject { process, suite, .. } = Subject::open(&project.path("")).unwrap();
        let whole = Embedded::new(&process, &suite, seed).unwrap();
        for test in suite.tests().unwrap() {
            let (run, mut pruned) = (whole.run(&test), process.document.clone());
            for tag in bpel::walk(process.root()).filter(|tag| bpel::is_activity(*tag)) {
                if !run.coverage.contains(whole.program.variant().id_of(tag.id()).unwrap()) {
                    pruned.replace(tag.id(), &empty);
                    deleted += 1;
                }
            }
            let pruned = Embedded::new(&process.with_document(pruned), &suite, seed).unwrap();
            assert!(pruned.run(&test).output() == run.output(), "{}: {body}", test.name());
        }
    }
    assert!(deleted > 400, "only {deleted} activities were deleted");
}
