//! Allocating from existing data: no-copy, paginated and pooling.

use super::*;
use polykern::{SharedBuffer, Storage};
use polykern_tests::{Valued, asynchronous, on_every_queue, values_of};

/// Large enough for pages of its own.
fn numbers() -> Arc<[u32]> {
    (0..50_000).collect()
}

fn through_a_kernel<S: polykern::KernelSpace>(
    queue: &Queue,
    data: &SharedBuffer<u32, S>,
) -> Result<Vec<u32>> {
    let mut out = queue.zeros("out", data.len())?;
    copy(queue, data.len(), data, &mut out)?;
    queue.download(&out)
}

#[test]
fn every_allocator_that_does_not_share_data_copies_it() -> Result<()> {
    fn test<S: Storage>(queue: &Queue, adaptor: Adaptor) -> Result<()> {
        let queue = queue.with_allocator(adaptor(any(Direct)?, queue, S::KIND)?);
        let mut data = vec![1.5f64, 2.5];
        let shared = queue.share_in::<_, S>("copy", &data)?;
        data.fill(0.0);
        assert_eq!(queue.download(&shared)?, [1.5, 2.5]);
        assert!(queue.share_in::<u8, S>("empty", &[])?.is_empty());
        Ok(())
    }
    let queue = asynchronous();
    for (_, adaptor) in ADAPTORS.iter().filter(|(name, _)| !["no-copy", "pooling"].contains(name)) {
        [test::<Host>, test::<Pinned>, test::<Managed>, test::<Device>]
            .into_iter()
            .try_for_each(|test| test(&queue, *adaptor))?;
    }
    Ok(())
}

#[test]
fn no_copy_uses_the_callers_memory_and_never_frees_it() {
    let data = numbers();
    on_every_queue(|queue| {
        let source = counted();
        let stack = Debugging::new(Caching::new(NoCopy::new(source.clone(), data.clone())));
        let wrapping = queue.with_allocator(Limit::new(stack, 1 << 20));
        let host = wrapping.share_in::<_, Host>("host", &data[10..20])?;
        assert_eq!(host.as_ptr(), data[10..].as_ptr());
        let pinned = wrapping.share_in::<_, Pinned>("pinned", &data[5..])?;
        let overlapping = wrapping.share_in::<_, Pinned>("overlapping", &data[..9])?;
        drop(wrapping);
        assert!(through_a_kernel(queue, &pinned)? == data[5..]);
        assert_eq!(through_a_kernel(queue, &overlapping)?, data[..9]);
        assert_eq!(source.usage().allocations, 0);
        Ok(())
    });
    eventually("only the caller holds it", || Arc::strong_count(&data) == 1);
    assert!(data.iter().copied().eq(0..50_000));
}

#[test]
fn no_copy_keeps_the_memory_for_work_in_flight() -> Result<()> {
    let (queue, data) = (asynchronous(), numbers());
    let wrapping = queue.with_allocator(NoCopy::new(Direct, data.clone()));
    let (pinned, mut seen) =
        (wrapping.share_in::<_, Pinned>("x", &data[77..])?, queue.zeros("y", 1)?);
    read_slowly(&queue, 1, &pinned, &mut seen)?;
    drop((data, wrapping, pinned));
    let _likely_in_its_place = vec![0u32; 50_004];
    assert_eq!(queue.download(&seen)?, [77]);
    Ok(())
}

