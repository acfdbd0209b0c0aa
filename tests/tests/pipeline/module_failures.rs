//! A failure ends its own event, and no other.

use crate::{accumulate, add_slowly, placements, source, sum};
use polykern::pipeline::{Context, Get, Pipeline, Placement, TwoPhase};
use polykern::prelude::*;
use polykern::{Error, ErrorKind, Result};
use polykern_tests::assert_mentions;
use polykern_tests::process::{again, is_child};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[test]
fn errors_panics_and_kernel_panics_fail_only_their_events() -> Result<()> {
    for placement in placements() {
        let mut builder = Pipeline::<u32>::builder("input");
        builder
            .add("source", placement, source)
            .add("y", placement, |ports| sum(ports, &["x"], "y"));
        builder.add("moody", placement, |ports| {
            let (y, first) = (ports.get::<Buffer<u32, Host>>("y"), ports.put::<u32>("first"));
            move |context: &Context| match context.get(y)?[0] {
                3 => Err(Error::new(ErrorKind::Other, "no threes")),
                5 => panic!("no fives"),
                7 => Ok(()),
                9 => context.put(first, 9).and_then(|()| context.put(first, 9)),
                value => context.put(first, value),
            }
        });
        let first = builder.output::<u32>("first");
        for (number, event) in (0..).zip(builder.build()?.run(0..40)) {
            let parts: &[&str] = match number {
                3 => &["event 3: module \"moody\": no threes"],
                5 => &["event 5: module \"moody\"", "panicked: no fives"],
                7 => &["event 7: module \"moody\"", "did not put \"first\""],
                9 => &["event 9: module \"moody\"", "put \"first\" twice"],
                13 => &["event 13", "kernel `accumulate`", "unlucky"],
                _ => {
                    assert_eq!(*event?.get(first)?, number);
                    continue;
                }
            };
            let error = event.expect_err("the event should fail");
            assert_mentions(&error, parts);
            assert_eq!(error.panic().is_some(), number == 13);
        }
    }
    Ok(())
}

#[test]
fn a_panic_in_work_that_nobody_reads_fails_its_event() -> Result<()> {
    for placement in placements() {
        let mut builder = Pipeline::<u32>::builder("input");
        builder.events_in_flight(1).add("source", placement, source);
        builder.add("y", placement, |ports| sum(ports, &["x"], "y"));
        let results = Vec::from_iter(builder.build()?.run([1, 13, 2, 13]).map(|it| it.is_ok()));
        assert_eq!(results, [true, false, true, false]);
    }
    Ok(())
}

struct Careful(Get<u32>, Arc<AtomicUsize>);

impl TwoPhase for Careful {
    type State = ();

    fn start(&self, context: &Context) -> Result<()> {
        let queue = context.queue()?;
        let mut x = queue.upload("x", &[*context.get(self.0)?])?;
        add_slowly(queue, 1, 0, &mut x)?;
        accumulate(queue, 1, &x, &mut queue.zeros("y", 1)?)
    }

    fn finish(&self, _: &Context, (): ()) -> Result<()> {
        self.1.fetch_add(1, SeqCst);
        Ok(())
    }
}

#[test]
fn a_second_phase_does_not_follow_a_failure() -> Result<()> {
    for placement in placements() {
        let (mut builder, finished) = (Pipeline::<u32>::builder("input"), Arc::default());
        let careful = |ports: &mut polykern::pipeline::Ports| {
            Careful(ports.get("input"), Arc::clone(&finished))
        };
        builder.add_two_phase("careful", placement, careful);
        let results = Vec::from_iter(builder.build()?.run([13, 1]));
        assert_mentions(results[0].as_ref().unwrap_err(), &["module \"careful\"", "unlucky"]);
        assert!(results[1].is_ok());
        assert_eq!(finished.load(SeqCst), 1);
    }
    Ok(())
}

