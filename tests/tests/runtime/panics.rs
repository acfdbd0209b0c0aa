//! A panic in a kernel is an error, and spoils only what the kernel could write.

use polykern::prelude::*;
use polykern::{ErrorKind, Result};
use polykern_tests::{assert_mentions, asynchronous, delay, failure, on_every_queue};

const ASSERT_LINE: u32 = line!() + 3;
#[kernel]
fn halve(#[each] from: i32, #[each] to: &mut i32) {
    assert!(from % 2 == 0, "{from} is odd");
    *to = from / 2;
}

#[kernel]
fn gather(table: &[i32], #[each] index: usize, #[each] to: &mut i32) {
    *to = table[index];
}

#[test]
fn the_error_has_kernel_index_message_and_place() {
    on_every_queue(|queue| {
        let mut values = vec![2; 1000];
        values[777] = -3;
        let mut out = queue.zeros("out", 1000)?;
        let error = failure(queue, halve(queue, 1000, &queue.upload("in", &values)?, &mut out));
        let panic = error.panic().expect("a panic");
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert_eq!(
            (&*panic.kernel, panic.index, &*panic.message),
            ("halve", Some(777), "-3 is odd")
        );
        assert_eq!((&*panic.file, panic.line), (file!(), ASSERT_LINE));
        Ok(())
    });
}

#[test]
fn a_bounds_check_gives_length_and_index() {
    on_every_queue(|queue| {
        let (table, indices) =
            (queue.upload("table", &[1, 2, 3])?, queue.upload("indices", &[0, 7])?);
        let error =
            failure(queue, gather(queue, 10..12, &table, &indices, &mut queue.zeros("out", 2)?));
        assert_mentions(&error, &["`gather`", "at index 11", "the len is 3 but the index is 7"]);
        Ok(())
    });
}

#[test]
fn the_last_index_of_all_panics_like_any_other() {
    on_every_queue(|queue| {
        let launched = queue.for_each("far", usize::MAX - 4..usize::MAX, (), |i, ()| {
            assert!(i.checked_add(2).is_some());
        });
        let error = failure(queue, launched);
        assert_eq!(error.kind(), ErrorKind::Panic);
        assert_eq!(error.panic().expect("a panic").index, Some(u64::MAX - 1));
        Ok(())
    });
}

#[test]
fn outputs_are_poisoned_until_overwritten_and_inputs_are_not() {
    on_every_queue(|queue| {
        let (odd, mut out) = (queue.upload("odd", &[4, 1])?, queue.zeros("out", 2)?);
        failure(queue, halve(queue, 2, &odd, &mut out));
        assert_eq!(queue.download(&odd)?, [4, 1]);
        assert_mentions(&queue.download(&out).unwrap_err(), &["1 is odd", "\"out\" is poisoned"]);
        let mut other = queue.upload("other", &[9, 9])?;
        assert_mentions(&halve(queue, 2, &out, &mut other).unwrap_err(), &["1 is odd"]);
        assert_eq!(queue.download(&other)?, [9, 9]);

        queue.fill(&mut out, 8)?;
        halve(queue, 2, &out, &mut other)?;
        assert_eq!(queue.download(&other)?, [4, 4]);
        Ok(())
    });
}

#[test]
fn clearing_the_poison_shows_what_the_kernel_left() {
    on_every_queue(|queue| {
        delay(queue, 1, 1)?;
        let mut out = queue.filled("out", 1, 5)?;
        failure(queue, halve(queue, 1, &queue.upload("odd", &[1])?, &mut out));
        queue.clear_poison(&out)?;
        assert_eq!(queue.download(&out)?, [5]);
        Ok(())
    });
}

#[test]
fn poison_can_be_cleared_only_if_the_first_values_came() {
    on_every_queue(|queue| {
        for first in [5, 0] {
            let (first, odd) = (queue.upload("first", &[first])?, queue.upload("odd", &[1])?);
            delay(queue, 1, 1)?;
            let out = queue.filled_with("out", 1, &first, |_, first| 25 / first[0]);
            let Ok(mut out) = out else { continue };
            let error = failure(queue, halve(queue, 1, &odd, &mut out));
            if queue.download(&first)? == [0] {
                assert_mentions(&error, &["divide by zero"]);
                assert_mentions(&queue.clear_poison(&out).unwrap_err(), &["never fully written"]);
            } else {
                queue.clear_poison(&out)?;
                assert_eq!(queue.download(&out)?, [5]);
            }
        }
        Ok(())
    });
}

/// Work may also be refused at once, if the panic has happened already.
fn skipped_or_refused(submitted: Result<()>, read: impl FnOnce() -> Result<Vec<i32>>) -> bool {
    let was_queued = submitted.is_ok();
    assert_mentions(&submitted.and_then(|()| read()).unwrap_err(), &["1 is odd"]);
    was_queued
}

#[test]
fn queued_dependants_skip_on_any_queue_and_the_rest_run() -> Result<()> {
    let (a, b) = (asynchronous(), asynchronous());
    let (odd, even) = (a.upload("odd", &[1])?, a.upload("even", &[8])?);
    let [mut first, mut second, mut copied, mut apart] =
        [(); 4].map(|()| a.upload("step", &[16]).unwrap());
    (0..3).try_for_each(|_| delay(&a, 1, 1))?;
    halve(&a, 1, &odd, &mut first)?;
    let (launched, copy) = (halve(&b, 1, &first, &mut second), a.copy(&mut copied, &first));
    halve(&a, 1, &even, &mut apart)?;

    skipped_or_refused(launched, || b.download(&second));
    if skipped_or_refused(copy, || a.download(&copied)) {
        assert_mentions(&a.clear_poison(&copied).unwrap_err(), &["never fully written"]);
    }
    b.clear_poison(&second)?;
    assert_eq!((b.download(&second)?, a.download(&apart)?), (vec![16], vec![4]));
    a.synchronize().and(b.synchronize())
}

#[test]
fn poison_reaches_every_output_of_a_long_list() {
    on_every_queue(|queue| {
        let mut outs = [(); 10].map(|()| queue.zeros::<u8>("out", 1).unwrap());
        let [a, b, c, d, e, f, g, h, i, j] = outs.each_mut().map(each);
        failure(
            queue,
            queue.for_each("many", 1, (a, b, c, d, e, f, g, h, i, j), |_, _| panic!("no")),
        );
        assert!(outs.iter().all(|out| queue.download(out).is_err()));
        Ok(())
    });
}

#[test]
fn synchronize_returns_the_first_failure_once() -> Result<()> {
    let queue = asynchronous();
    for n in 0..3u32 {
        queue.for_each("check", 100_000, n, |_, n| panic!("number {n}"))?;
    }
    assert_mentions(&queue.synchronize().unwrap_err(), &["`check`", "number 0"]);
    queue.synchronize()
}

#[test]
fn more_failures_than_the_mailbox_holds_are_each_reported() -> Result<()> {
    let queue = asynchronous();
    for n in 0..600u32 {
        let error = failure(&queue, queue.for_each("again", 1, n, |_, n| panic!("number {n}")));
        assert_eq!(error.panic().unwrap().message, format!("number {n}"));
    }
    Ok(())
}
