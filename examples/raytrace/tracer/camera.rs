//! A thin lens.

use super::vector::{Ray, Vec3, vec3};
use polykern::{math, prelude::*, random::Rng};
use std::f32::consts::TAU;

#[derive(Clone, Copy, DeviceValue)]
pub struct Camera {
    eye: Vec3,
    /// The top left corner of the picture, in the plane that is in focus.
    corner: Vec3,
    right: Vec3,
    down: Vec3,
    pixel_size: f32,
    width: u32,
}

const APERTURE: f32 = 0.06;
/// The picture's width over its distance.
const FIELD: f32 = 0.68;

impl Camera {
    pub fn new(width: u32, height: u32) -> Self {
        let (eye, target) = (vec3(3.0, 2.9, 11.5), vec3(0.0, 0.85, 0.0));
        let view = target - eye;
        let right = view.cross(vec3(0.0, 1.0, 0.0)).unit();
        let down = view.cross(right).unit();
        let pixel_size = FIELD * view.dot(view).sqrt() / width as f32;
        let corner = target - (right * width as f32 + down * height as f32) * (0.5 * pixel_size);
        Self { eye, corner, right, down, pixel_size, width }
    }

    /// A ray from somewhere on the lens through somewhere in a pixel.
    #[inline]
    pub fn ray(&self, pixel: u32, rng: &mut Rng) -> Ray {
        let x = (pixel % self.width) as f32 + rng.uniform::<f32>();
        let y = (pixel / self.width) as f32 + rng.uniform::<f32>();
        let (sin, cos) = math::sin_cos(TAU * rng.uniform::<f32>());
        let radius = APERTURE * rng.uniform::<f32>().sqrt();
        let origin = self.eye + (self.right * cos + self.down * sin) * radius;
        let through = self.corner + (self.right * x + self.down * y) * self.pixel_size;
        Ray { origin, direction: (through - origin).unit() }
    }
}
