//! Gives each panic its own call again, where the optimiser has joined several.
//!
//! A joined call takes its template and the addresses of its arguments from phis. Its
//! message could not be read, and its variables would stay in memory all through the kernel.

use crate::llvm::{Block, Builder, Opcode, Type, Value};
use anyhow::Result;
use std::collections::HashMap;

/// Bounds the growth from copying blocks that were joined in several stages.
const MOST_INSTRUCTIONS: usize = 500;
/// Frees the variables whose addresses were joined.
const CLEAN_UP: &str = "unreachableblockelim, sroa, instsimplify";

/// `marker` is the function that every panic calls, with its location last.
pub fn separate(marker: Value) -> Result<()> {
    let only_locates = |phi: Value| {
        let locates = |it: &Value| {
            it.is(Opcode::Call) && it.callee() == marker && !it.arguments()[..2].contains(&phi)
        };
        phi.users().iter().all(locates)
    };
    copy_calls(marker, &|phi| phi.ty() == Type::pointer() && !only_locates(phi), CLEAN_UP)
}

/// Separates the calls of a function that takes a message's numbers, and panics. Choosing
/// among those costs instructions and registers on the paths that do not panic.
pub fn separate_numbers(function: Value) -> Result<()> {
    copy_calls(function, &|_| true, CLEAN_UP)
}

/// The same, but it optimises nothing. That would cancel the casts which give pointers their spaces.
pub fn separate_finished(function: Value) -> Result<()> {
    copy_calls(function, &|_| true, "unreachableblockelim")
}

/// Copies each block that calls `callee` into its predecessors, if it has a phi that `joins`.
/// The passes in `clean_up` must remove the original.
fn copy_calls(callee: Value, joins: &dyn Fn(Value) -> bool, clean_up: &str) -> Result<()> {
    let mut by_function: Vec<(Value, Vec<Block>)> = Vec::new();
    for call in callee.call_sites().into_iter().filter(|call| is_joined(call.block(), joins)) {
        match by_function.iter_mut().rfind(|(function, _)| *function == call.function()) {
            Some((_, blocks)) => blocks.push(call.block()),
            None => by_function.push((call.function(), vec![call.block()])),
        }
    }
    for (function, mut pending) in by_function {
        // Each block that leads to a phi then leads nowhere else.
        function.run("break-crit-edges")?;
        while let Some(block) = pending.pop() {
            let phi = block.instructions().next().filter(|_| is_joined(block, joins));
            for (_, from) in phi.map_or(Vec::new(), Value::incoming) {
                if from.successors() == [block] {
                    copy_into(block, from);
                    pending.push(from);
                }
            }
        }
        function.run(clean_up)?;
    }
    Ok(())
}

fn is_joined(block: Block, joins: &dyn Fn(Value) -> bool) -> bool {
    let mut phis = block.instructions().take_while(|first| first.is(Opcode::Phi));
    block.terminator().is(Opcode::Unreachable)
        && block.entrances() > 1
        && phis.any(joins)
        && block.instructions().count() <= MOST_INSTRUCTIONS
}

/// Replaces the jump that ends `from` by the instructions of `block`, which has no successor.
fn copy_into(block: Block, from: Block) {
    let (jump, mut copies) = (from.terminator(), HashMap::new());
    let at = Builder::before(jump);
    for instruction in block.instructions() {
        let copy = if instruction.is(Opcode::Phi) {
            let incoming = instruction.incoming().into_iter().find(|&(_, way)| way == from);
            incoming.expect("a phi has a value for each way in").0
        } else {
            let copied = |operand| copies.get(&operand).copied().unwrap_or(operand);
            at.copy(instruction, &instruction.operands().map(copied).collect::<Vec<_>>())
        };
        copies.insert(instruction, copy);
    }
    jump.erase();
}
