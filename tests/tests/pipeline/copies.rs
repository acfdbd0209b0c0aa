//! Which copies a pipeline makes.

use crate::{asynchronously, placements, source, sum};
use polykern::atomic::{AtomicU32, Ordering::Relaxed};
use polykern::pipeline::{Builder, Context, Module, Pipeline, Placement, Ports};
use polykern::prelude::*;
use polykern::trace::{Action, Attached, Event, attach};
use polykern::{Result, SpaceKind};
use polykern_tests::{Plain, Valued, gpu, values};
use std::sync::{Arc, Mutex};

/// An event's action, label and file.
type Entry = (Action, String, &'static str);

/// The events on one pipeline's queues.
struct Log {
    events: Arc<Mutex<Vec<Entry>>>,
    _attached: Attached,
}

impl Log {
    fn builder<I: Send + Sync + 'static>() -> (Builder<I>, Self) {
        let (queues, events) = <(Arc<Mutex<Vec<u64>>>, Arc<Mutex<Vec<_>>>)>::default();
        let (mut builder, made, seen) =
            (Pipeline::builder("input"), queues.clone(), events.clone());
        builder.on_new_queue(move |queue| {
            made.lock().unwrap().push(queue.id());
            Ok(())
        });
        let _attached = attach(move |event: &Event<'_>| {
            if event.queue.is_some_and(|queue| queues.lock().unwrap().contains(&queue)) {
                seen.lock().unwrap().push((
                    event.action,
                    event.label.into(),
                    event.location.file(),
                ));
            }
        });
        (builder, Self { events, _attached })
    }

    /// The source and target of each copy, which must name the tests' own lines.
    fn copies_of(&self, label: &str) -> Vec<(SpaceKind, SpaceKind)> {
        let mut copies = Vec::new();
        for (action, _, file) in self.events.lock().unwrap().iter().filter(|it| it.1 == label) {
            if let Action::Copy { from, to, .. } = *action {
                assert!(file.contains("tests/pipeline/"), "a copy at {file}");
                copies.push((from, to));
            }
        }
        copies
    }

    fn spaces_of(&self, label: &str) -> Vec<SpaceKind> {
        let events = self.events.lock().unwrap();
        let space = |it: &Entry| match it.0 {
            Action::Allocate { space, .. } if it.1 == label => Some(space),
            _ => None,
        };
        events.iter().filter_map(space).collect()
    }

    fn waits(&self) -> usize {
        self.events.lock().unwrap().iter().filter(|it| it.0 == Action::Wait).count()
    }
}

/// Puts the address and the first value of the host form of "x".
fn host_reader(ports: &mut Ports, output: &str) -> impl Module + use<> {
    let (x, output) = (ports.get::<Buffer<u32, Host>>("x"), ports.put::<(usize, u32)>(output));
    move |context: &Context| {
        let x = context.get(x)?;
        context.put(output, (x.as_ptr().addr(), x[0]))
    }
}

#[test]
fn all_who_ask_for_the_host_form_share_one() -> Result<()> {
    for placement in placements() {
        let (mut builder, log) = Log::builder();
        builder.add("source", placement, source);
        builder.add("first", Backend::Serial, |ports| host_reader(ports, "a"));
        builder.add("second", placement, |ports| host_reader(ports, "b"));
        builder.add("on the CPU", Backend::Threads, |ports| sum(ports, &["x"], "y"));
        let (a, b) = (builder.output::<(usize, u32)>("a"), builder.output("b"));
        let y = builder.output::<Buffer<u32, Host>>("y");
        let event = builder.build()?.run([7u32]).next().unwrap()?;
        assert_eq!((event.get(a)?.1, event.get(y)?[3]), (7, 7));
        assert_eq!(*event.get(a)?, *event.get(b)?);
        // The host reads a CPU's device memory in place.
        let copy = placement.backend().is_gpu().then_some((SpaceKind::Device, SpaceKind::Pinned));
        assert_eq!((log.copies_of("x"), log.waits()), (Vec::from_iter(copy), 0));
    }
    Ok(())
}

