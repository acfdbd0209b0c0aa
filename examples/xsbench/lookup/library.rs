//! The nuclear data: random numbers in the shape of real cross sections.

use super::generator::Generator;
use super::materials;
use polykern::{Result, prelude::*};

/// The points in each nuclide's grid of energies.
pub const POINTS: usize = 11_303;

/// Total, elastic, absorption, fission and neutron production.
pub type CrossSections = [f64; 5];

/// Aligned so that a GPU reads it in three loads.
#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
pub struct Point {
    pub energy: f64,
    pub cross_sections: CrossSections,
}

/// A nuclide's points, in order of energy.
pub type Grid = [Point; POINTS];

#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
pub struct Ingredient {
    pub concentration: f64,
    pub nuclide: u32,
}

/// The data on the host.
pub struct Tables {
    /// One nuclide's grid after another.
    pub points: Vec<Point>,
    pub materials: Vec<Vec<Ingredient>>,
}

impl Tables {
    pub fn generate(nuclides: usize) -> Self {
        let mut generator = Generator(42);
        let point = |_| Point {
            energy: generator.draw(),
            cross_sections: [(); 5].map(|()| generator.draw()),
        };
        let mut points: Vec<Point> = (0..nuclides * POINTS).map(point).collect();
        for grid in points.chunks_mut(POINTS) {
            grid.sort_unstable_by(|a, b| a.energy.total_cmp(&b.energy));
        }

        let mut generator = Generator(1070 * 1070);
        let mut ingredient = |nuclide| Ingredient { concentration: generator.draw(), nuclide };
        let material = |nuclides: Vec<u32>| nuclides.into_iter().map(&mut ingredient).collect();
        let materials = materials::compositions(nuclides).into_iter().map(material).collect();
        Self { points, materials }
    }

    pub fn upload(&self, queue: &Queue) -> Result<Library> {
        let mut starts = vec![0];
        for material in &self.materials {
            starts.push(starts[starts.len() - 1] + material.len() as u32);
        }
        Ok(Library {
            grids: queue.upload("grids", self.points.as_chunks().0)?,
            ingredients: queue.upload("ingredients", &self.materials.concat())?,
            starts: queue.upload("material starts", &starts)?,
        })
    }
}

/// The data where kernels read it.
#[memory_space]
pub struct Library<S: Space = Device> {
    pub grids: Buffer<Grid, S>,
    ingredients: Buffer<Ingredient, S>,
    /// Where each material begins in `ingredients`, and where the last one ends.
    starts: Buffer<u32, S>,
}

impl<S: Readable> Library<S> {
    pub fn material(&self, material: usize) -> &[Ingredient] {
        &self.ingredients[self.starts[material] as usize..self.starts[material + 1] as usize]
    }
}
