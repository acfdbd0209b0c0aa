//! Making values and objects, and changing them from the host.

use super::model::{Fate, Mark, Model, NUMBERS};
use super::things::{Held, Mortal, Node, Nothing, Thing, Value, Wide, mix};
use super::things::{with_type, with_value};
use super::world::{Entry, Home, TABLE, World};
use polykern::atomic::AtomicVec;
use polykern::prelude::*;
use polykern::view::Shape;
use polykern::{ErrorKind, Result, UninitBox};
use polykern_tests::{Counted, Gauge, Plain, Valued};
use std::any::TypeId;
use std::rc::Rc;

fn counted<S: Home>(world: &mut World) -> (Counted<S>, Mark) {
    let (number, (ledger, tally)) = (world.below(NUMBERS), world.ledger::<S>());
    (Counted { number, ledger }, Mark { number, tally, fate: Fate::Noted })
}

/// A value with at most `depth` levels of new objects below it.
pub fn value<S: Home>(world: &mut World, depth: usize) -> Result<(Value<S>, Model)> {
    let n = world.number();
    Ok(match world.kind(12) {
        0 => (Value::Plain(Plain(n)), Model::Plain(n)),
        1 => (Value::Nothing(Nothing), Model::Nothing),
        2 => (Value::Wide(Wide(n)), Model::Wide(n)),
        3 => (Value::Mortal(Mortal::new(n)), Model::Mortal(n)),
        4 => (Value::Gauge(Gauge(n.into())), Model::Gauge(n.into())),
        5 | 6 => {
            let (counted, mark) = counted(world);
            (Value::Counted(counted), Model::Counted(mark))
        }
        7 | 8 => {
            let (counted, mark) = counted(world);
            let mut part = || -> Result<_> {
                let part = world.one_in(2).then(|| part(world, depth)).transpose()?;
                Ok(part.map(|(held, model)| (held, Box::new(model))).unzip())
            };
            let (a, b) = (part()?, part()?);
            let model = Model::Node { mark, parts: [a.1, b.1], lost: Vec::new() };
            (Value::Node(Node { counted, parts: [a.0, b.0] }), model)
        }
        _ => {
            let (held, model) = part(world, depth)?;
            (Value::Held(held), model)
        }
    })
}

/// A handle from the pool, or a new one.
fn part<S: Home>(world: &mut World, depth: usize) -> Result<(Held<S>, Model)> {
    let entry = (depth > 0 && world.one_in(2)).then(|| world.take::<S>(Model::is_small));
    let Some(entry) = entry.flatten() else { return handle(world, depth) };
    if let (Held::Shared(shared), Model::Shared(model)) = (&entry.held, &entry.model) {
        let clone = (Held::Shared(shared.clone()), Model::Shared(model.clone()));
        world.put(entry);
        return Ok(clone);
    }
    Ok((entry.held, entry.model))
}

fn handle<S: Home>(world: &mut World, depth: usize) -> Result<(Held<S>, Model)> {
    let queue = &world.queue();
    let len = [0, 1, 2, 4][world.below(4)];
    let rows: Vec<_> = (0..len).map(|_| world.number()).collect();
    Ok(match world.kind(if depth == 0 { 7 } else { 17 }) {
        1 => (Held::Units(queue.zeros_in("units", len)?), Model::Fixed(len as u64)),
        0 | 3 => (Held::Rows(queue.upload_in("rows", &rows)?), Model::Rows(rows)),
        2 => {
            let grid = View::new(queue.upload_in("grid", &rows)?, Shape::column_major([1, len]))?;
            (Held::Grid(grid), Model::Fixed(rows.into_iter().fold(0, mix)))
        }
        4 | 5 => {
            let [a, b] = [&TABLE[..len], &TABLE[world.below(2)..2 + world.below(3)]];
            let views = [queue.share_in("first", a)?, queue.share_in("second", b)?];
            (Held::Views(views), Model::Fixed(a.iter().chain(b).copied().fold(0, mix)))
        }
        6 => {
            let list = AtomicVec::with_capacity(queue, "list", len)?.deep_copy::<S>(queue)?;
            let model = Model::List { capacity: len as u64, pushes: 0.into(), sum: 0 };
            (Held::List { list, sum: 0 }, model)
        }
        7..10 => {
            let (value, model) = value::<S>(world, depth - 1)?;
            let other = &world.queue();
            let one = with_value!(value, |it| UninitBox::new(other, "one")?.write(queue, it)?);
            (Held::One(one), Model::One(model.into()))
        }
        10..12 => {
            let (value, model) = value::<S>(world, depth - 1)?;
            let shared = with_value!(value, |it| DeviceArc::new(queue, "shared", it)?);
            (Held::Shared(shared), Model::Shared(model.into()))
        }
        _ => {
            let (mut builder, mut models) = (DeviceVec::builder(), Vec::new());
            for _ in 0..len {
                let (value, model) = value::<S>(world, depth - 1)?;
                with_value!(value, |it| builder.push(it));
                models.push(model);
            }
            (Held::Many(builder.build(queue, "many")?), Model::Many(models))
        }
    })
}

