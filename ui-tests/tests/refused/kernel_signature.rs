use polykern::prelude::*;

#[kernel(fast)]
async fn total(#[index] i: usize, #[index] j: usize, prices: &'static [f32]) -> f32 {
    prices[i + j]
}

fn main() {}
