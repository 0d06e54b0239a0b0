#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/io/input_file.hpp>
#include <gradus/io/json.hpp>
#include <gradus/runtime/array.hpp>

namespace gradus::detail {

/// The tensors of one safetensors file.
class safetensors_file {
 public:
  explicit safetensors_file(std::filesystem::path path) : file_(std::move(path)), size_(file_.size()) {
    const std::string header = read_header();
    data_begin_ = sizeof(std::uint64_t) + header.size();
    nlohmann::json entries = parse_json(header, file_.path());
    if (!entries.is_object()) refuse("its header is not a JSON object");
    for (const auto& [name, description] : entries.items()) {
      if (name != "__metadata__") entries_.emplace(name, read_entry(name, description));
    }
    if (const auto found = entries.find("__metadata__"); found != entries.end()) metadata_ = std::move(*found);
    check_coverage();
  }

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return file_.path(); }

  [[nodiscard]] std::optional<std::string> metadata(const std::string& key) const {
    const auto found = metadata_.find(key);
    if (found == metadata_.end()) return std::nullopt;
    return found->is_string() ? found->get<std::string>() : found->dump();
  }

  /// The whole file, in which a tensor begins at its `offset_of`.
  [[nodiscard]] mapped_file map() const {
    mapped_file mapping = file_.map();
    if (mapping.bytes().size() != size_) refuse("the file changed while it was being read");
    return mapping;
  }
  [[nodiscard]] std::uint64_t offset_of(const std::string& name) const { return data_begin_ + entries_.at(name).begin; }

  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(entries_.size());
    for (const auto& [name, tensor] : entries_) all.push_back(name);
    return all;
  }

  /// Such a tensor is described as bytes.
  [[nodiscard]] bool is_fp8(const std::string& name) const { return entries_.at(name).type == "F8_E4M3"; }

  /// How many elements all tensors have, and how many bytes.
  [[nodiscard]] std::pair<double, double> totals() const {
    std::pair<double, double> sums;
    for (const auto& [name, tensor] : entries_) {
      sums.first += std::accumulate(tensor.sizes.begin(), tensor.sizes.end(), 1.0, std::multiplies{});
      sums.second += static_cast<double>(tensor.end - tensor.begin);
    }
    return sums;
  }

  /// A tensor's dtype and sizes, with no data.
  [[nodiscard]] array describe(const std::string& name) const {
    const auto found = entries_.find(name);
    if (found == entries_.end()) fail(failure_code::not_found, file_.path(), ": there is no tensor named ", name);
    const entry& tensor = found->second;
    constexpr std::array<std::string_view, 9> names{"BOOL", "I8", "U8", "I32", "I64", "F16", "BF16", "F32", "F64"};
    const auto* known = std::find(names.begin(), names.end(), is_fp8(name) ? "U8" : tensor.type);
    if (known == names.end()) {
      fail(failure_code::unsupported, file_.path(), ": tensor ", name, " has dtype ", tensor.type,
           ", which is not supported");
    }
    array result{{},      nullptr,      static_cast<dtype>(known - names.begin()),
                 cpu::id, tensor.sizes, row_major_strides(tensor.sizes)};
    if (std::cmp_not_equal(result.bytes(), tensor.end - tensor.begin)) {
      refuse("tensor ", name, " has ", tensor.end - tensor.begin, " bytes, but its shape and dtype need ",
             result.bytes());
    }
    return result;
  }

  /// Copies `count` of a tensor's bytes, from byte `first` on.
  void read(const std::string& name, index_t first, index_t count, std::byte* out) const {
    file_.read(offset_of(name) + static_cast<std::uint64_t>(first), static_cast<std::size_t>(count), out);
  }

  [[nodiscard]] array read(const std::string& name) const {
    const array layout = describe(name);
    array whole = allocate(layout.type, cpu::id, layout.sizes);
    read(name, 0, whole.bytes(), whole.data);
    return whole;
  }

 private:
  struct entry {
    std::string type;
    extents sizes;
    std::uint64_t begin, end;
  };

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(failure_code::bad_format, file_.path(), ": ", parts...);
  }

  [[nodiscard]] std::string read_header() const {
    const std::string start = file_.read(0, std::min<std::uint64_t>(size_, 4096));
    reject_lfs_pointer(start, file_.path());
    std::uint64_t length = 0;
    if (size_ <= sizeof length) refuse("the file is cut off: it has only ", size_, " bytes");
    std::memcpy(&length, start.data(), sizeof length);
    // The reference reader lets spaces come before the header, as well as after it.
    const std::size_t first = start.find_first_not_of(" \t\r\n", sizeof length);
    if (first != std::string::npos && start[first] != '{') refuse("this is not a safetensors file");
    if (length > max_json_bytes) {
      fail(failure_code::limit_exceeded, file_.path(), ": its header claims ", length, " bytes; the limit is ",
           max_json_bytes);
    }
    if (length > size_ - sizeof length) refuse("the file is cut off within its header; download it again");
    return file_.read(sizeof length, length);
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
    const std::uint64_t held = size_ - data_begin_;
    if (covered > held) {
      refuse("the file is cut off: it has ", held, " of ", covered, " bytes of data; download it again");
    }
    if (covered < held) refuse(held - covered, " bytes at its end belong to no tensor");
  }

  input_file file_;
  std::uint64_t size_;
  std::uint64_t data_begin_ = 0;
  nlohmann::json metadata_;
  std::map<std::string, entry> entries_;
};

}  // namespace gradus::detail
