//! The reconstruction. No module names a back end, a stream or a transfer.
//!
//! ```text
//! raw ─ unpack ─ hits ─ calibrate ─ energies ─ cluster ─ clusters ┬ histogram
//!                           │                                     └ summarise (host)
//!                      calibrations
//! ```

use crate::detector::{self, Calibration, Hit};
use polykern::atomic::{AtomicU32, Ordering::Relaxed};
use polykern::pipeline::{
    Builder, Context, Get, Module, Pipeline, Placement, Ports, Put, TwoPhase,
};
use polykern::prelude::*;
use polykern::{Download, Result};
use std::sync::Arc;

pub const BINS: usize = 32;
pub const BIN_KEV: f32 = 16.0;
/// A cluster with less energy is noise.
pub const THRESHOLD_KEV: f32 = 20.0;

/// An event as it comes from the detector.
pub type Raw = Arc<[Hit]>;

/// Hits in neighbouring channels.
#[derive(DeviceValue, Clone, Copy)]
pub struct Cluster {
    pub first_channel: u32,
    pub width: u32,
    pub energy: f32,
}

/// What the host keeps of an event's clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    pub clusters: u64,
    pub hits: u64,
}

pub fn bin(energy: f32) -> usize {
    ((energy / BIN_KEV) as usize).min(BINS - 1)
}

fn unpack(ports: &mut Ports) -> impl Module + use<> {
    let (raw, hits) = (ports.get_value::<Raw>("raw"), ports.put::<Buffer<Hit>>("hits"));
    move |context: &Context| context.put(hits, context.queue()?.upload("hits", &context.get(raw)?)?)
}

#[kernel]
fn apply(calibrations: &DeviceVec<dyn Calibration>, #[each] hit: Hit, #[each] energy: &mut f32) {
    *energy = calibrations[hit.channel as usize].energy(hit.adc);
}

fn calibrate(ports: &mut Ports) -> impl Module + use<> {
    let calibrations = ports.get::<DeviceVec<dyn Calibration>>("calibrations");
    let (hits, energies) = (ports.get::<Buffer<Hit>>("hits"), ports.put::<Buffer<f32>>("energies"));
    move |context: &Context| {
        let (hits, calibrations) = (context.get(hits)?, context.get(calibrations)?);
        let queue = context.queue()?;
        let mut out = queue.zeros("energies", hits.len())?;
        apply(queue, hits.len(), &calibrations, &hits, &mut out)?;
        context.put(energies, out)
    }
}

/// The first hit of each cluster adds it up, and takes a place in `seeds`.
#[kernel]
fn find(
    #[index] i: usize,
    hits: &[Hit],
    energies: &[f32],
    seeds: &[AtomicU32],
    count: &[AtomicU32],
) {
    if (i == 0 || hits[i - 1].channel + 1 != hits[i].channel)
        && grow(i, hits, energies).energy >= THRESHOLD_KEV
    {
        seeds[count[0].fetch_add(1, Relaxed) as usize].store(i as u32, Relaxed);
    }
}

#[kernel]
fn gather(#[each] seed: u32, hits: &[Hit], energies: &[f32], #[each] cluster: &mut Cluster) {
    *cluster = grow(seed as usize, hits, energies);
}

fn grow(seed: usize, hits: &[Hit], energies: &[f32]) -> Cluster {
    let mut cluster = Cluster { first_channel: hits[seed].channel, width: 0, energy: 0.0 };
    for (hit, energy) in hits[seed..].iter().zip(&energies[seed..]) {
        if hit.channel != cluster.first_channel + cluster.width {
            break;
        }
        cluster.width += 1;
        cluster.energy += energy;
    }
    cluster
}

/// It has two phases, because the host must know how many clusters to make room for.
struct Clustering {
    hits: Get<Buffer<Hit>>,
    energies: Get<Buffer<f32>>,
    clusters: Put<Buffer<Cluster>>,
}

impl TwoPhase for Clustering {
    type State = (Buffer<u32>, Download<u32>);

