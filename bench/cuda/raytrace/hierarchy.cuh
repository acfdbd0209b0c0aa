// A tree of bounding boxes in depth-first order, split by the surface area heuristic.
#pragma once

#include <algorithm>
#include <vector>

#include "vector.cuh"

struct Bounds {
  Vec3 low = splat(FLT_MAX), high = splat(-FLT_MAX);

  void add(Vec3 point) { low = lower(low, point), high = upper(high, point); }
  void add(Bounds other) { add(other.low), add(other.high); }
  float half_area() const {
    Vec3 size = high - low;
    return size.x * size.y + size.y * size.z + size.z * size.x;
  }
};

constexpr unsigned INNER = ~0u;

struct alignas(16) Node {
  Vec3 low;
  unsigned skip;
  Vec3 high;
  unsigned item;
};

class Hierarchy {
  struct Item { Bounds bounds; unsigned index; };

  static void sort(Item* items, size_t n, int axis) {
    auto key = [=](const Item& item) {
      Vec3 centre = item.bounds.low + item.bounds.high;
      return std::pair(-(axis == 0 ? centre.x : axis == 1 ? centre.y : centre.z), item.index);
    };
    std::sort(items, items + n, [&](auto& a, auto& b) { return key(a) < key(b); });
  }

  static size_t partition(Item* items, size_t n) {
    float cheapest = INFINITY;
    int best_axis = 0;
    size_t best_split = 1;
    for (int axis = 0; axis < 3; axis++) {
      sort(items, n, axis);
      std::vector<float> costs(n);
      Bounds before, after;
      for (size_t split = n - 1; split > 0; split--) {
        after.add(items[split].bounds);
        costs[split] = after.half_area() * (n - split);
      }
      for (size_t split = 1; split < n; split++) {
        before.add(items[split - 1].bounds);
        float cost = before.half_area() * split + costs[split];
        if (cost < cheapest) cheapest = cost, best_axis = axis, best_split = split;
      }
    }
    sort(items, n, best_axis);
    return best_split;
  }

  void add_subtree(Item* items, size_t n) {
    Bounds all;
    for (size_t i = 0; i < n; i++) all.add(items[i].bounds);
    size_t at = nodes.size();
    nodes.push_back({all.low - splat(1e-4f), 0, all.high + splat(1e-4f), INNER});
    if (n == 1) {
      nodes[at].item = items->index;
    } else {
      size_t split = partition(items, n);
      add_subtree(items, split);
      add_subtree(items + split, n - split);
    }
    nodes[at].skip = nodes.size();
  }

 public:
  std::vector<Node> nodes;

  explicit Hierarchy(const std::vector<Bounds>& boxes) {
    std::vector<Item> items;
    for (Bounds bounds : boxes) items.push_back({bounds, unsigned(items.size())});
    add_subtree(items.data(), items.size());
  }

  Bounds bounds() const { return {nodes[0].low, nodes[0].high}; }
};

struct Tree { const Node* nodes; unsigned size; };

// The items whose boxes a ray meets.
class Walk {
  Tree tree;
  unsigned at = 0;
  Vec3 origin, inverse;

 public:
  __device__ Walk(Tree tree, Ray ray)
      : tree(tree), origin(ray.origin),
        inverse{1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z} {}

  __device__ bool next_within(float reach, unsigned& item) {
    while (at < tree.size) {
      Node node = tree.nodes[at];
      Vec3 a = (node.low - origin) * inverse, b = (node.high - origin) * inverse;
      bool met = fmaxf(most(lower(a, b)), 0) <= fminf(least(upper(a, b)), reach);
      at = met ? at + 1 : node.skip;
      item = node.item;
      if (met && item != INNER) return true;
    }
    return false;
  }
};
