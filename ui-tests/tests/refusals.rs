//! Each file in `refused/` is one mistake, beside the errors that it gets. After a
//! change, run with `TRYBUILD=overwrite` and read the differences as a user would.

#[test]
fn mistakes_are_refused_in_these_words() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
