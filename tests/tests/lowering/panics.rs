//! A kernel's panic has the message and the place that the host's would have.

use polykern::prelude::*;
use polykern::{KernelPanic, Result};
use polykern_tests::{failure, on_every_queue};
use std::cell::RefCell;
use std::hint::black_box;

const CASES: u32 = 18;

#[track_caller]
#[inline(never)]
fn blame_the_caller(reason: &str) {
    panic!("blamed for {reason}");
}

fn fail(case: u32, x: f32, numbers: &[i64]) {
    let (n, words) = (numbers.len(), ["zero", "one", "two", "three"]);
    match case {
        0 => _ = black_box(numbers[n + 4]),
        1 => _ = black_box(&numbers[2..n + 1]),
        2 => _ = black_box(numbers[0] / (numbers[1] - 2)),
        3 => assert!(x < 0.0, "x is {x}"),
        4 => assert!(x < 0.0),
        5 => assert_eq!(numbers[0], numbers[2]),
        6 => assert_ne!(x, 1.25, "with {n} numbers and {}", words[n]),
        7 => _ = black_box(numbers.get(n).unwrap()),
        8 => _ = black_box(numbers.get(n).expect("one more")),
        9 => _ = black_box(numbers.binary_search(&0).unwrap()),
        10 => panic!("{:8.3}|{:<+6}|{:#06x}|{:e}|{:?}", f64::from(x), numbers[0], n as u8, x, 'é'),
        11 => panic!("{x:*^width$.n$} {0} {0:?} {1}", words[n], n > 2, width = 4 * n),
        12 => panic!("{} {}", i128::from(numbers[0]) << 100, u128::MAX - n as u128),
        13 => unreachable!("case {}", &&case),
        14 => blame_the_caller(words[n - 1]),
        15 => [0; 2].copy_from_slice(numbers),
        16 => todo!(),
        _ => {
            let cell = black_box(RefCell::new(x));
            let _first = cell.borrow_mut();
            assert!(cell.try_borrow().is_ok(), "{{still}} borrowed: {}", format_args!("{n}!"));
        }
    }
}

#[kernel]
fn failing(#[index] i: usize, case: u32, x: f32, numbers: &[i64]) {
    if i == 77 {
        fail(case, x, numbers);
    }
}

fn panic_of(queue: &Queue, case: u32) -> Result<KernelPanic> {
    let numbers = queue.upload("numbers", &[-7i64, 2, 30])?;
    let error = failure(queue, failing(queue, 100, case, 1.25, &numbers));
    Ok(error.panic().unwrap_or_else(|| panic!("case {case}: {error}")).clone())
}

#[test]
fn messages_and_places_match_the_hosts() {
    let host = Queue::serial().unwrap();
    let wanted: Vec<_> = (0..CASES).map(|case| panic_of(&host, case).unwrap()).collect();
    assert_eq!(wanted[0].message, "index out of bounds: the len is 3 but the index is 7");
    assert_eq!((wanted[3].message.as_str(), wanted[3].index), ("x is 1.25", Some(77)));
    on_every_queue(|queue| {
        for (case, wanted) in (0..).zip(&wanted) {
            assert_eq!(&panic_of(queue, case)?, wanted, "case {case}");
        }
        Ok(())
    });
}

#[test]
fn a_gpu_names_the_types_that_it_cannot_print() {
    #[derive(Debug)]
    struct Point(#[allow(dead_code)] f32);

    #[kernel]
    fn complain(x: f32) {
        panic!("{:?} has {x}", Point(x));
    }
    on_every_queue(|queue| {
        let error = failure(queue, complain(queue, 1, 2.0));
        let message = &error.panic().unwrap().message;
        let end = if queue.backend().is_gpu() { "::Point> has 2" } else { "Point(2.0) has 2" };
        assert!(message.ends_with(end), "{message}");
        Ok(())
    });
}

#[test]
fn a_long_message_keeps_its_start() {
    #[kernel]
    fn ramble(text: &[u8]) {
        panic!("said {}", str::from_utf8(text).unwrap_or(""));
    }
    on_every_queue(|queue| {
        let error = failure(queue, ramble(queue, 1, &queue.upload("text", &[b'a'; 5000])?));
        let message = &error.panic().unwrap().message;
        assert!(message.starts_with(&format!("said {}", "a".repeat(1000))), "{message}");
        assert_eq!(message.ends_with('…'), queue.backend().is_gpu());
        Ok(())
    });
}
