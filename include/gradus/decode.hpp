#pragma once

// The light header for a loop of your own: tensors with their basic operations, `decode`, `model_from`, and the steps
// of a greedy loop. <gradus/tensor.hpp> adds the other operations, and <gradus/generation.hpp> also the other steps,
// beams, options and `generate`. Needs Boost.Hana and Thrust.

#include <gradus/generation/loop/decode.hpp>
#include <gradus/generation/loop/unfinished.hpp>
#include <gradus/generation/model/function_model.hpp>
#include <gradus/tensor/basics.hpp>
