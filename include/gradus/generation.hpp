#pragma once

// Decoding steps, and `generate` and `score`, which are made of them. Needs Boost.Hana and Thrust.

#include <gradus/decode.hpp>
#include <gradus/generation/generate.hpp>
#include <gradus/generation/loop/advance.hpp>
#include <gradus/generation/loop/generation.hpp>
#include <gradus/generation/model/combine.hpp>
#include <gradus/generation/options/parsing.hpp>
#include <gradus/generation/score.hpp>
#include <gradus/generation/speculation/draft_model.hpp>
#include <gradus/generation/speculation/prompt_lookup.hpp>
#include <gradus/generation/steps/any_step.hpp>
#include <gradus/generation/steps/filters.hpp>
#include <gradus/generation/steps/penalties.hpp>
#include <gradus/generation/steps/per_row.hpp>
#include <gradus/generation/steps/restrictions.hpp>
#include <gradus/generation/steps/selectors.hpp>
#include <gradus/generation/steps/stops.hpp>
#include <gradus/generation/steps/torch_sample.hpp>
#include <gradus/generation/strategies/beam_search.hpp>
#include <gradus/generation/strategies/particle_search.hpp>
#include <gradus/tensor.hpp>
