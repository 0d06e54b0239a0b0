#pragma once

#include <array>
#include <optional>
#include <utility>

#include <gradus/generation/generate.hpp>
#include <gradus/generation/loop/resumption.hpp>

namespace gradus::detail {

/// Keeps the cache of one row from call to call, so that a prompt is read only from where it departs from that row.
template <class Model>
class prefix_cache {
 public:
  using Device = device_of_model<Model>;
  using input_type = input_of<Model, Device>;

  generation_result generate(const Model& model, const sequences<Device>& prompt, const generation_options& options,
                             generation_hooks<Device> hooks) {
    const generation_options resolved = resolve_options(model, options);
    generation<Model, Device> call(model, prompt, resolved, std::move(hooks));
    auto& input = call.input();
    const index_t reused = reuse(input, resolved);
    generation_result result = call.run();
    result.statistics.tokens_reused = reused;
    // A call that was cancelled inside the model leaves no row behind, and a beam search several. The old one then
    // serves again.
    if (input.tokens.size() == 1 && result.statistics.iterations > 0 && !has_encoder(model)) {
      last_ = std::move(input);
      format_ = cache_format_of(resolved);
    }
    return result;
  }

 private:
  index_t reuse(input_type& input, const generation_options& options) const {
    if constexpr (resumable_state<decltype(input.state)>) {
      if (!last_ || format_ != cache_format_of(options) || !may_resume(options)) return 0;
      const auto& now = host_rows(input.tokens);
      const auto& before = host_rows(last_->tokens);
      const index_t common = resumable_length(now[0].tokens, before[0].tokens.first(before.length(0) - 1));
      if (common == 0) return 0;
      input.state = last_->state.fork();
      input.state.truncate(std::array{common});
      return common;
    } else {
      return 0;
    }
  }

  std::optional<input_type> last_;  ///< The model has read all of its row but the last token.
  cache_format format_ = cache_format::f32;
};

}  // namespace gradus::detail