    fn start(&self, context: &Context) -> Result<Self::State> {
        let (energies, hits) = (context.get(self.energies)?, context.get(self.hits)?);
        let queue = context.queue()?;
        let (mut seeds, mut count) = (queue.zeros("seeds", hits.len())?, queue.zeros("count", 1)?);
        find(queue, hits.len(), &hits, &energies, &seeds.as_atomic(), &count.as_atomic())?;
        Ok((seeds, queue.download_async(&count)))
    }

    fn finish(&self, context: &Context, (seeds, count): Self::State) -> Result<()> {
        let (energies, hits) = (context.get(self.energies)?, context.get(self.hits)?);
        let (queue, count) = (context.queue()?, count.wait()?[0] as usize);
        let mut clusters = queue.zeros("clusters", count)?;
        gather(queue, count, &seeds.slice(..count)?, &hits, &energies, &mut clusters)?;
        context.put(self.clusters, clusters)
    }
}

#[kernel]
fn tally(#[each] cluster: &Cluster, bins: &[AtomicU32]) {
    bins[bin(cluster.energy)].fetch_add(1, Relaxed);
}

fn histogram(ports: &mut Ports) -> impl Module + use<> {
    let clusters = ports.get::<Buffer<Cluster>>("clusters");
    let histogram = ports.put::<Buffer<u32>>("histogram");
    move |context: &Context| {
        let clusters = context.get(clusters)?;
        let queue = context.queue()?;
        let mut bins = queue.zeros::<u32>("histogram", BINS)?;
        tally(queue, clusters.len(), &clusters, &bins.as_atomic())?;
        context.put(histogram, bins)
    }
}

/// Ordinary host code: it asks for the clusters' host form.
fn summarise(ports: &mut Ports) -> impl Module + use<> {
    let clusters = ports.get::<Buffer<Cluster, Host>>("clusters");
    let summary = ports.put_value::<Summary>("summary");
    move |context: &Context| {
        let clusters = context.get(clusters)?;
        let hits = clusters.iter().map(|cluster| u64::from(cluster.width)).sum();
        context.put(summary, Summary { clusters: clusters.len() as u64, hits })
    }
}

/// The sum over some events.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    pub histogram: [u64; BINS],
    pub summary: Summary,
}

pub struct Reconstruction {
    pipeline: Pipeline<Raw>,
    histogram: Get<Buffer<u32, Host>>,
    summary: Get<Summary>,
}

impl Reconstruction {
    /// Places `unpack`, `calibrate`, `cluster` and `histogram`, in that order.
    pub fn new(
        placements: [Placement; 4],
        settings: impl FnOnce(&mut Builder<Raw>),
    ) -> Result<Self> {
        let mut builder = Pipeline::builder("raw");
        builder
            .constant("calibrations", detector::calibrations()?)
            .add("unpack", placements[0], unpack)
            .add("calibrate", placements[1], calibrate)
            .add_two_phase("cluster", placements[2], |ports| Clustering {
                hits: ports.get("hits"),
                energies: ports.get("energies"),
                clusters: ports.put("clusters"),
            })
            .add("histogram", placements[3], histogram)
            .add("summarise", Backend::Serial, summarise);
        settings(&mut builder);
        let (histogram, summary) = (builder.output("histogram"), builder.output_value("summary"));
        Ok(Self { pipeline: builder.build()?, histogram, summary })
    }

    pub fn run(&self, events: impl IntoIterator<Item = Raw>) -> Result<Totals> {
        let mut totals = Totals::default();
        for event in self.pipeline.run(events) {
            let event = event?;
            let (histogram, summary) = (event.get(self.histogram)?, event.get(self.summary)?);
            for (total, &count) in totals.histogram.iter_mut().zip(histogram.iter()) {
                *total += u64::from(count);
            }
            totals.summary.clusters += summary.clusters;
            totals.summary.hits += summary.hits;
        }
        Ok(totals)
    }
}
