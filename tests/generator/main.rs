//! The build script, which writes the kernels of the `differential` test.
//!
//! A kernel depends on its seed alone, so one that fails can be built by itself.

mod expression;
mod item;
mod program;
mod statement;

use std::path::Path;
use std::{env, fs};

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |text| {
        text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}; set it to a whole number"))
    })
}

fn main() -> std::io::Result<()> {
    let first = setting("POLYKERN_TEST_SEED", 0);
    let seeds = first..first + setting("POLYKERN_TEST_KERNELS", 32);
    let (mut modules, mut cases) = (String::new(), String::new());
    for seed in seeds {
        let source = indented(&program::Program::generate(seed));
        let line = modules.lines().count() + 2;
        modules += &format!("mod seed_{seed} {{ use crate::data::*;\n{source}}}\n");
        cases += &format!("case!({seed}, seed_{seed}, {line}, {source:?}),\n");
    }
    let file = Path::new(&env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("kernels.rs");
    fs::write(file, format!("{modules}pub const CASES: &[Case] = &[\n{cases}];\n"))
}

fn indented(source: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    source.lines().map(indent).collect()
}
