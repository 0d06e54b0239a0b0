#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <gradus/generation/model/adaptor.hpp>
#include <gradus/generation/speculation/drafter.hpp>
#include <gradus/generation/strategies/token_by_token.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

/// How far a `draft_model` guesses.
struct draft_options {
  index_t max_tokens = 7;        ///< The longest guess.
  double min_probability = 0.4;  ///< A guess ends after a token that the draft model itself finds less likely.
};

namespace detail {

/// The row of a `draft_model`, with that model's cache.
template <class Device>
class draft_row {
 public:
  std::vector<token_id> guess(const erased_model<Device>& model, const draft_options& options,
                              const draft_request<Device>& request);

 private:
  struct choice {
    token_id id;
    float probability;
  };

  void catch_up(const erased_model<Device>& model, const sequences<Device>& context,
                std::span<const token_id> generated);
  std::optional<choice> draw(const erased_model<Device>& model, token_by_token<Device>& search,
                             const hidden_request& hidden);

  std::optional<erased_input<Device>> input_;
};

template <class Device>
std::vector<token_id> draft_row<Device>::guess(const erased_model<Device>& model, const draft_options& options,
                                               const draft_request<Device>& request) {
  const auto can_read = [&](std::span<const token_id> ids) {
    return std::ssize(ids) < model.traits.longest_row &&
           std::all_of(ids.begin(), ids.end(), [&](token_id id) { return id < model.traits.vocabulary_bound; });
  };
  const auto& rows = host_rows(request.context);
  const sequence_view row = rows[0];
  if (!can_read(row.prompt) || !can_read(row.tokens)) return {};
  catch_up(model, request.context, row.generated);

  const index_t room = model.traits.longest_row - input_->tokens.length(0);
  const index_t most = std::min({request.most, options.max_tokens, room});
  token_by_token<Device> search({.selector = request.choose});
  std::vector<token_id> guessed;
  while (std::ssize(guessed) < most) {
    const std::optional<choice> next = draw(model, search, request.hidden);
    if (!next) break;
    guessed.push_back(next->id);
    if (next->probability < options.min_probability) break;
    if (std::find(request.eos.begin(), request.eos.end(), next->id) != request.eos.end()) break;
  }
  return guessed;
}

/// Forgets what was guessed wrongly, and takes on the tokens that were chosen instead.
template <class Device>
void draft_row<Device>::catch_up(const erased_model<Device>& model, const sequences<Device>& context,
                                 std::span<const token_id> generated) {
  if (!input_) input_.emplace(model.start(context.prompts(), {}));
  sequences<Device>& tokens = input_->tokens;
  const auto& rows = host_rows(tokens);
  const auto own = rows[0].generated;
  const index_t wrong = own.end() - std::mismatch(own.begin(), own.end(), generated.begin(), generated.end()).first;
  const index_t right = tokens.length(0) - wrong;
  tokens.truncate(std::array{right});
  append_all(tokens, generated.subspan(tokens.generated_count(0)));
  input_->state.truncate(std::array{std::min(right, tokens.length(0) - 1)});
}

/// Gives nothing where the steps fail, as when a guess leads a grammar into a dead end. If the row itself ever gets
/// there, the call's own steps report it.
template <class Device>
auto draft_row<Device>::draw(const erased_model<Device>& model, token_by_token<Device>& search,
                             const hidden_request& hidden) -> std::optional<choice> {
  auto output = model(std::move(*input_), keeping(hidden));
  try {
    const fault_scope faults(Device::id);
    const continuation<Device> next = search(output.tokens, scores_of(model, output));
    const choice drawn{on_host(next.tokens).front(), std::exp(on_host(next.logprobs).front())};
    input_ = output_to_input(model, std::move(output), next);
    return drawn;
  } catch (const failure&) {
    *input_ = {std::move(output.tokens), std::move(output.state)};
    return std::nullopt;
  }
}

GRADUS_COMPILED_CLASS(draft_row)

}  // namespace detail

/// A drafter that guesses with a smaller model of the same vocabulary. It chooses through a copy of the call's own
/// steps, so it obeys the same penalties and grammar, and samples with the same noise.
template <class Model, known_device Device = cpu>
class draft_model {
 public:
  /// From the smaller model.
  /// \throws invalid_argument if `max_tokens` is not positive, or `min_probability` is not between 0 and 1.
  explicit draft_model(Model model, draft_options options = {}) : model_(std::move(model)), options_(options) {
    static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
    detail::valid("draft_model: max_tokens", options.max_tokens, options.max_tokens > 0, "positive");
    detail::valid("draft_model: min_probability", options.min_probability,
                  options.min_probability >= 0 && options.min_probability <= 1, "between 0 and 1");
  }

  /// A copy starts with an empty cache.
  draft_model(const draft_model& other) : model_(other.model_), options_(other.options_) {}
  draft_model(draft_model&&) noexcept = default;
  draft_model& operator=(const draft_model&) = delete;
  draft_model& operator=(draft_model&&) = delete;
  ~draft_model() = default;

  /// The guess for a row.
  std::vector<token_id> operator()(const draft_request<Device>& request) {
    if constexpr (language_model<Model, Device>)
      return row_.guess(detail::erased_as<Model, Device>(model_), options_, request);
    return {};
  }

 private:
  Model model_;
  draft_options options_;
  detail::draft_row<Device> row_;
};

/// A model that names its device, as the built-in ones do, need not be told it.
template <class Model>
  requires known_device<typename Model::device_type>
draft_model(Model, draft_options = {}) -> draft_model<Model, typename Model::device_type>;

}  // namespace gradus
