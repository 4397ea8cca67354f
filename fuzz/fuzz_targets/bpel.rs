#![no_main]

use bpelmorph::bpel::{Process, rules};
use bpelmorph::engine::Program;
use bpelmorph_fuzz::{save, show};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(process) = show(Process::load(&save("input.bpel", input), None)) {
        for problem in rules::check(&process) {
            show::<()>(Err(problem));
        }
        show(Program::compile(&process));
    }
});
