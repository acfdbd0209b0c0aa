//! Allocators written outside polykern.

use super::*;
use polykern_tests::{asynchronous, on_every_queue};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Hands out any freed block that fits, whether or not its work has ended.
pub struct Recycling<A> {
    upstream: A,
    spare: Arc<Mutex<Vec<Block>>>,
}

impl<A> Recycling<A> {
    pub fn new(upstream: A) -> Self {
        Self { upstream, spare: Arc::default() }
    }
}

impl<A: Allocator> Allocator for Recycling<A> {
    fn allocate(&self, request: &Request<'_>) -> Result<Block> {
        let found = self.spare.lock().unwrap().extract_if(.., |block| block.fits(request)).next();
        let block = found.map_or_else(|| self.upstream.allocate(request), Ok)?;
        let spare = self.spare.clone();
        Ok(block.on_free(move |block| spare.lock().unwrap().push(block)))
    }
}

/// An allocator made of a function.
pub struct FromFn<F>(F);

pub fn from_fn<F: Fn(&Request<'_>) -> Result<Block>>(allocate: F) -> FromFn<F> {
    FromFn(allocate)
}

impl<F: Fn(&Request<'_>) -> Result<Block> + Send + Sync + 'static> Allocator for FromFn<F> {
    fn allocate(&self, request: &Request<'_>) -> Result<Block> {
        self.0(request)
    }
}

#[test]
fn an_arena_splits_one_block_which_goes_back_after_its_last_part() {
    on_every_queue(|queue| {
        let source = counted();
        let request = Request::new(queue, "arena", SpaceKind::Device, Layout::new::<[u64; 128]>());
        let rest = Mutex::new(source.allocate(&request)?);
        let arena = queue.with_allocator(from_fn(move |request| {
            rest.lock().unwrap().split_to(request.layout().size().next_multiple_of(8))
        }));
        let (first, second) = (arena.upload("a", &[1u32; 99])?, arena.upload("b", &[2u32; 100])?);
        assert_exhausted(&arena.zeros::<u32>("c", 100).unwrap_err(), &["\"c\"", "224 bytes left"]);
        drop((arena, first));
        assert_eq!((queue.download(&second)?, source.usage().current), (vec![2; 100], 1024));
        drop(second);
        eventually("the arena goes back", || source.usage().current == 0);
        Ok(())
    });
}

#[test]
fn a_split_block_waits_for_the_work_on_each_of_its_parts() -> Result<()> {
    let (a, b) = (asynchronous().with_allocator(Recycling::new(Direct)), asynchronous());
    let request = Request::new(&a, "arena", SpaceKind::Device, Layout::new::<[u32; 1000]>());
    let rest = Mutex::new(a.allocator().allocate(&request)?);
    let arena =
        b.with_allocator(from_fn(move |it| rest.lock().unwrap().split_to(it.layout().size())));
    let mut seen = b.zeros("seen", 1)?;
    let part = arena.upload("part", &[7u32; 10])?;
    b.synchronize()?;
    read_slowly(&b, 1, &part, &mut seen)?;
    drop((part, arena));
    a.upload("overwriter", &[9u32; 1000])?;
    assert_eq!(b.download(&seen)?, [7]);
    Ok(())
}

#[test]
fn a_source_of_its_own_is_freed_after_the_last_use() -> Result<()> {
    static FREED: AtomicUsize = AtomicUsize::new(0);
    let queue = Queue::with_kind(Backend::Threads, QueueKind::Asynchronous)?;
    let own = queue.with_allocator(from_fn(|request| {
        assert!(request.layout().align() <= 4);
        let mut words = vec![0u32; request.layout().size().div_ceil(4)];
        let ptr = NonNull::new(words.as_mut_ptr().cast()).unwrap();
        let free = move || {
            words.fill(0);
            FREED.fetch_add(std::hint::black_box(words).len(), SeqCst);
        };
        // SAFETY: the queue is on the CPU, and only `free` has the words.
        Ok(unsafe { Block::from_raw(request, ptr, free) })
    }));
    let mut seen = queue.zeros::<u32>("seen", 1)?;
    read_slowly(&queue, 1, &own.upload("data", &[5u32; 3])?, &mut seen)?;
    assert_eq!(queue.download(&seen)?, [5]);
    eventually("it is freed", || FREED.load(SeqCst) == 3);
    Ok(())
}

#[test]
fn a_block_that_does_not_fit_is_refused() -> Result<()> {
    type Wrong = fn(&Request<'_>) -> Result<Block>;
    let wrong: [Wrong; 3] = [
        |request| Direct.allocate(&request.resized(8, 8)?),
        |it| Direct.allocate(&Request::new(it.queue(), "", SpaceKind::Host, it.layout())),
        |request| {
            let mut block = Direct.allocate(&request.resized(4 << 20, 256)?)?;
            block.split_to(1)?;
            Ok(block)
        },
    ];
    let queue = asynchronous();
    for wrong in wrong {
        let heap = FixedHeap::new(from_fn(wrong), &queue, SpaceKind::Device, 1024).map(drop);
        let mut errors = vec![heap.unwrap_err()];
        let above = [
            any(from_fn(wrong))?,
            any(Caching::new(from_fn(wrong)))?,
            any(Debugging::new(from_fn(wrong)))?,
        ];
        errors.extend(above.map(|it| queue.with_allocator(it).zeros::<u64>("x", 9).unwrap_err()));
        for error in errors {
            assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
            assert_mentions(&error, &["the allocator was asked for", "and gave"]);
        }
    }
    Ok(())
}

#[test]
fn a_view_of_existing_data_never_becomes_a_writable_buffer() -> Result<()> {
    let data = Arc::new([1u8; 64]);
    let queue = asynchronous();
    let no_copy = NoCopy::new(Direct, data.clone());
    let kept = Arc::new(Mutex::new(None));
    let queue = queue.with_allocator(from_fn(move |request| {
        let kept = kept.clone();
        let found = kept.lock().unwrap().take();
        let block = found.map_or_else(|| no_copy.allocate(request), Ok)?;
        Ok(block.on_free(move |block| *kept.lock().unwrap() = Some(block)))
    }));
    queue.share_in::<u8, Host>("view", &*data)?;
    assert_mentions(&queue.zeros_in::<u8, Host>("x", 8).unwrap_err(), &["gave 64 shared bytes"]);
    assert_eq!(*data, [1; 64]);
    Ok(())
}

#[test]
fn no_request_is_for_zero_bytes_whatever_its_alignment() -> Result<()> {
    let (queue, layout) = (asynchronous(), Layout::from_size_align(0, 1 << 63).unwrap());
    assert_eq!(Request::new(&queue, "x", SpaceKind::Host, layout).layout().size(), 1);
    // Valgrind stops at such an alignment, so it does not reach the host's allocator.
    let source = any(from_fn(|request| match request.layout().align() {
        ..=4096 => Direct.allocate(request),
        _ => Err(Error::new(ErrorKind::OutOfMemory, "no such address")),
    }))?;
    for (_, adaptor) in ADAPTORS {
        let queue = queue.with_allocator(adaptor(source.clone(), &queue, SpaceKind::Host)?);
        assert_exhausted(&queue.bytes_in::<Host>("lofty", layout).unwrap_err(), &["\"lofty\""]);
    }
    Ok(())
}

#[test]
fn a_boxed_allocator_is_an_allocator() {
    on_every_queue(|queue| {
        let limited: Box<dyn Allocator> = Box::new(Limit::new(Direct, 8));
        let queue = queue.with_allocator(limited);
        assert!(queue.zeros::<u8>("large", 9).is_err());
        queue.zeros::<u8>("small", 8).map(drop)
    });
}
