// One replay of a chain of 100 small kernels, each of which reads the last one's result.
#include "early.cuh"

constexpr int KERNELS = 100;
constexpr size_t ITEMS = 1 << 14;

template <bool EARLY> __global__ void relax(size_t n, const float* __restrict__ from, float* __restrict__ to) {
  wait_if<EARLY>();
  size_t i = thread_index();
  if (i < n) to[i] = 0.5f * (to[i] + from[i]) + 1;
}

template <bool EARLY> void measure(const char* implementation) {
  float* x = upload(std::vector<float>(ITEMS));
  float* y = upload(std::vector<float>(ITEMS));
  cudaStream_t stream = new_stream();
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int k = 0; k < KERNELS / 2; k++) {
    launch<EARLY>(relax<EARLY>, blocks(ITEMS), BLOCK, stream, ITEMS, x, y);
    launch<EARLY>(relax<EARLY>, blocks(ITEMS), BLOCK, stream, ITEMS, y, x);
  }
  cudaGraph_t graph;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  double us = median_us([&] { CHECK(cudaGraphLaunch(executable, stream)); });
  report("graph", implementation, us, checksum(x, ITEMS));
}

int main() {
  measure<false>("cuda");
  measure<true>("cuda-early");
}
