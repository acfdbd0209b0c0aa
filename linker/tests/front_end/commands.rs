//! Cargo's own commands, and `ptx`.

use crate::project::{NO_DEVICE_CODE, Project, Run, VALUE};

#[test]
fn tests_doctests_and_benchmarks_carry_device_code() {
    let project = Project::new();
    let printed = project.tool("test").passes();
    assert_eq!(printed.0.matches("ok. 1 passed").count(), 2, "{}", printed.0);

    project.write("benches/b.rs", r#"fn main() { print!("{}", fixture::ptx()) }"#);
    project.write(
        "Cargo.toml",
        &(project.read("Cargo.toml") + "[[bench]]\nname = 'b'\nharness = false"),
    );
    project.tool("bench --bench b").passes().with(VALUE);
}

#[test]
fn a_program_gets_its_arguments_and_gives_its_exit_code() {
    let project = Project::new();
    let program = r#"fn main() {
        assert_eq!(std::env::args().skip(1).collect::<Vec<_>>(), ["--target", "--help"]);
        std::process::exit(42)
    }"#;
    project.write("src/main.rs", program);
    let output = project.tool("run -- --target --help").output().unwrap();
    assert_eq!(output.status.code(), Some(42), "{output:?}");
    project.tool("ptx").fails().with("nothing that was built launches a kernel");
}

#[test]
fn ptx_prints_one_program_or_writes_several() {
    let project = Project::new();
    let embedded = project.tool("run --quiet").passes().with(".entry");
    assert_eq!(project.tool("ptx --quiet").passes().0, embedded.0);

    project.write("examples/other.rs", &project.read("src/main.rs"));
    project.tool("ptx --bins --examples").fails().with("several programs").with("other");
    project.tool("ptx --bins --examples --out-dir out").passes();
    assert_eq!(project.read("out/fixture.ptx"), embedded.0);
    assert!(project.read("out/other.ptx").contains(VALUE));
}

#[test]
fn docs_build_offline_without_cuda() {
    let project = Project::new();
    project.tool("doc --offline --no-deps").passes().with("Generated");
}

#[test]
fn an_unsupported_platform_or_llvm_builds_for_the_cpu() {
    let project = Project::new();
    let rustc = |host: &str| {
        let facts = format!("echo {host}; echo /no/such/sysroot; exit");
        let script = format!("if [ \"$1\" = --print=host-tuple ]; then {facts}; fi");
        project.script("rustc", &format!("{script}\nexec rustc \"$@\""))
    };
    for (host, cause) in [
        ("aarch64-apple-darwin", "cannot be built on or for aarch64-apple-darwin"),
        ("x86_64-unknown-linux-gnu", "LLVM"),
    ] {
        let rustc = rustc(host);
        let printed = project.tool("run").env("RUSTC", &rustc).passes();
        printed.with(cause).with("`threads` back ends work").with(NO_DEVICE_CODE);
        project.tool("init").env("RUSTC", &rustc).fails().with(cause);
        project.tool("ptx").env("RUSTC", &rustc).fails().with(cause).without("launches a kernel");
    }
}

#[test]
fn bad_settings_name_their_cure() {
    let project = Project::new();
    project.tool("build").env("POLYKERN_ARCH", "sm_52").fails().with("set it to sm_70 or");
    project.tool("build").env("POLYKERN_ARCH", "sm_71").fails().with("one of sm_70, sm_72");
    project.tool("build --target a --target b").fails().with("one target at a time");
}

#[test]
fn help_knows_the_tools_own_commands() {
    Project::empty().tool("help ptx").passes().with("Usage: cargo polykern ptx");
}
