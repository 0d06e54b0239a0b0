// What the options and hooks of text in 0.1.0 do.

#include <future>
#include <stop_token>

#include <gradus/pipeline.hpp>
#include <gradus/serving.hpp>

#include "support/files.hpp"
#include "tables.hpp"

namespace api_0_2::text_effects {

using namespace tables;

TEST_CASE("0.1: options of text") {
  const tokenizer words = digit_words();
  CHECK((words.decode(id_list{1, 9}) == "1<end>" && words.decode(id_list{1, 9}, {.skip_special_tokens = true}) == "1"));
  const tiktoken ranked({{"a", 0}, {"b", 1}, {"ab", 2}}, {{"ba", 3}}, ".");
  CHECK((ranked.encode("ba") == id_list{3} && ranked.encode("ba", {.parse_special_tokens = false}) == id_list{1, 0}));
  CHECK((ranked.encode_ordinary("ab") == id_list{0, 1} && ranked.encode_single_piece("ab") == id_list{2}));
  const std::vector<chat_message> one{{"user", "1"}};
  const chat_template asking("{% if add_generation_prompt %}2{% endif %}");
  CHECK((asking.render(one) == "2" && asking.render(one, {.add_generation_prompt = false}).empty()));

  const token_index index(words.vocabulary(), {9});
  const auto takes_a_blank = [&](std::size_t most) {
    grammar_matcher matcher(grammar::json_schema(R"({"type": "array"})", {.max_whitespace = most}), index);
    return is_accepted(matcher.accept_bytes("[ ]"));
  };
  CHECK((takes_a_blank(1) && !takes_a_blank(0)));

  const grammar_matcher matcher(grammar::regex("1"), index);
  floats by_mask(10), by_matcher(10);
  matcher.mask().apply(by_mask);
  matcher.mask_logits(by_matcher);
  CHECK((by_mask[1] == 0 && by_mask[2] == -INFINITY && by_matcher == by_mask));
}

TEST_CASE("0.1: a tokenizer adds its own tokens, and a stream knows its prompt") {
  const support::scratch_folder folder;
  folder.write("tokenizer.json", R"({
    "added_tokens": [{"id": 0, "content": "<s>", "special": true}],
    "post_processor": {"type": "TemplateProcessing",
                       "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}],
                       "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}},
    "decoder": {"type": "Metaspace", "replacement": "\u2581", "prepend_scheme": "always"},
    "model": {"type": "BPE", "vocab": {"<s>": 0, "a": 1, "\u2581b": 2}, "merges": []}})");
  const tokenizer words = tokenizer::load(folder.path());
  CHECK(words.encode("a", {.add_special_tokens = true}) == id_list{0, 1});
  CHECK(words.encode("a", {.add_special_tokens = false}) == id_list{1});
  CHECK(stream_decoder(words, id_list{1}, {}).push(2) == " b");
  CHECK(stream_decoder(words, id_list{}, {}).push(2) == "b");
}

TEST_CASE("0.1: the hooks of a pipeline, and the options of a conversation") {
  const pipeline model(counter(), digit_words(),
                       [] { return chat_template("{% for m in messages %}{{ m.content }}{% endfor %}"); });
  CHECK(model("6", {}, {.grammar = model.matcher(grammar::regex("12"))}) == "12");
  CHECK(model("6", {}, {.stop = stop_at_eos({7})}) == "7");
  CHECK(model("6", {.max_new_tokens = 2}, {.processor = sequence_bias({{{3}, 99}})}) == "33");
  CHECK(model("6", {.max_new_tokens = 2}, {.selector = [](const sequences<>&, const scores<>&) { return only(2); }}) ==
        "22");
  CHECK(model.generate({"123451"}, {}, {.draft = prompt_lookup({.min_match = 1})}).statistics.tokens_accepted > 0);
  const std::stop_source stopped;
  stopped.request_stop();
  CHECK(model.generate({"1"}, {}, {.cancel = stopped.get_token()}).first().finish_reason == finish_reason::cancelled);

  const single_worker_backend backend(model.model());
  std::promise<void> cancelled;
  const auto wait = [done = cancelled.get_future().share()](sequence_view, std::span<float>) { done.wait(); };
  auto queued = model.submit(backend, {1}, {}, {.processor = per_row(wait)});
  queued.cancel();
  cancelled.set_value();
  const text_result served = std::move(queued).get();
  CHECK(served.first().finish_reason == finish_reason::cancelled);

  conversation chat(model, {.system = "111", .max_context_length = 5});
  CHECK(chat.say("6").statistics.tokens_in == 4);
  CHECK((chat.say("6").statistics.tokens_in == 4 && chat.dropped_turns() == 1));
}

}  // namespace api_0_2::text_effects
