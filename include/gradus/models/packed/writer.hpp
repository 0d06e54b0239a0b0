#pragma once

// Keeps all that a load reads from a checkpoint, and writes it as a packed model's weights.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <gradus/io/safetensors_writer.hpp>
#include <gradus/models/packed/calibration.hpp>
#include <gradus/models/packed/format.hpp>

namespace gradus::detail {

class packing_store final : public forwarding_store {
 public:
  packing_store(std::shared_ptr<weight_store> source, powers_by_matrix powers)
      : forwarding_store(std::move(source)), powers_(std::move(powers)) {}

  [[nodiscard]] array floats(const std::string& name, const extents& sizes) override {
    return floats_.insert_or_assign(name, forwarding_store::floats(name, sizes)).first->second;
  }

  [[nodiscard]] packed_weights matrix(const matrix_request& request) override {
    const std::string name = packed_format::tensor_of(request);
    const auto seen = powers_.find(name);
    const std::vector<float> importance = seen != powers_.end() ? importance_from(*seen->second) : std::vector<float>();
    matrix_request calibrated = request;
    calibrated.importance = importance;
    packed_weights packed = forwarding_store::matrix(calibrated);
    const nlohmann::json entry{
        {"format", packed.is_mxfp4 ? packed_format::mxfp4 : packed_format::name_of(packed.format)},
        {"shape", packed_format::shape_of(request)}};
    if (const auto [kept, is_new] = entries_.emplace(name, entry); is_new) {
      matrices_.emplace_back(name, packed);
    } else if (*kept != entry) {
      fail(failure_code::unsupported, files().folder(), ": the family reads ", request.parts.front().name,
           " in two ways, so it cannot be packed");
    }
    return packed;
  }

  [[nodiscard]] bool same_tables(const std::string& name, bool tied, const std::string& other,
                                 const extents& sizes) override {
    const bool same = forwarding_store::same_tables(name, tied, other, sizes);
    if (same && name != other) ties_[name] = other;
    return same;
  }

  /// Matrices come first, in the order of reading. Each has a multiple of 64 bytes, so all are aligned.
  void write(output_file& out, weight_format weights, task_reference<index_t, index_t> progress) const {
    std::vector<tensor_to_write> tensors;
    tensors.reserve(matrices_.size() + floats_.size());
    for (const auto& [name, matrix] : matrices_)
      tensors.push_back({name, "U8", {matrix.bytes}, {matrix.data, static_cast<std::size_t>(matrix.bytes)}});
    for (const auto& [name, values] : floats_)
      tensors.push_back({name, "F32", values.sizes, {values.data, static_cast<std::size_t>(values.bytes())}});
    write_safetensors(out, tensors,
                      {{packed_format::version_key, packed_format::version},
                       {packed_format::weights_key, packed_format::name_of(weights)},
                       {packed_format::matrices_key, entries_.dump()},
                       {packed_format::ties_key, ties_.dump()},
                       {packed_format::names_key, nlohmann::json(files().names()).dump()}},
                      progress);
  }

 private:
  powers_by_matrix powers_;
  nlohmann::json entries_ = nlohmann::json::object();
  nlohmann::json ties_ = nlohmann::json::object();
  std::vector<std::pair<std::string, packed_weights>> matrices_;
  std::map<std::string, array> floats_;
};

}  // namespace gradus::detail
