#pragma once

// Writing that is whole or not at all.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <gradus/io/input_file.hpp>

namespace gradus::detail {

enum class when_present { refuse, append };

/// A file to write, which is made with its folders if need be. A link in its place is refused: a cache may be shared.
class output_file {
 public:
  explicit output_file(std::filesystem::path path, when_present present = when_present::refuse)
      : path_(std::move(path)) {
    std::error_code error;
    if (create_directories(path_.parent_path(), error); error) fail_on_file(path_.parent_path(), error.value());
    const int exclusive = present == when_present::refuse ? O_EXCL : 0;
    descriptor_ = check(::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | exclusive, 0666));
    const off_t end = ::lseek(descriptor_, 0, SEEK_END);
    size_ = end > 0 ? static_cast<std::uint64_t>(end) : 0;
  }
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file() { ::close(descriptor_); }

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }
  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

  [[nodiscard]] bool is_deleted() const {
    struct stat status{};
    check(::fstat(descriptor_, &status));
    return status.st_nlink == 0;
  }

  /// Each byte goes to its own offset, so two processes that write the same content without a lock do no harm.
  void write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(size_));
      if (count < 0 && errno == EINTR) continue;
      bytes = bytes.subspan(static_cast<std::size_t>(check(count)));
      size_ += static_cast<std::uint64_t>(count);
    }
  }
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  void clear() {
    check(::ftruncate(descriptor_, 0));
    size_ = 0;
  }

  /// Returns once all of it is on the disk.
  void sync() const { check(::fsync(descriptor_)); }

 private:
  template <class Result>
  Result check(Result result) const {
    if (result < 0) fail_on_file(path_, errno);
    return result;
  }

  std::filesystem::path path_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

/// A folder that is filled under another name, and is removed unless it is finished. A new one is filled beside its
/// place. An empty one may be mounted, or somebody's current folder, so it stays, and is filled from within.
class staged_folder {
 public:
  explicit staged_folder(const std::filesystem::path& place) {
    std::error_code error;
    if (place.empty()) fail(failure_code::invalid_argument, "the output folder has no name");
    place_ = weakly_canonical(absolute(place), error);
    if (error) fail_on_file(place, error.value());
    if (!place_.has_filename()) place_ = place_.parent_path();
    is_new_ = !exists(symlink_status(place_, error));
    if (!is_new_ && !(is_directory(place_, error) && is_empty(place_, error)))
      fail(failure_code::invalid_argument, place, ": it exists already; name a new or an empty folder");
    if (create_directories(place_.parent_path(), error); error) fail_on_file(place_.parent_path(), error.value());
    const std::string stem = concat(place_.native(), is_new_ ? "." : "/", "partial-");
    for (int attempt = 1; !create_directory(path_ = concat(stem, attempt), error); ++attempt) {
      if (error && error != std::errc::file_exists) fail_on_file(path_, error.value());
    }
  }
  staged_folder(const staged_folder&) = delete;
  staged_folder& operator=(const staged_folder&) = delete;
  ~staged_folder() {
    std::error_code ignored;
    if (!path_.empty()) remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  /// `last` is the file without which the others count for nothing.
  void finish(const std::filesystem::path& last) {
    input_file(path_).sync();
    if (is_new_) {
      move(path_, place_);
      return path_.clear();
    }
    const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(path_), {});
    for (const std::filesystem::path& file : files) {
      if (file.filename() != last) move(file, place_ / file.filename());
    }
    move(path_ / last, place_ / last);
  }

 private:
  static void move(const std::filesystem::path& from, const std::filesystem::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) fail_on_file(to, errno);
  }

  std::filesystem::path place_, path_;
  bool is_new_;
};

}  // namespace gradus::detail
