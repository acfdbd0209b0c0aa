//! The solvers of `examples/cg`, and a sparse product and a dot product alone.

#[path = "../../../examples/cg/solver/mod.rs"]
mod solver;

use polykern::Result;
use polykern::prelude::*;
use polykern_bench::{report, steady_round, wall_us};
use solver::matrix::Csr;
use solver::{Vectors, dot, solve_fused, solve_loop, solve_plain, spmv};

const PRODUCTS: usize = 100;

type Solver = fn(&Queue, &Csr, &mut Vectors, usize) -> Result<usize>;

const SOLVERS: [(&str, Solver); 3] =
    [("cg", solve_plain), ("cg-fused", solve_fused), ("cg-loop", solve_loop)];

fn main() -> Result<()> {
    let queue = &Queue::from_env()?;
    let square = |x: &Buffer<f64>| dot(queue, x, x)?.download(queue);
    let repeat = |work: &mut dyn FnMut() -> Result<()>| {
        let round = || wall_us(queue, || (0..PRODUCTS).try_for_each(|_| work()));
        steady_round(round).map(|time| time / PRODUCTS as f64)
    };
    for (n, most) in [(32, 500), (256, 100)] {
        let a = &Csr::laplacian(queue, n)?;
        let mut vectors = Vectors::new(queue, a.rows())?;
        for (name, solve) in SOLVERS {
            polykern::tune(|| solve(queue, a, &mut Vectors::new(queue, a.rows())?, 1).map(drop))?;
            let time = steady_round(|| {
                vectors = Vectors::new(queue, a.rows())?;
                queue.synchronize()?;
                wall_us(queue, || solve(queue, a, &mut vectors, most).map(drop))
            })?;
            report(&format!("{name}/{n}"), "polykern", time, square(&vectors.x)?);
        }
        let Vectors { p, mut ap, .. } = Vectors::new(queue, a.rows())?;
        let time = repeat(&mut || spmv(queue, a.rows(), a, &p, &mut ap))?;
        report(&format!("spmv/{n}"), "polykern", time, square(&ap)?);
        let mut product = 0.0;
        let time = repeat(&mut || dot(queue, &p, &ap)?.download(queue).map(|it| product = it))?;
        report(&format!("dot/{n}"), "polykern", time, product);
    }
    Ok(())
}
