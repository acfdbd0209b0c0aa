//! The memory that one operation touches.

use super::{Fence, Status};
use crate::base::error::{Error, ErrorKind, Result};
use crate::engine::place::SpaceKind;
use crate::engine::resource::Owner;
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// How an operation uses an allocation.
///
/// | Access | Ordered as a | Its poison stops the operation | Poisoned by a failure | [Risk](super::Risk) added |
/// |---|---|---|---|---|
/// | `Adopt` | read | if it has a risk | no | if it has one, both, to what is written |
/// | `Read` | read | yes | no | |
/// | `Source` | read | yes | no | both, to what is written |
/// | `Maintain` | write | no | no | |
/// | `Atomic` | write | yes | yes | |
/// | `Construct` | write | yes | yes | incomplete |
/// | `Overwrite` | write | no | yes | both |
/// | `Write` | write | yes | yes | torn |
///
/// The order says which access covers which: of two uses of one allocation, an operation
/// keeps the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// A new object takes it as a child whose poison later launches will check by
    /// themselves. So only a failure that leaves it invalid concerns the parent.
    Adopt,
    /// A read by a kernel or a download.
    Read,
    /// A read by a copy, or by a new object that takes it as a child. If its bytes are
    /// invalid, so are the target's.
    Source,
    /// A write by the runtime that neither checks nor changes the status, such as a `Drop`
    /// or a later piece of an upload.
    Maintain,
    /// Writes through atomics. After a failure the result is wrong, but each value is valid.
    Atomic,
    /// Constructs objects in part of it, and records which.
    Construct,
    /// Writes all of it, and reads none. This clears poison.
    Overwrite,
    /// Reads and writes.
    Write,
}

impl Access {
    /// Whether it conflicts with reads.
    #[inline]
    pub(crate) fn writes(self) -> bool {
        !matches!(self, Self::Adopt | Self::Read | Self::Source)
    }

    /// Whether a failure of the operation poisons the allocation.
    #[inline]
    pub(super) fn is_output(self) -> bool {
        matches!(self, Self::Atomic | Self::Construct | Self::Overwrite | Self::Write)
    }
}

pub(crate) struct Use {
    pub owner: Owner,
    pub access: Access,
}

/// The memory that one operation touches.
#[doc(hidden)]
#[derive(Default)]
pub struct Uses {
    pub(crate) list: SmallVec<[Use; 8]>,
    /// Other work that must end first.
    pub(crate) after: Fence,
    /// If this is set when its turn comes, the operation is skipped.
    pub(crate) unless: Option<Status>,
    /// Whether a graph may record the launch: safe code may run it any number of
    /// times, none included, while it borrows this memory.
    pub(crate) repeatable: bool,
    /// Whether its kernels cannot panic. It then watches nothing, unless earlier work may
    /// yet poison its data.
    pub(crate) cannot_panic: bool,
    /// Whether it is a turn of a loop, which finds its own failures. A blocking queue then keeps
    /// an earlier one for a later call.
    pub(crate) is_in_loop: bool,
    /// The lengths of a launch's extent, if that is an array.
    pub(crate) grid: SmallVec<[usize; 6]>,
}

impl Uses {
    /// Whether the items of a launch could see, through atomics, in which order they run.
    #[inline]
    pub(crate) fn has_atomics(&self) -> bool {
        self.list.iter().any(|used| used.access == Access::Atomic)
    }

    pub(crate) fn of(owner: &Owner, access: Access) -> Self {
        let mut uses = Self::default();
        uses.add(owner, access);
        uses
    }

    /// No uses yet, for a launch that a graph may record.
    #[inline]
    pub(crate) fn repeatable() -> Self {
        Self { repeatable: true, ..Self::default() }
    }

    /// Adds a use of the allocation's own bytes.
    #[inline]
    pub(crate) fn add(&mut self, owner: &Owner, access: Access) {
        self.list.push(Use { owner: owner.clone(), access });
    }

    /// Adds a use by a kernel, which can reach all that `owner` owns.
    #[inline]
    pub(crate) fn lend(&mut self, owner: &Owner, access: Access) {
        if !owner.reaches_atomics() {
            return self.add(owner, access);
        }
        let contents = owner.contents();
        self.add(owner, if contents.atomic { access.max(Access::Atomic) } else { access });
        for shared in contents.shared_atomics() {
            self.add(shared, Access::Atomic);
        }
    }

    /// Checks that kernels on `timeline` can reach all of it.
    #[inline]
    pub(crate) fn check_reachable(&self, timeline: &super::Timeline) -> Result<()> {
        let gpu = timeline.gpu();
        for Use { owner, .. } in &self.list {
            if owner.place.kind == SpaceKind::Host || !owner.place.reachable_from(gpu) {
                let text = format!(
                    "{:?} is in {}, which a queue on {} cannot use; copy it there with `deep_copy`",
                    owner.label,
                    owner.place,
                    timeline.backend(),
                );
                return Err(Error::new(ErrorKind::WrongDevice, text));
            } else if gpu.is_none() && owner.is_gpu_only.load(Relaxed) {
                let text = format!("{:?} was made on a GPU; use a queue there", owner.label);
                return Err(Error::new(ErrorKind::WrongDevice, text));
            }
        }
        Ok(())
    }

    /// Fails if the data is poisoned or in use on the host, as a launch now would. It is
    /// for a caller that could not undo its preparations.
    pub(crate) fn check_usable(&self, timeline: &super::Timeline) -> Result<()> {
        self.list.iter().try_for_each(|Use { owner, access }| {
            owner.tracker.lock().leases.check(*access, &owner.label)?;
            owner.check(timeline)
        })
    }

    /// Merges the uses of each allocation into one, and sorts them by address, which is the
    /// order in which trackers are locked.
    #[inline]
    pub(crate) fn normalise(&mut self) {
        if self.list.len() > 1 {
            self.list.sort_unstable_by_key(|used| Arc::as_ptr(&used.owner));
            self.list.dedup_by(|later, kept| {
                let same = Arc::ptr_eq(&later.owner, &kept.owner);
                if same && later.access != kept.access {
                    kept.access = match kept.access.max(later.access) {
                        Access::Overwrite => Access::Write,
                        strongest => strongest,
                    };
                }
                same
            });
        }
    }
}
