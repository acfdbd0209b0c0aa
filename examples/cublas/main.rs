//! A layer of a neural network: a kernel makes the inputs, cuBLAS multiplies them
//! by weights that cudarc owns, and a kernel finishes. Nothing is copied between.
//!
//! ```text
//! cargo pk run --release --example cublas --features interop
//! ```

use anyhow::{Result, ensure};
use cudarc::cublas::sys::{cublasOperation_t::CUBLAS_OP_N, is_culib_present};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use polykern::prelude::*;

const N: usize = 256;

fn input(i: usize) -> f32 {
    (i % 7) as f32 - 3.0
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    // SAFETY: loading cuBLAS has no precondition.
    if !queue.backend().is_gpu() || !unsafe { is_culib_present() } {
        println!(
            "skipped: it needs a GPU, and libcublas.so or libcublas.so.12 on the library path"
        );
        return Ok(());
    }
    let stream = queue.cudarc_stream()?;
    let blas = CudaBlas::new(stream.clone())?;
    let host_weights: Vec<f32> = (0..N * N).map(|i| (i % 5) as f32 - 2.0).collect();
    let weights = stream.clone_htod(&host_weights)?;

    let inputs = queue.filled_with("inputs", N * N, (), |i, ()| input(i))?;
    let mut outputs = queue.zeros::<f32>("outputs", N * N)?;
    let (n, op) = (N as i32, CUBLAS_OP_N);
    let square = GemmConfig {
        transa: op,
        transb: op,
        m: n,
        n,
        k: n,
        alpha: 1.0,
        lda: n,
        ldb: n,
        beta: 0.0,
        ldc: n,
    };
    queue.with_cudarc((&inputs, &mut outputs), |_, (inputs, mut outputs)| {
        // SAFETY: each matrix has N × N elements.
        unsafe { blas.gemm(square, &weights, &inputs, &mut outputs) }
    })??;
    // The other way round: a kernel reads cudarc's memory. Its first column is the bias.
    queue.with_cudarc_view("bias", &weights.slice(..N), |bias| {
        queue.for_each("activate", N * N, (&bias, each(&mut outputs)), |i, (bias, output)| {
            *output = (*output + bias[i % N]).max(0.0);
        })
    })?;

    // Matrices are column-major, and small whole numbers add up exactly.
    for (i, found) in queue.download(&outputs)?.into_iter().enumerate() {
        let (row, column) = (i % N, i / N);
        let product: f32 = (0..N).map(|k| host_weights[k * N + row] * input(column * N + k)).sum();
        let expected = (product + host_weights[row]).max(0.0);
        ensure!(found == expected, "output {i} is {found}, not {expected}");
    }
    println!("cuBLAS and the kernels agree with the host, on {queue}.");
    Ok(())
}
