//! The large problem of `examples/xsbench`, with each search as a trait object.

#[expect(dead_code, reason = "it tries every kernel, not only the example's choice")]
#[path = "../../../examples/xsbench/lookup/mod.rs"]
mod lookup;

use lookup::library::{Library, Tables};
use lookup::search::GridSearch;
use lookup::{LOOKUPS, Method, crowded, look_up, materials, roomy};
use polykern::prelude::*;
use polykern_bench::{checksum, median_round, report, wall_us};

const CASES: [(&str, Method); 3] = [
    ("xsbench", Method::Unionized),
    ("xsbench/hash", Method::Hash),
    ("xsbench/nuclide", Method::Nuclide),
];

#[kernel]
fn unlimited(#[index] i: usize, search: &dyn GridSearch, data: &Library, #[each] out: &mut u8) {
    *out = look_up(i, search, data);
}

/// Like the baseline, it takes the best of its limits on registers.
fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let tables = Tables::generate(materials::LARGE);
    let library = tables.upload(&queue)?;
    for (case, method) in CASES {
        let search = method.build(&queue, &library, &tables)?;
        let mut best = (f64::INFINITY, f64::NAN);
        for implementation in ["polykern-64", "polykern-80", "polykern-unlimited"] {
            let mut out = queue.zeros::<u8>("largest cross section", LOOKUPS)?;
            queue.synchronize()?;
            let time = median_round(|| {
                wall_us(&queue, || match implementation {
                    "polykern-64" => crowded(&queue, LOOKUPS, &search, &library, &mut out),
                    "polykern-80" => roomy(&queue, LOOKUPS, &search, &library, &mut out),
                    _ => unlimited(&queue, LOOKUPS, &search, &library, &mut out),
                })
            })?;
            let sum = checksum(&queue.download(&out)?);
            report(case, implementation, time, sum);
            best = if time < best.0 { (time, sum) } else { best };
        }
        report(case, "polykern", best.0, best.1);
    }
    Ok(())
}
