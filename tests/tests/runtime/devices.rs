//! Drivers that fail, and GPUs that lack something, on the simulator.

use polykern::alloc::{Allocator, Direct, Request};
use polykern::prelude::*;
use polykern::{ErrorKind, Result, SpaceKind};
use polykern_hal::{Driver, Limit, driver};
use polykern_tests::process::{Folder, is_child, on_simulator, simulated};
use polykern_tests::{Plain, assert_mentions, gpu, simulating, skip};
use std::alloc::Layout;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::process::Command;
use std::{env, fs};

/// What a process prints when it tries to open a GPU.
fn opening(variables: &[(&str, &str)]) -> Option<String> {
    if is_child() {
        println!("{:?}", Queue::from_env().map(|queue| queue.backend()));
        return None;
    }
    let output = simulated(variables)?;
    Some(String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_of_the_driver_s_errors_has_its_own_cure() {
    for (fault, cure) in [
        ("cuInit=803", "reboot"),
        ("cuInit=804", "`compat` folder"),
        ("cuStreamCreate=36", "update the NVIDIA driver"),
        ("cuLibraryGetModule=221", "libnvidia-ptxjitcompiler"),
        ("cuLibraryGetModule=222", "CUDA 12.2 or later"),
        ("cuLibraryGetModule=223", "unset CUDA_DISABLE_PTX_JIT"),
        ("cuInit=12345", "(CUDA error 12345))"),
    ] {
        let Some(said) = opening(&[("POLYKERN_BACKEND", "cuda"), ("SIMULATOR_FAIL", fault)]) else {
            return;
        };
        assert!(said.contains(cure), "{fault}: {said}");
    }
}

#[test]
fn the_toolkit_s_stub_does_not_hide_the_driver() {
    if is_child() || !simulating() {
        return drop(opening(&[]));
    }
    let stubs = Folder::create();
    fs::write(stubs.0.join("stub.c"), "int cuInit(unsigned flags) { return 34; }").unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "stub.c", "-o", "libcuda.so"]).current_dir(&stubs.0);
    let Ok(built) = cc.status() else { return skip("it needs a C compiler") };
    assert!(built.success());
    let path = format!("{}:{}", stubs.0.display(), env::var("LD_LIBRARY_PATH").unwrap());
    let open =
        |backend| opening(&[("POLYKERN_BACKEND", backend), ("LD_LIBRARY_PATH", &path)]).unwrap();
    assert!(open("cuda").contains("Ok(Cuda(0))"));

    fs::rename(stubs.0.join("libcuda.so"), stubs.0.join("libcuda.so.1")).unwrap();
    let said = open("cuda");
    assert!(said.contains("stub") && !said.contains("12.2"), "{said}");
}

#[test]
fn a_driver_that_does_not_start_is_mentioned_without_a_device_file() {
    let fail = |fault| opening(&[("POLYKERN_BACKEND", ""), ("SIMULATOR_FAIL", fault)]);
    let Some(said) = fail("cuInit=999") else { return };
    assert!(
        said.contains("Ok(Threads)") && said.contains("a GPU is idle: cuInit failed"),
        "{said}"
    );
    let said = fail("cuInit=100").unwrap();
    assert!(said.contains("Ok(Threads)") && !said.contains("idle"), "{said}");
}

/// Runs `test` on the simulator's first GPU, in a process of its own.
fn with_gpu(variables: &[(&str, &str)], test: impl FnOnce(&Queue) -> Result<()>) {
    on_simulator(variables, || test(&Queue::cuda(0).unwrap()).unwrap());
}

#[test]
fn a_gpu_without_pools_allocates_launches_and_frees() {
    with_gpu(&[("SIMULATOR_LACKS", "pools")], |queue| {
        let direct = queue.with_allocator(Direct);
        for queue in [queue, &direct] {
            let table: [u64; 600] = std::array::from_fn(|i| 3 * i as u64);
            let mut out = queue.zeros::<u64>("out", 600)?;
            queue.for_each("large", 600, (&table, each(&mut out)), |i, (table, it)| {
                *it = table[i]
            })?;
            assert_eq!(queue.download(&out)?, table);
            let object: DeviceBox<Plain> = queue.copy_to_device("object", Plain(7))?;
            queue.for_each("read", 600, (&object, each(&mut out)), |_, (object, it)| {
                *it = object.0
            })?;
            drop(object);
            assert_eq!(queue.download(&out)?, [7; 600]);
        }
        // Together these exceed the device, so dropped memory has to come back.
        for _ in 0..5 {
            direct.uninit::<u8>("large", 600 << 20)?;
        }
        queue.synchronize()
    });
}

fn boxed_depth(n: u32) -> u32 {
    if n == 0 { 0 } else { *black_box(Box::new(boxed_depth(n - 1))) + 1 }
}

