// The things that a ray can hit.
#pragma once

#include "hierarchy.cuh"
#include "material.cuh"

constexpr float NEAREST = 2e-3f;

// Returned by value, which keeps it in registers. A miss has no material.
struct Hit {
  float distance;
  Vec3 normal;
  const Material* material;
};

struct Hittable {
  __device__ virtual Hit hit(Ray ray, float reach) const = 0;
};

struct Sphere final : Hittable {
  Vec3 centre;
  float radius;
  const Material* material;

  __device__ Sphere(Vec3 centre, float radius, const Material* material)
      : centre(centre), radius(radius), material(material) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    Vec3 offset = centre - ray.origin;
    float along = dot(offset, ray.direction);
    Vec3 across = offset - ray.direction * along;
    float square = radius * radius - dot(across, across);
    if (square < 0) return {};
    float half_chord = sqrtf(square), entry = along - half_chord;
    float distance = entry > NEAREST ? entry : along + half_chord;
    if (!(distance > NEAREST && distance < reach)) return {};
    return {distance, unit(ray.at(distance) - centre), material};
  }
};

struct Floor final : Hittable {
  const Material* material;

  __device__ Floor(const Material* material) : material(material) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    float distance = -ray.origin.y / ray.direction.y;
    if (!(distance > NEAREST && distance < reach)) return {};
    return {distance, {0, 1, 0}, material};
  }
};

struct Triple { Vec3 a, b, c; };

struct Mesh final : Hittable {
  Tree tree;
  const Triple *corners, *normals;
  const Material* material;

  __device__ Mesh(Tree tree, const Triple* corners, const Triple* normals, const Material* material)
      : tree(tree), corners(corners), normals(normals), material(material) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    Walk walk(tree, ray);
    unsigned triangle, nearest = INNER;
    float nearest_u = 0, nearest_v = 0;
    while (walk.next_within(reach, triangle)) {
      auto [a, b, c] = corners[triangle];
      Vec3 ab = b - a, ac = c - a, offset = ray.origin - a;
      Vec3 p = cross(ray.direction, ac), q = cross(offset, ab);
      float inverse = 1 / dot(ab, p);
      float u = dot(offset, p) * inverse, v = dot(ray.direction, q) * inverse;
      float distance = dot(ac, q) * inverse;
      if (u >= 0 && v >= 0 && u + v <= 1 && distance > NEAREST && distance < reach) {
        reach = distance, nearest = triangle, nearest_u = u, nearest_v = v;
      }
    }
    if (nearest == INNER) return {};
    auto [a, b, c] = normals[nearest];
    return {reach, unit(a * (1 - nearest_u - nearest_v) + b * nearest_u + c * nearest_v), material};
  }
};

struct Placement {
  float sin, cos, scale;
  Vec3 position;

  BOTH Vec3 turn(Vec3 v) const { return {cos * v.x + sin * v.z, v.y, cos * v.z - sin * v.x}; }
  BOTH Vec3 turn_back(Vec3 v) const { return {cos * v.x - sin * v.z, v.y, cos * v.z + sin * v.x}; }
  BOTH Vec3 apply(Vec3 point) const { return turn(point) * scale + position; }
};

struct Instance final : Hittable {
  Placement placement;
  const Hittable* original;

  __device__ Instance(Placement placement, const Hittable* original)
      : placement(placement), original(original) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    float shrink = 1 / placement.scale;
    Vec3 origin = placement.turn_back(ray.origin - placement.position) * shrink;
    Hit hit = original->hit({origin, placement.turn_back(ray.direction)}, reach * shrink);
    if (!hit.material) return {};
    return {hit.distance * placement.scale, placement.turn(hit.normal), hit.material};
  }
};

struct Group final : Hittable {
  Tree tree;
  const Hittable* const* members;

  __device__ Group(Tree tree, const Hittable* const* members) : tree(tree), members(members) {}
  __device__ Hit hit(Ray ray, float reach) const override {
    Walk walk(tree, ray);
    Hit nearest{};
    for (unsigned member; walk.next_within(reach, member);) {
      Hit hit = members[member]->hit(ray, reach);
      if (hit.material) reach = hit.distance, nearest = hit;
    }
    return nearest;
  }
};
