//! A step on the CPU, in one launch. Threads take *parts*: consecutive tiles, each with its own
//! lists of deaths and births.

use super::advance::{Action, Advance, Stage};
use super::members::locate;
use super::plan::Counts;
use super::staging::Staging;
use super::step::{Cradle, Step};
use super::table::{MAX_TYPES, Run, WORD, Word};
use crate::base::sync::{Mutex, Shareable};
use crate::device::tags::Meta;
use crate::engine::cpu::Cpu;
use crate::model::argument::wire::Wire;
use crate::model::object::Object;
use std::any::TypeId;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// More parts than threads, so that uneven types even out.
const PARTS_PER_THREAD: usize = 8;
/// Fewer tiles than this are not worth waking a thread for.
const LEAST_TILES: usize = 4;

/// The newborn of one part.
#[derive(Default)]
pub(super) struct Births {
    /// Asking for a tag takes a lock, so each part asks once.
    tags: Vec<(TypeId, u32)>,
    /// For each tag, their number and their words.
    by_tag: Vec<(usize, Vec<Word>)>,
    /// What they would take of a GPU's staging area.
    pub staging_words: u64,
}

impl Births {
    /// The tag of a `T`, which is below `types`.
    #[inline]
    pub(super) fn tag<T: 'static>(&mut self, meta: fn() -> Meta, types: u32) -> u32 {
        if let Some(&(_, tag)) = self.tags.iter().find(|(id, _)| *id == TypeId::of::<T>()) {
            return tag;
        }
        let tag = meta().tag;
        assert!(tag < types, "a population's trait has at most {MAX_TYPES} types; split the trait");
        self.tags.push((TypeId::of::<T>(), tag));
        tag
    }

    /// Room for one more, of that many words.
    #[inline]
    pub(super) fn push(&mut self, tag: u32, words: usize) -> *mut Word {
        let (count, all) = entry(&mut self.by_tag, tag);
        *count += 1;
        all.resize(*count * words, Word::uninit());
        all[(*count - 1) * words..].as_mut_ptr()
    }
}

#[inline]
fn entry<T: Default>(by_tag: &mut Vec<T>, tag: u32) -> &mut T {
    if by_tag.len() <= tag as usize {
        by_tag.resize_with(tag as usize + 1, T::default);
    }
    &mut by_tag[tag as usize]
}

#[derive(Default)]
struct Part {
    /// For each of its runs, the positions that it has, and those of the dead in order.
    pieces: Vec<(Run, Range<usize>, Vec<usize>)>,
    births: Births,
    /// For each tag, the counts of the parts before it.
    earlier: Vec<Counts>,
}

/// # Safety
/// `kernel` is the running launch.
pub(super) unsafe fn step<D, A, W>(kernel: &Advance<D, A, W>, cpu: &Cpu)
where
    D: ?Sized + Object + 'static,
    A: Action<D, W>,
    W: Wire,
{
    let table = kernel.stage.members.table;
    // SAFETY: each part has members, places and lists of its own, and one thread plans between
    // the two passes.
    unsafe {
        let (head, shared) = (table.head(), Shareable::new(kernel));
        (*head).unfinished.store(1, Relaxed);
        let tiles = (*head).now.tiles as usize;
        let most = if cpu.is_parallel() { cpu.threads() * PARTS_PER_THREAD } else { 1 };
        let each = tiles.div_ceil(most).max(LEAST_TILES);
        let mut parts: Vec<Mutex<Part>> =
            (0..tiles.div_ceil(each)).map(|_| Mutex::default()).collect();
        cpu.for_ranges(parts.len(), &|numbers| {
            for number in numbers {
                let own = (number * each) as u32..tiles.min((number + 1) * each) as u32;
                parts[number].lock().run(shared.get(), own);
            }
        });

        let (mut totals, mut taken) = (Vec::<Counts>::new(), 0);
        for part in parts.iter_mut().map(Mutex::get_mut) {
            part.earlier.clone_from(&totals);
            for (run, positions, dead) in &part.pieces {
                let survivors = positions.len() - dead.len();
                entry(&mut totals, run.kind.tag).survivors += survivors;
                if run.kind.is_packed() {
                    taken += (survivors * run.kind.stride as usize / WORD) as u64;
                }
            }
            taken += part.births.staging_words;
            for (tag, (births, _)) in (0..).zip(&part.births.by_tag) {
                entry(&mut totals, tag).births += births;
            }
        }
        let plan = table.plan(taken, |tag| totals.get(tag as usize).copied().unwrap_or_default());
        let report = kernel.accept(&plan, 1);

        cpu.for_ranges(parts.len(), &|numbers| {
            parts[numbers].iter().for_each(|part| part.lock().gather(&shared.get().stage));
        });
        table.adopt_plan(0, 1);
        (*head).unfinished.store(0, Relaxed);
        kernel.report.inspect(|word| word.store(report.0, Release));
    }
}

