//! The syntax of PTX, as far as LLVM and polykern's inline assembly use it.

mod lines;
mod parse;
mod tokens;

pub use parse::parse;

/// A message for the log of a module that does not load.
pub type Error = String;

#[derive(Default)]
pub struct Module<'a> {
    /// Ten times the `.version`.
    pub version: u32,
    pub target: &'a str,
    pub variables: Vec<Variable<'a>>,
    /// Those with bodies.
    pub functions: Vec<Function<'a>>,
}

impl Module<'_> {
    /// Ten times the compute capability that its target names.
    pub fn capability(&self) -> Option<u32> {
        self.target.trim_start_matches("sm_").trim_end_matches('a').parse().ok()
    }
}

pub struct Variable<'a> {
    /// Such as `global`, without its dot.
    pub space: &'a str,
    pub name: &'a str,
    pub align: usize,
    pub element_bytes: usize,
    /// 0 for `name[]`.
    pub len: usize,
    pub initial: Vec<Initial<'a>>,
}

impl Variable<'_> {
    pub fn bytes(&self) -> usize {
        self.element_bytes * self.len
    }
}

/// One element of a variable's first value.
pub enum Initial<'a> {
    Number(u64),
    /// The bits of a variable's address that `mask` selects.
    Address {
        name: &'a str,
        generic: bool,
        offset: u64,
        mask: u64,
    },
}

pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub max_threads: Option<u32>,
    pub max_registers: Option<u32>,
    /// Each statement with its line.
    pub body: Vec<(u32, Statement<'a>)>,
}

pub enum Statement<'a> {
    Open,
    Close,
    /// `name`, or `name<count>`.
    Registers(&'a str, Vec<(&'a str, Option<u32>)>),
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets(&'a str, Vec<&'a str>),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    /// A predicate, and the value that it must have.
    pub guard: Option<(&'a str, bool)>,
    /// Such as `ld.global.u32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub enum Operand<'a> {
    /// A register, a variable or a label, with what is added to it.
    Name(&'a str, u64),
    /// An integer, or a float's bits.
    Number(u64),
    Not(&'a str),
    /// `first|second`.
    Pair(&'a str, &'a str),
    /// `[operand]`.
    Address(Box<Operand<'a>>),
    /// In braces or parentheses.
    List(Vec<Operand<'a>>),
}
