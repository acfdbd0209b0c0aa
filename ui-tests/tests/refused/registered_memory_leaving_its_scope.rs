use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let kept = queue.with_registered("numbers", &[1, 2], |numbers| Ok(numbers))?;
    queue.download(&kept)?;
    Ok(())
}
