#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <gradus/grammar/earley.hpp>
#include <gradus/grammar/mask_builder.hpp>
#include <gradus/grammar/missing_bytes.hpp>
#include <gradus/grammar/network.hpp>
#include <gradus/grammar/options.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_mask.hpp>
#include <gradus/grammar/token_trie.hpp>

namespace gradus::detail {

struct text_progress {
  parse_state state = earley_parser::dead;
  bool is_complete = false;
  bool is_finished = false;

  static constexpr text_progress ended() { return {.is_complete = true, .is_finished = true}; }
};

/// All that has been worked out for one grammar and one vocabulary, behind the one lock that its matchers share.
class grammar_session {
 public:
  static constexpr std::size_t retirement_bytes = std::size_t{64} << 20U;

  grammar_session(const network& grammar, const token_index& index, grammar_ending ending)
      : parser_(grammar.clone()),
        is_eager_(ending == grammar_ending::eager),
        index_(index),
        masks_(parser_, index, token_place::later, !is_eager_),
        start_(is_eager_ ? text_progress{.state = parser_.start()} : progress_at(parser_.start())) {}

  [[nodiscard]] text_progress start() const noexcept { return start_; }

  text_progress advance(text_progress from, std::string_view bytes) {
    if (bytes.empty()) return from;
    const std::scoped_lock lock(mutex_);
    if (parser_.bytes() > retirement_bytes) is_large_ = true;
    return progress_at(parser_.advance(from.state, bytes));
  }

  token_mask mask(text_progress at, token_place place) {
    const std::scoped_lock lock(mutex_);
    const parse_state state = at.is_finished ? earley_parser::dead : at.state;
    if (place == token_place::later) return masks_(state);
    if (!opening_masks_) opening_masks_.emplace(parser_, index_, place, !is_eager_);
    return (*opening_masks_)(state);
  }

  [[nodiscard]] bool is_large() const noexcept { return is_large_; }

 private:
  /// With no end token to wait for, a text that cannot go on has finished.
  [[nodiscard]] text_progress progress_at(parse_state state) const {
    const bool is_complete = parser_.is_complete(state);
    return {state, is_complete,
            is_complete && (is_eager_ || (index_.end_tokens().empty() && !parser_.can_go_on(state)))};
  }

  std::mutex mutex_;
  earley_parser parser_;
  bool is_eager_;
  token_index index_;
  mask_builder masks_;
  std::optional<mask_builder> opening_masks_;
  text_progress start_;
  std::atomic<bool> is_large_ = false;
};

/// Hands out the session in which new texts start. States are never freed one by one, so a session that has grown large
/// is left to the texts that are in it, and a server's memory stays bounded.
class session_source {
 public:
  session_source(std::shared_ptr<const network> grammar, token_index index, grammar_ending ending)
      : grammar_(std::move(grammar)), index_(std::move(index)), ending_(ending) {}

  [[nodiscard]] const token_index& index() const noexcept { return index_; }

  std::shared_ptr<grammar_session> current() {
    const std::scoped_lock lock(mutex_);
    if (!current_ || current_->is_large()) current_ = std::make_shared<grammar_session>(*grammar_, index_, ending_);
    return current_;
  }

  /// `tokens` is the index's own trie.
  std::string missing_bytes(const token_trie& tokens) {
    const std::scoped_lock lock(mutex_);
    if (!missing_bytes_) {
      const byte_set alphabet = tokens.alphabet();
      missing_bytes_ = alphabet.all() ? std::string() : missing_byte_search(*grammar_, alphabet).run();
    }
    return *missing_bytes_;
  }

 private:
  std::shared_ptr<const network> grammar_;
  token_index index_;
  grammar_ending ending_;
  std::mutex mutex_;
  std::shared_ptr<grammar_session> current_;
  std::optional<std::string> missing_bytes_;
};

/// How a matcher reaches the parser. Only its constructor names `earley_calls`, so a program that could be handed a
/// matcher but makes none, as any that calls `generate`, compiles no parser. Virtual functions would not do: GCC
/// compiles every override that it sees, in the hope of inlining it.
struct session_calls {
  std::shared_ptr<grammar_session> (*current)(session_source&);
  text_progress (*advance)(grammar_session&, text_progress from, std::string_view bytes);
  token_mask (*mask)(grammar_session&, text_progress at, token_place place);
  std::string (*missing_bytes)(session_source&, const token_trie& tokens);
};

inline constexpr session_calls earley_calls{
    [](session_source& source) { return source.current(); },
    [](grammar_session& session, text_progress from, std::string_view bytes) { return session.advance(from, bytes); },
    [](grammar_session& session, text_progress at, token_place place) { return session.mask(at, place); },
    [](session_source& source, const token_trie& tokens) { return source.missing_bytes(tokens); }};

}  // namespace gradus::detail
