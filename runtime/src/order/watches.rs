//! Which status words an operation checks before it runs, and sets if it fails.

use super::submit::Trackers;
use super::uses::Use;
use super::{Access, Op, Status, Timeline, Uses};
use crate::device::failure::Watch;
use crate::{Error, ErrorKind, Result};
use smallvec::SmallVec;

/// The status words that an operation checks and sets.
#[derive(Default)]
pub(super) struct Watches {
    pub list: SmallVec<[Watch; 8]>,
    /// Whether the operation can fail or be skipped.
    pub fallible: bool,
    /// New words for what it overwrites, with their positions among the uses.
    pub fresh: SmallVec<[(usize, Status); 1]>,
}

impl Timeline {
    /// Fails if an input is spoiled already; else lists the words to watch.
    #[inline]
    pub(super) fn watches(
        &self,
        uses: &Uses,
        trackers: &mut Trackers<'_>,
        op: &Op<'_>,
    ) -> Result<Watches> {
        let address = |status: &Status| status.word().as_ptr().expose_provenance();
        let mut watches = Watches::default();
        let is_output = |used: &Use| used.access > Access::Maintain;
        let mut is_sure = uses.cannot_panic;
        for (used, tracker) in uses.list.iter().zip(trackers.iter_mut()) {
            tracker.leases.check(used.access, &used.owner.label)?;
            let matters = match used.access {
                Access::Maintain | Access::Overwrite => false,
                Access::Adopt => tracker.torn || tracker.incomplete,
                _ => true,
            };
            if matters && let Some(status) = tracker.doubt() {
                if let Some(number) = status.failure() {
                    return Err(used.owner.spoiled(self.report(number)));
                }
                is_sure = false;
                if !is_output(used) {
                    watches.list.push(address(status));
                }
            }
        }
        if is_sure {
            // A word would put the data in doubt for as long as this is running.
            let outputs = uses.list.iter().zip(trackers).filter(|(used, _)| is_output(used));
            outputs.for_each(|(_, tracker)| tracker.reset_status(None));
            return Ok(watches);
        }
        watches.fallible = matches!(op, Op::Launch(_) | Op::Replay(_))
            || !watches.list.is_empty() && uses.list.iter().any(is_output);
        if !watches.fallible {
            watches.list.clear();
        }
        if let Some(status) = &uses.unless {
            // The device looks only for failures that the host has not counted.
            if status.failure().is_some() {
                return Err(Error::new(ErrorKind::Panic, "an earlier failure cancelled this"));
            }
            watches.list.push(address(status));
        }
        for (position, used) in uses.list.iter().enumerate() {
            if watches.fallible && is_output(used) {
                let new = || Status::new(used.owner.place.gpu);
                let word = match &mut trackers[position].status {
                    _ if used.access == Access::Overwrite => {
                        watches.fresh.push((position, new()?));
                        address(&watches.fresh[watches.fresh.len() - 1].1)
                    }
                    Some(status) => address(status),
                    none => address(none.insert(new()?)),
                };
                watches.list.push(word + 1);
            }
        }
        Ok(watches)
    }

    /// Makes what was overwritten forget its earlier failures.
    #[inline]
    pub(super) fn replace_statuses(
        &self,
        uses: &Uses,
        trackers: &mut Trackers<'_>,
        mut fresh: SmallVec<[(usize, Status); 1]>,
        fallible: bool,
    ) {
        for (position, used) in uses.list.iter().enumerate().rev() {
            if used.access == Access::Overwrite {
                let tracker = &mut trackers[position];
                let status = fresh.pop().map(|(at, status)| {
                    debug_assert_eq!(at, position);
                    status
                });
                tracker.reset_status(status);
                (tracker.torn, tracker.incomplete) = (fallible, fallible);
            }
        }
    }
}
