use polykern::ErrorKind;
use polykern::prelude::*;
use polykern_tests::{assert_mentions, failure, on_every_queue};

#[kernel]
fn ones(
    #[team] team: &mut Team,
    (start, end): (usize, usize),
    scratch: usize,
    #[each] mut row: TeamMut<[u8; 8]>,
) {
    let ones = team.scratch(scratch, |_| 1u64);
    team.for_each(start..end, &mut row, |_, x| *x = ones[scratch - 1] as u8);
}

#[test]
fn oversized_teams_and_scratch_are_refused_with_the_limit() {
    on_every_queue(|queue| {
        let mut rows = queue.zeros("rows", 1)?;
        let league = League::new(1).scratch::<u64>(1);
        for size in [0, 33, 1056, usize::MAX] {
            let error = ones(queue, league.team_size(size), (0, 8), 1, &mut rows).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument);
            assert_mentions(&error, &["`ones`", &format!("{size} threads"), "32, up to 1024"]);
        }
        let mut limit = 0;
        for len in [1 << 30, usize::MAX] {
            let error = ones(queue, league.scratch::<u64>(len), (0, 8), 1, &mut rows).unwrap_err();
            assert_mentions(&error, &["scratch memory", "the limit on"]);
            limit = error.to_string().rsplit(' ').next().unwrap().parse().unwrap();
        }
        // A refusal spoils nothing, and the limit that it gives can be reached.
        let words = if queue.backend().is_gpu() { limit / 8 } else { 1 };
        ones(queue, League::new(1).scratch::<u8>(limit), (0, 8), words, &mut rows)?;
        assert_eq!(queue.download(&rows)?, [[1; 8]]);
        Ok(())
    });
}

#[test]
fn bad_ranges_and_unreserved_scratch_name_the_user_s_line() {
    on_every_queue(|queue| {
        for (range, scratch, text) in [
            ((5, 3), 1, "5..3 is reversed"),
            ((0, 9), 1, "0..9 reaches beyond an output of 8"),
            ((0, 8), 3, "32 bytes of scratch memory, and has 16 left"),
            ((0, 8), usize::MAX, "League::scratch"),
        ] {
            let (league, mut rows) = (League::new(1).scratch::<u64>(2), queue.zeros("rows", 1)?);
            let error = failure(queue, ones(queue, league, range, scratch, &mut rows));
            assert_mentions(&error, &[text, "limits.rs"]);
        }
        Ok(())
    });
}
