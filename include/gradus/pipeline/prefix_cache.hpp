#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <gradus/generation/generate.hpp>

namespace gradus::detail {

/// Keeps the cache of one row from call to call, so that a prompt is read only from where it departs from that row.
template <class Model>
class prefix_cache {
 public:
  using Device = typename Model::device_type;

  generation_result generate(const Model& model, const sequences<Device>& prompt, const generation_options& options,
                             generation_hooks<Device> hooks) {
    const generation_options resolved = resolve_options(model, options);
    generation<Model, Device> call(model, resolved, std::move(hooks));
    auto input = start_with(model, prompt, resolved);
    const index_t reused = reuse(input, resolved);
    generation_result result = call.run(input);
    result.statistics.tokens_reused = reused;
    // A call that was cancelled, or a beam search, leaves no row behind. The old one then serves again.
    if (input.state.cache.rows() == 1 && !model.config().is_encoder_decoder) last_ = std::move(input);
    return result;
  }

 private:
  index_t reuse(typename Model::input& input, const generation_options& options) const {
    if (!last_ || last_->state.cache.format() != input.state.cache.format() || options.use_cache == false ||
        options.trim_logits == false) {
      return 0;
    }
    const auto& now = host_rows(input.tokens);
    const auto& before = host_rows(last_->tokens);
    const auto wanted = now[0].tokens.first(now[0].tokens.size() - 1);  // The last token must be read, for its logits.
    const auto held = before[0].tokens.first(last_->state.cache.length(0));
    const index_t common = std::mismatch(wanted.begin(), wanted.end(), held.begin(), held.end()).first - wanted.begin();
    input.state = last_->state.fork();
    input.state.truncate(std::array{common});
    return common;
  }

  std::optional<typename Model::input> last_;
};

}  // namespace gradus::detail
