#include <random>

#include "formats.hpp"
#include "scripted.hpp"
#include "support/catch.hpp"

namespace reader_tests {

using namespace gradus;

struct sample {
  reply_format format;
  std::string_view text;
  reply expected;
};

tool_call call(const char* name, const char* arguments) { return {.name = name, .arguments = arguments}; }

const std::vector<sample> samples{
    {formats::qwen, "  Plain <b>text</b>, a < b \n", {.content = "  Plain <b>text</b>, a < b \n"}},
    {formats::qwen, "\n<think>\nHm, <thin.\n</think>\n\nYes <think>", {"Hm, <thin.", "Yes <think>"}},
    {formats::qwen, "<thinker>", {.content = "<thinker>"}},
    {formats::qwen, "<think>cut off </thi", {"cut off </thi"}},
    {formats::qwen.after("assistant\n<think>\n"), "Hm.</think>Yes", {"Hm.", "Yes"}},
    {formats::qwen.after("<think>\n\n</think>\n\n"), "<think>No", {.content = "<think>No"}},
    {formats::qwen,
     "Wait.\n<tool_call>\n{\"name\": \"f\", \"arguments\": {\"x\": {\"y\": \"}\\\"</tool_call>\\\\\"}}}\n</tool_call>\n"
     "<tool_call>\n{\"name\": \"fg\", \"arguments\": {}}\n</tool_call>\n",
     {"", "Wait.", {call("f", R"({"x": {"y": "}\"</tool_call>\\"}})"), call("fg", "{}")}}},
    {formats::qwen,
     R"(<tool_call>{"arguments": {"x": 1}, "name": "f"}</tool_call>)",
     {.tool_calls = {call("f", R"({"x":1})")}}},
    {formats::qwen,
     R"(<tool_call>{"name": "f", "arguments": "{\"x\": 1}"}</tool_call> So.)",
     {"", "So.", {call("f", R"({"x": 1})")}}},
    {formats::qwen, R"(<tool_call>{"name": "f"}</tool_call>)", {.tool_calls = {call("f", "{}")}}},
    {formats::qwen,
     R"(<think>Use <tool_call> now <tool_call>{"name": "f", "arguments": {}}</tool_call>)",
     {"Use <tool_call> now", "", {call("f", "{}")}}},
    {formats::qwen,
     R"(A <tool_call>{"name": "other", "arguments": {}}</tool_call>)",
     {.content = R"(A <tool_call>{"name": "other", "arguments": {}}</tool_call>)"}},
    {formats::qwen, R"(<tool_call>{"name": "f", "arguments": {"x": )", {.tool_calls = {call("f", R"({"x": )")}}},
    {formats::qwen, R"(So <tool_call>{"name": "f)", {.content = "So"}},
    {formats::llama, R"( {"name": "f", "parameters": {"x": [1]}})", {.tool_calls = {call("f", R"({"x": [1]})")}}},
    {formats::llama,
     R"(<|python_tag|>{"type": "function", "name": "f", "parameters": {}})",
     {.tool_calls = {call("f", "{}")}}},
    {formats::llama, R"({"name": "Ada", "pets": {}})", {.content = R"({"name": "Ada", "pets": {}})"}},
    {formats::llama, R"({"age": 3, "name": "f"} {"na)", {.content = R"({"age": 3, "name": "f"} {"na)"}},
    {formats::llama, R"({"name": "f)", {.content = R"({"name": "f)"}},
    {formats::granite,
     R"(<|tool_call|>[{"name": "f", "arguments": {"x": 1}}, {"name": "fg", "arguments": {}}])",
     {.tool_calls = {call("f", R"({"x": 1})"), call("fg", "{}")}}},
    {formats::smol,
     "<tool_call>[\n{\"name\": \"f\", \"arguments\": {}}\n]</tool_call>",
     {.tool_calls = {call("f", "{}")}}},
    {formats::ministral,
     R"([THINK]Hm[/THINK][1][TOOL_CALLS]fg[ARGS]{"x": "é"}[TOOL_CALLS]f[ARGS] {})",
     {"Hm", "[1]", {call("fg", R"({"x": "é"})"), call("f", "{}")}}},
    {formats::ministral, "[TOOL_CALLS]g[ARGS]{}", {.content = "[TOOL_CALLS]g[ARGS]{}"}},
    {formats::qwen3_5,
     "So\n<tool_call>\n<function=f>\n<parameter=x>\n7\n</parameter>\n</function>\n</tool_call>\n"
     "<tool_call>\n<function=fg>\n<parameter=x>\n7\n</parameter>\n<parameter=y>\n[True]\n</parameter>\n"
     "<parameter=z>\n\"a\"\n</tool_call>\n\n</parameter>\n</function>\n</tool_call>",
     {"", "So", {call("f", R"({"x": 7})"), call("fg", R"({"x": "7", "y": [true], "z": "\"a\"\n</tool_call>\n"})")}}},
    {formats::qwen3_5,
     "<tool_call> A <tool_call><function=g></function></tool_call>",
     {.content = "<tool_call> A <tool_call><function=g></function></tool_call>"}},
    {formats::qwen3_5, "So <tool_call><function=f><parameter=x>1", {.content = "So"}},
    {formats::gemma,
     "<|channel>thought\nHm\n<channel|>"
     R"(<|tool_call>call:f{n:[1.5,None,{k:<|"|>a"\,}<|"|>}],x:"é"}<tool_call|><|tool_call>call:fg{}<tool_call|>)",
     {"Hm", "", {call("f", R"({"n": [1.5, null, {"k": "a\"\\,}"}], "x": "é"})"), call("fg", "{}")}}},
    {formats::lfm,
     R"(<|tool_call_start|>[f(x='a"\'\n\xe9\d', y={'k': False},), fg()]<|tool_call_end|>Wait.)",
     {"", "Wait.", {call("f", R"({"x": "a\"'\n\u00e9\\d", "y": {"k": false}})"), call("fg", "{}")}}},
    {formats::lfm,
     "<|tool_call_start|>[f(x=y)]<|tool_call_end|>",
     {.content = "<|tool_call_start|>[f(x=y)]<|tool_call_end|>"}},
    {formats::gpt_oss,
     "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Yes",
     {"Hm", "Yes"}},
    {formats::gpt_oss,
     R"(<|channel|>commentary<|message|>Wait.<|end|><|start|>assistant to=functions.fg<|channel|>commentary json<|message|>{"x": "}"})",
     {"", "Wait.", {call("fg", R"({"x": "}"})")}}},
    {formats::gpt_oss,
     R"(<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"x": 1})",
     {.tool_calls = {call("f", R"({"x": 1})")}}},
    {formats::gpt_oss, "and so on", {.content = "and so on"}},
};

