#pragma once

#include <optional>
#include <utility>

#include <gradus/generation/loop/generation.hpp>
#include <gradus/generation/loop/resumption.hpp>

namespace gradus::detail {

/// Keeps the cache of one row from call to call, so that a prompt is read only from where it departs from that row.
template <class Device>
class prefix_cache {
 public:
  prefix_cache() = default;

  // A copy starts empty, since a state need not be copyable.
  prefix_cache(const prefix_cache& /*other*/) {}
  prefix_cache(prefix_cache&&) noexcept = default;
  prefix_cache& operator=(prefix_cache other) noexcept {
    last_ = std::move(other.last_);
    format_ = other.format_;
    return *this;
  }
  ~prefix_cache() = default;

  generation_result generate(const erased_model<Device>& model, const sequences<Device>& prompt,
                             const generation_options& options, generation_hooks<Device> hooks) {
    const generation_options resolved = resolve_options(model, options);
    generation<Device> call(model, prompt, resolved, std::move(hooks));
    auto& input = call.input();
    const index_t reused = reuse(model, input, resolved);
    generation_result result = call.run();
    result.statistics.tokens_reused = reused;
    // A call that was cancelled inside the model leaves no row behind, and a beam search several. The old one then
    // serves again.
    if (input.tokens.size() == 1 && result.statistics.iterations > 0 && !model.traits.has_encoder) {
      last_ = std::move(input);
      format_ = cache_format_of(resolved);
    }
    return result;
  }

 private:
  index_t reuse(const erased_model<Device>& model, erased_input<Device>& input,
                const generation_options& options) const {
    if (!model.traits.resumes || !last_ || format_ != cache_format_of(options) || !may_resume(options)) return 0;
    const auto& now = host_rows(input.tokens);
    const auto& before = host_rows(last_->tokens);
    const index_t common = resumable_length(now[0].tokens, before[0].tokens.first(before.length(0) - 1));
    if (common > 0) input.state = model.prefix_of(*last_->state, common);
    return common;
  }

  std::optional<erased_input<Device>> last_;  ///< The model has read all of its row but the last token.
  cache_format format_ = cache_format::f32;
};

}  // namespace gradus::detail
