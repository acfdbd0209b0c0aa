use crate::{add_slowly, spoil};
use polykern::ErrorKind;
use polykern::interop::cudarc::cudarc::driver::{CudaContext, CudaStream};
use polykern::prelude::*;
use polykern_tests::{assert_mentions, delay, gpu};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A new stream of cudarc's, with some tens of milliseconds of work on it.
fn busy_stream(queue: &Queue) -> Result<Arc<CudaStream>, Box<dyn std::error::Error>> {
    let stream = queue.cudarc_stream()?.context().new_stream()?;
    delay(&Queue::from_cudarc(&stream)?, 1, 1)?;
    Ok(stream)
}

#[test]
fn a_cpu_queue_says_that_it_has_no_stream() -> Outcome {
    let queue = Queue::serial()?;
    let data = queue.zeros::<u32>("data", 1)?;
    let error = queue.with_cudarc(&data, |_, _| ()).expect_err("no GPU");
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_mentions(&error, &["GPU", "serial"]);
    Ok(())
}

#[test]
fn lent_buffers_are_ordered_with_other_queues() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let other = queue.sibling()?;
    let (mut from, mut to) = (other.upload("from", &[1, 2, 3])?, other.zeros::<u32>("to", 3)?);
    add_slowly(&other, 3, 10, &mut from)?;
    queue.with_cudarc(
        (&from.slice(1..)?, &mut to.slice_mut(..2)?),
        |stream, (from, mut to)| {
            delay(&queue, 1, 1).expect("a launch");
            stream.memcpy_dtod(&from, &mut to)
        },
    )??;
    other.fill(&mut from, 0)?;
    assert_eq!(other.download(&to)?, [12, 13, 0]);
    Ok(())
}

#[test]
fn lent_buffers_may_be_used_on_another_stream() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let (mut from, mut to) = (queue.upload("from", &[1])?, queue.zeros::<u32>("to", 1)?);
    let idle = queue.cudarc_stream()?.context().new_stream()?;
    add_slowly(&queue, 1, 10, &mut from)?;
    assert_eq!(queue.with_cudarc(&from, |_, from| idle.clone_dtoh(&from))??, [11]);
    let busy = busy_stream(&queue)?;
    queue.with_cudarc((&from, &mut to), |_, (from, mut to)| busy.memcpy_dtod(&from, &mut to))??;
    assert_eq!(queue.download(&to)?, [11]);
    Ok(())
}

#[test]
fn work_that_was_sent_before_a_panic_is_still_ordered() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let mut data = queue.upload("data", &[5u32])?;
    let lend = || {
        queue.with_cudarc(&mut data, |stream, mut data| {
            delay(&queue, 1, 1).expect("a launch");
            stream.memset_zeros(&mut data).expect("a memset");
            std::panic::resume_unwind(Box::new(()));
        })
    };
    assert!(catch_unwind(AssertUnwindSafe(lend)).is_err());
    assert_eq!(queue.sibling()?.download(&data)?, [0]);
    Ok(())
}

#[test]
fn poison_passes_through_cudarc() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let (mut from, mut to) = (queue.upload("from", &[1])?, queue.zeros::<u32>("to", 1)?);
    spoil(&queue, 1, &mut from)?;
    let lent = queue.with_cudarc((&from, &mut to), |stream, (from, mut to)| {
        stream.memcpy_dtod(&from, &mut to).expect("a copy");
    });
    assert_mentions(&lent.and_then(|()| queue.download(&to)).expect_err("poison"), &["spoiled"]);
    let refused = queue.with_cudarc(&from, |_, _| ()).expect_err("poison");
    assert_mentions(&refused, &["spoiled", "\"from\""]);
    Ok(())
}

#[test]
fn a_queue_runs_on_cudarcs_stream() -> Outcome {
    if gpu().is_none() {
        return Ok(());
    }
    let context = CudaContext::new(0)?;
    for stream in [context.new_stream()?, context.default_stream()] {
        let queue = Queue::from_cudarc(&stream)?;
        assert_eq!(queue.cudarc_stream()?, stream);
        drop(stream);
        let mut data = queue.upload("data", &[1])?;
        add_slowly(&queue, 1, 1, &mut data)?;
        assert_eq!(queue.with_cudarc(&data, |stream, data| stream.clone_dtoh(&data))??, [2]);
        add_slowly(&queue, 1, 1, &mut data)?;
        let other = queue.sibling()?;
        drop(queue);
        assert_eq!(other.download(&data)?, [3]);
    }
    let error = Queue::from_cudarc(&context.per_thread_stream()).expect_err("no one stream");
    assert_mentions(&error, &["per-thread"]);
    Ok(())
}

#[test]
fn an_adopted_slice_is_ready_on_every_queue() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let source = queue.cudarc_stream()?.clone_htod(&[4u32, 5])?;
    let stream = busy_stream(&queue)?;
    let mut data = queue.adopt_cudarc("data", stream.clone_dtod(&source)?)?;
    let other = queue.sibling()?;
    add_slowly(&other, 2, 1, &mut data)?;
    let copy = other.download_async(&data);
    drop(data);
    assert_eq!(copy.wait()?, [5, 6]);
    assert!(queue.download(&queue.adopt_cudarc("empty", stream.null::<u32>()?)?)?.is_empty());
    Ok(())
}

#[test]
fn borrowed_views_are_ordered_both_ways() -> Outcome {
    let Some(queue) = gpu() else { return Ok(()) };
    let (other, source) = (queue.sibling()?, queue.cudarc_stream()?.clone_htod(&[1u32, 2, 3])?);
    let stream = busy_stream(&queue)?;
    let mut slice = stream.clone_dtod(&source)?;
    queue.with_cudarc_view_mut("end", &mut slice.slice_mut(1..), |mut end| {
        add_slowly(&other, 2, 10, &mut end)
    })?;
    let mut copy = queue.zeros::<u32>("copy", 3)?;
    queue.with_cudarc_view("all", &slice.as_view(), |all| {
        delay(&other, 1, 1)?;
        other.copy(&mut copy, &all)
    })?;
    stream.memset_zeros(&mut slice)?;
    assert_eq!(queue.download(&copy)?, [1, 12, 13]);

    let spoiled = queue.with_cudarc_view_mut("all", &mut slice.as_view_mut(), |mut all| {
        spoil(&queue, 3, &mut all)
    });
    assert_mentions(&spoiled.expect_err("a panic"), &["spoiled"]);
    assert_eq!(stream.clone_dtoh(&slice)?, [0; 3]);
    Ok(())
}
