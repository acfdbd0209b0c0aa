//! Mistakes are named before any event runs.

use crate::{source, sum};
use polykern::pipeline::{Builder, Context, Module, Pipeline, Placement};
use polykern::prelude::*;
use polykern::{Error, ErrorKind, Result, SpaceKind};
use polykern_tests::assert_mentions;

fn refusal(declare: impl FnOnce(&mut Builder<u32>)) -> Error {
    let mut builder = Pipeline::builder("input");
    builder.add("source", Backend::Serial, source);
    declare(&mut builder);
    builder.build().expect_err("it should be refused")
}

fn idle(_: &Context) -> Result<()> {
    Ok(())
}

#[test]
fn a_missing_producer() {
    let error = refusal(|builder| {
        builder.add("reader", Backend::Serial, |ports| sum(ports, &["x", "ghost"], "y"));
        builder.output::<u32>("phantom");
    });
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert_mentions(&error, &["module \"reader\" gets \"ghost\", which nothing puts"]);
    assert_mentions(&error, &["the output gets \"phantom\"", r#"["input", "x", "y"]"#]);
}

#[test]
fn a_cycle() {
    let error = refusal(|builder| {
        builder.add("outside", Backend::Serial, |ports| sum(ports, &["p"], "o"));
        builder.add("a", Backend::Serial, |ports| sum(ports, &["x", "q"], "p"));
        builder.add("b", Backend::Serial, |ports| sum(ports, &["p"], "q"));
        builder.add("selfish", Backend::Serial, |ports| sum(ports, &["s"], "s"));
    });
    assert_mentions(&error, &[r#"cycle: "a" gets "q" from "b" gets "p" from "a""#]);
    assert_mentions(&error, &[r#"cycle: "selfish" gets "s" from "selfish""#]);
    assert!(!error.to_string().contains("outside"));
}

#[test]
fn mismatched_types() {
    let error = refusal(|builder| {
        builder.add("reader", Backend::Serial, |ports| {
            ports.get::<Buffer<f64, Host>>("x");
            ports.get_value::<String>("input");
            ports.get::<Buffer<u32, Pinned>>("x");
            idle
        });
    });
    assert_mentions(&error, &["\"reader\" gets \"x\"", "<f64", "module \"source\"", "<u32"]);
    assert_mentions(&error, &["String`, but from the input it is a `u32`", "`Placement`"]);
}

#[test]
fn names_that_are_taken() {
    let name = "a \"b\"\n模块";
    let error = refusal(|builder| {
        builder.add(name, Backend::Serial, source).add(name, Backend::Serial, |_| idle);
        builder.constant("input", 1u32);
    });
    assert_mentions(&error, &[r#"two modules are called "a \"b\"\n模块""#]);
    assert_mentions(&error, &["\"x\" comes from both module \"source\" and module"]);
    assert_mentions(&error, &["\"input\" comes from both the input and a constant"]);
}

#[test]
fn impossible_settings() {
    let on_host = Placement::new(Backend::Serial).with_space(SpaceKind::Host);
    assert_mentions(&refusal(|it| _ = it.add("m", on_host, |_| idle)), &["\"m\"", "host memory"]);
    assert_mentions(&refusal(|it| _ = it.add("m", Backend::Cuda(99), |_| idle)), &["m\"", ":99"]);
    assert_mentions(&refusal(|it| _ = it.events_in_flight(0)), &["at least 1"]);
    assert_mentions(&refusal(|it| _ = it.spread([])), &["no back end"]);
}

#[test]
fn placements_are_read_from_text() -> Result<()> {
    let placement: Placement = "CUDA:1, blocking,managed".parse()?;
    let expected = Placement::new(Backend::Cuda(1)).with_space(SpaceKind::Managed);
    assert_eq!(placement, expected.with_kind(QueueKind::Blocking));
    assert_eq!(placement.to_string().parse::<Placement>()?, placement);
    assert_eq!("threads,device,blocking".parse::<Placement>()?, Backend::Threads.into());
    assert_mentions(&"serial,fast".parse::<Placement>().unwrap_err(), &["\"fast\"", "pinned"]);
    assert_mentions(&"serial,managed,pinned".parse::<Placement>().unwrap_err(), &["one space"]);
    assert_mentions(&"tpu".parse::<Placement>().unwrap_err(), &["\"tpu\"", "cuda"]);
    Ok(())
}

#[test]
fn a_boxed_module_is_a_module() -> Result<()> {
    let mut builder = Pipeline::builder("input");
    builder.add("source", Backend::Serial, |ports| Box::new(source(ports)) as Box<dyn Module>);
    builder.output::<Buffer<u32>>("x");
    builder.build()?.run([1u32]).try_for_each(|event| event.map(drop))
}
