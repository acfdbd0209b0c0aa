//! Expansions raise no lint, and allow none that a crate may forbid.

#![forbid(dead_code, deprecated, non_snake_case, unreachable_code, unused_imports)]
#![forbid(unused_mut, unused_parens, unused_unsafe, unused_variables)]

use polykern::prelude::*;
use polykern_tests::on_every_queue;

#[derive(DeviceValue)]
struct Unit;

#[derive(DeviceValue)]
enum Choice {
    Only,
}

mod strict {
    use polykern::prelude::*;

    #[device_polymorphic]
    pub trait Marker {}

    #[device_polymorphic]
    pub trait Count: Marker + Sync {
        fn count(&self) -> usize;
    }

    #[memory_space]
    pub struct List<S: Space = Device>(pub Buffer<super::Choice, S>, pub super::Unit);

    impl<S: Readable> Marker for List<S> {}

    impl<S: Readable> Count for List<S> {
        fn count(&self) -> usize {
            self.0.len()
        }
    }

    #[kernel]
    pub fn idle() {}

    #[kernel]
    pub fn count(#[team] team: &mut Team, list: &dyn Count, #[each] mut out: TeamMut<usize>) {
        team.single(&mut out, |out| *out = list.count());
    }
}

#[test]
fn macros_work_under_forbid() {
    on_every_queue(|queue| {
        let list = strict::List(queue.filled_with("list", 2, (), |_, ()| Choice::Only)?, Unit);
        let list: DeviceBox<dyn strict::Count> = queue.copy_to_device("list", list)?;
        let mut out = queue.zeros("out", 1)?;
        strict::idle(queue, 1)?;
        strict::count(queue, League::new(1), &list, &mut out)?;
        assert_eq!(queue.download(&out)?, [2]);
        Ok(())
    });
}
