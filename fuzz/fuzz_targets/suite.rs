#![no_main]

use bpelmorph::suite::Suite;
use bpelmorph_fuzz::{save, show};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(suite) = show(Suite::load(&save("input.bpts", input))) {
        show(suite.tests());
    }
});
