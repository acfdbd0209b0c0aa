// Timing and reporting for the baselines. bench/src/lib.rs does the same for Rust.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "report.cuh"

#define CHECK(call) check((call), __FILE__, __LINE__)

inline void check(cudaError_t code, const char* file, int line) {
  if (code == cudaSuccess) return;
  fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(code));
  exit(1);
}

constexpr unsigned BLOCK = 256;

inline unsigned blocks(size_t n) { return (n + BLOCK - 1) / BLOCK; }

__device__ inline size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T> T* allocate(size_t n) {
  T* memory;
  CHECK(cudaMalloc(&memory, n * sizeof(T)));
  return memory;
}

template <class T> T* upload(const std::vector<T>& values) {
  T* memory = allocate<T>(values.size());
  CHECK(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// The microseconds from the start of `work` until the device has finished it.
template <class Work> double wall_us(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  CHECK(cudaDeviceSynchronize());
  std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  CHECK(cudaGetLastError());
  return time.count();
}

// For short work: one call to warm up, then the median of nine rounds of ten calls.
template <class Work> double median_us(Work work) {
  wall_us(work);
  return median_of(9, [&] { return wall_us([&] { for (int k = 0; k < 10; k++) work(); }) / 10; });
}

// For long work that times itself: one round to warm up, then the median of three.
template <class Round> double median_round(Round round) {
  round();
  return median_of(3, round);
}

// As `median_round`, for rounds that all do the same. Short ones are repeated until they have
// taken 0.2 s in all, since the host has slow spells that outlast three of them.
template <class Round> double steady_round(Round round) {
  round();
  std::vector<double> times;
  for (double all = 0; times.size() < 3 || all < 2e5; all += times.back()) times.push_back(round());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

// As `median_round`, for `launch(grid, block)` over `n` threads, with the block size
// that was fastest in one trial of each.
template <class Launch> double with_best_block(size_t n, Launch launch) {
  auto time = [&](unsigned block) { return wall_us([&] { launch((n + block - 1) / block, block); }); };
  unsigned best = BLOCK;
  double least = std::min(time(best), time(best));
  for (unsigned block : {128, 64}) {
    if (double us = time(block); us < least) least = us, best = block;
  }
  return median_of(3, [&] { return time(best); });
}

// The sum of `n` values on the device, in order and in double precision.
template <class T> double checksum(const T* values, size_t n) {
  std::vector<T> host(n);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(host.data(), values, n * sizeof(T), cudaMemcpyDeviceToHost));
  double sum = 0;
  for (T value : host) sum += value;
  return sum;
}
