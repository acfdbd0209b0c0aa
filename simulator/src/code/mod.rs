//! A module as simple operations on 64-bit registers.
//!
//! One PTX instruction becomes a few operations. An operation reads only as many
//! bits of a register as its type has. Constants are registers too, which start
//! with their values; every other register starts with random bits.

mod access;
mod builder;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod load;
mod modifiers;
mod space;
mod word;

use crate::memory::Allocation;
use std::collections::HashMap;
use std::sync::Arc;

pub use load::load;
pub use space::Space;
pub use word::UNSPECIFIED;

/// A place in a function's registers.
pub type Register = u32;
/// Holds the local address of the function's variables.
pub const FRAME: Register = 0;

pub type Compute = fn(u64, u64, u64) -> u64;

pub struct Program {
    pub functions: Vec<Function>,
    /// The variables of the constant space.
    pub constants: Arc<Allocation>,
    /// The address by which the host knows each variable, and its size.
    pub variables: HashMap<String, (u64, usize)>,
    /// The PTX, for reports.
    pub text: String,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// Whether its first instruction waits for the launch ahead of it.
    pub waits_first: bool,
    pub max_threads: Option<u32>,
    pub max_registers: Option<u32>,
    /// In a kernel's parameter space, or in any other function's frame.
    pub parameters: Vec<Span>,
    pub result: Span,
    pub frame_bytes: usize,
    pub frame_align: usize,
    /// The value that each register starts with.
    pub registers: Vec<u64>,
    pub ops: Vec<Op>,
    /// The line of PTX that each operation came from.
    pub lines: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub offset: usize,
    pub len: usize,
}

pub enum Op {
    Compute {
        compute: Compute,
        to: Register,
        from: [Register; 3],
    },
    Special {
        to: Register,
        which: Special,
    },
    Load {
        to: Register,
        signed: bool,
        at: Access,
    },
    Store {
        from: Register,
        at: Access,
    },
    Atomic(Box<Atomic>),
    /// Goes to the label if `condition` is `wanted`. While a function is built, a label
    /// is a number; afterwards it is an operation's position.
    Branch {
        condition: Register,
        wanted: bool,
        label: u32,
    },
    Switch {
        index: Register,
        labels: Box<[u32]>,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Sleep {
        nanoseconds: Register,
    },
    Alloca {
        to: Register,
        bytes: Register,
        align: u32,
    },
    StackSave {
        to: Register,
    },
    StackRestore {
        from: Register,
    },
    Malloc {
        to: Register,
        bytes: Register,
    },
    Free {
        address: Register,
    },
    Barrier(Barrier),
    Warp(Box<Warp>),
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub address: Register,
    pub offset: i32,
    pub bytes: u8,
    /// The size of the whole vector for its first element, and otherwise `bytes`.
    pub align: u8,
    /// `ld.global.nc`: nothing may write these bytes during the launch.
    pub read_only: bool,
}

pub struct Atomic {
    /// Makes the new value from the old one and the operands, in global and in shared memory.
    pub update: [Compute; 2],
    pub to: Register,
    pub from: [Register; 2],
    pub at: Access,
}

/// The spans are in the caller's frame.
pub struct Call {
    pub callee: usize,
    pub arguments: Vec<Span>,
    pub result: Span,
}

#[derive(Clone, Copy)]
pub enum Special {
    /// Each of these four has an axis.
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    Nanoseconds,
    DynamicSharedBytes,
}

/// Barrier 0, for the whole block.
#[derive(Clone, Copy)]
pub struct Barrier {
    /// Whether all threads must be at this very instruction.
    pub aligned: bool,
    /// Where the number of threads goes whose predicate is true, and that predicate.
    pub count: Option<(Register, Register)>,
}

/// An operation of the lanes in `mask`.
#[derive(Clone, Copy)]
pub struct Warp {
    pub kind: WarpKind,
    pub mask: Register,
    /// The result, and for a shuffle whether its source was in range.
    pub to: [Register; 2],
    pub from: [Register; 3],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WarpKind {
    Sync,
    ShuffleIndex,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
    Ballot,
    Any,
    All,
    MatchAny,
}

impl Program {
    /// The functions that `kernel` can reach, callees first.
    fn reachable(&self, kernel: usize) -> Vec<usize> {
        fn visit(program: &Program, function: usize, seen: &mut [bool], order: &mut Vec<usize>) {
            if !std::mem::replace(&mut seen[function], true) {
                for callee in program.functions[function].callees() {
                    visit(program, callee, seen, order);
                }
                order.push(function);
            }
        }
        let mut order = Vec::new();
        visit(self, kernel, &mut vec![false; self.functions.len()], &mut order);
        order
    }

    /// The frames of the deepest chain of calls from `kernel`, without recursion.
    pub fn stack_bytes(&self, kernel: usize) -> usize {
        let mut depths = vec![0; self.functions.len()];
        for index in self.reachable(kernel) {
            let function = &self.functions[index];
            let deepest = function.callees().map(|callee| depths[callee]).max().unwrap_or(0);
            depths[index] = function.frame_bytes + function.frame_align + deepest;
        }
        depths[kernel]
    }

    /// Whether `kernel` can reach an operation that `is_wanted` accepts.
    pub fn reaches(&self, kernel: usize, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.reachable(kernel).iter().any(|&index| self.functions[index].ops.iter().any(&is_wanted))
    }
}

impl Function {
    fn callees(&self) -> impl Iterator<Item = usize> {
        self.ops.iter().filter_map(|op| match op {
            Op::Call(call) => Some(call.callee),
            _ => None,
        })
    }
}
