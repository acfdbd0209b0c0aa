//! Turns a stack overflow, which would end the GPU's context, into a panic.

use super::graph::{self, CallGraph};
use super::load::symbols::STACK_OVERFLOW;
use crate::llvm::{Builder, Comparison, Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};

/// Returns the lowest stack address that recursion may reach.
pub const STACK_LIMIT: &str = "polykern.stack_limit";

/// The most that a frame is taken to need for saved and spilled registers.
const REGISTER_BYTES: usize = 1024;
/// Allows for the frames of the driver's own functions, such as `malloc`.
const DRIVER_BYTES: usize = 256;

/// Checks the stack on entry to each function that can call itself. Returns the
/// names of the functions that reach a check.
pub fn check(module: &Module) -> HashSet<String> {
    let recursive = CallGraph::new(module).cycles().concat();
    if recursive.is_empty() {
        return HashSet::new();
    }
    let check = module.define("polykern.check_stack", Type::void(), &[]);
    check.mark(&["alwaysinline"]);
    let [entry, overflow, fine] = [(); 3].map(|()| check.append_block());
    let at = Builder::at_end(entry);
    let limit = at.call(module.declare(STACK_LIMIT, Type::int(32), &[]), &[]);
    let exceeded = at.compare(Comparison::SignedLess, stack_pointer(&at), limit);
    at.branch(exceeded, overflow, fine);
    let at = Builder::at_end(overflow);
    at.call(module.get(STACK_OVERFLOW).expect("helpers are linked"), &[]);
    at.unreachable();
    Builder::at_end(fine).ret_void();

    for &function in &recursive {
        // After the variables, which must stay in the first block.
        let mut entry = function.blocks()[0].instructions();
        let first = entry.find(|first| !first.is(Opcode::Alloca)).expect("a block has an end");
        for variable in entry.filter(|later| later.is(Opcode::Alloca)).collect::<Vec<_>>() {
            variable.replace(Builder::before(first).copy(variable, &[]));
        }
        Builder::before(first).call(check, &[]);
    }
    let callers = graph::callers([check]);
    for caller in &callers {
        caller.unmark(&["memory", "willreturn", "nosync", "nofree", "speculatable"]);
    }
    callers.into_iter().map(Value::name).collect()
}

/// The value of [`STACK_LIMIT`] in a kernel, whose parameter starts with the bytes allowed.
pub fn stack_limit(at: &Builder, param: Value) -> Value {
    at.binary(Opcode::Sub, stack_pointer(at), at.load(Type::int(32), param))
}

/// The stack grows down, in a space of 24 bits.
fn stack_pointer(at: &Builder) -> Value {
    let signature = Type::function(Type::int(32), &[]);
    let call =
        at.call_as(signature, Value::pure_assembly(signature, "stacksave.u32 $0;", "=r"), &[]);
    call.mark_pure();
    call
}

/// For each function, a bound on the stack that it and its callees use between checks.
pub fn margins(module: &Module, graph: &CallGraph) -> HashMap<Value, u32> {
    let frame = |function: &Value| {
        let instructions = function.instructions();
        let variables = instructions.iter().filter(|variable| variable.is(Opcode::Alloca));
        let bytes = variables.map(|v| module.size_of(v.allocated_type()) + v.alignment() as usize);
        match instructions.len() {
            0 if function.name().starts_with("llvm.") => 0,
            0 => DRIVER_BYTES,
            // A very long function may spill more than all registers hold.
            count => bytes.sum::<usize>() + (4 * count).min(REGISTER_BYTES).max(count / 2) + 16,
        }
    };
    let mut margins = HashMap::new();
    for component in graph.components() {
        let callees = component.iter().flat_map(|&function| graph.callees(function));
        let below = callees.filter_map(|callee| margins.get(callee)).max().copied().unwrap_or(0);
        let own = component.iter().map(frame).max().unwrap_or(0);
        let margin = u32::try_from(own).unwrap_or(u32::MAX).saturating_add(below);
        margins.extend(component.into_iter().map(|function| (function, margin)));
    }
    margins
}
