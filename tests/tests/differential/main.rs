//! Generated kernels give the serial back end's bits and panics on every other back end.
//!
//! The build script, in `generator/`, writes them.

mod data;

use data::{Data, ITEMS};
use polykern::prelude::*;
use polykern::{KernelPanic, Result};
use polykern_tests::{Dice, asynchronous};

type Input = [u64; 4];
type Output = [u64; 8];
type Launch = fn(&Data, &Buffer<bool>, &Buffer<Input>, &mut Buffer<Output>) -> Result<()>;

/// A generated kernel.
struct Case {
    seed: u64,
    launch: Launch,
    /// Where its source starts in the generated file.
    line: usize,
    source: &'static str,
}

macro_rules! case {
    ($seed:literal, $module:ident, $line:literal, $source:literal) => {
        Case {
            seed: $seed,
            launch: |data, runs, inputs, out| {
                let crate::Data { queue, table, objects, boxed } = data;
                let items = crate::ITEMS;
                $module::generated(queue, items, runs, inputs, table, objects, objects, boxed, out)
            },
            line: $line,
            source: $source,
        }
    };
}

#[allow(warnings, clippy::all, arithmetic_overflow, unconditional_panic)]
mod kernels {
    use crate::Case;

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

impl Case {
    /// The outputs of a launch in which only some items run, or its panic.
    fn run(&self, data: &Data, runs: &[bool]) -> Result<Result<Vec<Output>, KernelPanic>> {
        let (queue, mut dice) = (&data.queue, Dice(self.seed));
        let inputs = [(); ITEMS].map(|()| [(); 4].map(|()| data::word(&mut dice)));
        let (runs, inputs) = (queue.upload("runs", runs)?, queue.upload("inputs", &inputs)?);
        let mut out = queue.zeros("out", ITEMS)?;
        match (self.launch)(data, &runs, &inputs, &mut out).and_then(|()| queue.synchronize()) {
            Ok(()) => queue.download(&out).map(Ok),
            Err(error) => error.panic().cloned().map(Err).ok_or(error),
        }
    }

    /// Compares the items that end in one launch, and each that panics in a launch of its own.
    /// Returns how many panic, or the first difference.
    fn compare(&self, serial: &Data, other: &Data) -> Result<Result<usize, String>> {
        let mut runs = [true; ITEMS];
        let wanted = loop {
            let wanted = match self.run(serial, &runs)? {
                Ok(outputs) => break outputs,
                Err(panic) => panic,
            };
            let item = wanted.index.expect("an item") as usize;
            runs[item] = false;
            let alone: [bool; ITEMS] = std::array::from_fn(|i| i == item);
            let got = self.run(other, &alone)?.err();
            if got.as_ref() != Some(&wanted) {
                return Ok(Err(format!("   got {got:?}\nwanted {wanted:?}")));
            }
        };
        let got = match self.run(other, &runs)? {
            Ok(outputs) => outputs,
            Err(panic) => return Ok(Err(format!("only here, {panic}"))),
        };
        Ok(match (0..ITEMS).find(|&i| got[i] != wanted[i]) {
            Some(i) => Err(format!("item {i}\n   got {:x?}\nwanted {:x?}", got[i], wanted[i])),
            None => Ok(runs.iter().filter(|&&ran| !ran).count()),
        })
    }

    fn report(&self, problem: &str) {
        println!("seed {} fails: {problem}", self.seed);
        for (number, line) in (self.line..).zip(self.source.lines()) {
            println!("{number:6} {line}");
        }
    }
}

#[test]
fn generated_kernels_agree_with_the_serial_back_end() -> Result<()> {
    let (serial, other) = (Data::new(Queue::serial()?)?, Data::new(asynchronous())?);
    let (mut failed, mut panics) = (Vec::new(), 0);
    for case in kernels::CASES {
        let outcome = case.compare(&serial, &other);
        match outcome.inspect_err(|error| case.report(&error.to_string()))? {
            Ok(count) => panics += count,
            Err(difference) => {
                case.report(&difference);
                failed.push(case.seed);
            }
        }
    }
    let (count, queue) = (kernels::CASES.len(), &other.queue);
    println!("{count} kernels of {ITEMS} items on {queue:?}; {panics} items panic alike");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    Ok(())
}
