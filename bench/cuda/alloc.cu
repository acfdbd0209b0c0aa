// Allocating and freeing 4 KiB in a stream's order, among 100,000 such pairs.
#include "harness.cuh"

constexpr int PAIRS = 100000;
constexpr size_t BYTES = 4096;

int main() {
  // The pool keeps its memory between rounds, as a program that cares would ask.
  cudaMemPool_t pool;
  unsigned long long keep = ~0ull;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  cudaStream_t stream = new_stream();
  double bytes = 0;
  double us = median_round([&] {
    bytes = 0;
    return wall_us([&] {
      for (int k = 0; k < PAIRS; k++) {
        void* memory = nullptr;
        CHECK(cudaMallocAsync(&memory, BYTES, stream));
        bytes += memory ? BYTES : 0;
        CHECK(cudaFreeAsync(memory, stream));
      }
    });
  });
  report("alloc", "cuda", us / PAIRS, bytes);
}
