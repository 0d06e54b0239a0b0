#pragma once

// Generation as lazy ranges. Needs range-v3, which nvcc cannot compile: include this in host files only.

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include <range/v3/view/all.hpp>
#include <range/v3/view/facade.hpp>
#include <range/v3/view/generate.hpp>
#include <range/v3/view/take_while.hpp>
#include <range/v3/view/transform.hpp>
#include <range/v3/view/view.hpp>

#include <gradus/generation.hpp>

namespace gradus {
namespace detail {
namespace exposed {

/// What `token_stream` gives: a single-pass view of `token_id`, with `begin()` and `end()`. Copies share one stream.
template <class Model, class Selector, known_device Device>
class token_range : public ranges::view_facade<token_range<Model, Selector, Device>, ranges::unknown> {
 public:
  token_range() = default;

  /// \private
  token_range(Model model, const sequences<Device>& prompt, Selector select, any_stop<Device> stop) {
    if (prompt.size() != 1) {
      detail::fail(failure_code::invalid_argument, "token_stream: takes one prompt, but ", prompt.size(), " are given");
    }
    auto input = model.start(prompt);
    any_stop<Device> stops = stop_at_eos(special_token_ids(model.special_tokens()).eos);
    stops |= std::move(stop);
    stops |= stop_at_position_limit(model);
    loop_ = std::make_shared<loop>(
        loop{std::move(model), std::move(input), chain<Selector>(std::move(select)), std::move(stops)});
    loop_->select.start(loop_->input.tokens);
    loop_->stop.start(loop_->input.tokens);
  }

 private:
  friend ranges::range_access;

  /// Shared by copies of the range, as the stream is by copies of an `istream_view`.
  struct loop {
    Model model;
    input_of<Model, Device> input;
    chain<Selector> select;
    any_stop<Device> stop;
    std::optional<token_id> current{};
    index_t skipped = 0;  ///< Tokens that were passed over unread, and are made only if a later one is wanted.
    bool ended = false;

    token_id step() {
      auto output = model(std::move(input));
      const per_batch<token_id, Device> next = select(output.tokens, output.logits);
      input = {std::move(output.tokens), std::move(output.state)};
      ended = to<cpu>(append_and_check_stops(input.tokens, next, stop, select))(0) != 0;
      return to<cpu>(next)(0);
    }

    void catch_up() {
      for (; skipped > 0 && !ended; --skipped) step();
    }
  };

  [[nodiscard]] token_id read() const {
    loop_->catch_up();
    if (!loop_->current) loop_->current = loop_->step();
    return *loop_->current;
  }

  void next() {
    if (!std::exchange(loop_->current, std::nullopt)) ++loop_->skipped;
  }

  [[nodiscard]] bool equal(ranges::default_sentinel_t /*end*/) const {
    loop_->catch_up();
    return loop_->ended && !loop_->current;
  }

  std::shared_ptr<loop> loop_;
};

/// What `generation_stream` gives: a single-pass view of `streamed_token`, with `begin()` and `end()`.
template <class Model, known_device Device>
class generation_range : public ranges::view_facade<generation_range<Model, Device>, ranges::unknown> {
 public:
  generation_range() = default;

  /// \private
  generation_range(Model model, const sequences<Device>& prompts, const generation_options& options,
                   generation_hooks<Device> hooks)
      : call_(std::make_shared<call>(std::move(model), prompts, options, std::move(hooks))) {}

 private:
  friend ranges::range_access;

  /// It stays where it is, since each member refers to those before it.
  struct call {
    const Model model;
    const erased_as<Model, Device> erased{model};
    std::deque<streamed_token> tokens{};
    generation<Device> loop;

    call(Model own, const sequences<Device>& prompts, const generation_options& options, generation_hooks<Device> hooks)
        : model(std::move(own)),
          loop(erased, prompts,
               plan_generation<erased_model<Device>>(erased, prompts, options, listening(std::move(hooks)))) {}

