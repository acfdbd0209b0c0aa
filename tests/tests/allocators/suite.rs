//! What holds for every allocator, in every space.

use super::*;
use polykern::{KernelSpace, Storage};
use polykern_tests::{Plain, Valued, asynchronous, on_every_queue, values_of};

/// Runs `test` with each allocator, and checks that all its memory goes back.
fn with_every_allocator(
    queue: &Queue,
    space: SpaceKind,
    test: impl Fn(&Queue) -> Result<()>,
) -> Result<()> {
    for (name, adaptor) in ADAPTORS {
        println!("with {name} in {space}");
        let source = counted();
        test(&queue.with_allocator(adaptor(any(source.clone())?, queue, space)?))?;
        queue.synchronize()?;
        eventually("all memory goes back", || source.usage().current == 0);
    }
    Ok(())
}

macro_rules! in_spaces {
    ($queue:expr, $test:ident, $($space:ident),*) => {{
        $(with_every_allocator($queue, $space::KIND, $test::<$space>)?;)*
        Ok::<_, Error>(())
    }};
}

#[test]
fn buffers_are_apart_and_keep_their_data() {
    fn test<S: Storage>(queue: &Queue) -> Result<()> {
        let data = |len: usize| (len as u32..).take(len).collect::<Vec<_>>();
        let lens = [0, 1, 15, 16, 17, 1000, 9000, 1];
        let buffers = lens.map(|len| queue.upload_in::<_, S>("data", &data(len)));
        for (buffer, len) in buffers.into_iter().zip(lens) {
            assert!(queue.download(&buffer?)? == data(len), "{len} elements");
        }
        assert_eq!(queue.download(&queue.zeros_in::<u32, S>("reused", 1000)?)?, [0; 1000]);
        Ok(())
    }
    on_every_queue(|queue| in_spaces!(queue, test, Host, Pinned, Managed, Device));
}

#[test]
fn kernels_use_typed_scalar_and_untyped_allocations() {
    fn test<S: KernelSpace>(queue: &Queue) -> Result<()> {
        let mut typed = queue.upload_in::<u32, S>("typed", &[1, 2, 3])?;
        add(queue, 3, &mut typed, 10)?;
        assert_eq!(queue.download(&typed)?, [11, 12, 13]);

        let scalar = DeviceBox::<dyn Valued, S>::new(queue, "scalar", Plain(7))?;
        assert_eq!(values_of(queue, 1, &scalar)?, [7]);

        let untyped = queue.bytes_in::<S>("untyped", Layout::from_size_align(300, 64).unwrap())?;
        assert_eq!(queue.download(&untyped)?, [0; 300]);
        Ok(())
    }
    on_every_queue(|queue| in_spaces!(queue, test, Pinned, Managed, Device));
}

#[test]
fn any_alignment_is_honoured() -> Result<()> {
    fn test<S: Storage>(queue: &Queue) -> Result<()> {
        let (allocator, mut blocks) = (queue.allocator(), Vec::new());
        for align in [1, 8, 128, 1, 256, 512, 1 << 13, 1 << 20] {
            let layout = Layout::from_size_align(100, align).unwrap();
            let block = allocator.allocate(&Request::new(queue, "aligned", S::KIND, layout))?;
            assert!(block.ptr().addr().get().is_multiple_of(align), "{block:?} for {align}");
            assert!(block.size() >= 100 && block.space() == S::KIND, "{block:?}");
            blocks.push(block);
        }
        blocks.sort_by_key(Block::ptr);
        for pair in blocks.windows(2) {
            assert!(pair[0].ptr().addr().get() + pair[0].size() <= pair[1].ptr().addr().get());
        }
        drop(blocks);
        let buffer =
            queue.bytes_in::<S>("used", Layout::from_size_align(5000, 1 << 16).unwrap())?;
        assert_eq!(queue.download(&buffer)?, [0; 5000]);
        Ok(())
    }
    in_spaces!(&asynchronous(), test, Host, Pinned, Managed, Device)
}

