//! The cost of creating and destroying one object that has a `Drop`: alone, and in bulk.

use polykern::Result;
use polykern::prelude::*;
use polykern_bench::ops::{Fields, Op, Push, Set, objects, once, type_of};
use polykern_bench::{checksum, median_round, report, wall_us};
use seq_macro::seq;

/// The boxes that are made, and the objects of a collection that its checksum covers:
/// the baselines are too slow for more.
const BOXES: usize = 10_000;

#[derive(DeviceValue)]
struct Formula<const K: usize>(Fields);

impl<const K: usize> Op<Eight> for Formula<K> {
    fn eval(&self, x: f32) -> f32 {
        self.0.formula(K, x)
    }
}

/// Empty like the baselines' virtual destructor, and like that it runs on the device.
impl<const K: usize> Drop for Formula<K> {
    fn drop(&mut self) {}
}

struct Eight;

impl Set for Eight {
    const GROUP: &str = "objects";
    const OBJECTS: usize = 1_000_000;
    const TYPES: &[Push<Self>] = seq!(K in 0..8 { &[#(|to, f| to.push(Formula::<K>(f)),)*] });
}

#[kernel]
fn add(op: &dyn Op<Eight>, #[each] sum: &mut f64) {
    *sum += f64::from(op.eval(1.0));
}

/// The microseconds for each object, and the checksum. `call` runs between the two timings.
fn measure<T>(
    queue: &Queue,
    n: usize,
    create: impl Fn() -> Result<T>,
    call: impl Fn(&T) -> Result<f64>,
) -> Result<(f64, f64)> {
    let mut sum = f64::NAN;
    let time = median_round(|| {
        let mut made = None;
        let created = wall_us(queue, || create().map(|objects| made = Some(objects)))?;
        sum = call(made.as_ref().expect("they were created"))?;
        let destroy = || {
            drop(made);
            Ok(())
        };
        Ok(created + wall_us(queue, destroy)?)
    })?;
    Ok((time / n as f64, sum))
}

fn single(queue: &Queue) -> Result<(f64, f64)> {
    let create = || -> Result<Vec<DeviceBox<dyn Op<Eight>>>> {
        (0..BOXES).map(|i| queue.copy_to_device("op", Formula::<0>(Fields::of(i)))).collect()
    };
    measure(queue, BOXES, create, |ops| {
        let mut sum = queue.zeros::<f64>("sum", 1)?;
        ops.iter().try_for_each(|op| add(queue, 1, op, &mut sum))?;
        Ok(queue.download(&sum)?[0])
    })
}

fn batch(queue: &Queue, n: usize) -> Result<(f64, f64)> {
    let x = queue.filled("x", n, 1.0)?;
    let expected = |i| Fields::of(i).formula(type_of(i, n, 8, false), 1.0);
    let expected: Vec<_> = (0..n).map(expected).collect();
    let create = || objects::<Eight>(queue, n, false);
    measure(queue, n, create, |ops| {
        let mut y = queue.zeros::<f32>("y", n)?;
        once::<Eight>(queue, n, ops, &x, &mut y)?;
        let y = queue.download(&y)?;
        assert!(y == expected, "one of {n} objects gave a wrong result");
        Ok(checksum(&y[..BOXES]))
    })
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    let (time, sum) = single(&queue)?;
    report("objects/single", "polykern", time, sum);
    let (time, sum) = batch(&queue, Eight::OBJECTS)?;
    report("objects/batch", "polykern", time, sum);
    report("objects/linear", "polykern-1e6", time, sum);
    let (time, sum) = batch(&queue, 10 * Eight::OBJECTS)?;
    report("objects/linear", "polykern", time, sum);
    Ok(())
}
