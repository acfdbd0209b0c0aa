//! Data that crosses queues and threads.

use polykern::Result;
use polykern::prelude::*;
use polykern_tests::{Dice, asynchronous, dawdle, delay};

#[kernel]
fn slow_copy(#[index] i: usize, from: &[u32], #[each] to: &mut u32) {
    *to = from[i + dawdle(1) as usize];
}

#[kernel]
fn mix(#[each] from: u32, salt: u32, #[each] to: &mut u32) {
    *to = to.wrapping_mul(31).wrapping_add(from ^ salt);
}

#[test]
fn a_reader_waits_for_a_writer_on_another_queue() -> Result<()> {
    let (a, b) = (asynchronous(), asynchronous());
    let mut data = a.zeros("data", 2)?;
    slow_copy(&a, 2, &a.upload("source", &[1, 2])?, &mut data)?;
    assert_eq!(b.download(&data)?, [1, 2]);
    Ok(())
}

#[test]
fn a_writer_waits_for_readers_on_other_queues() -> Result<()> {
    let (a, b) = (asynchronous(), asynchronous());
    let (mut data, mut seen) = (a.upload("data", &[1, 2])?, b.zeros("seen", 2)?);
    slow_copy(&b, 2, &data, &mut seen)?;
    a.fill(&mut data, 9)?;
    assert_eq!((a.download(&data)?, a.download(&seen)?), (vec![9, 9], vec![1, 2]));
    Ok(())
}

#[test]
fn freed_memory_is_not_reused_under_a_reader() -> Result<()> {
    for drop_reader in [false, true] {
        let (a, b) = (asynchronous(), asynchronous());
        let (data, mut seen) = (a.upload("data", &[1, 2])?, b.zeros("seen", 2)?);
        slow_copy(&b, 2, &data, &mut seen)?;
        let _reader = (!drop_reader).then_some(b);
        drop(data);
        let others: Vec<_> =
            (0..20).map(|_| a.upload("other", &[7u32, 7])).collect::<Result<_>>()?;
        assert_eq!(a.download(&others[0])?, [7, 7]);
        assert_eq!(a.download(&seen)?, [1, 2]);
    }
    Ok(())
}

#[test]
fn an_upload_has_read_its_source() -> Result<()> {
    let queue = asynchronous();
    for len in [4, 1 << 20] {
        let mut source = vec![5u32; len];
        delay(&queue, 1, 1)?;
        let data = queue.upload("data", &source)?;
        source.fill(6);
        assert!(queue.download(&data)? == vec![5; len]);
    }
    Ok(())
}

#[test]
fn fresh_threads_allocate_launch_and_drop() -> Result<()> {
    fn elsewhere<R: Send>(step: impl FnOnce() -> R + Send) -> R {
        std::thread::scope(|scope| scope.spawn(step).join().unwrap())
    }
    let queue = elsewhere(asynchronous);
    let (from, mut to) =
        elsewhere(|| Result::<_>::Ok((queue.upload("from", &[3])?, queue.zeros("to", 1)?)))?;
    elsewhere(|| mix(&queue, 1, &from, 0, &mut to))?;
    elsewhere(move || drop(from));
    assert_eq!(elsewhere(|| queue.download(&to))?, [3]);
    Ok(())
}

#[test]
fn random_work_on_shared_queues_matches_a_sequential_model() {
    let backend = asynchronous().backend();
    let kinds = [QueueKind::Asynchronous, QueueKind::Asynchronous, QueueKind::Blocking];
    let queues = kinds.map(|kind| Queue::with_kind(backend, kind).unwrap());
    let shared = queues[0].upload("shared", &[11; 64]).unwrap();
    let run = |seed| -> Result<()> {
        let mut dice = Dice(seed);
        let mut model = [0; 4];
        let mut buffers: Vec<_> =
            (0..4).map(|_| queues[0].zeros::<u32>("data", 64)).collect::<Result<_>>()?;
        for step in 0..300 {
            let (queue, to) = (&queues[dice.below(3)], dice.below(4));
            let from = (to + 1 + dice.below(3)) % 4;
            let [target, source] = buffers.get_disjoint_mut([to, from]).unwrap();
            model[to] = match dice.below(7) {
                0 => queue.upload("new", &[step; 64]).map(|new| *target = new).map(|()| step)?,
                1 => queue.upload_into(target, &[step; 64]).map(|()| step)?,
                2 => queue.copy(target, source).map(|()| model[from])?,
                3 => mix(queue, 64, &shared, step, target)
                    .map(|()| model[to].wrapping_mul(31).wrapping_add(11 ^ step))?,
                4 => queue
                    .download(target)
                    .map(|got| assert_eq!(got, [model[to]; 64]))
                    .map(|()| model[to])?,
                _ => mix(queue, 64, source, step, target)
                    .map(|()| model[to].wrapping_mul(31).wrapping_add(model[from] ^ step))?,
            };
        }
        for (buffer, expected) in buffers.iter().zip(model) {
            assert_eq!(queues[1].download(buffer)?, [expected; 64]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        for seed in 0..6 {
            scope.spawn(move || run(seed).unwrap());
        }
    });
}

#[test]
fn launches_from_rayons_own_threads_finish() {
    use rayon::prelude::*;
    let queue = Queue::threads().unwrap();
    let from = queue.upload("from", &[1; 1000]).unwrap();
    (0..64).into_par_iter().for_each(|salt| {
        let mut to = queue.zeros("to", 1000).unwrap();
        mix(&queue, 1000, &from, salt, &mut to).unwrap();
        assert_eq!(queue.download(&to).unwrap(), [1 ^ salt; 1000]);
    });
}
