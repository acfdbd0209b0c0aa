//! Passes what a kernel knows down to the functions that ask for it.
//!
//! A GPU thread has no storage of its own but registers and its stack, so each
//! value becomes a last parameter of the functions that stayed out of line and
//! need it. A recursive function would save those at every level: it gets the
//! place of a record on the stack instead. Every call must be direct by now.

use super::graph::{self, CallGraph};
use super::recursion::{STACK_LIMIT, stack_limit};
use super::spaces::LOCAL_SPACE;
use crate::llvm::{Builder, Linkage, Module, Opcode, Type, Value};
use std::collections::{HashMap, HashSet};

const HEADER: &str = "__polykern_header";
const ITEM: &str = "__polykern_item";
const SET_ITEM: &str = "__polykern_set_item";

/// One value that kernels pass down.
struct Field {
    /// The intrinsic that returns it.
    getter: Value,
    /// Makes it from a kernel's parameter.
    initial: fn(&Builder, Value) -> Value,
    /// Its place in the record.
    offset: usize,
}

/// Tells the optimiser how little the intrinsics do, until [`thread`] removes them.
pub fn describe(module: &Module) {
    module.get(HEADER).into_iter().for_each(Value::mark_pure);
    [ITEM, SET_ITEM].into_iter().filter_map(|name| module.get(name)).for_each(Value::mark_opaque);
}

pub fn thread(module: &Module, kernels: &[Value]) {
    let field = |name, ty, offset, initial| Field {
        getter: module.declare(name, ty, &[]),
        initial,
        offset,
    };
    let fields = [
        field(STACK_LIMIT, Type::int(32), 0, stack_limit),
        field(HEADER, Type::pointer(), 8, |_, param| param),
        field(ITEM, Type::int(64), 16, |_, _| Value::int(64, u64::MAX)),
    ];
    let kernels = kernels.iter().copied().collect();
    let with_record = pass_records(module, &fields);
    for field in &fields {
        pass_down(module, field, &kernels, &with_record);
    }
    module.calls_of(SET_ITEM).into_iter().for_each(Value::erase);
}

/// Gives recursive functions a record's place as their last parameter, and returns them.
fn pass_records(module: &Module, fields: &[Field; 3]) -> HashSet<Value> {
    let setters: HashSet<_> = module.calls_of(SET_ITEM).into_iter().map(Value::function).collect();
    let graph = CallGraph::new(module);
    let mut recursive = graph.cycles().concat();
    let within_recursion: HashSet<_> = graph.reachable(&recursive).into_iter().collect();
    recursive.retain(|function| !setters.contains(function));
    let widened: Vec<_> = recursive.iter().map(|&old| widen(module, old, Type::int(32))).collect();
    let with_record: HashSet<_> = widened.iter().copied().collect();
    let mut records = HashMap::new();
    let mut place = |call: Value| {
        let (caller, at) = (call.function(), Builder::before(call));
        if with_record.contains(&caller) {
            return last_param(caller);
        }
        let make = || Builder::entering(caller).alloca(Type::int(64).array(fields.len()));
        let record = *records.entry(caller).or_insert_with(make);
        for field in fields {
            at.store(at.call(field.getter, &[]), at.offset(record, field.offset));
        }
        // The frames above the outermost recursion are the margin's, and cost it nothing.
        if !within_recursion.contains(&caller) {
            let [limit, header, _] = fields;
            at.store(stack_limit(&at, at.call(header.getter, &[])), at.offset(record, limit.offset));
        }
        let local = at.cast(Opcode::SpaceCast, record, Type::pointer_in(LOCAL_SPACE));
        at.cast(Opcode::PointerToInt, local, Type::int(32))
    };
    for (old, new) in recursive.into_iter().zip(widened) {
        redirect(old, new, &mut place);
    }
    with_record
}

/// Replaces the calls of a field's getter.
fn pass_down(
    module: &Module,
    field: &Field,
    kernels: &HashSet<Value>,
    with_record: &HashSet<Value>,
) {
    let ty = field.getter.value_type().result();
    // Each function keeps the value in a variable, which the optimiser removes.
    let mut variables = HashMap::new();
    let mut widened = Vec::new();
    for old in graph::callers_below([field.getter], with_record) {
        let function = if kernels.contains(&old) { old } else { widen(module, old, ty) };
        let (entry, last) = (Builder::entering(function), last_param(function));
        let variable = entry.alloca(ty);
        entry.store(if function == old { (field.initial)(&entry, last) } else { last }, variable);
        variables.insert(function, variable);
        widened.extend((function != old).then_some((old, function)));
    }
    let current = |call: Value| {
        let at = Builder::before(call);
        if let Some(&variable) = variables.get(&call.function()) {
            return at.load(ty, variable);
        }
        let place = last_param(call.function());
        let record = at.cast(Opcode::IntToPointer, place, Type::pointer_in(LOCAL_SPACE));
        at.load_at(ty, record, field.offset)
    };
    for (old, new) in widened {
        redirect(old, new, current);
    }
    for call in field.getter.call_sites() {
        call.replace(current(call));
    }
    if field.getter.name() == ITEM {
        for call in module.calls_of(SET_ITEM) {
            if let Some(&variable) = variables.get(&call.function()) {
                Builder::before(call).store(call.operand(0), variable);
            }
        }
    }
}

fn last_param(function: Value) -> Value {
    *function.params().last().expect("there is a parameter")
}

/// Moves the body of `old` to a function with one more parameter.
fn widen(module: &Module, old: Value, extra: Type) -> Value {
    let (name, signature) = (old.name(), old.value_type());
    old.set_name("");
    let params = [signature.params(), vec![extra]].concat();
    let new = module.add(&name, Type::function(signature.result(), &params));
    new.set_linkage(Linkage::Internal);
    new.copy_all_attributes(old, params.len() - 1);
    // What was inferred about memory does not cover the new parameter.
    new.unmark(&["memory"]);
    old.move_body_to(new);
    new
}

/// Makes each call of `old` one of `new`, with an `extra` argument, and removes `old`.
fn redirect(old: Value, new: Value, mut extra: impl FnMut(Value) -> Value) {
    for call in old.call_sites() {
        let arguments = [call.arguments(), vec![extra(call)]].concat();
        let replacement = Builder::before(call).call(new, &arguments);
        replacement.copy_all_attributes(call, arguments.len() - 1);
        replacement.unmark(&["memory"]);
        call.replace(replacement);
    }
    old.erase();
}
