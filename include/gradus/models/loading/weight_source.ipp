#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/models/loading/weight_source.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION weight_source::weight_source(const checkpoint& weights, weight_format format, std::string prefix)
    : weights_(&weights), format_(format), prefix_(std::move(prefix)) {}

GRADUS_DEFINITION weight_source weight_source::under(std::initializer_list<text_part> name) const {
  return {*weights_, format_, concat(prefix_, join_text(name), '.')};
}

GRADUS_DEFINITION bool weight_source::has(std::string_view name) const {
  return weights_->contains(concat(prefix_, name));
}

GRADUS_DEFINITION std::string_view weight_source::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (has(concat(name, ".weight"))) return name;
  }
  return *names.begin();
}

GRADUS_DEFINITION array weight_source::floats(std::string_view name, std::string_view suffix,
                                              const extents& sizes) const {
  const array source = fetch(name, suffix, sizes);
  array result = allocate(dtype::f32, cpu::id, sizes);
  widen_into(source, result.as<float>());
  return result;
}

GRADUS_DEFINITION packed_weights weight_source::matrix(index_t inputs, std::span<const linear_part> parts,
                                                       bool transposed, weight_format format, device_id device) const {
  std::vector<array> sources(parts.size());
  for (auto source = sources.begin(); const auto& [name, outputs] : parts) {
    *source++ = transposed ? with_axis_moved(fetch(name, ".weight", {inputs, outputs}), 0, 1)
                           : fetch(name, ".weight", {outputs, inputs});
  }
  return weights_on(device, sources, format, [&] {
    for (const array& source : sources) release_pages(source);
  });
}

GRADUS_DEFINITION array weight_source::biases(std::span<const linear_part> parts) const {
  index_t count = 0;
  for (const linear_part& part : parts) count += part.outputs;
  array result = allocate(dtype::f32, cpu::id, {count});
  for (auto* out = result.as<float>(); const auto& [name, outputs] : parts) {
    widen_into(fetch(name, ".bias", {outputs}), std::exchange(out, out + outputs));
  }
  return result;
}

GRADUS_DEFINITION bool weight_source::same_weights(std::string_view name, const weight_source& other,
                                                   std::string_view other_name, const extents& sizes) const {
  const array own = fetch(name, ".weight", sizes);
  const array theirs = other.fetch(other_name, ".weight", sizes);
  bool same = own.type == theirs.type;
  constexpr index_t chunk = index_t{8} << 20;
  for (index_t first = 0; same && first < own.bytes(); first += chunk) {
    same = std::memcmp(own.data + first, theirs.data + first, std::min(chunk, own.bytes() - first)) == 0;
    release_pages(own);
    release_pages(theirs);
  }
  return same;
}

GRADUS_DEFINITION array weight_source::fetch(std::string_view name, std::string_view suffix,
                                             const extents& sizes) const {
  const std::string whole = concat(prefix_, name, suffix);
  array source = weights_->unaligned(whole);
  if (!elements::floating_point::contains(source.type)) {
    fail(failure_code::unsupported, weights_->folder(), ": tensor ", whole, " holds ", source.type,
         "; quantised checkpoints are not supported");
  }
  if (source.sizes != sizes) {
    fail(failure_code::shape_mismatch, weights_->folder(), ": tensor ", whole, " has shape ", source.sizes,
         ", but config.json implies ", sizes);
  }
  return source;
}

}  // namespace gradus::detail
