//! Builds one function: its names, registers, frame and labels.

use super::float::Product;
use super::modifiers::Modifiers;
use super::word::Type;
use super::{Compute, FRAME, Function, Op, Register, Space, Span, Special};
use crate::ptx::{self, Error, Instruction, Operand, Statement, Variable};
use crate::random::Random;
use crate::settings::SETTINGS;
use std::collections::HashMap;

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Symbol {
    Function(usize),
    /// At this address of its space.
    Variable(Space, u64),
    InFrame(Space, Span),
    Register(Register),
    /// `name<count>`, from this register on.
    Registers(Register, u32),
}

/// Holds 0.
pub const ZERO: Register = 1;
/// Receives results that nothing reads.
pub const SINK: Register = 2;
/// The registers from here on hold values within one instruction.
const TEMPORARIES: std::ops::Range<Register> = 3..16;

pub struct Builder<'a> {
    pub module: &'a ptx::Module<'a>,
    pub function: Function,
    /// The products that an addition may still be fused with.
    pub products: Vec<Product>,
    /// The bytes of each register that could hold an `f32` or an `f64`.
    pub wide: HashMap<Register, u8>,
    globals: &'a HashMap<&'a str, Symbol>,
    /// The names of each open scope, and the end of the frame before it.
    scopes: Vec<(HashMap<&'a str, Symbol>, usize)>,
    frame_end: usize,
    constants: HashMap<u64, Register>,
    labels: HashMap<&'a str, u32>,
    /// By label.
    positions: Vec<Option<u32>>,
    tables: HashMap<&'a str, &'a [&'a str]>,
    temporaries: std::ops::Range<Register>,
    random: Random,
    line: u32,
}

pub fn build<'a>(
    syntax: &'a ptx::Function<'a>,
    module: &'a ptx::Module<'a>,
    globals: &'a HashMap<&'a str, Symbol>,
) -> Result<Function, Error> {
    let ptx::Function { name, is_kernel, max_threads, max_registers, .. } = *syntax;
    let (name, frame_align, blank) = (name.into(), 1, Function::default());
    let mut builder = Builder {
        module,
        function: Function { name, is_kernel, max_threads, max_registers, frame_align, ..blank },
        products: Vec::new(),
        wide: HashMap::new(),
        globals,
        scopes: vec![Default::default()],
        frame_end: 0,
        constants: HashMap::from([(0, ZERO)]),
        labels: HashMap::new(),
        positions: Vec::new(),
        tables: HashMap::new(),
        temporaries: TEMPORARIES,
        random: Random(SETTINGS.seed),
        line: 0,
    };
    builder.registers(TEMPORARIES.end);
    builder.function.registers[ZERO as usize] = 0;
    builder.declare_parameters(syntax);
    for (_, statement) in &syntax.body {
        if let Statement::BranchTargets(name, labels) = statement {
            builder.tables.insert(name, labels);
        }
    }
    for (line, statement) in &syntax.body {
        builder.line = *line;
        builder.statement(statement).map_err(|error| format!("line {line}: {error}"))?;
    }
    builder.push(Op::Return);
    builder.finish()
}

impl<'a> Builder<'a> {
    fn declare_parameters(&mut self, syntax: &'a ptx::Function<'a>) {
        let mut end = 0usize;
        for parameter in &syntax.parameters {
            let span = if syntax.is_kernel {
                let offset = end.next_multiple_of(parameter.align);
                end = offset + parameter.bytes();
                let address = Space::Parameter.base() + offset as u64;
                self.define(parameter.name, Symbol::Variable(Space::Parameter, address));
                Span { offset, len: parameter.bytes() }
            } else {
                self.declare(parameter)
            };
            self.function.parameters.push(span);
        }
        if let Some(result) = syntax.results.first() {
            self.function.result = self.declare(result);
        }
    }

    fn declare(&mut self, variable: &Variable<'a>) -> Span {
        let offset = self.frame_end.next_multiple_of(variable.align);
        let span = Span { offset, len: variable.bytes() };
        self.frame_end = offset + span.len;
        self.function.frame_bytes = self.function.frame_bytes.max(self.frame_end);
        self.function.frame_align = self.function.frame_align.max(variable.align);
        let space = if variable.space == "param" { Space::Parameter } else { Space::Local };
        self.define(variable.name, Symbol::InFrame(space, span));
        span
    }

