//! One step of radiation, with a team for each column.

use crate::air::{Absorber, Band, Column, LEVELS, WARMING, glow, layer_depth};
use polykern::atomic::{AtomicF64, Ordering::Relaxed};
use polykern::math::exp;
use polykern::pattern::{Located, MinAt, Reducer, Sum};
use polykern::prelude::*;

/// The sunlight that each layer absorbs, and what is left for the ground.
#[kernel]
pub fn sunlight(
    #[team] team: &mut Team,
    fault: bool,
    absorbers: &DeviceVec<dyn Absorber>,
    #[each] sun: f64,
    #[each] mut absorbed: TeamMut<Column>,
    #[each] mut on_ground: TeamMut<f64>,
) {
    let depth = team.scratch(LEVELS, |k| layer_depth(absorbers.iter(), Band::Sunlight, k));
    let mut above = team.scratch(LEVELS, |_| 0.0);
    let total = team.exclusive_scan(0..LEVELS, Sum, &mut above, |k| depth[k]);
    if fault {
        // The planted fault: a running sum is right only if the levels come in order.
        let so_far = team.scratch(1, |_| AtomicF64::new(0.0));
        team.for_each(0..LEVELS, &mut above, |k, above| {
            *above = so_far[0].fetch_add(depth[k], Relaxed)
        });
    }
    team.for_each(0..LEVELS, &mut absorbed, |k, absorbed| {
        *absorbed = sun * exp(-above[k]) * (1.0 - exp(-depth[k]));
    });
    team.single(&mut on_ground, |on_ground| *on_ground = sun * exp(-total));
}

/// What some layers do to a flux that crosses them: they pass a part, and add their own.
#[derive(DeviceValue, Clone, Copy)]
pub struct Slab {
    passes: f64,
    emits: f64,
}

/// Puts one slab behind another. The order matters.
#[derive(DeviceValue, Clone, Copy)]
struct Stack;

impl Reducer<Slab> for Stack {
    fn identity(&self) -> Slab {
        Slab { passes: 1.0, emits: 0.0 }
    }

    fn combine(&self, first: Slab, next: Slab) -> Slab {
        Slab { passes: first.passes * next.passes, emits: first.emits * next.passes + next.emits }
    }
}

/// Warms each layer by the sunlight and the infrared that it absorbs, less what it emits.
#[kernel]
pub fn infrared(
    #[team] team: &mut Team,
    absorbers: &DeviceVec<dyn Absorber>,
    #[each] sunlight: &Column,
    #[each] on_ground: f64,
    #[each] mut temperature: TeamMut<Column>,
) {
    let layers = team.scratch(LEVELS, |k| {
        let passes = exp(-layer_depth(absorbers.iter(), Band::Infrared, k));
        Slab { passes, emits: (1.0 - passes) * glow(temperature[k]) }
    });
    let mut above = team.scratch(LEVELS, |_| Stack.identity());
    let mut below = team.scratch(LEVELS, |_| Stack.identity());
    let sky = team.exclusive_scan(0..LEVELS, Stack, &mut above, |k| layers[k]);
    team.exclusive_scan(0..LEVELS, Stack, &mut below, |k| layers[LEVELS - 1 - k]);
    // The ground gives back all that it gets.
    let ground = on_ground + sky.emits;
    team.for_each(0..LEVELS, &mut temperature, |k, temperature| {
        let (layer, below) = (layers[k], below[LEVELS - 1 - k]);
        let arriving = above[k].emits + ground * below.passes + below.emits;
        *temperature +=
            WARMING * (sunlight[k] + (1.0 - layer.passes) * arriving - 2.0 * layer.emits);
    });
}

/// A column in a few numbers.
#[derive(DeviceValue, Clone, Copy, Default)]
pub struct Summary {
    pub mean: f64,
    pub coldest: f64,
    pub coldest_level: usize,
}

#[kernel]
pub fn summarise(
    #[team] team: &mut Team,
    #[each] temperature: &Column,
    #[each] mut out: TeamMut<Summary>,
) {
    let (sum, least) = team.reduce(0..LEVELS, (Sum, MinAt), |k| {
        (temperature[k], Located { value: temperature[k], index: k })
    });
    let summary =
        Summary { mean: sum / LEVELS as f64, coldest: least.value, coldest_level: least.index };
    team.single(&mut out, |out| *out = summary);
}
