use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut numbers = queue.zeros_in::<u32, Managed>("numbers", 4)?;
    let seen = queue.on_host(&numbers)?;
    queue.fill(&mut numbers, 1)?;
    println!("{}", seen[0]);
    Ok(())
}
