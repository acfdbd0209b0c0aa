//! Marks the loads of data that a launch never writes, which may then overtake its stores
//! and use the GPU's read-only path.
//!
//! It looks at kernels that call the intrinsic `arguments_are_disjoint`. They promise that
//! what is written through one pointer among the arguments is not read through another.
//! So if every write of such a kernel is traced to its pointer, and its threads synchronise
//! with none outside their block, the other pointers lead to data that stays the same.

use super::lower::is_hint;
use crate::llvm::{Kind, Module, Opcode, Ordering, Place, Type, Value};
use anyhow::Result;
use std::collections::{HashMap, HashSet};

const PROMISE: &str = "__polykern_arguments_are_disjoint";

/// Tells the optimiser that the intrinsic does nothing, but must stay.
pub fn describe(module: &Module) {
    module.get(PROMISE).into_iter().for_each(Value::mark_opaque);
}

/// The intrinsic's argument is the size of the header, which the arguments follow.
pub fn mark(module: &Module, kernels: &[Value]) -> Result<()> {
    let kernels: HashSet<_> = kernels.iter().collect();
    for promise in module.calls_of(PROMISE) {
        let (kernel, start) = (promise.function(), promise.operand(0).as_number());
        promise.erase();
        let Some(start) = start.filter(|_| kernels.contains(&kernel)) else { continue };
        let mut origins = Origins::new(module, start as i64);
        let loads = origins.unchanged_loads(kernel).unwrap_or_default();
        loads.iter().for_each(|load| load.add_metadata("invariant.load"));
        if loads.len() > 1 {
            kernel.run("early-cse")?;
        }
    }
    Ok(())
}

/// Where a pointer comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// It is the pointer at this offset of the kernel's parameter, among the arguments.
    Argument(i64),
    /// It was loaded through that pointer, in one step or more.
    Behind(i64),
    /// The parameter itself, the thread's stack or a constant: no argument leads there.
    Apart,
    /// It leads to the runtime's own data, which changes.
    Header,
}

pub(super) struct Origins<'a> {
    module: &'a Module,
    /// The offset of the arguments in the parameter.
    start: i64,
    /// `None` for a pointer that may come from anywhere.
    known: HashMap<Value, Option<Vec<Origin>>>,
}

impl<'a> Origins<'a> {
    pub(super) fn new(module: &'a Module, start: i64) -> Self {
        Self { module, start, known: HashMap::new() }
    }

    /// `None` if some effect of `kernel` cannot be traced.
    fn unchanged_loads(&mut self, kernel: Value) -> Option<Vec<Value>> {
        let (mut written, mut loads) = (HashSet::new(), Vec::new());
        for instruction in kernel.instructions() {
            if instruction.ordering().is_some_and(|ordering| ordering != Ordering::Relaxed) {
                return None;
            } else if !instruction.is(Opcode::Load) {
                for pointer in written_by(instruction)? {
                    for origin in self.of(pointer)? {
                        match origin {
                            Origin::Argument(offset) => _ = written.insert(offset),
                            // The kernel itself may have put any pointer there.
                            Origin::Behind(_) => return None,
                            Origin::Apart | Origin::Header => {}
                        }
                    }
                }
            } else if !instruction.is_volatile() && instruction.ordering().is_none() {
                loads.push(instruction);
            }
        }
        let is_unchanged = |origin: &Origin| match origin {
            Origin::Argument(offset) | Origin::Behind(offset) => !written.contains(offset),
            Origin::Apart | Origin::Header => false,
        };
        loads.retain(|load| {
            self.of(load.operand(0))
                .is_some_and(|all| !all.is_empty() && all.iter().all(is_unchanged))
        });
        Some(loads)
    }

    pub(super) fn of(&mut self, pointer: Value) -> Option<Vec<Origin>> {
        let (mut origins, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer]);
        if let Some(known) = self.known.get(&pointer) {
            return known.clone();
        }
        // A pointer that is loaded through itself, as in a list, is not followed.
        self.known.insert(pointer, None);
        while let Some(value) = pending.pop() {
            match (value.kind(), value.opcode()) {
                _ if !seen.insert(value) => {}
                (_, Opcode::Offset | Opcode::Freeze | Opcode::SpaceCast) => {
                    pending.push(value.operand(0))
                }
                (_, Opcode::Phi | Opcode::Select) => pending.extend(value.choices()?),
                (_, Opcode::Load) => origins.extend(self.loaded_from(value.operand(0))?),
                (Kind::Parameter | Kind::Variable, _) | (_, Opcode::Alloca) => {
                    origins.push(Origin::Apart)
                }
                (Kind::Undefined | Kind::Zero, _) => {}
                _ => return None,
            }
        }
        self.known.insert(pointer, Some(origins.clone()));
        Some(origins)
    }

    fn loaded_from(&mut self, address: Value) -> Option<Vec<Origin>> {
        let (base, offset) = self.module.base_and_offset(address);
        if base.kind() == Kind::Parameter {
            return Some(vec![if offset < self.start {
                Origin::Header
            } else {
                Origin::Argument(offset)
            }]);
        }
        let behind = |origin| match origin {
            Origin::Argument(offset) | Origin::Behind(offset) => Some(Origin::Behind(offset)),
            Origin::Header => Some(Origin::Header),
            Origin::Apart => None,
        };
        self.of(address)?.into_iter().map(behind).collect()
    }
}

/// The pointers through which an instruction may write, or `None` if it may do anything.
fn written_by(instruction: Value) -> Option<Vec<Value>> {
    if let Some(index) = instruction.address_operand() {
        return Some(vec![instruction.operand(index)]);
    } else if !instruction.is(Opcode::Call) || is_hint(instruction) {
        return (!instruction.is(Opcode::Fence)).then(Vec::new);
    }
    let callee = instruction.callee();
    let ends_thread = instruction.next().is_some_and(|next| next.is(Opcode::Unreachable));
    let pointers = instruction.arguments().into_iter().filter(|it| it.ty() == Type::pointer());
    match callee.kind() {
        // A barrier or a shuffle. It shows a thread only the kernel's own writes.
        Kind::Assembly if instruction.is_marked("convergent") => Some(pointers.collect()),
        Kind::Function if callee.name().starts_with("llvm.") && callee.is_marked("convergent") => {
            Some(pointers.collect())
        }
        // The prelude's assembly says so if it touches no memory that code can see.
        Kind::Assembly if ends_thread || instruction.has_attribute(Place::Function, "memory") => {
            Some(Vec::new())
        }
        Kind::Function if callee.is_pure() => Some(Vec::new()),
        // No load of this thread follows, and other threads never wait for it.
        Kind::Function if ends_thread => Some(pointers.collect()),
        _ => None,
    }
}
