#pragma once

// A record as a command's request, and the line of JSON that answers it.

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include <gradus/input.hpp>
#include <gradus/tokenizer.hpp>

#include "arguments.hpp"
#include "records.hpp"

namespace cli {

using json = nlohmann::ordered_json;

struct reply {
  std::string copied;  ///< The user's own members as JSON, each with a comma after it.
  json results = json::object();

  /// There must be a result.
  [[nodiscard]] std::string as_line() const;
};

/// The members of a record that the command knows and that are not null. The user's own go to `answer`, even if this
/// throws. A key that may have been meant for the command is an error, so that a misspelt one cannot pass unnoticed.
json read_request(const record& source, const record_keys& keys, reply& answer);

/// Which one of some keys a request has.
std::string one_of(const json& request, std::initializer_list<std::string> keys);

std::string text_of(const json& request, const std::string& key);

/// A list or an object. Tables, and many data sets, hold one as a string of JSON.
json structure_of(const json& request, const std::string& key);

std::vector<gradus::token_id> ids_of(const json& request, const std::string& key);

/// Writes `answer(request)` for each record of `--input`, or an error in its place.
exit_status answer_records(const arguments& given, const record_keys& keys,
                           const std::function<json(const json&)>& answer);

}  // namespace cli
