use super::*;
use polykern::pattern::{All, Any, Located, Max, Min, MinAt, Product, Sum};
use polykern_tests::{Plain, Valued, on_every_queue};

#[test]
fn operands_stay_in_index_order() {
    on_every_queue(|queue| {
        let dice = &mut Dice(1);
        for len in lengths(queue, dice) {
            let maps = random(dice, len, affine);
            let total = queue.reduce(&queue.upload("maps", &maps)?, Compose)?;
            assert_eq!(total.download(queue)?, fold(Compose, &maps), "{len} maps");
        }
        Ok(())
    });
}

#[test]
fn several_reductions_at_once_match_loops() {
    on_every_queue(|queue| {
        let dice = &mut Dice(2);
        for len in lengths(queue, dice) {
            let host = random(dice, len, |bits| bits as i32 | 1);
            let numbers = queue.upload("numbers", &host)?;
            let reducers = (Sum, Product, Min, Max, All, Any);
            let found = queue.map_reduce("all", len, each(&numbers), reducers, |_, &x| {
                (i64::from(x), x, x, x, x % 1001 != 0, x % 999 == 0)
            })?;
            let expected = (
                host.iter().map(|&x| i64::from(x)).sum(),
                host.iter().fold(1, |product: i32, &x| product.wrapping_mul(x)),
                host.iter().copied().min().unwrap_or(i32::MAX),
                host.iter().copied().max().unwrap_or(i32::MIN),
                host.iter().all(|x| x % 1001 != 0),
                host.iter().any(|x| x % 999 == 0),
            );
            assert_eq!(found.download(queue)?, expected, "{len} numbers");
        }
        Ok(())
    });
}

#[test]
fn every_variant_of_a_large_reduction_keeps_the_order() -> polykern::Result<()> {
    let Some(queue) = polykern_tests::gpu() else { return Ok(()) };
    let maps = random(&mut Dice(4), (1 << 19) + 777, affine);
    let on_device = queue.upload("maps", &maps)?;
    let variants = polykern::__private::each_variant(|| {
        // One of the two runs backwards.
        for _ in 0..2 {
            let total =
                queue.map_reduce("copy", maps.len(), each(&on_device), Compose, |_, &it| it)?;
            assert_eq!(total.download(&queue)?, fold(Compose, &maps));
        }
        Ok(())
    })?;
    assert!(variants.iter().any(|it| it == "one item at a time"), "{variants:?}");
    Ok(())
}

#[test]
fn an_array_sums_element_by_element() {
    on_every_queue(|queue| {
        let histogram = queue.map_reduce("histogram", 5..3005, (), Sum, |i, ()| {
            std::array::from_fn::<u32, 10, _>(|bin| (i * i % 10 == bin).into())
        })?;
        assert_eq!(histogram.download(queue)?, [300, 600, 0, 0, 600, 300, 600, 0, 0, 600]);
        Ok(())
    });
}

#[test]
fn a_location_is_the_first_of_its_equals() {
    on_every_queue(|queue| {
        let dice = &mut Dice(3);
        for len in lengths(queue, dice) {
            let host = random(dice, len + 1, |bits| (bits % 200) as u8);
            let bytes = queue.upload("bytes", &host)?;
            let value = host[1..].iter().copied().max().unwrap_or(0);
            let index = host[1..].iter().position(|&x| x == value).unwrap_or(usize::MAX);
            let found = queue.max_at(&bytes.slice(1..)?)?.download(queue)?;
            assert_eq!(found, Located { value, index }, "{len} bytes");
        }
        Ok(())
    });
}

#[test]
fn the_first_nan_wins_min_and_max() {
    const LEN: usize = 20_000;
    on_every_queue(|queue| {
        let extremes = |host: &[f64]| -> polykern::Result<_> {
            let values = queue.upload("values", host)?;
            let (min, max) = (queue.min_at(&values)?, queue.max_at(&values)?);
            let (min, max) = (min.download(queue)?, max.download(queue)?);
            assert_eq!(queue.min(&values)?.download(queue)?.to_bits(), min.value.to_bits());
            assert_eq!(queue.max(&values)?.download(queue)?.to_bits(), max.value.to_bits());
            Ok([min, max].map(|found| (found.value.to_bits(), found.index)))
        };
        let marked = f64::from_bits(f64::NAN.to_bits() | 7);
        for at in [0, 31, 32, 255, 256, 16_383, 16_384, LEN - 1] {
            let mut host: Vec<_> = (0..LEN).map(|i| i as f64 - 99.0).collect();
            (host[5], host[6], host[LEN - 1]) = (f64::INFINITY, f64::NEG_INFINITY, f64::NAN);
            host[at] = marked;
            assert_eq!(extremes(&host)?, [(marked.to_bits(), at); 2]);
        }
        for all in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!(extremes(&[all; LEN])?, [(all.to_bits(), 0); 2]);
        }
        assert_eq!(extremes(&[0.0, -0.0])?, [(0, 0); 2]);
        let none = [f64::INFINITY, f64::NEG_INFINITY].map(|x| (x.to_bits(), usize::MAX));
        assert_eq!(extremes(&[])?, none);
        Ok(())
    });
}

#[test]
fn a_closure_covers_a_grid_and_calls_objects() {
    on_every_queue(|queue| {
        let centre: DeviceBox<dyn Valued> = queue.copy_to_device("centre", Plain(70))?;
        let nearest =
            queue.map_reduce("near", [10..90, 50..99], &centre, MinAt, |[i, j], at| {
                let value = at.value().abs_diff(i as u64) + at.value().abs_diff(j as u64 + 1);
                Located { value, index: 100 * i + j }
            })?;
        assert_eq!(nearest.download(queue)?, Located { value: 0, index: 7069 });
        Ok(())
    });
}

#[test]
fn a_closure_runs_once_for_each_item_and_its_result_feeds_a_kernel() {
    #[kernel]
    fn share(total: &u64, #[each] visits: &mut u64) {
        *visits += total;
    }

    on_every_queue(|queue| {
        let len = if is_quick(queue) { 9_000_001 } else { 10_001 };
        let mut visits = queue.zeros::<u64>("visits", len)?;
        let total = queue.map_reduce("visit", len, each(&mut visits), Sum, |_, visits| {
            *visits += 1;
            *visits
        })?;
        share(queue, len, &total, &mut visits)?;
        let right = queue
            .map_reduce("check", len, (&total, each(&visits)), All, |_, (t, v)| *v == t + 1)?;
        assert_eq!((total.download(queue)?, right.download(queue)?), (len as u64, true));
        assert_eq!(queue.download(total.buffer())?, [len as u64]);
        Ok(())
    });
}
