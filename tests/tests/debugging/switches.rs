use crate::{has_gpu, in_child, on_gpu};
use polykern::pattern::Sum;
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{Dice, Plain, Valued, assert_mentions, failure, values_of};

#[test]
fn unknown_words_are_errors_that_give_the_valid_ones() {
    for (variable, value, parts) in [
        ("POLYKERN_DEBUG", "sync, Serialise", ["\"serialise\"", "serialize, sync or compare"]),
        ("POLYKERN_MEMORY", "unified", ["\"unified\"", "device or managed"]),
    ] {
        in_child(&[(variable, value)], || {
            let error = Queue::serial().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Setting);
            assert_mentions(&error, &[variable, parts[0], parts[1]]);
            Ok(())
        });
    }
}

const LEN: usize = 200;

#[kernel]
fn sums(#[team] team: &mut Team, values: &[f64], #[each] mut out: TeamMut<[f64; LEN + 2]>) {
    let total = team.inclusive_scan(0..LEN, Sum, &mut out, |k| values[k]);
    let last = [total + team.reduce(0..LEN, Sum, |k| values[k]), team.size() as f64];
    team.for_each(LEN..LEN + 2, &mut out, |k, out| *out = last[k - LEN]);
}

fn mixed_sizes() -> Vec<f64> {
    let mut dice = Dice(1);
    (0..LEN).map(|_| dice.bits() as i64 as f64 / (1 << dice.below(12)) as f64).collect()
}

fn team_sums(queue: &Queue) -> Result<[f64; LEN + 2]> {
    let mut out = queue.zeros("out", 1)?;
    sums(queue, League::new(1).team_size(64), &queue.upload("values", &mixed_sizes())?, &mut out)?;
    Ok(queue.download(&out)?[0])
}

#[kernel]
fn fails(#[each] x: &mut u32) {
    assert!(*x > 0, "planted");
}

#[test]
fn serialize_goes_in_index_order_and_sync_waits() {
    let (mut sum, mut in_order) = (0.0, Vec::new());
    for value in mixed_sizes() {
        sum += value;
        in_order.push(sum);
    }
    in_order.extend([sum + sum, 1.0]);
    let child = in_child(&[("POLYKERN_DEBUG", " Serialize , SYNC,")], || {
        for queue in [polykern_tests::asynchronous(), Queue::serial()?] {
            assert_eq!(team_sums(&queue)?[..], in_order);
            let error = fails(&queue, 1, &mut queue.zeros("x", 1)?).unwrap_err();
            assert_mentions(&error, &["`fails`", "planted"]);
        }
        Ok(())
    });
    if child.is_some() && std::env::var_os("POLYKERN_DEBUG").is_none() {
        assert_ne!(team_sums(&Queue::serial().unwrap()).unwrap()[..], in_order);
    }
}

#[test]
fn managed_memory_keeps_the_bits() {
    in_child(&[("POLYKERN_MEMORY", " Managed")], || {
        let queue = Queue::from_env()?;
        assert_eq!(team_sums(&queue)?[..=LEN], team_sums(&Queue::serial()?)?[..=LEN]);
        let object: DeviceBox<dyn Valued> = queue.copy_to_device("object", Plain(7))?;
        let mut address = queue.zeros::<usize>("address", 1)?;
        queue.for_each("address", 1, (&object, each(&mut address)), |_, (object, address)| {
            *address = std::ptr::from_ref(object).cast::<u64>().expose_provenance();
        })?;
        let at = std::ptr::with_exposed_provenance::<u64>(queue.download(&address)?[0]);
        // SAFETY: the object is alive and idle. In a GPU's own memory, this would fault.
        assert_eq!(unsafe { at.read_volatile() }, 7);
        Ok(())
    });
}

#[memory_space]
struct Table<S: Space = Device> {
    entries: Buffer<u64, S>,
}

impl<S: Readable> Valued for Table<S> {
    fn value(&self) -> u64 {
        self.entries.iter().sum()
    }

    fn add(&mut self, amount: u64) {
        self.entries[1] += amount;
    }
}

/// Appends a digit to each object's number: 1 on the GPU, and 2 on the CPU.
fn sign(queue: &Queue, name: &'static str, objects: &mut DeviceVec<dyn Valued>) -> Result<()> {
    queue.for_each(name, objects.len(), each(objects), |_, object| {
        object.add(9 * object.value() + if on_gpu() { 1 } else { 2 });
    })
}

#[test]
fn named_kernels_run_on_the_cpu_over_the_same_objects() {
    if !has_gpu() {
        return;
    }
    let Some(child) = in_child(&[("POLYKERN_ON_HOST", "Heat*, *flux, fails, sums, typo")], || {
        let queue = Queue::from_env()?;
        let mut objects = DeviceVec::<dyn Valued>::builder();
        objects.push(Plain(5));
        objects.push(Table { entries: queue.upload("entries", &[3, 4])? });
        let mut objects = objects.build(&queue, "objects")?;
        polykern_tests::delay(&queue, 1, 1)?;
        for name in ["advect", "heating", "fluxes", "mass flux", "advect"] {
            sign(&queue, name, &mut objects)?;
        }
        let graph = queue.record(|queue| sign(queue, "heat", &mut objects))?;
        graph.replay(&mut objects)?;
        assert_eq!(values_of(&queue, 2, &objects)?, [5_121_212, 7_121_212]);
        assert_eq!(team_sums(&queue)?, team_sums(&Queue::serial()?)?);

        // Poison passes from the CPU to the GPU, and back.
        let mut x = queue.zeros("x", 1)?;
        assert_mentions(&failure(&queue, fails(&queue, 1, &mut x)), &["`fails`", "planted"]);
        assert_mentions(&queue.download(&x).unwrap_err(), &["poisoned"]);
        let (mut y, mut z) = (queue.zeros::<u32>("y", 1)?, queue.zeros::<u32>("z", 1)?);
        queue.for_each("slow", 1, each(&mut y), |_, _| assert!(polykern_tests::dawdle(1) > 0))?;
        let copied = queue.for_each("heat", 1, (&y, each(&mut z)), |_, (y, z)| *z = y[0]);
        let error = copied.and_then(|()| queue.download(&z)).unwrap_err();
        assert_mentions(&error, &["`slow`", "poisoned"]);
        Ok(())
    }) else {
        return;
    };
    assert!(child.err.contains("moved 5 launch(es)"), "{}", child.err);
    assert!(child.err.contains("\"typo\" in POLYKERN_ON_HOST matched no"), "{}", child.err);
    assert_eq!(child.err.matches("matched no").count(), 1, "{}", child.err);
}
