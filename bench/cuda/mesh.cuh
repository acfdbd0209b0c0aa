// What the mesh baselines share: first values, graphs, and diffusion on n^RANK cells
// inside one layer of ghosts.
#pragma once

#include "early.cuh"

template <class T> __global__ void fill_noise(T* values, size_t n) {
  if (size_t i = thread_index(); i < n) values[i] = T(unsigned(i) * 2654435761u >> 22) / 1024;
}

// What `work` puts on `stream`, as a graph.
template <class Work> cudaGraphExec_t capture(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiateWithFlags(&instance, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  return instance;
}

// A thread takes DEPTH cells along the slowest axis, and keeps that column in registers.
// Only an EARLY kernel can run `backwards`.
template <class T, int RANK, int DEPTH, bool EARLY>
__global__ void diffuse(int n, const T* __restrict__ u, T* __restrict__ next, bool backwards) {
  wait_if<EARLY>();
  uint3 block = blockIdx;
  if (EARLY && backwards) block.y = gridDim.y - 1 - block.y, block.z = gridDim.z - 1 - block.z;
  const int m = n + 2, x = block.x * blockDim.x + threadIdx.x, y = block.y * blockDim.y + threadIdx.y;
  const int slowest = RANK == 2 ? m : RANK == 3 ? m * m : m * m * m;
  if (x >= n || (RANK == 2 ? y * DEPTH : y) >= n) return;
  int cell = x + 1;
  if (RANK == 2) cell += (y * DEPTH + 1) * m;
  if (RANK == 3) cell += (y + 1) * m + (block.z * DEPTH + 1) * slowest;
  if (RANK == 4) cell += (y + 1) * m + (block.z % n + 1) * m * m + (block.z / n * DEPTH + 1) * slowest;
  T before = u[cell - slowest], here = u[cell];
#pragma unroll
  for (int d = 0; d < DEPTH; d++, cell += slowest) {
    const T after = u[cell + slowest];
    T around = before + after;
    if (RANK > 3) around = around + u[cell - m * m] + u[cell + m * m];
    if (RANK > 2) around = around + u[cell - m] + u[cell + m];
    next[cell] = T((10 - 2 * RANK) / 10.0) * here + T(0.1) * (around + u[cell - 1] + u[cell + 1]);
    before = here, here = after;
  }
}

// How a step is launched. The default is what a user would write first.
struct Method {
  int depth = 1;
  unsigned width = 32;
  bool graph = false;
};

// n is a multiple of 8.
template <class T, int RANK, bool EARLY>
void diffuse_with(Method method, int n, const T* u, T* next, bool backwards, cudaStream_t stream) {
  const dim3 block(method.width, BLOCK / method.width);
  const unsigned layers = n / method.depth, rows = RANK == 2 ? layers : n;
  const dim3 grid((n + block.x - 1) / block.x, (rows + block.y - 1) / block.y, RANK == 2 ? 1 : RANK == 3 ? layers : layers * n);
  auto kernel = method.depth == 1   ? diffuse<T, RANK, 1, EARLY>
                : method.depth == 4 ? diffuse<T, RANK, 4, EARLY>
                                    : diffuse<T, RANK, 8, EARLY>;
  launch<EARLY>(kernel, grid, block, stream, n, u, next, backwards);
}

// Reports the time of one among 200 steps: `cuda` by the default method, and `cuda-best` by
// the fastest. `cuda-early` is the fastest with early launches, where every other step runs
// backwards. `ghosts(early, u, stream)` comes before each step. A graph holds ten steps, and
// making it is not timed.
template <class T, int RANK, class Ghosts> void measure_diffusion(const char* name, int n, Ghosts ghosts) {
  constexpr int STEPS = 200, IN_GRAPH = 10;
  const size_t cells = std::llround(std::pow(n + 2, RANK));
  T *u = allocate<T>(cells), *next = allocate<T>(cells);
  cudaStream_t stream = new_stream();
  auto time = [&](auto early, Method method) {
    auto steps = [&] {
      for (int s = 0; s < IN_GRAPH; s++) {
        ghosts(early, u, stream);
        diffuse_with<T, RANK, decltype(early)::value>(method, n, u, next, s % 2, stream);
        std::swap(u, next);
      }
    };
    cudaGraphExec_t graph = method.graph ? capture(stream, steps) : nullptr;
    for (T* field : {u, next}) fill_noise<<<blocks(cells), BLOCK, 0, stream>>>(field, cells);
    CHECK(cudaDeviceSynchronize());
    return wall_us([&] {
      for (int s = 0; s < STEPS; s += IN_GRAPH) graph ? CHECK(cudaGraphLaunch(graph, stream)) : steps();
    });
  };
  auto publish = [&](const char* implementation, auto early, Method method) {
    const double us = steady_round([&] { return time(early, method); }) / STEPS;
    report(name, implementation, us, checksum(u, cells));
  };
  auto publish_fastest = [&](const char* implementation, auto early) {
    Method best;
    double least = INFINITY;
    for (bool graph : {false, true})
      for (int depth : {1, 4, 8})
        for (unsigned width : {32, 64, 128, 256})
          if (double us = time(early, {depth, width, graph}); us < least) least = us, best = {depth, width, graph};
    fprintf(stderr, "%s, %s: depth %d, width %u, graph %d\n", name, implementation, best.depth, best.width, best.graph);
    publish(implementation, early, best);
  };
  publish("cuda", std::false_type{}, Method{});
  publish_fastest("cuda-best", std::false_type{});
  publish_fastest("cuda-early", std::true_type{});
  for (T* field : {u, next}) CHECK(cudaFree(field));
}
