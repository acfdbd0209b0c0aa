// Diffusion in a periodic box: one kernel for the six ghost faces, and one for the step.
#include "mesh.cuh"

// blockIdx.z is the axis.
template <bool EARLY> __global__ void wrap(int n, double* u) {
  wait_if<EARLY>();
  const int m = n + 2, a = blockIdx.x * blockDim.x + threadIdx.x + 1, b = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (a > n || b > n) return;
  const int stride = blockIdx.z == 0 ? m * m : blockIdx.z == 1 ? m : 1;
  double* line = u + a * (blockIdx.z == 2 ? m : 1) + b * (blockIdx.z == 0 ? m : m * m);
  const double first = line[stride], last = line[n * stride];
  line[0] = last;
  line[(n + 1) * stride] = first;
}

int main() {
  for (int n : {32, 256}) {
    measure_diffusion<double, 3>(("heat/" + std::to_string(n)).c_str(), n, [n](auto early, double* u, cudaStream_t stream) {
      constexpr bool EARLY = decltype(early)::value;
      launch<EARLY>(wrap<EARLY>, dim3(n / 32, n / 8, 3), dim3(32, 8), stream, n, u);
    });
  }
}
