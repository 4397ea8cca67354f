use std::process::ExitCode;

/// Runs fork and drop small trees all the time, which this allocator does faster than the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    bpelmorph::cli::main()
}
