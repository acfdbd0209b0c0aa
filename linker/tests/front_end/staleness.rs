//! Each change reaches the device code, and without one nothing is built again.

use crate::project::{NO_DEVICE_CODE, Project, Run, TOOL, VALUE};
use std::process::Command;

#[test]
fn each_change_arrives() {
    let project = Project::new();
    project.cargo("run").passes().with(NO_DEVICE_CODE);
    project.tool("run").passes().with(VALUE).with(".target sm_70");
    project.tool("run").passes().with(VALUE).without("Compiling");
    project.cargo("run").passes().with(NO_DEVICE_CODE).without("Compiling");

    project.write("constant/src/lib.rs", "pub const VALUE: u32 = 8000000;");
    project.tool("run").passes().with("8000000");
    project.tool("run --features extra").passes().with("8000100");

    let for_sm_90 = || project.tool("run").env("POLYKERN_ARCH", "sm_90").passes();
    for_sm_90().with(".target sm_90").without("Compiling constant");
    for_sm_90().with(".target sm_90").without("Compiling");
    project.tool("run").passes().with(".target sm_70");
}

#[test]
fn a_change_to_a_librarys_host_code_arrives() {
    let project = Project::new();
    project.write("src/main.rs", r#"fn main() { print!("{}", fixture::word()) }"#);
    for word in ["first word", "second word"] {
        project.write("src/lib.rs", &format!("pub fn word() -> &'static str {{ {word:?} }}"));
        project.tool("run").passes().with(word);
    }
}

#[test]
fn another_tool_at_the_same_path_links_again() {
    let project = Project::new();
    let tool = project.copy_program(TOOL.as_ref(), "the tool");
    let run = || project.command(&tool, "polykern run").passes().with(VALUE);
    run();
    run().without("Compiling");
    // An older file too, as a package manager may install.
    Command::new("touch").args(["-t", "200101010000"]).arg(&tool).passes();
    run().with("Compiling fixture").without("Compiling constant");
}
