//! What tracing costs when it is off, and what it adds to `examples/shock_tube`.

#[path = "../../../examples/shock_tube/eos.rs"]
#[allow(dead_code)]
mod eos;
#[path = "../../../examples/shock_tube/problem.rs"]
mod problem;
#[path = "../../../examples/shock_tube/solver.rs"]
mod solver;

use polykern::prelude::*;
use polykern::{Result, trace};
use polykern_bench::{median, median_round, report, wall_us};
use problem::{IMPACT, SOD};
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

const LAUNCHES: usize = 20_000;
/// A launch passes four checks. A range is such a check with a little more around it.
const HOOKS: usize = 4;
/// The example's default.
const CELLS: usize = 1000;
const ROUNDS: usize = 9;

#[kernel]
fn touch(#[each] y: &mut f32) {
    *y = 1.0;
}

fn main() -> Result<()> {
    let queue = Queue::from_env()?;
    if env::args().any(|argument| argument == "--solve") {
        return solve(&queue);
    }
    assert!(!trace::is_on(), "unset POLYKERN_LOG and POLYKERN_TRACE");
    off(&queue)?;
    on();
    Ok(())
}

/// The difference between two builds would be lost in a launch's own noise, so the
/// checks are timed alone.
fn off(queue: &Queue) -> Result<()> {
    let mut y = queue.zeros::<f32>("y", 256)?;
    let launches = median_round(|| {
        wall_us(queue, || (0..LAUNCHES).try_for_each(|_| touch(queue, 256, &mut y)))
    })?;
    let hooks = median_round(|| {
        let start = Instant::now();
        (0..LAUNCHES * HOOKS).for_each(|_| drop(black_box(trace::range(black_box("off")))));
        Ok(start.elapsed().as_secs_f64() * 1e6)
    })?;
    report("tracing/off", "polykern", hooks / LAUNCHES as f64, 0.0);
    report("tracing/off", "launch", launches / LAUNCHES as f64, 0.0);
    Ok(())
}

fn solve(queue: &Queue) -> Result<()> {
    let start = Instant::now();
    let cells = [SOD.solve(queue, CELLS)?, IMPACT.solve(queue, CELLS)?].concat();
    let time = start.elapsed().as_secs_f64() * 1e6;
    println!("{time} {}", cells.iter().map(|cell| cell.density()).sum::<f64>());
    Ok(())
}

/// The microseconds of a whole process and of its solver, and its checksum.
fn run(trace: &Path) -> [f64; 3] {
    let mut command = Command::new(env::current_exe().unwrap());
    let start = Instant::now();
    let output = command.arg("--solve").env("POLYKERN_TRACE", trace).output().unwrap();
    let time = start.elapsed().as_secs_f64() * 1e6;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let (solver, checksum) = printed.trim().split_once(' ').unwrap();
    [time, solver.parse().unwrap(), checksum.parse().unwrap()]
}

fn on() {
    let file = env::temp_dir().join(format!("polykern-bench-{}.json", std::process::id()));
    // The two take turns, after one run each that fills the driver's cache.
    let rounds: Vec<_> = (0..=ROUNDS).map(|_| [run(&file), run(Path::new(""))]).collect();
    let kernels = fs::read_to_string(&file).unwrap().matches("\"queue.kernel\"").count();
    fs::remove_file(file).unwrap();
    assert_eq!(kernels, SOD.steps(CELLS).0 + IMPACT.steps(CELLS).0);
    for (part, case) in ["tracing/on/process", "tracing/on/solver"].into_iter().enumerate() {
        for (side, implementation) in ["polykern", "untraced"].into_iter().enumerate() {
            let time = median(rounds[1..].iter().map(|round| round[side][part]).collect());
            report(case, implementation, time, rounds[ROUNDS][side][2]);
        }
    }
}
