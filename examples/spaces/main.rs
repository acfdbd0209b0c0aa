//! One kernel over the same data in all four memory spaces.
//!
//! The bits agree. The times show where each space pays: `Device` and `Host` in
//! copies, `Pinned` in every pass over the bus, and `Managed` when pages move.

use polykern::prelude::*;
use polykern::{KernelSpace, Result, SpaceKind, Storage};
use std::time::Instant;

const POINTS: usize = 1 << 20;
const PASSES: usize = 10;

#[memory_space]
struct Curve<S: Space = Device> {
    coefficients: Buffer<f32, S>,
    points: Buffer<f32, S>,
}

impl<S: Readable> Curve<S> {
    fn at(&self, point: usize) -> f32 {
        self.coefficients.iter().fold(0.0, |sum, c| sum * self.points[point] + c)
    }
}

#[kernel]
fn evaluate(#[index] i: usize, curve: &Curve, #[each] out: &mut f32) {
    *out = curve.at(i);
}

/// The values, and the microseconds for going there, one pass, and coming back.
type Run = (Buffer<f32, Host>, [f64; 3]);

fn timed<R>(queue: &Queue, work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    let start = Instant::now();
    let result = work()?;
    queue.synchronize()?;
    Ok((result, start.elapsed().as_secs_f64() * 1e6))
}

/// Moves the curve to `S`, and times `pass` there.
fn run<S: Storage>(
    queue: &Queue,
    curve: &Curve<Host>,
    pass: impl Fn(&Curve<S>, &mut Buffer<f32, S>) -> Result<()>,
) -> Result<Run> {
    let once = || {
        let (curve, there) = timed(queue, || curve.deep_copy::<S>(queue))?;
        let (mut out, _) = timed(queue, || queue.zeros_in("out", POINTS))?;
        let ((), all) = timed(queue, || (0..PASSES).try_for_each(|_| pass(&curve, &mut out)))?;
        let (values, back) = timed(queue, || queue.into_mirror(out))?;
        Ok((values, [there, all / PASSES as f64, back]))
    };
    // The first run loads the kernel and fills the allocator's cache.
    once()?;
    once()
}

fn in_place<S: KernelSpace>(queue: &Queue, curve: &Curve<Host>) -> Result<Run> {
    run::<S>(queue, curve, |curve, out| evaluate(queue, POINTS, curve, out))
}

/// Kernels cannot read host memory, so each pass copies it there and back.
fn through_the_device(queue: &Queue, curve: &Curve<Host>) -> Result<Run> {
    run::<Host>(queue, curve, |curve, out| {
        let mut values = queue.zeros("values", POINTS)?;
        evaluate(queue, POINTS, &curve.deep_copy::<Device>(queue)?, &mut values)?;
        queue.copy(out, &values)
    })
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    let points: Vec<f32> = (0..POINTS).map(|i| i as f32 / POINTS as f32).collect();
    let curve = Curve::<Host> {
        coefficients: queue.upload_in("coefficients", &[0.3, -1.7, 0.9, 2.1, -0.4])?,
        points: queue.upload_in("points", &points)?,
    };
    let expected: Vec<u32> = (0..POINTS).map(|i| curve.at(i).to_bits()).collect();

    type Runner = fn(&Queue, &Curve<Host>) -> Result<Run>;
    let spaces: [(SpaceKind, Runner); 4] = [
        (SpaceKind::Host, through_the_device),
        (SpaceKind::Pinned, in_place::<Pinned>),
        (SpaceKind::Managed, in_place::<Managed>),
        (SpaceKind::Device, in_place::<Device>),
    ];
    let device = queue.device_info()?;
    println!("{POINTS} points on {queue}, in microseconds");
    println!("{:8}{:>10}{:>10}{:>10}", "space", "copy in", "one pass", "mirror");
    for (space, runner) in spaces {
        if !device.supports(space) {
            println!("{space:8} the {} does not have it", device.name);
            continue;
        }
        let (values, [there, pass, back]) = runner(&queue, &curve)?;
        println!("{space:8}{there:10.0}{pass:10.0}{back:10.0}");
        let bits = values.iter().map(|value| value.to_bits());
        assert!(bits.eq(expected.iter().copied()), "{space} memory gave other bits");
    }
    println!("every space gave the same bits as the host");
    Ok(())
}
