//! Detector hits, calibration through trait objects, clusters, and two consumers,
//! one of them on the host. The histogram is the same wherever each module runs.

mod detector;
mod modules;

use anyhow::{Result, ensure};
use modules::{BIN_KEV, Raw, Reconstruction, THRESHOLD_KEV, Totals};
use polykern::SpaceKind;
use polykern::pipeline::Placement;
use polykern::prelude::*;

/// Reconstructs detector events under several mixes of back ends.
#[derive(argh::FromArgs)]
struct Options {
    /// the number of events (default: 64)
    #[argh(option, default = "64")]
    events: u64,
    /// run one mix only: the placements of unpack, calibrate, cluster and histogram,
    /// such as `cuda cuda,managed threads,managed serial`
    #[argh(positional)]
    placements: Vec<Placement>,
}

const PARTICLES: usize = 2000;

fn events(count: u64) -> impl Iterator<Item = Raw> {
    (0..count).map(|event| detector::hits(event, PARTICLES).into())
}

/// The same reconstruction as a plain loop.
fn expected(events: impl Iterator<Item = Raw>) -> Result<Totals> {
    let (calibrations, mut totals) = (detector::calibrations()?, Totals::default());
    for hits in events {
        for cluster in hits.chunk_by(|a, b| a.channel + 1 == b.channel) {
            let energies =
                cluster.iter().map(|hit| calibrations[hit.channel as usize].energy(hit.adc));
            let energy: f32 = energies.sum();
            if energy >= THRESHOLD_KEV {
                totals.histogram[modules::bin(energy)] += 1;
                totals.summary.clusters += 1;
                totals.summary.hits += cluster.len() as u64;
            }
        }
    }
    Ok(totals)
}

fn mixes(best: Backend) -> Vec<[Placement; 4]> {
    let [best, serial, threads] = [best, Backend::Serial, Backend::Threads].map(Placement::new);
    let asynchronous = threads.with_kind(QueueKind::Asynchronous);
    let mut mixes = vec![
        [best; 4],
        [serial; 4],
        [asynchronous; 4],
        [best, asynchronous, best.with_kind(QueueKind::Blocking), serial],
        [threads, best, asynchronous, best],
    ];
    for space in [SpaceKind::Managed, SpaceKind::Pinned] {
        mixes.push([asynchronous, best, threads, best].map(|it| it.with_space(space)));
    }
    mixes
}

fn main() -> Result<()> {
    let options: Options = argh::from_env();
    let mixes = match *options.placements {
        [] => mixes(Backend::from_env()?),
        [a, b, c, d] => vec![[a, b, c, d]],
        _ => anyhow::bail!("give four placements, or none"),
    };
    let expected = expected(events(options.events))?;
    for mix in mixes {
        let totals = Reconstruction::new(mix, |_| {})?.run(events(options.events))?;
        let names = mix.map(|placement| format!("{placement:<29}")).concat();
        ensure!(totals == expected, "{names}gave {totals:?}, and a plain loop {expected:?}");
        println!("{names}agrees");
    }

    println!("\n{} clusters in {} events, by energy:", expected.summary.clusters, options.events);
    let tallest = expected.histogram.into_iter().fold(1, u64::max);
    for (bin, count) in expected.histogram.into_iter().enumerate() {
        let bar = "#".repeat((count * 60).div_ceil(tallest) as usize);
        println!("{:4} keV {count:6} {bar}", bin as f32 * BIN_KEV);
    }
    Ok(())
}

#[test]
fn every_mix_gives_the_same_histogram() -> Result<()> {
    let expected = expected(events(4))?;
    assert!(expected.summary.clusters > 4000);
    for mix in mixes(Backend::from_env()?) {
        assert_eq!(Reconstruction::new(mix, |_| {})?.run(events(4))?, expected, "{mix:?}");
    }
    Ok(())
}
