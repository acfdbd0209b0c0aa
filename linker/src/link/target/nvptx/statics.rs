//! Takes global variables out of the PTX, to travel as bytes and be one for all its parts.
//!
//! This follows code generation, so that LLVM knows them for constants to the end. A kernel finds
//! their address in its parameter, and any other function in a global variable. One in constant
//! memory would add a fifth of a microsecond to each launch.

use crate::link::target::Data;
use anyhow::{Context, Result};
use polykern_abi::parts::{STATICS, STATICS_OFFSET};
use std::collections::HashMap;
use std::fmt::Write;

#[derive(Default)]
pub struct Statics<'a> {
    pub all: Vec<Data>,
    numbers: HashMap<&'a str, u32>,
}

/// A line such as `.global .align 8 .u64 name[2] = {1, generic(other)+4};`.
struct Definition<'a> {
    name: &'a str,
    align: usize,
    element: usize,
    len: usize,
    values: &'a str,
}

impl<'a> Definition<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_end().strip_suffix(';')?;
        let (head, values) = line.split_once(" = ").unwrap_or((line, ""));
        let [.., ".align", align, ty, name] = Vec::from_iter(head.split_whitespace())[..] else {
            return None;
        };
        let (name, len) = name.trim_end_matches(']').split_once('[').unwrap_or((name, "1"));
        Some(Self {
            name,
            align: align.parse().ok()?,
            element: ty.get(2..)?.parse::<usize>().ok()? / 8,
            len: len.parse().ok()?,
            values: values.trim_matches(['{', '}']),
        })
    }
}

/// Splits an offset, such as `+8`, from the start of `text`.
fn leading_offset(text: &str) -> (i64, &str) {
    let Some(rest) = text.strip_prefix('+') else { return (0, text) };
    let end = rest.find(|it: char| it != '-' && !it.is_ascii_digit()).unwrap_or(rest.len());
    rest[..end].parse().map_or((0, text), |offset| (offset, &rest[end..]))
}

impl<'a> Statics<'a> {
    pub fn is_definition(item: &str) -> bool {
        let item = item.trim_start_matches(".visible ").trim_start_matches(".weak ");
        item.starts_with(".global ")
    }

