// Conjugate gradients for the 7-point Laplacian in CSR form, and its parts alone.
#include "mesh.cuh"

constexpr double TOLERANCE = 1e-20;
constexpr int PRODUCTS = 100;
// Reductions use at most this many blocks.
constexpr unsigned RESIDENT = 132 * 8;

struct Matrix {
  const unsigned *starts, *columns;
  const double* values;

  __device__ double row_times(int row, const double* x) const {
    double sum = 0;
    for (unsigned k = __ldg(starts + row), end = __ldg(starts + row + 1); k < end; k++)
      sum += __ldg(values + k) * __ldg(x + __ldg(columns + k));
    return sum;
  }
};

// A sum over the grid in one launch: the block that ends last adds up the others' parts.
struct Sum {
  double* parts;
  unsigned* ended;

  static __device__ double in_block(double value) {
    __shared__ double warps[BLOCK / 32];
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    __syncthreads();
    warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = 0;
    for (double part : warps) value += part;
    return value;
  }

  // Calls `term(i)` for each i below n, and then `use(total)` in one thread.
  template <class Term, class Use> __device__ void over(int n, Term term, Use use) const {
    __shared__ bool is_last;
    double value = 0;
#pragma unroll 4
    for (int i = thread_index(); i < n; i += gridDim.x * BLOCK) value += term(i);
    value = in_block(value);
    if (threadIdx.x == 0) {
      __stcg(parts + blockIdx.x, value);
      __threadfence();
      is_last = atomicInc(ended, gridDim.x - 1) + 1 == gridDim.x;
      __threadfence();
    }
    __syncthreads();
    if (!is_last) return;
    value = 0;
    for (unsigned block = threadIdx.x; block < gridDim.x; block += BLOCK) value += __ldcg(parts + block);
    value = in_block(value);
    if (threadIdx.x == 0) use(value);
  }
};

__global__ void multiply(int n, Matrix a, const double* __restrict__ x, double* __restrict__ y) {
  if (int row = thread_index(); row < n) y[row] = a.row_times(row, x);
}

__global__ void axpby(int n, double a, const double* __restrict__ x, double b, double* __restrict__ y) {
  if (int i = thread_index(); i < n) y[i] = a * x[i] + b * y[i];
}

__global__ void dot(int n, const double* __restrict__ x, const double* __restrict__ y, Sum sum, double* out) {
  sum.over(n, [=](int i) { return x[i] * y[i]; }, [=](double total) { *out = total; });
}

// The fused solver keeps these on the device.
struct Steps { double rr, alpha, beta; };

template <bool EARLY>
__global__ void multiply_and_dot(int n, Matrix a, const double* __restrict__ p, double* __restrict__ ap, Sum sum, Steps* steps) {
  wait_if<EARLY>();
  sum.over(n, [=](int row) { return (ap[row] = a.row_times(row, p)) * p[row]; },
           [=](double pap) { steps->alpha = steps->rr / pap; });
}

template <bool EARLY>
__global__ void descend(int n, const double* __restrict__ p, const double* __restrict__ ap, double* __restrict__ x,
                        double* __restrict__ r, Sum sum, Steps* steps, double* out) {
  wait_if<EARLY>();
  const double alpha = steps->alpha;
  auto term = [=](int i) {
    const double left = r[i] - alpha * ap[i];
    x[i] += alpha * p[i], r[i] = left;
    return left * left;
  };
  sum.over(n, term, [=](double rr) { steps->beta = rr / steps->rr, *out = steps->rr = rr; });
}

template <bool EARLY>
__global__ void turn(int n, const double* __restrict__ r, const Steps* steps, double* __restrict__ p) {
  wait_if<EARLY>();
  if (int i = thread_index(); i < n) p[i] = r[i] + steps->beta * p[i];
}

Matrix laplacian(int side) {
  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values;
  const int n = side * side * side, strides[] = {side * side, side, 1};
  columns.reserve(7ul * n), values.reserve(7ul * n);
  for (int row = 0; row < n; row++) {
    auto add = [&](int column, double value) { columns.push_back(column), values.push_back(value); };
    for (int stride : strides)
      if (row / stride % side > 0) add(row - stride, -1);
    add(row, 6);
    for (int axis = 2; axis >= 0; axis--)
      if (row / strides[axis] % side + 1 < side) add(row + strides[axis], -1);
    starts.push_back(columns.size());
  }
  return {upload(starts), upload(columns), upload(values)};
}

