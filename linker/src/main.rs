//! `cargo polykern`: builds a program together with its device code.

mod link;

fn main() {}
