//! Every operation's events name the line that called it.

use polykern::atomic::AtomicVec;
use polykern::pattern::{Scan, Sum};
use polykern::prelude::*;
use polykern::trace::{Action, Event, attach};
use polykern::{Result, pipeline};
use polykern_tests::{Counted, Ledger, Plain, Valued, delay, on_every_queue};
use std::panic::Location;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

/// Fails unless `operation` has events, and all of them name the caller's line.
#[track_caller]
fn traced<T>(operation: impl FnOnce() -> Result<T>) -> T {
    let (here, thread) = (Location::caller(), std::thread::current().id());
    let events = Arc::new(Mutex::new(Vec::new()));
    let seen = events.clone();
    let _attached = attach(move |event: &Event| {
        if std::thread::current().id() == thread && !matches!(event.action, Action::Release { .. })
        {
            seen.lock().unwrap().push(event.to_string());
        }
    });
    let result = operation().unwrap();
    let (events, site) =
        (events.lock().unwrap().clone(), format!(" at {}:{}", here.file(), here.line()));
    assert!(!events.is_empty() && events.iter().all(|event| event.ends_with(&site)), "{events:#?}");
    result
}

#[test]
fn buffers_and_launches() {
    on_every_queue(|q| {
        let mut a = traced(|| q.zeros::<u32>("a", 1000));
        let mut b = traced(|| q.filled("b", 1000, 7_u32));
        traced(|| q.upload_in::<_, Host>("c", &[1_u32]));
        traced(|| q.share("d", &[1_u32]));
        traced(|| q.filled_with("e", 4, (), |i, ()| i));
        traced(|| q.uninit::<u32>("f", 1000)?.init_from(q, &a));
        traced(|| q.bytes_in::<Device>("g", std::alloc::Layout::new::<u64>()));
        traced(|| q.upload_into(&mut a, &[1; 1000]));
        traced(|| q.copy(&mut b, &a));
        traced(|| q.download_into(&mut [0; 1000], &b));
        traced(|| delay(q, 1, 1));
        traced(|| q.for_each("add", 1000, each(&mut a), |_, a| *a += 1));
        traced(|| q.download_async(&a).wait());
        traced(|| q.synchronize_async().wait());
        traced(|| q.clear_poison(&a));
        traced(|| q.synchronize());
        let graph = q.record(|q| q.copy(&mut b, &a))?;
        traced(|| graph.replay((&mut b, &a)));
        Ok(())
    });
}

#[test]
fn objects() {
    on_every_queue(|q| {
        let ledger = Ledger::new(q, 4)?;
        let counted = |number| Counted { number, ledger: ledger.clone() };
        let mut one: DeviceBox<dyn Valued> = traced(|| q.copy_to_device("one", Plain(1)));
        traced(|| one.update(q, |plain: &mut Plain| plain.0 += 1));
        traced(|| ledger.download::<Ledger>(q));
        traced(|| ledger.deep_copy::<Host>(q));
        let _: DeviceBox<Plain> = traced(|| q.emplace("made", (), |()| Plain(2)));
        let [mut first, mut second] = [(); 2].map(|()| DeviceVec::<dyn Valued>::builder());
        first.push(Plain(1));
        first.push(counted(0));
        (0..100).for_each(|number| second.push(Plain(number)));
        let mut many = traced(|| first.build(q, "many"));
        traced(|| many.append(q, second));
        traced(|| many.push(q, counted(1)));
        traced(|| many.reserve::<Plain>(q, 5000));
        traced(|| many.replace(q, 0, counted(2)));
        traced(|| many.emplace(q, 3, (), |i, ()| Plain(i as u64)));
        traced(|| many.update(q, 2, |plain: &mut Plain| plain.0 += 1));
        traced(|| many.download::<Plain>(q, 2));
        traced(|| many.by_type(q).map(drop));
        traced(|| many.deep_copy::<Device>(q));
        Ok(())
    });
}

#[test]
fn patterns() {
    on_every_queue(|q| {
        let (mut a, mut b) = (q.filled("a", 9000, 3_u32)?, q.zeros::<u32>("b", 9000)?);
        let sum = traced(|| q.reduce(&a, Sum));
        traced(|| sum.download(q));
        traced(|| q.map_reduce("count", 9000, (), Sum, |i, ()| i));
        traced(|| q.scan(Scan::Inclusive, &mut b, &a, Sum));
        traced(|| q.scan_in_place(Scan::Exclusive, &mut a, Sum));
        traced(|| q.compact(&mut b, &a, |&a| a > 9));
        traced(|| q.sort(&mut a));
        traced(|| q.sort_by_key(&mut a, &mut b));
        let mut list = traced(|| AtomicVec::<u32>::with_capacity(q, "list", 8));
        traced(|| list.values(q).map(drop));
        traced(|| list.clear(q));
        Ok(())
    });
}

#[test]
fn spaces_and_views() {
    on_every_queue(|q| {
        let mut managed = q.zeros_in::<u32, Managed>("managed", 4)?;
        traced(|| q.on_host(&managed).map(drop));
        traced(|| q.on_host_mut(&mut managed).map(drop));
        let mut device = q.zeros::<u32>("device", 4)?;
        traced(|| q.mirror(&q.zeros::<AtomicU32>("atomic", 1)?).map(drop));
        traced(|| q.with_mirror(&mut device, |host| host[0] = 1));
        traced(|| q.deep_copy_into::<_, Device>(&mut device, &managed));
        let mut cells = vec![1, 2, 3, 4];
        let mut mapping = traced(|| q.mapping("cells", &cells));
        traced(|| mapping.update_device(q, &cells[1..]));
        traced(|| mapping.update_host(q, &mut cells[2..]));
        drop(mapping);
        traced(|| q.with_registered("lent", &cells, |cells| q.copy(&mut device, &cells)));
        let mut view = traced(|| View::<u32, 2>::filled(q, "view", [3, 4], 1));
        let host = traced(|| View::<u32, 2, Host>::zeros(q, "host", [4, 3]));
        traced(|| view.copy_from(q, host.transposed()));
        traced(|| view.transposed().download(q));
        traced(|| view.transposed_mut().fill(q, 2));
        Ok(())
    });
}

#[test]
fn a_pipelines_copy_names_the_line_that_asked_for_the_product() -> Result<()> {
    struct Source(pipeline::Put<Buffer<u32, Host>>);
    impl pipeline::Module for Source {
        fn run(&self, context: &pipeline::Context) -> Result<()> {
            context.put(self.0, context.queue()?.upload_in("piped", &[1, 2])?)
        }
    }
    let mut builder = pipeline::Pipeline::<u32>::builder("input");
    builder.add("source", Backend::from_env()?, |ports| Source(ports.put("numbers")));
    let (_, line) = (builder.output::<Buffer<u32>>("numbers"), line!());
    let uploads = polykern::trace::Counter::matching(move |event| {
        (event.location.file(), event.location.line()) == (file!(), line)
    });
    builder.build()?.run(0..3).try_for_each(|event| event.map(drop))?;
    assert_eq!(uploads.counts().to_device.count, 3);
    Ok(())
}
