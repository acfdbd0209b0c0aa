//! Reductions.

mod kernel;

use super::inbox::Slot;
use super::source::{Mapped, Numbered, Source, Stored};
use super::{Located, Max, MaxAt, Min, MinAt, Reducer, Scalar, Sum, Values};
use super::{blocks, require_small, submit_launch};
use crate::base::error::{Result, in_kernel};
use crate::engine::kernel::{Launch, Variant};
use crate::engine::order::{Access, Uses};
use crate::model::argument::{Argument, Item};
use crate::model::buffer::{Buffer, Region};
use crate::model::launch::{Extent, runs_backwards};
use crate::model::queue::Queue;
use crate::model::space::KernelSpace;
use crate::model::value::DeviceValue;
use kernel::{ByRows, Reduce};

macro_rules! shorthands {
    ($($(#[$doc:meta])* $name:ident: $reducer:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: DeviceValue + Copy>(
            &self,
            values: &impl Values<Element = T, Space: KernelSpace>,
        ) -> Result<Scalar<T>>
        where
            $reducer: Reducer<T>,
        {
            self.reduce(values, $reducer)
        }
    )*};
}

macro_rules! located {
    ($($(#[$doc:meta])* $name:ident: $reducer:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: DeviceValue + Copy>(
            &self,
            values: &impl Values<Element = T, Space: KernelSpace>,
        ) -> Result<Scalar<Located<T>>>
        where
            $reducer: Reducer<Located<T>>,
        {
            let (source, len, uses) = Stored::of(values);
            self.reduce_source(kernel::NAME, (Numbered(source), len, uses), $reducer)
        }
    )*};
}

impl Queue {
    /// Combines the elements of `values` into one.
    ///
    /// ```
    /// use polykern::pattern::Product;
    ///
    /// let queue = polykern::Queue::from_env()?;
    /// let factors = queue.upload("factors", &[2, 3, 7])?;
    /// assert_eq!(queue.reduce(&factors, Product)?.download(&queue)?, 42);
    /// # Ok::<(), polykern::Error>(())
    /// ```
    #[track_caller]
    pub fn reduce<T: DeviceValue + Copy>(
        &self,
        values: &impl Values<Element = T, Space: KernelSpace>,
        reducer: impl Reducer<T>,
    ) -> Result<Scalar<T>> {
        self.reduce_source(kernel::NAME, Stored::of(values), reducer)
    }

    /// Runs `map` once for each item of `extent`, as [`for_each`](Self::for_each)
    /// does, and combines what it returns.
    ///
    /// ```
    /// use polykern::pattern::Sum;
    /// use polykern::prelude::*;
    ///
    /// let queue = Queue::from_env()?;
    /// let (x, y) = (queue.upload("x", &[1.0, 2.0])?, queue.upload("y", &[3.0, 4.0])?);
    /// let dot = queue.map_reduce("dot", 2, (each(&x), each(&y)), Sum, |_, (x, y)| x * y)?;
    /// assert_eq!(dot.download(&queue)?, 11.0);
    /// # Ok::<(), polykern::Error>(())
    /// ```
    #[track_caller]
    pub fn map_reduce<T, E, A, F>(
        &self,
        name: &'static str,
        extent: E,
        arguments: A,
        reducer: impl Reducer<T>,
        map: F,
    ) -> Result<Scalar<T>>
    where
        T: DeviceValue + Copy,
        E: Extent,
        A: Argument,
        F: Fn(E::Index, Item<'_, A>) -> T + Copy + Sync + 'static,
    {
        self.reduce_source(name, Mapped::new(self, name, extent, arguments, map)?, reducer)
    }

    shorthands! {
        /// The [`Sum`] of `values`.
        sum: Sum;
        /// The [`Min`] of `values`.
        min: Min;
        /// The [`Max`] of `values`.
        max: Max;
    }

    located! {
        /// The [`Min`] of `values`, and its index among them.
        min_at: MinAt;
        /// The [`Max`] of `values`, and its index among them.
        max_at: MaxAt;
    }

    #[track_caller]
    fn reduce_source<T: DeviceValue + Copy>(
        &self,
        name: &'static str,
        source: (impl Source<Value = T>, usize, Uses),
        reducer: impl Reducer<T>,
    ) -> Result<Scalar<T>> {
        const { require_small::<T>() };
        let (mut totals, mut slot) = self.block_totals(name, source, reducer)?;
        while totals.len() > 1 {
            (totals, slot) = self.block_totals(name, Stored::of(&totals), reducer)?;
        }
        Ok(Scalar::new(totals, slot))
    }

    /// The totals of consecutive parts of the source: one, or far fewer than it has. If there
    /// is one, the host may also find it in a slot.
    #[track_caller]
    fn block_totals<T: DeviceValue + Copy, S: Source<Value = T>>(
        &self,
        name: &'static str,
        (source, len, mut uses): (S, usize, Uses),
        reducer: impl Reducer<T>,
    ) -> Result<(Buffer<T>, Option<Slot<T>>)> {
        let (in_order, in_block) =
            (crate::engine::debug::serialize(), kernel::in_block(len, S::STORED));
        let blocks = match self.backend().is_gpu() && !in_order {
            true => blocks(len, in_block).map_err(in_kernel(name))?,
            false => 1,
        };
        let table = kernel::can_gather::<T>(blocks).then(|| self.timeline().table()).flatten();
        let count = if table.is_some() { 1 } else { blocks as usize };
        let slot = (count == 1 && !in_order).then(|| Slot::take(self.timeline())).flatten();
        // SAFETY: the launch writes every total, and the source has recorded its uses.
        unsafe {
            let totals: Buffer<T> = self.unwritten(name, count)?;
            let whole = totals.whole();
            uses.add(whole.owner, Access::Overwrite);
            let (to, to_host) = (whole.ptr, slot.map(|slot| slot.place));
            let by_rows = ByRows(Reduce {
                source,
                len,
                reducer,
                to,
                to_host,
                table,
                blocks,
                in_block,
                backwards: count > 1 && runs_backwards(len, &uses),
                in_order,
            });
            let shape = by_rows.0.shape();
            let variants;
            let launch = if const { S::STORED } {
                Launch::new(&by_rows.0, shape)
            } else if const { kernel::fits_rounds::<T>() } && by_rows.0.has_rounds() {
                variants = [
                    Variant {
                        label: "eight items at once",
                        launch: Launch::new(&by_rows.0, shape),
                    },
                    Variant { label: "one item at a time", launch: Launch::new(&by_rows, shape) },
                ];
                Launch::among(len, &variants)
            } else {
                Launch::new(&by_rows, shape)
            };
            submit_launch(self, launch.named(name), uses)?;
            Ok((totals, slot))
        }
    }
}
