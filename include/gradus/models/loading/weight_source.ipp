#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include <gradus/models/loading/checkpoint_store.hpp>
#include <gradus/models/loading/weight_source.hpp>
#include <gradus/models/packed/store.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION std::shared_ptr<weight_store> open_weights(const std::filesystem::path& folder,
                                                             const load_options& options) {
  checkpoint files(folder);
  if (packed_store::is_packed(files)) return std::make_shared<packed_store>(std::move(files), options);
  return std::make_shared<checkpoint_store>(std::move(files), options);
}

GRADUS_DEFINITION weight_source::weight_source(std::shared_ptr<weight_store> store, const load_options& options)
    : store_(std::move(store)),
      format_(format_for(options.activations, options.weights)),
      activations_(options.activations) {}

GRADUS_DEFINITION weight_source weight_source::under(std::initializer_list<text_part> name) const {
  weight_source inner = *this;
  if (const std::string more = join_text(name); !more.empty()) inner.prefix_ += more + '.';
  return inner;
}

GRADUS_DEFINITION bool weight_source::has(std::string_view name) const { return store_->has(name_of(name)); }

GRADUS_DEFINITION std::string_view weight_source::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (has(concat(name, ".weight"))) return name;
  }
  return *names.begin();
}

GRADUS_DEFINITION array weight_source::floats(std::string_view name, std::string_view suffix,
                                              const extents& sizes) const {
  return store_->floats(concat(prefix_, name, suffix), sizes);
}

GRADUS_DEFINITION packed_weights weight_source::matrix(index_t inputs, std::span<const linear_part> parts,
                                                       linear_style style, device_id device) const {
  if (parts.empty()) fail(failure_code::invalid_argument, "weights: a layer needs a name");
  matrix_request request{{}, inputs, format_, device, style.transposed};
  for (const linear_part& part : parts) request.parts.push_back({concat(prefix_, part.name, ".weight"), part.outputs});
  if (!style.exact) return read(request);
  if (format_ != weight_format::f32) request.format = weight_format::stored;
  return store_->matrix(request);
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
  return read({.parts = {{name_of(own), sizes[0]}},
               .inputs = sizes[1],
               .format = format_ == weight_format::q4 ? weight_format::q6 : format_,
               .device = device,
               .stored_as = has(own) ? "" : concat(prefix_, stored_as, ".weight")});
}

GRADUS_DEFINITION bool weight_source::same_tables(std::string_view name, bool tied, std::string_view other_name,
                                                  const extents& sizes) const {
  return store_->same_tables(concat(prefix_, name, ".weight"), tied, concat(prefix_, other_name, ".weight"), sizes);
}

GRADUS_DEFINITION std::shared_ptr<const packed_experts> weight_source::experts(index_t count, index_t inputs,
                                                                               std::span<const linear_part> parts,
                                                                               device_id device) const {
  // All have one format, which must suit those that an adapter changes.
  weight_source source = *this;
  for (index_t expert = 0; expert < count && source.format_ == weight_format::stored; ++expert) {
    if (!has(concat(expert, '.', parts.front().name, ".weight"))) break;
    for (const linear_part& part : parts) {
      if (store_->adapts(concat(prefix_, expert, '.', part.name, ".weight"))) source.format_ = weight_format::f32;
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
  matrix_request request{.parts = {{name_of(part.name), part.outputs}},
                         .inputs = inputs,
                         .format = format_,
                         .device = device,
                         .transposed = transposed,
                         .stacked = count};
  packed_experts all;
  for (; request.expert < count; ++request.expert) all.each.push_back(read(request));
  return experts_on(device, std::move(all));
}

GRADUS_DEFINITION packed_weights weight_source::read(const matrix_request& request) const {
  packed_weights packed = store_->matrix(request);
  if (!packed.is_mxfp4) packed.activations = activations_;
  return packed;
}

GRADUS_DEFINITION index_t weight_source::stored_bytes() const {
  return store_->files().bytes_as(weight_format::stored);
}

GRADUS_DEFINITION void weight_source::fail_for_memory() const {
  const checkpoint& weights = store_->files();
  fail(failure_code::limit_exceeded, weights.folder(), ": there is not enough memory for about ",
       weights.bytes_as(format_), " bytes of weights",
       format_ == weight_format::q4
           ? ""
           : concat("; with the option weights (--weights on the command line) set to q4 they take about ",
                    weights.bytes_as(weight_format::q4)));
}

}  // namespace gradus::detail
