//! Reductions, scans, compaction and sorting.

mod reducer;

pub use reducer::{All, Any, Located, Max, MaxAt, Min, MinAt, Product, Reducer, Sum};
