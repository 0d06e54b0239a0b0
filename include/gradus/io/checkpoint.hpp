#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gradus/types/extents.hpp>
#include <gradus/types/weight_format.hpp>

namespace gradus::detail {

class safetensors_file;

/// The weights in a model's folder: one safetensors file, or the shards that an index lists.
class checkpoint {
 public:
  explicit checkpoint(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const noexcept { return folder_; }
  [[nodiscard]] bool contains(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;

  /// The file that holds a tensor.
  [[nodiscard]] const safetensors_file& file_of(const std::string& name) const;

  /// Null if there are shards.
  [[nodiscard]] const safetensors_file* only_file() const { return shard_of_ ? nullptr : files_.begin()->second.get(); }

  /// About the memory that all tensors take in a format.
  [[nodiscard]] index_t bytes_as(weight_format format) const;

 private:
  void open_shards(const std::filesystem::path& index_path);

  std::filesystem::path folder_;
  std::map<std::string, std::shared_ptr<safetensors_file>> files_;
  std::optional<std::map<std::string, const safetensors_file*>> shard_of_;
};

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/io/checkpoint.ipp>
#endif
