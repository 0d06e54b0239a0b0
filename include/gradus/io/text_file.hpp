#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <gradus/io/mapped_file.hpp>
#include <gradus/types/failure.hpp>

namespace gradus::detail {

/// Refuses the small text that Git leaves in place of a large file that was not fetched.
inline void reject_lfs_pointer(std::string_view bytes, const std::filesystem::path& source) {
  if (bytes.starts_with("version https://git-lfs")) {
    fail(failure_code::bad_format, source, ": this is a Git LFS pointer, not the file itself; run `git lfs pull`");
  }
}

/// The start of a text without its byte order mark. UTF-16, with a mark or without, is refused by name.
inline std::string_view without_byte_order_mark(std::string_view text, const std::filesystem::path& source) {
  const bool has_wide_mark = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  const bool starts_wide = text.size() >= 2 && (text[0] == '\0') != (text[1] == '\0');
  if (has_wide_mark || starts_wide) fail(failure_code::bad_format, source, ": the text is UTF-16; save it as UTF-8");
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// Reads a UTF-8 file or pipe whole. Line ends stay as they are.
inline std::string read_text_file(const std::filesystem::path& path, std::uintmax_t max_bytes = 100'000'000) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) fail_on_file(path, errno);

  const auto check_size = [&](std::uintmax_t size) {
    if (size > max_bytes)
      fail(failure_code::limit_exceeded, path, ": the file is too large; the limit is ", max_bytes, " bytes");
  };
  std::error_code has_no_size;  // A pipe is measured as it is read.
  if (const std::uintmax_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) check_size(size);

  std::string text;
  std::array<char, 16384> buffer{};
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    check_size(text.size() + count);
    text.append(buffer.data(), count);
  }
  if (std::ferror(file.get()) != 0) fail_on_file(path, errno);

  reject_lfs_pointer(text, path);
  text.erase(0, text.size() - without_byte_order_mark(text, path).size());
  return text;
}

}  // namespace gradus::detail
