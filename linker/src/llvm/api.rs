//! Opens the library and declares the functions that we use.

use super::attribute::Attribute;
use super::{Block, Type, Value};
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The LLVM of the oldest Rust that we support.
const OLDEST: u32 = 21;

/// Options that the C API offers no other way to set.
const OPTIONS: &[&CStr] = &[
    c"cargo-polykern",
    // The GPU has no library for conversions between floats and 128-bit integers.
    c"-expand-fp-convert-bits=64",
    // Lets a loop be copied once for each arm of a dispatch.
    c"-unswitch-threshold=2000",
    // Lets a bounds check leave a loop that only reads, though its panic names the index.
    c"-replexitval=always",
    // Without these, a switch tests for the case that cannot happen.
    c"-trap-unreachable",
    c"-no-trap-after-noreturn",
    // A call costs a GPU far more than a CPU.
    c"-inline-threshold=600",
    c"-inlinecold-threshold=45",
];

/// An object that only this module handles.
pub(super) type Raw = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($($name:ident($($arg:ty),*) $(-> $ret:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($arg),*) $(-> $ret)?,)*
            GetSwitchCaseValue: Option<unsafe extern "C" fn(Value, u32) -> Value>,
        }

        impl Api {
            fn load(library: &'static Library) -> Result<Self> {
                Ok(Self {$(
                    // SAFETY: the signature is that of LLVM's C header, and the
                    // library is never unloaded.
                    $name: *unsafe { library.get(concat!("LLVM", stringify!($name))) }?,
                )*
                    // SAFETY: as above.
                    GetSwitchCaseValue: unsafe { library.get("LLVMGetSwitchCaseValue") }
                        .ok()
                        .map(|function| *function),
                })
            }
        }
    };
}

include!("functions.rs");

static API: OnceLock<Api> = OnceLock::new();

pub(super) fn api() -> &'static Api {
    API.get().expect("LLVM is opened before it is used")
}

/// Calls a function of the C API.
macro_rules! llvm {
    ($name:ident($($arg:expr),* $(,)?)) => {{
        let function = $crate::llvm::api::api().$name;
        // SAFETY: handles come from this thread's context, which is never freed,
        // and are live by the rule in this module's documentation. Each pointer
        // to an array or a text is passed with its length, or ends in a zero.
        unsafe { function($($arg),*) }
    }};
}
pub(super) use llvm;

thread_local! {
    static CONTEXT: Raw = {
        let context = llvm!(ContextCreate());
        llvm!(ContextSetDiagnosticHandler(context, on_diagnostic, std::ptr::null_mut()));
        context
    };
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn context() -> Raw {
    CONTEXT.with(|context| *context)
}

/// The value that leads to a switch's successor `index`. Before LLVM 22 it is an operand.
pub(super) fn switch_case_value(switch: Value, index: u32) -> Value {
    match api().GetSwitchCaseValue {
        // SAFETY: the caller passes a live switch and one of its successors.
        Some(get) => unsafe { get(switch, index) },
        None => switch.operand(2 * index as usize),
    }
}

/// Fails with the errors that LLVM has reported since the last call.
pub(super) fn reported_errors() -> Result<()> {
    let errors = ERRORS.take();
    ensure!(errors.is_empty(), "LLVM: {}", errors.join("\n"));
    Ok(())
}

extern "C" fn on_diagnostic(diagnostic: Raw, _: Raw) {
    const ERROR: u32 = 0;
    if llvm!(GetDiagInfoSeverity(diagnostic)) == ERROR {
        let text = take_message(llvm!(GetDiagInfoDescription(diagnostic)));
        ERRORS.with_borrow_mut(|errors| errors.push(text));
    }
}

extern "C" fn on_fatal_error(reason: Text) {
    eprintln!(
        "error: LLVM cannot compile this device code: {}\n\
         This is a fault in cargo-polykern. POLYKERN_DUMP=<folder> saves the code for a report.",
        c_text(reason)
    );
    std::process::exit(1);
}

/// Copies a text of LLVM's that ends in a zero.
pub(super) fn c_text(text: Text) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: LLVM returned the pointer as a C string.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

/// Copies and frees a message of LLVM's.
pub(super) fn take_message(message: Text) -> String {
    let text = c_text(message);
    llvm!(DisposeMessage(message));
    text
}

/// Copies bytes of LLVM's.
pub(super) fn bytes(start: Text, len: usize) -> Vec<u8> {
    if len == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM returned the pointer together with this length.
    unsafe { std::slice::from_raw_parts(start.cast(), len) }.to_vec()
}

/// Copies the text that `get` returns, with its length through the argument.
pub(super) fn text(get: impl FnOnce(*mut usize) -> Text) -> String {
    let mut len = 0;
    let start = get(&raw mut len);
    String::from_utf8_lossy(&bytes(start, len)).into_owned()
}

/// Opens the LLVM of the toolchain at `sysroot`, and returns its version.
pub fn open(sysroot: &Path) -> Result<String> {
    if API.get().is_none() {
        let path = find(sysroot)?;
        // SAFETY: this is the library that the toolchain's rustc itself loads.
        let library = unsafe { Library::new(&path) }
            .with_context(|| format!("cannot load {}", path.display()))?;
        let api = Api::load(Box::leak(Box::new(library))).with_context(|| {
            format!(
                "{} is too old or has no NVPTX back end; use Rust 1.93 or later from rustup",
                path.display()
            )
        })?;
        if API.set(api).is_ok() {
            initialise();
        }
    }
    let [mut major, mut minor, mut patch] = [0; 3];
    llvm!(GetVersion(&raw mut major, &raw mut minor, &raw mut patch));
    ensure!(major >= OLDEST, "LLVM {major} is too old for device code; use Rust 1.93 or later");
    Ok(format!("LLVM {major}.{minor}.{patch}"))
}

fn initialise() {
    llvm!(InstallFatalErrorHandler(on_fatal_error));
    llvm!(InitializeNVPTXTargetInfo());
    llvm!(InitializeNVPTXTarget());
    llvm!(InitializeNVPTXTargetMC());
    llvm!(InitializeNVPTXAsmPrinter());
    let options: Vec<_> = OPTIONS.iter().map(|option| option.as_ptr()).collect();
    llvm!(ParseCommandLineOptions(options.len() as i32, options.as_ptr(), c"".as_ptr()));
}

/// The largest `libLLVM*` in the sysroot: a small one is a linker script.
fn find(sysroot: &Path) -> Result<PathBuf> {
    let folder = sysroot.join("lib");
    let files = folder.read_dir().into_iter().flatten().flatten();
    files
        .filter(|file| file.file_name().as_encoded_bytes().starts_with(b"libLLVM"))
        .map(|file| file.path())
        .max_by_key(|path| path.metadata().map_or(0, |file| file.len()))
        .with_context(|| {
            format!("{} holds no libLLVM; use a toolchain from rustup", folder.display())
        })
}
