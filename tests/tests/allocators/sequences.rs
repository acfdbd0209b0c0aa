//! Random sequences of allocations, uses and drops on several queues, against a
//! model. Memory that is reused too early shows as wrong data.

use super::*;
use polykern::KernelSpace;
use polykern_tests::{Dice, asynchronous, delay};

fn run<S: KernelSpace>(adaptor: Adaptor, seed: u64) -> Result<()> {
    let (plain, source, mut dice) = (asynchronous(), counted(), Dice(seed));
    let first = plain.with_allocator(adaptor(any(source.clone())?, &plain, S::KIND)?);
    let blocking = Queue::with_kind(plain.backend(), QueueKind::Blocking)?;
    let mut queues =
        [first.sibling()?, first.sibling()?, blocking.with_allocator(first.allocator()), first];
    // Each with the value of all its elements.
    let mut buffers = Vec::<(Buffer<u32, S>, u32)>::new();
    let mut copies = Vec::new();
    for step in 0..150 {
        // The blocking queue comes last, so that it does not undo every delay.
        let queue = &queues[if step < 120 { [0, 1, 3][dice.below(3)] } else { dice.below(4) }];
        let at = dice.below(buffers.len().max(1));
        match dice.below(if buffers.is_empty() { 1 } else { 10 }) {
            0..3 => {
                let (len, value) = ([1, 60, 64, 600, 9000][dice.below(5)], 1000 * step);
                buffers.push((queue.upload_in("buffer", &vec![value; len])?, value));
            }
            3..6 => {
                let (buffer, value) = buffers.swap_remove(at);
                let mut seen = queue.with_allocator(Direct).zeros("seen", buffer.len())?;
                copy(queue, buffer.len(), &buffer, &mut seen)?;
                copies.push((seen, value));
            }
            6..8 => {
                let (buffer, value) = &mut buffers[at];
                add(queue, buffer.len(), buffer, 1)?;
                *value += 1;
            }
            8 => drop(buffers.swap_remove(at)),
            _ => queues[dice.below(2)] = queue.sibling()?,
        }
        if step % 60 == 10 {
            delay(&queues[dice.below(2)], 1, 1)?;
        }
    }
    let check = |values: Vec<u32>, value| {
        assert!(values.iter().all(|&it| it == value), "seed {seed}: {value} became {}", values[0]);
    };
    for (seen, value) in copies {
        check(plain.download(&seen)?, value);
    }
    for (buffer, value) in buffers {
        check(plain.download(&buffer)?, value);
    }
    drop(queues);
    eventually("all memory goes back", || source.usage().current == 0);
    Ok(())
}

fn run_all<S: KernelSpace>(first_seed: u64) -> Result<()> {
    for (seed, (name, adaptor)) in (first_seed..).zip(ADAPTORS) {
        println!("with {name}, seed {seed}");
        run::<S>(adaptor, seed)?;
    }
    Ok(())
}

#[test]
fn in_device_memory() -> Result<()> {
    run_all::<Device>(100)
}

#[test]
fn in_pinned_memory() -> Result<()> {
    run_all::<Pinned>(200)
}

#[test]
fn in_managed_memory() -> Result<()> {
    run_all::<Managed>(300)
}