/// Joins the parts as a client joins a stream.
reply read(const sample& given, const std::vector<std::size_t>& cuts) {
  reply_reader reader(given.format, {.tools = formats::tools});
  reply joined;
  const auto join = [&](const std::vector<reply_part>& parts) {
    for (const auto& [kind, text] : parts) {
      if (text.empty()) FAIL("a part is empty");
      if (kind == reply_part_kind::reasoning) joined.reasoning += text;
      if (kind == reply_part_kind::content) joined.content += text;
      if (kind == reply_part_kind::call) joined.tool_calls.push_back({.name = text});
      if (kind == reply_part_kind::arguments) joined.tool_calls.back().arguments += text;
    }
  };
  std::size_t from = 0;
  for (const std::size_t cut : cuts) {
    join(reader.push(given.text.substr(from, cut - from)));
    from = cut;
  }
  join(reader.push(given.text.substr(from)));
  join(reader.finish());
  if (joined != reader.so_far()) FAIL("the parts do not join to the reply");
  return joined;
}

TEST_CASE("an answer in JSON is not taken for a call") {
  const auto whole = [](const reply_format& format, std::string_view text) {
    reply_reader reader(format, {.tools = formats::tools, .json_schema = {{"type", "object"}}});
    reader.push(text);
    reader.finish();
    return reader.so_far();
  };
  CHECK(whole(formats::llama, R"({"name": "f"})") == reply{.content = R"({"name": "f"})"});
  CHECK(whole(formats::llama, R"({"name": "fg", "parameters": {}})") == reply{.tool_calls = {call("fg", "{}")}});
  CHECK(whole(formats::qwen, R"({"a": "<tool_call>{"})") == reply{.content = R"({"a": "<tool_call>{"})"});
  CHECK(whole({.calls = call_syntax::braces, .call_open = "@", .bare_call = true}, "{}") == reply{.content = "{}"});
}

TEST_CASE("a reply is read alike, however it is cut") {
  std::mt19937 engine(1);
  for (const sample& each : samples) {
    const reply whole = read(each, {});
    CAPTURE(each.text, whole.reasoning, whole.content, whole.tool_calls.size());
    CHECK(whole == each.expected);
    std::size_t differing = 0;
    for (std::size_t first = 0; first <= each.text.size(); ++first) differing += read(each, {first}) != whole ? 1 : 0;
    for (unsigned round = 0; round < 50; ++round) {
      std::vector<std::size_t> cuts;
      for (std::size_t at = 0; at < each.text.size(); at += 1 + engine() % (1 + round / 5)) cuts.push_back(at);
      differing += read(each, cuts) != whole ? 1 : 0;
    }
    CHECK(differing == 0);
  }
}

TEST_CASE("text and arguments are passed on as soon as they are certain") {
  reply_reader reader(formats::qwen, {.tools = formats::tools});
  CHECK(reader.push("Hi <tool").at(0).text == "Hi");
  CHECK(reader.push(R"(_call>{"name": "f", "arguments": )").empty());
  const std::vector<reply_part> parts = reader.push(R"({"x)");
  CHECK((parts.at(0).text == "f" && parts.at(1).text == R"({"x)" && reader.is_in_call()));
  CHECK(reader.push(R"(": 1}})").at(0).text == R"(": 1})");
  CHECK(!reader.is_in_call());
}

TEST_CASE("with no tools, a call is text") {
  constexpr std::string_view text = R"(<tool_call>{"name": "f", "arguments": {}}</tool_call>)";
  CHECK(reply_reader(formats::qwen).push(text).at(0).text == text);
}

TEST_CASE("a format is found from what a template writes") {
  const tokenizer words = scripted::tokenizer_with({"[THINK]", "[TOOL_CALLS]", "[ARGS]", "[INST]"});
  const auto format_of = [&](const std::string& call) {
    const std::string calls = "{% for m in messages %}{% for c in m.tool_calls %}{% set f = c.function %}";
    return reply_format::of(chat_template("{{ tools | tojson }}" + calls + call + "{% endfor %}{% endfor %}"), words);
  };
  CHECK(format_of("<tool_call>\n{{ f | tojson }}</tool_call>").call_close == "</tool_call>");
  CHECK(format_of("[TOOL_CALLS] [{{ f | tojson }}]").calls == call_syntax::list);
  CHECK(format_of("say <|tool_call|> and a list").call_open == "<|tool_call|>");
  CHECK(format_of(R"({"name": "{{ f.name }}", "parameters": {}})").bare_call);
  CHECK(format_of("<tool_call>\n<function={{ f.name }}>").calls == call_syntax::tags);
  CHECK(format_of("<|tool_call>call:{{ f.name }}").calls == call_syntax::braces);
  CHECK(format_of("<|channel|>commentary").reasoning_close == "<|end|>");
  CHECK(format_of("<invoke name={{ f.name }}>").calls == call_syntax::none);
  CHECK(reply_format::of(chat_template("<tool_call>{}"), words).calls == call_syntax::none);

  const reply_format named = format_of("[TOOL_CALLS]{{ f.name }}[ARGS]{}");
  CHECK((named.calls == call_syntax::named && named.reasoning_close == "[/THINK]"));
  CHECK(named.special_markers(words.vocabulary()) == std::vector<token_id>{257, 258, 259});
}

}  // namespace reader_tests
