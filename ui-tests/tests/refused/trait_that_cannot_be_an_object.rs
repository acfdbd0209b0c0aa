use polykern::prelude::*;

#[device_polymorphic]
trait Eos: Clone {
    const GAMMA: f64;
    fn new() -> Self;
    fn mixed(&self, other: &Self) -> f64;
    fn at<T>(&self, x: T) -> f64;
    fn all(&self) -> impl Iterator<Item = f64>;
}

fn main() {}
