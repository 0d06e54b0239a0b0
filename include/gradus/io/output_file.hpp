#pragma once

// Writing that is whole or not at all.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <gradus/io/input_file.hpp>

namespace gradus::detail {

/// A new file.
class output_file {
 public:
  explicit output_file(std::filesystem::path path)
      : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail_on_file(path_, errno);
  }
  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;
  ~output_file() { ::close(descriptor_); }

  void write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail_on_file(path_, errno);
      if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
    }
  }

  /// Returns once all of it is on the disk.
  void finish() {
    if (::fsync(descriptor_) != 0) fail_on_file(path_, errno);
  }

 private:
  std::filesystem::path path_;
  int descriptor_;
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
