//! The macros of polykern. Use them through the `polykern` crate.
