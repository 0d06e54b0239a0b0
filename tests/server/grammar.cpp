#include <random>

#include "formats.hpp"
#include "scripted.hpp"
#include "support/catch.hpp"

namespace grammar_tests {

using namespace gradus;
using json = nlohmann::ordered_json;

const tokenizer words = scripted::tokenizer_with(
    {"<think>", "</think>", "<tool_call>", "</tool_call>", "<|python_tag|>", "<|tool_call|>", "[THINK]", "[/THINK]",
     "[TOOL_CALLS]", "[ARGS]", "<|channel|>", "<|message|>", "<|end|>", "<|\"|>"});

grammar_matcher matcher_of(const reply_format& format, const reply_options& options) {
  return {reply_grammar(format, options), reply_index(format, token_index(words.vocabulary(), {scripted::end_token}))};
}

/// The text with "|" for its first token that the masks forbid and all after, or with "..." if it may not end.
std::string allowed(const reply_format& format, const reply_options& options, std::string_view text) {
  grammar_matcher matcher = matcher_of(format, options);
  std::string taken;
  for (const token_id id : words.encode(text)) {
    if (!matcher.mask().allows(id) || !is_accepted(matcher.accept(id))) return taken + "|";
    taken += words.vocabulary()[id];
  }
  return matcher.mask().allows(scripted::end_token) ? taken : taken + "...";
}

/// A "^" stands before the first token that is forbidden.
void check(const reply_format& format, const reply_options& options, std::initializer_list<std::string> texts) {
  for (const std::string& marked : texts) {
    const std::size_t bar = marked.find('^');
    std::string text = marked.substr(0, marked.find("..."));
    std::erase(text, '^');
    CHECK(allowed(format, options, text) == (bar == std::string::npos ? marked : marked.substr(0, bar) + "|"));
  }
}

TEST_CASE("text is free until a call opens, and the call is held to its tool") {
  check(formats::qwen, {.tools = formats::tools},
        {"", "Any {text}é", R"(<think>Hm</think> So <tool_call> {"name": "f", "arguments": {"x": 1}}</tool_call>)",
         R"(<think>Hm <tool_call>{"name": "fg", "arguments": {}}</tool_call> <tool_call>...)", "<think>Hm...",
         R"(<tool_call>{"name": "^g)", R"(<tool_call>{"name": "f", "arguments": {"x": ^")",
         R"(<tool_call>{"name": "fg", "arguments": {"x": ^1)", R"(<tool_call>{"name": "f", "arguments": {^})",
         R"(<tool_call>{"name": "fg", "arguments": {"^y)", "A^[THINK]"});
  check(formats::llama, {.tools = formats::tools},
        {R"({"age": 1})", R"({"name": "f", "parameters": {"x": 1}}^{)", R"( { "name": "^Ada")",
         R"(<|python_tag|>{"name": "fg", "parameters": {}})"});
  check(formats::granite, {.tools = formats::tools},
        {R"(<|tool_call|>[{"name": "fg", "arguments": {}}, {"name": "fg", "arguments": {}}])", "<|tool_call|>[^]"});
  check(formats::ministral, {.tools = formats::tools},
        {R"([TOOL_CALLS]f[ARGS]{"x": 1}[TOOL_CALLS]fg[ARGS]{})", "[TOOL_CALLS]f[ARGS]{^}"});
}

TEST_CASE("arguments that are not JSON are held to their schemas too") {
  const reply_options rules{.tools = formats::mixed_tool};
  const std::string tag = "<tool_call>\n<function=f>\n<parameter=";
  const std::string word = tag + "word>\n";
  const std::string next = "\n</parameter>\n<parameter=";
  check(formats::qwen3_5, rules,
        {word + "a \"b\"\n7" + next + "flag>\nTrue" + next + "list>\n[1]\n</parameter>\n</function>\n</tool_call>",
         tag + "^flag", word + "a" + next + "flag>\n^7", word + "a" + next + "unit>\nkm" + next + "...",
         word + "a" + next + "unit>\n^\"", word + "a" + next + "either>\n7\n</parameter>\n...",
         word + "a" + next + "either>\n77 a\n</parameter>\n...", word + "a" + next + "either>\n77\n</parameter^>"});
  check(formats::gemma, rules,
        {R"(<|tool_call>call:f{flag:true,list:[1],unit:<|"|>m<|"|>,word:<|"|>a"b<|"|>}<tool_call|>)",
         "<|tool_call>call:f{flag:true^}", R"(<|tool_call>call:f{unit:<|"|>^x)"});
  check(formats::lfm, rules,
        {R"(<|tool_call_start|>[f(word="a", flag=False), f(word="")]<|tool_call_end|>)", "<|tool_call_start|>[f(^)",
         R"(<|tool_call_start|>[f(word='a"', unit='km')]<|tool_call_end|>)", "<|tool_call_start|>[f(word='', unit='^x",
         R"(<|tool_call_start|>[f(word="a", list=[^")"});
  CHECK_FAILS(reply_grammar(formats::lfm, {.tools = json::parse(R"([{"function": {"name": "f", "parameters":
                                               {"properties": {"a": {}, "b": {}}, "minProperties": 1}}}])")}),
              unsupported, "'f'", "their number");
}

TEST_CASE("a reply in channels has its call, or its answer, after the reasoning") {
  const std::string thought = "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant";
  check(formats::gpt_oss, {.tools = formats::tools},
        {thought + "<|channel|>final<|message|>Hi", thought + "...",
         thought + R"(<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"x": 1})",
         R"( to=functions.fg<|channel|>commentary json<|message|>{"x": ^1)", "<|channel|>commentary to=functions.^h"});
  check(formats::gpt_oss, {.json_schema = {{"type", "integer"}}},
        {thought + "<|channel|>final<|message|>12", "<|channel|>final<|message|>^Hi"});
}

TEST_CASE("a call can be demanded, of one tool, and alone") {
  check(
      formats::qwen,
      {.tools = formats::tools, .tool_choice = tool_choice::required, .tool_name = "fg", .parallel_tool_calls = false},
      {"...", "^Hi", "<think>Hm</think>^Hi", R"(<tool_call>{"name": "f^")",
       R"(<tool_call>{"name": "fg", "arguments": {}}</tool_call>^<tool_call>)"});
}

TEST_CASE("an answer's schema waits for the reasoning to end") {
  const json schema{{"type", "integer"}};
  check(formats::qwen, {.json_schema = schema},
        {"12", "^Hi", "<think>Hi 1...", "<think>Hi</think>\n12", "<think></think>^H"});
  check(formats::qwen.after("<think>"), {.json_schema = schema}, {"12...", "Hi</think>12"});
  check(formats::qwen, {.tools = formats::tools, .json_schema = schema}, {"12", "<tool_call>...", "^Hi"});
}

TEST_CASE("whatever the grammar allows is read as calls that fit") {
  std::mt19937 engine(2);
  for (const reply_format& format : {formats::qwen, formats::llama, formats::granite, formats::smol, formats::ministral,
                                     formats::qwen3_5, formats::gemma, formats::lfm, formats::gpt_oss}) {
    const grammar_matcher first = matcher_of(format, {.tools = formats::tools, .tool_choice = tool_choice::required});
    for (int round = 0; round < 20; ++round) {
      grammar_matcher matcher = first;
      reply_reader reader(format, {.tools = formats::tools});
      for (int step = 0; !matcher.is_finished(); ++step) {
        if (step == 10'000) FAIL("a reply does not end, after " << format.call_open);
        // Chance would never spell the end of a bare string, or a marker that is not one token.
        const std::string close = reader.is_in_reasoning() ? format.reasoning_close : "\n</parameter>\n";
        if (engine() % 8 == 0 && is_accepted(matcher.accept_bytes(close))) reader.push(close);
        const std::vector<token_id> ids = matcher.mask().allowed_ids();
        const token_id id = ids.at(engine() % ids.size());
        if (matcher.accept(id) == match_status::ongoing) reader.push(words.vocabulary()[id]);
      }
      reader.finish();
      CHECK((reader.so_far().content.empty() && !reader.so_far().tool_calls.empty() && !reader.is_in_call()));
      for (const tool_call& call : reader.so_far().tool_calls) {
        const json arguments = json::parse(call.arguments);
        CHECK((call.name == "f" ? arguments.at("x").is_number() : arguments.value("x", json("")).is_string()));
      }
    }
  }
}

TEST_CASE("a tool that is described without parameters takes none") {
  const reply_options rules{.tools = json::parse(R"([{"function": {"name": "f"}}])")};
  check(formats::qwen, rules,
        {R"(<tool_call>{"name": "f", "arguments": {}}</tool_call>)", R"(<tool_call>{"name": "f", "arguments": {^"x)"});
  check(formats::qwen3_5, rules,
        {"<tool_call>\n<function=f>\n</function>\n</tool_call>", "<tool_call>\n<function=f>\n<^parameter"});
  check(formats::gemma, rules, {"<|tool_call>call:f{}<tool_call|>", "<|tool_call>call:f{^x"});
  check(formats::lfm, rules, {"<|tool_call_start|>[f()]<|tool_call_end|>", "<|tool_call_start|>[f(^x"});
}

TEST_CASE("tools that cannot be offered are refused") {
  const auto with = [](const char* function) {
    return reply_grammar(formats::qwen, {.tools = json::array({{{"function", json::parse(function)}}})});
  };
  CHECK_FAILS(with(R"({"name": "a\"b"})"), invalid_argument, "tools[0]", "name");
  CHECK_FAILS(with(R"({"name": "a", "parameters": {"type": "string"}})"), invalid_argument, "schema of an object");
  CHECK_FAILS(with(R"({"name": "a", "parameters": {"properties": {"x": false}, "required": ["x"]}})"), invalid_argument,
              "schema of a");
  CHECK_FAILS(with(R"({"name": "a", "parameters": {"$ref": "#/none"}})"), bad_format, "/a/$ref");
  CHECK_FAILS(reply_grammar({}, {.tools = formats::tools}), unsupported, "tools");
  CHECK_FAILS(reply_grammar(formats::qwen, {.tools = formats::tools, .tool_name = "g"}), invalid_argument, "'g'");
  CHECK_FAILS(reply_grammar(formats::qwen, {.tool_choice = tool_choice::required}), invalid_argument, "no tools");
}

}  // namespace grammar_tests
