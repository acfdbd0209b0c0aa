use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let numbers = queue.zeros::<u32>("numbers", 4)?;
    queue.on_host(&numbers)?;
    Ok(())
}
