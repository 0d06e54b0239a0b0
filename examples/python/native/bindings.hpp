#pragma once

// gradus._native: the library's calls, with the GIL released. The Python files beside it add the threads and the
// arrays.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string_view>
#include <utility>
#include <vector>

#include <gradus/input.hpp>
#include <gradus/pipeline.hpp>

#include "gil.hpp"

namespace native {

namespace nb = nanobind;
using namespace nb::literals;

using without_gil = nb::call_guard<library_call>;
using token_ids = std::vector<gradus::token_id>;
using pipeline = gradus::pipeline<>;
using gradus::index_t;

/// For each place, its best tokens as (id, logprob).
using best_tokens = std::vector<std::vector<std::pair<gradus::token_id, float>>>;

inline best_tokens pairs_of(const std::vector<std::vector<gradus::token_logprob>>& places) {
  best_tokens all;
  for (const auto& best : places) {
    all.emplace_back();
    for (const auto [id, logprob] : best) all.back().emplace_back(id, logprob);
  }
  return all;
}

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind_text(nb::module_& module);
void bind_grammar(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_requests(nb::module_& module);
void bind_state(nb::module_& module);

}  // namespace native
