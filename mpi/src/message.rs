//! Messages from one rank to another.
//!
//! Each send makes exactly one message and each receive takes exactly one, however
//! they fail, so the two ranks stay in step. A message is some parts and then a
//! last one, or else the text of the sender's error.

use crate::Communicator;
use crate::staging::{self, PART_BYTES};
use bytemuck::Pod;
use mpi::Tag;
use mpi::point_to_point::{Destination, MatchedReceiveVec, Source};
use mpi::request::{Request, StaticScope};
use mpi::traits::Equivalence;
use polykern::{Error, ErrorKind, Region, RegionMut, Result};
use std::any::Any;
use std::ptr::NonNull;

const PART: Tag = 0;
const LAST_PART: Tag = 1;
const FAILURE: Tag = 2;

/// A message that MPI may still be reading.
pub(crate) struct Outgoing {
    requests: Vec<Request<'static, [u8]>>,
    _memory: Box<dyn Any>,
}

impl Communicator<'_> {
    /// Sends the elements of `from` to `rank`, which may be this one.
    ///
    /// It waits for the work that writes them and for a copy to pinned memory, but
    /// not for the receiver. So ranks may all send first and receive afterwards,
    /// and `from` may be changed or dropped at once.
    ///
    /// If the data is poisoned or cannot be copied, the receiver gets the error too.
    #[track_caller]
    pub fn send(&mut self, from: &impl Region<Element: Pod>, rank: usize) -> Result<()> {
        self.process(rank)?;
        self.release_sent();
        let staged = staging::copy_of(&self.queue, from).and_then(|mut staged| {
            let bytes =
                NonNull::from(staging::bytes_mut(&mut self.queue.on_host_mut(&mut staged)?));
            Ok((bytes, staged))
        });
        match staged {
            // SAFETY: pinned memory never moves, and nothing else has this buffer.
            Ok((bytes, staged)) => unsafe { self.post(rank, bytes, LAST_PART, staged) },
            Err(error) => {
                let text = staging::text_of(&error);
                // SAFETY: moving a vector does not move its elements.
                unsafe { self.post(rank, NonNull::from(&text[..]), FAILURE, text) }.and(Err(error))
            }
        }
    }

    /// # Safety
    /// `memory` keeps `bytes` valid and unchanged.
    unsafe fn post(
        &mut self,
        rank: usize,
        bytes: NonNull<[u8]>,
        last_tag: Tag,
        memory: impl Any,
    ) -> Result<()> {
        let receiver = self.process(rank)?;
        // SAFETY: the memory is dropped only when every request has completed.
        let bytes: &'static [u8] = unsafe { bytes.as_ref() };
        let (first, last) = bytes.split_at(bytes.len().saturating_sub(1) / PART_BYTES * PART_BYTES);
        let parts = first.chunks(PART_BYTES).map(|part| (part, PART)).chain([(last, last_tag)]);
        let post = |(part, tag)| receiver.immediate_send_with_tag(StaticScope, part, tag);
        let requests = parts.map(post).collect();
        self.outgoing.push(Outgoing { requests, _memory: Box::new(memory) });
        Ok(())
    }

    /// Waits for the next message from `rank`, and enqueues its copy to `to`.
    ///
    /// If the send failed, or the message is not of the same size in bytes, that is
    /// the error: the message is used up, and `to` stays as it was.
    #[track_caller]
    pub fn receive<R: RegionMut<Element: Pod>>(&mut self, to: &mut R, rank: usize) -> Result<()> {
        self.process(rank)?;
        let (queue, len) = (self.queue.clone(), to.whole().len());
        let mut staged = self.or_skip(staging::room::<R::Element>(&queue, len), rank)?;
        let mut room = self.or_skip(queue.on_host_mut(&mut staged), rank)?;
        let (arrived, expected) =
            (self.take(staging::bytes_mut(&mut room), rank)?, size_of_val(&*room));
        drop(room);
        if arrived != expected {
            let text = format!(
                "rank {rank} sent {arrived} bytes, but {:?} has {expected}; receive into a part of \
                 the sender's length and type",
                to.whole()
            );
            return Err(Error::new(ErrorKind::InvalidArgument, text));
        }
        queue.copy(to, &staged)
    }

    /// Uses up the next message if there is nowhere to put it.
    fn or_skip<T>(&self, result: Result<T>, rank: usize) -> Result<T> {
        result.inspect_err(|_| drop(self.take(&mut [], rank)))
    }

    /// Takes the next message, and returns its size. Parts that do not fit are lost.
    fn take(&self, room: &mut [u8], rank: usize) -> Result<usize> {
        let (sender, mut arrived) = (self.process(rank)?, 0);
        loop {
            let Some((message, status)) = sender.immediate_matched_probe() else {
                // Ranks may outnumber the cores.
                std::thread::yield_now();
                continue;
            };
            if status.tag() == FAILURE {
                return Err(staging::remote(rank, &(message, status).matched_receive_vec().0));
            }
            let end = arrived + status.count(u8::equivalent_datatype()) as usize;
            match room.get_mut(arrived..end) {
                Some(part) => _ = message.matched_receive_into(part),
                None => _ = (message, status).matched_receive_vec::<u8>(),
            }
            if status.tag() == LAST_PART {
                return Ok(end);
            }
            arrived = end;
        }
    }

    /// Waits until MPI has read every message that was sent, and frees their pinned
    /// memory. For a large message, that is when its receiver asks for it.
    ///
    /// MPI may move such a message only during a call. So call this before a long
    /// stretch without any, or to keep a sender from running far ahead.
    pub fn flush(&mut self) {
        while !self.outgoing.is_empty() {
            self.release_sent();
            std::thread::yield_now();
        }
    }

    pub(crate) fn release_sent(&mut self) {
        self.outgoing.retain_mut(|Outgoing { requests, .. }| {
            while let Some(request) = requests.pop() {
                if let Err(pending) = request.test() {
                    requests.push(pending);
                    return true;
                }
            }
            false
        });
    }
}
