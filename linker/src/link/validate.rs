//! Refuses code that cannot run on a GPU, before LLVM aborts on it.

use super::graph::CallGraph;
use super::load::symbols::{self, Formatters};
use super::load::{Item, Program, Records};
use super::lower::assembly;
use crate::llvm::{Kind, Module, Value};
use anyhow::{Error, Result, anyhow};
use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Write;

/// The driver supplies these.
const PROVIDED: [&str; 2] = ["malloc", "free"];
/// The refusals that one build reports.
const SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Fault {
    System,
    ThreadLocal,
    MutableStatic,
    CyclicStatic,
    Assembly,
    HostInstruction,
    Foreign,
}

struct Refusal {
    kernel: usize,
    symbol: String,
    fault: Fault,
}

/// All that a program's kernels reach and may not.
pub struct Refusals {
    list: Vec<Refusal>,
    /// The functions that calls through pointers can reach.
    dispatched: HashSet<String>,
}

pub fn check(module: &Module, records: &Records, dispatched: HashSet<String>) -> Option<Refusals> {
    let graph = CallGraph::new(module);
    let mut faults: HashMap<Value, Vec<(Value, Fault)>> = HashMap::new();
    let (mut list, mut variables) = (Vec::new(), HashMap::new());
    for (kernel, record) in records.kernels.iter().enumerate() {
        for function in graph.reachable(&[module.get(&record.symbol)?]) {
            let found =
                faults.entry(function).or_insert_with(|| faults_in(function, &mut variables));
            let refusal =
                |&(global, fault): &(Value, _)| Refusal { kernel, symbol: global.name(), fault };
            list.extend(found.iter().map(refusal));
        }
    }
    list.sort_by_key(|refusal| (refusal.kernel, refusal.fault));
    (!list.is_empty()).then_some(Refusals { list, dispatched })
}

type Verdicts = HashMap<Value, Option<(Value, Fault)>>;

fn faults_in(function: Value, variables: &mut Verdicts) -> Vec<(Value, Fault)> {
    if function.is_declaration() {
        let name = function.name();
        let fault = match name.strip_prefix("llvm.") {
            Some(rest) if rest.starts_with("x86.") || rest.starts_with("aarch64.") => {
                Fault::HostInstruction
            }
            Some(_) => return Vec::new(),
            None if PROVIDED.contains(&name.as_str()) => return Vec::new(),
            None if name.starts_with(assembly::REFUSED) => Fault::Assembly,
            None if symbols::is_in_std(&symbols::path(&name)) => Fault::System,
            None => Fault::Foreign,
        };
        return vec![(function, fault)];
    }
    let mut globals = Vec::new();
    for operand in function.instructions().into_iter().flat_map(Value::operands) {
        operand.globals_within(&mut globals);
    }
    globals.into_iter().filter_map(|global| variable_fault(global, variables)).collect()
}

fn variable_fault(variable: Value, verdicts: &mut Verdicts) -> Option<(Value, Fault)> {
    if variable.kind() != Kind::Variable || variable.name().starts_with("polykern_shared") {
        return None;
    }
    let Some(initializer) = variable.initializer() else {
        let fault =
            if variable.is_thread_local() { Fault::ThreadLocal } else { Fault::MutableStatic };
        return Some((variable, fault));
    };
    if let Some(&verdict) = verdicts.get(&variable) {
        return verdict;
    }
    // This stands only while the search is below the variable.
    verdicts.insert(variable, Some((variable, Fault::CyclicStatic)));
    let mut parts = Vec::new();
    initializer.globals_within(&mut parts);
    let verdict = parts.into_iter().find_map(|part| variable_fault(part, verdicts));
    verdicts.insert(variable, verdict);
    verdict
}

