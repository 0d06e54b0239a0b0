// API that is new in 0.2.0.

#include <gradus/replies.hpp>

#include "support/catch.hpp"

namespace api_0_2::replies {

using namespace gradus;
using json = nlohmann::ordered_json;

/// Its first tokens are special: the end, and the two markers of reasoning. The others are letters.
inline tokenizer letters() {
  std::vector<std::string> pieces{"<pad>", "</s>", "<think>", "</think>"};
  for (char c = '@'; pieces.size() < 66; ++c) pieces.emplace_back(1, c);
  pieces.emplace_back("\n");
  const tokenizer::encoder encode = [](std::string_view text, encode_options /*options*/) {
    std::vector<token_id> ids;
    for (const char c : text.substr(0, text.find("</think>"))) ids.push_back(c == '\n' ? 66 : 4 + c - '@');
    if (text.ends_with("</think>")) ids.push_back(3);
    return ids;
  };
  return {vocabulary(pieces, std::vector{0, 1, 2, 3}), encode};
}

inline pipeline<> tiny_pipeline() {
  return {auto_model<>::load(GRADUS_TESTS_DIR "/parity/checkpoints/llama"), letters(),
          [] { return chat_template("{{ messages[-1].content }}"); }};
}

TEST_CASE("0.2: a reply is read, and held to its options") {
  const reply_format format{.reasoning_open = "<think>",
                            .reasoning_close = "</think>",
                            .starts_in_reasoning = false,
                            .calls = call_syntax::named,
                            .call_open = "@",
                            .call_close = "",
                            .before_arguments = "^",
                            .bare_call = false};
  CHECK(format.after("<think>").starts_in_reasoning);
  CHECK(format.special_markers(letters().vocabulary()) == std::vector<token_id>{2, 3});
  CHECK(reply_format::of(chat_template(""), letters()).calls == call_syntax::none);

  reply_reader reader(format, {.tools = nlohmann::ordered_json::parse(R"([{"function": {"name": "f"}}])")});
  std::vector<reply_part_kind> kinds;
  for (const reply_part& part : reader.push("<think>A</think>B@f^{}")) {
    CHECK(!part.text.empty());
    kinds.push_back(part.kind);
  }
  using enum reply_part_kind;
  CHECK(kinds == std::vector{reasoning, content, call, arguments});
  CHECK((reader.finish().empty() && !reader.is_in_reasoning() && !reader.is_in_call()));
  CHECK(reader.so_far() ==
        reply{.reasoning = "A", .content = "B", .tool_calls = {tool_call{.id = "", .name = "f", .arguments = "{}"}}});

  const reply_options options{.tools = json::parse(R"([{"type": "function", "function": {"name": "f"}}])"),
                              .tool_choice = tool_choice::required,
                              .tool_name = "f",
                              .parallel_tool_calls = false,
                              .json_schema = {},
                              .thinking_budget = 1,
                              .drafts_forced_text = true};
  const grammar_matcher held(reply_grammar(format, options),
                             reply_index(format, token_index(letters().vocabulary(), {1})));
  std::size_t tokens = 0;
  const text_hooks<> hooks{.processor = per_row(thinking_budget(1, format, letters())),
                           .on_token = [&](const streamed_token& /*token*/) { ++tokens; },
                           .grammar = held,
                           .draft = forced_text(held, letters()),
                           .shown_tokens = {2, 3}};
  const text_result result = tiny_pipeline().generate({"A"}, {.sequence_bias = {{{{2}, 50}, {{66}, -50}}}}, hooks);
  const completion text = result.first();
  CHECK(result.statistics.tokens_accepted > 0);
  CHECK((text.text.starts_with("<think>") && text.text.ends_with("</think>@f^{}") && tokens == text.ids.size()));
}

TEST_CASE("0.2: each option of a reply narrows its grammar") {
  const reply_format format{.calls = call_syntax::named, .call_open = "@", .before_arguments = "^"};
  const token_index index = reply_index(format, token_index(letters().vocabulary(), {1}));
  const auto allows = [&](const reply_options& options, const std::string& text) {
    grammar_matcher matcher(reply_grammar(format, options), index);
    return is_accepted(matcher.accept_bytes(text)) && matcher.is_complete();
  };
  const json tools = json::parse(R"([{"function": {"name": "f"}}, {"function": {"name": "g"}}])");
  CHECK(
      (allows({.tools = tools}, "A") && allows({.tools = tools}, "@f^{}@g^{}") && !allows({.tools = tools}, "@h^{}")));
  CHECK(!allows({.tools = tools, .tool_choice = tool_choice::required}, "A"));
  const reply_options named{.tools = tools, .tool_choice = tool_choice::required, .tool_name = "g"};
  CHECK((allows(named, "@g^{}") && !allows(named, "@f^{}")));
  CHECK(!allows({.tools = tools, .parallel_tool_calls = false}, "@f^{}@g^{}"));
  const reply_options number{.json_schema = json::parse(R"({"type": "integer"})")};
  CHECK((allows(number, "12") && !allows(number, "A")));
}

TEST_CASE("0.2: a call is read in each syntax") {
  const auto read = [](call_syntax syntax, const std::string& text) {
    const bool has_markers = syntax != call_syntax::channels;
    reply_reader reader(
        {.calls = syntax, .call_open = has_markers ? "<c>" : "", .call_close = has_markers ? "</c>" : ""},
        {.tools = json::parse(R"([{"function": {"name": "f"}}])")});
    reader.push(text);
    reader.finish();
    const tool_call call = reader.so_far().tool_calls.at(0);
    return call.name + json::parse(call.arguments).dump();
  };
  const std::string expected = R"(f{"x":"a"})";
  CHECK(read(call_syntax::object, R"(<c>{"name": "f", "arguments": {"x": "a"}}</c>)") == expected);
  CHECK(read(call_syntax::list, R"(<c>[{"name": "f", "arguments": {"x": "a"}}]</c>)") == expected);
  CHECK(read(call_syntax::tags, "<c>\n<function=f>\n<parameter=x>\na\n</parameter>\n</function>\n</c>") == expected);
  CHECK(read(call_syntax::braces, R"(<c>call:f{x:<|"|>a<|"|>}</c>)") == expected);
  CHECK(read(call_syntax::python, R"(<c>[f(x="a")]</c>)") == expected);
  CHECK(read(call_syntax::channels, R"(<|channel|>commentary to=functions.f<|message|>{"x": "a"})") == expected);
}

TEST_CASE("0.2: conversations go on from a history, and take tools") {
  conversation plain(tiny_pipeline());
  plain.restore({{"user", "A"}, {"assistant", "B"}});
  CHECK(plain.messages().size() == 2);

  tool_conversation<auto_model<>> chat(tiny_pipeline(), {.tool_choice = tool_choice::none}, {.system = "A"});
  std::string streamed;
  chat.on_part = [&](const reply_part& part) { streamed += part.text; };
  chat.rules.tool_choice = tool_choice::automatic;
  const chat_reply answer = chat.say("A", {.max_new_tokens = 2, .suppress_tokens = {{0, 1, 2, 3}}}, {});
  CHECK((answer.content == streamed && answer.complete && answer.finish_reason == finish_reason::length));
  CHECK((answer.statistics.tokens_out == 2 && chat.messages().size() == 2));
  chat.restore(json::array());
  CHECK_FAILS(chat.give_results({"A"}, {}, {}), invalid_argument, "give_results");
}

}  // namespace api_0_2::replies
