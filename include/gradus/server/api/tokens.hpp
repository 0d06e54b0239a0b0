#pragma once

// GET /tokenizer_info, POST /tokenize and POST /detokenize, for clients that have no tokenizer of their own.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <gradus/server/api/generation.hpp>

namespace gradus::detail::api {

inline void refuse_other_fields(fields body, const server_options& options) {
  check_model_name(body.text("model"), options);
  if (const json others = std::move(body).rest(); !others.empty())
    reject(others.begin().key(), "is no field of this route");
}

inline json tokenizer_info(const model_facts& model) {
  const vocabulary& pieces = model.words.vocabulary();
  const std::vector<token_id> lead = model.words.encode("");
  const bool has_start = !lead.empty() && std::ranges::count(model.special.eos, lead[0]) == 0;
  return {{"eos_token", model.special.eos.empty() ? json() : json(pieces[model.special.eos[0]])},
          {"bos_token", has_start ? json(pieces[lead[0]]) : json()},
          {"pad_token", pieces[model.special.pad]}};
}

inline void tokenize(const context& shared, fields body, exchange& reply) {
  const std::string text = body.required("prompt", &fields::text);
  const encode_options options{.add_special_tokens = body.flag("add_special_tokens").value_or(true)};
  refuse_other_fields(std::move(body), shared.options);
  const std::vector<token_id> ids = shared.model.facts.words.encode(text, options);
  reply.send(json_response({{"tokens", ids}, {"count", ids.size()}}));
}

inline void detokenize(const context& shared, fields body, exchange& reply) {
  const tokenizer& words = shared.model.facts.words;
  const std::vector<token_id> ids = token_ids_in(body.take("tokens"), "tokens", words.vocabulary());
  refuse_other_fields(std::move(body), shared.options);
  reply.send(json_response({{"prompt", words.decode(ids)}}));
}

}  // namespace gradus::detail::api
