//! Loads an image's kernels, each as a module of its own.
//!
//! The program's statics, tables and vtables lie in one variable that all those modules share.

use crate::{Driver, Function, FunctionFacts, Module, Result, Stream, driver};
use polykern_abi::Image;
use polykern_abi::parts::{ALL_STATICS, Part, STATICS, Static, Style};
use std::borrow::Cow;
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Mutex, PoisonError};

/// One image on one device, which must be current in every call.
pub struct Loader<'a> {
    image: &'a Image<'a>,
    /// That of the statics.
    address: usize,
    /// Copies without waiting for any queue.
    stream: Stream,
    /// Which statics are on the device. Each goes with the first kernel that can reach it.
    sent: Mutex<Vec<bool>>,
}

impl<'a> Loader<'a> {
    /// Makes room for the statics. A driver that cannot compile the program says so here, while
    /// another back end can still be chosen.
    pub fn new(image: &'a Image<'a>) -> Result<Self> {
        let module = driver().load_module(&image.statics_module())?;
        Ok(Self {
            image,
            address: driver().variable(module, ALL_STATICS)?.as_ptr().expose_provenance(),
            stream: driver().create_stream()?,
            sent: Mutex::new(vec![false; image.parts.statics.len()]),
        })
    }

    /// What each launch's parameter must have at [`polykern_abi::parts::STATICS_OFFSET`].
    #[inline]
    pub fn statics_address(&self) -> usize {
        self.address
    }

    /// Compiles the kernel with this position in the image.
    pub fn load(&self, kernel: usize, style: Style<'_>) -> Result<(Function, FunctionFacts)> {
        let part = self.image.part(kernel);
        let module = driver().load_module(&part.ptx(style))?;
        let function = driver().function(module, style.symbol)?;
        self.provide(&part, module).map(|()| function)
    }

    /// Sends what `part` needs, and tells its `module` where that is.
    fn provide(&self, part: &Part<'_>, module: Module) -> Result<()> {
        let needed = part.statics();
        if needed.is_empty() {
            return Ok(());
        }
        let variable = driver().variable(module, STATICS)?.as_ptr();
        let mut sent = self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        let all = &self.image.parts.statics;
        let new = needed.iter().map(|&number| number as usize).filter(|&number| !sent[number]);
        let new: Vec<_> = new.map(|number| (number, self.bytes(&all[number]))).collect();
        // SAFETY: each static's place is among all and has room for its bytes, and no
        // kernel can reach it yet. The variable holds an address. The sources outlive the wait.
        let send = || unsafe {
            for (number, bytes) in &new {
                let place = &all[*number].place;
                let to = with_exposed_provenance_mut(self.address + place.start);
                if !bytes.is_empty() {
                    driver().copy(to, bytes.as_ptr(), bytes.len(), self.stream)?;
                }
            }
            let address = &raw const self.address;
            driver().copy(variable, address.cast(), size_of::<usize>(), self.stream)
        };
        send().and(driver().synchronize_stream(self.stream))?;
        new.iter().for_each(|&(number, _)| sent[number] = true);
        Ok(())
    }

    /// Its bytes, with this GPU's addresses in them.
    fn bytes(&self, data: &Static<'a>) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(data.bytes);
        for &(at, _) in &data.pointers {
            let word = bytes.to_mut()[at as usize..].first_chunk_mut().expect("the image is whole");
            *word = u64::from_le_bytes(*word).wrapping_add(self.address as u64).to_le_bytes();
        }
        bytes
    }
}
