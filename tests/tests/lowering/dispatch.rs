//! Calls through trait objects and function pointers, wherever those come from.

use polykern::prelude::*;
use polykern_tests::on_every_queue;
use std::any::Any;
use std::cell::Cell;
use std::hint::black_box;

#[device_polymorphic]
trait Coded {
    fn code(&self) -> u64;
}

#[device_polymorphic]
trait Weighed {
    fn weight(&self) -> u64;
}

/// With two supertraits, one upcast has to load another vtable.
#[device_polymorphic]
trait Step: Coded + Weighed {
    fn apply(&self, x: u64) -> u64;

    /// No kernel calls this, though it has the signature of a method that they do.
    fn print(&self, x: u64) -> u64 {
        println!("{x}");
        x
    }
}

#[derive(DeviceValue, Clone, Copy)]
struct Affine<const N: usize>([u32; N]);

impl<const N: usize> Coded for Affine<N> {
    fn code(&self) -> u64 {
        N as u64
    }
}

impl<const N: usize> Weighed for Affine<N> {
    fn weight(&self) -> u64 {
        self.0.iter().map(|&n| u64::from(n)).sum()
    }
}

impl<const N: usize> Step for Affine<N> {
    fn apply(&self, x: u64) -> u64 {
        self.0.iter().fold(x ^ N as u64, |x, &n| x.wrapping_mul(3).wrapping_add(n.into()))
    }
}

#[inline(never)]
fn out_of_line(steps: &[&dyn Step], x: u64) -> u64 {
    steps.iter().fold(x, |x, step| step.apply(x))
}

/// Uses `step(i)` in each way that the link step treats differently.
#[inline(always)]
fn routes<'a>(i: usize, len: usize, step: impl Fn(usize) -> &'a dyn Step) -> [u64; 8] {
    let (own, x) = (step(i), i as u64);
    let on_stack = Affine([i as u32; 4]);
    let either: &dyn Step = if i.is_multiple_of(2) { own } else { &on_stack };
    let heaviest = (0..i).map(&step).max_by_key(|step| step.weight() % 7);
    [
        (0..32).fold(x, |x, _| own.apply(x)),
        (0..len).fold(x, |x, j| step(j).apply(x)),
        either.apply(x),
        heaviest.map_or(0, |step| step.apply(x)),
        out_of_line(&[own, &on_stack, step(0)], x),
        (own as &dyn Coded).code() + 100 * (own as &dyn Weighed).weight(),
        black_box(black_box(either) as &dyn Weighed).weight(),
        (size_of_val(own) + 100 * size_of_val(black_box(either)) + align_of_val(own)) as u64,
    ]
}

#[test]
fn stored_objects_are_called_by_every_route() {
    #[kernel]
    fn take_routes(#[index] i: usize, steps: &DeviceVec<dyn Step>, #[each] out: &mut [u64; 8]) {
        *out = routes(i, steps.len(), |j| &steps[j]);
    }
    on_every_queue(|queue| {
        let (mut steps, mut host) = (DeviceVec::<dyn Step>::builder(), Vec::<Box<dyn Step>>::new());
        for n in 0..9 {
            macro_rules! push {
                ($($len:literal)*) => {$(
                    steps.push(Affine([n; $len]));
                    host.push(Box::new(Affine([n; $len])));
                )*};
            }
            push!(2 0 1 3 11);
        }
        let (len, mut out) = (host.len(), queue.zeros("out", host.len())?);
        take_routes(queue, len, &steps.build(queue, "steps")?, &mut out)?;
        let wanted: Vec<_> = (0..len).map(|i| routes(i, len, |j| &*host[j])).collect();
        assert_eq!(queue.download(&out)?, wanted);
        assert_eq!(host[0].print(1), 1);
        Ok(())
    });
}

#[device_polymorphic]
trait Tiny {
    fn of(&self, x: u32) -> u32;
}

#[derive(DeviceValue)]
struct Rule<const K: u32>(u32);

impl<const K: u32> Tiny for Rule<K> {
    fn of(&self, x: u32) -> u32 {
        match K {
            0 => x ^ self.0,
            1 => x.wrapping_mul(self.0),
            2 => x.max(self.0),
            3 => x.wrapping_sub(self.0),
            _ => (x >> 1) | self.0,
        }
    }
}

/// These methods are selected where threads differ, and found by bits where they agree.
#[test]
fn tiny_methods_are_called_in_each_form() {
    #[kernel]
    fn apply(#[index] i: usize, rules: &DeviceVec<dyn Tiny>, #[each] out: &mut [u32; 2]) {
        *out = [rules[i].of(i as u32 * 9), (0..40).fold(i as u32, |x, j| rules[2 * j].of(x))];
    }
    let results = |queue: &Queue| {
        let (mut rules, mut out) = (DeviceVec::<dyn Tiny>::builder(), queue.zeros("out", 100)?);
        for n in (1..200).step_by(10) {
            rules.push(Rule::<0>(n));
            rules.push(Rule::<1>(n + 2));
            rules.push(Rule::<2>(n * 3));
            rules.push(Rule::<3>(n + 6));
            rules.push(Rule::<4>(n % 8));
        }
        apply(queue, 100, &rules.build(queue, "rules")?, &mut out)?;
        queue.download(&out)
    };
    let wanted = results(&Queue::serial().unwrap()).unwrap();
    assert_eq!([wanted[1][0], wanted[2][0], wanted[3][0]], [27, 18, 20]);
    on_every_queue(|queue| results(queue).map(|got| assert_eq!(got, wanted)));
}

#[test]
fn function_pointers_and_closures_are_called() {
    static TABLE: [fn(u32) -> u32; 3] = [|x| x + 1, u32::reverse_bits, u32::isqrt];
    fn call(x: u32) -> [u32; 3] {
        let mut total = 0;
        let closures: [&mut dyn FnMut(u32) -> u32; 2] = [&mut |y| y * x, &mut |y| {
            total += y;
            total
        }];
        let sum = black_box(closures).into_iter().map(|closure| closure(3) + closure(4)).sum();
        let maybe = black_box(Some(TABLE[0]).filter(|_| x > 2));
        [TABLE[x as usize % 3](x), sum, maybe.map_or(0, |function| function(x))]
    }
    same_as_host!(call: u32 => [u32; 3], 0..9);
}

#[test]
fn boxed_objects_are_downcast_and_dropped() {
    struct Noisy<'a>(&'a Cell<u32>, u32);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() * 10 + self.1);
        }
    }
    fn boxes(x: u32) -> [u32; 2] {
        let log = Cell::new(0);
        let (first, second) = (Noisy(&log, 1), Noisy(&log, 2));
        let called: Box<dyn FnOnce() -> u32> = Box::new(move || black_box(&first).1 + x);
        let unused: Box<dyn FnOnce() -> u32> = Box::new(move || black_box(&second).1);
        let mut list = black_box([called, unused]);
        list.rotate_left(x as usize % 2);
        let [called, unused] = list;
        let result = called();
        drop(unused);
        let any: Box<dyn Any> = if x.is_multiple_of(3) { Box::new(x) } else { Box::new(1.5) };
        [result + black_box(any).downcast::<u32>().map_or(1000, |x| *x), log.get()]
    }
    same_as_host!(boxes: u32 => [u32; 2], 0..6);
}
