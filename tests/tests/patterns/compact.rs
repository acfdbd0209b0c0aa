use super::*;
use polykern_tests::{Plain, Valued, assert_mentions, failure, on_every_queue};

#[test]
fn it_matches_a_filter_and_leaves_the_rest() {
    on_every_queue(|queue| {
        let dice = &mut Dice(10);
        for (case, len) in lengths(queue, dice).into_iter().enumerate() {
            let bound = [200, 101, 100, 1000][case % 4];
            let host = random(dice, len, |bits| (bits % bound) as u32);
            let (from, mut to) = (queue.upload("from", &host)?, queue.filled("to", len, 7)?);
            let count = queue.compact(&mut to, &from, |&x| x < 100)?;
            let mut expected: Vec<_> = host.into_iter().filter(|&x| x < 100).collect();
            assert_eq!(count.download(queue)?, expected.len(), "{len} values");
            expected.resize(len, 7);
            assert_same(&queue.download(&to)?, &expected);
        }
        Ok(())
    });
}

#[test]
fn a_closure_selects_from_a_grid_into_just_enough_room() {
    on_every_queue(|queue| {
        let step: DeviceBox<dyn Valued> = queue.copy_to_device("step", Plain(7))?;
        let cells = (0..70).flat_map(|i| (0..90).map(move |j| [i, j, i + j]));
        let expected: Vec<_> = cells.filter(|cell| cell[2] % 7 == 0).collect();
        let mut to = queue.zeros("cells", expected.len())?;
        let count = queue.map_compact("select", &mut to, [70, 90], &step, |[i, j], step| {
            (i + j).is_multiple_of(step.value() as usize).then_some([i, j, i + j])
        })?;
        assert_eq!(count.download(queue)?, expected.len());
        assert_same(&queue.download(&to)?, &expected);
        Ok(())
    });
}

#[test]
fn too_little_room_is_an_error_with_the_count() {
    on_every_queue(|queue| {
        let mut to = queue.zeros::<usize>("to", 12)?;
        let kept = queue.map_compact("even", &mut to.slice_mut(..10)?, 9000, (), |i, ()| {
            i.is_multiple_of(2).then_some(i)
        });
        assert_mentions(&failure(queue, kept.map(drop)), &["`even`", "4500 values", "room for 10"]);
        queue.clear_poison(&to)?;
        assert_eq!(queue.download(&to)?[10..], [0, 0]);
        Ok(())
    });
}
