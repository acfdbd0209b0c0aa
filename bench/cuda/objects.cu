// The cost of creating and destroying one polymorphic object, among 10,000.
//
// "Fenced" is the usual recipe: an allocation, a launch and a wait, each way. "Stream"
// orders the same steps on a stream. The fenced recipe has no bulk form, so objects/batch
// differs only in having eight types; its time for each object is taken over 10,000 too.
#include "ops.cuh"

constexpr size_t N = 10000;

template <int Types> __global__ void place(Slot* slot, size_t i) {
  construct<Formula, Types>(slot, type_of(i, N, Types, false), field_a(i));
}

__global__ void destroy(Op* op) { op->~Op(); }

__global__ void evaluate(size_t n, Op* const* ops, float* y) {
  size_t i = thread_index();
  if (i < n) y[i] = ops[i]->eval(1);
}

// Times `create` and `release` for each object. The objects are called in between, untimed.
template <class Create, class Release>
void measure(const char* name, const char* implementation, Create create, Release release) {
  std::vector<Op*> ops(N);
  Op** table = allocate<Op*>(N);
  float* y = allocate<float>(N);
  double sum = 0;
  double us = median_round([&] {
    double created = wall_us([&] { for (size_t i = 0; i < N; i++) ops[i] = create(i); });
    CHECK(cudaMemcpy(table, ops.data(), N * sizeof(Op*), cudaMemcpyHostToDevice));
    evaluate<<<blocks(N), BLOCK>>>(N, table, y);
    sum = checksum(y, N);
    return created + wall_us([&] { for (Op* op : ops) release(op); });
  });
  report(name, implementation, us / N, sum);
}

template <int Types> Op* create_fenced(size_t i) {
  Slot* slot = allocate<Slot>(1);
  place<Types><<<1, 1>>>(slot, i);
  CHECK(cudaDeviceSynchronize());
  return reinterpret_cast<Op*>(slot);
}

void release_fenced(Op* op) {
  destroy<<<1, 1>>>(op);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaFree(op));
}

int main() {
  measure("objects/single", "cuda-fenced", create_fenced<1>, release_fenced);
  measure("objects/batch", "cuda-fenced", create_fenced<8>, release_fenced);

  cudaStream_t stream = new_stream();
  auto create = [&](size_t i) {
    Slot* slot;
    CHECK(cudaMallocAsync(&slot, sizeof(Slot), stream));
    place<1><<<1, 1, 0, stream>>>(slot, i);
    return reinterpret_cast<Op*>(slot);
  };
  auto release = [&](Op* op) {
    destroy<<<1, 1, 0, stream>>>(op);
    CHECK(cudaFreeAsync(op, stream));
  };
  measure("objects/single", "cuda-stream", create, release);
}
