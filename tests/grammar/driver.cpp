// Lets the Python tests and the benchmark drive the engine: a JSON request a line in, a JSON reply a line out.
// All timing is done here, so that no figure holds the cost of the pipe.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <gradus/grammar.hpp>

namespace {

using namespace gradus;
using nlohmann::json;

class stopwatch {
 public:
  /// The microseconds since the last call.
  double lap() {
    const auto previous = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double, std::micro>(last_ - previous).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// Tokens come in hexadecimal, since many are not valid UTF-8.
token_index read_vocabulary(const json& request) {
  std::vector<std::string> pieces;
  for (const std::string& hex : request.at("vocabulary").get<std::vector<std::string>>()) {
    std::string& piece = pieces.emplace_back();
    for (std::size_t i = 0; i < hex.size(); i += 2)
      piece += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return token_index(vocabulary(std::move(pieces)), request.at("end_tokens").get<std::vector<token_id>>());
}

grammar compile(const std::string& language, const std::string& text) {
  if (language == "strict_schema") return grammar::json_schema(text, {.strict_schema = true});
  if (language == "kbnf") return grammar::kbnf(text);
  if (language == "gbnf") return grammar::gbnf(text);
  return language == "regex" ? grammar::regex(text) : grammar::json_schema(text);
}

/// Feeds tokens through the masks, and times each mask together with the token that follows it.
json follow(grammar_matcher matcher, const std::vector<token_id>& tokens, std::vector<std::uint32_t>& bits) {
  std::vector<double> times;
  times.reserve(tokens.size());
  bool is_allowed = true;
  const std::clock_t start = std::clock();
  stopwatch watch;
  for (const token_id token : tokens) {
    matcher.mask().write(bits);
    is_allowed = (bits[static_cast<std::size_t>(token) / 32] >> static_cast<unsigned>(token) % 32 & 1U) != 0;
    if (!is_allowed || !is_accepted(matcher.accept(token))) break;
    times.push_back(watch.lap());
  }
  const double cpu_us = 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return {{"accepted", times.size() == tokens.size() && matcher.is_complete()}, {"mask_us", times}, {"cpu_us", cpu_us}};
}

/// Picks allowed tokens at random until the text finishes. With time it leans towards tokens that close something.
json walk(grammar_matcher matcher, std::mt19937& random, std::size_t max_tokens, bool keeps_masks) {
  const vocabulary& tokens = matcher.index().vocabulary();
  std::vector<token_id> path;
  json masks = json::array();
  while (!matcher.is_finished() && path.size() < max_tokens) {
    const std::vector<token_id> allowed = matcher.mask().allowed_ids();
    if (allowed.empty()) return {{"outcome", "dead end"}, {"tokens", path}};
    if (keeps_masks) masks.push_back(allowed);
    std::vector<token_id> closers;
    for (const token_id id : allowed) {
      if (tokens[id].empty() || tokens[id].find_first_of("\"]},") != std::string_view::npos) closers.push_back(id);
    }
    const bool closes = !closers.empty() && random() % 200 < 20 + path.size() / 2;
    const std::vector<token_id>& among = closes ? closers : allowed;
    path.push_back(among[random() % among.size()]);
    if (!is_accepted(matcher.accept(path.back()))) return {{"outcome", "allowed but rejected"}, {"tokens", path}};
  }
  return {{"outcome", matcher.is_finished() ? "finished" : "cut"}, {"tokens", path}, {"masks", masks}};
}

json serve(const json& request, const token_index& index) {
  const auto language = request.at("language").get<std::string>();
  const auto text = request.at("text").get<std::string>();
  const auto texts = request.value("follow", std::vector<std::vector<token_id>>{});
  std::vector<std::uint32_t> bits((index.vocabulary().size() + 31) / 32);

  stopwatch watch;
  const grammar_matcher start(compile(language, text), index);
  start.mask().write(bits);
  const double first_mask = watch.lap();

  json reply{{"first_mask_us", first_mask}, {"followed", json::array()}, {"walks", json::array()}};
  for (const std::vector<token_id>& tokens : texts) reply["followed"].push_back(follow(start, tokens, bits));
  std::mt19937 random(request.value("seed", 0U));
  for (int i = 0; i < request.value("walks", 0); ++i) {
    reply["walks"].push_back(walk(start, random, request.value("max_tokens", 1000U), request.value("masks", false)));
  }
  return reply;
}

}  // namespace

int main() {
  std::optional<token_index> index;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    json reply;
    try {
      if (request.contains("vocabulary")) {
        stopwatch watch;
        index = read_vocabulary(request);
        reply["index_us"] = watch.lap();
      } else {
        reply = serve(request, index.value());
      }
    } catch (const failure& refusal) {
      reply = {{"error", refusal.what()}};
    }
    std::cout << reply.dump(-1, ' ', true, json::error_handler_t::replace) << '\n' << std::flush;
  }
}
