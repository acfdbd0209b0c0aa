//! The work in flight on one allocation, and whether a failure has spoiled it.

use super::lease::Leases;
use super::{Fence, Status};

#[derive(Default)]
pub(crate) struct Tracker {
    /// The end of the last write.
    pub written: Fence,
    /// The end of the reads since then.
    pub read: Fence,
    /// Whether the last use joined a batch.
    pub(super) batched: bool,
    /// Present once work that can fail has written the memory.
    pub status: Option<Status>,
    /// A failure may have left objects half changed, so they must not be dropped.
    pub torn: bool,
    /// A failure may have left bytes unwritten, so they must never be read.
    pub incomplete: bool,
    /// The host code that is using it.
    pub leases: Leases,
    /// Whether it is the program's own memory, which no poison can protect.
    pub borrowed: bool,
}

impl Tracker {
    /// Memory that is free from the end of `fence`.
    pub(crate) fn after(fence: Fence) -> Self {
        Self { written: fence, ..Self::default() }
    }

    /// The end of every use.
    pub(crate) fn all(&self) -> Fence {
        let mut all = self.written.clone();
        all.merge(&self.read);
        all
    }

    /// Records a write that was submitted without this tracker.
    pub(crate) fn note_write(&mut self, fence: &Fence) {
        self.written.merge(fence);
        self.batched = true;
    }

    /// The number of the failure that has spoiled the memory so far.
    #[inline]
    pub(crate) fn failure(&self) -> Option<u64> {
        self.status.as_ref()?.failure()
    }

    /// The status word, unless every write is known to have ended well.
    #[inline]
    pub(crate) fn doubt(&mut self) -> Option<&Status> {
        let status = self.status.as_ref()?;
        if self.written.has_passed() && status.failure().is_none() {
            (self.torn, self.incomplete) = (false, false);
            return None;
        }
        Some(status)
    }

    /// Forgets earlier failures, even those that have not happened yet.
    pub(crate) fn reset_status(&mut self, status: Option<Status>) {
        if let Some(old) = std::mem::replace(&mut self.status, status) {
            old.retire(&self.all());
        }
        (self.torn, self.incomplete) = (false, false);
    }
}
