//! A tree of bounding boxes, laid out so that walking it needs no stack.

use super::vector::{Ray, Vec3, vec3};
use polykern::prelude::*;

/// A box along the axes.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub low: Vec3,
    pub high: Vec3,
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let empty = Self { low: Vec3::splat(f32::MAX), high: Vec3::splat(f32::MIN) };
        points.into_iter().fold(empty, |all, point| all.join(Self { low: point, high: point }))
    }

    pub fn corners(self) -> [Vec3; 8] {
        let end = |high| if high == 0 { self.low } else { self.high };
        std::array::from_fn(|i| vec3(end(i & 1).x, end(i & 2).y, end(i & 4).z))
    }

    fn join(self, other: Self) -> Self {
        Self { low: self.low.zip(other.low, f32::min), high: self.high.zip(other.high, f32::max) }
    }

    fn half_area(self) -> f32 {
        let size = self.high - self.low;
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}

/// A box in depth-first order: its first child is the next node.
#[derive(Clone, Copy, DeviceValue)]
#[repr(C, align(16))]
pub struct Node {
    pub low: Vec3,
    /// The node after this one's descendants.
    pub skip: u32,
    pub high: Vec3,
    /// What a leaf holds, or `INNER`.
    pub item: u32,
}

pub const INNER: u32 = u32::MAX;

/// The tree over some items, at least one, and the box around them all.
pub fn build(items: &[Bounds]) -> (Vec<Node>, Bounds) {
    let mut nodes = Vec::new();
    add_subtree(&mut nodes, &mut items.iter().copied().zip(0..).collect::<Vec<_>>());
    let Node { low, high, .. } = nodes[0];
    (nodes, Bounds { low, high })
}

fn add_subtree(nodes: &mut Vec<Node>, items: &mut [(Bounds, u32)]) {
    let bounds = items.iter().fold(items[0].0, |all, item| all.join(item.0));
    let (at, margin) = (nodes.len(), Vec3::splat(1e-4));
    nodes.push(Node { low: bounds.low - margin, skip: 0, high: bounds.high + margin, item: INNER });
    if let [(_, item)] = *items {
        nodes[at].item = item;
    } else {
        let split = partition(items);
        add_subtree(nodes, &mut items[..split]);
        add_subtree(nodes, &mut items[split..]);
    }
    nodes[at].skip = nodes.len() as u32;
}

/// Orders the items for the cheapest split by the surface area heuristic.
fn partition(items: &mut [(Bounds, u32)]) -> usize {
    // The camera looks down from the positive side, so those items come first.
    let sort = |items: &mut [(Bounds, u32)], axis: usize| {
        let centre = |bounds: Bounds| (bounds.low + bounds.high).to_array()[axis];
        items.sort_by(|a, b| centre(b.0).total_cmp(&centre(a.0)).then(a.1.cmp(&b.1)));
    };
    let (mut least, mut best_axis, mut best_split) = (f32::INFINITY, 0, 1);
    for axis in 0..3 {
        sort(items, axis);
        let (before, after) = (running_costs(items.iter()), running_costs(items.iter().rev()));
        for split in 1..items.len() {
            let cost = before[split - 1] + after[items.len() - split - 1];
            if cost < least {
                (least, best_axis, best_split) = (cost, axis, split);
            }
        }
    }
    sort(items, best_axis);
    best_split
}

/// Area times count for the first item, the first two, and so on.
fn running_costs<'a>(items: impl Iterator<Item = &'a (Bounds, u32)>) -> Vec<f32> {
    let mut all = Bounds::around([]);
    let cost = |(before, item): (usize, &(Bounds, u32))| {
        all = all.join(item.0);
        all.half_area() * (before + 1) as f32
    };
    items.enumerate().map(cost).collect()
}

/// The items whose boxes a ray meets.
pub struct Walk<'a> {
    nodes: &'a [Node],
    at: u32,
    origin: Vec3,
    inverse: Vec3,
}

impl<'a> Walk<'a> {
    pub fn new(nodes: &'a [Node], ray: Ray) -> Self {
        let inverse = Vec3::splat(1.0).zip(ray.direction, |one, d| one / d);
        Self { nodes, at: 0, origin: ray.origin, inverse }
    }

    /// The next item whose box begins nearer than `reach`.
    #[inline]
    pub fn next_within(&mut self, reach: f32) -> Option<usize> {
        while let Some(&node) = self.nodes.get(self.at as usize) {
            let a = (node.low - self.origin) * self.inverse;
            let b = (node.high - self.origin) * self.inverse;
            let met = a.zip(b, f32::min).max().max(0.0) <= a.zip(b, f32::max).min().min(reach);
            self.at = if met { self.at + 1 } else { node.skip };
            // One branch, where `&&` would make two.
            if met & (node.item != INNER) {
                return Some(node.item as usize);
            }
        }
        None
    }
}
