//! Equations of state: three types behind one trait.

use polykern::prelude::*;

/// `energy` is the internal energy of a unit of mass.
#[device_polymorphic]
pub trait Eos {
    fn pressure(&self, density: f64, energy: f64) -> f64;

    fn temperature(&self, density: f64, energy: f64) -> f64;

    /// Density times the square of the speed of sound. By default it is
    /// measured, by squeezing a little with no flow of heat.
    fn bulk_modulus(&self, density: f64, energy: f64) -> f64 {
        let (before, squeeze) = (self.pressure(density, energy), 1e-7);
        let after = self.pressure(density * (1.0 + squeeze), energy + squeeze * before / density);
        (after - before) / squeeze
    }
}

#[derive(Clone, Copy, DeviceValue)]
pub struct IdealGas {
    pub gamma: f64,
    pub specific_heat: f64,
}

impl Eos for IdealGas {
    fn pressure(&self, density: f64, energy: f64) -> f64 {
        (self.gamma - 1.0) * density * energy
    }

    fn temperature(&self, _: f64, energy: f64) -> f64 {
        energy / self.specific_heat
    }

    fn bulk_modulus(&self, density: f64, energy: f64) -> f64 {
        self.gamma * self.pressure(density, energy)
    }
}

/// A liquid, as a gas that is under great pressure already.
#[derive(Clone, Copy, DeviceValue)]
pub struct StiffenedGas {
    pub gamma: f64,
    pub stiffness: f64,
    pub specific_heat: f64,
}

impl Eos for StiffenedGas {
    fn pressure(&self, density: f64, energy: f64) -> f64 {
        (self.gamma - 1.0) * density * energy - self.gamma * self.stiffness
    }

    fn temperature(&self, density: f64, energy: f64) -> f64 {
        (energy - self.stiffness / density) / self.specific_heat
    }

    fn bulk_modulus(&self, density: f64, energy: f64) -> f64 {
        self.gamma * (self.pressure(density, energy) + self.stiffness)
    }
}

/// A Mie–Grüneisen solid: a shock that moves it at `u` runs at `sound_speed + slope * u`.
#[derive(Clone, Copy, DeviceValue)]
pub struct Gruneisen {
    pub rest_density: f64,
    pub rest_temperature: f64,
    pub sound_speed: f64,
    pub slope: f64,
    pub gamma: f64,
    /// How `gamma` grows under compression.
    pub b: f64,
    pub specific_heat: f64,
}

impl Eos for Gruneisen {
    fn pressure(&self, density: f64, energy: f64) -> f64 {
        let elastic = self.sound_speed * self.sound_speed * (density - self.rest_density);
        if density < self.rest_density {
            return elastic + self.gamma * density * energy;
        }
        let compression = density / self.rest_density - 1.0;
        let gamma = self.gamma + self.b * compression;
        let room = 1.0 - (self.slope - 1.0) * compression;
        let cold = elastic * (1.0 + compression * (1.0 - 0.5 * gamma)) / (room * room);
        cold + gamma * self.rest_density * energy
    }

    fn temperature(&self, _: f64, energy: f64) -> f64 {
        self.rest_temperature + energy / self.specific_heat
    }
}

// In centimetres, grams, seconds and kelvins.
pub const AIR: IdealGas = IdealGas { gamma: 1.4, specific_heat: 7.18e6 };
pub const WATER: StiffenedGas = StiffenedGas { gamma: 4.4, stiffness: 6e9, specific_heat: 6e6 };
pub const COPPER: Gruneisen = Gruneisen {
    rest_density: 8.93,
    rest_temperature: 298.0,
    sound_speed: 3.94e5,
    slope: 1.489,
    gamma: 2.02,
    b: 0.47,
    specific_heat: 3.83e6,
};
