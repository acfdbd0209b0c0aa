//! A test that holds only if each of several conditions does.
//!
//! A stencil compares `i - 1`, `i` and `i + 1` with one extent. Here that takes one comparison:
//! `i - 1` with the extent less 2. It is stricter only where the three wrap round to zero.

use crate::llvm::{Builder, Comparison, Opcode, Type, Value};
use std::collections::HashSet;

#[derive(Default)]
pub struct Conjunction {
    seen: HashSet<(Value, bool)>,
    ranges: Vec<Range>,
    /// Each with the value that it must have.
    others: Vec<(Value, bool)>,
}

/// Says that `base + offset` is below `limit` for each offset from `low` to `high`.
struct Range {
    base: Value,
    limit: Value,
    low: i32,
    high: i32,
}

impl Conjunction {
    /// Adds that `condition` is `wanted`. It may be poison if one that was added earlier fails.
    pub fn require(&mut self, condition: Value, wanted: bool) {
        use Comparison::*;
        if !self.seen.insert((condition, wanted)) {
            return;
        }
        let is =
            |index: usize, value: bool| condition.operand(index) == Value::int(1, value.into());
        let parts = match (condition.opcode(), wanted) {
            (Opcode::And, true) | (Opcode::Or, false) => [0, 1],
            (Opcode::Select, true) if is(2, false) => [0, 1],
            (Opcode::Select, false) if is(1, true) => [0, 2],
            (Opcode::Compare, _) if condition.operand(0).ty() == Type::int(64) => {
                let [left, right] = [0, 1].map(|index| condition.operand(index));
                return match (condition.comparison(), wanted) {
                    (Some(UnsignedLess), true) | (Some(UnsignedAtLeast), false) => {
                        self.below(left, right)
                    }
                    (Some(UnsignedGreater), true) | (Some(UnsignedAtMost), false) => {
                        self.below(right, left)
                    }
                    _ => self.others.push((condition, wanted)),
                };
            }
            _ => return self.others.push((condition, wanted)),
        };
        parts.into_iter().for_each(|index| self.require(condition.operand(index), wanted));
    }

    fn below(&mut self, index: Value, limit: Value) {
        let added = index.is(Opcode::Add).then(|| index.operand(1).as_number()).flatten();
        let (base, offset) = match added.and_then(|it| i32::try_from(it.cast_signed()).ok()) {
            Some(offset) => (index.operand(0), offset),
            None => (index, 0),
        };
        match self.ranges.iter_mut().find(|it| (it.base, it.limit) == (base, limit)) {
            Some(range) => {
                (range.low, range.high) = (range.low.min(offset), range.high.max(offset))
            }
            None => self.ranges.push(Range { base, limit, low: offset, high: offset }),
        }
    }

    /// The test, which is never poison.
    pub fn build(self, at: &Builder) -> Value {
        let number = |it: i64| Value::int(64, it.cast_unsigned());
        let ranges = self.ranges.into_iter().map(|Range { base, limit, low, high }| {
            let span = number(i64::from(high) - i64::from(low));
            let is_long = at.compare(Comparison::UnsignedGreater, limit, span);
            let room = at.select(is_long, at.binary(Opcode::Sub, limit, span), number(0));
            let first = at.binary(Opcode::Add, base, number(low.into()));
            (at.compare(Comparison::UnsignedLess, first, room), true)
        });
        ranges.chain(self.others).fold(Value::int(1, 1), |all, (condition, wanted)| {
            let holds =
                at.binary(Opcode::Xor, at.freeze(condition), Value::int(1, (!wanted).into()));
            at.binary(Opcode::And, all, holds)
        })
    }
}
