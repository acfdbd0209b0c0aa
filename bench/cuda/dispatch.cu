// Calls to 2^24 objects of eight types, through virtual functions and through a tagged union.
#include "ops.cuh"

constexpr size_t N = size_t(1) << 24;

// The fastest way to write a closed set of types in CUDA C++.
struct Variant {
  int type;
  float a, b;

  __device__ float eval(float x) const {
    switch (type) {
      case 0: return formula<0>(a, b, x);
      case 1: return formula<1>(a, b, x);
      case 2: return formula<2>(a, b, x);
      case 3: return formula<3>(a, b, x);
      case 4: return formula<4>(a, b, x);
      case 5: return formula<5>(a, b, x);
      case 6: return formula<6>(a, b, x);
      default: return formula<7>(a, b, x);
    }
  }
};

__device__ inline Variant element(const Variant* variants, size_t i) { return variants[i]; }

__global__ void fill_variants(size_t n, bool sorted, Variant* variants) {
  size_t i = thread_index();
  if (i < n) variants[i] = {type_of(i, n, 8, sorted), field_a(i), FIELD_B};
}

int main() {
  float *x = upload_inputs(N), *y = allocate<float>(N);
  Slot* slots = allocate<Slot>(N);
  Op** ops = allocate<Op*>(N);
  Variant* variants = allocate<Variant>(N);
  for (bool sorted : {false, true}) {
    construct_all<Formula, 8><<<blocks(N), BLOCK>>>(N, sorted, slots, ops);
    fill_variants<<<blocks(N), BLOCK>>>(N, sorted, variants);
    Measurement looped = measure_workloads<N>("dispatch", sorted, "cuda-virtual", ops, x, y);
    // Virtual functions cannot be launched type by type: the mixed loop is what there is.
    if (!sorted) report("dispatch/by-type", "cuda-virtual", looped.us, looped.sum);
    measure_workloads<N>("dispatch", sorted, "cuda-variant", variants, x, y);
  }
}
