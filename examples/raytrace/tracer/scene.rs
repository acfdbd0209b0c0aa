//! The scene: a golden knot, two large spheres, and a field of small things.

use super::hierarchy::{self, Bounds, Node};
use super::hittable::{Floor, Group, Hittable, Instance, Mesh, Placement, Sphere};
use super::material::{Glass, Lacquer, Lamp, Material, Matte, Metal};
use super::shapes::{self, Triangles};
use super::texture::{Checker, Marble, Solid, Texture};
use super::vector::{Colour, Vec3, vec3};
use polykern::{DeviceVecBuilder, Holds, LivesIn, Result, math, prelude::*, random::Rng};
use std::f32::consts::TAU;

const PAINTS: [Colour; 6] = [
    vec3(0.75, 0.07, 0.05),
    vec3(0.9, 0.42, 0.04),
    vec3(0.02, 0.36, 0.38),
    vec3(0.03, 0.1, 0.42),
    vec3(0.85, 0.8, 0.7),
    vec3(0.3, 0.5, 0.08),
];

type SharedMaterial = DeviceArc<dyn Material>;

/// A hittable that instances share, and the box around it.
struct Model(DeviceArc<dyn Hittable>, Bounds);

/// A way to make one hittable of many.
pub trait Gather: Default {
    type Whole: LivesIn<Device> + 'static;

    fn add<T: LivesIn<Device> + 'static>(&mut self, queue: &Queue, member: T) -> Result<()>
    where
        dyn Hittable: Holds<T>;

    /// The leaves of `nodes` number the members in the order of adding.
    fn finish(self, queue: &Queue, nodes: &[Node]) -> Result<Self::Whole>;
}

impl Gather for DeviceVecBuilder<dyn Hittable> {
    type Whole = Group;

    fn add<T: LivesIn<Device> + 'static>(&mut self, _: &Queue, member: T) -> Result<()>
    where
        dyn Hittable: Holds<T>,
    {
        self.push(member);
        Ok(())
    }

    fn finish(self, queue: &Queue, nodes: &[Node]) -> Result<Group> {
        let nodes = queue.upload("group nodes", nodes)?;
        Ok(Group { nodes, members: self.build(queue, "members")? })
    }
}

/// Builds the scene in device memory.
pub fn build(queue: &Queue) -> Result<Group> {
    build_with::<DeviceVecBuilder<dyn Hittable>>(queue)
}

