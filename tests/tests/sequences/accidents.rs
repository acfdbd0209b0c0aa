//! A kernel panics among work in flight, more work follows it, and the program recovers.
//!
//! An asynchronous queue refuses work on poisoned data if it has seen the failure, and
//! else skips it. The model follows whichever has happened.

use super::edits::{collection, reject, value};
use super::launches::{MODULUS, add, is_mutable, value_of};
use super::model::{Fate, Model};
use super::things::{Held, Mortal, Thing, with_value};
use super::world::{Entry, Home, World};
use polykern::prelude::*;
use polykern::{ErrorKind, KernelSpace, Result};
use polykern_tests::{Plain, Valued};

#[kernel]
fn fail_reading(held: &Held) {
    assert!(held.value() == u64::MAX, "an accident");
}

#[kernel]
fn fail_changing(#[each] thing: &mut dyn Thing) {
    thing.add(1);
    panic!("an accident");
}

#[kernel]
fn fail_writing(#[each] _row: &mut u64) {
    panic!("an accident");
}

/// The result, unless the operation has returned the accident.
fn unless_refused<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Panic => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn accident<S: Home + KernelSpace>(world: &mut World) -> Result<()> {
    // On a blocking queue, an error would not tell a refusal from skipped work.
    let blocking = world.queues.pop_if(|queue| queue.kind() == QueueKind::Blocking);
    let survivor = match world.below(3) {
        0 => reader_fails::<S>(world)?,
        1 => writer_fails::<S>(world).map(|()| None)?,
        _ => constructor_fails::<S>(world).map(|()| None)?,
    };
    world.queues.extend(blocking);
    for queue in &world.queues {
        if let Err(error) = queue.synchronize() {
            assert!(error.to_string().contains("an accident"), "{error}");
        }
    }
    // Only atomics were within reach, in the survivor or shared with other data.
    let queue = world.queue();
    let pool = S::pool(world);
    for entry in pool.entries.iter().chain(&survivor) {
        queue.clear_poison(&entry.held)?;
    }
    pool.ledgers.iter().try_for_each(|(ledger, _)| queue.clear_poison(ledger))?;
    if let Some(entry) = survivor {
        assert_eq!(value_of(&queue, &entry.held)?, entry.model.value() % MODULUS);
        world.put(entry);
    }
    Ok(())
}

/// Work that ends well, but perhaps only after the accident has been queued.
fn prelude<S: Home + KernelSpace>(world: &mut World, entry: &mut Entry<S>) -> Result<()> {
    entry.graph = None;
    let queue = world.busy_queue()?;
    if is_mutable(&entry.model) && world.one_in(2) {
        add(&queue, &mut entry.held, 1)?;
        entry.model.add(1);
    }
    if let (Held::Many(many), Model::Many(models)) = (&mut entry.held, &mut entry.model)
        && !models.is_empty()
        && world.one_in(2)
    {
        let index = world.below(models.len());
        many.replace(&world.queue(), index, Plain(0))?;
        models[index] = Model::Plain(0);
    }
    Ok(())
}

/// Changes a collection whose poison may not have been seen yet.
fn edit_blindly<S: Home>(world: &mut World, entry: &mut Entry<S>) -> Result<()> {
    let (Held::Many(many), Model::Many(models)) = (&mut entry.held, &mut entry.model) else {
        return Ok(());
    };
    for _ in 0..world.below(3) {
        let (queue, index) = (&world.queue(), world.below(2 * models.len() + 1));
        if index >= models.len() {
            models.extend(
                unless_refused(many.push(queue, Mortal::new(3)))?.map(|()| Model::Mortal(3)),
            );
        } else if unless_refused(many.replace(queue, index, Mortal::new(4)))?.is_some() {
            models[index] = Model::Mortal(4);
        }
    }
    Ok(())
}

fn reader_fails<S: Home + KernelSpace>(world: &mut World) -> Result<Option<Entry<S>>> {
    let Some(mut entry) = world.take::<S>(|_| true) else { return Ok(None) };
    prelude(world, &mut entry)?;
    unless_refused(fail_reading(&world.queue(), 1, &entry.held))?;
    edit_blindly(world, &mut entry)?;
    Ok(Some(entry).filter(|_| !world.one_in(3)))
}