impl Refusals {
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|refusal| refusal.symbol.as_str())
    }

    /// Words the first fault of each kernel. Call chains come from `program`, as
    /// it was before our inlining.
    pub fn explain(mut self, program: &Program) -> Error {
        self.list.dedup_by_key(|refusal| refusal.kernel);
        self.describe(program).map_or_else(|error| error, |text| anyhow!("{}", text.trim_end()))
    }

    fn describe(&self, program: &Program) -> Result<String> {
        let (records, entries, vtables) = program.records()?;
        let mut text = String::new();
        for refusal in self.list.iter().take(SHOWN) {
            let (kernel, path) =
                (&records.kernels[refusal.kernel].name, symbols::path(&refusal.symbol));
            let (cause, cure) = refusal.fault.words(&path);
            writeln!(text, "kernel `{kernel}` cannot run on a GPU: {cause}")?;
            for step in self.chain(program, entries[refusal.kernel], &vtables, &refusal.symbol)? {
                writeln!(text, "    {step}")?;
            }
            writeln!(text, "  help: {cure}\n")?;
        }
        if let Some(more @ 1..) = self.list.len().checked_sub(SHOWN) {
            writeln!(text, "{more} more kernels cannot run on a GPU")?;
        }
        Ok(text)
    }

    /// The shortest way from `entry` to `symbol`, or else from a stored object's method.
    fn chain(
        &self,
        program: &Program,
        entry: Item,
        vtables: &[Item],
        symbol: &str,
    ) -> Result<Vec<String>> {
        let mut came_from = HashMap::from([(entry, None)]);
        let (mut pending, mut vtables) = (VecDeque::from([entry]), vtables.iter());
        while let Some(item) = pending.pop_front().or_else(|| vtables.next().copied()) {
            if name_of(item.value) == symbol {
                return Ok(steps(item, &came_from));
            }
            if !item.value.is_global() {
                continue;
            }
            for used in program.references(item, Formatters::Linked)? {
                let target = used.target.value;
                let is_idle_method = item.value.kind() == Kind::Variable
                    && target.is_function()
                    && !self.dispatched.contains(&target.name());
                if !is_idle_method && !came_from.contains_key(&used.target) {
                    came_from.insert(used.target, Some((item, used.at)));
                    pending.push_back(used.target);
                }
            }
        }
        Ok(Vec::new())
    }
}

fn name_of(value: Value) -> String {
    if value.kind() == Kind::Assembly { assembly::refused_name(value) } else { value.name() }
}

/// One line for each function on the way to `last`, with the line that leads on.
fn steps(last: Item, came_from: &HashMap<Item, Option<(Item, Option<Value>)>>) -> Vec<String> {
    let (mut lines, mut item) = (vec![symbols::path(&name_of(last.value))], last);
    while let Some(&Some((user, at))) = came_from.get(&item) {
        if let Some(at) = at {
            let is_users = |(file, line): &(String, u32)| *line != 0 && !is_library_file(file);
            let place = at.source_lines().into_iter().find(is_users);
            let place = place.map_or(String::new(), |(file, line)| format!(", at {file}:{line}"));
            lines.push(format!("{}{place}", symbols::path(&user.value.name())));
        }
        item = user;
    }
    let is_plumbing = |line: &String| {
        ["polykern::", "core::ops::function::"]
            .iter()
            .any(|p| line.trim_start_matches('<').starts_with(p))
    };
    lines.reverse();
    let plumbing = lines[..lines.len() - 1].iter().take_while(|line| is_plumbing(line)).count();
    let arrow =
        |(index, line)| if index == 0 { format!("in {line}") } else { format!("-> {line}") };
    lines.into_iter().skip(plumbing).enumerate().map(arrow).collect()
}

fn is_library_file(file: &str) -> bool {
    file.starts_with("/rustc/") || file.starts_with("library/") || file.contains("/rustlib/src/")
}

impl Fault {
    /// The cause and the cure.
    fn words(self, path: &str) -> (String, &'static str) {
        match self {
            Self::System if path.starts_with("std::io::stdio::") => (
                format!("it prints with `{path}`"),
                "write the values to a buffer and print them on the host, or put them in a `panic!`",
            ),
            Self::System => (
                format!("it calls `{path}`, which needs the operating system"),
                "do I/O, locking and timing on the host; threads of a kernel share data through atomics",
            ),
            Self::ThreadLocal => (
                format!("it uses the thread-local `{path}`"),
                "use a local variable, or pass the value as an argument; a `HashMap` needs a hasher \
                 other than `RandomState`",
            ),
            Self::MutableStatic => (
                format!(
                    "it uses the static `{path}`, which can change, so the GPU cannot have a copy"
                ),
                "pass the value as an argument, or keep it in a buffer",
            ),
            Self::CyclicStatic => (
                format!("the static `{path}` refers to itself, directly or through other statics"),
                "link the entries by index instead of by reference",
            ),
            Self::Assembly => (
                "it contains assembly for the host's processor".into(),
                "write it in Rust, or turn off the feature of the crate that adds it",
            ),
            Self::HostInstruction => (
                format!("it uses `{path}`, an instruction of the host's processor"),
                "use scalar code, or turn on the crate's feature for portable maths",
            ),
            Self::Foreign => (
                format!("it calls `{path}`, which is not written in Rust"),
                "call it on the host and pass the result, or use a Rust version of it",
            ),
        }
    }
}
