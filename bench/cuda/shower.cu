// The showers of examples/shower, with tagged tracks in two lists that are allocated beforehand.
// The host reads the count after each step, to size the next launch.
#include "harness.cuh"

using u64 = unsigned long long;

constexpr unsigned LAYERS = 4096, CUT = 1000, MASS = 511, IONISATION = 200, ROOM = 1 << 22;

enum Kind : unsigned { ELECTRON, POSITRON, PHOTON };

struct Track {
  u64 seed;
  unsigned energy, layer;
  Kind kind;

  __device__ u64 random() {
    seed += 0x9e3779b97f4a7c15ull;
    u64 bits = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9ull;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebull;
    return bits ^ bits >> 31;
  }

  __device__ unsigned share(u64 bits) const { return energy * (bits >> 56) >> 8; }

  __device__ Track branch(Kind child, unsigned taken) {
    energy -= taken;
    return {random(), taken, layer, child};
  }

  __device__ void deposit(unsigned lost, u64* layers) {
    energy -= lost;
    atomicAdd(layers + layer % LAYERS, u64(lost));
  }
};

__global__ void start(unsigned primaries, unsigned energy, Track* tracks) {
  const unsigned i = thread_index();
  if (i < primaries) tracks[i] = {i, energy, i, ELECTRON};
}

// The compiler joins the atomics on `count` by warp.
__global__ void advance(unsigned n, const Track* __restrict__ now, Track* __restrict__ next, unsigned* count, u64* layers) {
  if (thread_index() >= n) return;
  auto keep = [&](const Track& track) {
    if (const unsigned place = atomicAdd(count, 1); place < ROOM) next[place] = track;
  };
  Track track = now[thread_index()];
  track.layer++;
  if (track.kind == PHOTON) {
    if (track.energy <= 2 * MASS) return track.deposit(track.energy, layers);
    const u64 bits = track.random();
    if (bits % 2 == 0) return keep(track);
    track.energy -= 2 * MASS;
    keep(track.branch(ELECTRON, track.share(bits)));
    return keep(track.branch(POSITRON, track.energy));
  }
  track.deposit(min(track.energy, IONISATION), layers);
  const u64 bits = track.random();
  if (track.energy > CUT && bits % 2 == 0) keep(track.branch(PHOTON, track.share(bits) / 2));
  if (track.energy > CUT) return keep(track);
  track.deposit(track.energy, layers);
  if (track.kind == POSITRON) {
    track.energy = 2 * MASS;
    keep(track.branch(PHOTON, MASS));
    keep(track.branch(PHOTON, MASS));
  }
}

void measure(unsigned primaries, unsigned energy) {
  Track *now = allocate<Track>(ROOM), *next = allocate<Track>(ROOM);
  u64* layers = allocate<u64>(LAYERS);
  unsigned *count = allocate<unsigned>(1), *on_host;
  CHECK(cudaMallocHost(&on_host, sizeof(unsigned)));
  cudaStream_t stream = new_stream();
  const double us = steady_round([&] {
    wall_us([&] { CHECK(cudaMemsetAsync(layers, 0, LAYERS * sizeof(u64), stream)); });
    return wall_us([&] {
      start<<<blocks(primaries), BLOCK, 0, stream>>>(primaries, energy, now);
      for (unsigned n = primaries; n > 0; n = std::min(*on_host, ROOM)) {
        CHECK(cudaMemsetAsync(count, 0, sizeof(unsigned), stream));
        advance<<<blocks(n), BLOCK, 0, stream>>>(n, now, next, count, layers);
        CHECK(cudaMemcpyAsync(on_host, count, sizeof(unsigned), cudaMemcpyDeviceToHost, stream));
        CHECK(cudaStreamSynchronize(stream));
        std::swap(now, next);
      }
    });
  });
  std::vector<u64> deposits(LAYERS);
  CHECK(cudaMemcpy(deposits.data(), layers, LAYERS * sizeof(u64), cudaMemcpyDeviceToHost));
  u64 hash = 0;
  for (u64 deposit : deposits) hash = hash * 31 + deposit;
  // As many bits as a double holds.
  report("shower/" + std::to_string(primaries), "cuda", us, double(hash % (1ull << 53)));
}

int main() {
  measure(256, 1000000);
  measure(1024, 10000000);
}
