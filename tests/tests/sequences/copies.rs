//! Deep copies, mirrors and downloads, between all spaces.

use super::model::{Copier, Model};
use super::things::{Held, with_type};
use super::world::{Entry, Home, World};
use polykern::Result;
use polykern::prelude::*;
use polykern_tests::Valued;
use std::any::TypeId;

pub fn copy<S: Home>(world: &mut World) -> Result<()> {
    let Some(mut entry) = world.take::<S>(|_| true) else { return Ok(()) };
    match world.below(12) {
        0 => copy_to::<S, Device>(world, &entry)?,
        1 => copy_to::<S, Pinned>(world, &entry)?,
        2 => copy_to::<S, Managed>(world, &entry)?,
        3 => copy_to::<S, Host>(world, &entry)?,
        4..8 => copy_to::<S, S>(world, &entry)?,
        8 => {
            if let Some(mirror) = world.risk(|queue| queue.mirror::<_, S>(&entry.held))? {
                assert_eq!(mirror.value(), entry.model.value());
            }
        }
        9 | 10 => entry = copy_with_ledger(world, entry)?,
        _ => {
            entry.graph = None;
            let (amount, held) = (world.number(), &mut entry.held);
            let add = |mirror: &mut Held<Host>| mirror.add(amount);
            if world.risk(|queue| queue.with_mirror::<_, S, _>(held, add))?.is_some() {
                if TypeId::of::<S>() != TypeId::of::<Host>() {
                    entry.model = Copier::default().copy(&entry.model);
                }
                entry.model.add(amount);
            }
        }
    }
    world.put(entry);
    Ok(())
}

fn copy_to<S: Home, To: Home>(world: &mut World, from: &Entry<S>) -> Result<()> {
    let mut copier = Copier::default();
    let is_alike = |model: &Model| matches!(model, Model::Rows(_) | Model::Fixed(_));
    let wanted = |model: &Model| is_alike(model) == is_alike(&from.model);
    if let Some(mut to) = world.one_in(3).then(|| world.take::<To>(wanted)).flatten() {
        to.graph = None;
        if world.risk(|queue| queue.deep_copy_into::<_, To>(&mut to.held, &from.held))?.is_some() {
            to.model = copier.copy(&from.model);
        }
        world.put(to);
    } else if let Some(held) = world.risk(|queue| from.held.deep_copy::<To>(queue))? {
        world.add(held, copier.copy(&from.model));
    }
    Ok(())
}

/// Copies a ledger along, so that the drops of the copied objects can be counted.
fn copy_with_ledger<S: Home>(world: &mut World, from: Entry<S>) -> Result<Entry<S>> {
    let (ledger, tally) = world.ledger::<S>();
    let (both, mut copier) = ((from.held, ledger), Copier::default());
    if let Some((held, ledger)) = world.risk(|queue| both.deep_copy::<S>(queue))? {
        S::pool(world).ledgers.push((ledger, copier.tally(&tally)));
        world.add(held, copier.copy(&from.model));
    }
    Ok(Entry { held: both.0, ..from })
}

/// Brings one object to the host.
pub fn download<S: Home>(world: &mut World) -> Result<()> {
    let has_objects = |model: &Model| match model {
        Model::Many(models) => !models.is_empty(),
        _ => matches!(model, Model::One(_) | Model::Shared(_)),
    };
    let Some(entry) = world.take::<S>(has_objects) else { return Ok(()) };
    let (index, model) = match &entry.model {
        Model::One(model) => (0, &**model),
        Model::Shared(model) => (0, &**model),
        Model::Many(models) => {
            let index = world.below(models.len());
            (index, &models[index])
        }
        _ => unreachable!("it has objects"),
    };
    macro_rules! fetch {
        ($ty:ty) => {
            world.risk(|queue| {
                let value = match &entry.held {
                    Held::One(one) => one.download::<$ty>(queue),
                    Held::Shared(shared) => shared.download::<$ty>(queue),
                    Held::Many(many) => many.download::<$ty>(queue, index),
                    _ => unreachable!("it has objects"),
                }?;
                assert_eq!(value.value(), model.value());
                DeviceBox::new(queue, "downloaded", value)
            })?
        };
    }
    let copy = with_type!(model, S, fetch).map(|one| (one, Copier::default().copy(model)));
    world.put(entry);
    if let Some((one, model)) = copy {
        world.add::<Host>(Held::One(one), Model::One(model.into()));
    }
    Ok(())
}
