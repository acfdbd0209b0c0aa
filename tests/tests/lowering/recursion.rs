//! Functions that call themselves, directly or through objects.

use polykern::Result;
use polykern::prelude::*;
use polykern_tests::{Dice, assert_mentions, failure, gpu, on_every_queue};
use std::hint::black_box;

#[test]
fn functions_recurse_with_their_own_variables() {
    fn split(numbers: &[u32], depth: u32) -> (u64, [u32; 3]) {
        if let [only] = *numbers {
            return (only.into(), [only, depth, 1]);
        }
        let mut copy = [0; 16];
        copy[..numbers.len()].copy_from_slice(numbers);
        copy[..numbers.len()].rotate_left(1);
        let (left, right) = copy[..numbers.len()].split_at(numbers.len() / 2);
        let ((a, first), (b, second)) = (split(left, depth + 1), split(right, depth + 2));
        (a * 3 + b + u64::from(copy[0]), [first[0], second[1], first[2] + second[2]])
    }
    fn ping(n: u32, log: &mut u64) -> u32 {
        *log = log.wrapping_mul(5) + 1;
        if n < 2 {
            n
        } else {
            (0..n % 3 + 1).map(|k| pong(n / 2 - k / 2, f64::from(k), log) as u32).sum()
        }
    }
    #[inline(never)]
    fn pong(n: u32, bias: f64, log: &mut u64) -> f64 {
        let inner = ping(n, log);
        *log = log.wrapping_mul(7) ^ u64::from(inner);
        f64::from(inner) * 1.5 + bias
    }
    fn all(seed: u32) -> [u64; 5] {
        let numbers: [u32; 16] = std::array::from_fn(|k| k as u32 * 7 + seed);
        let ((sum, [a, b, c]), mut log) = (split(&numbers[..1 + seed as usize % 16], 0), 0);
        [sum, a.into(), (b * 100 + c).into(), ping(seed, &mut log).into(), log]
    }
    same_as_host!(all: u32 => [u64; 5], 0..70);
}

#[test]
fn structs_and_many_values_survive_recursive_calls() {
    #[derive(Clone, Copy)]
    struct Step {
        scale: f32,
        is_odd: bool,
        words: [u32; 3],
    }
    struct Tail<T: ?Sized>(u32, T);
    #[inline(never)]
    fn walk(step: Step, tail: &Tail<[u32]>, depth: u32) -> Option<(u64, Step)> {
        let [a, b, c] = step.words;
        if depth == 0 {
            return (a % 3 != 0).then(|| ((tail.0 + tail.1[1] * b).into(), step));
        }
        let next = Step { is_odd: !step.is_odd, words: [b, c, a + depth], ..step };
        let first = walk(next, &Tail(tail.1[0], [a, c]), depth - 1);
        let (sum, last) = walk(step, tail, depth / 2).or(first)?;
        let scale = last.scale * if step.is_odd { 0.5 } else { 3.0 };
        Some((sum * 3 + first.map_or(1, |first| first.0), Step { scale, ..last }))
    }
    fn all(seed: u32) -> [u64; 16] {
        let mut sums: [u64; 16] = std::array::from_fn(|k| k as u64 * u64::from(seed));
        for round in 0..seed % 5 {
            let step = Step { scale: 1.0, is_odd: round == 1, words: [seed, round, 7] };
            if let Some((sum, last)) = walk(step, &Tail(round, [seed, 9]), seed % 6) {
                let found = sum ^ u64::from(last.scale.to_bits() ^ last.words[2]);
                sums = std::array::from_fn(|k| sums[(k + 1) % 16] * 5 + (found >> k));
            }
        }
        sums
    }
    same_as_host!(all: u32 => [u64; 16], 0..90);
}

#[device_polymorphic]
trait Term {
    fn evaluate(&self, point: &[u32; 2]) -> Option<(u32, &dyn Term)>;
    fn mark(&self) -> u32 {
        0
    }
}

#[derive(DeviceValue)]
struct Leaf(u32);

#[memory_space]
struct Swapped<S: Space = Device>(DeviceBox<dyn Term, S>);

#[memory_space]
struct Largest<S: Space = Device>([DeviceBox<dyn Term, S>; 2]);

impl Term for Leaf {
    fn evaluate(&self, &[x, y]: &[u32; 2]) -> Option<(u32, &dyn Term)> {
        assert!(x != 1000, "leaf {} dislikes {x}", self.0);
        let value = (self.0 * x + y) % 101;
        (!value.is_multiple_of(4)).then_some((value, self))
    }

    fn mark(&self) -> u32 {
        self.0
    }
}

impl<S: Readable> Term for Swapped<S> {
    fn evaluate(&self, &[x, y]: &[u32; 2]) -> Option<(u32, &dyn Term)> {
        self.0.evaluate(&[y, x]).map(|(value, leaf)| (value + 1, leaf))
    }
}

impl<S: Readable> Term for Largest<S> {
    fn evaluate(&self, point: &[u32; 2]) -> Option<(u32, &dyn Term)> {
        self.0.iter().filter_map(|term| term.evaluate(point)).max_by_key(|&(value, _)| value)
    }
}

fn tree(queue: &Queue, dice: &mut Dice, depth: u32) -> Result<DeviceBox<dyn Term>> {
    match (depth, dice.below(3)) {
        (0, _) => queue.copy_to_device("leaf", Leaf(dice.below(50) as u32)),
        (_, 0) => queue.copy_to_device("swapped", Swapped(tree(queue, dice, depth - 1)?)),
        _ => {
            let terms = [tree(queue, dice, depth - 1)?, tree(queue, dice, depth / 2)?];
            queue.copy_to_device("largest", Largest(terms))
        }
    }
}

#[kernel]
fn evaluate(#[index] i: usize, term: &dyn Term, #[each] out: &mut [u32; 2]) {
    let point = [i as u32, i as u32 % 7];
    *out = term.evaluate(&point).map_or([0; 2], |(value, leaf)| [value, leaf.mark()]);
}

#[test]
fn a_tree_of_objects_is_walked_and_may_panic() {
    let results = |queue: &Queue, len| {
        let mut out = queue.zeros("out", len)?;
        evaluate(queue, len, &tree(queue, &mut Dice(4), 8)?, &mut out)?;
        queue.download(&out)
    };
    let wanted = results(&Queue::serial().unwrap(), 300).unwrap();
    assert!(wanted.iter().filter(|[value, mark]| value * mark > 0).count() > 250);
    on_every_queue(|queue| {
        assert_eq!(results(queue, 300)?, wanted);
        let error = failure(queue, results(queue, 1001).map(drop));
        assert_mentions(&error, &["at index 1000", "dislikes 1000", "recursion.rs"]);
        _ = queue.synchronize();
        Ok(())
    });
}

#[test]
fn a_stack_overflow_is_a_panic_that_names_the_setting() {
    fn descend(depth: u32) -> u32 {
        let padding = black_box([depth; 20]);
        if depth == 0 { 0 } else { descend(depth - 1) + black_box(padding)[3] % 2 }
    }
    #[kernel]
    fn dive(depth: u32, #[each] out: &mut u32) {
        *out = descend(depth);
    }
    let Some(queue) = gpu() else { return };
    let mut out = queue.zeros("out", 40).unwrap();
    assert_mentions(&failure(&queue, dive(&queue, 40, 1_000_000, &mut out)), &["POLYKERN_STACK"]);
    let mut out = queue.zeros("out", 40).unwrap();
    dive(&queue, 40, 10, &mut out).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [5; 40]);
}
