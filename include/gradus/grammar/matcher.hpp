#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gradus/grammar/grammar.hpp>
#include <gradus/grammar/token_index.hpp>
#include <gradus/grammar/token_mask.hpp>
#include <gradus/types/vocabulary.hpp>

namespace gradus {
namespace detail {
class grammar_session;
class session_source;
struct session_calls;
struct text_progress;
}  // namespace detail

/// What became of a token or some bytes. All but the first two leave the matcher as it was.
enum class match_status {
  ongoing,           ///< It was taken, and the text goes on.
  finished,          ///< It was taken, and the text has ended.
  rejected,          ///< No text of the grammar goes on like this.
  unknown_token,     ///< The id is outside the vocabulary, or unused.
  already_finished,  ///< The text had ended before.
};

/// Whether the status is `ongoing` or `finished`.
constexpr bool is_accepted(match_status status) noexcept {
  return status == match_status::ongoing || status == match_status::finished;
}

/// The status's name, such as `rejected`.
constexpr std::string_view to_string(match_status status) noexcept {
  switch (status) {
    case match_status::ongoing: return "ongoing";
    case match_status::finished: return "finished";
    case match_status::rejected: return "rejected";
    case match_status::unknown_token: return "unknown_token";
    case match_status::already_finished: break;
  }
  return "already_finished";
}

/// Follows one text through a grammar, and says which tokens may come next.
///
/// A copy is a fork, made in constant time. Copies share all that any of them has worked out, and may be used on
/// different threads. So to serve many requests, keep one matcher and copy it for each.
class grammar_matcher {
 public:
  /// Stands at the start of a text.
  grammar_matcher(const grammar& language, const token_index& index);

  /// A fork for what is generated after `prompt`. If no token of that stands for text, the next token opens the text,
  /// and the grammar sees it as decoding gives it there: with many tokenizers, without its leading space.
  [[nodiscard]] grammar_matcher following(std::span<const token_id> prompt) const;

  /// Takes a token: one that stands for text, or an end token where the text may end.
  [[nodiscard]] match_status accept(token_id token);

  /// Takes all of the bytes or none. They count as one step for `rollback`.
  [[nodiscard]] match_status accept_bytes(std::string_view bytes);

  /// Exactly the tokens that `accept` would take now: none once the text has finished.
  [[nodiscard]] token_mask mask() const;

  /// Sets the logits of all other tokens to minus infinity. There may be more logits than tokens, but not fewer.
  /// \throws shape_mismatch if there are fewer.
  void mask_logits(std::span<float> logits) const;

  /// Takes a token, and masks the logits for the next one if the text goes on. Otherwise they are left as they are.
  /// \throws shape_mismatch if there are fewer logits than tokens.
  [[nodiscard]] match_status update_logits(token_id token, std::span<float> logits);

  /// Whether the text so far is a whole text of the grammar.
  [[nodiscard]] bool is_complete() const noexcept;

  /// Whether the text has ended, so that nothing more is taken.
  [[nodiscard]] bool is_finished() const noexcept;

  /// How many tokens and runs of bytes were taken.
  [[nodiscard]] std::size_t steps() const noexcept;

  /// Undoes the last `count` steps.
  /// \throws out_of_range if fewer were taken.
  void rollback(std::size_t count);

  /// Goes back to the start of the text.
  void reset() noexcept { last_.reset(); }

  /// The tokens that it was made with.
  [[nodiscard]] const token_index& index() const noexcept;

  /// Empty, unless every text of the grammar needs a byte that no token holds. Then it has such bytes.
  [[nodiscard]] std::string missing_bytes() const;

 private:
  struct step;

  [[nodiscard]] detail::text_progress progress() const noexcept;
  [[nodiscard]] detail::token_place place() const noexcept;
  match_status push(detail::text_progress reached);

  const detail::session_calls* calls_;
  std::shared_ptr<detail::session_source> source_;
  std::shared_ptr<detail::grammar_session> session_;
  std::shared_ptr<const step> last_;
  std::optional<std::size_t> steps_before_opening_;
};

}  // namespace gradus

#if !defined(GRADUS_COMPILED)
#include <gradus/grammar/matcher.ipp>
#endif
