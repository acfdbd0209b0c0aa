use crate::in_spaces;
use polykern::prelude::*;
use polykern::view::{Shape, SubView, SubViewMut};
use polykern::{KernelSpace, Result};
use polykern_tests::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A view whose elements are their own places in memory.
fn counting<const N: usize>(queue: &Queue, shape: impl Into<Shape<N>>) -> Result<View<u32, N>> {
    View::new(queue.upload("counting", &(0..1000).collect::<Vec<_>>())?, shape)
}

#[kernel]
fn digits<const N: usize>(#[index] index: [usize; N], #[each] out: &mut u32) {
    *out = index.iter().fold(0, |number, &digit| 10 * number + digit as u32);
}

#[kernel]
fn pick<const N: usize>(view: &View<u32, N>, index: [usize; N], #[each] out: &mut u32) {
    *out = view[index];
}

#[test]
fn kernels_write_and_read_every_layout() {
    fn test<S: KernelSpace>(queue: &Queue) -> Result<()> {
        let layouts: [(_, &[u32]); 3] = [
            (Shape::row_major([2, 3]), &[0, 1, 2, 10, 11, 12]),
            (Shape::column_major([2, 3]), &[0, 10, 1, 11, 2, 12]),
            (Shape::strided([2, 3], [7, 2]), &[0, 9, 1, 9, 2, 9, 9, 10, 9, 11, 9, 12]),
        ];
        for (shape, memory) in layouts {
            let mut view = View::new(queue.filled_in::<u32, S>("view", memory.len(), 9)?, shape)?;
            digits(queue, [2, 3], &mut view)?;
            assert_eq!(queue.download(view.buffer())?, memory);
            let columns = queue.filled_with("columns", 6, &view, |i, view| view[[i % 2, i / 2]])?;
            assert_eq!(queue.download(&columns)?, [0, 10, 1, 11, 2, 12]);
            let flat = queue.filled_with("flat", 6, each(&view), |_, element| *element)?;
            assert_eq!(queue.download(&flat)?, [0, 1, 2, 10, 11, 12]);
        }
        Ok(())
    }
    in_spaces!(test: Pinned, Managed, Device);
}

#[test]
fn views_have_zero_to_six_dimensions() {
    on_every_queue(|queue| {
        let mut scalar = View::<u32, 0>::zeros(queue, "scalar", [])?;
        macro_rules! check {
            ($($extents:expr => $last:expr),*) => {$(
                let shape = Shape::column_major($extents);
                let mut view = View::<u32, _, Device>::zeros(queue, "view", shape)?;
                digits(queue, $extents, &mut view)?;
                pick(queue, 1, &view, $extents.map(|extent: usize| extent - 1), &mut scalar)?;
                assert_eq!(scalar.download(queue)?, [$last]);
                let all = view.download(queue)?;
                assert!(all.is_sorted_by(|a, b| a < b) && all.len() == view.len());
            )*};
        }
        check!([3] => 2, [3, 2] => 21, [2, 3, 4] => 123, [2, 1, 3, 2] => 1021);
        check!([2, 3, 2, 1, 2] => 12101, [2, 3, 4, 2, 3, 5] => 123124);
        assert_eq!(queue.mirror(&scalar)?[[]], 123124);
        Ok(())
    });
}

