// The path tracer with the textbook's hierarchy: each bounding box is an object
// that calls its two children.
#include "raytrace/trace.cuh"

struct Branch final : Hittable {
  Vec3 low, high;
  const Hittable *first, *second;

  __device__ Branch(Vec3 low, Vec3 high, const Hittable* first, const Hittable* second)
      : low(low), high(high), first(first), second(second) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    Vec3 inverse{1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    Vec3 a = (low - ray.origin) * inverse, b = (high - ray.origin) * inverse;
    if (fmaxf(most(lower(a, b)), 0) > fminf(least(upper(a, b)), reach)) return {};
    Hit earlier = first->hit(ray, reach);
    Hit later = second->hit(ray, earlier.material ? earlier.distance : reach);
    return later.material ? later : earlier;
  }
};

using Members = std::vector<const Hittable*>;

const Hittable* subtree(const Members& members, const std::vector<Node>& nodes, unsigned at) {
  if (nodes[at].item != INNER) return members[nodes[at].item];
  const Hittable* first = subtree(members, nodes, at + 1);
  const Hittable* second = subtree(members, nodes, nodes[at + 1].skip);
  return make<Branch>(nodes[at].low, nodes[at].high, first, second);
}

const Branch* gather(const Members& members, const Hierarchy& hierarchy) {
  return static_cast<const Branch*>(subtree(members, hierarchy.nodes, 0));
}

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  measure("raytrace/nodes", build_scene(gather));
}
