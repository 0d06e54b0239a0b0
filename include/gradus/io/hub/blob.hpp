#pragma once

// A file on its way into the cache. It gets its final name only once its size and hash are right.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/io/hub/hash.hpp>
#include <gradus/io/input_file.hpp>
#include <gradus/io/output_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

/// What the Hub says of a file before it is fetched.
struct file_metadata {
  std::string etag;  ///< SHA-256 for a large file, Git's hash for a small one; a mirror may give any other tag.
  std::optional<std::uint64_t> size;
};

/// `<blob>.incomplete`, which outlives a failed or killed process so that the next one can resume it.
class partial_blob {
 public:
  partial_blob(const std::filesystem::path& blob, file_metadata expected)
      : blob_(blob), expected_(std::move(expected)), file_(concat(blob, ".incomplete"), when_present::append) {
    if (size() > expected_.size.value_or(size())) clear();
  }

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }
  [[nodiscard]] const file_metadata& expected() const { return expected_; }
  [[nodiscard]] bool is_full() const { return expected_.size == size(); }

  void append(std::string_view bytes) { file_.write(bytes); }
  void clear() { file_.clear(); }

  [[nodiscard]] bool is_intact(const std::stop_token& stop) const {
    return (!expected_.size || is_full()) && agrees_with_etag(input_file(path()), expected_.etag, stop);
  }

  /// Syncs first: otherwise a power cut could leave the final name on a file with holes.
  void move_into_place() const {
    file_.sync();
    std::filesystem::rename(file_.path(), blob_);
  }

  void discard() const { std::filesystem::remove(file_.path()); }

 private:
  std::filesystem::path blob_;
  file_metadata expected_;
  output_file file_;
};

}  // namespace gradus::detail::hub
