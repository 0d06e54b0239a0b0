#pragma once

// A file on its way into the cache. It gets its final name only once its size and hash are right.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/io/hub/hash.hpp>
#include <gradus/io/input_file.hpp>
#include <gradus/io/mapped_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail::hub {

/// What the Hub says of a file before it is fetched.
struct file_metadata {
  std::string etag;  ///< SHA-256 for a large file, Git's hash for a small one; a mirror may give any other tag.
  std::optional<std::uint64_t> size;
};

/// A file that is open to read and write, and made if need be. A link in its place is refused: a cache may be shared.
class open_file {
 public:
  explicit open_file(std::filesystem::path path) : path_(std::move(path)) {
    std::filesystem::create_directories(path_.parent_path());
    descriptor_ = check(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  }
  open_file(const open_file&) = delete;
  open_file& operator=(const open_file&) = delete;
  ~open_file() { ::close(descriptor_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

  [[nodiscard]] struct stat status() const {
    struct stat result{};
    check(::fstat(descriptor_, &result));
    return result;
  }

  void write_at(std::uint64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const auto count = check(::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)));
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += static_cast<std::uint64_t>(count);
    }
  }

  /// Gives back the result of a system call on this file, unless it reports an error.
  template <class Result>
  Result check(Result result) const {
    if (result < 0) fail_on_file(path_, errno);
    return result;
  }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// `<blob>.incomplete`, which outlives a failed or killed process so that the next one can resume it.
class partial_blob {
 public:
  partial_blob(const std::filesystem::path& blob, file_metadata expected)
      : blob_(blob),
        expected_(std::move(expected)),
        file_(concat(blob, ".incomplete")),
        size_(static_cast<std::uint64_t>(file_.status().st_size)) {
    if (size_ > expected_.size.value_or(size_)) clear();
  }

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const file_metadata& expected() const { return expected_; }
  [[nodiscard]] bool is_full() const { return expected_.size == size_; }

  void append(std::string_view bytes) {
    file_.write_at(size_, bytes);
    size_ += bytes.size();
  }

  void clear() {
    file_.check(::ftruncate(file_.descriptor(), 0));
    size_ = 0;
  }

  [[nodiscard]] bool is_intact(const std::stop_token& stop) const {
    return (!expected_.size || is_full()) && agrees_with_etag(input_file(path()), expected_.etag, stop);
  }

  /// Syncs first: otherwise a power cut could leave the final name on a file with holes.
  void move_into_place() const {
    file_.check(::fsync(file_.descriptor()));
    std::filesystem::rename(file_.path(), blob_);
  }

  void discard() const { std::filesystem::remove(file_.path()); }

 private:
  std::filesystem::path blob_;
  file_metadata expected_;
  open_file file_;
  std::uint64_t size_;
};

}  // namespace gradus::detail::hub
