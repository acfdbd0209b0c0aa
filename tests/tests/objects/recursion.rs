//! Calls that go through long chains of objects.

use polykern::Result;
use polykern::prelude::*;
use polykern_tests::{Plain, Valued, assert_mentions, asynchronous, values_of};

#[memory_space]
struct Wrapper<S: Space = Device> {
    turn: usize,
    inner: DeviceBox<dyn Valued, S>,
}

impl<S: Readable> Valued for Wrapper<S> {
    fn value(&self) -> u64 {
        let mut locals = [0; 4];
        locals[self.turn % 4] = 1;
        let locals = std::hint::black_box(&mut locals);
        self.inner.value() + locals.iter().sum::<u64>()
    }
}

fn chain(queue: &Queue, length: usize) -> Result<DeviceBox<dyn Valued>> {
    let end = queue.copy_to_device("end", Plain(0))?;
    (0..length)
        .try_fold(end, |inner, turn| queue.copy_to_device("wrapper", Wrapper { turn, inner }))
}

#[test]
fn deep_recursion_is_right_or_names_the_stack_setting() -> Result<()> {
    let queue = asynchronous();
    assert_eq!(values_of(&queue, 1, &chain(&queue, 10)?)?, [10]);
    match values_of(&queue, 1, &chain(&queue, 1000)?) {
        Ok(values) => assert_eq!(values, [1000]),
        Err(error) => assert_mentions(&error, &["POLYKERN_STACK"]),
    }
    queue.reserve_stack(24 << 10)?;
    assert_eq!(values_of(&queue, 1, &chain(&queue, 100)?)?, [100]);
    Ok(())
}

#[test]
fn a_chain_longer_than_the_host_stack_is_copied_and_dropped() -> Result<()> {
    let queue = Queue::serial()?;
    let copy = chain(&queue, 50_000)?.deep_copy::<Host>(&queue)?;
    assert_eq!(copy.downcast_ref::<Wrapper>().map(|outermost| outermost.turn), Some(49_999));
    Ok(())
}
