// The scene of examples/raytrace, constructed on the device.
#pragma once

#include <new>

#include "../harness.cuh"
#include "hittable.cuh"

template <class T, class... Arguments> __global__ void construct(T* place, Arguments... arguments) {
  new (place) T(arguments...);
}

// Objects lie side by side in one allocation, which is kind to the caches.
inline void* reserve(size_t bytes) {
  static char* next = allocate<char>(1 << 20);
  return (next += bytes) - bytes;
}

template <class T, class... Arguments> const T* make(Arguments... arguments) {
  T* place = static_cast<T*>(reserve(sizeof(T)));
  construct<<<1, 1>>>(place, arguments...);
  return place;
}

struct Triangles { std::vector<Triple> corners, normals; };

inline Triangles knot() {
  constexpr unsigned RINGS = 120, SIDES = 12;
  auto curve = [](unsigned ring) {
    float angle = TAU * (ring % RINGS) / RINGS, radius = 2 + cosf(3 * angle);
    return Vec3{radius * sinf(2 * angle), radius * cosf(2 * angle), 1.2f * sinf(3 * angle)} * .42f;
  };
  auto normal = [&](unsigned ring, unsigned side) {
    Vec3 tangent = curve(ring + 1) - curve(ring + RINGS - 1);
    Vec3 across = unit(cross(tangent, {0, 0, 1}));
    float angle = TAU * (side % SIDES) / SIDES;
    return across * cosf(angle) + unit(cross(tangent, across)) * sinf(angle);
  };
  auto corner = [&](unsigned ring, unsigned side) {
    return curve(ring) + normal(ring, side) * .23f + Vec3{0, 1.19f, 0};
  };
  auto over_tube = [](auto at) {
    std::vector<Triple> triples;
    for (unsigned r = 0; r < RINGS; r++) {
      for (unsigned s = 0; s < SIDES; s++) {
        triples.push_back({at(r, s), at(r + 1, s), at(r, s + 1)});
        triples.push_back({at(r + 1, s), at(r + 1, s + 1), at(r, s + 1)});
      }
    }
    return triples;
  };
  return {over_tube(corner), over_tube(normal)};
}

inline Triangles crystal() {
  auto rim = [](unsigned side, float radius, float y) {
    float angle = TAU * (side % 6) / 6;
    return Vec3{radius * cosf(angle), y, radius * sinf(angle)};
  };
  Triangles shape;
  for (unsigned side = 0; side < 6; side++) {
    Vec3 a = rim(side, .6f, .02f), b = rim(side + 1, .6f, .02f);
    Vec3 c = rim(side, 1, 1.9f), d = rim(side + 1, 1, 1.9f);
    for (Triple face : {Triple{a, b, {0, .02f, 0}}, {a, c, b}, {b, c, d}, {c, {0, 3, 0}, d}}) {
      Vec3 normal = unit(cross(face.b - face.a, face.c - face.a));
      shape.corners.push_back(face);
      shape.normals.push_back({normal, normal, normal});
    }
  }
  return shape;
}

struct Model { const Hittable* hittable; Bounds bounds; };

inline Tree upload(const Hierarchy& hierarchy) {
  return {upload(hierarchy.nodes), unsigned(hierarchy.nodes.size())};
}

inline Model mesh(const Triangles& shape, const Material* material) {
  std::vector<Bounds> boxes;
  for (auto [a, b, c] : shape.corners) {
    boxes.push_back({lower(lower(a, b), c), upper(upper(a, b), c)});
  }
  Hierarchy hierarchy(boxes);
  return {make<Mesh>(upload(hierarchy), upload(shape.corners), upload(shape.normals), material),
          hierarchy.bounds()};
}

// A way to make one hittable of many.
template <class Whole>
using Gather = const Whole* (*)(const std::vector<const Hittable*>&, const Hierarchy&);

struct Builder {
  std::vector<const Hittable*> members;
  std::vector<Bounds> boxes;