#[test]
fn parts_keep_or_drop_axes() {
    on_every_queue(|queue| {
        let mut cube = counting(queue, [10, 10, 10])?;
        assert_eq!(cube.slice((4, 5, 6))?.download(queue)?, [456]);
        assert_eq!(cube.slice((8.., 2, ..=1))?.download(queue)?, [820, 821, 920, 921]);
        let plane = cube.slice((.., (1..9).step_by(3), 7))?;
        assert_eq!((plane.extents(), plane.shape().strides()), ([10, 3], [100, 30]));
        assert_eq!(plane.transposed().slice((.., 2))?.slice(1..)?.download(queue)?, [247, 277]);
        assert_eq!(cube.permuted([2, 0, 1])?.slice((1, 2, ..2))?.download(queue)?, [201, 211]);
        assert_eq!(cube.slice((10.., 10.., ..))?.download(queue)?, []);

        digits(queue, [2, 2], &mut cube.slice_mut((1..3, 0, 8..))?.transposed_mut())?;
        assert_eq!(cube.slice((1..3, 0, 7..))?.download(queue)?, [107, 0, 10, 207, 1, 11]);
        let sums = queue.filled_with("sums", 2, &plane_of(&cube)?, |i, plane| {
            plane.at((i, ..3)).iter().sum::<u32>()
        })?;
        assert_eq!(queue.download(&sums)?, [903, 933]);
        Ok(())
    });

    fn plane_of(cube: &View<u32, 3>) -> Result<SubView<'_, u32, 2>> {
        cube.slice((3, .., ..))
    }
}

#[test]
fn the_host_indexes_views_that_it_can_reach() {
    on_every_queue(|queue| {
        let mut host = View::<u32, 2, Host>::zeros(queue, "host", Shape::column_major([2, 2]))?;
        host[[0, 1]] = 5;
        host.at_mut((1, ..))[[0]] = 6;
        assert_eq!(host.buffer()[..], [0, 6, 5, 0]);
        assert_eq!((host.get([0, 1]), host.get([0, 2])), (Some(&5), None));

        let mut managed = host.deep_copy::<Managed>(queue)?;
        queue.on_host_mut(&mut managed)?[[1, 1]] = 7;
        queue.on_host_mut(&mut managed.slice_mut((0, ..))?)?[[0]] = 4;
        queue.prefetch(&managed.slice((1, ..))?)?;
        queue.for_each("double", [2, 2], each(&mut managed), |_, element| *element *= 2)?;
        assert!(queue.on_host(&managed)?.iter().eq(&[8, 10, 12, 14]));

        let mut own = vec![0; 4];
        queue.with_registered_mut("own", &mut own, |mut own| {
            digits(queue, [2, 2], &mut SubViewMut::new(&mut own, Shape::column_major([2, 2]))?)
        })?;
        assert_eq!(own, [0, 10, 1, 11]);
        Ok(())
    });
}

#[memory_space]
struct Matrix<S: Space = Device> {
    cells: View<u32, 2, S>,
}

impl<S: Readable> Valued for Matrix<S> {
    fn value(&self) -> u64 {
        (0..self.cells.extents()[0]).map(|i| u64::from(self.cells[[i, i]])).sum()
    }

    fn add(&mut self, amount: u64) {
        self.cells[[0, 0]] += amount as u32;
    }
}

#[test]
fn views_are_fields_of_objects() {
    on_every_queue(|queue| {
        let matrix = Matrix { cells: counting(queue, [3, 3])? };
        assert_eq!(queue.mirror(&matrix)?.value(), 12);
        let mut object: DeviceBox<dyn Valued> = queue.copy_to_device("matrix", matrix)?;
        queue.for_each("add", 1, each(&mut object), |_, object| object.add(100))?;
        assert_eq!(values_of(queue, 1, &object)?, [112]);

        let tall = Matrix { cells: counting(queue, [3, 2])? };
        let object: DeviceBox<dyn Valued> = queue.copy_to_device("tall", tall)?;
        let text = "index [2, 2] is out of bounds of \"counting\", whose extents are [3, 2]";
        assert_mentions(&values_of(queue, 1, &object).expect_err("it is not square"), &[text]);
        Ok(())
    });
}

