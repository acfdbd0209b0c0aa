//! What the device data should be. Rust's own ownership says when each part is dropped.

use super::things::{LOSES, OVERFLOWED, PUSHED, mix};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// The numbers in a ledger.
pub const NUMBERS: usize = 32;

/// The model of a ledger: the least and the most drops of each number.
pub type Tally = Rc<RefCell<[[u32; 2]; NUMBERS]>>;

/// Whether an object's `Drop` will reach its ledger.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Fate {
    Noted,
    Unknown,
    Unnoted,
}

pub struct Mark {
    pub number: usize,
    pub tally: Tally,
    pub fate: Fate,
}

impl Drop for Mark {
    fn drop(&mut self) {
        let [least, most] = &mut self.tally.borrow_mut()[self.number];
        *least += u32::from(self.fate == Fate::Noted);
        *most += u32::from(self.fate != Fate::Unnoted);
    }
}

pub enum Model {
    Plain(u64),
    Nothing,
    Wide(u64),
    Mortal(u64),
    Gauge(Cell<u64>),
    Counted(Mark),
    /// A part that is `lost` lives as long as the node.
    Node {
        mark: Mark,
        parts: [Option<Box<Model>>; 2],
        lost: Vec<Model>,
    },
    Rows(Vec<u64>),
    /// A handle to data that never changes.
    Fixed(u64),
    List {
        capacity: u64,
        pushes: Cell<u64>,
        sum: u64,
    },
    One(Box<Model>),
    Shared(Rc<Model>),
    Many(Vec<Model>),
}

impl Model {
    fn children(&self) -> Vec<&Model> {
        match self {
            Self::Node { parts, .. } => parts.iter().flatten().map(|part| &**part).collect(),
            Self::One(one) => vec![one],
            Self::Shared(shared) => vec![shared],
            Self::Many(many) => many.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it may become part of another, which keeps trees shallow and quick.
    pub fn is_small(&self) -> bool {
        fn measure(model: &Model) -> (usize, usize) {
            let add = |(depth, size), (d, s): (usize, usize)| ((d + 1).max(depth), size + s);
            model.children().into_iter().map(measure).fold((0, 1), add)
        }
        let (depth, size) = measure(self);
        depth <= 3 && size <= 16
    }

    pub fn value(&self) -> u64 {
        let mixed = |first| self.children().into_iter().map(Self::value).fold(first, mix);
        match self {
            Self::Plain(n) | Self::Wide(n) | Self::Mortal(n) | Self::Fixed(n) => *n,
            Self::Nothing => 0,
            Self::Gauge(n) => n.get(),
            Self::Counted(mark) | Self::Node { mark, .. } => mixed(mark.number as u64),
            Self::Rows(rows) => rows.iter().copied().fold(0, mix),
            Self::List { sum, .. } => *sum,
            Self::One(one) => one.value(),
            Self::Shared(shared) => shared.value(),
            Self::Many(_) => mixed(0),
        }
    }

    pub fn poke(&self) {
        match self {
            Self::Gauge(n) | Self::List { pushes: n, .. } => n.set(n.get() + 1),
            _ => self.children().into_iter().for_each(Self::poke),
        }
    }

    pub fn add(&mut self, amount: u64) {
        match self {
            Self::Plain(n) | Self::Wide(n) | Self::Mortal(n) => *n += amount,
            Self::Gauge(n) => *n.get_mut() += amount,
            Self::Node { parts, lost, .. } => {
                parts.swap(0, 1);
                lost.extend(parts[0].take_if(|_| amount.is_multiple_of(LOSES)).map(|part| *part));
                parts.iter_mut().flatten().for_each(|part| part.add(amount));
            }
            Self::Rows(rows) => rows.iter_mut().for_each(|row| *row += amount),
            Self::List { capacity, pushes, sum } => {
                *sum = if pushes.get() > *capacity { OVERFLOWED } else { pushes.get() * PUSHED };
            }
            Self::One(one) => one.add(amount),
            Self::Many(many) => many.iter_mut().for_each(|object| object.add(amount)),
            _ => {}
        }
    }

    /// Worsens the fate of all that it alone owns.
    pub fn doom(&mut self, fate: Fate) {
        if let Self::Counted(mark) | Self::Node { mark, .. } = self
            && mark.fate < fate
        {
            mark.fate = fate;
        }
        match self {
            Self::Node { parts, lost, .. } => {
                let parts = parts.iter_mut().flatten().map(|part| &mut **part);
                parts.chain(lost).for_each(|part| part.doom(fate));
            }
            Self::One(one) => one.doom(fate),
            Self::Many(many) => many.iter_mut().for_each(|object| object.doom(fate)),
            _ => {}
        }
    }
}

/// One deep copy, which keeps sharing.
#[derive(Default)]
pub struct Copier {
    tallies: HashMap<usize, Tally>,
    shared: HashMap<usize, Rc<Model>>,
}

impl Copier {
    pub fn tally(&mut self, tally: &Tally) -> Tally {
        let copy = || Rc::new(RefCell::new(*tally.borrow()));
        self.tallies.entry(Rc::as_ptr(tally).addr()).or_insert_with(copy).clone()
    }

    fn mark(&mut self, mark: &Mark) -> Mark {
        Mark { number: mark.number, tally: self.tally(&mark.tally), fate: Fate::Noted }
    }

    pub fn copy(&mut self, model: &Model) -> Model {
        match model {
            Model::Plain(n) => Model::Plain(*n),
            Model::Nothing => Model::Nothing,
            Model::Wide(n) => Model::Wide(*n),
            Model::Mortal(n) => Model::Mortal(*n),
            Model::Gauge(n) => Model::Gauge(n.clone()),
            Model::Counted(mark) => Model::Counted(self.mark(mark)),
            Model::Node { mark, parts, lost } => Model::Node {
                mark: self.mark(mark),
                parts: parts.each_ref().map(|part| part.as_ref().map(|it| self.copy(it).into())),
                lost: lost.iter().map(|part| self.copy(part)).collect(),
            },
            Model::Rows(rows) => Model::Rows(rows.clone()),
            Model::Fixed(n) => Model::Fixed(*n),
            Model::List { capacity, pushes, sum } => {
                Model::List { capacity: *capacity, pushes: pushes.clone(), sum: *sum }
            }
            Model::One(one) => Model::One(self.copy(one).into()),
            Model::Shared(shared) => {
                let key = Rc::as_ptr(shared).addr();
                if !self.shared.contains_key(&key) {
                    let copy = Rc::new(self.copy(shared));
                    self.shared.insert(key, copy);
                }
                Model::Shared(self.shared[&key].clone())
            }
            Model::Many(many) => Model::Many(many.iter().map(|object| self.copy(object)).collect()),
        }
    }
}
