//! Works round the driver's fault where a float's bits are an address, or a wide shift's amount.
//!
//! If an instruction on floats has written that very register, as for `1u64 << x.sqrt().to_bits()`,
//! ptxas 13.0 converts the number to an integer. It leaves a copy of the register alone.

use super::text::{functions, instruction, replace_lines};
use std::collections::HashSet;

/// Gives each such use a copy. That costs no machine instruction.
pub fn copy(ptx: &str) -> String {
    let rewrite = |function: &str| {
        let floats = float_registers(function);
        replace_lines(function, |line| copied(line, &floats))
    };
    functions(ptx).map(rewrite).collect()
}

/// The register at the start of `text`.
fn register(text: &str) -> &str {
    text.split(|it: char| it != '%' && !it.is_ascii_alphanumeric()).next().unwrap_or_default()
}

/// Those that a line with a type of float names, other than as its address.
fn float_registers(function: &str) -> HashSet<&str> {
    let lines = function.lines().filter(|line| line.contains(".f32") || line.contains(".f64"));
    let words = lines.flat_map(|line| line.split([' ', '\t', '{']));
    words.filter(|word| word.starts_with('%')).map(register).collect()
}

fn copied(line: &str, floats: &HashSet<&str>) -> Option<String> {
    let (bits, from, text) = match instruction(line) {
        Some((name @ ("shl.b64" | "shr.u64" | "shr.s64"), operands)) => {
            let &[to, value, amount] = &operands[..] else { return None };
            floats.contains(amount).then(|| (32, amount, format!("{name} {to}, {value}, bits;")))?
        }
        _ => {
            let (before, rest) = line.split_once('[').filter(|_| !line.contains("//"))?;
            let address = *floats.get(register(rest))?;
            (64, address, format!("{}[bits{}", before.trim_start(), &rest[address.len()..]))
        }
    };
    Some(format!("\t{{ .reg .b{bits} bits; mov.b{bits} bits, {from}; {text} }}"))
}

#[cfg(test)]
mod tests {
    use super::copy;

    #[test]
    fn only_a_float_that_is_an_address_or_an_amount_is_copied() {
        let floats = "\tsqrt.rn.f32 \t%r1, %r2;\n\tld.v2.f64 \t{%rd1, %rd2}, [%rd3];\n";
        for kept in [
            "shl.b64 %rd4, %rd1, %r10;",
            "shl.b32 %r3, %r4, %r1;",
            "st.b64 [%rd3+8], %rd1;",
            "ld.b64 %rd4, [%rd10];",
        ] {
            let text = format!("{floats}{kept}\n");
            assert_eq!(copy(&text), text);
        }
        for (line, wanted) in [
            ("shr.s64 \t%rd4, -1, %r1;", "mov.b32 bits, %r1; shr.s64 %rd4, -1, bits; }"),
            ("ld.b8 %rs1, [%rd1];", "mov.b64 bits, %rd1; ld.b8 %rs1, [bits]; }"),
            ("@%p1 st.b8 [%rd2+-4], 0;", "mov.b64 bits, %rd2; @%p1 st.b8 [bits+-4], 0; }"),
        ] {
            let changed = copy(&format!("{floats}{line}\n"));
            assert!(changed.contains(wanted), "{changed}");
        }
    }
}
