//! The debug switches and printing. Each test runs again in a child process, which
//! has the variables set and its output captured.

mod compare;
mod patterns;
mod printing;
mod switches;

use polykern_tests::process::{again, is_child};

/// Tells a child which of its test's calls of [`in_child`] to run.
const CALL: &str = "TEST_CALL";

/// What a child wrote.
struct Output {
    out: String,
    err: String,
}

/// Runs `body` in a child with `variables`, and fails if it does. In the child, it
/// returns `None`.
#[track_caller]
fn in_child<F: FnOnce() -> polykern::Result<()>>(
    variables: &[(&str, &str)],
    body: F,
) -> Option<Output> {
    let call = format!("{variables:?}");
    if let Ok(wanted) = std::env::var(CALL) {
        if wanted == call {
            body().unwrap();
            println!("the child ran");
        }
        return None;
    }
    let mut child = again();
    child.arg("--quiet");
    for name in ["POLYKERN_DEBUG", "POLYKERN_MEMORY", "POLYKERN_ON_HOST"] {
        child.env_remove(name);
    }
    let output = child.env(CALL, &call).envs(variables.iter().copied()).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success() && out.contains("the child ran"), "{call}\n{out}\n{err}");
    Some(Output { out, err })
}

/// Whether children will find a GPU. If not, says that the calling test is skipped.
fn has_gpu() -> bool {
    is_child() || polykern_tests::gpu().is_some()
}

/// Lets a kernel differ between the GPU and the CPU.
fn on_gpu() -> bool {
    polykern::device::intrinsics::on_device()
}
