use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let numbers = queue.zeros_in::<u32, Pinned>("numbers", 4)?;
    queue.prefetch(&numbers)
}