impl Part {
    /// # Safety
    /// The launch is running, and no other part has these tiles.
    unsafe fn run<D, A, W>(&mut self, kernel: &Advance<D, A, W>, tiles: Range<u32>)
    where
        D: ?Sized + Object + 'static,
        A: Action<D, W>,
        W: Wire,
    {
        let Stage { members, staging, capacity, .. } = &kernel.stage;
        // SAFETY: by this function's contract; a copy has the offset of its original.
        unsafe {
            let cradle = Cradle {
                list: &raw mut self.births,
                staging: Staging::new(*staging, *capacity, &(*members.table.head()).now),
                counts: std::ptr::null(),
                cot: std::ptr::null_mut(),
            };
            for run in members.table.present_runs() {
                let (first, end) = (tiles.start.max(run.first_tile), tiles.end.min(run.end_tile()));
                if first >= end {
                    continue;
                }
                let mut dead = Vec::new();
                for (first, count) in (first..end).map(|tile| run.tile(tile)) {
                    let (offset, bytes) = (run.at(first), count * run.kind.stride as usize);
                    members.start.add(offset).copy_to_nonoverlapping(staging.add(offset), bytes);
                    for position in first..first + count {
                        let index = run.first + position as u32;
                        let mut step = Step::new(members, index, cradle);
                        let copy = staging.as_ptr().add(run.at(position));
                        Cpu::item(index.into(), || kernel.run_member(run, copy, &mut step));
                        if step.dies {
                            dead.push(position);
                        }
                    }
                }
                let (last, count) = run.tile(end - 1);
                self.pieces.push((*run, run.tile(first).0..last + count, dead));
            }
        }
    }

    /// Moves its survivors and its newborn to their places, and drops its dead.
    ///
    /// # Safety
    /// The plan has been accepted, and this is called once.
    unsafe fn gather<D: ?Sized + Object>(&self, stage: &Stage<D>) {
        let (table, members) = (stage.members.table, stage.members.start);
        let earlier = |tag: u32| self.earlier.get(tag as usize).copied().unwrap_or_default();
        // SAFETY: the plan has a target, with room, for each type that has members.
        unsafe {
            for (run, positions, dead) in &self.pieces {
                let (tag, stride) = (run.kind.tag, run.kind.stride as usize);
                let mut to =
                    members.add((*table.target(tag)).offset + earlier(tag).survivors * stride);
                let mut first = positions.start;
                for &end in dead.iter().chain([&positions.end]) {
                    let bytes = (end - first) * stride;
                    stage.staging.add(run.at(first)).copy_to_nonoverlapping(to, bytes);
                    (to, first) = (to.add(bytes), end + 1);
                }
                for &position in dead.iter().filter(|_| run.kind.needs_drop != 0) {
                    locate::<D>(table, stage.staging.as_ptr().add(run.at(position)), tag)
                        .drop_in_place();
                }
            }
            for (tag, (_, words)) in (0..).zip(&self.births.by_tag).filter(|(_, it)| it.0 > 0) {
                let target = table.target(tag).read();
                let first = target.survivors as usize + earlier(tag).births;
                for (position, child) in (first..).zip(words.chunks(target.stride as usize / WORD))
                {
                    stage.place_child(&target, position, child.as_ptr());
                }
            }
        }
    }
}
