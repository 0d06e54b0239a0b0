#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <gradus/grammar/tables.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

/// Keeps equal sets of tokens once. Along a text that must not repeat itself every state is new, but few sets are.
class token_bits_pool {
 public:
  std::shared_ptr<const token_bits> share(token_bits bits) {
    const std::uint64_t hash = hash_bytes(std::as_bytes(std::span(bits)));
    if (const auto* known = sets_.find(hash); known != nullptr && **known == bits) return *known;
    bytes_ += 4 * bits.size();
    auto fresh = std::make_shared<const token_bits>(std::move(bits));
    sets_.insert(hash, fresh);
    return fresh;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void clear() {
    sets_.clear();
    bytes_ = 0;
  }

 private:
  word_map<std::shared_ptr<const token_bits>> sets_;
  std::size_t bytes_ = 0;
};

}  // namespace gradus::detail
