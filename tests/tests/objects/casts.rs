//! Upcasts, downcasts, and one object behind two traits.

use polykern::prelude::*;
use polykern_tests::{Plain, Valued, assert_mentions, on_every_queue, values_of};

#[device_polymorphic]
trait Doubled: Valued {
    fn doubled(&self) -> u64 {
        2 * self.value()
    }
}

#[device_polymorphic]
trait Quadrupled: Doubled + Send {}

#[device_polymorphic]
trait Coloured {
    fn colour(&self) -> u64;
}

#[derive(DeviceValue, Debug, PartialEq)]
struct Both(u64);

impl Both {
    fn label(&self) -> &str {
        "object"
    }
}
impl Valued for Both {
    fn value(&self) -> u64 {
        self.0
    }
}
impl Doubled for Both {}
impl Quadrupled for Both {}
impl Coloured for Both {
    fn colour(&self) -> u64 {
        self.0 + 1
    }
}

#[test]
fn handles_go_up_to_supertraits_and_back_down() {
    on_every_queue(|queue| {
        let top: DeviceBox<dyn Quadrupled> = queue.copy_to_device("both", Both(5))?;
        let middle = top.upcast::<dyn Doubled>();
        let mut out = queue.zeros::<u64>("out", 1)?;
        queue.for_each("doubled", 1, (&middle, each(&mut out)), |_, (it, out)| {
            *out = it.doubled()
        })?;
        assert_eq!(queue.download(&out)?, [10]);

        let bottom = middle.upcast::<dyn Valued>();
        assert_eq!(values_of(queue, 1, &bottom)?, [5]);
        assert!(bottom.is::<Both>() && !bottom.is::<Plain>());
        assert_mentions(
            &bottom.download::<Plain>(queue).unwrap_err(),
            &["\"both\" is a", "Both`, not a", "Plain`"],
        );
        let bottom = bottom.downcast::<Plain>().unwrap_err();
        assert_eq!(bottom.downcast::<Both>().unwrap().download::<Both>(queue)?, Both(5));
        Ok(())
    });
}

#[kernel]
fn two_ways(valued: &dyn Valued, coloured: &dyn Coloured, both: &Both, #[each] out: &mut [u64; 3]) {
    *out = [valued.value(), coloured.colour(), both.0];
}

#[test]
fn one_object_is_behind_two_traits() {
    on_every_queue(|queue| {
        let both = DeviceArc::<Both>::new(queue, "both", Both(5))?;
        let (valued, coloured) =
            (both.clone().upcast::<dyn Valued>(), both.clone().upcast::<dyn Coloured>());
        assert!(DeviceArc::ptr_eq(&valued, &coloured));
        let mut out = queue.zeros("out", 1)?;
        two_ways(queue, 1, &valued, &coloured, &both, &mut out)?;
        assert_eq!(queue.download(&out)?, [[5, 6, 5]]);
        Ok(())
    });
}

#[memory_space]
struct Pair<S: Space = Device>(DeviceBox<dyn Valued, S>, DeviceVec<dyn Valued, S>);

#[kernel]
fn inspect(Pair(one, many): &Pair, #[each] out: &mut [Option<u64>; 4]) {
    out[0] = one.downcast_ref::<Both>().map(|it| it.0);
    out[1] = one.downcast_ref::<Plain>().map(|it| it.0);
    out[2] = many.downcast_ref::<Plain>(0).map(|it| it.0);
    out[3] = many.downcast_ref::<Plain>(1).map(|it| it.0);
}

#[test]
fn kernels_downcast() {
    on_every_queue(|queue| {
        let mut pair = Pair(queue.copy_to_device("one", Both(1))?, DeviceVec::new(queue, "many")?);
        pair.1.push(queue, Plain(2))?;
        let mut out = queue.filled("out", 1, [None; 4])?;
        inspect(queue, 1, &pair, &mut out)?;
        assert_eq!(queue.download(&out)?, [[Some(1), None, Some(2), None]]);
        Ok(())
    });
}

#[test]
fn a_handles_label_does_not_hide_its_objects() -> polykern::Result<()> {
    let handle = DeviceBox::<Both, Host>::new(&Queue::serial()?, "handle", Both(1))?;
    assert_eq!((DeviceBox::label(&handle), handle.label()), ("handle", "object"));
    Ok(())
}
