#pragma once

#include <algorithm>
#include <utility>

#include <gradus/io/text_file.hpp>
#include <gradus/text/chat_template.hpp>
#include <gradus/text/jinja/chat_files.hpp>
#include <gradus/text/jinja/program.hpp>
#include <gradus/types/failure.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {

GRADUS_DEFINITION chat_template::chat_template(std::shared_ptr<const programs> parsed) : programs_(std::move(parsed)) {}

GRADUS_DEFINITION chat_template::chat_template(std::string_view source, nlohmann::ordered_json variables)
    : programs_(std::make_shared<const programs>(
          programs{detail::jinja::program(detail::without_byte_order_mark(source, origin), origin), std::nullopt,
                   std::move(variables)})) {
  check_variables(programs_->variables);
}

GRADUS_DEFINITION std::optional<chat_template> chat_template::load(const std::filesystem::path& folder) {
  programs found = detail::jinja::read_chat_programs(folder);
  if (!found.usual && !found.with_tools) return std::nullopt;
  return chat_template(std::make_shared<const programs>(std::move(found)));
}

GRADUS_DEFINITION std::string chat_template::render(std::span<const chat_message> messages,
                                                    const chat_options& options) const {
  json list = json::array();
  for (const auto& [role, content] : messages) list.push_back({{"role", role}, {"content", content}});
  return render_json(list, options);
}

GRADUS_DEFINITION void chat_template::check_variables(const json& variables) {
  if (!variables.is_null() && !variables.is_object()) {
    detail::fail(failure_code::invalid_argument, origin, ": the variables must be a JSON object, but their type is ",
                 variables.type_name());
  }
  for (const char* name : {"messages", "add_generation_prompt"}) {
    if (variables.contains(name)) {
      detail::fail(failure_code::invalid_argument, origin, ": '", name, "' is an argument, not one of the variables");
    }
  }
}

GRADUS_DEFINITION std::string chat_template::render_json(const json& messages, const chat_options& options) const {
  if (!messages.is_array() ||
      !std::all_of(messages.begin(), messages.end(), [](const json& message) { return message.is_object(); })) {
    detail::fail(failure_code::invalid_argument, origin, ": the messages must be a JSON array of objects");
  }
  check_variables(options.variables);

  const json none;
  const json adds_prompt = options.add_generation_prompt;
  detail::jinja::variable_list variables{
      {"messages", &messages}, {"add_generation_prompt", &adds_prompt}, {"tools", &none}, {"documents", &none}};
  bool has_tools = false;
  for (const json* object : {&programs_->variables, &options.variables}) {
    for (auto entry = object->begin(); entry != object->end(); ++entry) {
      variables.emplace_back(entry.key(), &*entry);
      if (entry.key() == "tools") has_tools = !entry->is_null();
    }
  }

  const auto& chosen = has_tools && programs_->with_tools ? programs_->with_tools : programs_->usual;
  if (!chosen) detail::fail(failure_code::invalid_argument, origin, ": this model has one only for use with tools");
  return chosen->render(variables);
}

}  // namespace gradus