void measure(int side, int most) {
  const int n = side * side * side;
  const unsigned all = blocks(n), few = std::min(all, RESIDENT);
  const std::string size = "/" + std::to_string(side);
  const Matrix a = laplacian(side);
  const Sum sum{allocate<double>(RESIDENT), upload(std::vector<unsigned>{0})};
  double *x = allocate<double>(n), *r = allocate<double>(n), *p = allocate<double>(n), *ap = allocate<double>(n), *result;
  Steps* steps = allocate<Steps>(1);
  CHECK(cudaMallocHost(&result, sizeof *result));
  cudaStream_t stream = new_stream();
  auto read = [&] { return CHECK(cudaStreamSynchronize(stream)), *result; };
  auto host_dot = [&](const double* u, const double* v) { return dot<<<few, BLOCK, 0, stream>>>(n, u, v, sum, result), read(); };
  // It does one iteration, and returns the residual's square.
  auto plain = [&](double rr) {
    multiply<<<all, BLOCK, 0, stream>>>(n, a, p, ap);
    const double alpha = rr / host_dot(p, ap);
    axpby<<<all, BLOCK, 0, stream>>>(n, alpha, p, 1, x);
    axpby<<<all, BLOCK, 0, stream>>>(n, -alpha, ap, 1, r);
    const double next = host_dot(r, r);
    axpby<<<all, BLOCK, 0, stream>>>(n, 1, r, next / rr, p);
    return next;
  };
  auto solve = [&](auto iterate) {
    return steady_round([&] {
      CHECK(cudaMemsetAsync(x, 0, n * sizeof *x, stream));
      for (double* vector : {r, p}) fill_noise<<<all, BLOCK, 0, stream>>>(vector, n);
      double rr = host_dot(r, r);
      CHECK(cudaMemcpyAsync(&steps->rr, result, sizeof rr, cudaMemcpyDefault, stream));
      CHECK(cudaDeviceSynchronize());
      return wall_us([&] {
        const double enough = TOLERANCE * rr;
        for (int i = 0; i < most && rr > enough; i++) rr = iterate(rr);
      });
    });
  };
  double us = solve(plain);
  for (std::string name : {"cg", "cg-fused", "cg-loop"}) report(name + size, "cuda", us, host_dot(x, x));
  auto publish_fused = [&](const char* implementation, auto early) {
    constexpr bool EARLY = decltype(early)::value;
    auto launch_fused = [&] {
      launch<EARLY>(multiply_and_dot<EARLY>, few, BLOCK, stream, n, a, p, ap, sum, steps);
      launch<EARLY>(descend<EARLY>, few, BLOCK, stream, n, p, ap, x, r, sum, steps, result);
      launch<EARLY>(turn<EARLY>, all, BLOCK, stream, n, r, steps, p);
    };
    auto fused = [&](double) { return launch_fused(), read(); };
    cudaGraphExec_t graph = capture(stream, launch_fused);
    auto replayed = [&](double) { return CHECK(cudaGraphLaunch(graph, stream)), read(); };
    const double us = std::min(solve(fused), solve(replayed));
    for (std::string name : {"cg", "cg-fused", "cg-loop"}) report(name + size, implementation, us, host_dot(x, x));
  };
  publish_fused("cuda-best", std::false_type{});
  publish_fused("cuda-early", std::true_type{});

  fill_noise<<<all, BLOCK, 0, stream>>>(p, n);
  auto repeat = [&](auto work) {
    return steady_round([&] { return wall_us([&] { for (int k = 0; k < PRODUCTS; k++) work(); }); }) / PRODUCTS;
  };
  us = repeat([&] { multiply<<<all, BLOCK, 0, stream>>>(n, a, p, ap); });
  report("spmv" + size, "cuda", us, host_dot(ap, ap));
  double product = 0;
  us = repeat([&] { product = host_dot(p, ap); });
  report("dot" + size, "cuda", us, product);
}

int main() {
  measure(32, 500);
  measure(256, 100);
}
