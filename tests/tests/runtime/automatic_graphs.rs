//! Runs of small launches that a queue sends as graphs.
//!
//! A busy machine may cut any run short, so counts of the driver's calls have wide margins.

use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::process::{PATIENT, driver_calls, in_child, on_simulator};
use polykern_tests::{assert_mentions, comes_about, gpu, simulating};
use std::mem::swap;

const SINGLE: &str = "cuLaunchKernelEx";
const GRAPH: &str = "cuGraphLaunch";
const BUILD: &str = "cuGraphInstantiateWithFlags";
const UPDATE: &str = "cuGraphExecKernelNodeSetParams_v2";
const CELLS: usize = 5;

fn next(from: &[u32], i: usize, amount: u32) -> u32 {
    from[(i + 1) % from.len()].wrapping_mul(31).wrapping_add(amount)
}

#[kernel]
fn mix(#[index] i: usize, amount: u32, from: &[u32], #[each] to: &mut u32) {
    assert!(amount != u32::MAX || i != 3, "a bad amount");
    *to = next(from, i, amount);
}

#[kernel]
fn tally(#[each] count: &mut u32) {
    *count += 1;
}

/// Two buffers that are swapped after each step, and what the first must hold.
struct Field {
    now: Buffer<u32>,
    next: Buffer<u32>,
    expected: Vec<u32>,
}

impl Field {
    fn new(queue: &Queue) -> Result<Self> {
        let expected = Vec::from_iter(0..CELLS as u32);
        let (now, next) = (queue.upload("now", &expected)?, queue.zeros("next", CELLS)?);
        Ok(Self { now, next, expected })
    }

    fn step(&mut self, queue: &Queue, amount: u32) -> Result<()> {
        mix(queue, CELLS, amount, &self.now, &mut self.next)?;
        swap(&mut self.now, &mut self.next);
        self.expected = (0..CELLS).map(|i| next(&self.expected, i, amount)).collect();
        Ok(())
    }

    fn steps(&mut self, queue: &Queue, count: usize) -> Result<()> {
        (0..count).try_for_each(|_| self.step(queue, 1))
    }

    #[track_caller]
    fn check(&self, queue: &Queue) -> Result<()> {
        assert_eq!(queue.download(&self.now)?, self.expected);
        Ok(())
    }
}

/// Runs `test` on any GPU, and fails if the simulator has launched no graph for it.
fn with_graphs(test: impl FnOnce(&Queue) -> Result<()>) {
    let Some(queue) = gpu() else { return };
    in_child(&[PATIENT], || {
        test(&queue).and_then(|()| queue.synchronize()).unwrap();
        assert!(!simulating() || driver_calls(GRAPH) > 0);
    });
}

fn simulate(variables: &[(&str, &str)], test: impl FnOnce(&Queue) -> Result<()>) {
    on_simulator(&[&[PATIENT], variables].concat(), || test(&Queue::cuda(0).unwrap()).unwrap());
}

#[test]
fn streaks_of_any_length_give_the_right_values() {
    with_graphs(|queue| {
        let mut field = Field::new(queue)?;
        for count in [7, 33, 64, 65, 129, 203, 203, 8, 9, 47] {
            (0..count).try_for_each(|step| field.step(queue, step / 10 + count))?;
            field.check(queue)?;
        }
        Ok(())
    });
}

#[test]
fn a_node_follows_a_changing_extent() {
    with_graphs(|queue| {
        let (mut counts, mut expected) = (queue.zeros::<u32>("counts", 600)?, vec![0; 600]);
        for len in (0..200).map(|step| 1 + step * 97 % 600) {
            tally(queue, len, &mut counts.slice_mut(..len)?)?;
            expected[..len].iter_mut().for_each(|count| *count += 1);
        }
        assert_eq!(queue.download(&counts)?, expected);
        Ok(())
    });
}

#[test]
fn swapped_buffers_need_few_calls_of_the_driver() {
    simulate(&[("SIMULATOR_MODE", "capturing")], |queue| {
        let mut field = Field::new(queue)?;
        field.steps(queue, 4000)?;
        field.check(queue)?;
        let calls = [SINGLE, GRAPH, UPDATE, BUILD].map(driver_calls);
        assert!(calls.iter().sum::<u64>() < 2000 && calls[3] <= 4, "{calls:?}");
        Ok(())
    });
}

