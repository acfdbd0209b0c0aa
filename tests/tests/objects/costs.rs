//! What objects cost in memory.

use polykern::Result;
use polykern::alloc::{Direct, Statistics};
use polykern::prelude::*;
use polykern_tests::{Plain, Valued, asynchronous};
use std::sync::Arc;

#[derive(DeviceValue)]
struct Three([u32; 3]);

impl Valued for Three {
    fn value(&self) -> u64 {
        self.0[0].into()
    }
}

#[test]
fn a_collection_takes_at_most_eight_bytes_an_object_beyond_its_fields() -> Result<()> {
    for pairs in [5_000, 50_000] {
        let (queue, memory) = (asynchronous(), Arc::new(Statistics::new(Direct)));
        queue.set_allocator(memory.clone());
        let mut objects = DeviceVec::<dyn Valued>::builder();
        for _ in 0..pairs {
            objects.push(Plain(1));
            objects.push(Three([1; 3]));
        }
        let _objects = objects.build(&queue, "objects")?;
        let fields = pairs * (size_of::<Plain>() + size_of::<Three>());
        assert!((fields..=fields + 2 * pairs * 8).contains(&memory.usage().peak));
    }
    Ok(())
}
