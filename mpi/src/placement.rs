//! Which back end a rank uses.

use polykern::{Backend, ErrorKind, Queue, Result};

/// A queue for the rank with this number among those of its machine.
pub(crate) fn queue_for(local_rank: usize) -> Result<Queue> {
    let setting = std::env::var_os("POLYKERN_BACKEND").unwrap_or_default();
    let setting = setting.to_string_lossy();
    // `Queue::from_env` would open the first GPU from every rank.
    let Some(gpu) = gpu_for(&setting, local_rank, Backend::gpus) else {
        return Queue::from_env();
    };
    match Queue::new(gpu) {
        Err(error) if error.kind() == ErrorKind::Unavailable && setting.trim().is_empty() => {
            eprintln!("polykern: running on the CPU while a GPU is idle: {error}");
            Queue::threads()
        }
        queue => queue,
    }
}

/// The rank's GPU, unless there is none or the setting names another back end.
fn gpu_for(
    setting: &str,
    local_rank: usize,
    gpus: impl FnOnce() -> Vec<Backend>,
) -> Option<Backend> {
    let is_any_gpu = setting.parse().is_ok_and(Backend::is_gpu) && !setting.contains(':');
    let gpus = (is_any_gpu || setting.trim().is_empty()).then(gpus)?;
    Some(gpus[local_rank.checked_rem(gpus.len())?])
}

#[cfg(test)]
mod tests {
    use super::*;
    use Backend::Cuda;

    #[test]
    fn local_ranks_take_the_gpus_in_turn() {
        for setting in ["", "cuda", " CUDA "] {
            let picks = [0, 1, 2].map(|rank| gpu_for(setting, rank, || vec![Cuda(0), Cuda(1)]));
            assert_eq!(picks, [Cuda(0), Cuda(1), Cuda(0)].map(Some), "{setting:?}");
            assert_eq!(gpu_for(setting, 1, Vec::new), None);
        }
    }

    #[test]
    fn any_other_setting_leaves_the_driver_alone() {
        for setting in ["serial", "threads", "cuda:0", "nonsense"] {
            assert_eq!(gpu_for(setting, 1, || panic!("{setting} asked for the GPUs")), None);
        }
    }
}
