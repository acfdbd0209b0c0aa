//! The network: its file, and the same computation on the host.

use crate::Result;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::fs::File;
use std::io::Write;

pub const LAYERS: usize = 4;
pub const WIDTH: usize = 512;

/// A weighted sum, then a leaky rectifier. Kernels and the host both call it.
pub fn neuron(weights: &[f32], bias: f32, x: &[f32]) -> f32 {
    let sum = weights.iter().zip(x).fold(bias, |sum, (w, x)| sum + w * x);
    if sum > 0.0 { sum } else { 0.125 * sum }
}

pub fn input() -> Vec<f32> {
    noise(0, WIDTH)
}

/// Numbers between -0.1 and 0.1.
fn noise(seed: usize, len: usize) -> Vec<f32> {
    let hash = |i: usize| (i * i + seed).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    (0..len).map(|i| hash(i) as f32 / (1 << 24) as f32 * 0.2 - 0.1).collect()
}

/// Writes made-up weights to a temporary file.
pub fn save() -> Result<File> {
    let mut values = Vec::new();
    for layer in 0..LAYERS {
        for (part, shape) in [("weight", vec![WIDTH, WIDTH]), ("bias", vec![WIDTH])] {
            let data = noise(values.len() + 1, shape.iter().product());
            values.push((format!("{layer}.{part}"), shape, data));
        }
    }
    let mut tensors = Vec::new();
    for (name, shape, data) in &values {
        tensors
            .push((name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(data))?));
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(&safetensors::serialize(tensors, None)?)?;
    Ok(file)
}

/// A tensor's numbers, where they lie in the file.
pub fn floats<'a>(tensors: &SafeTensors<'a>, name: &str) -> Result<&'a [f32]> {
    let tensor = tensors.tensor(name)?;
    let floats =
        bytemuck::try_cast_slice(tensor.data()).ok().filter(|_| tensor.dtype() == Dtype::F32);
    Ok(floats.ok_or_else(|| format!("{name:?} is not an aligned tensor of f32"))?)
}

pub fn infer_on_host(tensors: &SafeTensors<'_>) -> Result<Vec<f32>> {
    let mut x = input();
    for layer in 0..LAYERS {
        let rows = floats(tensors, &format!("{layer}.weight"))?.chunks(WIDTH);
        let bias = floats(tensors, &format!("{layer}.bias"))?;
        x = rows.zip(bias).map(|(weights, &bias)| neuron(weights, bias, &x)).collect();
    }
    Ok(x)
}
