//! The passes, in order.

use super::lines::Lines;
use super::load::symbols::HELPERS;
use super::load::{Formatters, Part, Records};
use super::passes::kernels::{self, Needs};
use super::passes::spaces::Spaces;
use super::passes::{
    batches, bounds, by_value, context, dispatch, gathers, lower, narrow, panics, read_only,
    recursion, regroup,
};
use super::target::{Code, Target};
use super::validate::{self, Refusals};
use crate::llvm::{Linkage, Module};
use anyhow::{Context, Result};
use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::time::Instant;

/// Inlining an arm can reveal further calls on stored objects, this many times over.
const DISPATCH_ROUNDS: usize = 3;

pub enum Outcome {
    /// `needs` has an entry for each kernel.
    Done {
        code: Code,
        needs: Vec<Needs>,
    },
    Refused(Refusals),
    /// A kernel calls a formatter that was not linked.
    NeedsFormatters,
}

/// What passes learn, by the names of functions.
#[derive(Default)]
struct Findings {
    dispatched: HashSet<String>,
    recursive: HashSet<String>,
    batched: HashSet<String>,
    regrouped: HashSet<String>,
}

pub fn run(
    module: Module,
    records: &Records,
    mut lines: Lines,
    formatters: Formatters,
    target: &dyn Target,
    dump: Option<&Path>,
) -> Result<Outcome> {
    let machine = target.machine();
    let passes = Passes { records, target, dump, count: Cell::new(0) };
    passes.step("retarget", &module, || {
        lower::vacate(&module, records);
        lower::retarget(&module, machine)?;
        by_value::lower(&module);
        Ok(())
    })?;

    let mut findings = Findings::default();
    let mut parts: BTreeSet<_> = records.kernels.iter().map(|kernel| kernel.part).collect();
    let first = parts.pop_first().unwrap_or_default();
    let copies: Vec<_> = parts.iter().map(|_| module.clone()).collect();
    for (module, part) in [(&module, first)].into_iter().chain(copies.iter().zip(parts)) {
        passes.resolve(module, part, &mut findings)?;
        if formatters.are_missed_by(module) {
            return Ok(Outcome::NeedsFormatters);
        }
        passes.optimise(module, &mut findings)?;
    }
    copies.into_iter().try_for_each(|copy| module.link(copy))?;
    if let Some(refusals) = validate::check(&module, records, &findings.dispatched, target) {
        return Ok(Outcome::Refused(refusals));
    }

    passes.step("memory", &module, || {
        lower::alignment::lower(&module, &kernels::functions(&module, records), target)?;
        lower::copies::lower(&module, machine)?;
        let kernels = kernels::functions(&module, records);
        lower::atomics::lower(&module, &Spaces::infer(&module, &kernels, target), target)?;
        Spaces::infer(&module, &kernels, target).mark(target);
        Ok(())
    })?;
    passes.step("hints", &module, || {
        panics::keep_apart(&module)?;
        kernels::limit_registers(&module, records, &findings.recursive, target);
        target.finish(&module, &kernels::functions(&module, records))
    })?;
    let Findings { recursive, batched, regrouped, .. } = &findings;
    let needs = kernels::needs(&module, records, recursive, batched, regrouped, target);
    let start = Instant::now();
    let numbered = module.clone();
    lines.number(&numbered)?;
    numbered.verify()?;
    let ptx = match target.emit(numbered) {
        Ok(ptx) => ptx,
        Err(error) => {
            module.strip();
            let refusals = validate::blame(&module, records, findings.dispatched, target, error)?;
            return Ok(Outcome::Refused(refusals));
        }
    };
    let symbols: Vec<_> = records.kernels.iter().map(|kernel| kernel.symbol.as_str()).collect();
    let code = target.divide(&ptx, &symbols, &lines)?;
    passes.save("emit.ptx", start, || code.text.clone())?;
    Ok(Outcome::Done { code, needs })
}

struct Passes<'a> {
    records: &'a Records,
    target: &'a dyn Target,
    dump: Option<&'a Path>,
    count: Cell<usize>,
}