    generation_hooks<Device> listening(generation_hooks<Device> hooks) {
      hooks.on_token = [this, also = std::move(hooks.on_token)](const streamed_token& token) {
        tokens.push_back(token);
        if (also) also(token);
      };
      return hooks;
    }

    bool has_token() {
      while (tokens.empty() && !loop.done()) loop.step();
      if (tokens.empty()) std::ignore = loop.result();  // After an interruption, this settles the best sequence.
      return !tokens.empty();
    }
  };

  [[nodiscard]] streamed_token read() const {
    call_->has_token();
    return call_->tokens.at(0);
  }

  void next() {
    if (call_->has_token()) call_->tokens.pop_front();
  }

  [[nodiscard]] bool equal(ranges::default_sentinel_t /*end*/) const { return !call_->has_token(); }

  std::shared_ptr<call> call_;
};

}  // namespace exposed

/// It stays where it is, since its iterator may refer to its range.
template <class Tokens, class Decoder>
class chunk_reader {
 public:
  chunk_reader(Tokens tokens, Decoder decoder) : tokens_(std::move(tokens)), decoder_(std::move(decoder)) {}

  /// Empty only at the end.
  std::string next() {
    std::string chunk;
    while (chunk.empty() && !ended_) {
      place_ ? ++*place_ : place_.emplace(ranges::begin(tokens_));
      ended_ = *place_ == ranges::end(tokens_);
      chunk = ended_ ? decoder_.finish() : decoder_.push(**place_);
    }
    return chunk;
  }

 private:
  Tokens tokens_;
  Decoder decoder_;
  std::optional<ranges::iterator_t<Tokens>> place_;
  bool ended_ = false;
};

}  // namespace detail

/// The tokens that a model generates for one prompt, as a single-pass range. The model runs only when a token is
/// read, so `ranges::views::take` bounds the work. The range ends after an end token, at the model's position limit, or
/// when `stop` says so.
/// \throws invalid_argument unless there is exactly one prompt, with tokens.
template <class Model, class Device = detail::device_of_model<Model>, class Selector = greedy>
auto token_stream(Model model, const sequences<Device>& prompt, Selector select = {},
                  std::type_identity_t<any_stop<Device>> stop = {}) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  static_assert(sizeof(detail::unless<selector<Selector, Device>, not_a_selector<Selector>>));
  return detail::exposed::token_range<Model, Selector, Device>(std::move(model), prompt, std::move(select),
                                                               std::move(stop));
}

/// What `generate` would give to `on_token`, as a single-pass range. The model runs only while no token is waiting. It
/// fails as `generate` does.
template <class Model, class Device = detail::device_of_model<Model>>
auto generation_stream(Model model, const sequences<Device>& prompts, const generation_options& options = {},
                       std::type_identity_t<generation_hooks<Device>> hooks = {}) {
  static_assert(sizeof(detail::unless<language_model<Model, Device>, not_a_model<Model>>));
  return detail::exposed::generation_range<Model, Device>(std::move(model), prompts, options, std::move(hooks));
}

/// Turns a range of tokens into one of text: `tokens | decoded_by(stream_decoder(words, prompt))`. No chunk is empty,
/// and the last has what the decoder held back. A token is pushed once, however often its chunk is read.
template <class Decoder>
auto decoded_by(Decoder decoder) {
  return ranges::make_view_closure([decoder = std::move(decoder)]<class Tokens>(Tokens&& tokens) {
    const auto reader = std::make_shared<detail::chunk_reader<ranges::views::all_t<Tokens>, Decoder>>(
        ranges::views::all(std::forward<Tokens>(tokens)), decoder);
    // `generate` lets a reader move its chunk away, and the empty rest would pass for the end. So each gets a copy.
    return ranges::views::generate([reader] { return reader->next(); }) |
           ranges::views::take_while([](const std::string& chunk) { return !chunk.empty(); }) |
           ranges::views::transform([](const std::string& chunk) { return chunk; });
  });
}

}  // namespace gradus
