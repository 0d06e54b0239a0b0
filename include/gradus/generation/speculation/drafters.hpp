#pragma once

// Two ways to guess a row's next tokens, for `generation_hooks::draft`.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/speculation/verification.hpp>
#include <gradus/generation/steps/restrictions.hpp>

namespace gradus {

struct lookup_options {
  index_t min_match = 3;    ///< How many of the row's last tokens must have occurred before.
  index_t max_tokens = 15;  ///< The longest guess.
};

/// Guesses that the row goes on as it did where its last tokens occurred before, in the prompt or after it. A longer
/// match earns a longer guess, so a text that quotes is checked in long strides and one that does not wastes little.
class prompt_lookup {
 public:
  explicit prompt_lookup(lookup_options options = {}) : options_(options) {
    detail::valid("prompt_lookup: min_match", options.min_match, options.min_match > 0, "positive");
    detail::valid("prompt_lookup: max_tokens", options.max_tokens, options.max_tokens > 0, "positive");
  }

  template <class Device>
  std::vector<token_id> operator()(const draft_request<Device>& request) const {
    const auto& rows = detail::host_rows(request.context);
    const sequence_view row = rows[0];
    // An encoder's input is not among the decoder's tokens.
    const match best = std::max(longest_match(row.prompt, row.tokens), longest_match(row.tokens, row.tokens),
                                [](const match& a, const match& b) { return a.length < b.length; });
    if (best.length < options_.min_match) return {};
    const index_t earned = 1 + 2 * (best.length - options_.min_match);
    const index_t count = std::min({earned, options_.max_tokens, request.most, std::ssize(best.sequel)});
    return {best.sequel.begin(), best.sequel.begin() + count};
  }

 private:
  struct match {
    index_t length = 0;
    std::span<const token_id> sequel{};
  };

  /// Of equal matches the first wins, since it has the most after it.
  [[nodiscard]] match longest_match(std::span<const token_id> text, std::span<const token_id> row) const {
    constexpr std::size_t long_enough = 32;
    const auto tail = row.last(std::min(row.size(), std::max<std::size_t>(long_enough, options_.min_match)));
    match best;
    for (std::size_t end = 1; end < text.size(); ++end) {
      const auto before = text.first(end);
      const auto differs = std::mismatch(tail.rbegin(), tail.rend(), before.rbegin(), before.rend()).first;
      if (const index_t length = differs - tail.rbegin(); length > best.length) best = {length, text.subspan(end)};
    }
    return best;
  }

  lookup_options options_;
};

struct draft_options {
  index_t max_tokens = 7;        ///< The longest guess.
  double min_probability = 0.4;  ///< A guess ends after a token that the draft model itself finds less likely.
};

/// Guesses with a smaller model of the same vocabulary. It chooses through a copy of the call's own steps, so it obeys
/// the same penalties and grammar, and samples with the same noise. A copy of it starts with an empty cache.
template <class Model, known_device Device = cpu>
class draft_model {
 public:
  explicit draft_model(Model model, draft_options options = {}) : model_(std::move(model)), options_(options) {
    static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
    detail::valid("draft_model: max_tokens", options.max_tokens, options.max_tokens > 0, "positive");
    detail::valid("draft_model: min_probability", options.min_probability,
                  options.min_probability >= 0 && options.min_probability <= 1, "between 0 and 1");
  }
  draft_model(const draft_model& other) : model_(other.model_), options_(other.options_) {}
  draft_model(draft_model&&) noexcept = default;
  draft_model& operator=(const draft_model&) = delete;
  draft_model& operator=(draft_model&&) = delete;
  ~draft_model() = default;

  std::vector<token_id> operator()(const draft_request<Device>& request) {
    const auto& rows = detail::host_rows(request.context);
    const sequence_view row = rows[0];
    if (!can_read(row.prompt) || !can_read(row.tokens)) return {};
    catch_up(request.context, row.generated);

    const index_t room = detail::longest_row(model_) - input_->tokens.length(0);
    const index_t most = std::min({request.most, options_.max_tokens, room});
    any_selector<Device> choose = request.choose;
    std::vector<token_id> guess;
    while (std::ssize(guess) < most) {
      const std::optional<choice> next = draw(choose);
      if (!next) break;
      guess.push_back(next->id);
      if (next->probability < options_.min_probability) break;
      if (std::find(request.eos.begin(), request.eos.end(), next->id) != request.eos.end()) break;
    }
    return guess;
  }

 private:
  struct choice {
    token_id id;
    float probability;
  };

  [[nodiscard]] bool can_read(std::span<const token_id> ids) const {
    return std::ssize(ids) < detail::longest_row(model_) &&
           std::all_of(ids.begin(), ids.end(), [&](token_id id) { return id < detail::vocabulary_bound(model_); });
  }

  /// Forgets what was guessed wrongly, and takes on the tokens that were chosen instead.
  void catch_up(const sequences<Device>& context, std::span<const token_id> generated) {
    if (!input_) input_.emplace(model_.start(context.prompts()));
    sequences<Device>& tokens = input_->tokens;
    const auto& rows = detail::host_rows(tokens);
    const auto own = rows[0].generated;
    const index_t wrong = own.end() - std::mismatch(own.begin(), own.end(), generated.begin(), generated.end()).first;
    const index_t right = tokens.length(0) - wrong;
    tokens.truncate(std::array{right});
    detail::append_all(tokens, generated.subspan(tokens.generated_count(0)));
    detail::rewind(model_, *input_, std::array{std::min(right, tokens.length(0) - 1)});
  }

  /// Gives nothing where the steps fail, as when a guess leads a grammar into a dead end. If the row itself ever gets
  /// there, the call's own steps report it.
  std::optional<choice> draw(any_selector<Device>& choose) {
    auto output = model_(std::move(*input_));
    input_ = {std::move(output.tokens), std::move(output.state)};
    const scores<Device> logits(output.logits);
    try {
      const detail::fault_scope faults(Device::id);
      const per_batch<token_id, Device> token = choose(input_->tokens, logits);
      const choice next{detail::on_host(token).front(),
                        std::exp(detail::on_host(log_probabilities(logits, token)).front())};
      input_->tokens.append(token);
      choose.accept(input_->tokens);
      return next;
    } catch (const failure&) {
      return std::nullopt;
    }
  }

  Model model_;
  draft_options options_;
  std::optional<input_of<Model, Device>> input_;
};

/// A model that names its device, as the built-in ones do, need not be told it.
template <class Model>
  requires known_device<typename Model::device_type>
draft_model(Model, draft_options = {}) -> draft_model<Model, typename Model::device_type>;

}  // namespace gradus
