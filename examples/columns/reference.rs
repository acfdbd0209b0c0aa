//! The same step for one column, in plain loops.

use crate::air::{Absorber, Band, Column, LEVELS, WARMING, glow, layer_depth};

pub fn step(absorbers: &[&(dyn Absorber + 'static)], sun: f64, temperature: &mut Column) {
    let mut gained = [0.0; LEVELS];
    let mut cross = |band, k: usize, flux: &mut f64| {
        let opacity = 1.0 - (-layer_depth(absorbers.iter().copied(), band, k)).exp();
        let own = if band == Band::Infrared { glow(temperature[k]) } else { 0.0 };
        let taken = opacity * (*flux - own);
        gained[k] += taken;
        *flux -= taken;
    };
    let (mut light, mut down) = (sun, 0.0);
    for k in 0..LEVELS {
        cross(Band::Sunlight, k, &mut light);
        cross(Band::Infrared, k, &mut down);
    }
    let mut up = light + down;
    for k in (0..LEVELS).rev() {
        cross(Band::Infrared, k, &mut up);
    }
    for (temperature, gained) in temperature.iter_mut().zip(gained) {
        *temperature += WARMING * gained;
    }
}
