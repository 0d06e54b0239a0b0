#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/io/output_file.hpp>
#include <gradus/runtime/task_reference.hpp>
#include <gradus/types/extents.hpp>

namespace gradus::detail {

struct tensor_to_write {
  std::string name;
  std::string_view type;  ///< As safetensors spells it.
  extents sizes;
  std::span<const std::byte> bytes;
};

/// The data begin at a multiple of 64 bytes, and are in the order given. `progress` gets the bytes done, and their
/// total.
inline void write_safetensors(output_file& out, std::span<const tensor_to_write> tensors,
                              const nlohmann::json& metadata, task_reference<index_t, index_t> progress) {
  nlohmann::json entries{{"__metadata__", metadata}};
  index_t total = 0;
  for (const auto& [name, type, sizes, bytes] : tensors) {
    entries[name] = {{"dtype", type},
                     {"shape", std::vector<index_t>(sizes.begin(), sizes.end())},
                     {"data_offsets", {total, total + std::ssize(bytes)}}};
    total += std::ssize(bytes);
  }
  std::string header = entries.dump();
  const std::uint64_t length = round_up(std::ssize(header) + index_t{sizeof length}, 64) - sizeof length;
  header.resize(length, ' ');
  out.write(std::as_bytes(std::span(&length, 1)));
  out.write(header);
  for (index_t done = 0; const tensor_to_write& tensor : tensors) {
    progress(done, total);
    out.write(tensor.bytes);
    done += std::ssize(tensor.bytes);
  }
  out.sync();
  progress(total, total);
}

}  // namespace gradus::detail
