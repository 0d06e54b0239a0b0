#include <optional>
#include <string>
#include <vector>

#include <gradus/text/stream_decoder.hpp>
#include <gradus/text/tokenizer.hpp>

#include "support/catch.hpp"
#include "text/fixtures.hpp"

using namespace fixtures;

namespace {

using chunks = std::vector<std::string>;

/// What each token gives, and last what `finish` gives.
chunks chunks_of(gradus::stream_decoder decoder, const ids& tokens) {
  chunks result;
  for (const gradus::token_id id : tokens) result.push_back(decoder.push(id));
  result.push_back(decoder.finish());
  return result;
}

}  // namespace

TEST_CASE("decoding cleans up no spaces") {
  const std::string text = "x = a ? b : ' c' ... do n't , !";
  const auto tokenizer = load(gpt2_like());
  CHECK(tokenizer.decode(tokenizer.encode(text)) == text);
}

TEST_CASE("only special tokens are skipped") {
  const auto tokenizer = load(gpt2_like());
  CHECK(tokenizer.decode(ids{'a', 400, 401}) == "a<|end|><think>");
  CHECK(tokenizer.decode(ids{'a', 400, 401}, {.skip_special_tokens = true}) == "a<think>");
}

TEST_CASE("an id without a token decodes to nothing, and does not count as the first") {
  CHECK(load(gpt2_like()).decode(ids{-1, 'a', 350, 402, 1 << 30}) == "a");
  CHECK(load(t5_like()).decode(ids{90, 4}) == "Good");
}

TEST_CASE("both spellings of Metaspace drop the first space") {
  const std::string decoder = GENERATE(R"({"type": "Metaspace", "replacement": "▁", "add_prefix_space": true})",
                                       R"({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"})");
  CHECK(load(t5_like().with("decoder", decoder)).decode(ids{4, 5}) == "Good day");
}

TEST_CASE("the vocabulary has each token's bytes in the middle of a text") {
  const gradus::vocabulary bytes = load(gpt2_like()).vocabulary();
  CHECK(bytes.size() == 402);
  CHECK(std::string(bytes[301]) == "\n  ");
  CHECK(std::string(bytes[240]) == "\xF0");
  CHECK(bytes[350].empty());
  CHECK(std::string(bytes[400]) == "<|end|>");
  CHECK(bytes.is_special(400));
  CHECK_FALSE(bytes.is_special(401));

  const gradus::vocabulary marked = load(llama2_like()).vocabulary();
  CHECK(std::string(marked[7]) == " Hi");
  CHECK(std::string(marked[240]) == "\xF0");
  CHECK(std::string(load(t5_like()).vocabulary()[4]) == " Good");
}

TEST_CASE("find takes a token as the file spells it") {
  const auto tokenizer = load(gpt2_like());
  CHECK(tokenizer.find("Ġb") == 303);
  CHECK(tokenizer.find("<|end|>") == 400);
  CHECK_FALSE(tokenizer.find(" b").has_value());
}

TEST_CASE("a stream gives a character once it is whole") {
  const gradus::stream_decoder decoder(load(gpt2_like()));
  CHECK(chunks_of(decoder, {240, 159, 166, 138}) == chunks{"", "", "", "🦊", ""});
  CHECK(chunks_of(decoder, {240, 159}) == chunks{"", "", "\uFFFD"});
  CHECK(chunks_of(decoder, {240, 159, 'a', 159}) == chunks{"", "", "\uFFFDa", "\uFFFD", ""});
}

TEST_CASE("a stream gives a run of byte tokens when the run ends, since one bad byte spoils it all") {
  const gradus::stream_decoder decoder(load(llama2_like()));
  CHECK(chunks_of(decoder, {240, 159, 166, 138, 7}) == chunks{"", "", "", "", "🦊 Hi", ""});
  CHECK(chunks_of(decoder, {10, 240, 159}) == chunks{"", "", "", "\uFFFD\uFFFD\uFFFD"});
}

TEST_CASE("a stream drops a leading space only at the start of the text") {
  const auto llama = load(llama2_like());
  CHECK(chunks_of(gradus::stream_decoder(llama), {7, 7}) == chunks{"Hi", " Hi", ""});
  CHECK(chunks_of(gradus::stream_decoder(llama, ids{1, 7}), {7, 7}) == chunks{" Hi", " Hi", ""});
  CHECK(chunks_of(gradus::stream_decoder(llama, ids{1}, {.skip_special_tokens = true}), {7, 2}) ==
        chunks{"Hi", "", ""});

  const auto t5 = load(t5_like());
  CHECK(chunks_of(gradus::stream_decoder(t5), {4, 5}) == chunks{"Good", " day", ""});
  CHECK(chunks_of(gradus::stream_decoder(t5, ids{4}), {5, 5}) == chunks{" day", " day", ""});
}

TEST_CASE("a stream repeats nothing of its prompt, but completes a character that the prompt began") {
  const auto llama = load(llama2_like());
  CHECK(chunks_of(gradus::stream_decoder(llama, ids{10}), {7}) == chunks{" Hi", ""});
  CHECK(chunks_of(gradus::stream_decoder(llama, ids{7, 10, 240, 159}), {166, 138}) == chunks{"", "", "🦊"});
  CHECK(chunks_of(gradus::stream_decoder(load(gpt2_like()), ids{'a', 240, 159, 166}), {138}) == chunks{"🦊", ""});
}
