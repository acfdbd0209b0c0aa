use polykern::prelude::*;

#[device_polymorphic]
trait Eos {}

#[device_polymorphic]
trait Comparable: PartialEq {}

#[kernel]
fn evaluate(eos: &(dyn Eos + Send)) {}

#[memory_space]
struct Table<S>(Buffer<f64, S>)
where
    S: Readable;

#[memory_space]
struct Constant<S: Space>(f64, std::marker::PhantomData<S>);

fn main() {}
