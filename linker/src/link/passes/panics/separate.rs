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
            if !is_joined(block, joins) {
                continue;
            }
            for (from, choices) in ways_into(block) {
                if from.successors() == [block] {
                    copy_into(block, from, choices);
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

/// The predecessors of a block that has phis, each with the value that it gives each phi.
fn ways_into(block: Block) -> Vec<(Block, HashMap<Value, Value>)> {
    let (mut ways, mut positions) = (Vec::new(), HashMap::new());
    for phi in block.instructions().take_while(|first| first.is(Opcode::Phi)) {
        for (value, from) in phi.incoming() {
            let position = *positions.entry(from).or_insert(ways.len());
            if position == ways.len() {
                ways.push((from, HashMap::new()));
            }
            ways[position].1.insert(phi, value);
        }
    }
    ways
}

/// Replaces the jump that ends `from` by the instructions of `block`, which has no successor.
/// `copies` has the values of its phis.
fn copy_into(block: Block, from: Block, mut copies: HashMap<Value, Value>) {
    let jump = from.terminator();
    let at = Builder::before(jump);
    for instruction in block.instructions().skip_while(|first| first.is(Opcode::Phi)) {
        let copied = |operand| copies.get(&operand).copied().unwrap_or(operand);
        let copy = at.copy(instruction, &instruction.operands().map(copied).collect::<Vec<_>>());
        copies.insert(instruction, copy);
    }
    jump.erase();
}
