#pragma once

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
    files_["model.safetensors"] = std::make_shared<safetensors_file>(folder_ / "model.safetensors");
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
  return shard_of_ ? shard_of_->contains(name) : files_.begin()->second->contains(name);
}

GRADUS_DEFINITION std::vector<std::string> checkpoint::names() const {
  std::vector<std::string> all;
  for (const auto& [name, file] : files_) {
    for (std::string& each : file->names()) all.push_back(std::move(each));
  }
  return all;
}

GRADUS_DEFINITION const safetensors_file& checkpoint::file_of(const std::string& name) const {
  if (!contains(name)) fail(failure_code::not_found, folder_, ": the checkpoint has no tensor named ", name);
  return shard_of_ ? *shard_of_->at(name) : *files_.begin()->second;
}

GRADUS_DEFINITION index_t checkpoint::bytes_as(weight_format format) const {
  double total = 0;
  for (const auto& [name, file] : files_) {
    const auto [weights, stored] = file->totals();
    switch (format) {
      case weight_format::stored: total += stored; break;
      case weight_format::f32: total += weights * 4; break;
      case weight_format::f16:
      case weight_format::bf16: total += weights * 2; break;
      case weight_format::q8: total += weights * 8.25 / 8; break;
      case weight_format::q6: total += weights * 6.5 / 8; break;
      case weight_format::q4: total += weights * 4.5 / 8; break;
    }
  }
  return static_cast<index_t>(total);
}

GRADUS_DEFINITION void checkpoint::open_shards(const std::filesystem::path& index_path) {
  const nlohmann::json index = read_json_file(index_path);
  if (!index.contains("weight_map") || !index["weight_map"].is_object()) {
    fail(failure_code::bad_format, index_path, ": there is no weight_map");
  }
  shard_of_.emplace();
  for (const auto& [name, value] : index["weight_map"].items()) {
    const std::string file = value.is_string() ? value.get<std::string>() : "";
    const std::filesystem::path relative = std::filesystem::path(file).lexically_normal();
    if (file.empty() || file.find('\0') != std::string::npos || relative.is_absolute() || *relative.begin() == "..") {
      fail(failure_code::bad_format, index_path, ": ", value.dump(), " is not a file inside the model's folder");
    }
    auto& shard = files_[file];
    if (!shard) shard = std::make_shared<safetensors_file>(folder_ / relative);
    shard_of_->emplace(name, shard.get());
  }
}

}  // namespace gradus::detail