#[test]
fn exhaustion_names_label_size_and_room_and_the_allocator_still_works() -> Result<()> {
    fn test<S: Storage>(queue: &Queue) -> Result<()> {
        let kept = queue.upload_in::<u8, S>("kept", &[1, 2])?;
        for size in [1 << 60, isize::MAX as usize] {
            let error = queue.zeros_in::<u8, S>("vast", size).unwrap_err();
            assert_exhausted(&error, &["\"vast\"", &size.to_string()]);
            let text = error.to_string();
            assert!(
                ["left", "a page has", "overflow"].iter().any(|it| text.contains(it)),
                "{text}"
            );
        }
        for len in [usize::MAX, usize::MAX / 8 + 2, 1 << 60] {
            let error = queue.zeros_in::<u64, S>("wraps", len).unwrap_err();
            assert_exhausted(&error, &["\"wraps\"", &len.to_string(), "overflow"]);
        }
        assert_eq!(queue.download(&queue.upload_in::<u8, S>("next", &[3])?)?, [3]);
        assert_eq!(queue.download(&kept)?, [1, 2]);
        Ok(())
    }
    in_spaces!(&asynchronous(), test, Host, Pinned, Managed, Device)
}

#[test]
fn buffers_outlive_their_allocator_and_their_queue() -> Result<()> {
    fn test<S: Storage>(adaptor: Adaptor) -> Result<()> {
        let (queue, source) = (asynchronous(), counted());
        queue.set_allocator(adaptor(any(source.clone())?, &queue, S::KIND)?);
        let buffer = queue.upload_in::<u32, S>("survivor", &[4, 5, 6])?;
        drop(queue);
        assert_eq!(asynchronous().download(&buffer)?, [4, 5, 6]);
        std::thread::spawn(|| drop(buffer)).join().unwrap();
        eventually("all memory goes back", || source.usage().current == 0);
        Ok(())
    }
    for (name, adaptor) in ADAPTORS {
        println!("with {name}");
        [test::<Host>, test::<Pinned>, test::<Managed>, test::<Device>]
            .into_iter()
            .try_for_each(|test| test(adaptor))?;
    }
    Ok(())
}

/// Produce on A, read slowly on B, drop, allocate and overwrite on A; then again
/// with B dropped first.
#[test]
fn memory_is_not_reused_under_a_reader_on_another_queue() -> Result<()> {
    fn test<S: KernelSpace>(a: &Queue) -> Result<()> {
        let mut seen = a.zeros::<u32>("seen", 2)?;
        for round in 0..2 {
            let (b, data) = (a.sibling()?, a.upload_in::<u32, S>("data", &[7; 1024])?);
            read_slowly(&b, 1, &data, &mut seen.slice_mut(round..=round)?)?;
            let _kept = (round == 0).then_some(b);
            drop(data);
            a.upload_in::<u32, S>("overwriter", &[9; 1024])?;
        }
        assert_eq!(a.download(&seen)?, [7, 7]);
        Ok(())
    }
    in_spaces!(&asynchronous(), test, Pinned, Device)
}

#[test]
fn threads_share_an_allocator() -> Result<()> {
    with_every_allocator(&asynchronous(), SpaceKind::Device, |queue| {
        let work = |number: u32| {
            let queue = queue.sibling()?;
            for len in 1..12 {
                let mut buffer = queue.upload("own", &vec![number; len * 50])?;
                add(&queue, len * 50, &mut buffer, 1)?;
                assert_eq!(queue.download(&buffer)?, vec![number + 1; len * 50]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads = [10, 20, 30].map(|number| scope.spawn(move || work(number)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    })
}

#[test]
fn an_allocator_is_replaced_at_run_time() {
    on_every_queue(|queue| {
        let (queue, first, second, third) = (queue.sibling()?, counted(), counted(), counted());
        queue.set_allocator(first.clone());
        let old = queue.zeros::<u8>("old", 100)?;
        queue.clone().set_allocator(second.clone());
        let _apart = queue.with_allocator(third.clone()).zeros::<u8>("apart", 1)?;
        let _new = (queue.zeros::<u8>("new", 10)?, queue.sibling()?.zeros::<u8>("new", 10)?);
        let current = || [&first, &second, &third].map(|it| it.usage().current);
        assert_eq!(current(), [100, 20, 1]);
        drop(old);
        assert_eq!(current(), [0, 20, 1]);
        let allocator = queue.allocator();
        assert!(allocator.downcast_ref::<Arc<Statistics<Direct>>>().is_some());
        assert!(allocator.downcast_ref::<Direct>().is_none());
        Ok(())
    });
}
