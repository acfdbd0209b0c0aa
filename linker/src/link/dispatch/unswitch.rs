//! Moves a switch out of a short loop, by giving each arm a loop of its own.
//!
//! LLVM never does this for a GPU, because threads that part ways repeat the
//! rest of the loop once per arm. That is a gain only if the rest is short.

use crate::llvm::{Block, Builder, Module, Opcode, Place, Type, Value};
use anyhow::Result;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

/// The most instructions on the shortest way round a loop that is copied.
const SHORT: usize = 32;

pub fn unswitch(module: &Module) -> Result<()> {
    for function in module.definitions() {
        let is_wanted =
            |block: &Block| block.terminator().is(Opcode::Switch) && is_short_loop(*block);
        if !function.blocks().iter().any(is_wanted) {
            continue;
        }
        function.run("loop-mssa(licm, loop-rotate, licm), simplifycfg")?;
        // LLVM cannot be told which conditions to take, so the others are hidden.
        let mut hidden = HashSet::new();
        for block in function.blocks() {
            let end = block.terminator();
            let branch = (block.successors().len() > 1 && !is_wanted(&block)).then_some(end);
            let selects = block.instructions().filter(|select| select.is(Opcode::Select));
            for user in selects.chain(branch).collect::<Vec<_>>() {
                let hide = hider(module, user.operand(0).ty());
                user.set_operand(0, Builder::before(user).call(hide, &[user.operand(0)]));
                hidden.insert(hide);
            }
        }
        function.run("loop-mssa(simple-loop-unswitch<nontrivial>)")?;
        for call in hidden.into_iter().flat_map(Value::call_sites) {
            call.replace(call.operand(0));
        }
    }
    Ok(())
}

fn hider(module: &Module, ty: Type) -> Value {
    const INACCESSIBLE_READ_WRITE: u64 = 0b1100;
    let function = module.declare(&format!("polykern.hide {ty}"), ty, &[ty]);
    function.mark(&["nounwind", "willreturn"]);
    function.add_attribute(Place::Function, "memory", INACCESSIBLE_READ_WRITE);
    function
}

fn is_short_loop(start: Block) -> bool {
    let size = |block: Block| block.instructions().filter(|i| !i.is(Opcode::Phi)).count();
    let (mut blocks, mut seen) = (vec![start], HashSet::new());
    let mut nearest = BinaryHeap::from([Reverse((size(start), 0))]);
    while let Some(Reverse((length @ ..=SHORT, index))) = nearest.pop() {
        for next in blocks[index].successors() {
            if next == start {
                return true;
            }
            if seen.insert(next) {
                nearest.push(Reverse((length + size(next), blocks.len())));
                blocks.push(next);
            }
        }
    }
    false
}