    /// Lays the variables out in this order.
    pub fn new(definitions: &[&'a str]) -> Result<Self> {
        let unknown = |text: &str| format!("cargo-polykern cannot read the variable `{text:.200}`");
        let (mut this, mut parsed, mut end) = (Self::default(), Vec::new(), 0usize);
        for (number, line) in (0..).zip(definitions) {
            let definition = Definition::parse(line).with_context(|| unknown(line))?;
            let start = end.next_multiple_of(definition.align);
            end = start + definition.element * definition.len;
            this.all.push(Data { place: start..end, bytes: Vec::new(), pointers: Vec::new() });
            this.numbers.insert(definition.name, number);
            parsed.push(definition);
        }
        for (number, definition) in parsed.iter().enumerate() {
            this.fill(number, definition).with_context(|| unknown(definitions[number]))?;
        }
        Ok(this)
    }

    fn fill(&mut self, number: usize, definition: &Definition<'_>) -> Option<()> {
        let (mut bytes, mut pointers) = (Vec::new(), Vec::new());
        for value in definition.values.split_terminator(',').map(str::trim_ascii) {
            let bits = if let Ok(number) = value.parse::<i128>() {
                number as u64
            } else if let Some(hex) = value.strip_prefix("0f").or(value.strip_prefix("0d")) {
                u64::from_str_radix(hex, 16).ok()?
            } else {
                // A pointer that is not aligned comes byte by byte, as in `0xFF00(name)`.
                let (mask, address) = match value.strip_prefix("0x") {
                    Some(rest) => rest.split_once('(').unwrap_or((rest, "")),
                    None => ("FFFFFFFFFFFFFFFF", value),
                };
                let mask = u64::from_str_radix(mask, 16).ok()?;
                if address.is_empty() {
                    mask
                } else {
                    let address = address.replace("generic(", "").replace(')', "");
                    let (name, offset) =
                        address.split_at(address.find('+').unwrap_or(address.len()));
                    let target = self.number(name)?;
                    pointers.extend((mask & 1 == 1).then_some((bytes.len() as u32, target)));
                    let offset = self.offset(target) + leading_offset(offset).0;
                    (offset as u64 & mask) >> mask.trailing_zeros()
                }
            };
            bytes.extend_from_slice(bits.to_le_bytes().get(..definition.element)?);
        }
        // LLVM leaves out zeros at the end, even those of a pointer.
        let pointed = pointers.last().map_or(0, |&(at, _)| at as usize + size_of::<u64>());
        bytes.resize(bytes.len().max(pointed), 0);
        (self.all[number].bytes, self.all[number].pointers) = (bytes, pointers);
        Some(())
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    fn offset(&self, number: u32) -> i64 {
        self.all[number as usize].place.start as i64
    }

    /// The declaration that [`Self::rewrite`] relies on.
    pub fn declaration() -> String {
        format!(".visible .global .align 8 .u64 {STATICS};\n")
    }

    /// Writes `instruction` with a register for each of the statics that it names, which are
    /// given with their positions in it. `kernel` is the function that it is in, if that is one.
    pub fn rewrite(
        &self,
        instruction: &str,
        named: &[(std::ops::Range<usize>, u32)],
        kernel: Option<&str>,
        out: &mut String,
    ) {
        let (mut rest, mut text) = (instruction, String::new());
        _ = write!(out, "\t{{ .reg .b64 static<{}>; ", named.len());
        for (at, (word, number)) in named.iter().enumerate() {
            text += &instruction[instruction.len() - rest.len()..word.start];
            _ = write!(text, "static{at}");
            let offset;
            (offset, rest) = leading_offset(&instruction[word.end..]);
            let offset = self.offset(*number) + offset;
            _ = match kernel {
                Some(it) => {
                    write!(out, "ld.param.u64 static{at}, [{it}_param_0+{STATICS_OFFSET}]; ")
                }
                None => write!(out, "ld.global.nc.u64 static{at}, [{STATICS}]; "),
            };
            _ = write!(out, "add.s64 static{at}, static{at}, {offset}; ");
        }
        _ = writeln!(out, "{}{} }}", text.trim_start(), rest.trim_end());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_value_becomes_bytes() {
        let masks = (0..8).map(|byte| format!("{:#X}(generic(b$1)+300)", 0xffu64 << (8 * byte)));
        let packed =
            format!(".global .align 1 .u8 c[9] = {{7, {}}};", Vec::from_iter(masks).join(", "));
        let statics = Statics::new(&[
            ".global .align 1 .b8 a[5] = {1, 255};",
            ".visible .global .align 8 .u64 b$1[3] = {9, generic(a)+2, b$1};",
            &packed,
            ".global .align 4 .f32 d = 0f3F800000;",
            ".global .align 2 .u16 e = -2;",
            ".global .align 16 .b8 f[100];",
        ]);
        let data = |place, bytes: &[u8], pointers: &[_]| Data {
            place,
            bytes: bytes.into(),
            pointers: pointers.into(),
        };
        let expected = [
            data(0..5, &[1, 255], &[]),
            data(8..32, [9, 2, 8].map(u64::to_le_bytes).as_flattened(), &[(8, 0), (16, 1)]),
            data(32..41, &[7, 52, 1, 0, 0, 0, 0, 0, 0], &[(1, 1)]),
            data(44..48, &1f32.to_le_bytes(), &[]),
            data(48..50, &[254, 255], &[]),
            data(64..164, &[], &[]),
        ];
        assert_eq!(statics.unwrap().all, expected);
        assert!(Statics::new(&[".global .align 8 .u64 a = some_function;"]).is_err());
    }
}
