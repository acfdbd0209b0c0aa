//! Godunov's finite-volume method, on cells that move with their matter, so
//! that each cell keeps its equation of state.

use super::eos::Eos;
use polykern::{Result, prelude::*};

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceValue)]
pub struct Cell {
    /// The positions of the faces.
    pub left: f64,
    pub right: f64,
    pub mass: f64,
    pub velocity: f64,
    /// The internal energy of a unit of mass.
    pub energy: f64,
    pub pressure: f64,
    /// Density times the speed of sound.
    pub impedance: f64,
}

impl Cell {
    pub fn density(&self) -> f64 {
        self.mass / (self.right - self.left)
    }

    /// Brings pressure and impedance up to date, on the host or in a kernel.
    pub fn settle(self, eos: &dyn Eos) -> Self {
        let density = self.density();
        let pressure = eos.pressure(density, self.energy);
        let impedance = (density * eos.bulk_modulus(density, self.energy)).sqrt();
        Self { pressure, impedance, ..self }
    }
}

/// The velocity and pressure where two cells meet, by the acoustic approximation.
fn face(left: &Cell, right: &Cell) -> (f64, f64) {
    let push = left.pressure - right.pressure + left.impedance * (left.velocity - right.velocity);
    let gain = push / (left.impedance + right.impedance);
    (right.velocity + gain, right.pressure + right.impedance * gain)
}

/// One time step of one cell. A cell at an end is its own neighbour, which lets waves out.
#[kernel]
fn advance(
    #[index] i: usize,
    eos: &DeviceVec<dyn Eos>,
    cells: &[Cell],
    dt: f64,
    #[each] next: &mut Cell,
) {
    let cell = &cells[i];
    let (u_left, p_left) = face(&cells[i.saturating_sub(1)], cell);
    let (u_right, p_right) = face(cell, cells.get(i + 1).unwrap_or(cell));

    let velocity = cell.velocity + dt / cell.mass * (p_left - p_right);
    let work = dt / cell.mass * (p_left * u_left - p_right * u_right);
    let energy = cell.energy + work - 0.5 * (velocity - cell.velocity) * (velocity + cell.velocity);
    let (left, right) = (cell.left + dt * u_left, cell.right + dt * u_right);
    *next = Cell { left, right, velocity, energy, ..*cell }.settle(&eos[i]);
}

/// A row of cells in device memory.
///
/// A step reads only a cell's two neighbours. So a part of a longer tube gives
/// that tube's bits if it overlaps the next part by two cells, and after each
/// step takes its end cell from there.
pub struct Tube {
    pub cells: Buffer<Cell>,
    next: Buffer<Cell>,
    eos: DeviceVec<dyn Eos>,
}

impl Tube {
    pub fn new(queue: &Queue, cells: &[Cell], eos: DeviceVec<dyn Eos>) -> Result<Self> {
        Ok(Self { cells: queue.upload("cells", cells)?, next: queue.upload("cells", cells)?, eos })
    }

    /// Enqueues a time step, without waiting for it.
    pub fn step(&mut self, queue: &Queue, dt: f64) -> Result<()> {
        advance(queue, self.cells.len(), &self.eos, &self.cells, dt, &mut self.next)?;
        std::mem::swap(&mut self.cells, &mut self.next);
        Ok(())
    }
}
