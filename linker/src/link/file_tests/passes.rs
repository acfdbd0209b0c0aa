//! The names by which a file asks for passes.

use crate::link::passes::spaces::Spaces;
use crate::link::passes::{
    batches, bounds, by_value, context, dispatch, gathers, lower, narrow, panics, read_only,
    recursion, regroup,
};
use crate::link::target::Target;
use crate::llvm::Module;
use anyhow::{Result, bail};
use std::collections::HashSet;

/// Runs the passes in a list with commas. Returns the module's text, or with `emit` its PTX.
pub fn run(names: &str, module: Module, target: &dyn Target) -> Result<String> {
    let machine = target.machine();
    for name in names.split(',').map(str::trim) {
        let mut kernels = module.definitions();
        kernels.retain(|function| function.name().starts_with("kernel"));
        let (module, spaces) = (&module, || Spaces::infer(&module, &kernels, target));
        match name {
            "batches" => _ = batches::lower(module, machine, &mut HashSet::new())?,
            "read-only" => read_only::mark(module, &kernels)?,
            "gathers" => gathers::overlap(module)?,
            "bounds" => bounds::hoist(module, machine)?,
            "by-value" => by_value::lower(module),
            "context" => context::thread(module, &kernels, target),
            "dispatch-by-number" => _ = dispatch::by_number(module, target, &mut HashSet::new())?,
            "dispatch-by-row" => _ = dispatch::by_row(module, target, &mut HashSet::new())?,
            "dispatch-by-tag" => _ = dispatch::by_tag(module, machine, &mut HashSet::new())?,
            "dispatch-close" => dispatch::close(module, target)?,
            "loops" => dispatch::loops::optimise(module)?,
            "narrow" => narrow::indices(module),
            "panics" => panics::lower(module, machine)?,
            "panics-apart" => panics::keep_apart(module)?,
            "panics-prepare" => panics::prepare(module, machine)?,
            "recursion" => _ = recursion::flatten(module, &kernels, target)?,
            "recursion-inline" => recursion::inline(module, &kernels, target)?,
            "regroup" => _ = regroup::lower(module, &kernels, &mut HashSet::new())?,
            "spaces" => spaces().mark(target),

            "alignment" => lower::alignment::lower(module, &kernels, target)?,
            "features" => lower::features::deny(module),
            "keep-statics" => crate::link::validate::keep_statics(module, target),
            "assembly" => lower::assembly::lower(module, target),
            "atomics" => lower::atomics::lower(module, &spaces(), target)?,
            "copies" => lower::copies::lower(module, machine)?,
            "redirect" => lower::calls::redirect(module, false, target)?,
            "retarget" => lower::retarget(module, machine)?,
            "finish" => target.finish(module, &kernels)?,
            "emit" => return target.emit(module.clone()),

            // One of LLVM's own, as in `llvm(always-inline)`.
            _ => match name.strip_prefix("llvm(").and_then(|rest| rest.strip_suffix(')')) {
                Some(pass) => module.run(pass, machine)?,
                None => bail!("no pass is called `{name}`"),
            },
        }
        module.verify()?;
    }
    Ok(module.to_text())
}
