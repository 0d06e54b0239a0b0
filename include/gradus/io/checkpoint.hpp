#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <gradus/io/safetensors.hpp>

namespace gradus::detail {

/// The weights in a model's folder: one safetensors file, or the shards that an index lists.
class checkpoint {
 public:
  explicit checkpoint(std::filesystem::path folder) : folder_(std::move(folder)) {
    if (exists(folder_ / "model.safetensors")) {
      whole_ = std::make_shared<safetensors_file>(folder_ / "model.safetensors");
    } else if (exists(folder_ / "model.safetensors.index.json")) {
      open_shards(folder_ / "model.safetensors.index.json");
    } else if (exists(folder_ / "pytorch_model.bin") || exists(folder_ / "pytorch_model.bin.index.json")) {
      fail(failure_code::unsupported, folder_,
           ": the weights are only there as a pickle (pytorch_model.bin), which gradus does not read; save them as "
           "safetensors with transformers' save_pretrained");
    } else {
      fail(failure_code::not_found, folder_, ": there is no model.safetensors or model.safetensors.index.json");
    }
  }

  [[nodiscard]] const std::filesystem::path& folder() const noexcept { return folder_; }
  [[nodiscard]] bool contains(const std::string& name) const {
    return whole_ ? whole_->contains(name) : shard_of_.contains(name);
  }

  [[nodiscard]] array unaligned(const std::string& name) const {
    if (!contains(name)) fail(failure_code::not_found, folder_, ": the checkpoint has no tensor named ", name);
    return (whole_ ? whole_ : shard_of_.at(name))->unaligned(name);
  }

 private:
  void open_shards(const std::filesystem::path& index_path) {
    const nlohmann::json index = read_json_file(index_path);
    if (!index.contains("weight_map") || !index["weight_map"].is_object()) {
      fail(failure_code::bad_format, index_path, ": there is no weight_map");
    }
    std::map<std::string, std::shared_ptr<safetensors_file>> shards;
    for (const auto& [name, value] : index["weight_map"].items()) {
      const std::string file = value.is_string() ? value.get<std::string>() : "";
      const std::filesystem::path relative = std::filesystem::path(file).lexically_normal();
      if (file.empty() || file.find('\0') != std::string::npos || relative.is_absolute() || *relative.begin() == "..") {
        fail(failure_code::bad_format, index_path, ": ", value.dump(), " is not a file inside the model's folder");
      }
      auto& shard = shards[file];
      if (!shard) shard = std::make_shared<safetensors_file>(folder_ / relative);
      shard_of_.emplace(name, shard);
    }
  }

  std::filesystem::path folder_;
  std::shared_ptr<safetensors_file> whole_;
  std::map<std::string, std::shared_ptr<safetensors_file>> shard_of_;
};

}  // namespace gradus::detail