    fn define(&mut self, name: &'a str, symbol: Symbol) {
        self.scopes.last_mut().expect("the function's own scope stays").0.insert(name, symbol);
    }

    fn statement(&mut self, statement: &'a Statement<'a>) -> Result<(), Error> {
        match statement {
            Statement::Open => self.scopes.push((HashMap::new(), self.frame_end)),
            Statement::Close => self.frame_end = self.scopes.pop().expect("braces match").1,
            Statement::Registers(ty, names) => {
                let start = self.function.registers.len() as Register;
                for &(name, count) in names {
                    let first = self.registers(count.unwrap_or(1));
                    let many = count.map(|count| Symbol::Registers(first, count));
                    self.define(name, many.unwrap_or(Symbol::Register(first)));
                }
                if let Some(bytes) = [4, 8].into_iter().find(|n| ty.ends_with(&(8 * n).to_string()))
                {
                    let end = self.function.registers.len() as Register;
                    self.wide.extend((start..end).map(|register| (register, bytes)));
                }
            }
            Statement::Variable(variable) => drop(self.declare(variable)),
            Statement::Label(name) => {
                let label = self.label(name);
                self.place(label);
            }
            Statement::BranchTargets(..) => {}
            Statement::Instruction(instruction) => {
                self.instruction(instruction).ok_or_else(|| {
                    let Instruction { opcode, operands, .. } = instruction;
                    format!("unknown instruction `{opcode}`, or bad operands: {operands:?}")
                })?
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Option<()> {
        self.temporaries = TEMPORARIES;
        let mut words = instruction.opcode.split('.');
        let (name, operands) = (words.next()?, &instruction.operands[..]);
        let modifiers = &mut Modifiers(words.collect());
        let guard = match instruction.guard {
            Some((predicate, wanted)) => Some((self.register(predicate)?, wanted)),
            None => None,
        };
        if let ("bra", [Operand::Name(target, 0)]) = (name, operands) {
            modifiers.has("uni");
            let ((condition, wanted), label) = (guard.unwrap_or((ZERO, false)), self.label(target));
            self.push(Op::Branch { condition, wanted, label });
            return modifiers.0.is_empty().then_some(());
        }
        let end = guard.map(|(condition, wanted)| {
            let label = self.new_label();
            self.push(Op::Branch { condition, wanted: !wanted, label });
            label
        });
        match name {
            "ld" | "st" | "atom" | "red" | "cvta" | "isspacep" | "prefetch" | "fence"
            | "membar" | "alloca" | "stacksave" | "stackrestore" => {
                self.access(name, modifiers, operands)
            }
            "brx" | "call" | "ret" | "exit" | "trap" | "nanosleep" | "bar" | "barrier" | "shfl"
            | "vote" | "match" | "activemask" | "griddepcontrol" => {
                self.control(name, modifiers, operands)
            }
            "mov" | "cvt" => self.convert(name, modifiers, operands),
            "setp" | "set" | "selp" => self.compare(name, modifiers, operands),
            _ => match modifiers.ty()? {
                ty @ Type::Float(_) => self.float(name, ty, modifiers, operands),
                ty => self.integer(name, ty, modifiers, operands),
            },
        }?;
        if let Some(label) = end {
            self.place(label);
        }
        modifiers.0.is_empty().then_some(())
    }

    fn finish(mut self) -> Result<Function, Error> {
        for op in &mut self.function.ops {
            let labels = match op {
                Op::Branch { label, .. } => std::slice::from_mut(label),
                Op::Switch { labels, .. } => labels,
                _ => continue,
            };
            for label in labels {
                let missing = || format!("`{}` lacks a label", self.function.name);
                *label = self.positions[*label as usize].ok_or_else(missing)?;
            }
        }
        Ok(self.function)
    }

    pub fn push(&mut self, op: Op) {
        if let Op::Compute { to, .. } | Op::Load { to, .. } = op {
            self.products.retain(|product| !product.involves(to));
        } else if !matches!(op, Op::Store { .. }) {
            self.products.clear();
        }
        self.function.ops.push(op);
        self.function.lines.push(self.line);
    }

    /// Adds an operation with up to three operands.
    pub fn compute(&mut self, to: Register, compute: Compute, operands: &[Register]) {
        let from = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(ZERO));
        self.push(Op::Compute { compute, to, from });
    }

    /// As [`Self::compute`], for a result that only this instruction needs.
    pub fn step(&mut self, compute: Compute, operands: &[Register]) -> Register {
        let to = self.temporary();
        self.compute(to, compute, operands);
        to
    }

    pub fn temporary(&mut self) -> Register {
        self.temporaries.next().expect("no instruction needs that many")
    }

    pub fn special(&mut self, which: Special) -> Register {
        let to = self.temporary();
        self.push(Op::Special { to, which });
        to
    }

    fn registers(&mut self, count: u32) -> Register {
        let first = self.function.registers.len() as Register;
        self.function.registers.extend((0..count).map(|_| self.random.bits()));
        first
    }

    pub fn constant(&mut self, value: u64) -> Register {
        *self.constants.entry(value).or_insert_with(|| {
            self.function.registers.push(value);
            self.function.registers.len() as Register - 1
        })
    }

    /// The register for the carry of extended-precision instructions.
    pub fn carry(&mut self) -> Register {
        const NAME: &str = "the carry";
        self.register(NAME).unwrap_or_else(|| {
            let register = self.registers(1);
            self.scopes[0].0.insert(NAME, Symbol::Register(register));
            register
        })
    }

    fn new_label(&mut self) -> u32 {
        self.positions.push(None);
        self.positions.len() as u32 - 1
    }

    fn label(&mut self, name: &'a str) -> u32 {
        let label = self.labels.get(name).copied().unwrap_or_else(|| self.new_label());
        *self.labels.entry(name).or_insert(label)
    }

    fn place(&mut self, label: u32) {
        self.positions[label as usize] = Some(self.function.ops.len() as u32);
        self.products.clear();
    }

    /// The labels of a `.branchtargets`.
    pub fn table(&mut self, name: &str) -> Option<Box<[u32]>> {
        Some(self.tables.get(name).copied()?.iter().map(|name| self.label(name)).collect())
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let index = name[stem.len()..].parse::<u32>().ok();
        let local = self.scopes.iter().rev().find_map(|(names, _)| {
            match (index.and_then(|_| names.get(stem)), index) {
                (Some(&Symbol::Registers(first, count)), Some(index)) if index < count => {
                    Some(Symbol::Register(first + index))
                }
                _ => names.get(name).copied(),
            }
        });
        local.or_else(|| self.globals.get(name).copied())
    }

    pub fn register(&self, name: &str) -> Option<Register> {
        match self.symbol(name) {
            Some(Symbol::Register(register)) => Some(register),
            _ => (name == "_").then_some(SINK),
        }
    }

    /// The register that an instruction writes.
    pub fn target(&self, operand: &Operand<'_>) -> Option<Register> {
        let Operand::Name(name, 0) = operand else { return None };
        self.register(name)
    }

    /// A register with an operand's value.
    pub fn source(&mut self, operand: &Operand<'_>) -> Option<Register> {
        match *operand {
            Operand::Number(number) => Some(self.constant(number)),
            Operand::Not(name) => Some(self.step(|a, _, _| !a & 1, &[self.register(name)?])),
            Operand::Name(name, offset) => match self.symbol(name) {
                Some(Symbol::Register(register)) => (offset == 0).then_some(register),
                Some(Symbol::Variable(_, at)) => Some(self.constant(at.wrapping_add(offset))),
                Some(Symbol::InFrame(_, span)) => {
                    let offset = self.constant(offset.wrapping_add(span.offset as u64));
                    Some(self.step(|a, b, _| a.wrapping_add(b), &[FRAME, offset]))
                }
                Some(_) => None,
                None => self.special_register(name),
            },
            _ => None,
        }
    }

    /// The target and the sources of an instruction that has one and `count`.
    pub fn split(
        &mut self,
        operands: &[Operand<'_>],
        count: usize,
    ) -> Option<(Register, Vec<Register>)> {
        let (target, sources) = operands.split_first().filter(|(_, rest)| rest.len() == count)?;
        let sources = sources.iter().map(|source| self.source(source)).collect::<Option<_>>()?;
        Some((self.target(target)?, sources))
    }
}
