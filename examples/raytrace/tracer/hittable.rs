//! The things that a ray can hit.

use super::hierarchy::{Node, Walk};
use super::material::Material;
use super::vector::{Ray, Vec3, vec3};
use polykern::prelude::*;

/// Nearer hits are the surface that the ray has just left.
const NEAREST: f32 = 2e-3;

pub struct Hit<'a> {
    pub distance: f32,
    /// Points outwards.
    pub normal: Vec3,
    pub material: &'a dyn Material,
}

#[device_polymorphic]
pub trait Hittable {
    /// The first hit nearer than `reach`.
    fn hit(&self, ray: Ray, reach: f32) -> Option<Hit<'_>>;
}

#[memory_space]
pub struct Sphere<S: Space = Device> {
    pub centre: Vec3,
    pub radius: f32,
    pub material: DeviceArc<dyn Material, S>,
}

impl<S: Readable> Hittable for Sphere<S> {
    fn hit(&self, ray: Ray, reach: f32) -> Option<Hit<'_>> {
        let offset = self.centre - ray.origin;
        let along = offset.dot(ray.direction);
        let across = offset - ray.direction * along;
        let square = self.radius * self.radius - across.dot(across);
        if square < 0.0 {
            return None;
        }
        let half_chord = square.sqrt();
        let entry = along - half_chord;
        let distance = if entry > NEAREST { entry } else { along + half_chord };
        (distance > NEAREST && distance < reach).then(|| Hit {
            distance,
            normal: (ray.at(distance) - self.centre).unit(),
            material: &*self.material,
        })
    }
}

/// The plane y = 0.
#[memory_space]
pub struct Floor<S: Space = Device> {
    pub material: DeviceArc<dyn Material, S>,
}

impl<S: Readable> Hittable for Floor<S> {
    fn hit(&self, ray: Ray, reach: f32) -> Option<Hit<'_>> {
        let distance = -ray.origin.y / ray.direction.y;
        (distance > NEAREST && distance < reach).then(|| Hit {
            distance,
            normal: vec3(0.0, 1.0, 0.0),
            material: &*self.material,
        })
    }
}

/// Triangles, with a hierarchy of their own.
#[memory_space]
pub struct Mesh<S: Space = Device> {
    pub nodes: Buffer<Node, S>,
    pub corners: Buffer<[Vec3; 3], S>,
    /// The normals at those corners.
    pub normals: Buffer<[Vec3; 3], S>,
    pub material: DeviceArc<dyn Material, S>,
}

impl<S: Readable> Hittable for Mesh<S> {
    fn hit(&self, ray: Ray, mut reach: f32) -> Option<Hit<'_>> {
        let (mut walk, mut nearest) = (Walk::new(&self.nodes, ray), None);
        while let Some(triangle) = walk.next_within(reach) {
            // Möller and Trumbore's test. A parallel ray gives NaNs, which fail it.
            let [a, b, c] = self.corners[triangle];
            let (ab, ac, offset) = (b - a, c - a, ray.origin - a);
            let (p, q) = (ray.direction.cross(ac), offset.cross(ab));
            let inverse = 1.0 / ab.dot(p);
            let (u, v) = (offset.dot(p) * inverse, ray.direction.dot(q) * inverse);
            let distance = ac.dot(q) * inverse;
            if u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance > NEAREST && distance < reach {
                (reach, nearest) = (distance, Some((triangle, u, v)));
            }
        }
        let (triangle, u, v) = nearest?;
        let [a, b, c] = self.normals[triangle];
        let normal = (a * (1.0 - u - v) + b * u + c * v).unit();
        Some(Hit { distance: reach, normal, material: &*self.material })
    }
}

/// A turn about the vertical, a change of size, and then a move.
#[derive(Clone, Copy, DeviceValue)]
pub struct Placement {
    pub sin: f32,
    pub cos: f32,
    pub scale: f32,
    pub position: Vec3,
}

impl Placement {
    pub fn apply(self, point: Vec3) -> Vec3 {
        self.turn(point) * self.scale + self.position
    }

    fn turn(self, v: Vec3) -> Vec3 {
        vec3(self.cos * v.x + self.sin * v.z, v.y, self.cos * v.z - self.sin * v.x)
    }

    fn turn_back(self, v: Vec3) -> Vec3 {
        Self { sin: -self.sin, ..self }.turn(v)
    }
}

/// Any other hittable, shown in another place.
#[memory_space]
pub struct Instance<S: Space = Device> {
    pub placement: Placement,
    pub original: DeviceArc<dyn Hittable, S>,
}

impl<S: Readable> Hittable for Instance<S> {
    fn hit(&self, ray: Ray, reach: f32) -> Option<Hit<'_>> {
        let (placement, shrink) = (self.placement, 1.0 / self.placement.scale);
        let origin = placement.turn_back(ray.origin - placement.position) * shrink;
        let direction = placement.turn_back(ray.direction);
        let hit = self.original.hit(Ray { origin, direction }, reach * shrink)?;
        let distance = hit.distance * placement.scale;
        Some(Hit { distance, normal: placement.turn(hit.normal), ..hit })
    }
}

/// Hittables of any types, in a bounding hierarchy.
#[memory_space]
pub struct Group<S: Space = Device> {
    pub nodes: Buffer<Node, S>,
    pub members: DeviceVec<dyn Hittable, S>,
}

impl<S: Readable> Hittable for Group<S> {
    #[inline]
    fn hit(&self, ray: Ray, mut reach: f32) -> Option<Hit<'_>> {
        let (mut walk, mut nearest) = (Walk::new(&self.nodes, ray), None);
        while let Some(member) = walk.next_within(reach) {
            if let Some(hit) = self.members[member].hit(ray, reach) {
                reach = hit.distance;
                nearest = Some(hit);
            }
        }
        nearest
    }
}
