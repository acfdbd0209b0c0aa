// Textures and materials.
#pragma once

#include "vector.cuh"

struct Texture {
  __device__ virtual Colour colour(Vec3 point) const = 0;
};

struct Solid final : Texture {
  Colour paint;
  __device__ Solid(Colour paint) : paint(paint) {}
  __device__ Colour colour(Vec3) const override { return paint; }
};

struct Checker final : Texture {
  Colour even, odd;
  __device__ Checker(Colour even, Colour odd) : even(even), odd(odd) {}
  __device__ Colour colour(Vec3 point) const override {
    return int(floorf(point.x) + floorf(point.z)) & 1 ? odd : even;
  }
};

struct Marble final : Texture {
  Colour stone, vein;
  float frequency;
  __device__ Marble(Colour stone, Colour vein, float frequency)
      : stone(stone), vein(vein), frequency(frequency) {}
  __device__ Colour colour(Vec3 point) const override {
    Vec3 p = point * frequency;
    float swirl = sinf(1.7f * p.y + 2 * sinf(1.3f * p.z)) + .4f * sinf(3.1f * p.x + 2.3f * p.z);
    float band = 1 - fabsf(sinf(p.x + p.y + 1.6f * swirl));
    return mix(stone, vein, band * band);
  }
};

struct Arrival {
  Vec3 point, direction, normal;
  bool from_outside;
  Vec3 jitter;
  float chance;

  __device__ float reflectance() const {
    float grazing = 1 + dot(direction, normal);
    return .04f + .96f * grazing * (grazing * grazing) * (grazing * grazing);
  }
  __device__ Vec3 mirrored() const { return direction - normal * (2 * dot(direction, normal)); }
  __device__ Vec3 diffused() const { return normal + jitter * .999f; }
};

struct Response {
  Colour colour;
  Vec3 direction;
  bool emits = false;
};

struct Material {
  __device__ virtual Response respond(Arrival at) const = 0;
};

struct Matte final : Material {
  const Texture* texture;
  __device__ Matte(const Texture* texture) : texture(texture) {}
  __device__ Response respond(Arrival at) const override {
    return {texture->colour(at.point), at.diffused()};
  }
};

struct Lacquer final : Material {
  const Texture* texture;
  __device__ Lacquer(const Texture* texture) : texture(texture) {}
  __device__ Response respond(Arrival at) const override {
    if (at.chance < at.reflectance()) return {splat(1), at.mirrored()};
    return {texture->colour(at.point), at.diffused()};
  }
};

struct Metal final : Material {
  Colour tint;
  float roughness;
  __device__ Metal(Colour tint, float roughness) : tint(tint), roughness(roughness) {}
  __device__ Response respond(Arrival at) const override {
    return {tint, at.mirrored() + at.jitter * roughness};
  }
};

struct Glass final : Material {
  Colour tint;
  float refractive_index;
  __device__ Glass(Colour tint, float index) : tint(tint), refractive_index(index) {}
  __device__ Response respond(Arrival at) const override {
    float ratio = at.from_outside ? 1 / refractive_index : refractive_index;
    float cos_in = -dot(at.direction, at.normal);
    float cos_out_squared = 1 - ratio * ratio * (1 - cos_in * cos_in);
    if (cos_out_squared < 0 || at.chance < at.reflectance()) return {splat(1), at.mirrored()};
    return {tint, at.direction * ratio + at.normal * (ratio * cos_in - sqrtf(cos_out_squared))};
  }
};

struct Lamp final : Material {
  Colour light;
  __device__ Lamp(Colour light) : light(light) {}
  __device__ Response respond(Arrival) const override { return {light, {}, true}; }
};
