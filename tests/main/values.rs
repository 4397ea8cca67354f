//! Values for the schemas of real projects.

use std::collections::HashSet;
use std::path::Path;

use bpelmorph::bpel::Process;
use bpelmorph::values::{Values, rng};
use bpelmorph::xml::Element;

use crate::support::wild_processes;

#[test]
#[ignore = "needs ../shared"]
fn every_global_element_of_real_projects_gets_valid_values() {
    let (mut checked, mut invalid, mut seen) = (0, Vec::new(), HashSet::new());
    for process in wild_processes().iter().filter_map(|path| Process::load(path, None).ok()) {
        let schema = &process.contracts.schema;
        let values = Values::new(schema, []);
        for element in schema.global_elements().into_iter().filter(|&it| !schema[it].is_abstract) {
            let name = schema[element].name;
            if !seen.insert((process.document.file().path.parent().map(Path::to_owned), name)) {
                continue;
            }
            let random = values.random(name, element, &mut rng(checked), checked as usize % 24);
            let shrunk = values.shrink(&random, element, |_| true);
            let (minimal, fullest) = (values.minimal(name, element), values.fullest(name, element));
            for tree in [minimal, fullest, random, shrunk] {
                let reread = Element::parse(&tree.to_string()).unwrap();
                invalid.extend(schema.validate(&reread, element).err().map(|it| it.to_string()));
            }
            checked += 1;
        }
    }
    assert!(checked > 800 && invalid.is_empty(), "of {checked}:\n{}", invalid.join("\n"));
}
