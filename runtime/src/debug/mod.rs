//! The switches that help to find why a GPU's result differs from the CPU's.

mod switches;

use crate::Result;
use std::sync::LazyLock;
use switches::Switches;

/// The environment is read once, so that all the queues of a process agree.
static SWITCHES: LazyLock<Result<Switches>> = LazyLock::new(Switches::from_env);

/// Fails if a switch has a value that polykern does not know.
pub(crate) fn check() -> Result<()> {
    SWITCHES.as_ref().map(drop).map_err(Clone::clone)
}

/// Whether teams have one thread, and reductions and scans go in index order.
#[inline]
pub(crate) fn serialize() -> bool {
    SWITCHES.as_ref().is_ok_and(|switches| switches.serialize)
}
