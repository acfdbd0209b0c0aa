//! NVIDIA's GPUs, through LLVM's NVPTX back end.

mod barriers;
mod coefficients;
mod float_bits;
mod hints;
mod lines;
mod names;
mod parts;
mod rewrites;
mod rounding;
mod short;
mod signs;
mod statics;
mod stores;
mod text;
mod unsigned;

use super::{Code, Memory, Target};
use crate::link::lines::Lines;
use crate::link::load::Kernel;
use crate::llvm::{Builder, Convention, Machine, Module, Opcode, Place, Type, Value};
use anyhow::Result;

/// The most that a frame is taken to need for saved and spilled registers.
const REGISTER_BYTES: usize = 1024;
/// Allows for the frames of the driver's own functions, such as `malloc`.
const DRIVER_BYTES: usize = 256;

pub struct Nvptx {
    machine: Machine,
}

impl Nvptx {
    /// `arch` is the oldest GPU to run on, such as `sm_70`.
    pub fn new(arch: &str) -> Result<Self> {
        Ok(Self { machine: Machine::new(arch, ptx_version(arch))? })
    }
}

impl Target for Nvptx {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn prelude(&self) -> &'static [&'static str] {
        &[include_str!("intrinsics.ll"), include_str!("fast_math.ll")]
    }

    fn provides(&self, symbol: &str) -> bool {
        matches!(symbol, "malloc" | "free" | "polykern_shared")
    }

    fn mark_kernel(&self, function: Value, kernel: &Kernel) {
        function.set_convention(Convention::PtxKernel);
        // The size of a block serves only to derive a limit on registers.
        let limits: &[_] = match kernel.max_registers {
            0 => &[("nvvm.maxntid", kernel.max_threads), ("nvvm.minctasm", kernel.min_blocks)],
            registers => &[("nvvm.maxnreg", registers)],
        };
        for &(key, limit) in limits {
            if limit != 0 {
                function.add_text_attribute(Place::Function, key, &limit.to_string());
            }
        }
        // Lets code take the parameter's address without copying it to the stack.
        function.add_text_attribute(Place::Param(0), "nvvm.grid_constant", "");
    }

    fn fit_blocks(&self, function: Value, blocks: u32) {
        function.add_text_attribute(Place::Function, "nvvm.minctasm", &blocks.to_string());
    }

    fn address_space(&self, memory: Memory) -> u32 {
        match memory {
            Memory::Global => 1,
            Memory::Shared => 3,
            Memory::Local => 5,
        }
    }

    fn greatest_alignment(&self, memory: Memory) -> u32 {
        match memory {
            // CUDA promises this much. The driver ignores a variable's wish for 4,096.
            Memory::Global => 256,
            Memory::Shared | Memory::Local => 16,
        }
    }

    fn atomic_scope(&self) -> &'static str {
        "device"
    }

    fn is_local(&self, module: &Module, at: &Builder, pointer: Value) -> Value {
        let test = module.declare("llvm.nvvm.isspacep.local", Type::int(1), &[Type::pointer()]);
        at.call(test, &[pointer])
    }

    fn is_thread_index(&self, function: Value) -> bool {
        function.name() == "llvm.nvvm.read.ptx.sreg.tid.x"
    }

    fn compiler_barrier(&self, at: &Builder, pointers: &[Value]) -> Value {
        let signature = Type::function(Type::void(), &vec![Type::pointer(); pointers.len()]);
        let constraints = format!("{}~{{memory}}", "l,".repeat(pointers.len()));
        at.call_as(signature, Value::assembly(signature, "", &constraints), pointers)
    }

    fn opaque_zero(&self, at: &Builder, label: &str) -> Value {
        let signature = Type::function(Type::int(64), &[]);
        let code = Value::pure_assembly(signature, &format!("mov.u64 $0, 0; // {label}"), "=l");
        let zero = at.call_as(signature, code, &[]);
        zero.mark_pure();
        zero
    }

    fn allocate_stack(&self, at: &Builder, bytes: Value) -> Value {
        // If ptxas 13.0 sees that all threads ask for one size, it may not move the stack
        // pointer at all. This adds the lane's number times a bit that is always zero.
        let signature = Type::function(Type::int(32), &[Type::int(32)]);
        let code = "{ .reg .b32 lane, zero; mov.u32 lane, %laneid; shr.u32 zero, $1, 31; \
                    mad.lo.u32 $0, zero, lane, $1; }";
        let bytes = at.call_as(signature, Value::assembly(signature, code, "=r,r"), &[bytes]);
        at.alloca_bytes(at.cast(Opcode::ZeroExtend, bytes, Type::int(64)))
    }

    fn frame_overhead(&self, function: Value) -> usize {
        match function.instructions().len() {
            0 => DRIVER_BYTES,
            // A very long function may spill more than all registers hold.
            count => (4 * count).min(REGISTER_BYTES).max(count / 2) + 16,
        }
    }

    fn finish(&self, module: &Module, kernels: &[Value]) -> Result<()> {
        rewrites::guard(module)?;
        hints::keep_cold_loops_rolled(module);
        hints::keep_exits(module);
        hints::define_registers(module);
        hints::multiply_narrow(module);
        hints::seal_indices(module);
        barriers::align(module, kernels);
        coefficients::tabulate(module)
    }

    fn emit(&self, module: Module) -> Result<String> {
        names::separate(&module);
        let ptx = rounding::fix(&self.machine.emit(module)?);
        let ptx = signs::keep_payloads(&short::widen(&ptx));
        Ok(float_bits::copy(&unsigned::separate(&stores::truncate(&ptx))))
    }

    fn divide(&self, text: &str, kernels: &[&str], lines: &Lines) -> Result<Code> {
        parts::divide(text, kernels, lines)
    }
}

/// The oldest PTX that has `arch` and all that we emit: old drivers refuse newer PTX.
fn ptx_version(arch: &str) -> u32 {
    let name = arch.trim_start_matches("sm_");
    let number = name.trim_end_matches(['a', 'f']);
    match (number.parse().unwrap_or(0), &name[number.len()..]) {
        (88 | 110, _) => 90,
        (..=90, "") => 78,
        (90, "a") => 80,
        (100 | 101, "" | "a") => 86,
        (120, "" | "a") => 87,
        _ => 88,
    }
}
