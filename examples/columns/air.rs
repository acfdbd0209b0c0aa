//! The atmosphere: its levels, and what absorbs radiation in them.

use polykern::prelude::*;

/// Layers of equal mass, from the top down.
pub const LEVELS: usize = 96;
pub type Column = [f64; LEVELS];

/// The mass of a layer, in kg/m².
pub const LAYER_MASS: f64 = 1.0e5 / 9.81 / LEVELS as f64;

/// The pressure in the middle of layer `k`, as a part of that at the ground.
pub fn pressure(k: usize) -> f64 {
    (k as f64 + 0.5) / LEVELS as f64
}

/// What a black body at `temperature` radiates, in W/m².
pub fn glow(temperature: f64) -> f64 {
    5.670e-8 * (temperature * temperature) * (temperature * temperature)
}

/// How much a flux of 1 W/m² warms a layer in one step of six hours, in K.
pub const WARMING: f64 = 21_600.0 / (1004.0 * LAYER_MASS);

#[derive(Clone, Copy, PartialEq)]
pub enum Band {
    Sunlight,
    Infrared,
}

#[device_polymorphic]
pub trait Absorber {
    /// The optical depth that the whole column would have, were it all like the air
    /// at `pressure`.
    fn depth(&self, band: Band, pressure: f64) -> f64;
}

/// A gas that is mixed evenly, such as carbon dioxide.
#[derive(DeviceValue, Clone, Copy)]
pub struct WellMixed {
    pub infrared: f64,
}

impl Absorber for WellMixed {
    fn depth(&self, band: Band, _: f64) -> f64 {
        if band == Band::Infrared { self.infrared } else { 0.0 }
    }
}

/// Water vapour, which stays near the ground.
#[derive(DeviceValue, Clone, Copy)]
pub struct Vapour {
    pub sunlight: f64,
    pub infrared: f64,
}

impl Absorber for Vapour {
    fn depth(&self, band: Band, pressure: f64) -> f64 {
        let total = if band == Band::Infrared { self.infrared } else { self.sunlight };
        4.0 * total * pressure * pressure * pressure
    }
}

/// Ozone, which takes sunlight high up.
#[derive(DeviceValue, Clone, Copy)]
pub struct Ozone {
    pub sunlight: f64,
}

impl Absorber for Ozone {
    fn depth(&self, band: Band, pressure: f64) -> f64 {
        let profile = 20.0 * polykern::math::exp(-20.0 * pressure);
        if band == Band::Sunlight { self.sunlight * profile } else { 0.0 }
    }
}

/// The optical depth of layer `k`.
pub fn layer_depth<'a>(
    absorbers: impl Iterator<Item = &'a (dyn Absorber + 'static)>,
    band: Band,
    k: usize,
) -> f64 {
    absorbers.map(|absorber| absorber.depth(band, pressure(k))).sum::<f64>() / LEVELS as f64
}