#[test]
fn bounds_errors_give_label_index_and_extents() {
    on_every_queue(|queue| {
        let message = |launched| {
            let error = failure(queue, launched);
            let panic = error.panic().expect("a panic");
            assert!(panic.file.ends_with("spaces/views.rs"), "{error}");
            panic.message.clone()
        };
        let out = || queue.zeros::<u32>("out", 1);
        let six = View::<u32, 6>::zeros(queue, "a \"six\"", [1, 2, 3, 1, 2, 3])?;
        assert_eq!(
            message(pick(queue, 1, &six, [0, 1, 3, 0, 1, usize::MAX], &mut out()?)),
            format!(
                r#"index [0, 1, 3, 0, 1, {}] is out of bounds of "a \"six\"", whose extents are [1, 2, 3, 1, 2, 3]"#,
                usize::MAX
            )
        );
        let long = View::<u32, 1>::zeros(queue, &"é".repeat(30), [4])?;
        assert_eq!(
            message(pick(queue, 1, &long.slice(1..)?, [3], &mut out()?)),
            format!("index [3] is out of bounds of \"{}…\", whose extents are [3]", "é".repeat(18))
        );

        let grid = counting(queue, [3, 4])?;
        let text =
            "range 2..5 on axis 1 is out of bounds of \"counting\", whose extents are [3, 4]";
        let launched =
            queue.for_each("at", 1, &grid, |i, grid| assert!(grid.at((i, 2..5)).is_empty()));
        assert_eq!(message(launched), text);
        assert_eq!(grid.slice((0, 2..5)).expect_err("bounds").to_string(), text);
        assert_mentions(&grid.slice((usize::MAX, ..)).expect_err("bounds"), &["on axis 0"]);

        let host = queue.into_mirror(grid)?;
        let panic = catch_unwind(AssertUnwindSafe(|| host[[3, 0]])).expect_err("bounds");
        let text = "index [3, 0] is out of bounds of \"counting\", whose extents are [3, 4]";
        assert_eq!(panic.downcast_ref::<String>().expect("a message"), text);
        Ok(())
    });
}

#[test]
fn bad_shapes_and_extents_are_errors() {
    on_every_queue(|queue| {
        let error = counting(queue, Shape::strided([2, 2], [999, 1])).expect_err("too short");
        assert_mentions(&error, &["need 1001 elements", "\"counting\" has 1000"]);
        for shape in [[1 << 32; 2].into(), Shape::strided([3, 1], [usize::MAX, 0])] {
            let error = View::<u8, 2>::zeros(queue, "huge", shape).expect_err("overflow");
            assert_mentions(&error, &["\"huge\"", "overflow"]);
        }
        assert!(counting(queue, Shape::strided([1 << 32; 2], [0; 2])).is_err());
        let mut empty = View::<u32, 3>::zeros(queue, "empty", [usize::MAX, 0, usize::MAX])?;
        empty.fill(queue, 1)?;
        assert_eq!(empty.download(queue)?, []);

        let mut grid = counting(queue, [2, 3])?;
        let error = digits(queue, [3, 2], &mut grid).expect_err("other extents");
        assert_mentions(&error, &["`digits`", "extents [2, 3]", "launch has [3, 2]"]);
        assert!(queue.for_each("flat", 5, each(&mut grid), |_, cell| *cell = 0).is_err());
        assert_mentions(&grid.permuted([1, 1]).expect_err("twice"), &["each of the 2 axes"]);
        Ok(())
    });
}

#[test]
fn overlapping_strides_can_only_be_read() {
    on_every_queue(|queue| {
        for (strides, rows) in [([0, 1], [0, 1, 2, 0, 1, 2]), ([2, 1], [0, 1, 2, 2, 3, 4])] {
            let mut view = counting(queue, Shape::strided([2, 3], strides))?;
            let other = counting(queue, [2, 3])?;
            let writes = [
                digits(queue, [2, 3], &mut view),
                view.fill(queue, 0),
                view.copy_from(queue, &other),
            ];
            for write in writes {
                assert_mentions(&write.expect_err("overlap"), &["\"counting\"", "may overlap"]);
            }
            assert_eq!(view.download(queue)?, rows);
            digits(queue, [3], &mut view.slice_mut((1, ..))?)?;
        }
        Ok(())
    });
}