#[test]
fn modules_in_one_space_share_a_product() -> Result<()> {
    let best = asynchronously();
    let on_cpu = Placement::new(Backend::Threads).with_kind(QueueKind::Asynchronous);
    let mut mixes = vec![[best, best.with_kind(QueueKind::Blocking), best]];
    for space in [SpaceKind::Pinned, SpaceKind::Managed] {
        mixes.push([best, on_cpu, best].map(|it| it.with_space(space)));
        mixes.push([on_cpu, best, on_cpu].map(|it| it.with_space(space)));
    }
    for [first, second, third] in mixes {
        let (mut builder, log) = Log::builder();
        builder.add("source", first, source);
        builder.add("y", second, |ports| sum(ports, &["x"], "y"));
        builder.add("z", third, |ports| sum(ports, &["x", "y"], "z"));
        let z = builder.output::<Buffer<u32>>("z");
        let event = builder.build()?.run([5u32]).next().unwrap()?;
        assert_eq!(Queue::from_env()?.download(&*event.get(z)?)?, [10; 4]);
        let space = if best.backend().is_gpu() { first.space() } else { SpaceKind::Device };
        for product in ["x", "y", "z"] {
            assert_eq!(log.spaces_of(product), [space], "{product} of {first} {second}");
            assert_eq!(log.copies_of(product), []);
        }
        assert_eq!(log.waits(), 0);
    }
    Ok(())
}

#[test]
fn host_data_is_sent_once_for_all_and_constants_once_for_good() -> Result<()> {
    let host = Queue::serial()?;
    for placement in placements() {
        let (mut builder, log) = Log::builder::<Buffer<u32, Host>>();
        builder.constant("offsets", host.upload_in::<u32, Host>("offsets", &[1, 2, 3, 4])?);
        builder.constant("unused", host.upload_in::<u32, Host>("unused", &[0])?);
        builder.spread([placement.backend(); 2]);
        for name in ["a", "b"] {
            builder.add(name, placement, |ports| sum(ports, &["input", "offsets"], name));
        }
        builder.add("c", placement, |ports| sum(ports, &["a", "b"], "c"));
        let c = builder.output::<Buffer<u32, Host>>("c");
        let offsets = builder.output::<Buffer<u32, Host>>("offsets");
        let inputs = (0..3).map(|n| host.filled_in("input", 4, 100 * n).unwrap());
        for (n, event) in (0..).zip(builder.build()?.run(inputs)) {
            let event = event?;
            assert_eq!(**event.get(c)?, [2, 4, 6, 8].map(|offset| 200 * n + offset));
            assert_eq!(**event.get(offsets)?, [1, 2, 3, 4]);
        }
        let counts = ["input", "offsets", "unused"].map(|label| log.copies_of(label).len());
        assert_eq!(counts, [3, 1, 0]);
    }
    Ok(())
}

#[test]
fn a_product_moves_between_the_spaces_of_one_gpu() -> Result<()> {
    let Some(queue) = gpu() else { return Ok(()) };
    let on = |space| Placement::new(queue.backend()).with_space(space);
    let (mut builder, log) = Log::builder();
    builder.add("source", on(SpaceKind::Managed), source);
    for (name, space) in [("a", SpaceKind::Device), ("b", SpaceKind::Device)] {
        builder.add(name, on(space), |ports| sum(ports, &["x"], name));
    }
    builder.add("c", on(SpaceKind::Pinned), |ports| sum(ports, &["a", "b"], "c"));
    let c = builder.output::<Buffer<u32, Host>>("c");
    assert_eq!(**builder.build()?.run([3u32]).next().unwrap()?.get(c)?, [6; 4]);
    assert_eq!(log.copies_of("x"), [(SpaceKind::Managed, SpaceKind::Device)]);
    assert_eq!((log.spaces_of("c"), log.copies_of("c")), (vec![SpaceKind::Pinned], vec![]));
    Ok(())
}

