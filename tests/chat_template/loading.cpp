#include <filesystem>
#include <string>

#include <gradus/text/chat_template.hpp>

#include "helpers.hpp"

namespace chat_tests {
namespace {

using gradus::chat_template;

std::string load_and_render(const support::scratch_folder& folder, const json& variables = {}) {
  return chat_template::load(folder.path()).value().render({}, {.variables = variables});
}

const json some_tools = json::parse(R"({"tools": [{"name": "search"}]})");

}  // namespace

TEST_CASE("a checkpoint without a template has none") {
  const support::scratch_folder folder;
  CHECK_FALSE(chat_template::load(folder.path()));
  for (const char* config : {"{}", R"({"chat_template": null})", R"({"chat_template": []})"}) {
    folder.write("tokenizer_config.json", config);
    CHECK_FALSE(chat_template::load(folder.path()));
  }
  CHECK_FAILS(chat_template::load(folder.path() / "typo"), not_found, "typo: no such folder");
}

TEST_CASE("chat_template.jinja overrides the config, and reads the same with a BOM and CRLF") {
  const support::scratch_folder folder;
  folder.write("tokenizer_config.json", "\xEF\xBB\xBF{\r\n\"chat_template\": \"old\"}\r\n\r\n");
  CHECK(load_and_render(folder) == "old");
  folder.write("chat_template.jinja", "\xEF\xBB\xBF{% if true %}\r\na\r\n{{ 'b\r\nc' }}{% endif %}\r\n");
  CHECK(load_and_render(folder) == "a\nb\nc");
  CHECK(load_and_render(folder, some_tools) == "a\nb\nc");
  folder.write("additional_chat_templates/tool_use.jinja", "with tools");
  CHECK(load_and_render(folder, some_tools) == "with tools");
}

TEST_CASE("a huge config is refused") {
  const support::scratch_folder folder;
  std::string config = "{";
  for (int i = 0; i < 4096; ++i) config += '"' + std::to_string(i) + R"(_token": "x", )";
  const std::filesystem::path file = folder.write("tokenizer_config.json", config + R"("eos_token": "x"})");
  CHECK_FAILS(chat_template::load(folder.path()), limit_exceeded, "4096 special tokens");
  std::filesystem::resize_file(file, (64 << 20) + 1);
  CHECK_FAILS(chat_template::load(folder.path()), limit_exceeded, "tokenizer_config.json", "64 MiB");
}

TEST_CASE("of a list of templates, tool_use is for tools and default for the rest") {
  const support::scratch_folder folder;
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": "{% include 'x' %}"},
      {"name": "tool_use", "template": "{{ tools[0].name }}"}, {"name": "default", "template": "plain"}]})");
  CHECK(load_and_render(folder) == "plain");
  CHECK(load_and_render(folder, {{"tools", nullptr}}) == "plain");
  CHECK(load_and_render(folder, some_tools) == "search");

  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "tool_use", "template": "x"}]})");
  CHECK_FAILS(load_and_render(folder), invalid_argument, "only for use with tools");
  folder.write("tokenizer_config.json", R"({"chat_template": [{"name": "rag", "template": "x"}]})");
  CHECK_FAILS(load_and_render(folder), unsupported, "'default'");
}

TEST_CASE("special tokens come from both files, and the caller's variables win") {
  const support::scratch_folder folder;
  folder.write("chat_template.jinja",
               "{{ bos_token }}{{ eos_token }}{{ unk_token }}{{ pad_token }}{{ add_bos_token }}");
  const std::string tokens =
      R"("bos_token": {"content": "B"}, "eos_token": "E", "pad_token": null, "add_bos_token": true)";
  folder.write("tokenizer_config.json", '{' + tokens + '}');
  CHECK(load_and_render(folder) == "BE");
  folder.write("special_tokens_map.json", R"({"eos_token": {"content": "e"}, "unk_token": "u"})");
  CHECK(load_and_render(folder) == "Beu");
  folder.write("tokenizer_config.json", '{' + tokens + R"(, "added_tokens_decoder": {}})");
  CHECK(load_and_render(folder) == "BE");
  CHECK(load_and_render(folder, {{"bos_token", "mine"}}) == "mineE");
  CHECK(chat_template("{{ bos_token }}", {{"bos_token", "<s>"}}).render({}) == "<s>");
}

TEST_CASE("special tokens that only the class or extra_special_tokens names are variables too") {
  const support::scratch_folder folder;
  folder.write("chat_template.jinja", "{{ bos_token }}|{{ eos_token }}|{{ picture }}");
  folder.write("tokenizer_config.json", R"({"tokenizer_class": "LlamaTokenizer", "eos_token": null,
                                           "extra_special_tokens": {"picture": "<img>"}})");
  CHECK(load_and_render(folder) == "<s>||<img>");
}

TEST_CASE("a bad file is named, with the cause") {
  const support::scratch_folder folder;
  for (const char* config : {"{", "[]", R"({"chat_template": 1})", R"({"chat_template": [{"name": 1}]})"}) {
    folder.write("tokenizer_config.json", config);
    CHECK_FAILS(chat_template::load(folder.path()), bad_format, "tokenizer_config.json");
  }
  const std::filesystem::path file = folder.write("chat_template.jinja", "a\n{% include 'b' %}");
  CHECK_FAILS(chat_template::load(folder.path()), unsupported, "chat_template.jinja, line 2", "'include'");
  folder.write("chat_template.jinja", std::string("\xFF\xFE{\0", 4));
  CHECK_FAILS(chat_template::load(folder.path()), bad_format, "UTF-16");
  std::filesystem::remove(file);
  std::filesystem::create_symlink("deleted-blob", file);
  CHECK_FAILS(chat_template::load(folder.path()), not_found, "chat_template.jinja");
}

TEST_CASE("messages and variables of the wrong kind are refused") {
  const chat_template subject("x");
  CHECK_FAILS(subject.render(json{{"role", "user"}}), invalid_argument, "array of objects");
  CHECK_FAILS(subject.render(json::array({"hi"})), invalid_argument, "array of objects");
  CHECK_FAILS(render("x", json::array({1})), invalid_argument, "must be a JSON object");
  CHECK_FAILS(render("x", {{"messages", 1}}), invalid_argument, "'messages' is an argument");
  CHECK_FAILS(render("x", {{"continue_final_message", true}}), invalid_argument, "is an argument");
  CHECK_FAILS(render("x", json::parse(R"({"tools": {"name": "f"}})")), invalid_argument, "tools", "array of objects");
  CHECK_FAILS(render("x", json::parse(R"({"documents": ["a"]})")), invalid_argument, "documents", "array of objects");
  CHECK_FAILS(chat_template("x", "text"), invalid_argument, "must be a JSON object");
  CHECK_FAILS(render("x", json::parse(R"({"n": 18446744073709551615})")), unsupported, "'n'", "64 bits");
}

}  // namespace chat_tests