/// Builds it with another kind of group.
pub fn build_with<G: Gather>(queue: &Queue) -> Result<G::Whole>
where
    dyn Hittable: Holds<G::Whole>,
{
    macro_rules! share {
        ($value:expr) => {
            DeviceArc::new(queue, "look", $value)?
        };
    }
    let tiles: DeviceArc<dyn Texture> =
        share!(Checker(vec3(0.5, 0.47, 0.43), vec3(0.2, 0.21, 0.24)));
    let marble: DeviceArc<dyn Texture> =
        share!(Marble { stone: vec3(0.02, 0.2, 0.24), vein: vec3(0.9, 0.88, 0.8), frequency: 3.0 });
    let marble: SharedMaterial = share!(Lacquer { texture: marble });
    let gold: SharedMaterial = share!(Metal { tint: vec3(0.95, 0.68, 0.25), roughness: 0.08 });
    let steel: SharedMaterial = share!(Metal { tint: vec3(0.8, 0.82, 0.86), roughness: 0.0 });
    let copper: SharedMaterial = share!(Metal { tint: vec3(0.9, 0.48, 0.32), roughness: 0.3 });
    let glass: SharedMaterial = share!(Glass { tint: Colour::splat(1.0), refractive_index: 1.5 });
    let amethyst: SharedMaterial =
        share!(Glass { tint: vec3(0.8, 0.55, 0.95), refractive_index: 1.55 });
    let lamp: SharedMaterial = share!(Lamp(vec3(5.0, 3.0, 1.3)));
    let mut palette =
        vec![marble.clone(), gold.clone(), steel.clone(), copper, glass.clone(), lamp];
    for paint in PAINTS {
        let texture: DeviceArc<dyn Texture> = share!(Solid(paint));
        palette.push(share!(Matte { texture: texture.clone() }));
        palette.push(share!(Lacquer { texture }));
    }

    let knot = mesh(queue, "knot", shapes::knot(), gold)?;
    let crystal = mesh(queue, "crystal", shapes::crystal(), amethyst)?;
    let mut pile = Builder::<G>::new(queue);
    for [x, y, z] in [[0.58, 0.5, 0.0], [-0.29, 0.5, 0.5], [-0.29, 0.5, -0.5], [0.0, 1.31, 0.0]] {
        pile.sphere(vec3(x, y, z), 0.5, &steel)?;
    }
    let (pile, bounds) = pile.finish()?;
    let pile = Model(DeviceArc::new(queue, "pile", pile)?, bounds);

    let mut world = Builder::<G>::new(queue);
    world.floor(share!(Lacquer { texture: tiles }))?;
    world.instance(&knot, vec3(0.0, 0.0, 0.0), 1.0, 0.1)?;
    world.sphere(vec3(-2.7, 1.0, 0.0), 1.0, &marble)?;
    world.sphere(vec3(2.7, 1.0, 0.0), 1.0, &glass)?;

    let mut rng = Rng::new(2, 0);
    for (row, column) in (-16..7).flat_map(|row| (-13..10).map(move |column| (row, column))) {
        let [dx, dz, size, kind, choice] = [(); 5].map(|()| rng.uniform::<f32>());
        let place = vec3(column as f32 + 0.5 * dx, 0.0, row as f32 + 0.5 * dz);
        let size = 0.13 + 0.12 * size;
        if place.x.abs() < 3.9 && (-1.2..2.0).contains(&place.z) {
            continue;
        } else if kind < 0.06 {
            world.instance(&crystal, place, size, TAU * choice)?;
        } else if kind < 0.1 {
            world.instance(&pile, place, size, TAU * choice)?;
        } else {
            let material = &palette[(choice * palette.len() as f32) as usize];
            world.sphere(place + vec3(0.0, size, 0.0), size, material)?;
        }
    }
    Ok(world.finish()?.0)
}

fn mesh(queue: &Queue, name: &str, shape: Triangles, material: SharedMaterial) -> Result<Model> {
    let (corners, normals) = shape;
    let boxes: Vec<Bounds> = corners.iter().copied().map(Bounds::around).collect();
    let (nodes, bounds) = hierarchy::build(&boxes);
    let mesh = Mesh {
        nodes: queue.upload("mesh nodes", &nodes)?,
        corners: queue.upload("mesh corners", &corners)?,
        normals: queue.upload("mesh normals", &normals)?,
        material,
    };
    Ok(Model(DeviceArc::new(queue, name, mesh)?, bounds))
}

/// Collects a group's members and their boxes.
struct Builder<'a, G> {
    queue: &'a Queue,
    members: G,
    bounds: Vec<Bounds>,
}

impl<'a, G: Gather> Builder<'a, G> {
    fn new(queue: &'a Queue) -> Self {
        Self { queue, members: G::default(), bounds: Vec::new() }
    }

    fn floor(&mut self, material: SharedMaterial) -> Result<()> {
        self.bounds.push(Bounds::around([vec3(-1e3, 0.0, -1e3), vec3(1e3, 0.0, 1e3)]));
        self.members.add(self.queue, Floor { material })
    }

    fn sphere(&mut self, centre: Vec3, radius: f32, material: &SharedMaterial) -> Result<()> {
        let extent = Vec3::splat(radius);
        self.bounds.push(Bounds::around([centre - extent, centre + extent]));
        self.members.add(self.queue, Sphere { centre, radius, material: material.clone() })
    }

    fn instance(&mut self, model: &Model, position: Vec3, scale: f32, angle: f32) -> Result<()> {
        let (sin, cos) = math::sin_cos(angle);
        let placement = Placement { sin, cos, scale, position };
        self.bounds.push(Bounds::around(model.1.corners().map(|corner| placement.apply(corner))));
        self.members.add(self.queue, Instance { placement, original: model.0.clone() })
    }

    fn finish(self) -> Result<(G::Whole, Bounds)> {
        let (nodes, bounds) = hierarchy::build(&self.bounds);
        Ok((self.members.finish(self.queue, &nodes)?, bounds))
    }
}
