#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <gradus/text/basics/utf8.hpp>
#include <gradus/text/tokenizer.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "text/fixtures.hpp"

using namespace fixtures;

namespace {

void load_with(const std::string& member, std::string_view json) { load(gpt2_like().with(member, json)); }

std::string sequence_of(std::string_view list_name, std::string_view step, int count) {
  std::string json = gradus::detail::concat(R"({"type": "Sequence", ")", list_name, "\": [", step);
  while (--count > 0) json += gradus::detail::concat(", ", step);
  return json + "]}";
}

}  // namespace

TEST_CASE("a folder loads as its file does, and says what it lacks") {
  const support::scratch_folder folder;
  CHECK_FAILS(gradus::tokenizer::load(folder.path() / "absent"), not_found, "absent");
  CHECK_FAILS(gradus::tokenizer::load(folder.path()), not_found, "no tokenizer.json");
  folder.write("spiece.model", "");
  CHECK_FAILS(gradus::tokenizer::load(folder.path()), unsupported, "only spiece.model");
  folder.write("tokenizer.json", gpt2_like().text());
  CHECK(gradus::tokenizer::load(folder.path()).encode("aa") == ids{304});
}

TEST_CASE("a byte order mark, CRLF and blank lines change nothing") {
  std::string text = "\xEF\xBB\xBF\n";
  for (const char c : llama2_like().text() + "\n") text += c == '\n' ? "\r\n\r\n" : std::string(1, c);
  CHECK(load_text(text).encode("Hi Hi") == ids{1, 7, 7});
}

TEST_CASE("what is not a tokenizer.json is named for what it is") {
  CHECK_FAILS(load_text(""), bad_format, "tokenizer.json", "not valid JSON");
  CHECK_FAILS(load_text("version https://git-lfs.github.com/spec/v1\n"), bad_format, "Git LFS pointer");
  CHECK_FAILS(load_text(std::string_view("\xFF\xFE{\0}\0", 6)), bad_format, "UTF-16");
  CHECK_FAILS(load_text("[]"), bad_format, "must be an object");
  CHECK_FAILS(load_text("{}"), bad_format, "model.vocab is missing");
  CHECK_FAILS(load_text("{\"model\": {\"vocab\": {\n\n}},\n\"decoder\": nul}"), bad_format, "line 4");
}

TEST_CASE("a part that gradus lacks is named") {
  CHECK_FAILS(load_with("normalizer", R"({"type": "BertNormalizer"})"), unsupported, "tokenizer.json",
              "normalizer.type", "BertNormalizer");
  CHECK_FAILS(load_with("pre_tokenizer", sequence_of("pretokenizers", R"({"type": "Punctuation"})", 1)), unsupported,
              "pre_tokenizer.pretokenizers[0].type", "Punctuation");
  CHECK_FAILS(load_with("post_processor", R"({"type": "Novel"})"), unsupported, "post_processor.type", "Novel");
  CHECK_FAILS(load_with("decoder", R"({"type": "CTC"})"), unsupported, "decoder.type", "CTC");
  CHECK_FAILS(load_with("decoder", R"({"type": "Strip"})"), unsupported, "Strip", "at this place");
  CHECK_FAILS(load_with("model", R"({"vocab": {}, "max_input_chars_per_word": 100})"), unsupported, "WordPiece");
  CHECK_FAILS(load_with("model", byte_level_model(R"([], "dropout": 0.1)")), unsupported, "model.dropout", "0.1");
  CHECK_FAILS(load_with("model", byte_level_model(R"([], "end_of_word_suffix": "</w>")")), unsupported, "suffix");
  CHECK_FAILS(load_with("normalizer", R"({"type": "Replace", "pattern": {"Regex": "[a[bc]]"}, "content": ""})"),
              unsupported, "nested class");
}

