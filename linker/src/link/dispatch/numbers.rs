//! Replaces the addresses of functions by small numbers, and switches on those.

use super::picks::{self, Picks};
use super::switch::Dispatchers;
use crate::link::lower::calls::are_alike;
use crate::llvm::{Builder, Machine, Module, Opcode, Type, Value};
use anyhow::Result;
use std::collections::{HashMap, HashSet};

/// Resolves every indirect call that is left. Adds the names of the callees to
/// `dispatched`, and returns whether there was a call.
pub fn by_number(
    module: &Module,
    machine: &Machine,
    dispatched: &mut HashSet<String>,
) -> Result<bool> {
    module.run("function(instsimplify, adce), globaldce", machine)?;
    let taken: Vec<_> = module.functions().into_iter().filter(|&f| is_address_taken(f)).collect();
    let slots = vtable_slots(module);
    let (mut numbers, mut dispatchers) = (HashMap::new(), Dispatchers::new(module));
    let mut number = |function| {
        let next = numbers.len() as u64 + 1;
        *numbers.entry(function).or_insert(next)
    };

    let mut calls = module.instructions();
    calls.retain(|call| call.is_indirect_call());
    for &call in &calls {
        let slot = vtable_slot(module, call.callee());
        let fits = |function: &&Value| {
            are_alike(function.value_type(), call.signature())
                && slot.is_none_or(|slot| slots.contains(&(slot, **function)))
        };
        let cases = taken.iter().filter(fits).map(|&function| (number(function), function));
        let index = Builder::before(call).cast(Opcode::PointerToInt, call.callee(), Type::int(32));
        dispatchers.replace(call, index, cases.collect(), false);
    }
    for function in taken {
        let direct_calls = function.call_sites();
        function.replace_uses(Value::address(number(function)));
        for call in direct_calls {
            call.set_operand(call.arguments().len(), function);
        }
    }
    Picks::new(module).lower();
    dispatchers.finish(machine, dispatched)?;
    module.run("globaldce", machine)?;
    Ok(!calls.is_empty())
}

fn is_address_taken(function: Value) -> bool {
    let only_calls = |user: &Value| user.is(Opcode::Call) && !user.arguments().contains(&function);
    !function.users().iter().all(only_calls)
}

/// The functions in constant tables, with their offsets.
fn vtable_slots(module: &Module) -> HashSet<(i64, Value)> {
    let mut tables = module.variables();
    tables.retain(|table| !table.name().starts_with(picks::LIST));
    let addresses = tables.into_iter().filter_map(|table| module.contents(table));
    addresses.flat_map(|table| table.addresses).map(|(at, f)| (at as i64, f)).collect()
}

/// The offset in a vtable that `callee` is loaded from. rustc marks only such loads as invariant.
fn vtable_slot(module: &Module, callee: Value) -> Option<i64> {
    if !callee.is(Opcode::Load) || !callee.has_metadata("invariant.load") {
        return None;
    }
    let (base, offset) = module.base_and_offset(callee.operand(0));
    // The optimiser may have merged the loads of two slots.
    let (mut pending, mut seen) = (vec![base], HashSet::new());
    while let Some(pointer) = pending.pop() {
        if pointer.is(Opcode::Offset) {
            return None;
        }
        pending.extend(pointer.choices().into_iter().flatten().filter(|&next| seen.insert(next)));
    }
    Some(offset)
}
