//! Counters, tools, logs and trace files.

mod counters;
