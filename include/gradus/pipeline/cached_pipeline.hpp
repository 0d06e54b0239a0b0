#pragma once

#include <utility>
#include <vector>

#include <gradus/pipeline/pipeline.hpp>

namespace gradus {

/// A pipeline that keeps the cache of its last call, as a `conversation` does, for prompts that you put together
/// yourself. It serves one call at a time. A copy starts with no cache.
template <class Model = auto_model<>>
class cached_pipeline {
 public:
  /// Starts with no cache.
  explicit cached_pipeline(pipeline<Model> speaker) : pipeline_(std::move(speaker)) {}

  /// Generates as `pipeline::generate_from_ids` does for one prompt, and fails as that does. It reads only the tokens
  /// past those that `prompt` shares with the last call's prompt and first sequence.
  text_result complete(const std::vector<token_id>& prompt, const generation_options& options = {},
                       const typename pipeline<Model>::hooks_type& hooks = {}) {
    return pipeline_.core_.complete(pipeline_.erased(), {prompt}, options, hooks, &cache_);
  }

 private:
  pipeline<Model> pipeline_;
  detail::prefix_cache<detail::device_of_model<Model>> cache_;
};

}  // namespace gradus
