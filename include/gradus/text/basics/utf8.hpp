#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include <utf8proc.h>

namespace gradus::detail::tokenizing {

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

inline unsigned char byte_at(std::string_view text, std::size_t at) { return static_cast<unsigned char>(text[at]); }

inline bool is_continuation(unsigned char byte) { return (byte & 0xC0) == 0x80; }

/// The length of the character that `lead` starts, in valid UTF-8.
inline std::size_t character_size(unsigned char lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xE0) return 2;
  return lead < 0xF0 ? 3 : 4;
}

/// The character at a boundary of valid UTF-8.
inline std::string_view character_at(std::string_view text, std::size_t at) {
  return text.substr(at, character_size(byte_at(text, at)));
}

/// The character that ends at a boundary of valid UTF-8.
inline std::string_view character_before(std::string_view text, std::size_t end) {
  std::size_t at = end - 1;
  while (is_continuation(byte_at(text, at))) --at;
  return text.substr(at, end - at);
}

inline utf8proc_int32_t code_point_of(std::string_view character) {
  if (character.size() == 1) return byte_at(character, 0);
  utf8proc_int32_t point = byte_at(character, 0) & (0x7F >> character.size());
  for (const char byte : character.substr(1)) point = point << 6 | (byte & 0x3F);
  return point;
}

inline void append_code_point(std::string& text, utf8proc_int32_t point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = static_cast<std::size_t>(utf8proc_encode_char(point, bytes.data()));
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

/// What some bytes start with: a character, the start of one, or as many bad bytes as one U+FFFD stands for.
struct utf8_unit {
  enum { whole, cut_off, invalid } state;
  std::size_t size;
};

/// utf8proc cannot tell a character that was cut off from a bad one, and a stream must.
inline utf8_unit first_unit(std::string_view bytes) {
  const unsigned char lead = byte_at(bytes, 0);
  if (lead < 0x80) return {utf8_unit::whole, 1};
  if (lead < 0xC2 || lead > 0xF4) return {utf8_unit::invalid, 1};

  // The second byte's range is what rules out overlong forms, surrogates and values past U+10FFFF.
  const int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  const std::size_t size = character_size(lead);
  for (std::size_t at = 1; at < size; ++at) {
    if (at == bytes.size()) return {utf8_unit::cut_off, at};
    const unsigned char byte = byte_at(bytes, at);
    if (at == 1 ? byte < lowest || byte > highest : !is_continuation(byte)) return {utf8_unit::invalid, at};
  }
  return {utf8_unit::whole, size};
}

/// The length of the longest prefix that is valid UTF-8.
inline std::size_t valid_utf8_size(std::string_view bytes) {
  std::size_t at = 0;
  while (at < bytes.size()) {
    const utf8_unit unit = first_unit(bytes.substr(at));
    if (unit.state != utf8_unit::whole) break;
    at += unit.size;
  }
  return at;
}

inline bool is_valid_utf8(std::string_view bytes) { return valid_utf8_size(bytes) == bytes.size(); }

/// Appends `bytes` with U+FFFD for each bad sequence. Stops before a last character that more bytes could complete,
/// and returns how many bytes it used.
inline std::size_t append_repaired(std::string& text, std::string_view bytes) {
  std::string_view rest = bytes;
  while (true) {
    const std::size_t valid = valid_utf8_size(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    if (rest.empty() || first_unit(rest).state == utf8_unit::cut_off) return bytes.size() - rest.size();
    text += replacement_character;
    rest.remove_prefix(first_unit(rest).size);
  }
}

/// Unicode's White_Space property.
inline bool is_white_space(std::string_view character) {
  const utf8proc_int32_t point = code_point_of(character);
  const utf8proc_category_t category = utf8proc_category(point);
  return (point >= '\t' && point <= '\r') || point == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

inline std::string_view without_leading_space(std::string_view text) {
  while (!text.empty() && is_white_space(character_at(text, 0))) text.remove_prefix(character_at(text, 0).size());
  return text;
}

inline std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(character_before(text, text.size()))) {
    text.remove_suffix(character_before(text, text.size()).size());
  }
  return text;
}

/// `from` is not empty.
inline void append_replacing(std::string& result, std::string_view text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  result += text;
}

}  // namespace gradus::detail::tokenizing
