//! Three ways to find an energy in a nuclide's grid, each trading memory for time.

use super::library::{CrossSections, Grid, Ingredient, Library, POINTS, Tables};
use polykern::{Result, prelude::*};

#[device_polymorphic]
pub trait GridSearch {
    /// The part of the search that all nuclides share: it finds a row of a table.
    fn row(&self, energy: f64, nuclides: usize) -> &[u16];

    /// The point of a nuclide's grid that begins the interval around `energy`.
    fn interval(&self, row: &[u16], nuclide: usize, grid: &Grid, energy: f64) -> usize;

    /// Adds up a material's cross sections. Each implementor gets its own copy
    /// of a default method, so the calls in this loop are direct.
    #[inline]
    fn look_up(&self, grids: &[Grid], material: &[Ingredient], energy: f64) -> CrossSections {
        let (row, mut sums) = (self.row(energy, grids.len()), [0.0; 5]);
        for ingredient in material {
            let nuclide = ingredient.nuclide as usize;
            let grid = &grids[nuclide];
            let at = self.interval(row, nuclide, grid, energy);
            // Copies would hold twelve numbers in registers all through the division.
            let (high, low) = (&grid[at + 1], &grid[at]);
            let share = (high.energy - energy) / (high.energy - low.energy);
            for (k, sum) in sums.iter_mut().enumerate() {
                let (low, high) = (low.cross_sections[k], high.cross_sections[k]);
                *sum += (high - share * (high - low)) * ingredient.concentration;
            }
        }
        sums
    }
}

/// The last of `low..high` whose energy is at most `energy`, or else `low`.
#[inline]
fn bisect(mut low: u32, mut high: u32, energy: f64, energy_at: impl Fn(usize) -> f64) -> usize {
    while high - low > 1 {
        let middle = (low + high) / 2;
        if energy_at(middle as usize) > energy { high = middle } else { low = middle }
    }
    low as usize
}

/// Searches every nuclide's whole grid.
#[derive(DeviceValue)]
pub struct Nuclide;

impl GridSearch for Nuclide {
    fn row(&self, _: f64, _: usize) -> &[u16] {
        &[]
    }

    #[inline]
    fn interval(&self, _: &[u16], _: usize, grid: &Grid, energy: f64) -> usize {
        bisect(0, POINTS as u32 - 1, energy, |at| grid[at].energy)
    }
}

/// Narrows each search with a table of the intervals at evenly spaced energies.
#[memory_space]
pub struct Hash<S: Space = Device> {
    intervals: Buffer<u16, S>,
}

const BINS: usize = 10_000;

impl Hash {
    pub fn new(queue: &Queue, library: &Library) -> Result<Self> {
        let edges: Vec<f64> = (0..=BINS).map(|bin| bin as f64 / BINS as f64).collect();
        let intervals = intervals(queue, library, &queue.upload("bin edges", &edges)?)?;
        Ok(Self { intervals })
    }
}

impl<S: Readable> GridSearch for Hash<S> {
    fn row(&self, energy: f64, nuclides: usize) -> &[u16] {
        let bin = ((energy * BINS as f64) as usize).min(BINS - 1);
        // The rows for both edges of the bin.
        &self.intervals[bin * nuclides..][..2 * nuclides]
    }

    #[inline]
    fn interval(&self, row: &[u16], nuclide: usize, grid: &Grid, energy: f64) -> usize {
        let (first, last) = (row[nuclide], row[row.len() / 2 + nuclide]);
        bisect(first.into(), u32::from(last) + 1, energy, |at| grid[at].energy)
    }
}

/// Searches once, in the union of all grids, with a table of the intervals at each energy.
#[memory_space]
pub struct Unionized<S: Space = Device> {
    energies: Buffer<f64, S>,
    intervals: Buffer<u16, S>,
}

impl Unionized {
    pub fn new(queue: &Queue, library: &Library, tables: &Tables) -> Result<Self> {
        let mut energies: Vec<f64> = tables.points.iter().map(|point| point.energy).collect();
        energies.sort_unstable_by(f64::total_cmp);
        let energies = queue.upload("unionized energies", &energies)?;
        let intervals = intervals(queue, library, &energies)?;
        Ok(Self { energies, intervals })
    }
}

impl<S: Readable> GridSearch for Unionized<S> {
    #[inline]
    fn row(&self, energy: f64, nuclides: usize) -> &[u16] {
        let energies = &*self.energies;
        let row = bisect(0, energies.len() as u32 - 1, energy, |at| energies[at]);
        &self.intervals[row * nuclides..][..nuclides]
    }

    #[inline]
    fn interval(&self, row: &[u16], nuclide: usize, _: &Grid, _: f64) -> usize {
        row[nuclide].into()
    }
}

/// A table with a row for each energy and a column for each nuclide.
fn intervals(queue: &Queue, library: &Library, energies: &Buffer<f64>) -> Result<Buffer<u16>> {
    let mut table = queue.zeros("intervals", energies.len() * library.grids.len())?;
    tabulate(queue, table.len(), &library.grids, energies, &mut table)?;
    Ok(table)
}

#[kernel]
fn tabulate(#[index] i: usize, grids: &[Grid], energies: &[f64], #[each] interval: &mut u16) {
    let (row, nuclide) = (i / grids.len(), i % grids.len());
    *interval = Nuclide.interval(&[], nuclide, &grids[nuclide], energies[row]) as u16;
}
