#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace api_0_2 {

struct stored_tensor {
  std::string name;
  std::vector<int> sizes;
  std::vector<float> values;
};

/// A scratch folder with a config.json and a model.safetensors.
struct handmade_checkpoint : support::scratch_folder {
  handmade_checkpoint(const std::string& config, const std::vector<stored_tensor>& tensors) {
    nlohmann::json entries;
    std::string data;
    for (const auto& [name, sizes, values] : tensors) {
      const std::size_t first = data.size();
      data.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
      entries[name] = {{"dtype", "F32"}, {"shape", sizes}, {"data_offsets", {first, data.size()}}};
    }
    std::string header = entries.dump();
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const std::uint64_t length = header.size();
    write("model.safetensors", std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data);
    write("config.json", config);
  }
};

}  // namespace api_0_2