TEST_CASE("a malformed part is named") {
  CHECK_FAILS(load_with("model", R"({"vocab": {"a": -1}, "merges": []})"), bad_format, "the id of \"a\" is -1");
  CHECK_FAILS(load_with("model", R"({"vocab": {"a": 1e30}, "merges": []})"), bad_format, "the id of \"a\"");
  CHECK_FAILS(load_with("model", R"({"vocab": {"a": "b"}, "merges": []})"), bad_format, "model.vocab");
  CHECK_FAILS(load_with("model", "{\"vocab\": {\"\xE2\": 0}, \"merges\": []}"), bad_format, "model.vocab", "UTF-8");
  CHECK_FAILS(load_with("model", R"({"vocab": {"a": 0, "b": 0}, "merges": []})"), bad_format, "two tokens", "id 0");
  CHECK_FAILS(load_with("model", R"({"vocab": []})"), bad_format, "model.vocab");
  CHECK_FAILS(load_with("model", R"({"vocab": [["a", 0]], "unk_id": 1})"), bad_format, "model.unk_id");
  CHECK_FAILS(load_with("model", byte_level_model(R"(["a b c"])")), bad_format, "model.merges");
  CHECK_FAILS(load_with("model", byte_level_model(R"(["b a"])")), bad_format, "\"ba\"", "not in the vocab");
  CHECK_FAILS(load_with("added_tokens", R"([{"content": "<x>"}])"), bad_format, "added_tokens[0].id is missing");
  CHECK_FAILS(load_with("pre_tokenizer", R"({"type": "Metaspace", "replacement": ""})"), bad_format, "one character");
  CHECK_FAILS(load_with("normalizer", R"({"type": "Replace", "pattern": {"Regex": "("}, "content": ""})"), bad_format,
              "the pattern \"(\"");
  CHECK_FAILS(load_with("normalizer", R"({"type": "Precompiled", "precompiled_charsmap": "/wAAAAAA"})"), bad_format,
              "cut off");
}

TEST_CASE("a file cannot ask for unbounded time or memory") {
  CHECK_FAILS(load_with("padding", std::string(9999, '[') + std::string(9999, ']')), limit_exceeded, "nested");
  CHECK_FAILS(load_with("normalizer", sequence_of("normalizers", R"({"type": "NFC"})", 33)), limit_exceeded,
              "32 steps");
  CHECK_FAILS(load_with("pre_tokenizer", sequence_of("pretokenizers", R"({"type": "ByteLevel"})", 2)), unsupported,
              "second time");
  CHECK_FAILS(load_with("added_tokens", R"([{"id": 500, "content": ")" + std::string(4097, 'x') + "\"}]"),
              limit_exceeded, "4097 bytes");

  const auto* doubling = R"({"type": "Replace", "pattern": {"String": "a"}, "content": "aa"})";
  CHECK_FAILS(load_with("decoder", sequence_of("decoders", doubling, 32)), limit_exceeded, "4096");
  CHECK_FAILS(load(gpt2_like().with("normalizer", sequence_of("normalizers", doubling, 32))).encode("a"),
              limit_exceeded, "normalizer");

  const auto* runaway = R"({"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "(a|aa)+\\d"}})";
  CHECK_FAILS(load(gpt2_like().with("pre_tokenizer", runaway)).encode(std::string(99, 'a')), limit_exceeded, "pattern");
}

TEST_CASE("a huge file or list is refused") {
  const support::scratch_folder folder;
  const std::filesystem::path file = folder.write("tokenizer.json", gpt2_like().text());
  std::filesystem::resize_file(file, (128 << 20) + 1);
  CHECK_FAILS(gradus::tokenizer::load(file), limit_exceeded, "the limit is 134217728");
  std::filesystem::resize_file(file, 65 << 20);
  CHECK_FAILS(gradus::tokenizer::load(file), limit_exceeded, "beside model.vocab");

  std::string entries = "[0";
  for (int i = 0; i < 1 << 20; ++i) entries += ",0";
  CHECK_FAILS(load_with("added_tokens", entries + ']'), limit_exceeded, "added_tokens", "1048576 entries");
}

TEST_CASE("a file that is cut short or has a wrong byte works or fails cleanly") {
  const std::string text = GENERATE(llama2_like(), t5_like()).text();
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ' ') continue;
    CHECK_FAILS(load_text(text.substr(0, at)), bad_format, "not valid JSON");

    constexpr std::string_view intruders = "\"\\[]{},:-9\xE2";
    std::string damaged = text;
    damaged[at] = intruders[at % intruders.size()];
    try {
      const auto tokenizer = load_text(damaged);
      const ids encoded = tokenizer.encode("<s>Hi day 🦊");
      CHECK(gradus::detail::tokenizing::is_valid_utf8(tokenizer.decode(encoded)));
    } catch (const gradus::failure& error) {
      CHECK(std::string_view(error.what()).find("tokenizer") != std::string_view::npos);
    }
  }
}