#[test]
fn short_streaks_go_at_once() {
    simulate(&[], |queue| {
        let mut field = Field::new(queue)?;
        for _ in 0..50 {
            field.step(queue, 1)?;
            let before = driver_calls(SINGLE);
            field.steps(queue, 11)?;
            assert_eq!(driver_calls(SINGLE) - before, 11);
            queue.synchronize()?;
        }
        field.check(queue)
    });
}

#[test]
fn a_loop_that_reads_a_sum_in_each_turn_holds_nothing() {
    simulate(&[], |queue| {
        let mut field = Field::new(queue)?;
        for _ in 0..50 {
            let before = driver_calls(SINGLE);
            field.steps(queue, 3)?;
            let sum = queue.sum(&field.now)?;
            assert!(driver_calls(SINGLE) - before >= 4);
            let expected = field.expected.iter().copied().fold(0, u32::wrapping_add);
            assert_eq!(sum.download(queue)?, expected);
        }
        Ok(())
    });
}

#[test]
fn other_queues_and_operations_come_after_a_run() {
    with_graphs(|queue| {
        let (other, mut field) = (queue.sibling()?, Field::new(queue)?);
        for _ in 0..3 {
            field.steps(queue, 43)?;
            field.steps(&other, 43)?;
            field.check(queue)?;
            field.steps(queue, 43)?;
            queue.upload_into(&mut field.now, &[9; CELLS])?;
            field.expected.fill(9);
            field.steps(queue, 43)?;
            pollster::block_on(queue.synchronize_async())?;
            field.check(&other)?;
        }
        Ok(())
    });
}

#[test]
fn memory_that_a_run_uses_is_not_reused_before_it() {
    with_graphs(|queue| {
        let (other, mut kept) = (queue.sibling()?, Vec::new());
        let inputs = (0..100).map(|value| queue.upload("input", &[value; CELLS]));
        let mut sums = queue.zeros::<u32>("sums", CELLS)?;
        for input in inputs.collect::<Result<Vec<_>>>()? {
            queue.for_each("add", CELLS, (&input, each(&mut sums)), |i, (x, sum)| *sum += x[i])?;
            drop(input);
            kept.push(other.upload("reused", &[1000u32; CELLS])?);
            other.synchronize()?;
        }
        assert_eq!(queue.download(&sums)?, [4950; CELLS]);
        Ok(())
    });
}

#[test]
fn a_panic_in_a_run_poisons_only_what_depends_on_it() {
    with_graphs(|queue| {
        // Later rounds fail in the same node of the same graph.
        for _ in 0..4 {
            let (mut field, mut count) = (Field::new(queue)?, queue.zeros::<u32>("count", 1)?);
            for step in 0..100 {
                tally(queue, 1, &mut count)?;
                // Once the host has seen the panic, it refuses the step.
                if let Err(error) = field.step(queue, if step == 75 { u32::MAX } else { 1 }) {
                    assert!(step > 75 && error.kind() == ErrorKind::Panic, "{error}");
                }
            }
            assert_eq!(queue.download(&count)?, [100]);
            let error = queue.download(&field.now).unwrap_err();
            assert_mentions(&error, &["mix", "a bad amount", "poisoned"]);
            assert_eq!(error.panic().unwrap().index, Some(3));
            queue.synchronize()?;
        }
        Ok(())
    });
}

#[test]
fn each_panic_of_an_unchanged_node_is_reported() {
    with_graphs(|queue| {
        for _ in 0..5 {
            for step in 0..64 {
                queue.for_each("check", 1, step, |_, step| assert!(step != 50, "the fiftieth"))?;
            }
            assert_mentions(&queue.synchronize().unwrap_err(), &["check", "the fiftieth"]);
        }
        Ok(())
    });
}

#[test]
fn a_run_is_sent_although_the_host_does_nothing_more() {
    simulate(&[], |queue| {
        let mut count = queue.zeros::<u32>("count", 1)?;
        // Too few are held for a graph, so each is a call.
        let was_held = || {
            queue.synchronize().unwrap();
            let all = driver_calls(SINGLE) + 13;
            (0..13).for_each(|_| tally(queue, 1, &mut count).unwrap());
            let was_held = driver_calls(SINGLE) < all;
            assert!(comes_about(|| driver_calls(SINGLE) == all));
            (0..100).for_each(|_| tally(queue, 1, &mut count).unwrap());
            was_held
        };
        assert!(std::iter::repeat_with(was_held).take(50).filter(|&it| it).nth(2).is_some());
        Ok(())
    });
}

