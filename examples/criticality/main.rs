//! Monte Carlo neutron transport: is a bare body of plutonium critical? Neutrons
//! fly between `dyn Surface`s, tally their collisions with atomics, and append
//! their children to a fission bank.
//!
//! ```text
//! cargo pk run --release --example criticality -- --shape cylinder
//! ```
//!
//! The critical sizes and the flux are those of the one-group Pu-239 (b) problems in
//! Sood, Forster and Parsons, "Analytical benchmark test set for criticality code
//! verification" (2003).

mod chain;
mod geometry;
mod transport;

use anyhow::{Result, ensure};
use chain::Estimate;
use geometry::Shape;
use polykern::prelude::*;
use transport::SHELLS;

/// Finds the multiplication factor k of a critical body, and checks that it is 1.
#[derive(argh::FromArgs)]
struct Flags {
    /// sphere (the default), cylinder or slab
    #[argh(option, default = "Shape::Sphere", from_str_fn(shape))]
    shape: Shape,
    /// neutrons in each generation, from 10000 to 100000000 (default: 100000)
    #[argh(option, default = "100_000")]
    neutrons: usize,
    /// the standard error of k to stop at, 0.00001 or more (default: 0.0005)
    #[argh(option, default = "0.0005")]
    error: f64,
    /// the seed; a few in a thousand miss by three standard errors (default: 1)
    #[argh(option, default = "1")]
    seed: u64,
}

fn shape(word: &str) -> Result<Shape, String> {
    match word {
        "sphere" => Ok(Shape::Sphere),
        "cylinder" => Ok(Shape::Cylinder),
        "slab" => Ok(Shape::Slab),
        _ => Err("expected sphere, cylinder or slab".into()),
    }
}

fn main() -> Result<()> {
    let Flags { shape, neutrons, error, seed } = argh::from_env();
    ensure!(
        (10_000..=100_000_000).contains(&neutrons),
        "--neutrons must be from 10000 to 100000000, not {neutrons}"
    );
    ensure!(error >= 1e-5, "--error must be 0.00001 or more, not {error}");
    let queue = Queue::from_env()?;
    println!("Back end: {}", queue.backend());

    let estimate = chain::run(&queue, &shape.surfaces(&queue, 1.0)?, neutrons, error, seed)?;
    println!("{shape:?}, {} generations of {neutrons} neutrons", estimate.generations);
    check_k(&estimate)?;
    if shape == Shape::Sphere {
        check_flux(&estimate)?;
    }
    println!("The body is critical, within three standard errors.");
    Ok(())
}

fn check_k(&Estimate { k, standard_error, .. }: &Estimate) -> Result<()> {
    println!("k = {k:.5} ± {standard_error:.5}");
    let distance = (k - 1.0).abs() / standard_error;
    ensure!(distance <= 3.0, "k should be 1, and is {distance:.1} standard errors away");
    Ok(())
}

/// The flux is in proportion to the collisions in a unit of volume.
fn check_flux(Estimate { collisions, .. }: &Estimate) -> Result<()> {
    let flux =
        |n: usize| collisions[n] as f64 / ((n as f64 + 0.5).powi(3) - (n as f64 - 0.5).powi(3));
    // The innermost shell has the most noise. Averaging over a shell adds a little bias.
    let tolerance = 0.003 + 6.0 / (collisions[SHELLS / 4] as f64).sqrt();
    for (quarters, published) in [(2, 0.75575352), (3, 0.49884364)] {
        let found = flux(quarters * SHELLS / 4) / flux(SHELLS / 4);
        let expected = published / 0.93538006;
        println!(
            "Flux at {quarters}/4 of the radius, over that at 1/4: {found:.4} (exact: {expected:.4})"
        );
        ensure!(
            (found / expected - 1.0).abs() <= tolerance,
            "the flux is off by over {tolerance:.3}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests;
