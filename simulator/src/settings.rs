//! The environment variables that `docs/simulator.md` lists.

use crate::fault::stop;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::from_env);

pub struct Settings {
    pub seed: u64,
    pub devices: usize,
    /// Ten times the devices' compute capability.
    pub capability: u32,
    pub step_limit: u64,
    pub has_pools: bool,
    pub has_managed_memory: bool,
    pub has_peer_access: bool,
    /// Whether the driver is new enough to start launches early.
    pub has_early_launches: bool,
    /// A kernel's fault ends its context, as on a GPU, and not the process.
    pub survives_faults: bool,
    /// Another library is capturing a graph in global mode, all the time.
    pub is_capturing: bool,
    /// The program must have waited for each copy before it ends.
    pub requires_waits: bool,
    /// All work has ended when a call returns.
    pub is_eager: bool,
    /// A copy between devices into a pool that is shared with a peer writes nothing.
    pub loses_peer_copies: bool,
    /// Compiling takes a while.
    pub is_slow: bool,
    pub failures: Vec<Failure>,
    /// The block size, limit on registers and dynamic shared memory that make a launch fastest.
    pub fastest: Vec<u32>,
    /// The folder that gets each module's PTX.
    pub dump: Option<PathBuf>,
}

/// Makes a driver function return `code`, once it has been called `after` times.
pub struct Failure {
    pub function: String,
    pub code: u32,
    pub after: u64,
}

impl Settings {
    fn from_env() -> Self {
        let [no_pools, no_managed, no_peers, no_early] =
            flags("SIMULATOR_LACKS", ["pools", "managed", "peers", "early"]);
        let [survives_faults, is_capturing, requires_waits, is_eager, loses_peer_copies, is_slow] =
            flags("SIMULATOR_MODE", ["survive", "capturing", "waits", "eager", "lossy", "slow"]);
        Self {
            seed: number("SIMULATOR_SEED", 0),
            devices: number("SIMULATOR_DEVICES", 2),
            capability: number("SIMULATOR_CAPABILITY", 90),
            step_limit: number("SIMULATOR_STEPS", 1 << 32),
            has_pools: !no_pools,
            has_managed_memory: !no_managed,
            has_peer_access: !no_peers,
            has_early_launches: !no_early,
            survives_faults,
            is_capturing,
            requires_waits,
            is_eager,
            loses_peer_copies,
            is_slow,
            failures: list("SIMULATOR_FAIL").iter().map(|word| failure(word)).collect(),
            fastest: (list("SIMULATOR_FASTEST")
                .iter()
                .map(|word| word.parse())
                .collect::<Result<_, _>>())
            .unwrap_or_else(|_| stop("SIMULATOR_FASTEST must be a list of numbers")),
            dump: std::env::var_os("SIMULATOR_DUMP").map(PathBuf::from),
        }
    }
}

fn list(variable: &str) -> Vec<String> {
    let text = std::env::var(variable).unwrap_or_default();
    text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn flags<const N: usize>(variable: &str, known: [&str; N]) -> [bool; N] {
    let words = list(variable);
    if let Some(word) = words.iter().find(|word| !known.contains(&word.as_str())) {
        stop(format!("{variable} has `{word}`; choose from {}", known.join(", ")));
    }
    known.map(|flag| words.iter().any(|word| word == flag))
}

fn number<T: FromStr>(variable: &str, default: T) -> T {
    match std::env::var(variable).unwrap_or_default().trim() {
        "" => default,
        text => text.parse().unwrap_or_else(|_| stop(format!("{variable} must be a number"))),
    }
}

fn failure(word: &str) -> Failure {
    let parse = || {
        let (function, rest) = word.split_once('=')?;
        let (code, after) = rest.split_once('@').unwrap_or((rest, "0"));
        let (code, after) = (code.parse().ok()?, after.parse().ok()?);
        Some(Failure { function: function.into(), code, after })
    };
    parse().unwrap_or_else(|| stop(format!("SIMULATOR_FAIL has `{word}`; write FUNCTION=CODE")))
}
