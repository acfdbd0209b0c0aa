//! What one function of a cycle keeps on the stack.

use super::ALIGN;
use crate::llvm::{Block, Module, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// The bytes at a frame's start, for the state that its callee returns to.
pub const LINK_BYTES: usize = 4;

/// A call within the cycle, which ends its block.
pub struct Call {
    pub call: Value,
    /// Where the caller goes on.
    pub resume: Block,
    /// The values that it needs there, with their offsets in the frame.
    pub saved: Vec<(Value, usize)>,
}

pub struct Frame {
    pub size: usize,
    /// The function's `alloca`s, with their offsets. One that needs more than
    /// [`ALIGN`] has room to be aligned at run time.
    pub variables: Vec<(Value, usize)>,
    pub calls: Vec<Call>,
}

impl Frame {
    /// Each of `calls` is followed by a jump, and neither they nor parameters have uses.
    pub fn new(module: &Module, function: Value, calls: &[Value]) -> Self {
        let (variables, values): (Vec<_>, Vec<_>) =
            function.instructions().into_iter().partition(|value| value.is(Opcode::Alloca));
        let mut end = LINK_BYTES;
        let variables = variables.into_iter().map(|variable| {
            let align = variable.alignment() as usize;
            let size = module.size_of(variable.allocated_type()) + align.saturating_sub(ALIGN);
            (variable, reserve(&mut end, size, align.min(ALIGN)))
        });
        let variables = variables.collect();

        let predecessors = predecessors(function);
        let live: Vec<_> =
            values.into_iter().map(|value| (value, live_in(value, &predecessors))).collect();
        let mut size = end;
        let calls = calls.iter().map(|&call| {
            let (resume, mut end) = (call.block().successors()[0], end);
            let needed = live.iter().filter(|(_, blocks)| blocks.contains(&resume));
            let mut saved: Vec<_> = needed.map(|&(value, _)| (value, 0)).collect();
            saved.sort_by_key(|(value, _)| std::cmp::Reverse(module.size_of(value.ty())));
            for (value, offset) in &mut saved {
                let bytes = module.size_of(value.ty());
                *offset = reserve(&mut end, bytes, alignment(bytes));
            }
            size = size.max(end);
            Call { call, resume, saved }
        });
        let calls = calls.collect();
        Self { size: size.next_multiple_of(ALIGN), variables, calls }
    }
}

/// Moves each address at a constant offset to its uses, where it is free. The
/// optimiser hoists these out of loops, and every call would save them all.
pub fn sink_addresses(function: Value) {
    for address in function.instructions().into_iter().rev() {
        let is_offset = |operand: Value| operand.as_number().is_some();
        if address.is(Opcode::Offset) && address.operands().skip(1).all(is_offset) {
            let operands: Vec<_> = address.operands().collect();
            address.replace_each_use(|at| at.copy(address, &operands));
            address.erase();
        }
    }
}

/// The alignment in a frame of a saved value with this size.
pub fn alignment(bytes: usize) -> usize {
    bytes.next_power_of_two().min(ALIGN)
}

fn reserve(end: &mut usize, size: usize, align: usize) -> usize {
    let offset = end.next_multiple_of(align);
    *end = offset + size;
    offset
}

fn predecessors(function: Value) -> HashMap<Block, Vec<Block>> {
    let mut predecessors: HashMap<_, Vec<_>> = HashMap::new();
    for block in function.blocks() {
        block
            .successors()
            .into_iter()
            .for_each(|next| predecessors.entry(next).or_default().push(block));
    }
    predecessors
}

/// The blocks at whose start an instruction's result is still needed.
fn live_in(value: Value, predecessors: &HashMap<Block, Vec<Block>>) -> HashSet<Block> {
    let mut pending = Vec::new();
    for user in value.users() {
        if user.is(Opcode::Phi) {
            let edges = user.incoming().into_iter().filter(|&(incoming, _)| incoming == value);
            pending.extend(edges.map(|(_, from)| from));
        } else {
            pending.push(user.block());
        }
    }
    let mut live = HashSet::new();
    while let Some(block) = pending.pop() {
        if block != value.block() && live.insert(block) {
            pending.extend(predecessors.get(&block).into_iter().flatten());
        }
    }
    live
}
