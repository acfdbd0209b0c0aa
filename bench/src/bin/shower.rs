//! The two showers of `examples/shower`, from the first primary to the last deposit.

#[path = "../../../examples/shower/particles.rs"]
mod particles;

use particles::{BATCH, Calorimeter};
use polykern::prelude::*;
use polykern_bench::{report, steady_round, wall_us};

fn main() -> polykern::Result<()> {
    let queue = &Queue::from_env()?;
    for (primaries, energy) in [(256, 1_000_000), (1024, 10_000_000)] {
        for (implementation, batch) in [("polykern", BATCH), ("polykern-waits", 1)] {
            let mut hash = 0;
            let time = steady_round(|| {
                let mut calorimeter = Calorimeter::new(queue)?;
                queue.synchronize()?;
                let time = wall_us(queue, || calorimeter.shower(queue, primaries, energy, batch))?;
                hash = calorimeter.outcome(queue)?.hash;
                Ok(time)
            })?;
            // As many bits as a double holds.
            let bits = (hash % (1 << 53)) as f64;
            report(&format!("shower/{primaries}"), implementation, time, bits);
        }
    }
    Ok(())
}
