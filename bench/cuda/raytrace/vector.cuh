// Vectors, rays and random numbers.
#pragma once

#include <cfloat>
#include <cstdint>

#define BOTH __host__ __device__ inline

constexpr float TAU = 6.2831853071795865f;

struct Vec3 { float x, y, z; };
using Colour = Vec3;

BOTH Vec3 splat(float value) { return {value, value, value}; }
BOTH Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BOTH Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
BOTH Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
BOTH Vec3 operator*(Vec3 a, float factor) { return a * splat(factor); }
BOTH Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
BOTH Vec3 lower(Vec3 a, Vec3 b) { return {fminf(a.x, b.x), fminf(a.y, b.y), fminf(a.z, b.z)}; }
BOTH Vec3 upper(Vec3 a, Vec3 b) { return {fmaxf(a.x, b.x), fmaxf(a.y, b.y), fmaxf(a.z, b.z)}; }
BOTH float least(Vec3 a) { return fminf(fminf(a.x, a.y), a.z); }
BOTH float most(Vec3 a) { return fmaxf(fmaxf(a.x, a.y), a.z); }
BOTH float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BOTH Vec3 unit(Vec3 a) { return a * (1 / sqrtf(dot(a, a))); }
BOTH Vec3 mix(Vec3 a, Vec3 b, float share) { return a + (b - a) * share; }
BOTH Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

struct Ray {
  Vec3 origin, direction;
  BOTH Vec3 at(float distance) const { return origin + direction * distance; }
};

// Philox4x32-10, with the streams of polykern::random. It stays in registers.
class Rng {
  uint64_t seed, stream, block = 0;
  uint4 words = {};
  unsigned unread = 0;

  BOTH void refill() {
    words = {unsigned(block), unsigned(block >> 32), unsigned(stream), unsigned(stream >> 32)};
    unsigned key0 = seed, key1 = seed >> 32;
    for (int round = 0; round < 10; round++, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
      uint64_t a = uint64_t(words.x) * 0xd2511f53, c = uint64_t(words.z) * 0xcd9e8d57;
      words = {unsigned(c >> 32) ^ words.y ^ key0, unsigned(c), unsigned(a >> 32) ^ words.w ^ key1,
               unsigned(a)};
    }
    block++;
    unread = 4;
  }

 public:
  BOTH Rng(uint64_t seed, uint64_t stream) : seed(seed), stream(stream) {}

  BOTH float uniform() {
    if (unread == 0) refill();
    unsigned word = words.x;
    words = {words.y, words.z, words.w, 0};
    unread--;
    return (word >> 8) * 0x1p-24f;
  }
};
