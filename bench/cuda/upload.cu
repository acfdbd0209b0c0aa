// Copying 256 MiB to the device, from pinned and from ordinary memory.
#include "harness.cuh"

constexpr size_t N = size_t(1) << 26, BYTES = N * sizeof(unsigned);

int main() {
  std::vector<unsigned> values(N);
  for (size_t i = 0; i < N; i++) values[i] = i % 977;
  unsigned *device = allocate<unsigned>(N), *pinned;
  cudaStream_t stream = new_stream();
  auto time = [&](const char* name, const unsigned* from) {
    double us = median_us(
        [&] { CHECK(cudaMemcpyAsync(device, from, BYTES, cudaMemcpyHostToDevice, stream)); });
    report(name, "cuda", us, checksum(device, N));
  };

  CHECK(cudaMallocHost(&pinned, BYTES));
  std::copy(values.begin(), values.end(), pinned);
  time("upload/pinned", pinned);

  for (unsigned& value : values) value++;
  time("upload/pageable", values.data());
}
