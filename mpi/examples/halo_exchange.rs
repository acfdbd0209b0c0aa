//! The shock tube, cut into one part for each rank. After every step the parts
//! trade their end cells, and the result has the bits of the uncut tube.
//!
//! ```text
//! cargo pk build --release --manifest-path mpi/Cargo.toml --example halo_exchange
//! mpiexec -n 4 mpi/target/*/release/examples/halo_exchange
//! ```

#[allow(dead_code)]
#[path = "../../examples/shock_tube/eos.rs"]
mod eos;
#[path = "../../examples/shock_tube/problem.rs"]
mod problem;
#[path = "../../examples/shock_tube/solver.rs"]
mod solver;

use polykern::prelude::*;
use polykern_mpi::{Communicator, mpi};
use problem::{IMPACT, Problem, SOD};
use solver::Cell;
use std::ops::Range;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Cells in each layer of matter. No usual number of ranks divides it.
const RESOLUTION: usize = 101;

const _: () = assert!(size_of::<Cell>() == 7 * size_of::<f64>());
// SAFETY: a cell is seven floats without padding, so any bits are one.
unsafe impl bytemuck::Zeroable for Cell {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Cell {}

fn main() {
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once");
    Communicator::run(&universe.world(), |ranks| -> Result<()> {
        println!("Rank {} of {} runs on {}.", ranks.rank(), ranks.size(), ranks.queue());
        for (name, problem) in [("Sod's tube", SOD), ("The impact", IMPACT)] {
            let Some(cells) = solve(ranks, &problem)? else { continue };
            let bits: &[u64] = bytemuck::cast_slice(&cells);
            if bits != bytemuck::cast_slice(&problem.solve(ranks.queue(), RESOLUTION)?) {
                return Err(format!("{name} differs from the uncut one").into());
            }
            let checksum = bits.iter().fold(0u64, |sum, bits| sum.rotate_left(7) ^ bits);
            println!("{name} has the bits of the uncut one: checksum {checksum:016x}");
        }
        Ok(())
    });
}

/// The cells that `rank` answers for.
fn share(rank: usize, size: usize, cells: usize) -> Range<usize> {
    rank * cells / size..(rank + 1) * cells / size
}

/// All the cells at the end, on rank 0.
fn solve(ranks: &mut Communicator<'_>, problem: &Problem) -> Result<Option<Vec<Cell>>> {
    let (queue, rank, size) = (ranks.queue().clone(), ranks.rank(), ranks.size());
    let cells = problem.layers.len() * RESOLUTION;
    if size > cells {
        return Err(format!("there are only {cells} cells; use at most that many ranks").into());
    }
    // Beside its own cells, a rank keeps a copy of each neighbour's nearest one.
    let (left, right) = (rank.checked_sub(1), Some(rank + 1).filter(|&next| next < size));
    let (before, after) = (usize::from(left.is_some()), usize::from(right.is_some()));
    let Range { start, end } = share(rank, size, cells);
    let mut tube = problem.tube(&queue, RESOLUTION, start - before..end + after)?;
    let own = before..before + end - start;
    let sides = [left.map(|to| (to, own.start, 0)), right.map(|to| (to, own.end - 1, own.end))];

    let (steps, dt) = problem.steps(RESOLUTION);
    for _ in 0..steps {
        tube.step(&queue, dt)?;
        for &(neighbour, edge, _) in sides.iter().flatten() {
            ranks.send(&tube.cells.slice(edge..=edge)?, neighbour)?;
        }
        for &(neighbour, _, halo) in sides.iter().flatten() {
            ranks.receive(&mut tube.cells.slice_mut(halo..=halo)?, neighbour)?;
        }
    }

    ranks.send(&tube.cells.slice(own)?, 0)?;
    if rank != 0 {
        return Ok(None);
    }
    let mut all = queue.zeros::<Cell>("all cells", cells)?;
    for sender in 0..size {
        ranks.receive(&mut all.slice_mut(share(sender, size, cells))?, sender)?;
    }
    Ok(Some(queue.download(&all)?))
}
