//! Many events in flight, and the queues that they use.

use crate::{add_slowly, asynchronously, source, sum};
use polykern::pipeline::{Context, Get, Module, Pipeline, Placement, Ports, Put, TwoPhase};
use polykern::prelude::*;
use polykern::trace::Counter;
use polykern::{Download, Result};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

type QueueLog = Arc<Mutex<Vec<(&'static str, u64)>>>;

/// Notes its queue. It gets "x" before or after it asks for that.
fn noter(ports: &mut Ports, name: &'static str, log: &QueueLog) -> impl Module + use<> {
    let (x, log) = (ports.get::<Buffer<u32>>("x"), log.clone());
    move |context: &Context| {
        if name == "asks first" {
            context.queue()?;
        }
        context.get(x)?;
        log.lock().unwrap().push((name, context.queue()?.id()));
        Ok(())
    }
}

#[test]
fn one_consumer_takes_the_queue_over_unless_it_has_one() -> Result<()> {
    for consumers in [&["asks first"][..], &["takes"], &["takes", "takes too", "asks first"]] {
        let (mut builder, log) = (Pipeline::<()>::builder("input"), QueueLog::default());
        builder.add("source", asynchronously(), |ports| {
            let (x, log) = (ports.put::<Buffer<u32>>("x"), log.clone());
            move |context: &Context| {
                log.lock().unwrap().push(("source", context.queue()?.id()));
                context.put(x, context.queue()?.zeros("x", 4)?)
            }
        });
        for name in consumers {
            builder.add(name, asynchronously(), |ports| noter(ports, name, &log));
        }
        builder.build()?.run([()]).next().unwrap()?;
        let log = log.lock().unwrap();
        let heirs = Vec::from_iter(log[1..].iter().filter(|it| it.1 == log[0].1).map(|it| it.0));
        assert_eq!(heirs.len(), usize::from(consumers.contains(&"takes")), "{consumers:?}");
        assert!(!heirs.contains(&"asks first"));
    }
    Ok(())
}

/// Counts how many of its kind are alive.
struct Tracked(usize, Arc<AtomicUsize>);

impl Drop for Tracked {
    fn drop(&mut self) {
        self.1.fetch_sub(1, SeqCst);
    }
}

#[test]
fn results_come_in_order_and_few_events_are_alive() -> Result<()> {
    let (alive, queues) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (mut builder, made) = (Pipeline::<Tracked>::builder("input"), queues.clone());
    builder.events_in_flight(3).on_new_queue(move |_| Ok(_ = made.fetch_add(1, SeqCst)));
    builder.add("uneven", asynchronously(), |ports| {
        let (input, x) = (ports.get_value::<Tracked>("input"), ports.put::<Buffer<u32>>("x"));
        move |context: &Context| {
            assert_eq!(context.get(input)?.0, context.event());
            let mut out = context.queue()?.filled("x", 1, context.event() as u32)?;
            if context.event().is_multiple_of(50) {
                add_slowly(context.queue()?, 1, 0, &mut out)?;
            }
            context.put(x, out)
        }
    });
    let (x, input) = (builder.output::<Buffer<u32, Host>>("x"), builder.output_value("input"));
    let pipeline = builder.build()?;
    let endless = (0..).map(|number| {
        assert!(alive.fetch_add(1, SeqCst) < 3, "event {number} is one too many");
        Tracked(number, alive.clone())
    });
    for (number, event) in pipeline.run(endless).take(200).enumerate() {
        let event = event?;
        let input: &Tracked = &*event.get(input)?;
        assert_eq!((event.number(), input.0, event.get(x)?[0] as usize), (number, number, number));
    }
    assert_eq!(alive.load(SeqCst), 0);
    assert!(queues.load(SeqCst) <= 3);
    Ok(())
}

#[test]
fn a_product_is_dropped_after_its_last_consumer() -> Result<()> {
    let alive = Arc::new(AtomicUsize::new(1));
    let mut builder = Pipeline::<Tracked>::builder("input");
    builder.add("first", Backend::Serial, |ports| {
        let (input, number) = (ports.get_value::<Tracked>("input"), ports.put("number"));
        move |context: &Context| context.put(number, context.get(input)?.0)
    });
    builder.add("second", Backend::Serial, |ports| {
        let (_, seen, alive) = (ports.get::<usize>("number"), ports.put("seen"), alive.clone());
        move |context: &Context| context.put(seen, alive.load(SeqCst))
    });
    let seen = builder.output::<usize>("seen");
    assert_eq!(*builder.build()?.run([Tracked(0, alive)]).next().unwrap()?.get(seen)?, 0);
    Ok(())
}

/// Its kernel ends only when every event has begun its first phase.
struct Gated {
    events: usize,
    begun: &'static AtomicUsize,
    input: Get<u32>,
    output: Put<u32>,
}

impl TwoPhase for Gated {
    type State = Download<u32>;

    fn start(&self, context: &Context) -> Result<Download<u32>> {
        let queue = context.queue()?;
        let mut x = queue.upload("x", &[*context.get(self.input)?])?;
        let gate = (std::ptr::from_ref(self.begun).expose_provenance(), self.events);
        queue.for_each("gate", 1, (gate, each(&mut x)), |_, ((address, events), x)| {
            // SAFETY: the counter is never freed, and this runs on the CPU.
            let begun = unsafe { &*std::ptr::with_exposed_provenance::<AtomicUsize>(address) };
            let opened = (0..u32::MAX).any(|_| begun.load(SeqCst) >= events);
            *x += u32::from(opened);
        })?;
        let download = queue.download_async(&x);
        self.begun.fetch_add(1, SeqCst);
        Ok(download)
    }

    fn finish(&self, context: &Context, download: Download<u32>) -> Result<()> {
        assert!(download.is_ready());
        context.put(self.output, download.wait()?[0])
    }
}

#[test]
fn no_thread_is_blocked_between_two_phases() -> Result<()> {
    let events = rayon::current_num_threads() + 2;
    let mut builder = Pipeline::<u32>::builder("input");
    let placement = Placement::new(Backend::Serial).with_kind(QueueKind::Asynchronous);
    builder.events_in_flight(events).add_two_phase("gated", placement, |ports| Gated {
        events,
        begun: Box::leak(Box::default()),
        input: ports.get("input"),
        output: ports.put("output"),
    });
    let output = builder.output::<u32>("output");
    for (number, event) in (0..).zip(builder.build()?.run(0..events as u32)) {
        assert_eq!(*event?.get(output)?, number + 1);
    }
    Ok(())
}

#[test]
fn events_take_the_back_ends_in_turn() -> Result<()> {
    let mut backends = vec![Backend::Threads, Backend::Serial];
    if Backend::from_env()?.is_gpu() {
        backends.extend(Backend::gpus());
    }
    let mut builder = Pipeline::<u32>::builder("input");
    builder.constant("one", Queue::serial()?.filled_in::<u32, Host>("one", 4, 1)?);
    builder.spread(backends.clone()).add("source", Backend::Serial, source);
    builder.add("y", Backend::Threads, |ports| sum(ports, &["x", "one"], "y"));
    builder.add("where", Backend::Threads, |ports| {
        let backend = ports.put_value("backend");
        move |context: &Context| context.put(backend, context.queue()?.backend())
    });
    let y = builder.output::<Buffer<u32, Host>>("y");
    let backend = builder.output_value::<Backend>("backend");
    for (number, event) in builder.build()?.run(0..12).enumerate() {
        let event = event?;
        assert_eq!(*event.get(backend)?, backends[number % backends.len()]);
        assert_eq!(**event.get(y)?, [number as u32 + 1; 4]);
    }
    Ok(())
}

#[test]
fn a_pipeline_runs_on_many_threads_and_inside_rayon() -> Result<()> {
    let mut builder = Pipeline::<u32>::builder("input");
    builder.add("source", asynchronously(), source);
    let x = builder.output::<Buffer<u32, Host>>("x");
    let pipeline = builder.build()?;
    let run = || pipeline.run(0..20).map(|event| Ok(event?.get(x)?[0])).sum::<Result<u32>>();
    let lone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(lone.install(run)?, 190);
    for total in rayon::broadcast(|_| run()) {
        assert_eq!(total?, 190);
    }
    assert_eq!(Pipeline::<u32>::builder("input").build()?.run(0..3).flatten().count(), 3);
    Ok(())
}

#[test]
fn waits_within_an_adaptor_have_the_line_of_the_run() -> Result<()> {
    let pipeline = Pipeline::builder("input").build()?;
    let (events, line) = (pipeline.run([1, 2]), line!());
    let counter = Counter::matching(move |event| {
        (event.location.file(), event.location.line()) == (file!(), line)
    });
    events.collect::<Result<Vec<_>>>()?;
    assert_eq!(counter.counts().waits, 2);
    Ok(())
}
