#include "requests.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <map>
#include <stdexcept>
#include <string_view>

#include "console.hpp"
#include "json_parts.hpp"

namespace cli {
namespace {

bool contains(const std::vector<std::string>& keys, const std::string& key) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

/// Whether at most one letter was added, left out, changed, or swapped with the next.
bool differ_by_one_slip(std::string_view a, std::string_view b) {
  for (; !a.empty() && !b.empty() && a.front() == b.front(); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
  return (a.size() <= 1 && b.size() <= 1) || (a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0]);
}

/// Data sets have keys such as `idx` and `option1`, so neither a short key nor a numbered one is a slip.
bool is_near_miss(const std::string& key, const std::string& known) {
  const std::string name = normal_name(key);
  const bool is_numbered = !name.empty() && std::isdigit(static_cast<unsigned char>(name.back())) != 0;
  return name == known || (known.size() > 4 && !is_numbered && differ_by_one_slip(name, known));
}

/// The key under which a setting belongs, for one that other programs take beside the prompt.
std::string home_of(const std::string& key) {
  static const std::string options = option_help();
  static const std::map<std::string, std::string> homes{{"max_tokens", "options"},
                                                        {"enable_thinking", "variables"},
                                                        {"chat_template_kwargs", "variables"},
                                                        {"response_format", "json_schema"}};
  if (options.find("\n  " + key + ':') != std::string::npos) return "options";
  return homes.contains(key) ? homes.at(key) : "";
}

bool is_result(const std::string& key, const record_keys& keys) {
  return key == "error" || contains(keys.results, key);
}

void check_own_key(const std::string& key, const record_keys& keys) {
  if (key.starts_with("x_")) return;  // Promised to the user, whatever keys a later release takes.
  const std::vector<std::string> known = keys.inputs();
  const auto meant =
      std::find_if(known.begin(), known.end(), [&](const auto& each) { return is_near_miss(key, each); });
  if (meant != known.end())
    throw std::runtime_error("unknown key '" + key + "'; write '" + *meant + "', or rename it if it is your own");
  if (const std::string home = home_of(key); contains(keys.settings, home))
    throw std::runtime_error("'" + key + "' has no effect here; use '" + home + "', or rename it if it is your own");
  if (is_result(key, keys)) throw std::runtime_error("the answer has a key '" + key + "' too; rename yours");
}

}  // namespace

std::string reply::as_line() const {
  return results.dump(-1, ' ', false, json::error_handler_t::replace).insert(1, copied) + '\n';
}

json read_request(const record& source, const record_keys& keys, reply& answer) {
  if (!source.is_json) return {{keys.subjects.front(), source.checked_text()}};
  json members = gradus::parse_json(source.checked_text(), "request");
  if (members.is_array()) throw std::runtime_error("not a JSON object; if the file is one array, give --format json");
  if (!members.is_object()) throw std::runtime_error("not a JSON object");

  const std::vector<std::string> known = keys.inputs();
  for (const auto& [key, text] : parts_of(source.text)) {
    if (!contains(known, key) && !is_result(key, keys)) answer.copied += json(key).dump() + ':' + text + ',';
  }
  json request = json::object();
  for (const auto& [key, value] : members.items()) {
    if (value.is_null()) continue;
    if (contains(known, key)) {
      request[key] = std::move(value);
    } else {
      check_own_key(key, keys);
    }
  }
  return request;
}

std::string one_of(const json& request, std::initializer_list<std::string> keys) {
  const auto given = [&](const std::string& key) { return request.contains(key); };
  if (std::count_if(keys.begin(), keys.end(), given) == 1) return *std::find_if(keys.begin(), keys.end(), given);
  std::string names;
  for (const std::string& key : keys) names += (names.empty() ? "" : ", ") + key;
  throw std::runtime_error(keys.size() == 1 ? names + " is missing" : "exactly one of these is needed: " + names);
}

std::string text_of(const json& request, const std::string& key) {
  if (!request[one_of(request, {key})].is_string()) throw std::runtime_error(key + " must be a string");
  return request[key];
}

json structure_of(const json& request, const std::string& key) {
  const json& value = request[one_of(request, {key})];
  return value.is_string() ? gradus::parse_json(text_of(request, key), key) : value;
}

std::vector<gradus::token_id> ids_of(const json& request, const std::string& key) {
  const json ids = structure_of(request, key);
  const auto is_id = [](const json& id) {
    return id.is_number_unsigned() && id <= std::numeric_limits<gradus::token_id>::max();
  };
  if (!ids.is_array() || !std::all_of(ids.begin(), ids.end(), is_id))
    throw std::runtime_error(key + " must be a list of token ids");
  return ids.get<std::vector<gradus::token_id>>();
}

exit_status answer_records(const arguments& given, const record_keys& keys,
                           const std::function<json(const json&)>& answer) {
  exit_status status = success;
  record_reader records(given, keys, input_format::jsonl);
  while (const std::optional<record> next = records.next()) {
    reply made;
    try {
      made.results = answer(read_request(*next, keys, made));
    } catch (const std::exception& error) {
      made.results["error"] = next->place + ": " + error.what();
      status = failed;
    }
    write(made.as_line());
  }
  return status;
}

}  // namespace cli
