use polykern::pattern::{Scan, Sum};
use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut host = queue.zeros_in::<u32, Host>("host", 2)?;
    queue.sum(&host)?;
    queue.scan_in_place(Scan::Inclusive, &mut host, Sum)?;
    queue.sort(&mut host)
}
