#pragma once

#include <optional>
#include <string_view>

#include <gradus/generation/options/list.hpp>
#include <gradus/generation/options/merging.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION generation_options laid_over(generation_options options, generation_options defaults) {
  if (options.max_length) defaults.max_new_tokens.reset();
  if (options.min_length) defaults.min_new_tokens.reset();
  if (options.do_sample == false) {
    defaults.top_k.reset();
    defaults.temperature = defaults.top_p = defaults.min_p = defaults.typical_p = std::nullopt;
    defaults.epsilon_cutoff = defaults.eta_cutoff = std::nullopt;
  }
  if (options.num_beams == 1) {
    defaults.length_penalty.reset();
    defaults.early_stopping.reset();
  }
  detail::for_each_option([&](std::string_view /*name*/, auto member, std::string_view /*help*/) {
    if (!(options.*member)) options.*member = defaults.*member;
  });
  return options;
}

}  // namespace gradus
