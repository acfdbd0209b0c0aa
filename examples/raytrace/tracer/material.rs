//! What surfaces do to light.

use super::texture::Texture;
use super::vector::{Colour, Vec3};
use polykern::prelude::*;

/// A ray's arrival at a surface, with the random numbers that settle its fate.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub point: Vec3,
    pub direction: Vec3,
    /// Points against the ray.
    pub normal: Vec3,
    pub from_outside: bool,
    /// A point on the unit sphere.
    pub jitter: Vec3,
    /// A number from 0 to 1.
    pub chance: f32,
}

impl Arrival {
    /// Schlick's estimate of the share of light that glass reflects.
    fn reflectance(self) -> f32 {
        let grazing = 1.0 + self.direction.dot(self.normal);
        0.04 + 0.96 * grazing * (grazing * grazing) * (grazing * grazing)
    }

    fn mirrored(self) -> Vec3 {
        self.direction.reflect(self.normal)
    }

    /// Lambert's cosine law. The sum is never zero.
    fn diffused(self) -> Vec3 {
        self.normal + self.jitter * 0.999
    }
}

pub enum Response {
    /// The path goes on in a direction of any length.
    Scatter {
        tint: Colour,
        direction: Vec3,
    },
    Emit(Colour),
}

#[device_polymorphic]
pub trait Material {
    fn respond(&self, arrival: Arrival) -> Response;
}

#[memory_space]
pub struct Matte<S: Space = Device> {
    pub texture: DeviceArc<dyn Texture, S>,
}

impl<S: Readable> Material for Matte<S> {
    fn respond(&self, at: Arrival) -> Response {
        Response::Scatter { tint: self.texture.colour(at.point), direction: at.diffused() }
    }
}

/// Paint under a clear coat.
#[memory_space]
pub struct Lacquer<S: Space = Device> {
    pub texture: DeviceArc<dyn Texture, S>,
}

impl<S: Readable> Material for Lacquer<S> {
    fn respond(&self, at: Arrival) -> Response {
        if at.chance < at.reflectance() {
            Response::Scatter { tint: Colour::splat(1.0), direction: at.mirrored() }
        } else {
            Response::Scatter { tint: self.texture.colour(at.point), direction: at.diffused() }
        }
    }
}

#[derive(DeviceValue)]
pub struct Metal {
    pub tint: Colour,
    pub roughness: f32,
}

impl Material for Metal {
    fn respond(&self, at: Arrival) -> Response {
        Response::Scatter { tint: self.tint, direction: at.mirrored() + at.jitter * self.roughness }
    }
}

#[derive(DeviceValue)]
pub struct Glass {
    pub tint: Colour,
    pub refractive_index: f32,
}

impl Material for Glass {
    fn respond(&self, at: Arrival) -> Response {
        let ratio =
            if at.from_outside { 1.0 / self.refractive_index } else { self.refractive_index };
        let cos_in = -at.direction.dot(at.normal);
        let cos_out_squared = 1.0 - ratio * ratio * (1.0 - cos_in * cos_in);
        if cos_out_squared < 0.0 || at.chance < at.reflectance() {
            return Response::Scatter { tint: Colour::splat(1.0), direction: at.mirrored() };
        }
        let bend = ratio * cos_in - cos_out_squared.sqrt();
        Response::Scatter { tint: self.tint, direction: at.direction * ratio + at.normal * bend }
    }
}

#[derive(DeviceValue)]
pub struct Lamp(pub Colour);

impl Material for Lamp {
    fn respond(&self, _: Arrival) -> Response {
        Response::Emit(self.0)
    }
}
