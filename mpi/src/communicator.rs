//! A group of ranks with a queue each, and the scope that none leaves silently.

use crate::message::Outgoing;
use crate::placement;
use mpi::topology::{Communicator as _, Process, SimpleCommunicator};
use polykern::{Error, ErrorKind, Queue, Result};
use std::fmt;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// This rank's part in a group of ranks, inside [`run`](Self::run).
///
/// It has a duplicate of the MPI communicator, so its messages never meet the
/// program's own.
pub struct Communicator<'scope> {
    pub(crate) mpi: &'scope SimpleCommunicator,
    pub(crate) queue: Queue,
    pub(crate) outgoing: &'scope mut Vec<Outgoing>,
    local_rank: usize,
}

impl Communicator<'_> {
    /// Calls `work` with a queue on this rank's GPU, then waits for its sends and
    /// for that queue. Every rank of `world` calls this.
    ///
    /// The ranks of a machine take its GPUs in turn, unless `POLYKERN_BACKEND` is
    /// `serial`, `threads` or `cuda:N`. Without a GPU they run on the CPU.
    ///
    /// Other ranks may be waiting for this one. So if `work` fails or panics, this
    /// prints the rank and the error, and ends the whole job with `MPI_Abort`.
    pub fn run<R, E: fmt::Debug>(
        world: &impl mpi::topology::Communicator,
        work: impl FnOnce(&mut Communicator<'_>) -> Result<R, E>,
    ) -> R {
        Self::run_on(world, placement::queue_for, work)
    }

    /// As [`run`](Self::run), with the queue that `queue_for` makes from the
    /// [local rank](Self::local_rank).
    pub fn run_on<R, E: fmt::Debug>(
        world: &impl mpi::topology::Communicator,
        queue_for: impl FnOnce(usize) -> Result<Queue>,
        work: impl FnOnce(&mut Communicator<'_>) -> Result<R, E>,
    ) -> R {
        let mpi = world.duplicate();
        let local_rank = mpi.split_shared(mpi.rank()).rank() as usize;
        // Outside the closure, so that a panic does not free what MPI is reading.
        let mut outgoing = Vec::new();
        let ended = catch_unwind(AssertUnwindSafe(|| {
            let queue = queue_for(local_rank).unwrap_or_else(|error| abort(&mpi, &error));
            let mut this = Communicator { mpi: &mpi, queue, outgoing: &mut outgoing, local_rank };
            let result = work(&mut this).unwrap_or_else(|error| abort(&mpi, &error));
            this.queue.synchronize().unwrap_or_else(|error| abort(&mpi, &error));
            this.flush();
            result
        }));
        ended.unwrap_or_else(|_| abort(&mpi, &format_args!("it panicked")))
    }

    /// The queue that copies to and from pinned memory. Buffers may be another's.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// This rank's number, from 0.
    pub fn rank(&self) -> usize {
        self.mpi.rank() as usize
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.mpi.size() as usize
    }

    /// This rank's number among those on its machine.
    pub fn local_rank(&self) -> usize {
        self.local_rank
    }

    pub(crate) fn process(&self, rank: usize) -> Result<Process<'_>> {
        if rank >= self.size() {
            let text = format!("there is no rank {rank}: the ranks are 0..{}", self.size());
            return Err(Error::new(ErrorKind::InvalidArgument, text));
        }
        Ok(self.mpi.process_at_rank(rank as i32))
    }
}

fn abort(mpi: &SimpleCommunicator, error: &dyn fmt::Debug) -> ! {
    // One write, so that the ranks' lines do not mix.
    let line = format!("polykern: rank {} of {} ends the job: {error:?}\n", mpi.rank(), mpi.size());
    let _ = std::io::stdout().flush();
    let _ = std::io::stderr().write_all(line.as_bytes());
    // A launcher drops the output that it has not passed on by the time of an abort.
    std::thread::sleep(Duration::from_millis(200));
    mpi.abort(1)
}

impl fmt::Debug for Communicator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Communicator")
            .field("rank", &self.rank())
            .field("size", &self.size())
            .field("queue", &self.queue)
            .finish()
    }
}
