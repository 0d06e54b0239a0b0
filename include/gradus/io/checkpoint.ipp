#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <gradus/io/checkpoint.hpp>
#include <gradus/io/safetensors.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

GRADUS_DEFINITION checkpoint::checkpoint(std::filesystem::path folder) : folder_(std::move(folder)) {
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

GRADUS_DEFINITION bool checkpoint::contains(const std::string& name) const {
  return whole_ ? whole_->contains(name) : shard_of_.contains(name);
}

GRADUS_DEFINITION array checkpoint::unaligned(const std::string& name) const {
  if (!contains(name)) fail(failure_code::not_found, folder_, ": the checkpoint has no tensor named ", name);
  return (whole_ ? whole_ : shard_of_.at(name))->unaligned(name);
}

GRADUS_DEFINITION void checkpoint::open_shards(const std::filesystem::path& index_path) {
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

GRADUS_DEFINITION void release_pages(const array& mapped) {
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t lead = reinterpret_cast<std::uintptr_t>(mapped.data) % page;
  ::madvise(mapped.data - lead, static_cast<std::size_t>(mapped.bytes()) + lead, MADV_DONTNEED);
}

}  // namespace gradus::detail
