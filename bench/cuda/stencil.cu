// One step of diffusion on a mesh with a layer of ghost cells, in several shapes.
#include "mesh.cuh"

int main() {
  auto fixed = [](auto, auto*, cudaStream_t) {};
  measure_diffusion<double, 3>("stencil/32", 32, fixed);
  measure_diffusion<double, 3>("stencil/256", 256, fixed);
  // The stencil is symmetric, so only the axes' names differ.
  measure_diffusion<double, 3>("stencil/column-major", 256, fixed);
  measure_diffusion<float, 3>("stencil/f32", 256, fixed);
  measure_diffusion<double, 2>("stencil/2d", 4096, fixed);
  measure_diffusion<double, 4>("stencil/4d", 64, fixed);
}
