//! The `nvtx` feature, under a stand-in for a profiler.

use crate::child::{child, run};
use polykern::{Queue, trace};
use polykern_tests::process::Folder;
use std::process::Command;

#[test]
fn a_profiler_gets_nested_ranges_and_without_one_tracing_stays_off() {
    let line = line!() + 3;
    let mut command = child(|| {
        let queue = Queue::serial()?;
        let _range = trace::range("a\0b");
        queue.synchronize()?;
        eprintln!("on: {}", trace::is_on());
        Ok(())
    });
    assert_eq!(run(command.env_remove("NVTX_INJECTION64_PATH"), true), "on: false\n");

    let folder = Folder::create();
    let library = folder.0.join("profiler.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tracing/profiler.c");
    run(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library), true);
    let (file, next) = (file!(), line + 1);
    assert_eq!(
        run(command.env("NVTX_INJECTION64_PATH", &library), true),
        format!(
            "push range \"a\\0b\" at {file}:{line}\npush wait at {file}:{next}\npop\non: true\npop\n"
        )
    );
}
