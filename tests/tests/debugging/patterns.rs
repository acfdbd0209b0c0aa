//! The runtime's own kernels under the switches.

use crate::{has_gpu, in_child};
use polykern::Result;
use polykern::pattern::{Scan, Sum};
use polykern::prelude::*;
use polykern_tests::Dice;

/// The results of each pattern, over enough values for several blocks.
fn results(queue: &Queue) -> Result<(f64, [Vec<f64>; 3], Vec<u16>)> {
    const LEN: usize = 30_000;
    let mut dice = Dice(1);
    let value = |_| dice.bits() as i64 as f64 / (1 << dice.below(12)) as f64;
    let mut values = queue.upload("values", &(0..LEN).map(value).collect::<Vec<_>>())?;
    let keys: Vec<_> = (0..LEN).map(|_| dice.bits() as u16).collect();
    let mut keys = queue.upload("keys", &keys)?;
    let (mut scanned, mut kept) = (queue.filled("scanned", LEN, 1.0)?, queue.zeros("kept", LEN)?);
    let sum = queue.sum(&values)?.download(queue)?;
    queue.scan(Scan::Inclusive, &mut scanned, &values, Sum)?;
    queue.compact(&mut kept, &values, |&x| x > 0.0)?.download(queue)?;
    queue.sort_by_key(&mut keys, &mut values)?;
    let lists = [queue.download(&scanned)?, queue.download(&kept)?, queue.download(&values)?];
    Ok((sum, lists, queue.download(&keys)?))
}

#[test]
fn patterns_keep_their_bits_under_every_switch() {
    if !has_gpu() {
        return;
    }
    for (variable, value, said) in [
        ("POLYKERN_DEBUG", "compare", "; 0 differed"),
        ("POLYKERN_DEBUG", "compare,serialize", "; 0 differed"),
        ("POLYKERN_ON_HOST", "*", "moved"),
    ] {
        let child = in_child(&[(variable, value)], || {
            assert!(results(&Queue::from_env()?)? == results(&Queue::serial()?)?);
            Ok(())
        });
        child.inspect(|child| assert!(child.err.contains(said), "{value}: {}", child.err));
    }
}

#[test]
fn serialize_reduces_and_scans_as_a_plain_loop_does() {
    in_child(&[("POLYKERN_DEBUG", "serialize")], || {
        let host: Vec<_> = (1..40_000).map(|i| 1.0 / f64::from(i)).collect();
        let mut prefixes = vec![0.0];
        host.iter().enumerate().for_each(|(i, value)| prefixes.push(prefixes[i] + value));
        polykern_tests::on_every_queue(|queue| {
            let (values, len) = (queue.upload("values", &host)?, host.len());
            assert_eq!(queue.sum(&values)?.download(queue)?, prefixes[len]);
            let mut out = queue.zeros("out", len)?;
            for (kind, first) in [(Scan::Exclusive, 0), (Scan::Inclusive, 1)] {
                let total = queue.scan(kind, &mut out, &values, Sum)?;
                assert_eq!(total.download(queue)?, prefixes[len]);
                assert!(queue.download(&out)? == prefixes[first..][..len]);
            }
            Ok(())
        });
        Ok(())
    });
}
