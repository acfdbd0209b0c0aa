//! One step of diffusion on a mesh with a layer of ghost cells, in several shapes.

use polykern::prelude::*;
use polykern::view::Shape;
use polykern::{Result, Zeroable};
use polykern_bench::{checksum, noise, report, steady_round, wall_us};

const STEPS: usize = 200;

#[kernel]
fn plane(#[index] [i, j]: [usize; 2], u: &View<f64, 2>, #[each] new: &mut f64) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    *new = 0.6 * u[[i, j]] + 0.1 * around;
}

macro_rules! cube {
    ($name:ident, $real:ty) => {
        #[kernel]
        fn $name(#[index] [i, j, k]: [usize; 3], u: &View<$real, 3>, #[each] new: &mut $real) {
            let around = u[[i - 1, j, k]]
                + u[[i + 1, j, k]]
                + u[[i, j - 1, k]]
                + u[[i, j + 1, k]]
                + u[[i, j, k - 1]]
                + u[[i, j, k + 1]];
            *new = 0.4 * u[[i, j, k]] + 0.1 * around;
        }
    };
}
cube!(cube, f64);
cube!(cube_single, f32);

#[kernel]
fn lattice(#[index] [i, j, k, l]: [usize; 4], u: &View<f64, 4>, #[each] new: &mut f64) {
    let around = u[[i - 1, j, k, l]]
        + u[[i + 1, j, k, l]]
        + u[[i, j - 1, k, l]]
        + u[[i, j + 1, k, l]]
        + u[[i, j, k - 1, l]]
        + u[[i, j, k + 1, l]]
        + u[[i, j, k, l - 1]]
        + u[[i, j, k, l + 1]];
    *new = 0.2 * u[[i, j, k, l]] + 0.1 * around;
}

fn measure<T: DeviceValue + Zeroable + Copy + From<f32> + Into<f64>, const N: usize>(
    queue: &Queue,
    case: &str,
    shape: Shape<N>,
    step: impl Fn(&View<T, N>, &mut View<T, N>) -> Result<()>,
) -> Result<()> {
    let (cells, mut sum) = (shape.extents().iter().product::<usize>(), 0.0);
    let field = || View::new(queue.filled_with("u", cells, (), |i, ()| noise(i).into())?, shape);
    let (u, mut new) = (field()?, field()?);
    polykern::tune(|| step(&u, &mut new))?;
    let time = steady_round(|| {
        let (mut u, mut new) = (field()?, field()?);
        queue.synchronize()?;
        let time = wall_us(queue, || {
            (0..STEPS)
                .try_for_each(|_| step(&u, &mut new).map(|()| std::mem::swap(&mut u, &mut new)))
        })?;
        if sum == 0.0 {
            sum = checksum(&u.download(queue)?);
        }
        Ok(time)
    })?;
    report(case, "polykern", time / STEPS as f64, sum);
    Ok(())
}

fn main() -> Result<()> {
    let q = &Queue::from_env()?;
    let (rows, columns) = (Shape::row_major, Shape::column_major);
    for (case, shape, n) in [
        ("stencil/32", rows([34; 3]), 32),
        ("stencil/256", rows([258; 3]), 256),
        ("stencil/column-major", columns([258; 3]), 256),
    ] {
        let inside = || [1..n + 1, 1..n + 1, 1..n + 1];
        measure(q, case, shape, |u, new| {
            cube(q, inside(), u, &mut new.slice_mut((1..n + 1, 1..n + 1, 1..n + 1))?)
        })?;
    }
    measure(q, "stencil/f32", rows([258; 3]), |u, new| {
        cube_single(q, [1..257, 1..257, 1..257], u, &mut new.slice_mut((1..257, 1..257, 1..257))?)
    })?;
    measure(q, "stencil/2d", [4098; 2].into(), |u, new| {
        plane(q, [1..4097, 1..4097], u, &mut new.slice_mut((1..4097, 1..4097))?)
    })?;
    measure(q, "stencil/4d", [66; 4].into(), |u, new| {
        lattice(
            q,
            [1..65, 1..65, 1..65, 1..65],
            u,
            &mut new.slice_mut((1..65, 1..65, 1..65, 1..65))?,
        )
    })
}
