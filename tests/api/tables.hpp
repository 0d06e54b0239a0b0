#pragma once

// Scores of four tokens, and models over them, that are small enough to work out by hand.

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <gradus/tokenizer.hpp>

#include "fixtures.hpp"

namespace api_0_2::tables {

using api_0_1::checkpoint, api_0_1::counter, api_0_1::id_list, api_0_1::row_list;
using floats = std::vector<float>;
using id_set = std::set<token_id>;

inline floats logs(floats row) {
  for (float& each : row) each = std::log(each);
  return row;
}

inline const floats falling{4, 3, 2, 1};
inline const floats halving = logs({0.5, 0.25, 0.15, 0.1});  // The entropy is 1.208.

/// After token i, the logits are `rows[i]`, or the only row. Token 3 ends a row.
inline auto table_model(const std::vector<floats>& rows) {
  const auto look_up = [rows](const token_matrix<cpu>& tokens) {
    floats logits;
    for (const token_id id : to_vector(tokens)) {
      const floats& row = rows[id % rows.size()];
      logits.insert(logits.end(), row.begin(), row.end());
    }
    return from_values<logit_tensor<cpu>>({tokens.sizes()[0], tokens.sizes()[1], 4}, logits);
  };
  return model_from<cpu>(look_up, special_token_ids{.eos = {3}});
}

/// After 0, token 1 is likelier than 2. But the likeliest text is 2 3, with 0.36, and 1 1 has only 0.21.
inline auto misleading_model() {
  return table_model({logs({0, 0.6, 0.4, 0}), logs({0, 0.35, 0.33, 0.32}), logs({0, 0.05, 0.05, 0.9})});
}

inline per_batch<token_id> only(token_id id) { return full<per_batch<token_id>>({1}, id); }

inline scores<> row_of(const floats& logits) { return from_values<score_matrix<>>({1, 4}, logits); }

inline floats processed(any_processor<> step, const floats& logits, const sequences<>& context = {{0}}) {
  return to_vector(step(context, row_of(logits)).dense());
}

/// The tokens of `halving` that a step leaves.
inline id_set kept(any_processor<> step) {
  id_set ids;
  for (token_id id = 0; const float value : processed(std::move(step), halving)) {
    if (std::isfinite(value)) ids.insert(id);
    ++id;
  }
  return ids;
}

/// Up to three tokens from `falling`. With no options they are 0 0 0.
inline id_list greedy_text(const std::string& options, const id_list& prompt = {2},
                           const generation_hooks<>& hooks = {}) {
  const generation_options all = laid_over(parse_options(options), {.max_new_tokens = 3});
  return generate(table_model({falling}), sequences<>{prompt}, all, hooks).sequences[0][0].ids;
}

/// 300 tokens from `halving`.
inline id_list drawn(const std::string& options) {
  id_list ids;
  const auto all = parse_options("do_sample,max_new_tokens=1,num_return_sequences=300," + options);
  const generation_result result = generate(table_model({halving}), {{0}}, all);
  for (const generated_sequence& each : result.sequences[0]) ids.push_back(each.ids[0]);
  return ids;
}

inline id_set seen(const std::string& options) {
  const id_list ids = drawn("seed=1," + options);
  return {ids.begin(), ids.end()};
}

/// Each digit is its own token, and 9 is special.
inline tokenizer digit_words() {
  return {api_0_1::digits(), [](std::string_view text, encode_options /*options*/) {
            id_list ids;
            for (const char digit : text) ids.push_back(digit - '0');
            return ids;
          }};
}

}  // namespace api_0_2::tables
