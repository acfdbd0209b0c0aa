//! Initial conditions: layers of matter, side by side.

use super::eos::{AIR, COPPER, WATER};
use super::solver::{Cell, Tube};
use polykern::{Result, prelude::*};
use std::ops::Range;

#[derive(Clone, Copy)]
pub enum Matter {
    Air,
    Water,
    Copper,
}

pub struct Layer {
    pub matter: Matter,
    pub span: Range<f64>,
    pub density: f64,
    pub velocity: f64,
    pub energy: f64,
}

pub struct Problem {
    pub layers: &'static [Layer],
    pub duration: f64,
}

/// Sod's shock tube: gas at pressure 1 beside gas at pressure 0.1.
pub const SOD: Problem = Problem {
    layers: &[
        Layer { matter: Matter::Air, span: 0.0..0.5, density: 1.0, velocity: 0.0, energy: 2.5 },
        Layer { matter: Matter::Air, span: 0.5..1.0, density: 0.125, velocity: 0.0, energy: 2.0 },
    ],
    duration: 0.2,
};

/// A copper plate that flies from air into water at 300 m/s.
pub const IMPACT: Problem = Problem {
    layers: &[
        Layer { matter: Matter::Air, span: -0.1..0.0, density: 1.2e-3, velocity: 0.0, energy: 2e9 },
        Layer { matter: Matter::Copper, span: 0.0..1.0, density: 8.93, velocity: 3e4, energy: 0.0 },
        Layer {
            matter: Matter::Water,
            span: 1.0..1.5,
            density: 1.0,
            velocity: 0.0,
            energy: 7.765e9,
        },
    ],
    duration: 1.5e-6,
};

impl Problem {
    /// Cuts each layer into `resolution` cells, and puts those in `part` on the device.
    pub fn tube(&self, queue: &Queue, resolution: usize, part: Range<usize>) -> Result<Tube> {
        let mut cells = Vec::new();
        let mut eos = DeviceVec::builder();
        for i in part {
            let Layer { matter, ref span, density, velocity, energy } = self.layers[i / resolution];
            let width = (span.end - span.start) / resolution as f64;
            let [left, right] = [0, 1].map(|n| span.start + (i % resolution + n) as f64 * width);
            let mass = density * (right - left);
            let cell = Cell { left, right, mass, velocity, energy, ..Cell::default() };
            let (cell, ()) = match matter {
                Matter::Air => (cell.settle(&AIR), eos.push(AIR)),
                Matter::Water => (cell.settle(&WATER), eos.push(WATER)),
                Matter::Copper => (cell.settle(&COPPER), eos.push(COPPER)),
            };
            cells.push(cell);
        }
        Tube::new(queue, &cells, eos.build(queue, "equations of state")?)
    }

    /// The number of time steps and their length. No wave crosses a cell in one.
    pub fn steps(&self, resolution: usize) -> (usize, f64) {
        let steps = resolution * 5 / 4;
        (steps, self.duration / steps as f64)
    }

    /// The cells at the end, `resolution` for each layer.
    pub fn solve(&self, queue: &Queue, resolution: usize) -> Result<Vec<Cell>> {
        let mut tube = self.tube(queue, resolution, 0..self.layers.len() * resolution)?;
        let (steps, dt) = self.steps(resolution);
        for _ in 0..steps {
            tube.step(queue, dt)?;
        }
        queue.download(&tube.cells)
    }
}
