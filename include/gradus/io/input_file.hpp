#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include <gradus/io/mapped_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// A file that any number of threads read at any offset. If it shrinks meanwhile, reading fails; reading a mapping of
/// it would end the process with SIGBUS.
class input_file {
 public:
  explicit input_file(std::filesystem::path path)
      : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) fail_on_file(path_, errno);
  }
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file() { ::close(descriptor_); }

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

  [[nodiscard]] std::uint64_t size() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) fail_on_file(path_, errno);
    if (S_ISDIR(status.st_mode)) fail_on_file(path_, EISDIR);
    return static_cast<std::uint64_t>(status.st_size);
  }

  /// For a folder: puts its list of files on the disk, where the file system can.
  void sync() const { ::fsync(descriptor_); }

  [[nodiscard]] mapped_file map() const { return {path_, descriptor_}; }

  void read(std::uint64_t offset, std::size_t count, void* out) const {
    for (std::size_t done = 0; done < count;) {
      const auto more =
          ::pread(descriptor_, static_cast<char*>(out) + done, count - done, static_cast<off_t>(offset + done));
      if (more < 0 && errno == EINTR) continue;
      if (more < 0) fail_on_file(path_, errno);
      if (more == 0) fail(failure_code::bad_format, path_, ": the file was cut off while it was being read");
      done += static_cast<std::size_t>(more);
    }
  }

  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    read(offset, count, bytes.data());
    return bytes;
  }

 private:
  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace gradus::detail
