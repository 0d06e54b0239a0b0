#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include <gradus/runtime/array.hpp>

namespace gradus::detail {

class safetensors_file;

/// The weights in a model's folder: one safetensors file, or the shards that an index lists.
class checkpoint {
 public:
  explicit checkpoint(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const noexcept { return folder_; }
  [[nodiscard]] bool contains(const std::string& name) const;

  [[nodiscard]] array unaligned(const std::string& name) const;

 private:
  void open_shards(const std::filesystem::path& index_path);

  std::filesystem::path folder_;
  std::shared_ptr<safetensors_file> whole_;
  std::map<std::string, std::shared_ptr<safetensors_file>> shard_of_;
};

/// Tells the system that a mapped tensor has been copied, so that its pages no longer count as this process's memory.
void release_pages(const array& mapped);

}  // namespace gradus::detail

#if !defined(GRADUS_COMPILED)
#include <gradus/io/checkpoint.ipp>
#endif
