// The cost of one launch, among 100,000 of a kernel that does next to nothing.
#include "harness.cuh"

constexpr int LAUNCHES = 100000;

__global__ void touch(float* y) { y[threadIdx.x] = 1; }

int main() {
  float* y = allocate<float>(BLOCK);
  cudaStream_t stream = new_stream();
  double us = median_round([&] {
    return wall_us([&] {
      for (int k = 0; k < LAUNCHES; k++) touch<<<1, BLOCK, 0, stream>>>(y);
    });
  });
  report("launch", "cuda", us / LAUNCHES, checksum(y, BLOCK));
}
