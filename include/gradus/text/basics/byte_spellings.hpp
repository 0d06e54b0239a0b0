#pragma once

// Three ways in which tokenizer files write raw bytes as text.

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/text/basics/tables.hpp>
#include <gradus/text/basics/utf8.hpp>

namespace gradus::detail::tokenizing {

/// GPT-2's alphabet. A byte that is a visible Latin-1 character stands for itself; the others count up from U+0100.
struct byte_alphabet {
  constexpr byte_alphabet() {
    byte_of.fill(-1);
    std::uint16_t spare = 0x100;
    for (std::uint16_t byte = 0; byte < 256; ++byte) {
      const bool visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      letter_of[byte] = visible ? byte : spare++;
      byte_of[letter_of[byte]] = static_cast<std::int16_t>(byte);
    }
  }

  std::array<std::uint16_t, 256> letter_of{};
  std::array<std::int16_t, 0x144> byte_of{};
};

inline constexpr byte_alphabet byte_letters;

inline void append_byte_letters(std::string& letters, std::string_view bytes) {
  for (const char byte : bytes) {
    const std::uint16_t letter = byte_letters.letter_of[static_cast<unsigned char>(byte)];
    if (letter < 0x80) {
      letters += byte;
    } else {
      letters += static_cast<char>(0xC0 | letter >> 6);
      letters += static_cast<char>(0x80 | (letter & 0x3F));
    }
  }
}

/// Nothing if the text has a character from outside the alphabet.
inline std::optional<std::string> bytes_of_letters(std::string_view letters) {
  std::string bytes;
  while (!letters.empty()) {
    const std::string_view character = character_at(letters, 0);
    const auto letter = static_cast<std::size_t>(code_point_of(character));
    if (letter >= byte_letters.byte_of.size() || byte_letters.byte_of[letter] < 0) return std::nullopt;
    bytes += static_cast<char>(byte_letters.byte_of[letter]);
    letters.remove_prefix(character.size());
  }
  return bytes;
}

/// The byte that a token such as `<0xE2>` stands for.
inline std::optional<char> byte_of_token(std::string_view token) {
  if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
  return static_cast<char>(byte);
}

/// The tokens `<0x00>` to `<0xFF>`, in which SentencePiece models spell what their vocabulary lacks.
class byte_fallback {
 public:
  /// Spells nothing.
  byte_fallback() { ids_.fill(no_token); }

  explicit byte_fallback(const token_table& tokens) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    for (std::size_t byte = 0; byte < ids_.size(); ++byte) {
      ids_[byte] = tokens.find(std::string{'<', '0', 'x', digits[byte / 16], digits[byte % 16], '>'});
    }
  }

  /// Calls `add(id)` for every byte, or for none if one of them has no token.
  template <class Sink>
  bool try_spell(std::string_view bytes, Sink add) const {
    for (const char byte : bytes) {
      if (id_of(byte) == no_token) return false;
    }
    for (const char byte : bytes) add(id_of(byte));
    return true;
  }

 private:
  [[nodiscard]] token_id id_of(char byte) const { return ids_[static_cast<unsigned char>(byte)]; }

  std::array<token_id, 256> ids_{};
};

/// Nothing if the text is not base64. The padding may be missing.
inline std::optional<std::string> bytes_of_base64(std::string_view text) {
  static constexpr auto values = [] {
    constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int, 256> table{};
    table.fill(-1);
    for (int value = 0; const char digit : digits) table[static_cast<unsigned char>(digit)] = value++;
    return table;
  }();

  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  std::uint32_t bits = 0;
  int bit_count = 0;
  for (const char digit : text) {
    const int value = values[static_cast<unsigned char>(digit)];
    if (value < 0) return std::nullopt;
    bits = bits << 6 | static_cast<std::uint32_t>(value);
    bit_count += 6;
    if (bit_count >= 8) {
      bit_count -= 8;
      bytes += static_cast<char>(bits >> bit_count);
    }
  }
  return bytes;
}

}  // namespace gradus::detail::tokenizing
