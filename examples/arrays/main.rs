//! Smooths part of an ndarray array in a kernel, and reads the result in place as
//! an array.
//!
//! ```text
//! cargo pk run --release --example arrays --features interop
//! ```

use anyhow::{Result, ensure};
use polykern::interop::ndarray::{Array2, s};
use polykern::prelude::*;

#[kernel]
fn smooth(#[index] [i, j]: [usize; 2], old: &View<f32, 2>, #[each] new: &mut f32) {
    *new = (old[[i, j + 1]] + old[[i + 2, j + 1]] + old[[i + 1, j]] + old[[i + 1, j + 2]]) / 4.0;
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    let picture = Array2::from_shape_fn((60, 80), |(i, j)| (i * j % 17) as f32);
    // Upside down, and every other column: any layout will do.
    let part = picture.slice(s![..;-1, ..;2]);

    let old: View<f32, 2> = View::from_array(&queue, "old", &part)?;
    let mut new = View::<f32, 2, Pinned>::zeros(&queue, "new", [58, 38])?;
    smooth(&queue, new.extents(), &old, &mut new)?;

    let new = queue.on_host(&new)?;
    let expected = (&part.slice(s![..58, 1..39])
        + &part.slice(s![2.., 1..39])
        + part.slice(s![1..59, ..38])
        + part.slice(s![1..59, 2..]))
        / 4.0;
    ensure!(new.as_array()? == expected, "the kernel and ndarray disagree");
    println!("The kernel and ndarray agree on a sum of {}, on {queue}.", new.as_array()?.sum());
    Ok(())
}
