//! Runs a small neural network whose weights come from one mapped safetensors file.
//!
//! The file is split into pages, and each tensor is an offset view into those:
//! first with the kernels reading the mapping in place, then from one device copy.

mod model;

use memmap2::Mmap;
use model::{LAYERS, WIDTH};
use polykern::alloc::{Allocator, Direct, NoCopy, Paginated, Pooling, Statistics};
use polykern::prelude::*;
use polykern::{ErrorKind, KernelSpace, SharedBuffer};
use safetensors::SafeTensors;
use std::sync::Arc;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[kernel]
fn dense(#[index] row: usize, weights: &[f32], bias: &[f32], x: &[f32], #[each] y: &mut f32) {
    *y = model::neuron(&weights[row * x.len()..][..x.len()], bias[row], x);
}

/// Takes `file` from `source` in pages, and runs the network on views into them.
fn infer<S: KernelSpace>(
    queue: &Queue,
    file: &[u8],
    source: impl Allocator,
    page_size: usize,
) -> Result<Vec<f32>> {
    let pages = Paginated::new(source, page_size).share_in::<u8, S>(queue, "model", file)?;
    let pool = Pooling::new(Direct);
    pool.add(queue, file, &pages)?;
    let pooled = queue.with_allocator(pool);

    let tensors = SafeTensors::deserialize(file)?;
    let load = |name: String| -> Result<SharedBuffer<f32, S>> {
        Ok(pooled.share_in(&name, model::floats(&tensors, &name)?)?)
    };
    let mut x = queue.upload("x", &model::input())?;
    let mut y = queue.zeros::<f32>("y", WIDTH)?;
    for layer in 0..LAYERS {
        let (weights, bias) = (load(format!("{layer}.weight"))?, load(format!("{layer}.bias"))?);
        dense(queue, WIDTH, &weights, &bias, &x, &mut y)?;
        std::mem::swap(&mut x, &mut y);
    }
    println!("{} bytes in {} page(s) of {} memory", file.len(), pages.len(), S::KIND);
    Ok(queue.download(&x)?)
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    println!("on {queue}");
    let saved = model::save()?;
    // SAFETY: the file has no name, and this program does not write it again.
    let file = Arc::new(unsafe { Mmap::map(&saved) }?);
    let expected = model::infer_on_host(&SafeTensors::deserialize(&file)?)?;
    let source = Arc::new(Statistics::new(Direct));

    // Tensors may cross these pages, which are one piece of memory.
    let in_place = NoCopy::new(source.clone(), file.clone());
    match infer::<Pinned>(&queue, &file, in_place, 1 << 20) {
        Ok(result) => assert_eq!(result, expected),
        // Not every system lets a GPU read the pages of a file.
        Err(error) if is_refusal(&*error) => println!("skipped: reading in place: {error}"),
        Err(error) => return Err(error),
    }
    assert_eq!(source.usage().allocations, 0);

    assert_eq!(infer::<Device>(&queue, &file, source.clone(), 1 << 30)?, expected);
    assert_eq!(source.usage().allocations, 1);
    println!("{} tensors from one allocation; the result matches the host's", 2 * LAYERS);
    Ok(())
}

fn is_refusal(error: &(dyn std::error::Error + 'static)) -> bool {
    error.downcast_ref().is_some_and(|it: &polykern::Error| it.kind() == ErrorKind::Unavailable)
}
