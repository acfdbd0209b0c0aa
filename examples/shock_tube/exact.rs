//! The exact pressure and velocity where two layers meet.

use super::eos::{AIR, COPPER, Eos, WATER};
use super::problem::{Layer, Matter};

/// Bisects for the pressure at which both layers move alike.
pub fn contact(left: &Layer, right: &Layer) -> (f64, f64) {
    let (mut low, mut high) = (0.0, 1e13);
    for _ in 0..200 {
        let pressure = 0.5 * (low + high);
        if left.velocity - recoil(left, pressure) > right.velocity + recoil(right, pressure) {
            low = pressure;
        } else {
            high = pressure;
        }
    }
    (low, right.velocity + recoil(right, low))
}

/// The speed that a layer gains from the wave that takes it to `pressure`.
fn recoil(layer: &Layer, pressure: f64) -> f64 {
    let gas = |eos: &dyn Eos, gamma: f64, stiffness: f64| {
        let before = eos.pressure(layer.density, layer.energy) + stiffness;
        let (ratio, speed) = ((pressure + stiffness) / before, (before / layer.density).sqrt());
        if ratio > 1.0 {
            speed * (ratio - 1.0) * (2.0 / ((gamma + 1.0) * ratio + gamma - 1.0)).sqrt()
        } else {
            speed * 2.0 * gamma.sqrt() / (gamma - 1.0) * (ratio.powf(0.5 - 0.5 / gamma) - 1.0)
        }
    };
    match layer.matter {
        Matter::Air => gas(&AIR, AIR.gamma, 0.0),
        Matter::Water => gas(&WATER, WATER.gamma, WATER.stiffness),
        // From rest, pressure = density × (c + s u) × u.
        Matter::Copper => {
            let (c, s) = (COPPER.sound_speed, COPPER.slope);
            ((c * c + 4.0 * s * pressure / layer.density).sqrt() - c) / (2.0 * s)
        }
    }
}
