//! Finding the habits that make programs slow.

use super::read::Event;
use super::summary::Total;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Below this many bytes, starting a copy costs more than moving them.
pub const TINY: u64 = 4 << 10;
const MANY_COPIES: u64 = 50;
const MANY_WAITS: u64 = 10;

#[derive(Default)]
pub struct Advice {
    /// By call site.
    tiny: BTreeMap<String, Total>,
    /// The waits that follow new work of their thread, by call site.
    stalls: BTreeMap<String, Total>,
    trips: BTreeMap<Trip, Total>,
    /// The threads that have asked for work since their last wait.
    busy: HashSet<u64>,
    /// Operations so far that may have changed data on a device.
    changes: u64,
    /// By label.
    last_transfer: HashMap<String, Transfer>,
    /// By thread, until it makes another transfer.
    last_download: HashMap<u64, Transfer>,
    /// The call sites that have uploaded data which came from no download.
    fresh_sources: HashSet<String>,
}

/// Data that crosses between the host and a device and comes back.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Trip {
    pub starts_on_device: bool,
    /// The two call sites.
    pub out: String,
    pub back: String,
}

#[derive(Clone)]
struct Transfer {
    is_download: bool,
    bytes: u64,
    site: String,
    /// [`Advice::changes`] at the time.
    changes: u64,
}

impl Advice {
    pub fn add(&mut self, event: &Event<'_>) {
        match event.category {
            "host.copy" if event.is_upload() || event.is_download() => self.transfer(event),
            "host.launch" | "host.zero" | "host.copy" => {
                self.changes += 1;
                self.busy.insert(event.track);
            }
            "host.wait" if self.busy.remove(&event.track) => {
                self.stalls.entry(event.site.into()).or_default().add(event);
            }
            _ => {}
        }
        if event.category == "host.copy" && event.bytes < TINY {
            self.tiny.entry(event.site.into()).or_default().add(event);
        }
    }

    /// A trace has no contents, so data is known by its label and size.
    fn transfer(&mut self, event: &Event<'_>) {
        let (is_download, bytes, changes) = (event.is_download(), event.bytes, self.changes);
        let this = Transfer { is_download, bytes, site: event.site.into(), changes };
        let is_reverse = |last: &Transfer| last.is_download != is_download && last.bytes == bytes;
        let same_label = self.last_transfer.insert(event.label.into(), this.clone());
        let same_label = same_label.filter(is_reverse);
        let out = if is_download {
            self.last_download.insert(event.track, this);
            same_label.filter(|upload| upload.changes == changes)
        } else {
            self.busy.insert(event.track);
            // Under another label, it must follow at once. A line that has also
            // uploaded new data is taken to be streaming, not returning it.
            let just_before = self.last_download.remove(&event.track).filter(|download| {
                is_reverse(download)
                    && download.changes == changes
                    && !self.fresh_sources.contains(event.site)
            });
            let out = same_label.or(just_before);
            if out.is_none() {
                self.fresh_sources.insert(event.site.into());
            }
            out
        };
        if let Some(out) = out {
            let trip =
                Trip { starts_on_device: !is_download, out: out.site, back: event.site.into() };
            self.trips.entry(trip).or_default().add(event);
        }
    }

    pub fn tiny_copies(&self) -> impl Iterator<Item = (&String, &Total)> {
        self.tiny.iter().filter(|(_, total)| total.count >= MANY_COPIES)
    }

    pub fn round_trips(&self) -> impl Iterator<Item = (&Trip, &Total)> {
        self.trips.iter()
    }

    pub fn waits_in_loops(&self) -> impl Iterator<Item = (&String, &Total)> {
        self.stalls.iter().filter(|(_, total)| total.count >= MANY_WAITS)
    }
}
