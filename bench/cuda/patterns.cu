// CUB's sum and inclusive scan of 2^26 doubles, and its radix sort of 2^24 pairs of u32.
// CUB's working memory is allocated before the timing starts.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "harness.cuh"

constexpr int DOUBLES = 1 << 26;
constexpr int PAIRS = 1 << 24;

// MurmurHash3's finaliser.
__device__ unsigned hash(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

__global__ void fill(double* values) { values[thread_index()] = hash(thread_index()) * 1e-9; }

__global__ void fill(unsigned* keys, unsigned* values) {
  unsigned i = thread_index();
  keys[i] = hash(i);
  values[i] = i;
}

__global__ void mix(unsigned* keys, const unsigned* values) {
  unsigned i = thread_index();
  keys[i] = hash(keys[i] ^ hash(values[i] ^ i));
}

// Asks `call` how much working memory it needs, and binds it to that much.
template <class Call> auto with_memory(Call call) {
  size_t bytes = 0;
  CHECK(call(nullptr, bytes));
  char* memory = allocate<char>(bytes);
  return [=]() mutable { CHECK(call(memory, bytes)); };
}

void sum_and_scan() {
  double *values = allocate<double>(DOUBLES), *out = allocate<double>(DOUBLES);
  fill<<<blocks(DOUBLES), BLOCK>>>(values);
  double us = median_us(with_memory([=](void* memory, size_t& bytes) {
    return cub::DeviceReduce::Sum(memory, bytes, values, out, DOUBLES);
  }));
  report("sum", "cuda", us, checksum(out, 1));

  us = median_us(with_memory([=](void* memory, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(memory, bytes, values, out, DOUBLES);
  }));
  report("scan", "cuda", us, checksum(out, DOUBLES));
}

void sort() {
  cub::DoubleBuffer<unsigned> keys(allocate<unsigned>(PAIRS), allocate<unsigned>(PAIRS));
  cub::DoubleBuffer<unsigned> values(allocate<unsigned>(PAIRS), allocate<unsigned>(PAIRS));
  auto work = with_memory([&](void* memory, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(memory, bytes, keys, values, PAIRS);
  });
  double us = median_of(21, [&] {
    fill<<<blocks(PAIRS), BLOCK>>>(keys.Current(), values.Current());
    CHECK(cudaDeviceSynchronize());
    return wall_us(work);
  });
  mix<<<blocks(PAIRS), BLOCK>>>(keys.Current(), values.Current());
  report("sort", "cuda", us, checksum(keys.Current(), PAIRS));
}

int main() {
  sum_and_scan();
  sort();
}
