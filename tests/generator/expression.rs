//! Expressions of primitive types. None shows the sign or the payload of a NaN.
//!
//! In a template, `$T` is its type, and each other `$` is a new operand:
//!
//! | Letter | Operand |
//! |---|---|
//! | `a`, `k` | an expression, or a constant, of that type |
//! | `s` | a constant that it can be shifted by |
//! | `b`, `u` | a `bool`, a `u32` |
//! | `n`, `i`, `f` | any number, integer or float |
//! | `x`, `j` | a number, or an integer, whose type is the same throughout the template |

use crate::program::{FLOATS, Program, Type};

#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "$a.wrapping_add($a)", "$a.wrapping_sub($a)", "$a.wrapping_mul($a)", "$a.wrapping_neg()",
    "$a.wrapping_mul($k).wrapping_add($a)", "($a & $a)", "($a | $a)", "($a ^ $a)", "(!$a)",
    "$a.wrapping_shl($u)", "$a.wrapping_shr($u)", "($a << $s)", "($a >> $s)", "(($a >> $s) & $k)",
    "$a.unbounded_shl($u % 140)", "$a.unbounded_shr($u % 140)", "$a.rotate_left($u)",
    "$a.rotate_right($u)", "$a.rotate_left($s)", "$a.swap_bytes()", "$a.reverse_bits()",
    "($a.count_ones() as $T)", "($a.leading_zeros() as $T)", "($a.trailing_zeros() as $T)",
    "$a.saturating_add($a)", "$a.saturating_sub($a)", "$a.saturating_mul($a)", "$a.min($a)",
    "$a.max($a)", "($a.abs_diff($a) as $T)", "$a.midpoint($a)", "$a.wrapping_pow($u % 5)",
    "$a.checked_add($a).unwrap_or($a)", "$a.checked_mul($a).unwrap_or($a)",
    "$a.checked_div($a).unwrap_or($k)", "$a.checked_rem($a).unwrap_or($k)",
    "$a.wrapping_div($k | 1)", "$a.wrapping_rem_euclid($k | 1)", "($n as $T)", "($n as $T)",
    "($b as $T)", "($x.partial_cmp(&$x).map_or(2, |order| order as i8) as $T)",
    "$T::try_from($i).unwrap_or($k)", "(if $b { $a } else { $a })",
    "((($a as i128).wrapping_mul($a as i128) >> ($T::BITS % 128)) as $T)",
];

#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "($a + $a)", "($a - $a)", "($a * $a)", "($a / $a)", "($a * $a + $a)", "($a - $a * $a)",
    "($a / $k)", "($a % $a)", "(-$a)", "$a.abs()", "$a.abs().sqrt()", "$a.sqrt().recip()",
    "$a.mul_add($a, $a)", "$a.floor()", "$a.ceil()", "$a.round()", "$a.round_ties_even()",
    "$a.trunc()", "$a.fract()", "$a.signum()", "$a.clamp(-2.5, 100.0)", "$a.next_up()",
    // Adding zero hides which zero is the lesser.
    "($a.min($a) + 0.0)", "($a.max($a) + 0.0)", "$a.copysign($i as $T)", "($n as $T)", "($n as $T)",
    "$T::from_word($n.word())", "(if $b { $a } else { $a })", "polykern::math::exp($a)",
];

#[rustfmt::skip]
const BOOLEAN: &[&str] = &[
    "($x < $x)", "($x <= $x)", "($x > $x)", "($x >= $x)", "($x == $x)", "($x != $x)", "($x < $x)",
    "($b && $b)", "($b || $b)", "($b ^ $b)", "(!$b)", "($i & 1 == 0)", "($i & 6 != 0)",
    "$j.overflowing_add($j).1", "$j.overflowing_sub($j).1", "$j.overflowing_mul($j).1",
    "$f.is_nan()", "$f.is_finite()", "$f.is_normal()",
];

#[rustfmt::skip]
const PANICKING: &[&str] = &[
    "($a / $a)", "($a % $a)", "($a + $a)", "($a * $k)", "($a << ($u % 36))", "($a.ilog2() as $T)",
    "$a.checked_sub($a).unwrap()", "$T::try_from($i).ok().expect(\"it fits\")",
    "[$a, $k, $a][$u as usize % 4]",
];

impl Program {
    /// An expression that can stand before a method call.
    pub fn expression(&mut self, ty: Type, depth: usize) -> String {
        if depth == 0 || (ty != "bool" && self.one_in(6)) {
            return self.leaf(ty);
        }
        let templates = match ty {
            "bool" => BOOLEAN,
            "f32" | "f64" => FLOAT,
            _ if self.panics && self.one_in(12) => PANICKING,
            _ => INTEGER,
        };
        let template = self.pick(templates);
        self.fill(template, ty, depth - 1)
    }

    /// Replaces a template's `$`s with operands of that depth.
    pub fn fill(&mut self, template: &str, ty: Type, depth: usize) -> String {
        let (number, integer) = (self.number_type(), self.integer_type());
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (letter, rest) = part.split_at(1);
            let operand = match letter {
                "a" => ty,
                "b" => "bool",
                "u" => "u32",
                "x" => number,
                "j" => integer,
                "n" => self.number_type(),
                "i" => self.integer_type(),
                _ => self.pick(&FLOATS),
            };
            text += &match letter {
                "T" => ty.to_owned(),
                "k" => self.constant(ty),
                "s" => self.below(width(ty)).to_string(),
                _ => self.expression(operand, depth),
            };
            text += rest;
        }
        text
    }

    fn leaf(&mut self, ty: Type) -> String {
        if self.scope.is_empty() || (ty != "bool" && self.one_in(8)) {
            return self.constant(ty);
        }
        // The later of two, so that results build on each other.
        let index = self.below(self.scope.len()).max(self.below(self.scope.len()));
        let (place, from) = (&self.scope[index].place, self.scope[index].ty);
        match (from, ty) {
            _ if from == ty => place.clone(),
            (_, "bool") => format!("({place}.word() % 3 == 1)"),
            ("bool", _) => format!("({place} as u8 as {ty})"),
            _ => format!("({place} as {ty})"),
        }
    }

    fn constant(&mut self, ty: Type) -> String {
        if ty == "bool" {
            return self.one_in(2).to_string();
        }
        if self.one_in(5) {
            return format!("{ty}::{}", self.word("MIN MAX"));
        }
        if FLOATS.contains(&ty) {
            let value = self.word("0.0 -0.0 1.0 -1.0 0.5 2.0 3.0 0.1 -7.25 1e-40 1e30 16777217.0");
            return format!("({value}{ty})");
        }
        let bits = u128::from(self.bits()) << 64 | u128::from(self.bits());
        let power = 1 << self.below(width(ty));
        let value = self.pick(&[bits % 11, bits % 11, !(bits % 4), power, power - 1, bits]);
        let unused = 128 - width(ty);
        if ty.starts_with('i') {
            format!("({}{ty})", (value << unused).cast_signed() >> unused)
        } else {
            format!("{}{ty}", value << unused >> unused)
        }
    }
}

fn width(integer: Type) -> usize {
    integer[1..].parse().unwrap_or(64)
}
