//! XSBench's linear congruential generator, on which its checksums depend.

const MULTIPLIER: u64 = 2_806_196_910_506_780_709;

pub struct Generator(pub u64);

impl Generator {
    /// A number from 0 to 1. The state counts modulo 2⁶³.
    #[inline]
    pub fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(1) & (u64::MAX >> 1);
        self.0 as f64 / (1_u64 << 63) as f64
    }

    /// Passes over some draws, in strides of 1, 2, 4 and so on.
    #[inline]
    pub fn skip(mut self, mut draws: u64) -> Self {
        let (mut factor, mut offset) = (MULTIPLIER, 1_u64);
        while draws > 0 {
            if draws & 1 == 1 {
                self.0 = self.0.wrapping_mul(factor).wrapping_add(offset);
            }
            offset = offset.wrapping_mul(factor.wrapping_add(1));
            factor = factor.wrapping_mul(factor);
            draws >>= 1;
        }
        self
    }
}
