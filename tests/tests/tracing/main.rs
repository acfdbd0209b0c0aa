//! Counters, tools, logs and trace files.

mod child;
mod counters;
mod files;
mod log;
mod sites;
mod tools;
