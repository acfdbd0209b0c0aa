//! Shock waves in air, water and copper. Each cell of a finite-volume solver
//! holds a `dyn Eos`, which one kernel calls on the GPU or the CPU.
//!
//! ```text
//! cargo pk run --release --example shock_tube
//! ```
//!
//! The equations of state are checked against values from the tests of
//! singularity-eos, and the flows against exact solutions.

mod eos;
mod exact;
mod problem;
mod solver;

use anyhow::{Result, ensure};
use eos::{COPPER, Eos, IdealGas};
use polykern::prelude::*;
use problem::{IMPACT, SOD};
use solver::Cell;

/// Solves two shock tubes, and checks the answers.
#[derive(argh::FromArgs)]
struct Flags {
    /// cells in each layer of matter, from 400 to 20000 (default: 1000)
    #[argh(option, default = "1000")]
    cells: usize,
}

fn main() -> Result<()> {
    let Flags { cells } = argh::from_env();
    ensure!((400..=20_000).contains(&cells), "--cells must be from 400 to 20000, not {cells}");
    let queue = Queue::from_env()?;
    println!("Back end: {}", queue.backend());
    equations_of_state(&queue)?;
    sod(&queue, cells)?;
    impact(&queue, cells)?;
    println!("\nAll answers agree, on {}.", queue.backend());
    Ok(())
}

#[kernel]
fn evaluate(
    #[index] i: usize,
    eos: &dyn Eos,
    density: &[f64],
    energy: &[f64],
    #[each] out: &mut [f64; 3],
) {
    let (rho, e) = (density[i], energy[i]);
    *out = [eos.pressure(rho, e), eos.temperature(rho, e), eos.bulk_modulus(rho, e)];
}

fn equations_of_state(queue: &Queue) -> Result<()> {
    let table = |eos: DeviceBox<dyn Eos>, density: [f64; 3], energy: [f64; 3]| {
        let density = queue.upload("density", &density)?;
        let energy = queue.upload("energy", &energy)?;
        let mut out = queue.zeros::<[f64; 3]>("state", 3)?;
        evaluate(queue, 3, &eos, &density, &energy, &mut out)?;
        queue.download(&out)
    };
    heading("Equations of state");
    let gas = queue.copy_to_device("gas", IdealGas { gamma: 1.4, specific_heat: 5.0 })?;
    let published = [[2.0, 1.0, 2.8], [8.0, 2.0, 11.2], [30.0, 3.0, 42.0]];
    for (found, expected) in table(gas, [1.0, 2.0, 5.0], [5.0, 10.0, 15.0])?.iter().zip(published) {
        check("ideal gas: pressure", found[0], expected[0], 1e-12)?;
        check("ideal gas: temperature", found[1], expected[1], 1e-12)?;
        check("ideal gas: bulk modulus", found[2], expected[2], 1e-12)?;
    }
    let copper = queue.copy_to_device("copper", COPPER)?;
    let published = [-1.2820948e11, 1.998504088912181e10, 9.59582331951345e10];
    for (found, expected) in table(copper, [8.0, 9.0, 9.5], [1e9, 5e8, 1e8])?.iter().zip(published)
    {
        check("copper: pressure", found[0], expected, 1e-12)?;
    }
    Ok(())
}

fn sod(queue: &Queue, resolution: usize) -> Result<()> {
    let cells = SOD.solve(queue, resolution)?;
    let at = |x| cells[cells.partition_point(|cell| cell.right < x)];
    let falls_to = |pressure| cells.iter().find(|cell| cell.pressure < pressure);
    let position = |cell: Option<&Cell>| cell.map_or(f64::NAN, |cell| cell.left);
    // The method is of the first order: its errors shrink with the cells.
    let tolerance = 5.0 / resolution as f64;

    heading("Sod's shock tube");
    check("pressure", at(0.6).pressure, 0.303130178050647, tolerance)?;
    check("velocity", at(0.6).velocity, 0.927452620048950, tolerance)?;
    check("density left of the contact", at(0.6).density(), 0.426319428178495, tolerance)?;
    check("density right of it", at(0.77).density(), 0.265573711705307, tolerance)?;
    // Velocity rises evenly from the rarefaction's head to its tail.
    let middle = position(cells.iter().find(|cell| cell.velocity > 0.927452620048950 / 2.0));
    check("middle of the rarefaction", middle, (0.263356809 + 0.485945437) / 2.0, 2.0 * tolerance)?;
    check("position of the contact", cells[resolution].left, 0.685490524, tolerance)?;
    check("position of the shock", position(falls_to(0.2)), 0.850431146, tolerance)
}

fn impact(queue: &Queue, resolution: usize) -> Result<()> {
    let cells = IMPACT.solve(queue, resolution)?;
    let tolerance = 5.0 / resolution as f64;

    heading("A copper plate hits water");
    let (air, water) = (cells[resolution - 1], cells[2 * resolution]);
    let (pressure, velocity) = exact::contact(&IMPACT.layers[0], &IMPACT.layers[1]);
    check("pressure of the air behind", air.pressure, pressure, tolerance)?;
    check("velocity of the air behind", air.velocity, velocity, tolerance)?;
    let (pressure, velocity) = exact::contact(&IMPACT.layers[1], &IMPACT.layers[2]);
    check("pressure of the water ahead", water.pressure, pressure, tolerance)?;
    check("velocity of the water ahead", water.velocity, velocity, tolerance)
}

fn heading(title: &str) {
    println!("\n{title:30} {:>12} {:>12}", "found", "expected");
}

fn check(name: &str, found: f64, expected: f64, tolerance: f64) -> Result<()> {
    println!("  {name:28} {found:12.5e} {expected:12.5e}");
    let error = (found / expected - 1.0).abs();
    ensure!(error <= tolerance, "{name} has a relative error of {error:.1e}, over {tolerance:.1e}");
    Ok(())
}

#[cfg(test)]
mod tests;
