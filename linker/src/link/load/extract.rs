//! Copies what kernels can reach out of a program, into one module.

use super::symbols::{self, Formatters, Plan};
use super::{Item, Program, Records};
use crate::llvm::{Kind, Linkage, Module, Value};
use anyhow::{Context, Result};
use std::collections::HashSet;

impl Program<'_> {
    /// The module exports [`symbols::HELPERS`] and the constants that [`Records`]
    /// names. `None` if the program has no kernel.
    pub fn extract(self, formatters: Formatters) -> Result<Option<(Module, Records)>> {
        let (records, entries, vtables) = self.records()?;
        if records.kernels.is_empty() {
            return Ok(None);
        }
        let mut pending = Vec::new();
        let entries = entries.into_iter().zip((0..).map(Records::entry_symbol));
        let vtables = vtables.into_iter().zip((0..).map(Records::vtable_symbol));
        for (Item { unit, value }, name) in entries.chain(vtables) {
            let root = self.module(unit)?.constant(&name, value);
            root.set_linkage(Linkage::External);
            pending.push(Item { unit, value: root });
        }
        for name in symbols::HELPERS {
            pending.push(self.definition(name)?.with_context(|| {
                format!("the program has kernels, but lacks polykern's `{name}`")
            })?);
        }

        let mut reached = HashSet::new();
        while let Some(item) = pending.pop() {
            if item.value.is_global() && reached.insert(item.value) {
                pending.extend(self.references(item, formatters)?.iter().map(|used| used.target));
            }
        }

        let mut parts = Vec::new();
        for source in self.modules.into_iter().filter_map(|module| module.into_inner()) {
            if export_only(&source, &reached, formatters) {
                let part = Module::empty();
                part.link(source)?;
                parts.push(part);
            }
        }
        Ok(Some((merge(parts)?, records)))
    }
}

/// Hides the rest from LLVM's linker. Returns whether the module has anything to give.
fn export_only(module: &Module, reached: &HashSet<Value>, formatters: Formatters) -> bool {
    let mut any = false;
    for global in module.globals().into_iter().filter(|global| !global.is_declaration()) {
        if global.kind() != Kind::Alias {
            global.clear_placement();
        }
        if !reached.contains(&global) {
            global.set_linkage(Linkage::Internal);
        } else if symbols::plan(global, formatters) != Plan::Link {
            leave_declaration(module, global);
        } else if !global.is_local() {
            global.set_linkage(Linkage::Weak);
            any = true;
        }
    }
    if any {
        module.strip();
    }
    any
}

fn leave_declaration(module: &Module, global: Value) {
    let name = global.name();
    global.set_name("");
    global.set_linkage(Linkage::Internal);
    let declaration = module.add(&name, global.value_type());
    if global.is_thread_local() {
        declaration.make_thread_local();
    }
    global.replace_uses(declaration);
}

/// Links by halves: each link takes time in proportion to its result.
fn merge(mut parts: Vec<Module>) -> Result<Module> {
    if parts.len() <= 1 {
        return Ok(parts.pop().unwrap_or_else(Module::empty));
    }
    let second = merge(parts.split_off(parts.len() / 2))?;
    let first = merge(parts)?;
    first.link(second)?;
    Ok(first)
}