#[test]
fn a_token_serves_only_where_it_was_declared() -> Result<()> {
    let mut builder = Pipeline::<u32>::builder("input");
    let input = builder.output::<u32>("input");
    builder.add("borrower", Backend::Serial, |_| {
        move |context: &Context| context.get(input).map(drop)
    });
    let error = builder.build()?.run([1]).next().unwrap().unwrap_err();
    assert_mentions(&error, &["module \"borrower\"", "declared elsewhere"]);
    let event = Pipeline::<u32>::builder("input").build()?.run([1]).next().unwrap()?;
    assert_mentions(&event.get(input).unwrap_err(), &["declared elsewhere"]);
    Ok(())
}

#[test]
fn a_panic_in_a_products_drop_fails_its_event() -> Result<()> {
    struct Fragile(bool);
    impl Drop for Fragile {
        fn drop(&mut self) {
            assert!(!self.0, "shattered");
        }
    }
    let pipeline = Pipeline::builder("input").build()?;
    let results = Vec::from_iter(pipeline.run([Fragile(true), Fragile(false)]));
    assert_mentions(results[0].as_ref().unwrap_err(), &["event 0", "shattered"]);
    assert!(results[1].is_ok());
    Ok(())
}

/// Its `Drop` panics if it is odd.
#[derive(DeviceValue)]
struct Brittle(u32);

impl Drop for Brittle {
    fn drop(&mut self) {
        assert!(self.0.is_multiple_of(2), "{} shattered", self.0);
    }
}

type Object = DeviceBox<Brittle>;

/// Each event has one queue, the same as the one before, and makes a `Brittle` of its input.
fn brittle(placement: Placement, is_output: bool) -> Result<Pipeline<u32>> {
    let mut builder = Pipeline::<u32>::builder("input");
    builder.events_in_flight(1).add("make", placement, |ports| {
        let (input, object) = (ports.get::<u32>("input"), ports.put::<Object>("object"));
        move |context: &Context| {
            let value = Brittle(*context.get(input)?);
            context.put(object, Object::new(context.queue()?, "object", value)?)
        }
    });
    if is_output {
        builder.output::<Object>("object");
    }
    builder.build()
}

#[test]
fn a_panic_in_an_objects_drop_fails_its_event_or_none() -> Result<()> {
    for placement in placements() {
        for is_output in [false, true] {
            let results = brittle(placement, is_output)?.run([1, 2, 3, 4]).map(|it| it.is_ok());
            assert_eq!(Vec::from_iter(results), [is_output, true, is_output, true]);
        }
    }
    Ok(())
}

#[test]
fn a_panic_in_the_drop_of_an_object_that_a_module_kept_fails_no_event() -> Result<()> {
    for placement in placements() {
        let mut builder = Pipeline::<u32>::builder("input");
        builder.events_in_flight(1).add("keep", placement, |ports| {
            let (input, last) = (ports.get::<u32>("input"), Mutex::new(None));
            move |context: &Context| {
                let value = Brittle(*context.get(input)?);
                *last.lock().unwrap() = Some(Object::new(context.queue()?, "object", value)?);
                Ok(())
            }
        });
        builder.build()?.run([1, 2, 4]).try_for_each(|event| event.map(drop))?;
    }
    Ok(())
}

#[test]
fn a_panic_in_an_outputs_drop_is_printed() -> Result<()> {
    if is_child() {
        let pipeline = brittle(Backend::Serial.into(), true)?;
        let last = pipeline.run([1, 2, 3]).map(|event| event.unwrap()).nth(2);
        drop((pipeline, last));
        return Ok(());
    }
    let output = again().output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{printed}");
    let lines = Vec::from_iter(printed.lines().filter(|line| line.contains("after its event")));
    assert_eq!(lines.len(), 2, "{printed}");
    assert!(lines[0].contains("1 shattered") && lines[1].contains("3 shattered"), "{printed}");
    Ok(())
}
