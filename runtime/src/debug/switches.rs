//! Reading `POLYKERN_DEBUG`.

use crate::{Result, settings};

const DEBUG: &str = "POLYKERN_DEBUG";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Switches {
    pub serialize: bool,
    pub sync: bool,
    pub compare: bool,
}

impl Switches {
    pub(super) fn from_env() -> Result<Self> {
        Self::parse(settings::word)
    }

    /// `word` gives a variable's value, in lower case and without spaces.
    fn parse(word: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut switches = Self::default();
        for word in word(DEBUG).unwrap_or_default().split(',') {
            match word {
                "" => {}
                "serialize" => switches.serialize = true,
                "sync" => switches.sync = true,
                "compare" => switches.compare = true,
                _ => {
                    let valid = "serialize, sync or compare, with commas between them";
                    return Err(settings::unknown(DEBUG, word, valid));
                }
            }
        }
        Ok(switches)
    }
}
