// The camera, the paths and the measurement.
#pragma once

#include "scene.cuh"

constexpr unsigned WIDTH = 1920, HEIGHT = 1080, SAMPLES = 8;
constexpr unsigned MOST_BOUNCES = 16, ROULETTE_FROM = 3;

struct Camera {
  Vec3 eye{3, 2.9f, 11.5f}, corner, right, down;
  float pixel_size;
  unsigned width;

  Camera(unsigned width, unsigned height) : width(width) {
    Vec3 target{0, .85f, 0}, view = target - eye;
    right = unit(cross(view, {0, 1, 0}));
    down = unit(cross(view, right));
    pixel_size = .68f * sqrtf(dot(view, view)) / width;
    corner = target - (right * width + down * height) * (.5f * pixel_size);
  }

  __device__ Ray ray(unsigned pixel, Rng& rng) const {
    float x = pixel % width + rng.uniform(), y = pixel / width + rng.uniform(), sin, cos;
    sincosf(TAU * rng.uniform(), &sin, &cos);
    Vec3 origin = eye + (right * cos + down * sin) * (.06f * sqrtf(rng.uniform()));
    return {origin, unit(corner + (right * x + down * y) * pixel_size - origin)};
  }
};

__device__ Vec3 on_unit_sphere(Rng& rng) {
  float y = 1 - 2 * rng.uniform(), radius = sqrtf(1 - y * y), sin, cos;
  sincosf(TAU * rng.uniform(), &sin, &cos);
  return {radius * cos, y, radius * sin};
}

__device__ Colour sky(Vec3 direction) {
  float height = fmaxf(direction.y, 0);
  Colour air = mix({.95f, .62f, .42f}, {.1f, .19f, .42f}, height / (height + .12f));
  return air + Colour{17, 14, 10.5f} * fmaxf(dot(direction, {-.64f, .6f, .48f}) - .7f, 0);
}

// `World` is final, so the outermost call is direct, as it is in Rust.
template <class World> __device__ Colour light_along(Ray ray, const World* world, Rng& rng) {
  Colour filter = splat(1);
  for (unsigned bounce = 0; bounce < MOST_BOUNCES; bounce++) {
    Hit hit = world->hit(ray, FLT_MAX);
    if (!hit.material) return filter * sky(ray.direction);
    bool from_outside = dot(ray.direction, hit.normal) < 0;
    Arrival arrival{ray.at(hit.distance), ray.direction, from_outside ? hit.normal : -hit.normal,
                    from_outside, on_unit_sphere(rng), rng.uniform()};
    float roulette = rng.uniform();
    Response response = hit.material->respond(arrival);
    filter = filter * response.colour;
    if (response.emits) return filter;
    ray = {arrival.point, unit(response.direction)};
    if (bounce >= ROULETTE_FROM) {
      float survival = most(filter);
      if (roulette >= survival) break;
      filter = filter * (1 / survival);
    }
  }
  return splat(0);
}

template <class World>
__global__ void trace(size_t pixels, const World* world, Camera camera, unsigned samples, Vec3* sums) {
  size_t pixel = thread_index();
  if (pixel >= pixels) return;
  Colour total = sums[pixel];
  for (unsigned sample = 0; sample < samples; sample++) {
    Rng rng(sample, pixel);
    total = total + light_along(camera.ray(pixel, rng), world, rng);
  }
  sums[pixel] = total;
}

template <class World> void measure(const char* name, const World* world) {
  size_t pixels = WIDTH * HEIGHT;
  Vec3* sums = upload(std::vector<Vec3>(pixels));
  Camera camera(WIDTH, HEIGHT);
  auto run = [&](unsigned grid, unsigned block) {
    trace<<<grid, block>>>(pixels, world, camera, SAMPLES, sums);
  };
  double us = with_best_block(pixels, run);
  // The Rust side adds four rounds to its sums.
  CHECK(cudaMemset(sums, 0, pixels * sizeof(Vec3)));
  for (int round = 0; round < 4; round++) run(blocks(pixels), BLOCK);
  report(name, "cuda-virtual", us, checksum(&sums->x, 3 * pixels));
}
