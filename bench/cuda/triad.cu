// Memory bandwidth: a = b + 0.4 c over 2^26 doubles.
#include "harness.cuh"

constexpr size_t N = size_t(1) << 26;

__global__ void fill(size_t n, double* b, double* c) {
  size_t i = thread_index();
  if (i >= n) return;
  b[i] = i * 0.37;
  c[i] = i % 977;
}

__global__ void triad(size_t n, double* a, const double* b, const double* c) {
  size_t i = thread_index();
  if (i < n) a[i] = b[i] + 0.4 * c[i];
}

int main() {
  double *a = allocate<double>(N), *b = allocate<double>(N), *c = allocate<double>(N);
  fill<<<blocks(N), BLOCK>>>(N, b, c);
  double us = median_us([&] { triad<<<blocks(N), BLOCK>>>(N, a, b, c); });
  report("triad", "cuda", us, checksum(a, N));
}
