#pragma once

// Weights from a checkpoint as transformers saves it. They are rounded and packed as they are read.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <gradus/kernels/weights/mxfp4.hpp>
#include <gradus/kernels/weights/packed_experts.hpp>
#include <gradus/kernels/weights/row_major.hpp>
#include <gradus/models/loading/weight_files.hpp>
#include <gradus/models/loading/weight_store.hpp>

namespace gradus::detail {

class checkpoint_store final : public weight_store {
 public:
  checkpoint_store(checkpoint base, const load_options& options)
      : files_(std::move(base), options),
        progress_(options.on_progress),
        total_(files().bytes_as(weight_format::stored)) {}

  [[nodiscard]] const checkpoint& files() const override { return files_.base(); }
  [[nodiscard]] bool has(const std::string& name) const override { return files().contains(name); }
  [[nodiscard]] bool adapts(const std::string& name) const override { return files_.adapts(name); }

  [[nodiscard]] array floats(const std::string& name, const extents& sizes) override {
    return files_.floats(counted(files_.find(name, sizes)), name);
  }

  [[nodiscard]] packed_weights matrix(const matrix_request& request) override {
    if (request.stacked && has(request.parts.front().name + "_blocks")) return expert_in_mxfp4(request);
    std::vector<stored_tensor> parts;
    bool is_adapted = false;
    bool is_fp8 = false;
    for (const matrix_request::part& part : request.parts) {
      parts.push_back(counted(find(request, part)));
      is_adapted = is_adapted || adapts(part.name);
      is_fp8 = is_fp8 || parts.back().is_fp8();
    }
    std::vector<array> sources;
    if (!is_adapted && !is_fp8 && !request.transposed) {
      for (const stored_tensor& part : parts) sources.push_back(part.layout());
      const auto read = [&](std::size_t part, index_t first, index_t count, std::byte* out) {
        parts[part].read_rows(first, count, out);
      };
      return weights_on(request.device, sources, request.format, read, request.importance);
    }
    // An output's weights lie all over a transposed matrix, so that too is read whole.
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const array whole =
          is_adapted || is_fp8 ? files_.floats(parts[i], request.parts[i].name, request.transposed) : parts[i].read();
      sources.push_back(request.transposed ? with_axis_moved(whole, 0, 1) : whole);
    }
    const bool is_widened = is_fp8 && !is_adapted && request.format == weight_format::stored;
    return weights_on(request.device, sources, is_widened ? weight_format::bf16 : request.format, {},
                      request.importance);
  }

  [[nodiscard]] bool same_tables(const std::string& name, bool tied, const std::string& other_name,
                                 const extents& sizes) override {
    const bool is_adapted = adapts(name) || adapts(other_name);
    if (is_adapted && name == other_name && name.ends_with("lm_head.weight"))
      fail(failure_code::unsupported, files().folder(), ": the adapter changes ", name, ", which is the embedding too");
    if (name == other_name) return true;
    if (tied && !has(name)) return !is_adapted;
    const stored_tensor one = files_.find(name, sizes);
    const stored_tensor other = files_.find(other_name, sizes);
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

 private:
  [[nodiscard]] stored_tensor find(const matrix_request& request, const matrix_request::part& part) const {
    const auto [rows, columns] =
        request.transposed ? std::pair{request.inputs, part.outputs} : std::pair{part.outputs, request.inputs};
    if (request.stacked) return files_.find(part.name, {*request.stacked, rows, columns})[request.expert];
    return files_.find(request.stored_as.empty() ? part.name : request.stored_as, {rows, columns});
  }

  [[nodiscard]] packed_weights expert_in_mxfp4(const matrix_request& request) {
    constexpr index_t depth = mxfp4_block::depth;
    const auto& [name, outputs] = request.parts.front();
    const index_t experts = request.stacked.value_or(0);
    if (request.inputs % depth != 0)
      fail(failure_code::shape_mismatch, files().folder(), ": ", name, " cannot have ", request.inputs,
           " inputs in MXFP4");
    const stored_tensor codes =
        files_.find(name + "_blocks", {experts, outputs, request.inputs / depth, depth / 2}, true);
    const stored_tensor exponents = files_.find(name + "_scales", {experts, outputs, request.inputs / depth}, true);
    return pack_mxfp4(counted(codes[request.expert]).read(), counted(exponents[request.expert]).read(), request.device);
  }

  /// Reports what came before a tensor. The last report is left to the end of the load, since some are never read.
  stored_tensor counted(stored_tensor next) {
    report_reading(progress_, std::min(done_, total_ - 1), total_);
    done_ += next.layout().bytes();
    return next;
  }

  weight_files files_;
  decltype(load_options::on_progress) progress_;
  index_t done_ = 0;
  index_t total_;
};

}  // namespace gradus::detail
