// What the test kernel computes. `doctor` runs this on the host too, for the right answers.

/// The threads of the launch.
pub const THREADS: u32 = 64;

/// The kernel's parameter.
#[repr(C)]
pub struct Parameter {
    /// Every kernel's parameter starts with the stack that recursion may use,
    pub stack: u32,
    /// and the address of the statics.
    pub statics: usize,
    /// A counter from which each thread takes an index, then a result for each index.
    pub words: *mut u32,
}

trait Step {
    fn apply(&self, x: u32) -> u32;
}

struct Mix(u32);
struct Root(f32);

impl Step for Mix {
    fn apply(&self, x: u32) -> u32 {
        (x ^ x >> 7).wrapping_mul(self.0)
    }
}

impl Step for Root {
    fn apply(&self, x: u32) -> u32 {
        x.rotate_left(5) ^ (x as f32 * self.0).sqrt() as u32
    }
}

/// A loop, virtual calls, constants, and arithmetic on integers and floats.
pub fn result(index: u32) -> u32 {
    (0..=index % 8).fold(index, |x, _| {
        let step: &dyn Step = if x % 3 == 0 { &Root(0.75) } else { &Mix(0x9e37_79b9) };
        std::hint::black_box(step).apply(x).wrapping_add(1)
    })
}
