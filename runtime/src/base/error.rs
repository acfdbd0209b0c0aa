//! The one error type.

use std::fmt;
use std::sync::Arc;

/// The result of a polykern operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. Its text names the cause and, where there is one,
/// the cure.
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    text: String,
    panic: Option<KernelPanic>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An environment variable has a value that polykern does not know.
    Setting,
    /// The back end or feature does not exist on this machine or in this build.
    Unavailable,
    /// An argument is wrong: a length, a range, a size.
    InvalidArgument,
    /// Memory of one device was given to another.
    WrongDevice,
    /// There is not enough memory.
    OutOfMemory,
    /// More values were appended than there was room for.
    Overflow,
    /// A kernel panicked: this one, or one that wrote the data in use.
    Panic,
    /// `POLYKERN_DEBUG=compare` found that a kernel differs between the GPU and the CPU.
    Mismatch,
    /// The GPU's driver reported an error.
    Driver,
    /// A file could not be read or written.
    Io,
    /// An error from the program's own code.
    Other,
}

/// A panic in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelPanic {
    /// The kernel's name.
    pub kernel: String,
    /// The index of the item that panicked. With several dimensions, items are counted
    /// in row-major order from the extent's start. If several did, any one of them.
    pub index: Option<u64>,
    /// The panic's message.
    pub message: String,
    /// The source file; empty if the panic has no location.
    pub file: String,
    /// The line in that file.
    pub line: u32,
    /// The column in that line.
    pub column: u32,
}

impl Error {
    /// An error of the program's own, such as an allocator's or a module's.
    pub fn new(kind: ErrorKind, text: impl fmt::Display) -> Self {
        Self(Arc::new(Details { kind, text: text.to_string(), panic: None }))
    }

    pub(crate) fn invalid(text: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidArgument, text)
    }

    /// The same error, with what was being done put before its text.
    pub(crate) fn context(&self, doing: impl fmt::Display) -> Self {
        self.reworded(format!("{doing}: {self}"))
    }

    /// The same error, with a note on a line after its text.
    pub(crate) fn followed_by(&self, note: impl fmt::Display) -> Self {
        self.reworded(format!("{self}\n{note}"))
    }

    fn reworded(&self, text: String) -> Self {
        Self(Arc::new(Details { kind: self.kind(), text, panic: self.0.panic.clone() }))
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The panic behind this error, if there was one.
    pub fn panic(&self) -> Option<&KernelPanic> {
        self.0.panic.as_ref()
    }
}

/// How a population's step starts the panic, outside any item, by which it says that it did not fit.
const OVERFLOW: &str = "the step needs a capacity of ";

impl From<KernelPanic> for Error {
    fn from(panic: KernelPanic) -> Self {
        if panic.index.is_none() && panic.message.starts_with(OVERFLOW) {
            let text = format!("kernel `{}`: {}", panic.kernel, panic.message);
            return Self::new(ErrorKind::Overflow, text);
        }
        let text = panic.to_string();
        Self(Arc::new(Details { kind: ErrorKind::Panic, text, panic: Some(panic) }))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error)
    }
}

impl fmt::Display for KernelPanic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` panicked", self.kernel)?;
        if let Some(index) = self.index {
            write!(f, " at index {index}")?;
        }
        if !self.file.is_empty() {
            write!(f, " ({}:{}:{})", self.file, self.line, self.column)?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Puts a kernel's name before the text of an error.
pub(crate) fn in_kernel(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.context(format_args!("kernel `{name}`"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text)
    }
}

/// The same as `Display`, because `main` and `unwrap` print errors this way.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
