//! A failure at each allocation in turn.

use super::*;
use polykern_tests::{Counted, Ledger, Plain, Valued, on_every_queue, values_of};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[memory_space]
struct Node<S: Space = Device> {
    weights: Buffer<u64, S>,
    own: DeviceBox<dyn Valued, S>,
    shared: DeviceArc<dyn Valued, S>,
}

impl<S: Readable> Valued for Node<S> {
    fn value(&self) -> u64 {
        self.weights.iter().sum::<u64>() + self.own.value() + self.shared.value()
    }
}

/// Emplaced objects with a `Drop` need flags, which are one more allocation.
#[derive(DeviceValue)]
struct Dropped(u64);

impl Valued for Dropped {
    fn value(&self) -> u64 {
        self.0
    }
}

impl Drop for Dropped {
    fn drop(&mut self) {
        assert!(self.0 >= 500, "an object that was never made is dropped");
    }
}

const NUMBERS: usize = 16;
const EXPECTED: [u64; 10] = [0, 1, 1103, 2, 500, 501, 502, 7, 1103, 600];

/// If `persists`, each step that fails is tried once more.
fn scenario(queue: &Queue, ledger: &DeviceArc<Ledger>, persists: bool) -> Result<()> {
    macro_rules! step {
        ($step:expr) => {{
            #[allow(unused_mut)]
            let mut step = || -> Result<_> { $step };
            step().or_else(|error| if persists { step() } else { Err(error) })?
        }};
    }
    // An object's value is its number, so a second try has the same number.
    let counted = |number| Counted { number, ledger: ledger.clone() };
    let shared: DeviceArc<dyn Valued> = step!(DeviceArc::new(queue, "shared", Plain(1000)));
    let node = |number| -> Result<Node> {
        let weights = queue.upload("weights", &[40, 60])?;
        let own = queue.copy_to_device("own", counted(number))?;
        Ok(Node { weights, own, shared: shared.clone() })
    };
    let emplaced: DeviceBox<dyn Valued> = step!(queue.emplace("emplaced", 600u64, Dropped));

    let mut all: DeviceVec<dyn Valued> = step!({
        let mut builder = DeviceVec::builder();
        (0..2).for_each(|number| builder.push(counted(number)));
        builder.push(node(3)?);
        builder.build(queue, "all")
    });
    step!(all.push(queue, counted(2)));
    step!(all.emplace(queue, 3, 500u64, |i, first| Dropped(first + i as u64)));
    step!(all.push(queue, Dropped(999)));
    step!(all.replace(queue, 7, Plain(7)));
    step!(all.reserve::<Plain>(queue, 100));
    step!(all.by_type(queue));

    let managed = step!(all.deep_copy::<Managed>(queue));
    let on_host = step!(managed.deep_copy::<Host>(queue));
    let back = step!(on_host.deep_copy::<Device>(queue));
    let downloaded = step!(all.download::<Node>(queue, 2));
    assert_eq!(step!(values_of(queue, 8, &all)), EXPECTED[..8]);
    let mut values = step!(values_of(queue, 8, &back));
    values.push(downloaded.value());
    values.extend(step!(values_of(queue, 1, &emplaced)));
    assert_eq!(values, EXPECTED);
    Ok(())
}

fn at_each_allocation(queue: &Queue, persists: bool) -> Result<()> {
    for fail_at in 0.. {
        let (source, calls) =
            (Arc::new(Statistics::new(queue.allocator())), Arc::new(AtomicUsize::new(0)));
        let (upstream, count) = (source.clone(), calls.clone());
        let failing = queue.with_allocator(own::from_fn(move |request| {
            if count.fetch_add(1, SeqCst) == fail_at {
                return Err(Error::new(ErrorKind::OutOfMemory, "injected"));
            }
            upstream.allocate(request)
        }));
        let ledger = Ledger::new(queue, NUMBERS)?;
        let outcome = scenario(&failing, &ledger, persists);
        queue.synchronize()?;
        eventually(&format!("nothing leaks at {fail_at}"), || source.usage().current == 0);

        let (drops, _) = Ledger::read(queue, &ledger)?;
        let was_injected = calls.load(SeqCst) > fail_at;
        if persists || !was_injected {
            outcome.unwrap_or_else(|error| panic!("at {fail_at}: {error}"));
            // A first try may have taken the node's object to the device too.
            assert!(drops[..3] == [1; 3] && (1..=2).contains(&drops[3]), "{fail_at}: {drops:?}");
        } else {
            assert_exhausted(&outcome.unwrap_err(), &["injected", "cannot allocate"]);
            assert!(drops.iter().all(|&count| count <= 1), "at {fail_at}: {drops:?}");
        }
        if !was_injected {
            assert!(fail_at > 30, "the scenario allocates only {fail_at} times");
            break;
        }
    }
    Ok(())
}

#[test]
fn is_returned_and_nothing_leaks() {
    on_every_queue(|queue| at_each_allocation(queue, false));
}

#[test]
fn changes_nothing_so_a_second_try_works() {
    on_every_queue(|queue| at_each_allocation(queue, true));
}