impl Passes<'_> {
    /// Keeps the kernels of this part, and makes all their calls direct.
    fn resolve(&self, module: &Module, part: Part, findings: &mut Findings) -> Result<()> {
        let (records, target, machine) = (self.records, self.target, self.target.machine());
        self.step("lower", module, || {
            kernels::define(module, records, part, target);
            dispatch::define_intrinsics(module, records);
            module.run("globaldce", machine)?;
            lower::features::deny(module);
            lower::assembly::lower(module, target);
            lower::calls::redirect(module, part.fast_math, target)?;
            module.run("globaldce", machine)?;
            context::describe(module);
            read_only::describe(module);
            panics::prepare(module, machine)
        })?;
        self.step("simplify", module, || self.simplify(module))?;
        self.step("panics", module, || panics::lower(module, machine))?;
        let kernels = kernels::functions(module, records);
        let regroup = || regroup::lower(module, &kernels, &mut findings.regrouped);
        let batch = || batches::lower(module, machine, &mut findings.batched);
        if self.step("regroup", module, regroup)? | self.step("batches", module, batch)? {
            self.step("simplify", module, || self.simplify(module))?;
        }
        for _ in 0..DISPATCH_ROUNDS {
            let resolve = || dispatch::by_tag(module, machine, &mut findings.dispatched);
            if !self.step("dispatch-by-tag", module, resolve)? {
                break;
            }
            self.step("simplify", module, || self.simplify(module))?;
        }
        let resolve = || dispatch::by_row(module, target, &mut findings.dispatched);
        if self.step("dispatch-by-row", module, resolve)? {
            self.step("simplify", module, || self.simplify(module))?;
        }
        validate::keep_statics(module, target);
        let resolve = || dispatch::by_number(module, target, &mut findings.dispatched);
        if self.step("dispatch-by-number", module, resolve)? {
            self.step("simplify", module, || self.simplify(module))?;
        }
        Ok(())
    }

    fn optimise(&self, module: &Module, findings: &mut Findings) -> Result<()> {
        let (records, target, machine) = (self.records, self.target, self.target.machine());
        self.step("bounds", module, || bounds::hoist(module, machine))?;
        self.step("loops", module, || dispatch::loops::optimise(module))?;
        let flatten = || recursion::flatten(module, &kernels::functions(module, records), target);
        findings.recursive.extend(self.step("recursion", module, flatten)?);
        self.step("context", module, || {
            for helper in HELPERS.iter().filter_map(|name| module.get(name)) {
                helper.set_linkage(Linkage::Internal);
            }
            context::thread(module, &kernels::functions(module, records), target);
            Ok(())
        })?;
        self.step("optimise", module, || {
            module.run("default<O3>", machine)?;
            dispatch::close(module, target)?;
            narrow::indices(module);
            recursion::inline(module, &kernels::functions(module, records), target)
        })?;
        self.step("gathers", module, || gathers::overlap(module))?;
        self.step("read-only", module, || {
            read_only::mark(module, &kernels::functions(module, records))
        })
    }

    /// Inlines, and cleans up enough to show where pointers come from.
    fn simplify(&self, module: &Module) -> Result<()> {
        lower::calls::spread_convergence(module);
        module.run(
            "always-inline,
             cgscc(inline, function-attrs, function(
                 sroa, early-cse<memssa>, simplifycfg, instcombine<no-verify-fixpoint>)),
             globaldce",
            self.target.machine(),
        )?;
        // LLVM threads no jumps for a GPU, but Rust's iterators depend on it.
        module.definitions().into_iter().try_for_each(|function| {
            lower::drop_forced_reads(function);
            function.run(
                "jump-threading, correlated-propagation, simplifycfg, sroa,
                 instcombine<no-verify-fixpoint>, early-cse, instsimplify, tailcallelim",
            )
        })?;
        lower::calls::match_signatures(module);
        Ok(())
    }

    fn step<T>(&self, name: &str, module: &Module, pass: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let result = pass()?;
        if self.dump.is_some() {
            self.save(&format!("{name}.ll"), start, || module.to_text())?;
            module.verify().with_context(|| format!("after the pass `{name}`"))?;
        }
        Ok(result)
    }

    /// Writes a numbered file to the dump folder, which ends with the time that it took.
    fn save(&self, name: &str, start: Instant, text: impl FnOnce() -> String) -> Result<()> {
        let Some(folder) = self.dump else { return Ok(()) };
        let seconds = start.elapsed().as_secs_f64();
        let comment = if name.ends_with(".ptx") { "//" } else { ";" };
        let path = folder.join(format!("{:02}-{name}", self.count.replace(self.count.get() + 1)));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, format!("{}{comment} took {seconds:.3} s\n", text())))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
