//! The triangles of the scene's meshes.

use super::vector::{Vec3, vec3};
use polykern::math::sin_cos;
use std::f32::consts::TAU;

/// Each triangle's corners, and the normals there.
pub type Triangles = (Vec<[Vec3; 3]>, Vec<[Vec3; 3]>);

/// A tube along a trefoil knot, standing on the floor.
pub fn knot() -> Triangles {
    const RINGS: u32 = 120;
    const SIDES: u32 = 12;
    let curve = |ring: u32| {
        let angle = TAU * (ring % RINGS) as f32 / RINGS as f32;
        let ((sin2, cos2), (sin3, cos3)) = (sin_cos(2.0 * angle), sin_cos(3.0 * angle));
        vec3((2.0 + cos3) * sin2, (2.0 + cos3) * cos2, 1.2 * sin3) * 0.42
    };
    let vertex = |(ring, side): (u32, u32)| {
        let tangent = curve(ring + 1) - curve(ring + RINGS - 1);
        let across = tangent.cross(vec3(0.0, 0.0, 1.0)).unit();
        let (sin, cos) = sin_cos(TAU * (side % SIDES) as f32 / SIDES as f32);
        let normal = across * cos + tangent.cross(across).unit() * sin;
        (curve(ring) + normal * 0.23 + vec3(0.0, 1.19, 0.0), normal)
    };
    let quads = (0..RINGS).flat_map(|ring| (0..SIDES).map(move |side| (ring, side)));
    quads
        .flat_map(|(r, s)| {
            [[(r, s), (r + 1, s), (r, s + 1)], [(r + 1, s), (r + 1, s + 1), (r, s + 1)]]
        })
        .map(|triangle| (triangle.map(|at| vertex(at).0), triangle.map(|at| vertex(at).1)))
        .unzip()
}

/// A six-sided crystal of radius 1, standing on the floor.
pub fn crystal() -> Triangles {
    let rim = |side: u32, radius: f32, y: f32| {
        let (sin, cos) = sin_cos(TAU * (side % 6) as f32 / 6.0);
        vec3(radius * cos, y, radius * sin)
    };
    let faces = |side| {
        let (a, b) = (rim(side, 0.6, 0.02), rim(side + 1, 0.6, 0.02));
        let (c, d) = (rim(side, 1.0, 1.9), rim(side + 1, 1.0, 1.9));
        [[a, b, vec3(0.0, 0.02, 0.0)], [a, c, b], [b, c, d], [c, vec3(0.0, 3.0, 0.0), d]]
    };
    (0..6).flat_map(faces).map(|[a, b, c]| ([a, b, c], [(b - a).cross(c - a).unit(); 3])).unzip()
}