fn writer_fails<S: Home + KernelSpace>(world: &mut World) -> Result<()> {
    let Some(mut entry) = world.take::<S>(is_mutable) else { return Ok(()) };
    prelude(world, &mut entry)?;
    let queue = &world.queue();
    unless_refused(match &mut entry.held {
        Held::Rows(rows) => fail_writing(queue, rows.len(), rows),
        Held::One(one) => fail_changing(queue, 1, one),
        Held::Many(many) => fail_changing(queue, many.len(), many),
        _ => unreachable!("it is mutable"),
    })?;
    entry.model.doom(Fate::Unnoted);
    aftermath(world, entry)
}

fn constructor_fails<S: Home + KernelSpace>(world: &mut World) -> Result<()> {
    let (many, models) = collection::<S>(world)?;
    let mut entry = Entry { graph: None, held: Held::Many(many), model: Model::Many(models) };
    prelude(world, &mut entry)?;
    let (Held::Many(many), Model::Many(models)) = (&mut entry.held, &mut entry.model) else {
        unreachable!("it is a collection")
    };
    unless_refused(many.emplace(&world.queue(), 3, world.below(3), |i, fatal| {
        assert!(i != fatal, "an accident");
        Mortal::new(0)
    }))?;
    models.extend([0; 3].map(Model::Mortal));
    aftermath(world, entry)
}

/// Work that is skipped spoils all that it could have changed.
fn depend_blindly<S: Home + KernelSpace>(world: &mut World, entry: &mut Entry<S>) -> Result<()> {
    let queue = &world.queue();
    match (world.below(3), &mut entry.held, &mut entry.model) {
        (0, Held::Many(many), Model::Many(models)) => {
            let (value, model) = value::<S>(world, 0)?;
            match unless_refused(with_value!(value, |it| many.push(queue, it)))? {
                Some(()) => models.push(model),
                None => reject::<S>(model),
            }
        }
        (1, held, _) => {
            let graph = queue.record(|queue| add(queue, held, 1))?;
            unless_refused(graph.replay(held))?;
        }
        (_, held, _) => drop(unless_refused(add(queue, held, 1))?),
    }
    entry.model.doom(Fate::Unknown);
    Ok(())
}

/// Whatever is done with spoiled data, neither it nor a copy of it can be read.
fn aftermath<S: Home + KernelSpace>(world: &mut World, mut entry: Entry<S>) -> Result<()> {
    edit_blindly(world, &mut entry)?;
    if world.one_in(3) {
        depend_blindly(world, &mut entry)?;
    }
    let Entry { mut held, mut model, .. } = entry;
    let mut spoiled = Vec::new();
    for _ in 0..world.below(3) {
        let queue = &world.queue();
        let adopted = match world.below(3) {
            0 => {
                spoiled.extend(unless_refused(held.deep_copy::<S>(queue))?);
                continue;
            }
            1 => DeviceBox::new(queue, "adopter", held).map(Held::One),
            _ => DeviceVec::new(queue, "adopter")
                .and_then(|mut many| many.push(queue, held).map(|()| Held::Many(many))),
        };
        let Some(adopter) = unless_refused(adopted)? else {
            return assert_unreadable(world, &spoiled);
        };
        // The adoption is skipped, and could have changed the adopter's objects.
        model.doom(Fate::Unknown);
        held = adopter;
    }
    if world.one_in(2) {
        spoiled.push(held);
    }
    assert_unreadable(world, &spoiled)
}

fn assert_unreadable<S: Home + KernelSpace>(world: &mut World, all: &[Held<S>]) -> Result<()> {
    for held in all {
        let queue = &world.queue();
        assert!(unless_refused(queue.mirror::<_, S>(held))?.is_none());
        assert!(matches!(held, Held::Rows(_)) || queue.clear_poison(held).is_err());
    }
    Ok(())
}
