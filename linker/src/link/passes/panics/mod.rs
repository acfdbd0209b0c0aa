//! Turns each panic into one call that hands over plain numbers.
//!
//! Nothing is formatted on the GPU. A message's template becomes a constant *recipe*, its
//! arguments become 64-bit words, and the host puts the text together. So no variable has
//! to be in memory just because a panic might print it.
//!
//! **Assumes** that `core::panicking::panic_fmt` has been redirected to [`MARKER`], and that
//! `core::fmt::Arguments` has the layout of Rust 1.93. **Guarantees** that each panic calls
//! the runtime's *reporter*, [`PANIC`]. An argument is known by the exact path of its
//! formatter; one that is no number, `bool`, `char` or string prints as its type's name.

mod separate;
mod site;
mod template;

use crate::link::load::symbols::{self, PANIC};
use crate::llvm::{Builder, Machine, Module, Opcode, Type, Value};
use anyhow::Result;
use polykern_abi::message::{self, Head, LINE_BYTES, PANIC_BYTES, Parts, Piece};
use site::{Message, Site};
use std::collections::HashMap;
use std::mem::offset_of;

/// What `core::panicking::panic_fmt` is redirected to.
const MARKER: &str = "polykern.panic";
/// Stands for the parts of a message, in code that goes on.
const DESCRIBE: &str = "__polykern_describe";
/// The module of the functions that report a subscript outside a view.
const OF_VIEWS: &str = "polykern::library::view::bounds::";
/// Bounds the depth of calls below the reporter, and of references in a message.
const DEPTH: usize = 24;

/// Runs before inlining.
pub fn prepare(module: &Module, machine: &Machine) -> Result<()> {
    // Functions such as `assert_failed` take the message's arguments by reference. Inlining
    // them shows the values; inlining some other function that never returns does no harm.
    for function in module.definitions() {
        let pointers = function.params().into_iter().filter(|p| p.ty() == Type::pointer());
        if function.is_marked("noreturn") && pointers.count() > 1 && function.name() != PANIC {
            function.unmark(&["noinline"]);
            function.mark(&["alwaysinline"]);
            if symbols::path(&function.name()).starts_with(OF_VIEWS) {
                separate::separate_numbers(function)?;
            }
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
            let is_in_core = symbols::path(&name).starts_with("core::panicking::");
            if name == MARKER || is_in_core && callee.is_marked("noreturn") {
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
    module.get(MARKER).map_or(Ok(()), separate::separate)?;
    let mut by_function: Vec<(Value, Vec<Site>)> = Vec::new();
    let mut positions = HashMap::new();
    for call in [MARKER, DESCRIBE].into_iter().flat_map(|name| module.calls_of(name)) {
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
            let is_line = site.call().callee().name() == DESCRIBE;
            let (call, message) =
                site.finish(module, if is_line { LINE_BYTES } else { PANIC_BYTES });
            if is_line {
                call.replace(parts(&Builder::entering(function), &Builder::before(call), &message));
                // A tail call promises that its callee sees none of the caller's variables.
                function.calls().into_iter().for_each(Value::clear_tail_call);
            } else {
                raise(module, call, &message);
            }
        }
        function.run("sroa, instcombine<no-verify-fixpoint>, adce")?;
    }
    module.run("globaldce", machine)
}

/// Runs after all optimisation, which joins the calls of many checks into one. The back end would
/// choose that call's arguments before each check, so that even those which pass paid for it.
pub fn keep_apart(module: &Module) -> Result<()> {
    let mut raisers = module.definitions().into_iter().filter(|it| it.is_marked("noreturn"));
    raisers.try_for_each(separate::separate_finished)
}

/// Replaces a call of [`MARKER`] by one that passes the message in registers.
fn raise(module: &Module, call: Value, message: &Message) {
    // A line of the runtime would tell the user nothing.
    let is_runtime = call.function().name().starts_with("__polykern_");
    let location = if is_runtime { Value::zero(Type::pointer()) } else { call.operand(2) };
    call.replace(call_reporter(module, &Builder::before(call), location, message));
}

/// Builds a panic with a fixed text, for a pass that comes after [`lower`].
pub fn raise_text(module: &Module, at: &Builder, text: &str) {
    let recipe = site::recipe(module, &message::encode(&[Piece::Text(text.into())], 0, 0));
    let message = Message { recipe, words: Vec::new(), strings: 0 };
    call_reporter(module, at, Value::zero(Type::pointer()), &message);
}

/// Calls a cold function that puts a message of this size in memory, and reports it.
fn call_reporter(module: &Module, at: &Builder, location: Value, message: &Message) -> Value {
    let arguments = [&[location, message.recipe], &message.words[..]].concat();
    let name = format!("polykern.raise.{}.{}", message.words.len(), message.strings);
    let raiser = module.get(&name).unwrap_or_else(|| {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
        let function = module.define(&name, Type::void(), &types);
        function.mark(&["cold", "noreturn", "noinline"]);
        let (at, params) = (Builder::at_end(function.append_block()), function.params());
        let message = Message { recipe: params[1], words: params[2..].to_vec(), ..*message };
        let reporter = module.get(PANIC).expect("helpers are linked");
        at.call(reporter, &[params[0], parts(&at, &at, &message)]);
        at.unreachable();
        function
    });
    at.call(raiser, &arguments)
}

/// Builds a [`Parts`] and its words `at` one place, in a variable that `entry` makes.
fn parts(entry: &Builder, at: &Builder, message: &Message) -> Value {
    let (number, words) = (|n: usize| Value::int(64, n as u64), 8 * message.words.len());
    let parts = entry.alloca(Type::int(64).array((size_of::<Parts>() + words) / 8));
    let recipe_len = at.load_at(Type::int(16), message.recipe, offset_of!(Head, len));
    let spans =
        [message.recipe, word(at, recipe_len), at.offset(parts, size_of::<Parts>()), number(words)];
    let fields = [&[number(2 + message.strings)], &spans[..], &message.words].concat();
    for (index, field) in fields.into_iter().enumerate() {
        at.store(field, at.offset(parts, 8 * index));
    }
    parts
}

/// Widens a number or a pointer to a word.
fn word(at: &Builder, value: Value) -> Value {
    let opcode =
        if value.ty() == Type::pointer() { Opcode::PointerToInt } else { Opcode::ZeroExtend };
    at.cast(opcode, value, Type::int(64))
}
