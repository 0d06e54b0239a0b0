#pragma once

// Requests and answers as JSON objects, one on each line.

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <gradus/input.hpp>
#include <gradus/tokenizer.hpp>

#include "arguments.hpp"
#include "lines.hpp"

namespace cli {

using json = nlohmann::ordered_json;

inline std::string as_line(const json& answer) {
  return answer.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

/// A key that is not listed is an error, so that a misspelt one cannot pass unnoticed. The `id` goes to `reply`.
inline json parse_request(const input_line& line, std::initializer_list<std::string_view> keys, json& reply) {
  json request = gradus::parse_json(line.checked_text(), "request");
  if (!request.is_object()) throw std::runtime_error("not a JSON object");
  if (request.contains("id")) reply["id"] = request["id"];
  for (const auto& [key, value] : request.items()) {
    if (key == "id" || std::find(keys.begin(), keys.end(), key) != keys.end()) continue;
    std::string message = "unknown key '" + key + "'; a line may have id";
    for (const std::string_view known : keys) message.append(", ").append(known);
    throw std::runtime_error(message);
  }
  return request;
}

/// Which one of some keys a request has.
inline std::string one_of(const json& request, std::initializer_list<std::string> keys) {
  const auto given = [&](const std::string& key) { return request.contains(key); };
  if (std::count_if(keys.begin(), keys.end(), given) == 1) return *std::find_if(keys.begin(), keys.end(), given);
  std::string names;
  for (const std::string& key : keys) names += (names.empty() ? "" : ", ") + key;
  throw std::runtime_error(keys.size() == 1 ? names + " is missing" : "exactly one of these is needed: " + names);
}

inline std::string text_of(const json& request, const std::string& key) {
  if (!request[one_of(request, {key})].is_string()) throw std::runtime_error(key + " must be a string");
  return request[key];
}

inline std::vector<gradus::token_id> ids_of(const json& request, const std::string& key) {
  const json& ids = request[one_of(request, {key})];
  const auto is_id = [](const json& id) {
    return id.is_number_unsigned() && id <= std::numeric_limits<gradus::token_id>::max();
  };
  if (!ids.is_array() || !std::all_of(ids.begin(), ids.end(), is_id))
    throw std::runtime_error(key + " must be a list of token ids");
  return ids.get<std::vector<gradus::token_id>>();
}

/// Writes `answer(request)` for each line, or an error in its place. A request's `id` is copied to its answer.
template <class Answer>
exit_status answer_lines(const std::string& path, std::initializer_list<std::string_view> keys, const Answer& answer) {
  exit_status status = success;
  line_reader lines(path);
  while (const auto line = lines.next()) {
    json reply = json::object();
    try {
      const json request = parse_request(*line, keys, reply);
      reply.update(answer(request));
    } catch (const std::exception& error) {
      reply["error"] = line->place + ": " + error.what();
      status = failed;
    }
    write(as_line(reply));
  }
  return status;
}

}  // namespace cli
