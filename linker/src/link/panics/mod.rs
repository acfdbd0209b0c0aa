//! Turns each panic into one call that hands over plain numbers.
//!
//! Nothing is formatted on the GPU. The message's template becomes a constant
//! recipe and its arguments become words, so no variable needs an address on a
//! panic's account.

mod site;
mod template;

use super::load::symbols::PANIC;
use crate::llvm::{Builder, Machine, Module, Opcode, Type, Value};
use anyhow::Result;
use site::Site;
use std::collections::HashMap;

/// What `core::panicking::panic_fmt` is redirected to.
const MARKER: &str = "polykern.panic";
/// Bounds the depth of calls below the reporter, and of references in a message.
const DEPTH: usize = 24;

/// Runs before inlining.
pub fn prepare(module: &Module, machine: &Machine) -> Result<()> {
    // Functions such as `assert_failed` take the message's arguments by reference.
    for function in module.definitions() {
        let pointers = function.params().into_iter().filter(|p| p.ty() == Type::pointer());
        if function.is_marked("noreturn") && pointers.count() > 1 && function.name() != PANIC {
            function.unmark(&["noinline"]);
            function.mark(&["alwaysinline"]);
        }
    }
    flatten_reporter(module, machine)
}

/// The reporter must not panic, or every kernel would seem to recurse. In a dev
/// build it is full of checks, which cannot fail.
fn flatten_reporter(module: &Module, machine: &Machine) -> Result<()> {
    let reporter = module.get(PANIC).expect("helpers are linked");
    for _ in 0..DEPTH {
        let mut inlines = false;
        for call in reporter.calls().into_iter().filter(|call| call.callee().is_function()) {
            let (callee, name) = (call.callee(), call.callee().name());
            if name == MARKER || name.contains("9panicking") && callee.is_marked("noreturn") {
                call.erase();
            } else if !callee.is_declaration() {
                call.mark(&["alwaysinline"]);
                inlines = true;
            }
        }
        if !inlines {
            break;
        }
        module.run("always-inline", machine)?;
    }
    Ok(())
}

/// Runs after inlining.
pub fn lower(module: &Module, machine: &Machine) -> Result<()> {
    let mut by_function: Vec<(Value, Vec<Site>)> = Vec::new();
    let mut positions = HashMap::new();
    for call in module.calls_of(MARKER) {
        let function = call.function();
        let position = *positions.entry(function).or_insert(by_function.len());
        if position == by_function.len() {
            by_function.push((function, Vec::new()));
        }
        by_function[position].1.push(Site::new(module, call));
    }
    for (function, mut sites) in by_function {
        // Each round follows one more reference, and then frees the variable behind it.
        for _ in 0..DEPTH {
            if !sites.iter_mut().fold(false, |any, site| site.expand(module) | any) {
                break;
            }
            function.run("sroa<preserve-cfg>, early-cse<memssa>, instsimplify")?;
        }
        for site in sites {
            site.finish(module, |words| raiser(module, words));
        }
        function.run("sroa, instcombine<no-verify-fixpoint>, adce")?;
    }
    module.run("globaldce", machine)
}

/// The function that takes a location, a recipe and this many words.
fn raiser(module: &Module, words: usize) -> Value {
    let name = format!("polykern.raise.{words}");
    module.get(&name).unwrap_or_else(|| {
        let types = [vec![Type::pointer(); 2], vec![Type::int(64); words]].concat();
        let function = module.define(&name, Type::void(), &types);
        function.mark(&["cold", "noreturn", if words == 0 { "alwaysinline" } else { "noinline" }]);
        let (at, params) = (Builder::at_end(function.append_block()), function.params());
        let array = match words {
            0 => Value::zero(Type::pointer()),
            _ => at.alloca(Type::int(64).array(words)),
        };
        for (index, &word) in params[2..].iter().enumerate() {
            at.store(word, at.offset(array, 8 * index));
        }
        at.call(module.get(PANIC).expect("helpers are linked"), &[params[0], params[1], array]);
        at.unreachable();
        function
    })
}

/// Widens a number or a pointer to a word.
fn word(at: &Builder, value: Value) -> Value {
    let opcode =
        if value.ty() == Type::pointer() { Opcode::PointerToInt } else { Opcode::ZeroExtend };
    at.cast(opcode, value, Type::int(64))
}
