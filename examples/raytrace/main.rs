//! A path tracer over some 500 trait objects: spheres, meshes that own their
//! buffers, instances of other objects, and groups in bounding hierarchies. They
//! share `dyn Material`s, which share `dyn Texture`s. This command makes
//! `docs/images/raytrace.png`:
//!
//! ```text
//! cargo pk run --release --example raytrace -- --width 800 --height 450 --samples 512
//! ```

mod picture;
mod tracer;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use polykern::prelude::*;
use std::path::PathBuf;
use std::time::Instant;
use tracer::{Camera, scene};

/// Renders a scene, and checks some of its pixels against the serial back end.
#[derive(argh::FromArgs)]
struct Flags {
    /// the width in pixels (default: 640)
    #[argh(option, default = "640", from_str_fn(side))]
    width: u32,
    /// the height in pixels (default: 360)
    #[argh(option, default = "360", from_str_fn(side))]
    height: u32,
    /// paths through each pixel (default: 64)
    #[argh(option, default = "64")]
    samples: u32,
    /// the PNG file to write (default: raytrace.png)
    #[argh(option, default = "\"raytrace.png\".into()")]
    output: PathBuf,
}

fn side(word: &str) -> Result<u32, String> {
    let pixels = word.parse().ok().filter(|pixels| (1..=16_384).contains(pixels));
    pixels.ok_or_else(|| "expected a number of pixels from 1 to 16384".into())
}

fn main() -> Result<()> {
    let Flags { width, height, samples, output } = argh::from_env();
    ensure!(samples > 0, "--samples must be at least 1");
    picture::check_path(&output)?;
    let queue = Queue::from_env()?;
    println!("Back end: {}", queue.backend());

    let start = Instant::now();
    let progress = ProgressBar::new(samples.into())
        .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} samples, {eta} left")?);
    let sums = render(&queue, width, height, samples, &progress)?;
    progress.finish_and_clear();
    println!("{width} × {height} pixels, {samples} samples each: {:.2?}", start.elapsed());

    picture::save(&output, width, height, &sums, samples)
        .with_context(|| format!("cannot write {}", output.display()))?;
    println!("Wrote {}", output.display());
    check(&sums, Camera::new(width, height), samples)
}

/// The sum of each pixel's samples.
fn render(
    queue: &Queue,
    width: u32,
    height: u32,
    samples: u32,
    progress: &ProgressBar,
) -> Result<Vec<[f32; 3]>> {
    const SAMPLES_PER_LAUNCH: u32 = 2;
    let (world, camera) = (scene::build(queue)?, Camera::new(width, height));
    let mut sums = queue.zeros::<[f32; 3]>("pixels", (width * height) as usize)?;
    for first in (0..samples).step_by(SAMPLES_PER_LAUNCH as usize) {
        let end = samples.min(first.saturating_add(SAMPLES_PER_LAUNCH));
        tracer::trace(queue, sums.len(), &world, camera, 1, first, end, &mut sums)?;
        queue.synchronize()?;
        progress.set_position(end.into());
    }
    Ok(queue.download(&sums)?)
}

/// Every back end gives the same bits, so the comparison is exact.
fn check(sums: &[[f32; 3]], camera: Camera, samples: u32) -> Result<()> {
    let (queue, stride) = (Queue::serial()?, (sums.len() / 500) | 1);
    let mut again = queue.zeros::<[f32; 3]>("pixels", sums.len().div_ceil(stride))?;
    let world = scene::build(&queue)?;
    tracer::trace(&queue, again.len(), &world, camera, stride, 0, samples, &mut again)?;
    for (pixel, expected) in (0..).step_by(stride).zip(queue.download(&again)?) {
        let found = sums[pixel];
        ensure!(found == expected, "pixel {pixel} is {found:?}, but {expected:?} on one CPU core");
    }
    println!("{} pixels, traced again on the serial back end, have the same bits.", again.len());
    Ok(())
}

#[cfg(test)]
mod tests;