#[test]
fn another_library_s_limits_are_raised_and_never_lowered() {
    let limits = || [Limit::Stack, Limit::Heap].map(|limit| driver().limit(limit).unwrap());
    // Only the three calls that raise a limit may be made.
    on_simulator(&[("SIMULATOR_FAIL", "cuCtxSetLimit=1@3")], || {
        driver().open(0).unwrap();
        // SAFETY: no kernel has run.
        unsafe {
            driver().set_limit(Limit::Stack, 64 << 10).unwrap();
            driver().set_limit(Limit::Heap, 256 << 20).unwrap();
        }
        let queue = Queue::cuda(0).unwrap();
        let depths = queue.filled_with("depths", 3, (), |i, ()| boxed_depth(i as u32)).unwrap();
        assert_eq!(queue.download(&depths).unwrap(), [0, 1, 2]);
        queue.reserve_stack(8 << 10).unwrap();
        assert_eq!(limits(), [64 << 10, 256 << 20]);
        queue.reserve_stack(100 << 10).unwrap();
        assert!(limits()[0] > 100 << 10);
    });
}

#[kernel]
fn hoard<const KIB: usize>(#[each] out: &mut u8) {
    let mut locals = MaybeUninit::<[[u8; 1024]; KIB]>::uninit();
    black_box(&mut locals);
    *out = 1;
}

#[test]
fn too_many_local_variables_get_their_size_and_the_limit() -> Result<()> {
    let Some(queue) = gpu() else { return Ok(()) };
    let mut out = queue.zeros::<u8>("out", 1)?;
    let launched = hoard::<600>(&queue, 1, &mut out).unwrap_err();
    let recorded = queue.record(|queue| hoard::<600>(queue, 1, &mut out)).unwrap_err();
    for error in [launched, recorded] {
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_mentions(&error, &["`hoard` has 614", "bytes of local variables", "the limit"]);
    }
    if simulating() {
        // Its 2 GiB are shared by 8,192 threads.
        assert_mentions(&hoard::<400>(&queue, 1, &mut out).unwrap_err(), &["has 409", "is 262144"]);
    }
    hoard::<1>(&queue, 1, &mut out)?;
    assert_eq!(queue.download(&out)?, [1]);
    Ok(())
}

#[test]
fn local_variables_that_free_memory_cannot_hold_get_their_size() {
    with_gpu(&[("SIMULATOR_FAIL", "cuLaunchKernelEx=2")], |queue| {
        let error =
            hoard::<1>(queue, 1, &mut queue.zeros::<u8>("out", 1000)?.slice_mut(..1)?).unwrap_err();
        assert_mentions(&error, &["`hoard` needs 1", "too little memory is free"]);
        Ok(())
    });
}

fn copy_both_ways(first: &Queue, second: &Queue) -> Result<()> {
    for (target, source) in [(first, second), (second, first)] {
        let (from, mut to) = (source.upload("from", &[5u32; 999])?, target.zeros("to", 999)?);
        first.copy(&mut to, &from)?;
        assert_eq!(target.download(&to)?, [5; 999]);
    }
    Ok(())
}

/// The simulator ends the process if a GPU's stream touches memory that it cannot address.
fn assert_peers_can_address_each_other(first: &Queue) -> Result<()> {
    let second = &Queue::cuda(1)?;
    copy_both_ways(first, second)?;
    for (user, owner) in [(0, second), (1, first)] {
        let block =
            Direct.allocate(&Request::new(owner, "own", SpaceKind::Device, Layout::new::<u8>()))?;
        owner.synchronize()?;
        driver().open(user).unwrap();
        let (stream, mut byte) = (driver().create_stream().unwrap(), 0);
        // SAFETY: both ends have one byte, which nothing else uses before the wait.
        unsafe {
            driver().fill(block.ptr().as_ptr(), 9, 1, stream).unwrap();
            driver().copy(&mut byte, block.ptr().as_ptr(), 1, stream).unwrap();
        }
        driver().synchronize_stream(stream).unwrap();
        assert_eq!(byte, 9);
    }
    Ok(())
}

#[test]
fn a_copy_between_gpus_enables_peer_access() {
    with_gpu(&[], assert_peers_can_address_each_other);
    with_gpu(&[("SIMULATOR_LACKS", "pools")], assert_peers_can_address_each_other);
}

#[test]
fn copies_arrive_where_peer_access_is_missing_or_broken() {
    for variable in [
        ("SIMULATOR_LACKS", "peers"),
        ("SIMULATOR_MODE", "lossy"),
        ("SIMULATOR_FAIL", "cuCtxEnablePeerAccess=711"),
        ("SIMULATOR_FAIL", "cuMemPoolSetAccess=1@3"),
    ] {
        with_gpu(&[variable], |first| copy_both_ways(first, &Queue::cuda(1)?));
    }
}
