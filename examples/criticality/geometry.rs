//! Surfaces, and the convex bodies that they enclose.

use polykern::{Result, prelude::*};

pub type Vector = [f64; 3];

pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[device_polymorphic]
pub trait Surface {
    /// How far it is from a point inside to the surface, along a unit vector.
    fn distance(&self, from: Vector, direction: Vector) -> f64;
}

/// A sphere around the origin.
#[derive(DeviceValue)]
struct Sphere {
    radius: f64,
}

impl Surface for Sphere {
    fn distance(&self, from: Vector, direction: Vector) -> f64 {
        let along = dot(from, direction);
        (along * along + self.radius * self.radius - dot(from, from)).sqrt() - along
    }
}

/// An endless cylinder around the z axis.
#[derive(DeviceValue)]
struct Cylinder {
    radius: f64,
}

impl Surface for Cylinder {
    fn distance(&self, [x, y, _]: Vector, [u, v, _]: Vector) -> f64 {
        let sideways = (u * u + v * v).sqrt();
        if sideways == 0.0 {
            return f64::INFINITY;
        }
        let section = Sphere { radius: self.radius };
        section.distance([x, y, 0.0], [u / sideways, v / sideways, 0.0]) / sideways
    }
}

#[derive(DeviceValue)]
struct Plane {
    outward: Vector,
    offset: f64,
}

impl Surface for Plane {
    fn distance(&self, from: Vector, direction: Vector) -> f64 {
        let approach = dot(direction, self.outward);
        let gap = self.offset - dot(from, self.outward);
        if approach > 0.0 { gap / approach } else { f64::INFINITY }
    }
}

/// The radius in centimetres at which the sphere is critical.
pub const RADIUS: f64 = 6.082547;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Sphere,
    Cylinder,
    Slab,
}

impl Shape {
    /// The surfaces around the body, at `scale` times its critical size.
    pub fn surfaces(self, queue: &Queue, scale: f64) -> Result<DeviceVec<dyn Surface>> {
        let mut surfaces = DeviceVec::builder();
        match self {
            Self::Sphere => surfaces.push(Sphere { radius: RADIUS * scale }),
            Self::Cylinder => surfaces.push(Cylinder { radius: 4.279960 * scale }),
            Self::Slab => {
                for side in [-1.0, 1.0] {
                    surfaces.push(Plane { outward: [side, 0.0, 0.0], offset: 2.256751 * scale });
                }
            }
        }
        surfaces.build(queue, "surfaces")
    }
}
