#pragma once

// Reading requests and writing answers, a line each.

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "arguments.hpp"

namespace cli {

using json = nlohmann::ordered_json;

/// The lines of a file or of standard input that are not blank, without their ends or a byte order mark.
class line_reader {
 public:
  explicit line_reader(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    if (path == "-") return;
    if (std::filesystem::is_directory(path)) throw std::runtime_error(path + ": this is a folder");
    file_.open(path, std::ios::binary);
    if (!file_) throw std::runtime_error(path + ": " + std::strerror(errno));
    stream_ = &file_;
  }

  std::optional<std::string> next() {
    for (std::string line; std::getline(*stream_, line);) {
      if (++number_ == 1) {
        if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF") || line.find('\0') < 2) {
          throw std::runtime_error(name_ + ": the text is UTF-16; save it as UTF-8");
        }
        if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
      }
      if (line.ends_with('\r')) line.pop_back();
      if (line.find_first_not_of(" \t\r") != std::string::npos) return line;
    }
    if (stream_->bad()) throw std::runtime_error(name_ + ": cannot be read");
    return std::nullopt;
  }

  /// Whether reading on could mean waiting for whoever writes the input.
  [[nodiscard]] bool would_wait() const { return stream_->rdbuf()->in_avail() <= 0; }
  [[nodiscard]] std::string place() const { return "line " + std::to_string(number_); }

 private:
  std::string name_;
  std::ifstream file_;
  std::istream* stream_ = &std::cin;
  std::size_t number_ = 0;
};

struct write_error : std::runtime_error {
  write_error() : std::runtime_error(std::string("standard output: ") + std::strerror(errno)) {}
};

inline void write(std::string_view text) {
  if (!(std::cout << text << std::flush)) throw write_error();
}

inline void write_line(const json& answer) {
  write(answer.dump(-1, ' ', false, json::error_handler_t::replace) + '\n');
}

/// The JSON object on a line. A key that is not listed is an error, so that a misspelt one cannot pass unnoticed.
inline json parse_request(const std::string& line, std::initializer_list<std::string_view> keys) {
  json request;
  try {
    request = json::parse(line, [](int depth, json::parse_event_t /*event*/, const json& /*value*/) {
      return depth <= 256 ? true : throw std::runtime_error("the JSON is nested more than 256 levels deep");
    });
  } catch (const json::exception& error) {
    const std::string_view reason = error.what();
    throw std::runtime_error("not valid JSON: " + std::string(reason.substr(reason.find("] ") + 2)));
  }
  if (!request.is_object()) throw std::runtime_error("not a JSON object");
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

/// Writes `answer(request)` for each line, or an error in its place. A request's `id` is copied to its answer.
template <class Answer>
exit_status answer_lines(const std::string& path, std::initializer_list<std::string_view> keys, const Answer& answer) {
  exit_status status = success;
  line_reader lines(path);
  while (const auto line = lines.next()) {
    json reply = json::object();
    try {
      const json request = parse_request(*line, keys);
      if (request.contains("id")) reply["id"] = request["id"];
      reply.update(answer(request));
    } catch (const std::exception& error) {
      reply["error"] = lines.place() + ": " + error.what();
      status = failed;
    }
    write_line(reply);
  }
  return status;
}

}  // namespace cli
