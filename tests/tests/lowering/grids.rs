//! Launches over grids, whose threads may test several items at once and run them unchecked.

use polykern::Result;
use polykern::prelude::*;
use polykern::view::Shape;
use polykern_tests::{failure, on_every_queue};

/// Enough items for batches, with a last batch that is not full.
const LARGE: [usize; 3] = [64, 131, 64];

#[kernel]
fn stencil(#[index] [i, j, k]: [usize; 3], u: &View<u32, 3>, #[each] new: &mut u32) {
    let along_k = u[[i, j, k - 1]] + 2 * u[[i, j, k + 1]];
    *new += u[[i - 1, j, k]]
        + 3 * u[[i + 1, j, k]]
        + 5 * u[[i, j - 1, k]]
        + 7 * u[[i, j + 1, k]]
        + along_k;
}

/// A view whose elements are their own places in memory.
fn numbered<const N: usize>(queue: &Queue, shape: Shape<N>) -> Result<View<u32, N>> {
    let places: Vec<_> = (0..shape.extents().iter().product::<usize>() as u32).collect();
    View::new(queue.upload("u", &places)?, shape)
}

#[test]
fn a_stencil_reaches_each_item_once_in_either_layout() {
    let queue = &polykern_tests::asynchronous();
    for extents in [[3, 1, 5], [9, 7, 33], LARGE] {
        for layout in [Shape::row_major, Shape::column_major] {
            let shape = layout(extents.map(|extent| extent + 2));
            let (u, [a, b, c]) = (numbered(queue, shape).unwrap(), extents.map(|n| 1..n + 1));
            let mut new = numbered(queue, shape).unwrap();
            let mut inside = new.slice_mut((a.clone(), b.clone(), c.clone())).unwrap();
            stencil(queue, [a.clone(), b.clone(), c.clone()], &u, &mut inside).unwrap();
            let ([x, y, z], [_, rows, columns]) = (shape.strides(), shape.extents());
            for (number, got) in new.download(queue).unwrap().into_iter().enumerate() {
                let (i, j, k) =
                    (number / columns / rows, number / columns % rows, number % columns);
                let (own, is_inside) =
                    (i * x + j * y + k * z, a.contains(&i) && b.contains(&j) && c.contains(&k));
                let wanted = if is_inside { 20 * own + 2 * x + 2 * y + z } else { own };
                assert_eq!(got as usize, wanted, "at {:?} of {shape:?}", [i, j, k]);
            }
        }
    }
}

#[test]
fn a_plane_is_covered_once_in_either_layout() {
    let (queue, extents) = (&polykern_tests::asynchronous(), [1023, 515]);
    for layout in [Shape::row_major, Shape::column_major] {
        let mut counts =
            View::new(queue.zeros::<u32>("counts", 1023 * 515).unwrap(), layout(extents)).unwrap();
        let mut flat = queue.zeros::<u32>("flat", 1023 * 515).unwrap();
        let count = |[i, j]: [usize; 2], (a, b): (&mut u32, &mut u32)| {
            *a += (i * 515 + j) as u32;
            *b += *a;
        };
        queue.for_each("count", extents, (each(&mut counts), each(&mut flat)), count).unwrap();
        assert!(counts.download(queue).unwrap().into_iter().eq(0..1023 * 515));
        assert!(queue.download(&flat).unwrap().into_iter().eq(0..1023 * 515));
    }
}

/// Elements of this size come in shorter batches.
#[test]
fn a_stencil_over_wide_elements_reaches_each_item_of_a_plane_once() -> Result<()> {
    let queue = &polykern_tests::asynchronous();
    for layout in [Shape::row_major, Shape::column_major] {
        let (shape, inside) = (layout([1025, 517]), [1..1024, 1..516]);
        let mut new = View::new(queue.zeros::<u64>("new", 1025 * 517)?, shape)?;
        let (u, mut part) = (numbered(queue, shape)?, new.slice_mut(inside.clone())?);
        queue.for_each("plane", inside, (&u, each(&mut part)), |[i, j], (u, new)| {
            *new += u64::from(u[[i - 1, j]] + 2 * u[[i + 1, j]] + 4 * u[[i, j + 1]]);
        })?;
        let [x, y] = shape.strides();
        for (number, got) in new.download(queue)?.into_iter().enumerate() {
            let (i, j) = (number / 517, number % 517);
            let is_inside = (1..1024).contains(&i) && (1..516).contains(&j);
            let wanted = if is_inside { 7 * (i * x + j * y) + x + 4 * y } else { 0 };
            assert_eq!(got as usize, wanted, "at {:?} of {shape:?}", [i, j]);
        }
    }
    Ok(())
}

/// One item reads past the view, by a subscript that its index alone decides or that it loads.
#[kernel]
fn stray(
    #[index] at: [usize; 3],
    culprit: [usize; 3],
    u: &View<u32, 3>,
    loads: bool,
    #[each] out: &mut u32,
) {
    let [i, j, k] = at;
    let far = 1000 * usize::from((i == culprit[0]) & (j == culprit[1]) & (k == culprit[2]));
    let first = u[[i, j + far * usize::from(!loads), k]];
    *out = u[[i, j, k + far * (first as usize).min(1)]];
}

#[test]
fn a_subscript_that_fails_within_a_batch_has_its_own_message() {
    on_every_queue(|queue| {
        let u = numbered(queue, LARGE.into())?;
        for (j, loads, index) in [(6, false, [1, 1006, 2]), (7, true, [1, 7, 1002])] {
            let mut out = View::<u32, 3>::zeros(queue, "out", LARGE)?;
            let error = failure(queue, stray(queue, LARGE, [1, j, 2], &u, loads, &mut out));
            let panic = error.panic().unwrap();
            let wanted =
                format!("index {index:?} is out of bounds of \"u\", whose extents are {LARGE:?}");
            assert_eq!((&panic.message, panic.index), (&wanted, Some((131 + j as u64) * 64 + 2)));
        }
        Ok(())
    });
}

#[kernel]
fn sparse(#[index] row: usize, columns: &[u32], x: &[f64], #[each] y: &mut f64) {
    let mut sum = 0.0;
    for k in row..2 * row {
        sum += 0.1 * x[columns[k] as usize];
    }
    *y = sum;
}

#[test]
fn sparse_rows_of_every_length_keep_their_order_and_their_checks() {
    let (mut columns, x) =
        (Vec::from_iter((0..40).map(|k| k * 7 % 5)), [1e16, 0.3, -1e16, 7.0, 1e-3]);
    let row =
        |row: usize| columns[row..2 * row].iter().fold(0.0, |sum, &c| sum + 0.1 * x[c as usize]);
    let wanted = Vec::from_iter((0..20).map(row));
    columns[38] = 9;
    on_every_queue(|queue| {
        let (columns, x) = (queue.upload("columns", &columns)?, queue.upload("x", &x)?);
        let mut y = queue.zeros("y", 21)?;
        sparse(queue, 20, &columns, &x, &mut y.slice_mut(..20)?)?;
        assert_eq!(queue.download(&y)?[..20], wanted);
        let error = failure(queue, sparse(queue, 21, &columns, &x, &mut y));
        assert_eq!(
            error.panic().unwrap().message,
            "index out of bounds: the len is 5 but the index is 9"
        );
        Ok(())
    });
}
