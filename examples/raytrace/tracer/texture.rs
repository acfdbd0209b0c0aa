//! Colours that vary through space.

use super::vector::{Colour, Vec3};
use polykern::math::sin;
use polykern::prelude::*;

#[device_polymorphic]
pub trait Texture {
    fn colour(&self, point: Vec3) -> Colour;
}

#[derive(DeviceValue)]
pub struct Solid(pub Colour);

impl Texture for Solid {
    fn colour(&self, _: Vec3) -> Colour {
        self.0
    }
}

/// Unit squares, seen from above.
#[derive(DeviceValue)]
pub struct Checker(pub Colour, pub Colour);

impl Texture for Checker {
    fn colour(&self, point: Vec3) -> Colour {
        if (point.x.floor() + point.z.floor()) as i32 & 1 == 0 { self.0 } else { self.1 }
    }
}

#[derive(DeviceValue)]
pub struct Marble {
    pub stone: Colour,
    pub vein: Colour,
    pub frequency: f32,
}

impl Texture for Marble {
    fn colour(&self, point: Vec3) -> Colour {
        let p = point * self.frequency;
        let swirl = sin(1.7 * p.y + 2.0 * sin(1.3 * p.z)) + 0.4 * sin(3.1 * p.x + 2.3 * p.z);
        let band = 1.0 - sin(p.x + p.y + 1.6 * swirl).abs();
        self.stone.mix(self.vein, band * band)
    }
}
