//! Works round the driver's 16-bit `neg` and `abs`.
//!
//! ptxas 13.0 does them in 32 bits and takes the result to be sign-extended already,
//! so that −32768 becomes +32768. LLVM makes these instructions itself, for overflow
//! checks among other things, so they are replaced in the PTX.

/// Does each such instruction in 32 bits, with a truncation that the driver keeps.
pub fn widen(ptx: &str) -> String {
    ptx.lines().map(|line| widened(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

fn widened(line: &str) -> Option<String> {
    let (instruction, operands) = line.trim().split_once(".s16 ")?;
    let operands: Vec<_> = operands.strip_suffix(';')?.split(',').map(str::trim).collect();
    let (operation, to, from) = match (instruction, &operands[..]) {
        ("neg", [to, from]) | ("sub", [to, "0", from]) => ("neg", to, from),
        ("abs", [to, from]) => ("abs", to, from),
        _ => return None,
    };
    Some(format!(
        "\t{{ .reg .b32 wide; cvt.s32.s16 wide, {from}; {operation}.s32 wide, wide; \
         cvt.u16.u32 {to}, wide; }}"
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_negations_of_16_bits_change() {
        let kept = "\tsub.s16 \t%rs1, 1, %rs2;\n\tneg.s32 \t%r1, %r2;\n";
        assert_eq!(super::widen(kept), kept);
        for (line, wide) in [
            ("\tneg.s16 \t%rs1, %rs2;", "neg"),
            ("\tsub.s16 \t%rs1, 0, %rs2;", "neg"),
            ("\tabs.s16 \t%rs1, %rs2;", "abs"),
        ] {
            let wanted = format!("wide, %rs2; {wide}.s32 wide, wide; cvt.u16.u32 %rs1, wide;");
            assert!(super::widen(line).contains(&wanted), "{line}");
        }
    }
}
