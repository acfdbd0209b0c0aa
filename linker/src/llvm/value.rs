//! What all values have in common.

use super::Type;
use super::api::{llvm, text};
use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr::NonNull;

/// A global, a constant, a parameter or an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(NonNull<c_void>);

/// The kinds of value that passes tell apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Parameter,
    Function,
    Alias,
    Variable,
    Expression,
    /// An array, struct or vector with a constant for each element.
    Aggregate,
    /// An array or vector of plain numbers.
    Data,
    Integer,
    /// A null pointer, or an aggregate of zeros.
    Zero,
    /// `undef` or `poison`.
    Undefined,
    Assembly,
    Instruction,
    Other,
}

impl Value {
    pub fn kind(self) -> Kind {
        match llvm!(GetValueKind(self)) {
            0 => Kind::Parameter,
            5 => Kind::Function,
            6 => Kind::Alias,
            8 => Kind::Variable,
            10 => Kind::Expression,
            11..=13 => Kind::Aggregate,
            14 | 25 => Kind::Undefined,
            15 | 20 => Kind::Zero,
            16 | 17 => Kind::Data,
            18 => Kind::Integer,
            23 => Kind::Assembly,
            24 => Kind::Instruction,
            _ => Kind::Other,
        }
    }

    pub fn is_function(self) -> bool {
        self.kind() == Kind::Function
    }

    /// Whether this is a function, a variable or an alias.
    pub fn is_global(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Variable | Kind::Alias)
    }

    pub fn ty(self) -> Type {
        llvm!(TypeOf(self))
    }

    pub fn name(self) -> String {
        text(|len| llvm!(GetValueName2(self, len)))
    }

    /// Names the value. LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &str) {
        llvm!(SetValueName2(self, name.as_ptr().cast(), name.len()));
    }

    fn operand_count(self) -> usize {
        llvm!(IsAUser(self)).map_or(0, |user| llvm!(GetNumOperands(user)) as usize)
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).filter_map(move |index| llvm!(GetOperand(self, index as u32)))
    }

    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count());
        llvm!(GetOperand(self, index as u32)).expect("operands are set")
    }

    /// Changes an operand of an instruction.
    pub fn set_operand(self, index: usize, value: Self) {
        assert!(self.kind() == Kind::Instruction && index < self.operand_count());
        llvm!(SetOperand(self, index as u32, value));
    }

    /// The instructions and constants that use this value, each once.
    pub fn users(self) -> Vec<Self> {
        let (mut users, mut seen) = (Vec::new(), HashSet::new());
        let mut next = llvm!(GetFirstUse(self));
        while !next.is_null() {
            users.extend(Some(llvm!(GetUser(next))).filter(|user| seen.insert(*user)));
            next = llvm!(GetNextUse(next));
        }
        users
    }

    pub fn replace_uses(self, replacement: Self) {
        assert!(self.ty() == replacement.ty());
        if self != replacement {
            llvm!(ReplaceAllUsesWith(self, replacement));
        }
    }

    /// The globals that this value is or, if it is a constant, is built from.
    pub fn globals_within(self, found: &mut Vec<Self>) {
        match self.kind() {
            Kind::Function | Kind::Variable | Kind::Alias => found.push(self),
            Kind::Expression | Kind::Aggregate => {
                self.operands().for_each(|part| part.globals_within(found));
            }
            _ => {}
        }
    }

    /// The alignment of a global, a load, a store or an `alloca`.
    pub fn alignment(self) -> u32 {
        llvm!(GetAlignment(self))
    }

    pub fn set_alignment(self, bytes: u32) {
        llvm!(SetAlignment(self, bytes));
    }
}
