use polykern::prelude::*;

fn run(queue: &Queue) {
    let _ = queue.zeros::<std::num::NonZeroU32>("counts", 1);
}

fn main() {}
