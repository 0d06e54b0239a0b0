#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cli {

enum class input_format { text, jsonl, json, csv };

/// What is not given is the library's default.
struct serving_arguments {
  std::optional<std::string> name, host, api_key, chat_template;
  std::optional<std::uint16_t> port;
  std::vector<std::string> allowed_origins, allowed_hosts;
  std::optional<std::int64_t> max_body_bytes, max_connections, max_choices, max_queued;
  std::optional<double> idle_seconds;
  std::optional<bool> forced_text;
};

struct packing_arguments {
  std::string weights = "q4";
  std::string output;
  std::optional<std::int64_t> calibration_samples;
};

struct arguments {
  std::string model;
  std::string revision = "main";
  std::string device = "cpu";
  std::string weights = "stored";
  std::string activations = "f32";
  std::string adapter;
  int threads = 0;
  std::string options;
  bool stats = false;

  std::vector<std::string> prompts;
  std::optional<std::string> input;
  std::optional<input_format> format;
  bool chat = false;
  std::optional<bool> plain_content;
  bool json = false;
  std::size_t batch_size = 16;
  std::size_t skip = 0;
  bool progress = false;
  std::optional<std::int64_t> cache_megabytes;

  std::optional<std::string> draft;
  bool lookup = false;
  std::int64_t gguf_cache_tokens = 8192;

  std::optional<std::string> system;
  std::optional<std::int64_t> max_context_length;
  bool no_history = false;

  std::optional<std::string> kbnf, gbnf, json_schema, regex;
  std::optional<bool> strict_schema;

  serving_arguments serving;
  packing_arguments packing;
};

enum exit_status : int { success = 0, failed = 1, misused = 2, interrupted = 130 };

exit_status generate(const arguments& given);
exit_status chat(const arguments& given);
exit_status serve(const arguments& given);
exit_status pack(const arguments& given);
exit_status score(const arguments& given);
exit_status tokenize(const arguments& given);
exit_status match(const arguments& given);
std::string option_help();

/// The whole program. `generator` carries out the command `generate`.
int run(int argc, char** argv, exit_status (*generator)(const arguments&));

}  // namespace cli