#[test]
fn no_copy_refuses_other_data_and_spaces_that_need_a_copy() {
    struct Middle(Arc<[u32]>);
    impl AsRef<[u32]> for Middle {
        fn as_ref(&self) -> &[u32] {
            &self.0[100..200]
        }
    }
    let data = numbers();
    let queue = asynchronous().with_allocator(NoCopy::new(Direct, Arc::new(Middle(data.clone()))));
    for outside in [0..5, 99..101, 199..201, 200..201, 0..300] {
        let error = queue.share_in::<_, Host>("stray", &data[outside]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert_mentions(&error, &["\"stray\"", "outside the 400 bytes"]);
    }
    assert_mentions(&queue.share("x", &data[100..200]).unwrap_err(), &["`Host` or `Pinned`"]);
    assert_eq!(*queue.share_in::<_, Host>("x", &data[100..200]).unwrap(), data[100..200]);
}

#[test]
fn pages_hold_whole_elements_and_only_the_last_is_short() {
    on_every_queue(|queue| {
        let (data, paginated) = (numbers(), Paginated::new(Direct, 403));
        for (len, lens) in [(0, &[][..]), (100, &[100]), (101, &[100, 1]), (250, &[100, 100, 50])] {
            let pages = paginated.share_in::<_, Device>(queue, "data", &data[..len])?;
            assert_eq!(pages.iter().map(SharedBuffer::len).collect::<Vec<_>>(), lens);
            let parts = pages.iter().map(|page| queue.download(page));
            assert_eq!(parts.collect::<Result<Vec<_>>>()?.concat(), data[..len]);
            let zeros = paginated.zeros_in::<u32, Pinned>(queue, "zeros", len)?;
            assert_eq!(zeros.iter().map(Buffer::len).collect::<Vec<_>>(), lens);
        }
        let error = paginated.zeros_in::<[u8; 404], Device>(queue, "wide", 1).unwrap_err();
        assert_mentions(&error, &["403 bytes", "\"wide\"", "404"]);
        let error = queue.with_allocator(paginated).zeros::<u8>("whole", 404).unwrap_err();
        assert_exhausted(&error, &["\"whole\"", "a page has 403 bytes"]);
        Ok(())
    });
}

#[test]
fn a_pool_turns_interior_data_into_views_and_refuses_the_rest() {
    on_every_queue(|queue| {
        let (data, source) = (numbers(), counted());
        let pool = Arc::new(Pooling::new(source.clone()));
        let pages =
            Paginated::new(source.clone(), 4000).share_in(queue, "all", &data[100..2100])?;
        pool.add::<_, Device>(queue, &data[100..2100], &pages)?;
        let pooled = queue.with_allocator(pool.clone());
        for inside in [100..101, 150..1100, 1100..2100] {
            let view = pooled.share("view", &data[inside.clone()])?;
            assert!(through_a_kernel(queue, &view)? == data[inside]);
        }
        assert_eq!(source.usage().allocations, 2);
        for outside in [0..10, 99..101, 2099..2101, 2100..2101, 3000..3001] {
            let error = pooled.share("stray", &data[outside]).unwrap_err();
            assert_mentions(&error, &["\"stray\"", "outside the pool"]);
        }
        let error = pooled.share_in::<_, Pinned>("other space", &data[100..101]).unwrap_err();
        assert_mentions(&error, &["outside the pool"]);
        assert_mentions(&pooled.share("across", &data[1099..1101]).unwrap_err(), &["are apart"]);

        let again = [queue.share("again", &data[2099..2200])?];
        assert_mentions(&pool.add(queue, &data[2099..2200], &again).unwrap_err(), &["overlaps"]);
        assert_mentions(&pool.add(queue, &data[..5], &again).unwrap_err(), &["101", "5"]);

        let survivor = pooled.share("survivor", &data[2000..2002])?;
        drop((pool, pooled, pages));
        eventually("only its page is kept", || source.usage().current == 4000);
        assert_eq!(queue.download(&survivor)?, [2000, 2001]);
        Ok(())
    });
}

#[test]
fn a_view_may_cross_pages_that_are_in_place() {
    on_every_queue(|queue| {
        let data = numbers();
        let paginated = Paginated::new(NoCopy::new(Direct, data.clone()), 40_000);
        let pool = Pooling::new(Direct);
        pool.add::<_, Pinned>(queue, &data, &paginated.share_in(queue, "all", &data)?)?;
        let view =
            queue.with_allocator(pool).share_in::<_, Pinned>("view", &data[9_999..30_001])?;
        assert!(through_a_kernel(queue, &view)? == data[9_999..30_001]);
        Ok(())
    });
}

#[test]
fn a_pooled_buffer_is_not_reused_under_a_reader_of_its_view() -> Result<()> {
    let a = asynchronous().with_allocator(own::Recycling::new(Direct));
    let (b, data, pool) = (asynchronous(), [7u32; 1000], Pooling::new(Direct));
    pool.add(&a, &data, &[SharedBuffer::try_from(a.upload("all", &data)?)?])?;
    let mut seen = b.zeros("seen", 1)?;
    read_slowly(&b, 1, &b.with_allocator(pool).share("view", &data[500..])?, &mut seen)?;
    a.upload("overwriter", &[9u32; 1000])?;
    assert_eq!(b.download(&seen)?, [7]);
    Ok(())
}

#[memory_space]
struct Layer<S: Space = Device> {
    short: SharedBuffer<u32, S>,
    long: SharedBuffer<u32, S>,
}

impl<S: Readable> Valued for Layer<S> {
    fn value(&self) -> u64 {
        self.short.iter().chain(&self.long).map(|&n| u64::from(n)).sum()
    }
}

#[test]
fn objects_own_views_and_deep_copies_keep_them() {
    on_every_queue(|queue| {
        let (data, pool) = ([1u32, 2, 3, 4, 5], Pooling::new(Direct));
        pool.add(queue, &data, &[queue.share("all", &data)?])?;
        let queue = queue.with_allocator(pool);
        let long = queue.share("long", &data[1..])?;
        let layer = Layer { short: queue.share("short", &data[1..2])?, long: long.clone() };
        let object: DeviceBox<dyn Valued> = queue.copy_to_device("layer", layer)?;
        assert_eq!(values_of(&queue, 1, &object)?, [16]);
        assert_eq!(values_of(&queue, 1, &object.deep_copy::<Pinned>(&queue)?)?, [16]);
        assert_eq!(*object.download::<Layer>(&queue)?.long, [2, 3, 4, 5]);
        assert_eq!(queue.download(&long)?, [2, 3, 4, 5]);
        Ok(())
    });
}
