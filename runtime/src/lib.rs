//! Rust traits and functions on NVIDIA GPUs and CPUs, from one source.

#[doc(hidden)]
pub mod device;
pub mod math;
pub mod random;
