//! The parts of an image: each kernel with just the code and the data that it reaches.
//!
//! The driver compiles one part at a time, as a module of its own. Code may be in many parts,
//! since no address of a function is ever taken. Data must not be, so all statics lie in one
//! variable of a module apart. Its address is in each launch's parameter, at [`STATICS_OFFSET`], and
//! in each other module's variable [`STATICS`].

use crate::image::{ImageError, Reader, write_bytes, write_number};
use crate::{Image, WHEN_TRACED};
use std::collections::BTreeSet;
use std::ops::Range;

/// The variable in which a module that has statics expects their address.
pub const STATICS: &str = "polykern_statics";

/// Where a kernel's parameter has that address too.
pub const STATICS_OFFSET: usize = 8;

/// The variable of [`Image::statics_module`].
pub const ALL_STATICS: &str = "polykern_all_statics";

/// How an image's PTX divides, and the data that it refers to.
#[derive(Debug, Default, PartialEq)]
pub struct Parts<'a> {
    /// A hash of all the code and data.
    pub hash: u64,
    /// One for each of the image's kernels.
    pub entries: Vec<Entry>,
    /// In the order of the PTX. Every part starts with the first.
    pub pieces: Vec<Piece>,
    /// In the order of their offsets.
    pub statics: Vec<Static<'a>>,
}

/// Where a kernel's part starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The piece with its entry function.
    pub piece: u32,
    /// The bytes of local variables along its deepest chain of calls.
    pub local_bytes: u32,
}

/// A function or a declaration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Piece {
    /// Its place in the PTX.
    pub text: Range<usize>,
    /// The pieces that it names.
    pub uses: Vec<u32>,
    /// The statics that it names.
    pub statics: Vec<u32>,
}

/// A static, a constant table or a vtable.
#[derive(Debug, PartialEq)]
pub struct Static<'a> {
    /// Its place among the statics.
    pub place: Range<usize>,
    /// Its first bytes. The rest are zero.
    pub bytes: &'a [u8],
    /// The offset of each pointer in `bytes`, with the static that it points to. The bytes
    /// there hold the target's offset among the statics.
    pub pointers: Vec<(u32, u32)>,
}

/// What one kernel reaches.
pub struct Part<'a> {
    image: &'a Image<'a>,
    kernel: usize,
    pieces: BTreeSet<u32>,
}

/// How to write a part.
#[derive(Clone, Copy)]
pub struct Style<'a> {
    /// The name of its entry function, a PTX identifier.
    pub symbol: &'a str,
    /// Replaces the kernel's own limits on registers, unless it is 0.
    pub max_registers: u32,
    /// Whether the kernel writes its times for a trace.
    pub is_traced: bool,
    /// Whether it first waits for the launch ahead of it, so that the GPU can start it early. The
    /// GPU must have `sm_90`.
    pub starts_early: bool,
}

/// `starts`, and all that `next` leads to from them.
fn closure<I: IntoIterator<Item = u32>>(
    starts: impl IntoIterator<Item = u32>,
    next: impl Fn(usize) -> I,
) -> BTreeSet<u32> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(index) = pending.pop() {
        if found.insert(index) {
            pending.extend(next(index as usize));
        }
    }
    found
}

/// A module's `head`, with that target in place of an older one.
fn at_least_sm_90(head: &str) -> String {
    let is_older = |line: &&str| {
        line.strip_prefix(".target sm_").is_some_and(|it| it.parse().is_ok_and(|it: u32| it < 90))
    };
    head.lines().find(is_older).map_or(head.into(), |line| head.replace(line, ".target sm_90"))
}

impl Image<'_> {
    /// A PTX module with nothing but zeros in place of all the statics.
    pub fn statics_module(&self) -> String {
        let head = self.parts.pieces.first().map_or("", |head| &self.ptx[head.text.clone()]);
        let size = self.parts.statics_size().max(1);
        format!("{head}.visible .global .align 256 .b8 {ALL_STATICS}[{size}];\n")
    }

    /// The part of the kernel with this position.
    pub fn part(&self, kernel: usize) -> Part<'_> {
        let uses = |piece: usize| self.parts.pieces[piece].uses.iter().copied();
        Part { image: self, kernel, pieces: closure([0, self.parts.entries[kernel].piece], uses) }
    }
}

