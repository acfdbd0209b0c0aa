//! The chain reaction: generation after generation, with a steady population.

use super::geometry::Surface;
use super::transport::{SHELLS, Site, YIELD, follow};
use polykern::{Result, atomic::AtomicVec, prelude::*};

/// The generations that pass before the neutrons have forgotten where they began.
const SETTLING: usize = 20;
/// The generations that it takes to estimate an error.
const FEWEST: usize = 30;

#[derive(Debug, PartialEq)]
pub struct Estimate {
    /// The multiplication factor: the neutrons that each neutron leaves.
    pub k: f64,
    pub standard_error: f64,
    pub generations: usize,
    /// The collisions in each shell.
    pub collisions: Vec<u64>,
}

/// Runs generations of about `neutrons`, until the standard error of k is under `error`.
pub fn run(
    queue: &Queue,
    surfaces: &DeviceVec<dyn Surface>,
    neutrons: usize,
    error: f64,
    seed: u64,
) -> Result<Estimate> {
    let first: Vec<Site> =
        (0..neutrons as u64).map(|stream| Site { position: [0.0; 3], stream }).collect();
    let mut source = AtomicVec::with_capacity(queue, "fission bank", 3 * neutrons)?;
    let mut bank = AtomicVec::with_capacity(queue, "fission bank", 3 * neutrons)?;
    let mut tally = queue.zeros::<u64>("collisions", SHELLS + 1)?;
    let first = queue.upload("first generation", &first)?;
    follow(queue, neutrons, &first, surfaces, seed, 1.0, &source, &tally.as_atomic())?;

    let (mut k, mut samples, mut collisions) = (1.0, Vec::new(), vec![0; SHELLS + 1]);
    let mut generations = 0;
    loop {
        let sites = source.values(queue)?;
        let (born, fertility) = (sites.len(), neutrons as f64 / (k * sites.len() as f64));
        queue.fill(&mut tally, 0)?;
        bank.clear(queue)?;
        follow(queue, born, &sites, surfaces, seed, fertility, &bank, &tally.as_atomic())?;
        std::mem::swap(&mut source, &mut bank);

        let counts = queue.download(&tally)?;
        k = YIELD * counts.iter().sum::<u64>() as f64 / born as f64;
        generations += 1;
        if generations > SETTLING {
            samples.push(k);
            collisions.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
            let (k, standard_error) = mean_and_error(&samples);
            if samples.len() >= FEWEST && standard_error < error {
                return Ok(Estimate { k, standard_error, generations, collisions });
            }
        }
    }
}

fn mean_and_error(samples: &[f64]) -> (f64, f64) {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let squares: f64 = samples.iter().map(|sample| (sample - mean) * (sample - mean)).sum();
    (mean, (squares / (count * (count - 1.0))).sqrt())
}
