//! Teams, warps, atomics and printing.

mod atomics;
