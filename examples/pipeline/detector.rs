//! A strip detector: its channels' calibrations, and the hits of made-up events.

use polykern::Result;
use polykern::prelude::*;
use polykern::random::Rng;

pub const CHANNELS: usize = 1 << 17;

/// Turns a channel's ADC count into an energy in keV.
#[device_polymorphic]
pub trait Calibration {
    fn energy(&self, adc: u16) -> f32;
}

#[derive(DeviceValue)]
struct Linear {
    pedestal: f32,
    gain: f32,
}

impl Calibration for Linear {
    fn energy(&self, adc: u16) -> f32 {
        (f32::from(adc) - self.pedestal).max(0.0) * self.gain
    }
}

/// An amplifier whose gain falls as the signal grows.
#[derive(DeviceValue)]
struct Saturating {
    gain: f32,
    full_scale: f32,
}

impl Calibration for Saturating {
    fn energy(&self, adc: u16) -> f32 {
        f32::from(adc) * self.gain / (1.0 - f32::from(adc) / self.full_scale)
    }
}

#[derive(DeviceValue)]
struct Dead;

impl Calibration for Dead {
    fn energy(&self, _: u16) -> f32 {
        0.0
    }
}

/// One calibration for each channel, on the host.
pub fn calibrations() -> Result<DeviceVec<dyn Calibration, Host>> {
    let (mut all, mut rng) = (DeviceVec::builder(), Rng::new(0, 0));
    for _ in 0..CHANNELS {
        let gain = rng.range(0.09..0.11);
        match rng.range(0..100) {
            0 => all.push(Dead),
            1..30 => all.push(Saturating { gain, full_scale: 4096.0 }),
            _ => all.push(Linear { pedestal: rng.range(10.0..30.0), gain }),
        }
    }
    all.build(&Queue::serial()?, "calibrations")
}

#[derive(DeviceValue, Clone, Copy)]
pub struct Hit {
    pub channel: u32,
    pub adc: u16,
}

/// The hits of one event, by rising channel. A particle fires up to six neighbours.
pub fn hits(event: u64, particles: usize) -> Vec<Hit> {
    let mut rng = Rng::new(1, event);
    let (mut hits, mut channel) = (Vec::new(), 0);
    let spacing = (CHANNELS / particles) as u32;
    for _ in 0..particles {
        channel += rng.range(1..spacing);
        for _ in 0..rng.range(1..7) {
            hits.push(Hit { channel, adc: rng.range(40u32..1024) as u16 });
            channel += 1;
        }
    }
    hits.retain(|hit| (hit.channel as usize) < CHANNELS);
    hits
}
