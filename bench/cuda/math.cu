// CUDA's own exp, log, pow, sin and cos, in a kernel that touches memory once in 256 calls.
#include "harness.cuh"

constexpr size_t N = size_t(1) << 21;
constexpr int CALLS = 256;

struct Exp { template <class F> __device__ F operator()(F x) const { return exp(x); } };
struct Ln { template <class F> __device__ F operator()(F x) const { return log(x); } };
struct Pow { template <class F> __device__ F operator()(F x) const { return pow(x, x); } };
struct Sin { template <class F> __device__ F operator()(F x) const { return sin(x); } };
struct Cos { template <class F> __device__ F operator()(F x) const { return cos(x); } };
struct All {
  template <class F> __device__ F operator()(F x) const {
    return exp(x) + log(x) + pow(x, x) + sin(x) + cos(x);
  }
};

// Each thread starts between 0.25 and 4.25, and goes on for a distance of 1.
template <class F, class Function> __global__ void sum(int calls, F step, F* out) {
  size_t i = thread_index();
  F x = F(i % 1021 + 64) * step, total = 0;
  for (int call = 0; call < calls; call++, x += step) total += Function()(x);
  out[i] = total;
}

template <class F, class Function> void measure(const std::string& name) {
  F* out = allocate<F>(N);
  auto run = [&] { sum<F, Function><<<blocks(N), BLOCK>>>(CALLS, F(1) / CALLS, out); };
  double us = median_round([&] { return wall_us(run); });
  report(name, "cuda", us, checksum(out, N));
  CHECK(cudaFree(out));
}

template <class F> void measure_each(const std::string& format) {
  measure<F, Exp>("math/exp/" + format);
  measure<F, Ln>("math/ln/" + format);
  measure<F, Pow>("math/pow/" + format);
  measure<F, Sin>("math/sin/" + format);
  measure<F, Cos>("math/cos/" + format);
}

int main() {
  measure<double, All>("math");
  measure_each<double>("f64");
  measure_each<float>("f32");
}
