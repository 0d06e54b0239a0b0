#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>
#include <system_error>

#include <gradus/types/failure.hpp>

namespace gradus::detail {

[[noreturn]] inline void fail_on_file(const std::filesystem::path& path, int error_number) {
  fail(error_number == ENOENT ? failure_code::not_found : failure_code::io, path, ": ",
       std::generic_category().message(error_number));
}

/// A file mapped read-only. Copies share the mapping.
class mapped_file {
 public:
  explicit mapped_file(const std::filesystem::path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) fail_on_file(path, errno);
    const int error_number = map(descriptor);
    ::close(descriptor);
    if (error_number != 0) fail_on_file(path, error_number);
  }

  /// Of a file that is open, and stays so.
  mapped_file(const std::filesystem::path& path, int descriptor) {
    if (const int error_number = map(descriptor); error_number != 0) fail_on_file(path, error_number);
  }

  [[nodiscard]] std::string_view bytes() const noexcept { return {static_cast<const char*>(mapping_.get()), size_}; }

  /// Keeps the bytes alive.
  [[nodiscard]] const std::shared_ptr<void>& owner() const noexcept { return mapping_; }

 private:
  int map(int descriptor) {
    struct stat status{};
    if (::fstat(descriptor, &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    size_ = static_cast<std::size_t>(status.st_size);
    if (size_ == 0) return 0;
    void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) return errno;
    mapping_.reset(start, [size = size_](void* address) { ::munmap(address, size); });
    return 0;
  }

  std::shared_ptr<void> mapping_;
  std::size_t size_ = 0;
};

}  // namespace gradus::detail
