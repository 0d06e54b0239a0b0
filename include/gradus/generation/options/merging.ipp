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
    if (!defaults.penalty_alpha) defaults.top_k.reset();
    defaults.temperature = defaults.top_p = defaults.min_p = defaults.typical_p = std::nullopt;
    defaults.epsilon_cutoff = defaults.eta_cutoff = defaults.top_n_sigma = defaults.xtc_probability = std::nullopt;
  }
  if (options.num_beams == 1) {
    defaults.length_penalty.reset();
    defaults.early_stopping.reset();
    defaults.num_beam_groups.reset();
    defaults.diversity_penalty.reset();
  }
  detail::for_each_option([&](std::string_view /*name*/, auto member, std::string_view /*help*/) {
    if (!(options.*member)) options.*member = defaults.*member;
  });
  return options;
}

}  // namespace gradus