impl Part<'_> {
    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().map(|&piece| &self.image.parts.pieces[piece as usize])
    }

    /// About the length of its PTX.
    pub fn size(&self) -> usize {
        self.pieces().map(|piece| piece.text.len()).sum()
    }

    /// The statics that its code can reach.
    pub fn statics(&self) -> BTreeSet<u32> {
        let named = self.pieces().flat_map(|piece| piece.statics.iter().copied());
        closure(named, |index| self.image.parts.statics[index].pointers.iter().map(|it| it.1))
    }

    /// A whole PTX module.
    pub fn ptx(&self, style: Style<'_>) -> String {
        let entry = &self.image.parts.pieces[self.image.parts.entries[self.kernel].piece as usize];
        let mut ptx = String::with_capacity(self.size() + style.symbol.len());
        for (position, piece) in self.pieces().enumerate() {
            let text = &self.image.ptx[piece.text.clone()];
            match text.split_once("\n{\n").filter(|_| std::ptr::eq(piece, entry)) {
                Some((head, body)) => ptx.extend([&self.head(head, style), body]),
                None if position == 0 && style.starts_early => ptx += &at_least_sm_90(text),
                None => ptx += text,
            }
        }
        if style.is_traced { ptx.replace(WHEN_TRACED, "") } else { ptx }
    }

    /// What stands before the entry's statements.
    fn head(&self, head: &str, style: Style<'_>) -> String {
        let own = format!("{}(", self.image.kernels[self.kernel].symbol);
        let head = head.replacen(&own, &format!("{}(", style.symbol), 1);
        // The driver's compiler may move a read-only load across this wait, but not across the
        // branch by which each kernel then skips poisoned data.
        let start = if style.starts_early { "{\n\tgriddepcontrol.wait;\n" } else { "{\n" };
        if style.max_registers == 0 {
            return format!("{head}\n{start}");
        }
        let is_limit = |line: &str| line.starts_with(".max") || line.starts_with(".minnctapersm");
        let kept = head.lines().filter(|line| !is_limit(line)).flat_map(|line| [line, "\n"]);
        format!("{}.maxnreg {}\n{start}", String::from_iter(kept), style.max_registers)
    }
}

impl<'a> Parts<'a> {
    fn statics_size(&self) -> usize {
        self.statics.last().map_or(0, |last| last.place.end)
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        fn list<T>(out: &mut Vec<u8>, items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
            write_number(out, items.len());
            items.iter().for_each(|item| write(out, item));
        }
        let pair = |out: &mut _, both: [usize; 2]| both.map(|it| write_number(out, it));
        let index = |out: &mut Vec<u8>, index: &u32| out.extend(index.to_le_bytes());
        out.extend(self.hash.to_le_bytes());
        list(out, &self.entries, |out, it| _ = [it.piece, it.local_bytes].map(|n| index(out, &n)));
        list(out, &self.pieces, |out, piece| {
            pair(out, [piece.text.start, piece.text.end]);
            list(out, &piece.uses, index);
            list(out, &piece.statics, index);
        });
        list(out, &self.statics, |out, it| {
            pair(out, [it.place.start, it.place.end]);
            write_bytes(out, it.bytes);
            list(out, &it.pointers, |out, &(at, target)| _ = [at, target].map(|n| index(out, &n)));
        });
    }

    pub(crate) fn decode(input: &mut Reader<'a>) -> Result<Self, ImageError> {
        let range = |input: &mut Reader<'_>| Ok(input.number()? as usize..input.number()? as usize);
        Ok(Self {
            hash: u64::from_le_bytes(input.array()?),
            entries: input
                .list(|it| Ok(Entry { piece: it.number()?, local_bytes: it.number()? }))?,
            pieces: input.list(|it| {
                let (text, uses) = (range(it)?, it.list(Reader::number)?);
                Ok(Piece { text, uses, statics: it.list(Reader::number)? })
            })?,
            statics: input.list(|it| {
                let (place, bytes) = (range(it)?, it.bytes()?);
                let pointers = it.list(|it| Ok((it.number()?, it.number()?)))?;
                Ok(Static { place, bytes, pointers })
            })?,
        })
    }

    /// Whether every index and range is valid, in an image with this PTX and that many kernels.
    pub(crate) fn suit(&self, ptx: &str, kernels: usize) -> bool {
        let is_piece = |&index: &u32| (index as usize) < self.pieces.len();
        let is_static = |&index: &u32| (index as usize) < self.statics.len();
        self.entries.len() == kernels
            && self.entries.iter().all(|entry| is_piece(&entry.piece))
            && self.pieces.iter().all(|piece| {
                ptx.get(piece.text.clone()).is_some()
                    && piece.uses.iter().all(is_piece)
                    && piece.statics.iter().all(is_static)
            })
            && self.statics.iter().all(|it| {
                let holds = |at: u32| at as usize + size_of::<u64>() <= it.bytes.len();
                it.place.start + it.bytes.len() <= it.place.end
                    && it.place.end <= self.statics_size()
                    && it.pointers.iter().all(|(at, target)| holds(*at) && is_static(target))
            })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_older_target_is_raised() {
        let head = |target| format!(".version 8.6\n.target sm_{target}\n.address_size 64\n");
        for (from, to) in [("70", "90"), ("89", "90"), ("90a", "90a"), ("100", "100")] {
            assert_eq!(super::at_least_sm_90(&head(from)), head(to));
        }
    }
}
