//! Counters, tools, logs and trace files.

mod child;
mod counters;
mod files;
mod log;
#[cfg(feature = "nvtx")]
mod nvtx;
mod sites;
mod tools;
