#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <gradus/kernels/weights/mxfp4.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/models/loading/weight_files.hpp>
#include <gradus/models/loading/weight_source.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION weight_source::weight_source(const std::filesystem::path& folder, const load_options& options)
    : files_(std::make_shared<const weight_files>(folder, options)), format_(options.weights) {}

GRADUS_DEFINITION weight_source weight_source::under(std::initializer_list<text_part> name) const {
  weight_source inner = *this;
  if (const std::string more = join_text(name); !more.empty()) inner.prefix_ += more + '.';
  return inner;
}

GRADUS_DEFINITION bool weight_source::has(std::string_view name) const {
  return files_->base().contains(name_of(name));
}

GRADUS_DEFINITION std::string_view weight_source::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (has(concat(name, ".weight"))) return name;
  }
  return *names.begin();
}

GRADUS_DEFINITION array weight_source::floats(std::string_view name, std::string_view suffix,
                                              const extents& sizes) const {
  const std::string whole = concat(prefix_, name, suffix);
  return files_->floats(files_->find(whole, sizes), whole);
}

GRADUS_DEFINITION packed_weights weight_source::matrix(index_t inputs, std::span<const linear_part> parts,
                                                       linear_style style, device_id device) const {
  std::vector<stored_tensor> stored;
  std::vector<std::string> names;
  for (const linear_part& part : parts) {
    names.push_back(concat(prefix_, part.name, ".weight"));
    stored.push_back(
        files_->find(names.back(), style.transposed ? extents{inputs, part.outputs} : extents{part.outputs, inputs}));
  }
  if (parts.empty()) fail(failure_code::invalid_argument, "weights: a layer needs a name");
  const bool as_stored = style.exact && format_ != weight_format::f32;
  return packed(stored, names, style.transposed, as_stored ? weight_format::stored : format_, device);
}

GRADUS_DEFINITION array weight_source::biases(std::span<const linear_part> parts) const {
  index_t count = 0;
  for (const linear_part& part : parts) count += part.outputs;
  array result = allocate(dtype::f32, cpu::id, {count});
  for (auto* out = result.as<float>(); const linear_part& part : parts) {
    out = part.lacks_bias ? std::fill_n(out, part.outputs, 0.0F)
                          : std::copy_n(floats(part.name, ".bias", {part.outputs}).as<float>(), part.outputs, out);
  }
  return result;
}

GRADUS_DEFINITION packed_weights weight_source::table(std::string_view name, std::string_view stored_as,
                                                      const extents& sizes, device_id device) const {
  const std::string own = concat(name, ".weight");
  const stored_tensor stored = files_->find(name_of(has(own) ? own : concat(stored_as, ".weight")), sizes);
  const std::string whole = name_of(own);
  return packed({&stored, 1}, {&whole, 1}, false, format_ == weight_format::q4 ? weight_format::q6 : format_, device);
}

GRADUS_DEFINITION bool weight_source::same_tables(std::string_view name, bool tied, std::string_view other_name,
                                                  const extents& sizes) const {
  const std::string whole = concat(prefix_, name, ".weight");
  const std::string other_whole = concat(prefix_, other_name, ".weight");
  const bool is_adapted = files_->adapts(whole) || files_->adapts(other_whole);
  if (is_adapted && name == other_name && name.ends_with("lm_head"))
    fail(failure_code::unsupported, files_->base().folder(), ": the adapter changes ", whole,
         ", which is the embedding too");
  if (name == other_name) return true;
  if (tied && !files_->base().contains(whole)) return !is_adapted;
  const stored_tensor one = files_->find(whole, sizes);
  const stored_tensor other = files_->find(other_whole, sizes);
  if (is_adapted || one.layout().type != other.layout().type || one.is_fp8()) return false;
  constexpr index_t rows_at_once = 64;
  const storage room = storage_for<std::byte>(cpu::id, 2 * rows_at_once * one.row_bytes());
  for (index_t first = 0; first < sizes[0]; first += rows_at_once) {
    const index_t count = std::min(rows_at_once, sizes[0] - first);
    std::byte* const middle = room.data() + count * one.row_bytes();
    one.read_rows(first, count, room.data());
    other.read_rows(first, count, middle);
    if (std::memcmp(room.data(), middle, static_cast<std::size_t>(middle - room.data())) != 0) return false;
  }
  return true;
}

