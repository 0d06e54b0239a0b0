#pragma once

#include <gradus/io/input.hpp>
#include <gradus/io/json.hpp>
#include <gradus/io/text_file.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION std::string read_text_file(const std::filesystem::path& path) { return detail::read_text_file(path); }

GRADUS_DEFINITION std::string_view without_byte_order_mark(std::string_view text, const std::filesystem::path& source) {
  return detail::without_byte_order_mark(text, source);
}

GRADUS_DEFINITION nlohmann::ordered_json parse_json(std::string_view text, const std::filesystem::path& source) {
  return detail::parse_json<nlohmann::ordered_json>(text, source);
}

}  // namespace gradus