#[memory_space]
struct Scene<S: Space = Device> {
    scale: u64,
    objects: DeviceVec<dyn Valued, S>,
}

#[test]
fn objects_cross_between_any_placements() -> Result<()> {
    let all = placements();
    for (&maker, &user) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        let mut builder = Pipeline::<u64>::builder("input");
        builder.add("make", maker, |ports| {
            let (input, scene) = (ports.get::<u64>("input"), ports.put::<Scene>("scene"));
            move |context: &Context| {
                let mut objects = DeviceVec::builder();
                (0..2)
                    .try_for_each(|n| context.get(input).map(|it| objects.push(Plain(*it + n))))?;
                let objects = objects.build(context.queue()?, "objects")?;
                context.put(scene, Scene { scale: 3, objects })
            }
        });
        builder.add("use", user, |ports| {
            let (scene, output) = (ports.get::<Scene>("scene"), ports.put("values"));
            move |context: &Context| {
                let scene = context.get(scene)?;
                let mut out = context.queue()?.zeros("values", 2)?;
                values(context.queue()?, 2, &scene.objects, &mut out)?;
                context.put(output, out)
            }
        });
        let values = builder.output::<Buffer<u64, Host>>("values");
        let scene = builder.output::<Scene<Host>>("scene");
        let event = builder.build()?.run([40]).next().unwrap()?;
        assert_eq!(**event.get(values)?, [40, 41]);
        assert_eq!((event.get(scene)?.scale, event.get(scene)?.objects[1].value()), (3, 41));
    }
    Ok(())
}

static DROPS: AtomicU32 = AtomicU32::new(0);

#[memory_space]
struct Noisy<S: Space = Device>(Buffer<u32, S>);

impl<S: Space> Drop for Noisy<S> {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Relaxed);
    }
}

#[test]
fn a_host_form_in_the_same_memory_keeps_that_and_has_no_drop_of_its_own() -> Result<()> {
    let mut builder = Pipeline::<u32>::builder("input");
    builder.add("make", Backend::Serial, |ports| {
        let (input, output) = (ports.get::<u32>("input"), ports.put::<Noisy>("noisy"));
        move |context: &Context| {
            context.put(output, Noisy(context.queue()?.filled("x", 1, *context.get(input)?)?))
        }
    });
    let noisy = builder.output::<Noisy<Host>>("noisy");
    let pipeline = builder.build()?;
    let kept = pipeline.run(0..20).map(|event| event?.get(noisy)).collect::<Result<Vec<_>>>()?;
    assert!(kept.iter().map(|noisy| noisy.0[0]).eq(0..20));
    drop(kept);
    assert_eq!(DROPS.load(Relaxed), 20);
    Ok(())
}

#[test]
fn the_host_form_of_atomics_is_a_copy_of_its_own() -> Result<()> {
    let mut builder = Pipeline::<()>::builder("input");
    builder.add("make", asynchronously(), |ports| {
        let output = ports.put::<Buffer<AtomicU32>>("count");
        move |context: &Context| context.put(output, context.queue()?.zeros("count", 1)?)
    });
    let on_host = builder.output::<Buffer<AtomicU32, Host>>("count");
    let on_device = builder.output::<Buffer<AtomicU32>>("count");
    let (event, queue) = (builder.build()?.run([()]).next().unwrap()?, Queue::from_env()?);
    let count = event.get(on_device)?;
    queue.for_each("count", 3, &count, |_, count| _ = count[0].fetch_add(1, Relaxed))?;
    assert_eq!(queue.download(&*count)?[0].load(Relaxed), 3);
    assert_eq!(event.get(on_host)?[0].load(Relaxed), 0);
    Ok(())
}
