#pragma once

#include <utility>

#include <gradus/io/text_file.hpp>
#include <gradus/text/chat/files.hpp>
#include <gradus/text/chat/prompt.hpp>
#include <gradus/text/chat_template.hpp>
#include <gradus/text/jinja/program.hpp>
#include <gradus/types/linkage.hpp>

namespace gradus {
namespace detail::chatting {

inline prompt_ending ending_of(const chat_options& options) {
  if (options.continue_final_message) return prompt_ending::inside_last_message;
  return options.add_generation_prompt ? prompt_ending::generation_prompt : prompt_ending::last_message;
}

}  // namespace detail::chatting

GRADUS_DEFINITION chat_template::chat_template(std::shared_ptr<const programs> parsed) : programs_(std::move(parsed)) {}

GRADUS_DEFINITION chat_template::chat_template(std::string_view source, nlohmann::ordered_json variables)
    : programs_(std::make_shared<const programs>(
          programs{.usual = detail::jinja::program(detail::without_byte_order_mark(source, detail::chatting::origin),
                                                   detail::chatting::origin),
                   .variables = std::move(variables)})) {
  detail::chatting::check_variables(programs_->variables);
}

GRADUS_DEFINITION std::optional<chat_template> chat_template::load(const std::filesystem::path& folder) {
  programs found = detail::chatting::read_chat_programs(folder);
  if (!found.usual && !found.with_tools) return std::nullopt;
  return chat_template(std::make_shared<const programs>(std::move(found)));
}

GRADUS_DEFINITION std::string chat_template::render(std::span<const chat_message> messages,
                                                    const chat_options& options) const {
  return render_json(json_of(messages), options);
}

GRADUS_DEFINITION std::vector<token_id> chat_template::encode(const tokenizer& words,
                                                              std::span<const chat_message> messages,
                                                              const chat_options& options) const {
  return encode_json(words, json_of(messages), options);
}

GRADUS_DEFINITION nlohmann::ordered_json chat_template::json_of(std::span<const chat_message> messages) {
  json list = json::array();
  for (const auto& [role, content] : messages) list.push_back({{"role", role}, {"content", content}});
  return list;
}

GRADUS_DEFINITION std::string chat_template::render_json(const json& messages, const chat_options& options) const {
  return detail::chatting::prompt(*programs_, messages, options.variables, detail::chatting::ending_of(options)).text();
}

GRADUS_DEFINITION std::vector<token_id> chat_template::encode_json(const tokenizer& words, const json& messages,
                                                                   const chat_options& options) const {
  const detail::chatting::prompt asked(*programs_, messages, options.variables, detail::chatting::ending_of(options));
  if (options.plain_content.value_or(false) || programs_->keeps_content_plain) return asked.plain_ids(words);
  return words.encode(asked.text(), {.add_special_tokens = false});
}

}  // namespace gradus
