//! The state of one program while it is generated.

/// The name of a primitive type.
pub type Type = &'static str;

pub const INTEGERS: [Type; 12] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "isize", "u128", "i128"];
pub const FLOATS: [Type; 2] = ["f32", "f64"];

#[derive(Clone)]
pub struct Variable {
    /// An expression for its place.
    pub place: String,
    pub ty: Type,
    pub mutable: bool,
}

pub struct Program {
    state: u64,
    names: usize,
    /// The functions and types that the kernel uses.
    pub items: String,
    pub scope: Vec<Variable>,
    /// Whether the kernel's parameters are in scope.
    pub in_kernel: bool,
    /// Whether to write operations that can panic.
    pub panics: bool,
}

impl Program {
    /// The source of a kernel named `generated`, after the items that it uses.
    pub fn generate(seed: u64) -> String {
        let (items, scope) = (String::new(), Vec::new());
        let mut this = Self { state: seed, names: 0, items, scope, in_kernel: true, panics: false };
        this.state = this.bits();
        this.panics = this.one_in(4);
        let mut body = String::new();
        for i in 0..4 {
            let ty = this.number_type();
            body += &this.bind(ty, format!("{ty}::from_word(input[{i}])"));
        }
        for _ in 0..3 + this.below(3) {
            body += &this.statement(2);
        }
        for (i, variable) in this.scope.iter().enumerate() {
            body += &format!("out[{}] ^= {}.word();\n", i % 8, variable.place);
        }
        format!(
            "{}#[kernel]\npub fn generated(#[each] runs: bool, #[each] input: &[u64; 4], \
             table: &[u64], #[each] own: &dyn Step, all: &DeviceVec<dyn Step>, boxed: &dyn Step, \
             #[each] out: &mut [u64; 8]) {{\nif !runs {{ return; }}\n{body}}}\n",
            this.items
        )
    }

    /// SplitMix64.
    pub fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the words in a text.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn integer_type(&mut self) -> Type {
        self.pick(&INTEGERS)
    }

    pub fn number_type(&mut self) -> Type {
        if self.one_in(4) { self.pick(&FLOATS) } else { self.integer_type() }
    }

    pub fn any_type(&mut self) -> Type {
        if self.one_in(10) { "bool" } else { self.number_type() }
    }

    /// A statement that gives a value to a new variable.
    pub fn bind(&mut self, ty: Type, value: String) -> String {
        let place = self.name("v");
        let statement = format!("let mut {place}: {ty} = {value};\n");
        self.scope.push(Variable { place, ty, mutable: true });
        statement
    }

    /// Runs `write` with more places to read, and then forgets what it has bound.
    pub fn with<T>(&mut self, places: &[(&str, Type)], write: impl FnOnce(&mut Self) -> T) -> T {
        let len = self.scope.len();
        let readable =
            |&(place, ty): &(&str, Type)| Variable { place: place.into(), ty, mutable: false };
        self.scope.extend(places.iter().map(readable));
        let written = write(self);
        self.scope.truncate(len);
        written
    }

    /// Runs `write` for another function, in which only `places` are in scope.
    pub fn apart<T>(&mut self, places: &[(&str, Type)], write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.scope), std::mem::take(&mut self.in_kernel));
        let written = self.with(places, write);
        (self.scope, self.in_kernel) = outer;
        written
    }
}
