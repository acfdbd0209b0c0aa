use super::*;
use polykern_tests::{assert_mentions, on_every_queue};

#[kernel]
fn reverse(#[index] i: usize, #[each] from: &[u32], #[each] to: &mut [u32]) {
    for (to, from) in to.iter_mut().zip(from.iter().rev()) {
        *to = from ^ i as u32;
    }
}

#[test]
fn each_item_gets_its_own_chunk() {
    on_every_queue(|queue| {
        let dice = &mut Dice(15);
        for (len, width) in [(0, 3), (1, 1), (5, usize::MAX), (900, 3), (1000, 3), (4000, 33)] {
            let host = random(dice, len, |bits| bits as u32);
            let (from, mut to) = (queue.upload("from", &host)?, queue.zeros("to", len)?);
            let chunks = from.chunked(width)?;
            reverse(queue, chunks.len(), &chunks, &mut to.chunked_mut(width)?)?;
            let parts = host.chunks(width).zip(0..);
            let expected = parts.flat_map(|(part, i)| part.iter().rev().map(move |x| x ^ i));
            assert_same(&queue.download(&to)?, &Vec::from_iter(expected));
        }
        Ok(())
    });
}

#[test]
fn a_closure_gets_rows_of_a_part() {
    on_every_queue(|queue| {
        let mut grid = queue.zeros::<usize>("grid", 9)?;
        let mut part = grid.slice_mut(1..)?;
        queue.for_each("label", [2, 2], each(&mut part.rows_mut(2)?), |[i, j], row| {
            row.copy_from_slice(&[i + 1, j + 5]);
        })?;
        assert_eq!(queue.download(&grid)?, [0, 1, 5, 1, 6, 2, 5, 2, 6]);
        Ok(())
    });
}

#[test]
fn rows_must_fit_the_buffer_and_the_extent() {
    on_every_queue(|queue| {
        let (from, mut to) = (queue.zeros::<u32>("from", 12)?, queue.zeros::<u32>("to", 12)?);
        assert_mentions(&to.rows_mut(5).unwrap_err(), &["12 elements of \"to\"", "rows of 5"]);
        assert_mentions(&to.rows(0).unwrap_err(), &["\"to\"", "at least 1"]);
        assert_mentions(&to.chunked_mut(0).unwrap_err(), &["\"to\"", "at least 1"]);
        let error = reverse(queue, 4, &from.rows(3)?, &mut to.rows_mut(4)?).unwrap_err();
        assert_mentions(&error, &["`to`", "4 items", "has 3"]);
        Ok(())
    });
}