/// Drops the model of a value that was dropped on the host.
pub fn reject<S: Home>(mut model: Model) {
    if let Model::Counted(mark) | Model::Node { mark, .. } = &mut model
        && TypeId::of::<S>() != TypeId::of::<Host>()
    {
        mark.fate = Fate::Unnoted;
    }
}

pub fn create<S: Home>(world: &mut World) -> Result<()> {
    if world.one_in(2) {
        return handle::<S>(world, 1).map(|(held, model)| world.add(held, model));
    }
    let (value, model) = value::<S>(world, 1)?;
    match world.risk(|queue| with_value!(value, |it| DeviceBox::new(queue, "box", it)))? {
        Some(one) => world.add::<S>(Held::One(one), Model::One(model.into())),
        None => reject::<S>(model),
    }
    Ok(())
}

/// A collection from the pool that no graph holds, or else a new one.
pub fn collection<S: Home>(world: &mut World) -> Result<(DeviceVec<dyn Thing, S>, Vec<Model>)> {
    let Some(Entry { graph, held: Held::Many(mut many), model: Model::Many(models) }) =
        world.take::<S>(|model| matches!(model, Model::Many(_)))
    else {
        return Ok((DeviceVec::new(&world.queue(), "many")?, Vec::new()));
    };
    if graph.is_some() {
        let refusal = many.push(&world.queue(), Plain(0)).expect_err("a graph holds it");
        assert_eq!(refusal.kind(), ErrorKind::InvalidArgument);
    }
    Ok((many, models))
}

pub fn edit<S: Home>(world: &mut World) -> Result<()> {
    let (mut many, mut models) = collection::<S>(world)?;
    let (index, amount) = (world.below(models.len().max(1)), world.number());
    match world.below(16) {
        _ if models.len() > 12 => {
            if world.risk(|queue| many.clear(queue))?.is_some() {
                models.clear();
            }
        }
        0..7 if !models.is_empty() => {
            let (value, model) = value::<S>(world, 1)?;
            match world.risk(|queue| with_value!(value, |it| many.replace(queue, index, it)))? {
                Some(()) => models[index] = model,
                None => reject::<S>(model),
            }
        }
        7 | 8 if !models.is_empty() => {
            let (queue, model) = (&world.queue(), &mut models[index]);
            match model {
                Model::Plain(_) => many.update(queue, index, |it: &mut Plain| it.add(amount))?,
                Model::Nothing => many.update(queue, index, |it: &mut Nothing| it.add(amount))?,
                Model::Wide(_) => many.update(queue, index, |it: &mut Wide| it.add(amount))?,
                Model::Gauge(_) => many.update(queue, index, |it: &mut Gauge| it.add(amount))?,
                Model::Mortal(_) => many.update(queue, index, |it: &mut Mortal| it.add(amount))?,
                _ => assert!(many.update(queue, index, |_: &mut Plain| ()).is_err()),
            }
            if matches!(
                model,
                Model::Plain(_) | Model::Wide(_) | Model::Gauge(_) | Model::Mortal(_)
            ) {
                model.add(amount);
            }
        }
        9 => {
            let count = world.below(4);
            world.risk(|queue| match amount % 4 {
                0 => many.reserve::<Wide>(queue, count),
                1 => many.reserve::<Gauge>(queue, count),
                2 => many.reserve::<Nothing>(queue, count),
                _ => many.reserve::<Node<S>>(queue, count),
            })?;
        }
        10..12 => {
            let (mut builder, mut added) = (DeviceVec::builder(), Vec::new());
            for _ in 0..world.below(5) {
                let (value, model) = value::<S>(world, 1)?;
                with_value!(value, |it| builder.push(it));
                added.push(model);
            }
            match world.risk(|queue| many.append(queue, builder))? {
                Some(()) => models.append(&mut added),
                None => added.into_iter().for_each(reject::<S>),
            }
        }
        _ => {
            let (value, model) = value::<S>(world, 1)?;
            match world.risk(|queue| with_value!(value, |it| many.push(queue, it)))? {
                Some(()) => models.push(model),
                None => reject::<S>(model),
            }
        }
    }
    assert_eq!(many.len(), models.len());
    world.add(Held::Many(many), Model::Many(models));
    Ok(())
}

/// Takes a box up to a supertrait, down to its type and up again, and may share it.
pub fn recast<S: Home>(world: &mut World) -> Result<()> {
    let Some(Entry { held: Held::One(one), model: Model::One(mut model), .. }) =
        world.take::<S>(|model| matches!(model, Model::One(_)))
    else {
        return Ok(());
    };
    let valued = one.upcast::<dyn Valued>();
    macro_rules! back {
        ($ty:ty) => {
            valued.downcast::<$ty>().expect("its own type").upcast::<dyn Thing>()
        };
    }
    let mut one = with_type!(&*model, S, back);
    if one.is::<Mortal>() {
        one.update(&world.queue(), |it: &mut Mortal| *it = Mortal::new(5))?;
        *model = Model::Mortal(5);
    }
    if world.one_in(2) {
        world.add(Held::Shared(one.into()), Model::Shared(Rc::from(model)));
    } else {
        world.add(Held::One(one), Model::One(model));
    }
    Ok(())
}
