#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/types/extents.hpp>
#include <gradus/types/failure.hpp>

namespace gradus {

/// A JSON object of settings, whose errors name the file and the key. A null value counts as absent.
class config_file {
 public:
  /// A key that is present, with its value as JSON text.
  struct entry {
    std::string key;   ///< The key.
    std::string json;  ///< Its value.
  };

  /// Reads a file.
  /// \throws not_found if there is none.
  /// \throws bad_format if it is not a JSON object.
  explicit config_file(const std::filesystem::path& path);

  /// The file.
  [[nodiscard]] const std::filesystem::path& path() const noexcept;

  /// The keys that are present.
  [[nodiscard]] std::vector<entry> entries() const;

  /// Whether a key is present.
  [[nodiscard]] bool has(std::string_view key) const;

  /// For the few keys that mean one thing when they are null and another when they are left out.
  [[nodiscard]] bool is_null(std::string_view key) const;

  /// Whether there is a value, other than an object or a list with nothing in it.
  [[nodiscard]] bool has_items(std::string_view key) const;

  /// `alias` if that is there. transformers takes some of a family's keys under other names too, and those win.
  [[nodiscard]] std::string_view key_or_alias(std::string_view key, std::string_view alias) const {
    return has(alias) ? alias : key;
  }

  /// A key's value, as a `bool`, a number or a `std::string`.
  /// \throws bad_format if it is absent, or of another type.
  template <class T>
  [[nodiscard]] T get(std::string_view key) const {
    if constexpr (std::same_as<T, bool>) {
      return boolean(key);
    } else if constexpr (std::integral<T>) {
      return static_cast<T>(integer(key));
    } else if constexpr (std::floating_point<T>) {
      return static_cast<T>(number(key));
    } else {
      return text(key);
    }
  }

  /// The same, or `fallback` if the key is absent.
  template <class T>
  [[nodiscard]] T get(std::string_view key, T fallback) const {
    return has(key) ? get<T>(key) : std::move(fallback);
  }

  /// A positive integer.
  /// \throws bad_format if it is not one, or is absent and has no fallback.
  [[nodiscard]] index_t size(std::string_view key, std::optional<index_t> fallback = {}) const;

  /// The items of a list of strings. Any other item is given as JSON text, and any other value has none.
  [[nodiscard]] std::vector<std::string> strings(std::string_view key) const;

  /// The items of a list of numbers, or none if the key is absent.
  [[nodiscard]] std::vector<double> numbers(std::string_view key) const;

  /// An object within this one, which is empty if the key is absent.
  [[nodiscard]] config_file section(std::string_view key) const;

  /// Throws a failure that names the file, the key and its value.
  [[noreturn]] void refuse(std::string_view key, std::string_view problem,
                           failure_code code = failure_code::bad_format) const;

  /// Throws `unsupported`, in the same way.
  [[noreturn]] void unsupported(std::string_view key) const;

 private:
  struct document;

  explicit config_file(std::shared_ptr<const document> contents);

  [[nodiscard]] bool boolean(std::string_view key) const;
  [[nodiscard]] index_t integer(std::string_view key) const;
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;

  std::shared_ptr<const document> document_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/io/config_file.ipp>
#endif