#[test]
fn the_driver_sees_a_kernel_s_first_launch_before_the_call_returns() {
    simulate(&[], |queue| {
        let (mut field, mut count) = (Field::new(queue)?, queue.zeros::<u32>("count", 1)?);
        field.step(queue, 1)?;
        let before = driver_calls(SINGLE);
        field.steps(queue, 35)?;
        tally(queue, 1, &mut count)?;
        assert_eq!(driver_calls(SINGLE) - before, 36);
        Ok(())
    });
}

#[test]
fn a_held_launch_that_cannot_be_sent_is_an_error() {
    simulate(&[("SIMULATOR_FAIL", "cuLaunchKernelEx=2@35")], |queue| {
        let mut field = Field::new(queue)?;
        let error = field.steps(queue, 38).and_then(|()| field.check(queue)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_mentions(&error, &["mix"]);
        Ok(())
    });
}

#[test]
fn launches_go_singly_if_the_driver_cannot_make_a_graph() {
    for failure in [format!("{BUILD}=2"), format!("{UPDATE}=2@5"), format!("{GRAPH}=2@1")] {
        simulate(&[("SIMULATOR_FAIL", &failure)], |queue| {
            let mut field = Field::new(queue)?;
            (0..400).try_for_each(|step| field.step(queue, step))?;
            assert!(driver_calls(BUILD) > 0 && driver_calls(SINGLE) > 200);
            field.check(queue)
        });
    }
}

#[test]
fn a_queue_keeps_few_graphs_and_frees_them() {
    let alive = || driver_calls(BUILD) - driver_calls("cuGraphExecDestroy");
    simulate(&[], |first| {
        let queue = first.sibling()?;
        let (mut field, mut count) = (Field::new(&queue)?, queue.zeros::<u32>("count", 1)?);
        // Each pattern of the two kernels comes twice, as the first run of a streak.
        for pattern in (0..200u32).map(|round| (round / 2) << 8) {
            for position in 0..32 {
                match pattern >> position & 1 {
                    0 => tally(&queue, 1, &mut count)?,
                    _ => field.step(&queue, 1)?,
                }
            }
            field.check(&queue)?;
            assert!(alive() <= 64);
        }
        assert!(driver_calls(BUILD) > 64);
        drop(queue);
        assert_eq!(alive(), 0);
        Ok(())
    });
}

fn nothing_is_held(queue: &Queue) -> Result<()> {
    let mut field = Field::new(queue)?;
    field.step(queue, 1)?;
    let before = driver_calls(SINGLE);
    field.steps(queue, 203)?;
    assert_eq!(driver_calls(SINGLE) - before, 203);
    field.check(queue)
}

#[test]
fn the_setting_turns_them_off() {
    simulate(&[("POLYKERN_GRAPHS", " Off")], nothing_is_held);
}

#[test]
fn an_unknown_setting_is_an_error() {
    on_simulator(&[("POLYKERN_GRAPHS", "maybe")], || {
        let error = Queue::cuda(0).unwrap_err();
        assert_mentions(&error, &["POLYKERN_GRAPHS", "on, off or patient"]);
    });
}

#[test]
fn a_blocking_queue_holds_nothing() {
    simulate(&[], |it| nothing_is_held(&Queue::with_kind(it.backend(), QueueKind::Blocking)?));
}

#[cfg(feature = "interop")]
#[test]
fn a_stream_that_another_library_has_gets_each_launch_at_once() {
    simulate(&[], |queue| {
        let stream = queue.cudarc_stream()?;
        nothing_is_held(queue)?;
        nothing_is_held(&Queue::from_cudarc(&stream)?)?;
        let exported = queue.sibling()?;
        polykern::interop::dlpack::stream(&exported);
        nothing_is_held(&exported)
    });
}

/// The simulator also refuses an early launch that it lacks, or whose kernel does not wait.
fn starts_early(variables: &[(&str, &str)], expected: bool) {
    simulate(variables, |queue| {
        let mut field = Field::new(queue)?;
        field.steps(queue, 300)?;
        assert!(driver_calls(GRAPH) > 0);
        assert_eq!(driver_calls("cuGraphAddDependencies_v2") > 0, expected);
        field.check(queue)
    });
}

#[test]
fn launches_start_early_on_hopper() {
    starts_early(&[("SIMULATOR_CAPABILITY", "90"), ("SIMULATOR_LACKS", "")], true);
}

#[test]
fn no_launch_starts_early_on_an_older_gpu() {
    starts_early(&[("SIMULATOR_CAPABILITY", "89")], false);
}

#[test]
fn no_launch_starts_early_under_an_older_driver() {
    starts_early(&[("SIMULATOR_LACKS", "early")], false);
}
