//! Code that runs on the GPU: the intrinsics, and what the link step calls.

pub mod failure;
pub mod intrinsics;
pub mod message;
