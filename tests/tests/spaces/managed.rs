use crate::{Table, add};
use polykern::memory::Advice;
use polykern::prelude::*;
use polykern::{ErrorKind, Result, SpaceKind};
use polykern_tests::*;

#[test]
fn prefetching_and_advice_keep_the_values() {
    use Advice::*;
    on_every_queue(|queue| {
        let mut numbers = queue.zeros_in::<u64, Managed>("numbers", 4096)?;
        let all = [Normal, ReadMostly, PreferDevice, PreferHost, AccessedByDevice, Normal];
        for (round, advice) in (1..).zip(all) {
            queue.advise(&numbers, advice)?;
            queue.prefetch(&numbers)?;
            add(queue, 4096, 1, &mut numbers)?;
            queue.prefetch_to_host(&numbers.slice(1000..)?)?;
            assert!(queue.on_host(&numbers)?[..] == [round; 4096], "{advice:?}");
        }
        queue.prefetch(&numbers.slice(7..7)?)?;

        let table = Table { factor: 2, numbers };
        let object = DeviceBox::<dyn Valued, Managed>::new(queue, "table", table)?;
        queue.prefetch_to_host(&object)?;
        queue.prefetch(&object)?;
        assert_eq!(values_of(queue, 1, &object)?, [2 * 6 * 4096]);
        Ok(())
    });
}

#[test]
fn a_gpu_refuses_to_prefetch_the_memory_of_a_cpu_queue() -> Result<()> {
    let Some(queue) = gpu() else { return Ok(()) };
    let numbers = Queue::serial()?.zeros_in::<u64, Managed>("numbers", 4)?;
    let error = queue.prefetch(&numbers).expect_err("it is on the heap");
    assert_eq!(error.kind(), ErrorKind::WrongDevice);
    assert_mentions(&error, &["\"numbers\"", "deep_copy"]);
    Ok(())
}

#[test]
fn the_device_says_what_it_is_and_supports() {
    on_every_queue(|queue| {
        let info = queue.device_info()?;
        println!("{info:?}");
        assert!(!info.name.is_empty());
        assert_eq!(info.compute_capability >= Some((7, 0)), queue.backend().is_gpu());
        assert!(info.total_memory > Some(1 << 20) && info.free_memory <= info.total_memory);
        assert!(info.supports(SpaceKind::Device));
        let refusal = queue.zeros_in::<u8, Managed>("managed", 1).err().map(|error| error.kind());
        assert_eq!(refusal, (!info.supports(SpaceKind::Managed)).then_some(ErrorKind::Unavailable));
        Ok(())
    });
}
