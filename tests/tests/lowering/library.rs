//! The parts of the standard library that need no operating system.

use polykern_tests::Dice;
use std::collections::{BTreeMap, BinaryHeap};
use std::fmt::Write;
use std::hint::{black_box, spin_loop};
use std::rc::Rc;
use std::sync::atomic::{Ordering, compiler_fence};

#[test]
fn slices_sort_search_and_compare() {
    fn shuffle(seed: u64) -> [u64; 4] {
        let mut dice = Dice(seed);
        let mut numbers = [0u8; 40].map(|_| dice.below(9) as u8);
        let len = 1 + dice.below(20);
        let (left, right) = (&numbers[..len], &numbers[20..20 + len]);
        let (order, equal) = (left.cmp(right), left[..len / 8] == right[..len / 8]);
        numbers.copy_within(..len, 3);
        numbers.sort_unstable();
        let sum = numbers.iter().zip(1..).map(|(&n, weight)| u64::from(n) * weight).sum();
        [order as u64, equal.into(), sum, numbers.partition_point(|&n| n < 4) as u64]
    }
    same_as_host!(shuffle: u64 => [u64; 4], 0..100);
}

#[test]
fn constants_and_statics_are_copied() {
    struct Entry {
        name: &'static str,
        next: Option<&'static Entry>,
        weight: u16,
    }
    static LAST: Entry = Entry { name: "größe", next: None, weight: 7 };
    static ENTRIES: [Entry; 2] = [
        Entry { name: "a", next: Some(&LAST), weight: 1 },
        Entry { name: "42", next: None, weight: 2 },
    ];
    fn look_up(i: u32) -> u32 {
        let entry = &ENTRIES[i as usize % 2];
        let entry = entry.next.filter(|_| i > 1).unwrap_or(entry);
        let word = match i {
            0 => "zero",
            1 => "one",
            2 => "two",
            3 => "three",
            _ => "many",
        };
        let letters: u32 = entry.name.chars().chain(word.chars()).map(u32::from).sum();
        letters * u32::from(entry.weight) + entry.name.parse().unwrap_or(0)
    }
    same_as_host!(look_up: u32 => u32, 0..6);
}

#[test]
fn large_values_are_moved_and_filled() {
    fn shift<T: Copy + From<u8> + Into<u64>, const N: usize>(n: usize) -> u64 {
        let mut values: [T; N] = black_box(std::array::from_fn(|i| T::from(i as u8)));
        values.copy_within(n % 7..N / 2 + n, 3);
        values[..n].fill(T::from(0));
        black_box(values).into_iter().zip(1..).map(|(value, weight)| value.into() * weight).sum()
    }
    fn all(n: usize) -> [u64; 4] {
        let mut odd = black_box(Aligned(std::array::from_fn(|i| i as u8)));
        odd.0.copy_within(..70 + n, 8);
        odd.0[..n].fill(n as u8);
        let bytes = black_box(odd).0.into_iter().zip(1..).map(|(b, w)| u64::from(b) * w).sum();
        [shift::<u32, 30>(n), shift::<u32, 101>(n), shift::<u64, 70>(n), bytes]
    }
    #[repr(align(8))]
    struct Aligned([u8; 96]);
    same_as_host!(all: usize => [u64; 4], 0..12);
}

#[test]
fn hints_change_nothing() {
    fn hinted(x: u32) -> u32 {
        spin_loop();
        compiler_fence(Ordering::SeqCst);
        black_box([x, 2])[black_box(0)] + 1
    }
    same_as_host!(hinted: u32 => u32, 0..3);
}

#[test]
fn collections_use_the_devices_heap() {
    #[repr(align(256))]
    struct Aligned(u64);

    fn collect(seed: u64) -> [u64; 5] {
        let mut dice = Dice(seed);
        let grown: Vec<u64> = (0..50).map(|_| dice.bits() >> 56).filter(|n| n % 3 != 0).collect();
        let map: BTreeMap<_, _> = grown.iter().copied().zip(0u64..).collect();
        let top = grown.iter().copied().collect::<BinaryHeap<_>>().pop().unwrap_or(0);
        let zeroed = black_box(vec![0u64; 1 + dice.below(30)]);
        let mut aligned = black_box(vec![Aligned(seed)]);
        aligned.extend((0..5).map(Aligned));
        let shared = Rc::new(aligned);
        let misalignment = black_box(Rc::clone(&shared).as_ptr()).addr() as u64 % 256;
        [map.values().sum(), top, zeroed.iter().sum(), misalignment, shared[0].0 + shared[5].0]
    }
    same_as_host!(collect: u64 => [u64; 5], 0..64);
}

#[test]
fn kernels_can_format_text_themselves() {
    fn text(n: i32) -> [u8; 24] {
        let mut text = String::new();
        write!(text, "{n:>5}|{n:#x}|{:?}", Some(n % 2 == 0)).unwrap();
        std::array::from_fn(|at| text.as_bytes().get(at).copied().unwrap_or(0))
    }
    same_as_host!(text: i32 => [u8; 24], [0, 7, 255, 1234]);
}
