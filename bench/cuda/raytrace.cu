// The path tracer of examples/raytrace with virtual functions: the same scene,
// hierarchy, random numbers and order of work.
// More threads at once are worth some spills.
// nvcc: -maxrregcount=64
#include "raytrace/trace.cuh"

const Group* gather(const std::vector<const Hittable*>& members, const Hierarchy& hierarchy) {
  return make<Group>(upload(hierarchy), upload(members));
}

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  measure("raytrace", build_scene(gather));
}
