#pragma once

// A file on its way into the cache. It gets its final name only once its size and hash are right.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <openssl/evp.h>

#include <gradus/io/hub/http.hpp>
#include <gradus/io/hub/names.hpp>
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

/// The hash of `prefix` and then the file, in hexadecimal.
inline std::string hash_of(const EVP_MD* algorithm, std::string_view prefix, const open_file& file,
                           const std::stop_token& stop) {
  const auto check = [&](bool succeeded) {
    if (!succeeded) fail(failure_code::io, file.path(), ": OpenSSL could not compute the hash");
  };
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context && EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1);
  check(EVP_DigestUpdate(context.get(), prefix.data(), prefix.size()) == 1);

  std::vector<char> buffer(std::size_t{1} << 20);
  off_t offset = 0;
  while (const auto count = file.check(::pread(file.descriptor(), buffer.data(), buffer.size(), offset))) {
    fail_if_stopped(stop);
    check(EVP_DigestUpdate(context.get(), buffer.data(), static_cast<std::size_t>(count)) == 1);
    offset += count;
  }

  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  check(EVP_DigestFinal_ex(context.get(), digest.data(), &length) == 1);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (unsigned i = 0; i < length; ++i) text += {digits[digest[i] / 16], digits[digest[i] % 16]};
  return text;
}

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
    const std::string& etag = expected_.etag;
    if (expected_.size && !is_full()) return false;
    const auto matches = [&](const EVP_MD* algorithm, std::string_view prefix) {
      return hash_of(algorithm, prefix, file_, stop) == etag;
    };
    const std::string git_prefix = concat("blob ", size_, '\0');
    if (is_hex(etag, 64)) return matches(EVP_sha256(), "") || matches(EVP_sha256(), git_prefix);
    if (is_hex(etag, 40)) return matches(EVP_sha1(), git_prefix);
    return true;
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
