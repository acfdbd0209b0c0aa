use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let numbers = queue.zeros_in::<u32, Pinned>("numbers", 4)?;
    let _: u32 = numbers.iter().sum();
    let grid = View::<u32, 2, Managed>::zeros(&queue, "grid", [2, 2])?;
    let _ = grid[[0, 0]];
    Ok(())
}
