#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/json.hpp>
#include <gradus/io/mapped_file.hpp>
#include <gradus/runtime/array.hpp>

namespace gradus::detail {

/// The tensors of one safetensors file, which stays mapped while any of them is in use.
class safetensors_file {
 public:
  explicit safetensors_file(std::filesystem::path path) : path_(std::move(path)), file_(path_) {
    const std::string_view header = split_off_header();
    const nlohmann::json entries = parse_json(header, path_);
    if (!entries.is_object()) refuse("its header is not a JSON object");
    for (const auto& [name, description] : entries.items()) {
      if (name != "__metadata__") entries_.emplace(name, read_entry(name, description));
    }
    check_coverage();
  }

  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }

  /// A view into the file. The format does not align its data, so the elements must be read as bytes.
  [[nodiscard]] array unaligned(const std::string& name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail(failure_code::not_found, path_, ": there is no tensor named ", name);
    const entry& tensor = found->second;
    constexpr std::array<std::string_view, 9> names{"BOOL", "I8", "U8", "I32", "I64", "F16", "BF16", "F32", "F64"};
    const auto* known = std::find(names.begin(), names.end(), tensor.type);
    if (known == names.end()) {
      fail(failure_code::unsupported, path_, ": tensor ", name, " has dtype ", tensor.type, ", which is not supported");
    }
    auto* data = const_cast<std::byte*>(reinterpret_cast<const std::byte*>(data_.data() + tensor.begin));
    array result{storage(file_.owner()),         data, static_cast<dtype>(known - names.begin()), cpu::id, tensor.sizes,
                 row_major_strides(tensor.sizes)};
    if (std::cmp_not_equal(result.bytes(), tensor.end - tensor.begin)) {
      refuse("tensor ", name, " has ", tensor.end - tensor.begin, " bytes, but its shape and dtype need ",
             result.bytes());
    }
    return result;
  }

 private:
  struct entry {
    std::string type;
    extents sizes;
    std::uint64_t begin, end;
  };

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(failure_code::bad_format, path_, ": ", parts...);
  }

  std::string_view split_off_header() {
    const std::string_view bytes = file_.bytes();
    reject_lfs_pointer(bytes, path_);
    std::uint64_t length = 0;
    if (bytes.size() <= sizeof length) refuse("the file is cut off: it has only ", bytes.size(), " bytes");
    std::memcpy(&length, bytes.data(), sizeof length);
    // The reference reader lets spaces come before the header, as well as after it.
    const std::size_t first =
        bytes.substr(0, sizeof length + max_json_bytes).find_first_not_of(" \t\r\n", sizeof length);
    if (first == std::string_view::npos || bytes[first] != '{') refuse("this is not a safetensors file");
    if (length > max_json_bytes) {
      fail(failure_code::limit_exceeded, path_, ": its header claims ", length, " bytes; the limit is ",
           max_json_bytes);
    }
    if (length > bytes.size() - sizeof length) refuse("the file is cut off within its header; download it again");
    data_ = bytes.substr(sizeof length + length);
    return bytes.substr(sizeof length, length);
  }

  [[nodiscard]] entry read_entry(const std::string& name, const nlohmann::json& description) const {
    const auto counts = [&](const char* key) {
      const auto found = description.find(key);
      if (found == description.end() || !found->is_array() ||
          !std::all_of(found->begin(), found->end(), [](const auto& count) { return count.is_number_unsigned(); })) {
        refuse("tensor ", name, " has no valid ", key);
      }
      return found->get<std::vector<std::uint64_t>>();
    };
    const std::vector<std::uint64_t> offsets = counts("data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1]) refuse("tensor ", name, " has no valid data_offsets");
    if (!description.contains("dtype") || !description["dtype"].is_string()) refuse("tensor ", name, " has no dtype");

    entry result{description["dtype"], {}, offsets[0], offsets[1]};
    try {
      for (const std::uint64_t size : counts("shape")) result.sizes.push_back(static_cast<index_t>(size));
      require_valid_sizes(result.sizes);
    } catch (const failure&) {
      refuse("tensor ", name, " has no valid shape");
    }
    return result;
  }

  /// The tensors must fill the data exactly, with no gap and no overlap.
  void check_coverage() const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> spans;
    spans.reserve(entries_.size());
    for (const auto& [name, tensor] : entries_) spans.emplace_back(tensor.begin, tensor.end);
    std::sort(spans.begin(), spans.end());
    std::uint64_t covered = 0;
    for (const auto& [begin, end] : spans) {
      if (begin != covered) refuse("its tensors overlap or leave a gap at byte ", covered, " of the data");
      covered = end;
    }
    if (covered > data_.size()) {
      refuse("the file is cut off: it has ", data_.size(), " of ", covered, " bytes of data; download it again");
    }
    if (covered < data_.size()) refuse(data_.size() - covered, " bytes at its end belong to no tensor");
  }

  std::filesystem::path path_;
  mapped_file file_;
  std::string_view data_;
  std::map<std::string, entry> entries_;
};

}  // namespace gradus::detail
