//! Types.

use super::api::{context, llvm, take_message};
use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;

const FLOAT: u32 = 2;
const DOUBLE: u32 = 3;
const X86_FP80: u32 = 4;
const FP128: u32 = 5;
const INTEGER: u32 = 8;
const FUNCTION: u32 = 9;
const STRUCT: u32 = 10;
const VECTOR: u32 = 13;

/// A type. Equal types have equal handles.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(NonNull<c_void>);

impl Type {
    pub fn void() -> Self {
        llvm!(VoidTypeInContext(context()))
    }

    pub fn int(bits: u32) -> Self {
        llvm!(IntTypeInContext(context(), bits))
    }

    /// A generic pointer.
    pub fn pointer() -> Self {
        Self::pointer_in(0)
    }

    pub fn pointer_in(address_space: u32) -> Self {
        llvm!(PointerTypeInContext(context(), address_space))
    }

    pub fn array(self, len: usize) -> Self {
        llvm!(ArrayType2(self, len as u64))
    }

    pub fn function(result: Self, params: &[Self]) -> Self {
        llvm!(FunctionType(result, params.as_ptr(), params.len() as u32, 0))
    }

    fn kind(self) -> u32 {
        llvm!(GetTypeKind(self))
    }

    /// The width of an integer type.
    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == INTEGER).then(|| llvm!(GetIntTypeWidth(self)))
    }

    /// The width of a floating-point type of 32 bits or more.
    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            FLOAT => Some(32),
            DOUBLE => Some(64),
            X86_FP80 => Some(80),
            FP128 => Some(128),
            _ => None,
        }
    }

    pub fn is_function(self) -> bool {
        self.kind() == FUNCTION
    }

    pub fn is_vector(self) -> bool {
        self.kind() == VECTOR
    }

    /// The element of a vector type, or else the type itself.
    pub fn scalar(self) -> Self {
        if self.is_vector() { self.element() } else { self }
    }

    /// The element of an array or vector type.
    pub(super) fn element(self) -> Self {
        llvm!(GetElementType(self))
    }

    /// The fields of a struct type.
    pub fn fields(self) -> Option<Vec<Self>> {
        let field = |index| llvm!(StructGetTypeAtIndex(self, index));
        (self.kind() == STRUCT)
            .then(|| (0..llvm!(CountStructElementTypes(self))).map(field).collect())
    }

    /// The result of a function type.
    pub fn result(self) -> Self {
        llvm!(GetReturnType(self))
    }

    /// The parameters of a function type.
    pub fn params(self) -> Vec<Self> {
        let mut params = vec![None; llvm!(CountParamTypes(self)) as usize];
        llvm!(GetParamTypes(self, params.as_mut_ptr()));
        params.into_iter().flatten().collect()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&take_message(llvm!(PrintTypeToString(*self))))
    }
}
