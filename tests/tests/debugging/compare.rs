use crate::{has_gpu, in_child, on_gpu};
use polykern::atomic::{AtomicU32, AtomicVec, Ordering::Relaxed};
use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{Plain, Valued, assert_mentions, values_of};

const COMPARE: [(&str, &str); 1] = [("POLYKERN_DEBUG", "compare")];

#[derive(DeviceValue, Clone, Copy, Debug, PartialEq)]
enum Phase {
    Gas,
    Mixed { fraction: f32 },
}

#[derive(DeviceValue, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Cell {
    kind: u8,
    velocity: [f64; 2],
    phase: Phase,
}

const CELL: Cell = Cell { kind: 1, velocity: [0.0; 2], phase: Phase::Mixed { fraction: 0.5 } };

#[kernel]
fn update(#[index] i: usize, fault: u32, #[each] cell: &mut Cell) {
    cell.kind += 1;
    // SAFETY: the second byte of a cell is padding.
    unsafe { std::ptr::from_mut(cell).cast::<u8>().add(1).write_volatile(on_gpu().into()) };
    cell.velocity[0] = f64::from_bits(f64::NAN.to_bits() | u64::from(on_gpu()));
    match fault {
        1 if on_gpu() && i >= 70 => cell.velocity[1] = -0.0,
        2 if on_gpu() && i == 3 => cell.phase = Phase::Gas,
        3 if on_gpu() && i == 99 => cell.phase = Phase::Mixed { fraction: 0.25 },
        4 => assert!(on_gpu() || i != 5, "planted"),
        5 => assert!(i != 5, "planted"),
        _ => {}
    }
}

#[test]
fn the_first_difference_is_named_with_both_values() {
    if !has_gpu() {
        return;
    }
    let Some(child) = in_child(&COMPARE, || {
        let queue = Queue::from_env()?;
        let run = |fault| -> Result<_> {
            let mut cells = queue.upload("cells", &[CELL; 100])?;
            Ok((update(&queue, 100, fault, &mut cells), cells))
        };
        // Padding and the payloads of NaNs differ, and do not count.
        run(0)?.0?;
        for (fault, text) in [
            (1, "\"cells\"[70].velocity[1] is -0.0 on the GPU and 0.0 on the CPU; 30 of its 100"),
            (2, "\"cells\"[3].phase is Gas on the GPU and Mixed on the CPU; 1 of"),
            (3, "\"cells\"[99].phase.fraction is 0.25 on the GPU and 0.5 on the CPU"),
            (4, "only on the CPU, kernel `update` panicked at index 5"),
        ] {
            let (launched, cells) = run(fault)?;
            let error = launched.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Mismatch, "{error}");
            assert_mentions(&error, &["kernel `update` differs", text]);
            assert!(queue.download(&cells)?.iter().all(|cell| cell.kind == 2), "the GPU's result");
        }
        assert_eq!(run(5)?.0.unwrap_err().kind(), ErrorKind::Panic);
        queue.synchronize()
    }) else {
        return;
    };
    assert!(child.err.contains("compared 6 launch(es); 4 differed"), "{}", child.err);
}

#[memory_space]
struct Tank<S: Space = Device> {
    levels: Buffer<u64, S>,
}

impl<S: Readable> Valued for Tank<S> {
    fn value(&self) -> u64 {
        self.levels[1]
    }

    fn add(&mut self, amount: u64) {
        self.levels[1] += amount;
    }
}

#[kernel]
fn top_up(
    #[index] i: usize,
    faulty: usize,
    #[each] object: &mut dyn Valued,
    calls: &[AtomicU32],
    order: &AtomicVec<usize>,
) {
    object.add(10 + u64::from(on_gpu() && i == faulty));
    calls[0].fetch_add(1, Relaxed);
    order.push(if on_gpu() { i } else { 2 - i });
    polykern::println!("topped up");
}

#[test]
fn objects_and_what_they_own_are_compared_and_change_once() {
    if !has_gpu() {
        return;
    }
    let Some(child) = in_child(&COMPARE, || {
        let queue = Queue::from_env()?;
        let mut objects = DeviceVec::<dyn Valued>::builder();
        objects.push(Plain(1));
        objects.push(Tank { levels: queue.upload("levels", &[0, 2])? });
        objects.push(Plain(3));
        let mut objects = objects.build(&queue, "objects")?;
        let (calls, order) =
            (queue.zeros("calls", 1)?, AtomicVec::with_capacity(&queue, "order", 9)?);
        let mut run = |faulty| top_up(&queue, 3, faulty, &mut objects, &calls, &order);
        run(9)?;
        let text = "\"levels\"[1] of \"objects\"[1] is 23 on the GPU and 22 on the CPU";
        assert_mentions(&run(1).unwrap_err(), &[text]);
        assert_mentions(&run(2).unwrap_err(), &["\"objects\"[2].0 is 34 on the GPU and 33 on"]);
        assert_eq!(values_of(&queue, 3, &objects)?, [31, 33, 34]);
        assert_eq!((queue.download(&calls.into_plain())?[0], order.pushes(&queue)?), (9, 9));
        Ok(())
    }) else {
        return;
    };
    assert_eq!(child.out.matches("topped up").count(), 9, "{}", child.out);
}

#[test]
fn buffers_that_began_without_values_are_compared() {
    if !has_gpu() {
        return;
    }
    in_child(&COMPARE, || {
        let queue = Queue::from_env()?;
        let mut numbers = queue.filled_with("numbers", 3, (), |i, ()| i as u8)?;
        let launched =
            queue.for_each("stray", 3, each(&mut numbers), |_, it| *it += u8::from(on_gpu()));
        assert_mentions(&launched.unwrap_err(), &["\"numbers\"[0] is 1 on the GPU and 0 on"]);
        Ok(())
    });
}

#[test]
fn comparing_without_a_gpu_says_so() {
    let Some(child) = in_child(&COMPARE, || {
        let queue = Queue::serial()?;
        update(&queue, 1, 0, &mut queue.upload("cells", &[CELL])?)
    }) else {
        return;
    };
    assert!(child.err.contains("nothing was compared"), "{}", child.err);
}
