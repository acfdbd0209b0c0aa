//! Last touches that lead the back end and the driver to better machine code.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// The driver compiles a copy of each cold function into every kernel. Unrolled
/// loops there would set the kernel's register count.
pub fn keep_cold_loops_rolled(module: &Module) {
    let signature = Type::function(Type::void(), &[]);
    let pragma = Value::assembly(signature, ".pragma \"nounroll\";", "");
    for function in module.definitions().into_iter().filter(|f| f.is_marked("cold")) {
        for block in function.blocks() {
            if block.instructions().next().is_some_and(|first| first.is(Opcode::Phi)) {
                Builder::before(block.start()).call_as(signature, pragma, &[]);
            }
        }
    }
}

/// Multiplies 32-bit factors as such. The back end sees one block at a time, and
/// would take a factor that was widened before a loop for one of 64 bits.
pub fn multiply_narrow(module: &Module) {
    let signature = Type::function(Type::int(64), &[Type::int(32); 2]);
    let multiply = Value::pure_assembly(signature, "mul.wide.u32 $0, $1, $2;", "=l,r,r");
    let is_widened =
        |factor: Value| factor.is(Opcode::ZeroExtend) && factor.operand(0).ty() == Type::int(32);
    for product in module.instructions() {
        if product.is(Opcode::Multiply)
            && product.ty() == Type::int(64)
            && product.operands().all(is_widened)
            && product.operands().any(|factor| factor.block() != product.block())
        {
            let factors: Vec<_> = product.operands().map(|factor| factor.operand(0)).collect();
            let call = Builder::before(product).call_as(signature, multiply, &factors);
            call.mark_pure();
            product.replace(call);
        }
    }
}
