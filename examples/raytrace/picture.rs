//! From sums of light to a PNG file.

use anyhow::{Result, ensure};
use std::path::Path;

/// Refuses the usual mistakes before any time is spent on rendering.
pub fn check_path(path: &Path) -> Result<()> {
    let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    ensure!(is_png && !path.is_dir(), "--output must name a .png file, not {}", path.display());
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        ensure!(folder.is_dir(), "--output: the folder {} does not exist", folder.display());
    }
    Ok(())
}

pub fn save(path: &Path, width: u32, height: u32, sums: &[[f32; 3]], samples: u32) -> Result<()> {
    let levels: Vec<u8> = sums.iter().flatten().map(|sum| level(sum / samples as f32)).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&levels)?;
    writer.finish()?;
    Ok(std::fs::write(path, file)?)
}

/// Rolls highlights off as film does, then encodes for a display.
fn level(light: f32) -> u8 {
    let exposed = 1.0 - (-1.1 * light).exp();
    (255.0 * exposed.powf(1.0 / 1.8)).round() as u8
}
