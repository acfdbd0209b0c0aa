//! The time for one event of `examples/pipeline`, with eight in flight and with one.

#[path = "../../../examples/pipeline/detector.rs"]
mod detector;
#[path = "../../../examples/pipeline/modules.rs"]
mod modules;

use modules::{Raw, Reconstruction, Totals};
use polykern::prelude::*;
use polykern_bench::{median_round, report};
use std::time::Instant;

const EVENTS: usize = 1000;
/// The events repeat after this many, so that making them is not what is timed.
const DIFFERENT: u64 = 50;
/// About 28,000 hits in each event.
const PARTICLES: usize = 8000;

fn checksum(Totals { histogram, summary }: &Totals) -> f64 {
    let weighted: u64 = histogram.iter().zip(1..).map(|(count, weight)| count * weight).sum();
    (weighted + summary.clusters + summary.hits) as f64
}

fn main() -> polykern::Result<()> {
    let placements = [Backend::from_env()?.into(); 4];
    let events: Vec<Raw> = (0..DIFFERENT).map(|n| detector::hits(n, PARTICLES).into()).collect();
    for (implementation, in_flight) in [("polykern", 8), ("one-at-a-time", 1)] {
        let reconstruction = Reconstruction::new(placements, |builder| {
            builder.events_in_flight(in_flight);
        })?;
        let mut totals = Totals::default();
        let time = median_round(|| {
            let start = Instant::now();
            totals = reconstruction.run(events.iter().cycle().take(EVENTS).cloned())?;
            Ok(start.elapsed().as_secs_f64() * 1e6)
        })?;
        report("pipeline", implementation, time / EVENTS as f64, checksum(&totals));
    }
    Ok(())
}
