//! Objects that own others.

use crate::types::{Node, Table, add, counted};
use polykern::Result;
use polykern::prelude::*;
use polykern_tests::{Dice, Ledger, Plain, Valued, on_every_queue, values_of};

const MOST: usize = 400;

/// Builds random trees, and knows their values and who owns whom.
struct Forest<'a> {
    queue: &'a Queue,
    dice: Dice,
    ledger: DeviceArc<Ledger>,
    made: usize,
    edges: Vec<(usize, usize)>,
    shared: Vec<(DeviceArc<dyn Valued>, usize, u64)>,
}

impl Forest<'_> {
    /// A node, with its number and value.
    fn node(&mut self, depth: usize) -> Result<(Node, usize, u64)> {
        let (queue, number) = (self.queue, self.made);
        self.made += 1;
        let (mut node, mut children) = (Node::new(number, &self.ledger), Vec::new());
        let wants =
            |forest: &mut Self| depth > 0 && forest.made < MOST - 20 && forest.dice.below(3) > 0;
        if wants(self) {
            let (child, number, value) = self.node(depth - 1)?;
            node.only = Some(queue.copy_to_device("only", child)?);
            children.push((number, value));
        }
        for slot in &mut node.shared {
            if wants(self) {
                if self.shared.is_empty() || self.dice.below(2) == 0 {
                    let (child, number, value) = self.node(0)?;
                    self.shared.push((DeviceArc::new(queue, "shared", child)?, number, value));
                }
                let (child, number, value) =
                    self.shared[self.dice.below(self.shared.len())].clone();
                *slot = Some(child);
                children.push((number, value));
            }
        }
        if wants(self) {
            let mut many = DeviceVec::builder();
            while many.len() < 3 && wants(self) {
                let (child, number, value) = self.node(depth - 1)?;
                many.push(child);
                many.push(Table { rows: queue.upload("rows", &[1000, 1])? });
                children.push((number, value + 1001));
            }
            node.many = Some(many.build(queue, "many")?);
        }
        self.edges.extend(children.iter().map(|&(child, _)| (number, child)));
        Ok((node, number, number as u64 + children.iter().map(|&(_, value)| value).sum::<u64>()))
    }
}

#[test]
fn random_trees_keep_their_values_and_drop_once_parents_first() {
    on_every_queue(|queue| {
        for seed in 0..8 {
            let ledger = Ledger::new(queue, MOST)?;
            let mut forest =
                Forest { queue, dice: Dice(seed), ledger, made: 0, edges: vec![], shared: vec![] };
            let mut roots = Vec::new();
            for _ in 0..2 {
                let (root, _, value) = forest.node(3)?;
                let root: DeviceBox<dyn Valued> = queue.copy_to_device("root", root)?;
                assert_eq!(values_of(queue, 1, &root)?, [value]);
                let on_host = root.deep_copy::<Host>(queue)?;
                assert_eq!(on_host.value(), value);
                assert_eq!(values_of(queue, 1, &on_host.deep_copy::<Device>(queue)?)?, [value]);
                roots.push(root);
            }
            assert_eq!(Ledger::read(queue, &forest.ledger)?.0, [0; MOST]);
            drop((forest.shared, roots));
            let (drops, times) = Ledger::read(queue, &forest.ledger)?;
            assert_eq!(drops, (0..MOST).map(|n| u32::from(n < forest.made)).collect::<Vec<_>>());
            for (parent, child) in forest.edges {
                assert!(times[parent] < times[child], "{child} was dropped before {parent}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_deep_copy_keeps_sharing_and_is_apart_from_its_source() {
    on_every_queue(|queue| {
        let ledger = Ledger::new(queue, 2)?;
        let shared = DeviceArc::<dyn Valued>::new(queue, "shared", counted(1, &ledger))?;
        let mut node = Node::new(0, &ledger);
        node.shared = [Some(shared.clone()), Some(shared)];
        node.only =
            Some(queue.copy_to_device("table", Table { rows: queue.upload("rows", &[5])? })?);
        let mut source: DeviceBox<dyn Valued> = queue.copy_to_device("node", node)?;
        add(queue, 1, 10, &mut source)?;
        let copy = source.deep_copy::<Device>(queue)?;
        add(queue, 1, 100, &mut source)?;
        assert_eq!([values_of(queue, 1, &copy)?, values_of(queue, 1, &source)?], [[17], [117]]);

        let Node { shared: [Some(first), Some(second)], .. } = &copy.download::<Node>(queue)?
        else {
            panic!()
        };
        assert!(DeviceArc::ptr_eq(first, second));
        Ok(())
    });
}

#[memory_space]
enum Expression<S: Space = Device> {
    Constant(Plain),
    Look { table: Buffer<u64, S>, at: usize },
    Sum([DeviceBox<Self, S>; 2]),
}

impl<S: Readable> Valued for Expression<S> {
    fn value(&self) -> u64 {
        match self {
            Self::Constant(constant) => constant.0,
            Self::Look { table, at } => table[*at],
            Self::Sum([a, b]) => a.value() + b.value(),
        }
    }
}

#[kernel]
fn swap_and_replace(#[each] expression: &mut Expression) {
    if let Expression::Sum(parts) = expression {
        parts.swap(0, 1);
        parts[1].with_mut(|part| *part = Expression::Constant(Plain(1000)));
    }
}

#[test]
fn one_impl_serves_a_recursive_enum_on_host_and_device() {
    on_every_queue(|queue| {
        let look =
            Expression::Look { table: queue.upload_in::<_, Host>("table", &[1, 2, 3])?, at: 2 };
        let parts = [
            DeviceBox::new(queue, "a", Expression::Constant(Plain(10)))?,
            DeviceBox::new(queue, "b", look)?,
        ];
        let on_host = Expression::Sum(parts);
        assert_eq!(on_host.value(), 13);

        let mut boxed: DeviceBox<Expression> =
            queue.copy_to_device("sum", on_host.deep_copy::<Device>(queue)?)?;
        swap_and_replace(queue, 1, &mut boxed)?;
        assert_eq!(boxed.download::<Expression>(queue)?.value(), 1003);
        assert_eq!(values_of(queue, 1, &boxed.upcast::<dyn Valued>())?, [1003]);
        Ok(())
    });
}
