//! Lets a thread test the bounds of several items at once, and then run them unchecked.
//!
//! A load cannot move above the check that guards it, so a stencil would wait for one
//! neighbour after the other. The runtime's kernel for grids hands its function for one
//! item, `fn(kernel, place)`, to three intrinsics, which this pass defines:
//!
//! | Intrinsic | Becomes |
//! |---|---|
//! | `can_batch` | Whether the function is short and has no loop or call |
//! | `passes_checks` | A test of the checks that depend on the two parameters alone |
//! | `run_unchecked` | The function without those checks |
//!
//! It assumes that what the two parameters point to can be read at any constant offset that
//! the function uses, and does not change during the call. Where the test fails the runtime
//! calls the function itself, so each panic stays as it was.

mod conjunction;

use crate::link::analysis::checks::{self, Check};
use crate::link::analysis::flow;
use crate::llvm::{Builder, Kind, Machine, Module, Opcode, Type, Value};
use anyhow::Result;
use conjunction::Conjunction;
use std::collections::{HashMap, HashSet};

const CAN_BATCH: &str = "__polykern_can_batch";
const PASSES_CHECKS: &str = "__polykern_passes_checks";
const RUN_UNCHECKED: &str = "__polykern_run_unchecked";
/// The longest function that is worth a copy for each item of a batch.
const MOST_INSTRUCTIONS: usize = 400;

/// Adds to `batched` the name of each function that can run batches. Returns whether
/// anything is left to inline.
pub fn lower(module: &Module, machine: &Machine, batched: &mut HashSet<String>) -> Result<bool> {
    let (questions, mut copies) = (module.calls_of(CAN_BATCH), HashMap::new());
    for &question in &questions {
        let item = question.operand(0);
        let can = item.is_defined_function() && is_straight(item);
        if item.is_defined_function() {
            item.unmark(&["noinline"]);
            item.mark(&["alwaysinline"]);
        }
        if can {
            batched.insert(question.function().name());
            copies.entry(item).or_insert_with(|| caller_of(module, item));
        }
        question.replace(Value::int(1, can.into()));
    }
    // Where `can_batch` is false, the other two are dead.
    let redirect = |name, callees: &HashMap<Value, Value>| {
        for call in module.calls_of(name) {
            let (at, arguments) = (Builder::before(call), call.arguments());
            let new = callees.get(&arguments[0]).map(|&callee| at.call(callee, &arguments[1..]));
            call.replace(new.unwrap_or(Value::int(1, 0)));
        }
    };
    redirect(RUN_UNCHECKED, &copies);
    if !copies.is_empty() {
        module.run("always-inline", machine)?;
    }
    let tests = copies.iter().map(|(&item, &copy)| (item, move_checks(module, copy))).collect();
    redirect(PASSES_CHECKS, &tests);
    copies.values().chain(tests.values()).for_each(|helper| helper.mark(&["alwaysinline"]));
    Ok(!questions.is_empty())
}

fn is_straight(function: Value) -> bool {
    let blocks = function.blocks().into_iter().filter(|&block| !checks::fails(block));
    let body: Vec<_> = blocks.flat_map(|block| block.instructions()).collect();
    let is_call = |it: &Value| {
        it.is_indirect_call() || it.is(Opcode::Call) && it.callee().is_defined_function()
    };
    body.len() <= MOST_INSTRUCTIONS && !body.iter().any(is_call) && flow::loops(function).is_empty()
}

/// A new function with the parameters of an item's.
fn helper(module: &Module, result: Type) -> Value {
    module.define("polykern.batch", result, &[Type::pointer(); 2])
}

/// A function that becomes a copy of `item` when that is inlined.
fn caller_of(module: &Module, item: Value) -> Value {
    let function = helper(module, Type::void());
    let at = Builder::at_end(function.append_block());
    at.call(item, &function.params());
    at.ret_void();
    function
}

/// Takes out of `function` the checks that its parameters decide, and returns a function
/// that is true only if they pass.
fn move_checks(module: &Module, function: Value) -> Value {
    let test = helper(module, Type::int(1));
    let known = function.params().into_iter().zip(test.params().into_iter().map(Some)).collect();
    let mut copier = Copier { module, at: Builder::at_end(test.append_block()), known };
    let mut all = Conjunction::default();
    for check in checks::chain(function.blocks()[0]).into_iter().filter_map(Check::of) {
        let Some(condition) = copier.copy(check.condition()) else { continue };
        all.require(condition, check.passes_if);
        check.branch.set_operand(0, Value::int(1, check.passes_if.into()));
    }
    copier.at.ret(all.build(&copier.at));
    test
}

/// Computes one function's values in another, where that is safe at any time.
struct Copier<'a> {
    module: &'a Module,
    at: Builder,
    known: HashMap<Value, Option<Value>>,
}

impl Copier<'_> {
    fn copy(&mut self, value: Value) -> Option<Value> {
        if let Some(&known) = self.known.get(&value) {
            return known;
        } else if value.kind() != Kind::Instruction {
            return Some(value);
        }
        let copy = if value.is(Opcode::Load) {
            self.load(value)
        } else if is_harmless(value) {
            let operands: Option<Vec<_>> = value.operands().map(|it| self.copy(it)).collect();
            operands.map(|operands| match operands.split_last() {
                // A new call has none of the old one's promises either.
                Some((&callee, rest)) if value.is(Opcode::Call) => self.at.call(callee, rest),
                _ => self.at.copy(value, &operands),
            })
        } else {
            None
        };
        *self.known.entry(value).or_insert(copy)
    }

    fn load(&mut self, load: Value) -> Option<Value> {
        let (base, offset) = self.module.base_and_offset(load.operand(0));
        let is_plain = !load.is_volatile() && load.ordering().is_none();
        (base.kind() == Kind::Parameter && is_plain).then_some(())?;
        let base = self.copy(base)?;
        // A new load has none of the old one's promises about its value.
        let copy = self.at.load_at(load.ty(), base, offset.try_into().ok()?);
        copy.set_alignment(load.alignment());
        Some(copy)
    }
}

/// Whether an instruction has no effect, and gives one result for the same operands.
fn is_harmless(instruction: Value) -> bool {
    const INTRINSICS: [&str; 10] =
        ["umin", "umax", "smin", "smax", "uadd", "usub", "umul", "sadd", "ssub", "smul"];
    match instruction.opcode() {
        Opcode::Freeze => false,
        Opcode::Call => {
            let name = instruction.callee().name();
            let family = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
            family.is_some_and(|family| INTRINSICS.contains(&family)) && !name.contains(".fix")
        }
        // Floats may be fused in one copy and not in the other.
        opcode => {
            opcode.is_cheap() && instruction.ty().float_bits().is_none()
                || opcode == Opcode::ExtractValue
        }
    }
}
