#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>

#include <gradus/text/reply/options.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus::detail {

/// A name is written as it is, in JSON and between markers, so it must need no escape.
inline bool is_tool_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";
  return !name.empty() && name.size() <= 128 && name.find_first_not_of(allowed) == std::string_view::npos;
}

inline callable_tool read_tool(const nlohmann::ordered_json& tool, std::size_t place) {
  const auto reject = [&](std::string_view cause) {
    fail(failure_code::invalid_argument, "tools[", place, "]: ", cause);
  };
  if (!tool.contains("function") || (tool.contains("type") && tool["type"] != "function"))
    reject(R"(a tool is {"type": "function", "function": {...}})");
  const nlohmann::ordered_json& function = tool["function"];
  const std::string* name = function.contains("name") ? function["name"].get_ptr<const std::string*>() : nullptr;
  if (name == nullptr || !is_tool_name(*name)) reject("a name is 1 to 128 letters, digits or any of _-.:/");

  nlohmann::ordered_json parameters = function.value("parameters", nlohmann::ordered_json());
  if (parameters.is_null()) parameters["additionalProperties"] = false;
  if (!parameters.is_object() || parameters.emplace("type", "object").first.value() != "object")
    reject("the parameters must be the schema of an object");
  return {*name, std::move(parameters)};
}

GRADUS_DEFINITION std::vector<callable_tool> callable_tools(const reply_options& options) {
  constexpr std::size_t max_tools = 128;
  if (!options.tools.is_null() && !options.tools.is_array())
    fail(failure_code::invalid_argument, "tools: must be a list");
  if (options.tools.size() > max_tools)
    fail(failure_code::limit_exceeded, "tools: ", options.tools.size(), " are more than ", max_tools);

  std::vector<callable_tool> tools;
  for (const nlohmann::ordered_json& given : options.tools) {
    callable_tool tool = read_tool(given, tools.size());
    if (std::ranges::count(tools, tool.name, &callable_tool::name) > 0)
      fail(failure_code::invalid_argument, "tools: two are named '", tool.name, "'");
    tools.push_back(std::move(tool));
  }
  if (options.tool_choice == tool_choice::none) return {};
  if (options.tool_name) {
    std::erase_if(tools, [&](const callable_tool& tool) { return tool.name != *options.tool_name; });
    if (tools.empty()) fail(failure_code::invalid_argument, "tool_choice: no tool is named '", *options.tool_name, "'");
  }
  if (tools.empty() && options.tool_choice == tool_choice::required)
    fail(failure_code::invalid_argument, "tool_choice: a call is required, but there are no tools");
  return tools;
}

}  // namespace gradus::detail
