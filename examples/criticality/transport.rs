//! One generation of neutrons of a single speed, from fission to fission.

use super::geometry::{RADIUS, Surface, Vector, dot};
use polykern::atomic::{AtomicU64, AtomicVec, Ordering::Relaxed};
use polykern::{math, prelude::*, random::Rng};
use std::f64::consts::TAU;

// Plutonium-239: cross sections per centimetre, and the neutrons from each fission.
const TOTAL: f64 = 0.32640;
const SCATTERING: f64 = 0.225216;
const FISSION: f64 = 0.0816;
const NU: f64 = 2.84;

/// The neutrons that a collision frees, on average.
pub const YIELD: f64 = NU * FISSION / TOTAL;

/// Collisions are tallied in shells around the origin. Shell `n` is centred on `n` thicknesses.
pub const SHELLS: usize = 20;
pub const THICKNESS: f64 = RADIUS / SHELLS as f64;

/// Where a neutron is born.
///
/// It carries its own stream of random numbers, so its fate does not depend on its
/// place in the bank. With tallies in integers, every back end gives the same bits.
#[derive(Clone, Copy, DeviceValue)]
pub struct Site {
    pub position: Vector,
    pub stream: u64,
}

/// Follows a neutron until it leaks or is absorbed. Its children go into `bank`,
/// `fertility` times as many as nature would make. The last shell has no outer edge.
#[kernel]
pub fn follow(
    #[each] site: Site,
    surfaces: &DeviceVec<dyn Surface>,
    seed: u64,
    fertility: f64,
    bank: &AtomicVec<Site>,
    collisions: &[AtomicU64],
) {
    let (mut position, mut rng) = (site.position, Rng::new(seed, site.stream));
    loop {
        let direction = isotropic(&mut rng);
        let flight = -math::ln(1.0 - rng.uniform::<f64>()) / TOTAL;
        if surfaces.iter().any(|surface| surface.distance(position, direction) < flight) {
            return;
        }
        position = std::array::from_fn(|axis| position[axis] + flight * direction[axis]);

        let shell = (dot(position, position).sqrt() / THICKNESS + 0.5) as usize;
        collisions[shell.min(SHELLS)].fetch_add(1, Relaxed);
        for _ in 0..(fertility * YIELD + rng.uniform::<f64>()) as u32 {
            bank.push(Site { position, stream: rng.next_u64() });
        }
        if rng.uniform::<f64>() * TOTAL >= SCATTERING {
            return;
        }
    }
}

fn isotropic(rng: &mut Rng) -> Vector {
    let z = 1.0 - 2.0 * rng.uniform::<f64>();
    let (sin, cos) = math::sin_cos(TAU * rng.uniform::<f64>());
    let radius = (1.0 - z * z).sqrt();
    [radius * cos, radius * sin, z]
}
