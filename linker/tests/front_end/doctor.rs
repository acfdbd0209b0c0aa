//! `doctor`, with a mock of the driver.

use crate::project::{Project, Run};
use std::process::Command;

fn with_driver() -> Project {
    let project = Project::new();
    project.write("driver.c", include_str!("fixture/driver.c"));
    project.command("cc", "-shared -fPIC driver.c -o libcuda.so.1").passes();
    project
}

fn doctor(project: &Project) -> Command {
    let mut doctor = project.tool("doctor");
    doctor.env("LD_LIBRARY_PATH", project.path(""));
    doctor
}

#[test]
fn each_fault_of_the_machine_comes_with_its_cure() {
    let project = with_driver();
    doctor(&project).passes().with("cuda:1    Mock, sm_86, 8192 MiB").with("CUDA 13.0");
    for (variable, value, cure) in [
        ("MOCK_VERSION", "11080", "CUDA 11.8; install a driver for CUDA 12.2"),
        ("MOCK_ERROR", "34", "the toolkit's stub"),
        ("MOCK_ERROR", "803", "reboot"),
        ("MOCK_COUNT", "0", "finds none"),
        ("MOCK_ARCH", "61", "use a GPU of sm_70 or later"),
        ("POLYKERN_ARCH", "sm_90", "older than POLYKERN_ARCH"),
        ("RUSTFLAGS", "-Clinker=no-such-cc", "install a C compiler"),
        ("RUSTC", "no-such-rustc", "check that it is installed"),
    ] {
        doctor(&project).env(variable, value).fails().with(cure);
    }
    let mut hidden = doctor(&project);
    hidden.envs([("MOCK_ERROR", "100"), ("CUDA_VISIBLE_DEVICES", "")]);
    hidden.fails().with("CUDA_VISIBLE_DEVICES");
}

#[test]
fn each_fault_of_the_project_comes_with_its_cure() {
    let project = with_driver();
    project.tool("init").passes();
    doctor(&project).passes().with("plain cargo builds device code");
    doctor(&project).env("RUSTFLAGS", "-g").fails().with("RUSTFLAGS overrides");
    project.write("Cargo.lock", "[[package]]\nname = 'polykern'\nversion = '0.0.1'");
    doctor(&project).fails().with("cargo install cargo-polykern --version 0.0.1");
}
