#pragma once

// Comparisons of decimal numerals, as regular expressions.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gradus/grammar/regex/pool.hpp>
#include <gradus/grammar/tables.hpp>

namespace gradus::detail {

/// A finite number that is not negative, as `d.ddd` times ten to the `exponent`. Zero has no digits.
struct decimal {
  std::string digits;
  int exponent = 0;

  explicit decimal(long double value) {
    if (value < 0x1p64L && value == std::floor(value)) {
      digits = std::to_string(static_cast<std::uint64_t>(value));
      exponent = static_cast<int>(digits.size()) - 1;
    } else {
      std::array<char, 32> buffer{};
      char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), static_cast<double>(value),
                                std::chars_format::scientific)
                      .ptr;
      char* mark = std::find(buffer.data(), end, 'e');
      std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
      digits.assign(buffer.data(), std::remove(buffer.data(), mark, '.'));
    }
    digits.erase(digits.find_last_not_of('0') + 1);
  }

  [[nodiscard]] std::string whole() const {
    std::string text = exponent < 0 ? "0" : digits;
    text.resize(static_cast<std::size_t>(std::max(exponent, 0)) + 1, '0');
    return text;
  }

  [[nodiscard]] std::string fraction() const {
    if (exponent < 0) return std::string(static_cast<std::size_t>(-exponent) - 1, '0') + digits;
    return digits.substr(std::min(digits.size(), static_cast<std::size_t>(exponent) + 1));
  }

  [[nodiscard]] decimal mantissa() const {
    decimal result = *this;
    result.exponent = 0;
    return result;
  }
};

/// Unsigned numerals within closed bounds. A missing upper bound is infinite.
class digit_patterns {
 public:
  explicit digit_patterns(regex_pool& pool)
      : pool_(pool),
        digit_(range('0', '9')),
        digits_(pool.repeat(digit_, 0)),
        point_(pool.literal(".")),
        any_fraction_(pool.optional(pool.sequence(point_, digit_, digits_))),
        exponent_mark_(pool.choice(pool.literal("e"), pool.literal("E"))) {}

  regex_id range(int first, int last) {
    if (first > last) return no_text;
    return pool_.characters(character_set(static_cast<char32_t>(first), static_cast<char32_t>(last)));
  }

  regex_id any_number() {
    const regex_id sign = pool_.optional(pool_.choice(pool_.literal("+"), pool_.literal("-")));
    return pool_.sequence(pool_.choice(pool_.literal("0"), with_length(1, unbounded)), any_fraction_,
                          pool_.optional(pool_.sequence(exponent_mark_, sign, digit_, digits_)));
  }

  /// Numerals with no exponent. Without fractions, the bounds are whole.
  regex_id between(const decimal& low, const std::optional<decimal>& high, bool with_fractions) {
    const auto bounded_by = [&](const decimal& bound, bool is_lower) {
      const regex_id tied = !with_fractions ? empty_text
                            : is_lower      ? fractions_from(bound.fraction())
                                            : fractions_up_to(bound.fraction());
      return pool_.choice(pool_.sequence(beyond(bound.whole(), is_lower), with_fractions ? any_fraction_ : empty_text),
                          pool_.sequence(pool_.literal(bound.whole()), tied));
    };
    if (!high) return bounded_by(low, true);
    return low.digits.empty() ? bounded_by(*high, false) : pool_.both(bounded_by(low, true), bounded_by(*high, false));
  }

  /// Numerals such as `1.5e-07`, with one digit before the point, which is not zero.
  regex_id scientific(const decimal& low, const std::optional<decimal>& high) {
    if (high && high->digits.empty()) return no_text;
    const regex_id any = pool_.sequence(range('1', '9'), any_fraction_);
    const auto scaled = [&](regex_id mantissa, std::optional<int> least, std::optional<int> most) {
      return pool_.sequence(mantissa, exponent_mark_, exponents(least, most));
    };
    const bool has_low = !low.digits.empty();
    const regex_id from_low = has_low ? pool_.both(any, between(low.mantissa(), std::nullopt, true)) : no_text;
    const regex_id up_to_high = high ? between(decimal(1), high->mantissa(), true) : no_text;
    if (has_low && high && low.exponent == high->exponent) {
      return scaled(pool_.both(from_low, up_to_high), low.exponent, low.exponent);
    }
    return pool_.choice(has_low ? scaled(from_low, low.exponent, low.exponent) : no_text,
                        high ? scaled(up_to_high, high->exponent, high->exponent) : no_text,
                        scaled(any, has_low ? std::optional(low.exponent + 1) : std::nullopt,
                               high ? std::optional(high->exponent - 1) : std::nullopt));
  }

 private:
  regex_id with_length(std::uint32_t min, std::uint32_t max) {
    if (max < min) return no_text;
    return pool_.sequence(range('1', '9'), pool_.repeat(digit_, min - 1, max == unbounded ? max : max - 1));
  }

  /// The whole numbers strictly above or below one.
  regex_id beyond(std::string_view whole, bool above) {
    const std::uint32_t length = size32(whole);
    regex_id as_long = no_text;
    for (std::uint32_t i = length; i-- > 0;) {
      const regex_id differs = above ? range(whole[i] + 1, '9') : range(i == 0 && length > 1 ? '1' : '0', whole[i] - 1);
      as_long = pool_.choice(pool_.sequence(range(whole[i], whole[i]), as_long),
                             pool_.sequence(differs, pool_.repeat(digit_, length - 1 - i, length - 1 - i)));
    }
    if (above) return pool_.choice(as_long, with_length(length + 1, unbounded));
    return pool_.choice(as_long, with_length(1, length - 1), length > 1 ? pool_.literal("0") : no_text);
  }

  regex_id fractions_from(std::string_view bound) {
    if (bound.empty()) return any_fraction_;
    regex_id rest = digits_;
    for (std::size_t i = bound.size(); i-- > 0;) {
      rest = pool_.choice(pool_.sequence(range(bound[i], bound[i]), rest),
                          pool_.sequence(range(bound[i] + 1, '9'), digits_));
    }
    return pool_.sequence(point_, rest);
  }

  regex_id fractions_up_to(std::string_view bound) {
    regex_id rest = pool_.repeat(range('0', '0'), 1);
    for (std::size_t i = bound.size(); i-- > 0;) {
      rest = pool_.choice(pool_.sequence(range(bound[i], bound[i]), pool_.optional(rest)),
                          pool_.sequence(range('0', bound[i] - 1), digits_));
    }
    return pool_.optional(pool_.sequence(point_, rest));
  }

  /// Signed, and with the one leading zero that printf gives.
  regex_id exponents(std::optional<int> least, std::optional<int> most) {
    const auto side = [&](regex_id sign, int from, std::optional<int> to) {
      if (to && *to < from) return no_text;
      const regex_id size = between(decimal(from), to ? std::optional(decimal(*to)) : std::nullopt, false);
      return pool_.sequence(sign, pool_.optional(pool_.literal("0")), size);
    };
    return pool_.choice(
        side(pool_.optional(pool_.literal("+")), std::max(least.value_or(0), 0), most),
        side(pool_.literal("-"), std::max(-most.value_or(0), 1), least ? std::optional(-*least) : least));
  }

  regex_pool& pool_;
  regex_id digit_;
  regex_id digits_;
  regex_id point_;
  regex_id any_fraction_;
  regex_id exponent_mark_;
};

}  // namespace gradus::detail
