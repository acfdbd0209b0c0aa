//! What a recording queue does with work instead of running it.

use crate::launch::{Descriptor, Launch, Shape};
use crate::order::{Access, Op, Timeline, Uses};
use crate::scratch::Scratch;
use crate::sync::Mutex;
use crate::{Error, Result};

/// One recorded launch.
pub(crate) struct Step {
    kernel: &'static Descriptor,
    name: &'static str,
    shape: Shape,
    arguments: Scratch,
}

// SAFETY: its arguments are only ever copied, and any thread may run a launch.
unsafe impl Send for Step {}
// SAFETY: as above.
unsafe impl Sync for Step {}

impl Step {
    pub(crate) fn launch(&self) -> Launch<'_> {
        let mut launch = Launch::from_parts(self.kernel, self.name, self.arguments.ptr());
        launch.shape = self.shape;
        launch
    }
}

/// The steps so far with all their uses, or `None` once the recording has ended.
pub(crate) struct Recorder(Mutex<Option<(Vec<Step>, Uses)>>);

/// Ends the recording, even after an error or a panic.
pub(super) struct Session<'a>(&'a Recorder);

impl Recorder {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Some(Default::default())))
    }

    pub(super) fn session(&self) -> Session<'_> {
        Session(self)
    }

    /// Keeps a launch whose maker has marked it as repeatable, and refuses the rest.
    ///
    /// # Safety
    /// As for [`Timeline::submit`].
    #[cold]
    pub(crate) unsafe fn add(&self, uses: &Uses, op: &Op<'_>) -> Result<()> {
        let mut recording = self.0.lock();
        let Some((steps, all)) = &mut *recording else {
            return Err(Error::invalid(
                "this queue was for recording a graph, and that has ended; use the original queue",
            ));
        };
        let launch = match op {
            Op::Launch(launch) if uses.repeatable => launch,
            Op::Launch(launch) => return Err(refusal(&format!("`{}`", launch.name))),
            _ => return Err(refusal("an upload, a download or a change to an object")),
        };
        let Launch { kernel, name, shape, arguments, .. } = *launch;
        // SAFETY: a launch's arguments have its kernel's layout.
        let arguments =
            unsafe { Scratch::copy_of(arguments, kernel.layout.size(), kernel.layout.align()) };
        steps.push(Step { kernel, name, shape, arguments });
        for used in &uses.list {
            // An earlier step may fail before this one overwrites anything.
            let access = if used.access == Access::Overwrite { Access::Write } else { used.access };
            all.add(&used.owner, access);
        }
        Ok(())
    }
}

impl Session<'_> {
    pub(super) fn finish(self) -> (Vec<Step>, Uses) {
        self.0.0.lock().take().unwrap_or_default()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let unfinished = self.0.0.lock().take();
        drop(unfinished);
    }
}

impl Timeline {
    /// Fails if this is a recording queue's, which cannot do `what`.
    #[inline]
    pub(crate) fn refuse_recording(&self, what: &str) -> Result<()> {
        self.recorder.get().map_or(Ok(()), |_| Err(refusal(what)))
    }
}

#[cold]
fn refusal(what: &str) -> Error {
    Error::invalid(format!(
        "a graph cannot record {what}, only kernels, `fill` and `copy`; do that before the \
         recording, or between replays"
    ))
}
