use polykern::pattern::Sum;
use polykern::prelude::*;
use polykern_tests::on_every_queue;

const THREADS: usize = 64;

#[kernel]
fn lanes(#[team] team: &mut Team, #[each] mut out: TeamMut<[[u64; 10]; THREADS]>) {
    let own = (1 << 40) + team.rank() as u64;
    let results = team.warps(|warp| {
        warp.barrier();
        [
            (warp.index() * warp.size() + warp.lane()) as u64,
            warp.shuffle(own, 5),
            warp.shuffle_up(own, 2),
            warp.shuffle_down([own as u8; 3], 3)[2].into(),
            warp.shuffle_xor(own, 17),
            warp.ballot(own.is_multiple_of(3)).into(),
            warp.any(own % 64 == 40).into(),
            warp.all(own % 64 != 40).into(),
            warp.inclusive_scan(Sum, own),
            warp.reduce(Sum, own),
        ]
    });
    team.for_each(0..team.size(), &mut out, |_, out| *out = results);
}

#[test]
fn warp_operations_equal_a_model() {
    on_every_queue(|queue| {
        let (threads, size) = if queue.backend().is_gpu() { (THREADS, 32) } else { (1, 1) };
        let mut out = queue.zeros("out", 1)?;
        lanes(queue, League::new(1).team_size(THREADS), &mut out)?;
        for (rank, found) in queue.download(&out)?[0][..threads].iter().enumerate() {
            let lane = rank % size;
            let values: Vec<_> = (0..size).map(|l| (1 << 40) + (rank - lane + l) as u64).collect();
            let of = |other: usize| *values.get(other).unwrap_or(&values[lane]);
            let expected = [
                rank as u64,
                of(5),
                of(lane.wrapping_sub(2)),
                of(lane + 3) % 256,
                of(lane ^ 17),
                (0..size).map(|l| u64::from(values[l] % 3 == 0) << l).sum(),
                (rank >= 32).into(),
                (rank < 32).into(),
                values[..=lane].iter().sum(),
                values.iter().sum(),
            ];
            assert_eq!(*found, expected, "rank {rank}");
        }
        Ok(())
    });
}
