#pragma once

// From a request's fields to the library's options.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gradus/generation/options/merging.hpp>
#include <gradus/generation/options/parsing.hpp>
#include <gradus/generation/options/resolution.hpp>
#include <gradus/generation/options/values.hpp>
#include <gradus/server/api/fields.hpp>
#include <gradus/text/reply/options.hpp>

namespace gradus::detail::api {

inline constexpr index_t max_top_logprobs = 20;

/// They decide what a request costs the others, so they are for whoever runs the server.
inline constexpr auto engine_options =
    std::to_array<std::string_view>({"threads", "use_cache", "kv_cache_fp8", "kv_cache_f16", "trim_logits",
                                     "static_shapes", "bucket_width", "reuse_cache", "use_graphs", "limit_graphs"});

/// Each token is compared with all of them, so they are few and short.
inline std::optional<std::vector<std::string>> take_strings(fields& body, const std::string& name) {
  constexpr std::size_t most = 64;
  constexpr std::size_t longest = 1024;
  const json given = body.take(name);
  if (given.is_null()) return std::nullopt;
  std::vector<std::string> strings;
  for (const json& each : given.is_array() ? given : json::array({given})) {
    if (!each.is_string() || given.size() > most || each.get_ref<const std::string&>().size() > longest)
      reject(name, "must be a string, or a list of up to ", most, ", each of at most ", longest, " bytes");
    if (!each.get_ref<const std::string&>().empty()) strings.push_back(each.get<std::string>());
  }
  return strings;
}

inline std::optional<std::vector<biased_sequence>> take_logit_bias(fields& body) {
  std::vector<biased_sequence> biases;
  const json given = body.object("logit_bias").rest();
  for (const auto& member : given.items()) {
    token_id id = 0;
    if (!read_value(member.key(), id) || !member.value().is_number())
      reject("logit_bias", "must map token ids to numbers");
    biases.push_back({{id}, member.value().get<double>()});
  }
  return biases.empty() ? std::nullopt : std::optional(std::move(biases));
}

/// `value` is the API's form of an option, which a request may also give under the library's name.
template <class Value>
void set_once(std::optional<Value>& option, std::optional<Value> value, const std::string& name, const char* other) {
  if (option && value) reject(name, "does not go with ", other, ", which means the same");
  if (value) option = std::move(value);
}

/// Takes all that is left of a request. Whatever is not the API's must be one of the library's options.
inline generation_options take_options(fields body) {
  for (const char* bookkeeping : {"user", "store", "metadata", "service_tier", "safety_identifier", "prompt_cache_key",
                                  "prompt_cache_options", "prompt_cache_retention"})
    body.take(bookkeeping);
  const auto copies = body.integer("n", 1);
  const auto ignores_end = body.flag("ignore_eos");  // Load generators mean by it what vLLM does.
  auto stops = take_strings(body, "stop");
  auto biases = take_logit_bias(body);

  generation_options options{.stop_strings = take_strings(body, "stop_strings"),
                             .dry_sequence_breakers = take_strings(body, "dry_sequence_breakers")};
  if (const json seed = body.take("seed"); !seed.is_null()) {
    if (!seed.is_number_integer()) reject("seed", "must be an integer");
    options.seed = seed.get<std::uint64_t>();
  }
  const json others = std::move(body).rest();
  for (const auto& member : others.items()) {
    const std::string& name = member.key();
    if (name == "top_logprobs") reject(name, "has no effect here");
    if (std::ranges::count(engine_options, name) > 0) reject(name, "tunes the engine, which a request cannot do");
    if (!set_option(options, name, "", text_of(member.value())))
      reject(name, "is neither a field of this route that gradus supports, nor one of its options");
  }
  set_once(options.num_return_sequences, copies, "n", "num_return_sequences");
  set_once(options.ignore_eos_token, ignores_end, "ignore_eos", "ignore_eos_token");
  set_once(options.stop_strings, std::move(stops), "stop", "stop_strings");
  set_once(options.sequence_bias, std::move(biases), "logit_bias", "sequence_bias");
  // What a request asks for decides whether it samples, before any default does.
  const bool searches = options.num_beams > 1 || options.penalty_alpha > 0;
  if (!options.do_sample && (searches || options.temperature > 0)) options.do_sample = !searches;
  return options;
}

/// The API samples among all tokens unless it is told otherwise, where the library would be greedy.
inline generation_options with_api_defaults(generation_options options, const generation_options& of_model,
                                            index_t usual_length) {
  const generation_options all = laid_over(options, of_model);
  if (!options.max_new_tokens && !options.max_length) options.max_new_tokens = usual_length;
  if (!options.do_sample.value_or(all.num_beams.value_or(1) <= 1 && all.penalty_alpha.value_or(0) <= 0)) return options;
  options.do_sample = true;
  options.top_k = all.top_k.value_or(0);
  if (all.temperature == 0.0 && all.num_return_sequences > 1) {  // Only sampling gives several, here all alike.
    options.temperature = 1;
    options.top_k = 1;
  }
  if (!all.seed) options.seed = std::random_device{}();
  return options;
}

/// The rows of the batch that one prompt takes.
inline index_t rows_of(const generation_options& all) {
  return std::max(
      {all.num_beams.value_or(1), all.num_return_sequences.value_or(1), contrasts(all) ? all.top_k.value_or(50) : 1});
}

inline json take_schema(fields& body) {
  fields format = body.object("response_format");
  const std::string type = format.text("type").value_or("text");
  if (type == "text") return {};
  if (type == "json_object") {
    json schema = format.take("schema");
    return schema.is_null() ? json{{"type", "object"}} : schema;
  }
  if (type != "json_schema") reject("response_format.type", "must be text, json_object or json_schema");
  json schema = format.object("json_schema").take("schema");
  if (!schema.is_object()) reject("response_format.json_schema.schema", "must be a JSON object");
  return schema;
}

inline reply_options take_reply_options(fields& body) {
  reply_options options{.tools = body.take("tools"),
                        .parallel_tool_calls = body.flag("parallel_tool_calls").value_or(true),
                        .json_schema = take_schema(body),
                        .thinking_budget = body.integer("thinking_budget", 0)};
  if (json choice = body.take("tool_choice"); choice.is_object()) {
    fields named(std::move(choice), "tool_choice", "tool_choice.");
    if (named.text("type").value_or("function") != "function") reject("tool_choice.type", "must be function");
    options.tool_name = named.object("function").required("name", &fields::text);
    options.tool_choice = tool_choice::required;
    options.parallel_tool_calls = false;
  } else if (choice == "required" || choice == "none") {
    options.tool_choice = choice == "none" ? tool_choice::none : tool_choice::required;
  } else if (!choice.is_null() && choice != "auto") {
    reject("tool_choice", "must be none, auto, required or a function");
  }
  return options;
}

}  // namespace gradus::detail::api