GRADUS_DEFINITION std::shared_ptr<const packed_experts> weight_source::experts(index_t count, index_t inputs,
                                                                               std::span<const linear_part> parts,
                                                                               device_id device) const {
  // All have one format, which must suit those that an adapter changes.
  weight_source source = *this;
  for (index_t expert = 0; expert < count && source.format_ == weight_format::stored; ++expert) {
    if (!has(concat(expert, '.', parts.front().name, ".weight"))) break;
    for (const linear_part& part : parts) {
      if (files_->adapts(concat(prefix_, expert, '.', part.name, ".weight"))) source.format_ = weight_format::f32;
    }
  }
  packed_experts all;
  for (index_t expert = 0; expert < count; ++expert)
    all.each.push_back(source.under({expert}).matrix(inputs, parts, {}, device));
  return experts_on(device, std::move(all));
}

GRADUS_DEFINITION std::shared_ptr<const packed_experts> weight_source::stacked_experts(index_t count, index_t inputs,
                                                                                       const linear_part& part,
                                                                                       bool transposed,
                                                                                       device_id device) const {
  const std::string name = name_of(part.name);
  packed_experts all{.each = {}, .is_mxfp4 = files_->base().contains(name + "_blocks")};
  if (all.is_mxfp4) {
    constexpr index_t depth = mxfp4_block::depth;
    if (inputs % depth != 0)
      fail(failure_code::shape_mismatch, files_->base().folder(), ": ", name, " cannot have ", inputs,
           " inputs in MXFP4");
    const stored_tensor codes = files_->find(name + "_blocks", {count, part.outputs, inputs / depth, depth / 2}, true);
    const stored_tensor exponents = files_->find(name + "_scales", {count, part.outputs, inputs / depth}, true);
    for (index_t expert = 0; expert < count; ++expert)
      all.each.push_back(pack_mxfp4(codes[expert].read(), exponents[expert].read(), device));
  } else {
    const stored_tensor stack =
        files_->find(name, transposed ? extents{count, inputs, part.outputs} : extents{count, part.outputs, inputs});
    for (index_t expert = 0; expert < count; ++expert) {
      const stored_tensor one = stack[expert];
      all.each.push_back(packed({&one, 1}, {&name, 1}, transposed, format_, device));
    }
  }
  return experts_on(device, std::move(all));
}

GRADUS_DEFINITION packed_weights weight_source::packed(std::span<const stored_tensor> parts,
                                                       std::span<const std::string> names, bool transposed,
                                                       weight_format format, device_id device) const {
  const bool is_adapted =
      std::any_of(names.begin(), names.end(), [&](const std::string& name) { return files_->adapts(name); });
  const bool is_fp8 = std::any_of(parts.begin(), parts.end(), [](const stored_tensor& part) { return part.is_fp8(); });
  std::vector<array> sources;
  if (!is_adapted && !is_fp8 && !transposed) {
    for (const stored_tensor& part : parts) sources.push_back(part.layout());
    return weights_on(device, sources, format, [&](std::size_t part, index_t first, index_t count, std::byte* out) {
      parts[part].read_rows(first, count, out);
    });
  }
  // An output's weights lie all over a transposed matrix, so that too is read whole.
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const array whole = is_adapted || is_fp8 ? files_->floats(parts[i], names[i], transposed) : parts[i].read();
    sources.push_back(transposed ? with_axis_moved(whole, 0, 1) : whole);
  }
  return weights_on(device, sources,
                    is_fp8 && !is_adapted && format == weight_format::stored ? weight_format::bf16 : format);
}

GRADUS_DEFINITION void weight_source::fail_for_memory() const {
  const checkpoint& weights = files_->base();
  fail(failure_code::limit_exceeded, weights.folder(), ": there is not enough memory for about ",
       weights.bytes_as(format_), " bytes of weights",
       format_ == weight_format::q4
           ? ""
           : concat("; with the option weights (--weights on the command line) set to q4 they take about ",
                    weights.bytes_as(weight_format::q4)));
}

}  // namespace gradus::detail
