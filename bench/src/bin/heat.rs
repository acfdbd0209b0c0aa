//! One step of `examples/heat` with periodic ghost faces, among 200.

#[path = "../../../examples/heat/solver/mod.rs"]
#[allow(dead_code, reason = "the example uses the rest")]
mod solver;

use polykern::prelude::*;
use polykern_bench::{checksum, report, steady_round, wall_us};
use solver::{Boundary, Field};

const STEPS: usize = 200;

fn main() -> polykern::Result<()> {
    let queue = &Queue::from_env()?;
    for n in [32, 256] {
        let mut field = Field::new(queue, n)?;
        polykern::tune(|| field.step(queue, Boundary::Periodic))?;
        let time = steady_round(|| {
            field = Field::new(queue, n)?;
            queue.synchronize()?;
            wall_us(queue, || (0..STEPS).try_for_each(|_| field.step(queue, Boundary::Periodic)))
        })?;
        let sum = checksum(&field.now.download(queue)?);
        report(&format!("heat/{n}"), "polykern", time / STEPS as f64, sum);
    }
    Ok(())
}
