//! Columns of air, from the equator to a pole, warm and cool by radiation. Each has a
//! team, which uses scratch memory, scans and reductions.
//!
//! `--fault` plants a mistake that shows only on a GPU; `docs/debugging.md` finds it.

mod air;
mod kernels;
mod reference;

use air::{Absorber, LEVELS, Ozone, Vapour, WellMixed};
use anyhow::{Result, ensure};
use kernels::{Slab, Summary};
use polykern::atomic::AtomicF64;
use polykern::prelude::*;

/// Radiation in columns of air.
#[derive(argh::FromArgs)]
struct Options {
    /// the number of columns
    #[argh(option, default = "512")]
    columns: usize,
    /// the number of six-hour steps
    #[argh(option, default = "40")]
    steps: usize,
    /// plant an order-dependent fault
    #[argh(switch)]
    fault: bool,
}

const GAS: WellMixed = WellMixed { infrared: 0.8 };
const VAPOUR: Vapour = Vapour { sunlight: 0.2, infrared: 2.5 };
const OZONE: Ozone = Ozone { sunlight: 0.03 };
const FIRST_TEMPERATURE: f64 = 250.0;

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    println!("on {queue}");
    run(&queue, &argh::from_env()).map(drop)
}

/// Returns a checksum of the temperatures.
fn run(queue: &Queue, &Options { columns, steps, fault }: &Options) -> Result<u64> {
    ensure!(columns > 0, "--columns must be at least 1");
    let latitude = |column: usize| 90.0 * column as f64 / columns as f64;
    let sun_at = |column| 100.0 + 200.0 * polykern::math::cos(latitude(column).to_radians());

    let mut absorbers = DeviceVec::<dyn Absorber>::builder();
    absorbers.push(GAS);
    absorbers.push(VAPOUR);
    absorbers.push(OZONE);
    let absorbers = absorbers.build(queue, "absorbers")?;
    let sun = queue.upload("sun", &(0..columns).map(sun_at).collect::<Vec<_>>())?;
    let mut temperature = queue.filled("temperature", columns, [FIRST_TEMPERATURE; LEVELS])?;
    let mut absorbed = queue.zeros("absorbed", columns)?;
    let mut on_ground = queue.zeros("on ground", columns)?;
    let mut summaries = queue.zeros::<Summary>("summaries", columns)?;

    let league = League::new(columns);
    let for_sunlight = league.scratch::<f64>(LEVELS).scratch::<f64>(LEVELS).scratch::<AtomicF64>(1);
    let for_infrared = league.scratch::<Slab>(3 * LEVELS);
    for _ in 0..steps {
        kernels::sunlight(
            queue,
            for_sunlight,
            fault,
            &absorbers,
            &sun,
            &mut absorbed,
            &mut on_ground,
        )?;
        kernels::infrared(
            queue,
            for_infrared,
            &absorbers,
            &absorbed,
            &on_ground,
            &mut temperature,
        )?;
    }
    kernels::summarise(queue, league, &temperature, &mut summaries)?;
    let (temperature, summaries) = (queue.download(&temperature)?, queue.download(&summaries)?);

    println!("latitude   mean (K)   coldest (K)   at (hPa)");
    let mut worst = 0.0f64;
    for column in (0..columns).step_by(columns.div_ceil(4)) {
        let Summary { mean, coldest, coldest_level } = summaries[column];
        let (latitude, pressure) = (latitude(column), 1000.0 * air::pressure(coldest_level));
        println!("{latitude:8.1} {mean:10.3} {coldest:13.3} {pressure:10.0}");

        let mut expected = [FIRST_TEMPERATURE; LEVELS];
        (0..steps)
            .for_each(|_| reference::step(&[&GAS, &VAPOUR, &OZONE], sun_at(column), &mut expected));
        let summary = [
            mean - expected.iter().sum::<f64>() / LEVELS as f64,
            coldest - expected.into_iter().fold(f64::INFINITY, f64::min),
            coldest - expected[coldest_level],
        ];
        let errors = temperature[column].iter().zip(expected).map(|(a, b)| a - b).chain(summary);
        worst = errors.map(f64::abs).chain([worst]).max_by(f64::total_cmp).unwrap_or(worst);
    }
    let mix = |sum: u64, value: &f64| sum.wrapping_mul(31).wrapping_add(value.to_bits());
    let checksum = temperature.as_flattened().iter().fold(0, mix);
    println!("checksum {checksum:016x}");
    ensure!(worst < 1e-9, "the temperatures are up to {worst:.1e} K from those of plain loops");
    println!("the temperatures agree with plain loops");
    Ok(checksum)
}

#[test]
fn every_back_end_gives_the_same_bits() -> Result<()> {
    for queue in [Queue::from_env()?, Queue::serial()?] {
        let checksum = run(&queue, &Options { columns: 512, steps: 2, fault: false })?;
        assert_eq!(checksum, 0x9bce_f079_fb84_0511, "on {queue}");
    }
    Ok(())
}

#[test]
fn the_fault_hides_on_the_cpu() -> Result<()> {
    run(&Queue::serial()?, &Options { columns: 2, steps: 5, fault: true }).map(drop)
}
