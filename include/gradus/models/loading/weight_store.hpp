#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gradus/io/checkpoint.hpp>
#include <gradus/kernels/weights/packing.hpp>

namespace gradus::detail {

/// A matrix that a layer asks for, in the layout of its device.
struct matrix_request {
  struct part {
    std::string name;
    index_t outputs;
  };

  std::vector<part> parts;  ///< They are joined along their outputs.
  index_t inputs;
  weight_format format;
  device_id device;
  bool transposed = false;
  std::string stored_as{};              ///< For a tied table, the tensor that holds it.
  std::optional<index_t> stacked{};     ///< How many experts the one part holds,
  index_t expert = 0;                   ///< and which is wanted.
  std::span<const float> importance{};  ///< See `pack`.
};

/// Where the weights of one load come from: a checkpoint or a packed model. Names are whole, and sizes are checked.
class weight_store {
 public:
  weight_store() = default;
  weight_store(const weight_store&) = delete;
  weight_store& operator=(const weight_store&) = delete;
  virtual ~weight_store() = default;

  [[nodiscard]] virtual const checkpoint& files() const = 0;
  [[nodiscard]] virtual bool has(const std::string& name) const = 0;

  /// Whether an adapter changes a tensor.
  [[nodiscard]] virtual bool adapts(const std::string& name) const = 0;

  /// On the host.
  [[nodiscard]] virtual array floats(const std::string& name, const extents& sizes) = 0;

  [[nodiscard]] virtual packed_weights matrix(const matrix_request& request) = 0;

  /// Whether two tables have the same weights, byte for byte. If `tied`, the first need not be stored.
  [[nodiscard]] virtual bool same_tables(const std::string& name, bool tied, const std::string& other,
                                         const extents& sizes) = 0;
};

}  // namespace gradus::detail
