//! Copies of objects whose children have one address.

use polykern::alloc::{Allocator, Block, Direct, Pooling, Request};
use polykern::prelude::*;
use polykern::{Result, SharedBuffer};
use polykern_tests::on_every_queue;
use std::sync::Mutex;

#[test]
fn each_object_of_a_copied_collection_owns_the_view_that_it_reads() {
    on_every_queue(|queue| {
        let (data, pool) = ([1u64, 2, 3], Pooling::new(queue.allocator()));
        pool.add(queue, &data, &[queue.share("all", &data)?])?;
        let pooled = queue.with_allocator(pool);
        let mut views = DeviceVec::<SharedBuffer<u64>>::new(queue, "views")?;
        views.push(queue, pooled.share("long", &data)?)?;
        views.push(queue, pooled.share("short", &data[..2])?)?;

        let mut copy = views.deep_copy::<Host>(queue)?;
        copy.replace(queue, 0, queue.share_in::<u64, Host>("other", &[0])?)?;
        let _reuser = queue.upload_in::<_, Host>("reuser", &[9u64; 3])?;
        assert_eq!(copy[1][..], [1, 2]);
        assert_eq!(copy.download::<SharedBuffer<u64, Host>>(queue, 1)?[..], [1, 2]);
        Ok(())
    });
}

#[test]
fn a_view_stays_aligned_in_the_copy_of_the_bytes_that_it_starts_with() {
    /// Gives no more alignment than it is asked for.
    #[derive(Default)]
    struct Stingy(Mutex<Vec<Block>>);
    impl Allocator for Stingy {
        fn allocate(&self, request: &Request<'_>) -> Result<Block> {
            let (size, align) = (request.layout().size(), request.layout().align());
            let mut block = Direct.allocate(&request.resized(size + align, 2 * align)?)?;
            self.0.lock().unwrap().push(block.split_to(align)?);
            Ok(block)
        }
    }
    type Both<S> = (SharedBuffer<u8, S>, SharedBuffer<u64, S>);
    on_every_queue(|queue| {
        let (data, pool) = ([u64::MAX; 2], Pooling::new(queue.allocator()));
        // SAFETY: any bytes are values of `u8`.
        let bytes = unsafe { data.align_to::<u8>() }.1;
        let all: SharedBuffer<u8> = queue.upload("all", bytes)?.try_into()?;
        pool.add(queue, bytes, std::slice::from_ref(&all))?;
        let first = queue.with_allocator(pool).share("first", &data[..1])?;
        let both = DeviceBox::<Both<Device>>::new(queue, "both", (all, first))?;

        let stingy = queue.with_allocator(Stingy::default());
        let (_, first) = both.download::<Both<Device>>(&stingy)?;
        assert!(first.as_ptr().is_aligned() && first[..] == [u64::MAX]);
        Ok(())
    });
}