  void add(const Hittable* member, Bounds bounds) {
    members.push_back(member);
    boxes.push_back(bounds);
  }
  void sphere(Vec3 centre, float radius, const Material* material) {
    add(make<Sphere>(centre, radius, material), {centre - splat(radius), centre + splat(radius)});
  }
  void instance(const Model& model, Vec3 position, float scale, float angle) {
    Placement placement{sinf(angle), cosf(angle), scale, position};
    auto end = [&](int high) { return high ? model.bounds.high : model.bounds.low; };
    Bounds bounds;
    for (int i = 0; i < 8; i++) bounds.add(placement.apply({end(i & 1).x, end(i & 2).y, end(i & 4).z}));
    add(make<Instance>(placement, model.hittable), bounds);
  }
  template <class Whole> Model finish(Gather<Whole> gather) const {
    Hierarchy hierarchy(boxes);
    return {gather(members, hierarchy), hierarchy.bounds()};
  }
};

template <class Whole> const Whole* build_scene(Gather<Whole> gather) {
  auto tiles = make<Checker>(Vec3{.5f, .47f, .43f}, Vec3{.2f, .21f, .24f});
  auto marble = make<Lacquer>(make<Marble>(Vec3{.02f, .2f, .24f}, Vec3{.9f, .88f, .8f}, 3.f));
  auto gold = make<Metal>(Vec3{.95f, .68f, .25f}, .08f);
  auto steel = make<Metal>(Vec3{.8f, .82f, .86f}, 0.f);
  auto copper = make<Metal>(Vec3{.9f, .48f, .32f}, .3f);
  auto glass = make<Glass>(splat(1), 1.5f);
  auto amethyst = make<Glass>(Vec3{.8f, .55f, .95f}, 1.55f);
  auto lamp = make<Lamp>(Vec3{5, 3, 1.3f});
  std::vector<const Material*> palette{marble, gold, steel, copper, glass, lamp};
  for (Colour paint : {Colour{.75f, .07f, .05f}, {.9f, .42f, .04f}, {.02f, .36f, .38f},
                       {.03f, .1f, .42f}, {.85f, .8f, .7f}, {.3f, .5f, .08f}}) {
    auto texture = make<Solid>(paint);
    palette.push_back(make<Matte>(texture));
    palette.push_back(make<Lacquer>(texture));
  }

  Model golden_knot = mesh(knot(), gold), gem = mesh(crystal(), amethyst);
  Builder balls, world;
  for (Vec3 centre : {Vec3{.58f, .5f, 0}, {-.29f, .5f, .5f}, {-.29f, .5f, -.5f}, {0, 1.31f, 0}}) {
    balls.sphere(centre, .5f, steel);
  }
  Model pile = balls.finish(gather);

  world.add(make<Floor>(make<Lacquer>(tiles)), {{-1e3f, 0, -1e3f}, {1e3f, 0, 1e3f}});
  world.instance(golden_knot, {0, 0, 0}, 1, .1f);
  world.sphere({-2.7f, 1, 0}, 1, marble);
  world.sphere({2.7f, 1, 0}, 1, glass);

  Rng rng(2, 0);
  for (int row = -16; row < 7; row++) {
    for (int column = -13; column < 10; column++) {
      Vec3 place{column + .5f * rng.uniform(), 0, row + .5f * rng.uniform()};
      float size = .13f + .12f * rng.uniform(), kind = rng.uniform(), choice = rng.uniform();
      if (fabsf(place.x) < 3.9f && place.z >= -1.2f && place.z < 2) continue;
      if (kind < .1f) world.instance(kind < .06f ? gem : pile, place, size, TAU * choice);
      else world.sphere(place + Vec3{0, size, 0}, size, palette[size_t(choice * palette.size())]);
    }
  }
  return static_cast<const Whole*>(world.finish(gather).hittable);
}
