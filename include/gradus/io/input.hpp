#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <gradus/types/failure.hpp>

namespace gradus {

/// A whole UTF-8 file or pipe, without its byte order mark. UTF-16, a Git LFS pointer and more than 100 MB are refused.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& path);

/// The start of a text without its byte order mark. UTF-16 is refused, in the name of `source`.
[[nodiscard]] std::string_view without_byte_order_mark(std::string_view text, const std::filesystem::path& source);

/// JSON with its keys in order, as chat templates take it. It may be nested 256 deep. Failures name `source`.
[[nodiscard]] nlohmann::ordered_json parse_json(std::string_view text, const std::filesystem::path& source);

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/io/input.ipp>
#endif
