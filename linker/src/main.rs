//! `cargo polykern`: builds a program together with its device code.

fn main() {}
