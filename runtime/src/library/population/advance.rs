//! The launch that runs every member, and plans where the survivors and the newborn go.
//!
//! On a GPU each warp takes some consecutive tiles, and counts their births and survivors by tag.
//! The last block to end adds up those counts, so no block ever waits for another.

use super::growth::Report;
use super::ledger::{Ledger, Share, THREADS, WARPS};
use super::members::{Members, locate};
use super::plan::{Counts, Plan};
use super::staging::Staging;
use super::step::Step;
use super::table::{Run, search};
use super::tile::Workspace;
use crate::device::intrinsics::{block_index, set_item};
use crate::device::warp;
use crate::engine::cpu::Cpu;
use crate::engine::kernel::Kernel;
use crate::library::pattern::block::barrier;
use crate::model::argument::wire::Wire;
use crate::model::object::Object;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

/// What each member does.
pub(super) trait Action<D: ?Sized, W: Wire>: Sync + 'static {
    /// The steps that the launch counts as.
    const STEPS: u64;

    fn run(&self, member: &mut D, step: &mut Step<'_, D>, arguments: W::Item<'_>);
}

/// What both launches of a step are given.
pub(super) struct Stage<D: ?Sized> {
    pub members: Members<D>,
    pub staging: NonNull<u8>,
    pub capacity: usize,
    pub ledger: Ledger,
    /// A number that no other call has had.
    pub call: u64,
}

pub(super) struct Advance<D: ?Sized, A, W> {
    pub stage: Stage<D>,
    /// Where the host expects a [`Report`], unless the step is in a graph.
    pub report: Option<&'static AtomicU64>,
    pub action: A,
    pub wires: W,
}

// SAFETY: each member's copy has one thread, and the originals are only read.
unsafe impl<D: ?Sized + Object + 'static, A: Action<D, W>, W: Wire> Kernel for Advance<D, A, W> {
    const NAME: &'static str = "polykern::step";
    const MAX_THREADS: u32 = THREADS as u32;

    #[inline(always)]
    unsafe fn on_device(&self) {
        // SAFETY: this is device code, and every thread of a block meets the same barriers. If one
        // has panicked, its block ends there and never arrives, so nothing is planned.
        unsafe {
            let Stage { members, staging, capacity, ledger, .. } = &self.stage;
            let (table, head) = (members.table, members.table.head());
            table.preload();
            let before = (*head).now;
            let share = Share::of(before.tiles);
            if block_index() >= share.blocks {
                return;
            }
            let (workspace, counts) = (Workspace::get(), Workspace::counts());
            ledger.clear(counts);
            if warp::warp_and_lane() == (0, 0) {
                (*workspace).asked.store(0, Relaxed);
            }
            barrier(THREADS);
            if warp::warp_and_lane() == (0, 0) {
                (*head).unfinished.store(1, Relaxed);
            }

            let (staging, tiles) = (Staging::new(*staging, *capacity, &before), share.tiles());
            let is_before = |rank| (*table.runs().add(rank)).end_tile() <= tiles.start;
            let mut run = table.runs().add(search(before.runs, is_before) as usize);
            for tile in tiles.start..tiles.start.wrapping_add(share.each) {
                let own = (tile < tiles.end).then(|| {
                    while (*run).end_tile() <= tile {
                        run = run.add(1);
                    }
                    run.read()
                });
                self.run_tile(own, tile, staging);
            }
            set_item(u64::MAX);

            ledger.enter(counts);
            barrier(THREADS);
            if warp::warp_and_lane() == (0, 0) {
                let arrive = || (*head).arrived.fetch_add(1, AcqRel).wrapping_add(1);
                (*workspace).is_last = share.blocks == 1 || arrive() == share.blocks;
            }
            barrier(THREADS);
            if !(*workspace).is_last {
                return;
            }
            let (totals, taken) = (counts.cast::<usize>(), (*table.taken()).load(Relaxed));
            if warp::warp_and_lane().0 == WARPS - 1 {
                table.preload();
            }
            ledger.add_up(share.blocks, totals);
            barrier(THREADS);
            if warp::warp_and_lane() == (0, 0) {
                let plan = table.plan(taken, |tag| Counts {
                    births: totals.add(tag as usize).read(),
                    survivors: totals.add(ledger.survivors_column(tag)).read(),
                });
                (*head).arrived.store(0, Relaxed);
                (*table.taken()).store(0, Relaxed);
                let report = self.accept(&plan, share.blocks.wrapping_mul(WARPS as u32));
                if let Some(word) = self.report {
                    // On a GPU a volatile store is atomic for the host too.
                    word.as_ptr().write_volatile(report.0);
                }
            }
        }
    }

    unsafe fn on_host(&self, cpu: &Cpu) {
        // SAFETY: the launch is running on the CPU.
        unsafe { super::cpu::step(self, cpu) }
    }
}

impl<D: ?Sized + Object + 'static, A: Action<D, W>, W: Wire> Advance<D, A, W> {
    /// Runs a member of `run` on its `copy`.
    ///
    /// # Safety
    /// The launch is running, the copy has been made, and only this thread has that member.
    #[inline(always)]
    pub(super) unsafe fn run_member(&self, run: &Run, copy: *mut u8, step: &mut Step<'_, D>) {
        // SAFETY: by this function's contract. No argument has an element for each member.
        unsafe {
            let member = locate::<D>(self.stage.members.table, copy, run.kind.tag);
            self.action.run(&mut *member, step, self.wires.item(step.index()));
        }
    }

    /// Leaves `plan` for the `movers` that carry it out, or panics if it does not fit. The members
    /// are then as they were.
    ///
    /// # Safety
    /// The thread that made the plan calls this.
    #[inline(always)]
    pub(super) unsafe fn accept(&self, plan: &Plan, movers: u32) -> Report {
        let (&Plan { before, mut after, need, drops }, capacity) = (plan, self.stage.capacity);
        let (head, fits) = (self.stage.members.table.head(), need <= capacity);
        after.steps = after.steps.wrapping_add(A::STEPS);
        // SAFETY: no other thread uses these fields now.
        unsafe {
            ((*head).before, (*head).after, (*head).need) = (before, after, need);
            ((*head).planned, (*head).drops) =
                (if fits { self.stage.call } else { 0 }, drops.into());
            (*head).unfinished.store(if fits && drops { movers } else { 0 }, Relaxed);
        }
        // `Error` knows these words.
        assert!(
            fits,
            "the step needs a capacity of {need} bytes, but the population has {capacity}; \
             call `grow_to_bytes` beforehand, or `recover` and take the step again"
        );
        Report::new(need, after.len, drops)
    }
}
